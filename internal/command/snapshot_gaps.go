package command

import (
	"fmt"
	"strings"

	"madsh/internal/fabric"
)

// missingFrom says what a snapshot lacks, one problem at a time.
func (c *Call) missingFrom(found *fabric.Fabric) []string {
	missing := make([]string, len(found.Problems))
	for i, problem := range found.Problems {
		missing[i], _ = problem.Describe(c.namer())
	}
	return missing
}

// finishSnapshot notes in the file what it lacks, and returns the name under which it was saved.
func (c *Call) finishSnapshot(w *recorder, path string, found *fabric.Fabric) (string, error) {
	const mostNoted = 3
	w.Skipped(found.Unroutable)
	missing := c.missingFrom(found)
	if len(missing) == 0 {
		return path, w.close()
	}
	if more := len(missing) - mostNoted; more > 0 {
		missing = append(missing[:mostNoted], fmt.Sprintf("and %d more", more))
	}
	w.MarkIncomplete(strings.Join(missing, "; "))
	return path, w.close()
}
