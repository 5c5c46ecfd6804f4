package commands

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/shell"
	"madsh/internal/transport/replay"
)

// missingFrom says what a snapshot lacks, one problem at a time.
func missingFrom(c *shell.Call, found *fabric.Result) []string {
	missing := make([]string, len(found.Problems))
	for i, problem := range found.Problems {
		missing[i], _ = problem.Describe(c.Namer())
	}
	return missing
}

// finishSnapshot notes in the file what it lacks, and returns the name under which it was saved.
func finishSnapshot(c *shell.Call, w *shell.Recorder, path string, found *fabric.Result) (string, error) {
	const maxNoted = 3
	w.Skipped(found.Unroutable)
	missing := missingFrom(c, found)
	if len(missing) == 0 {
		return path, w.Close()
	}
	w.MarkIncomplete(strings.Join(truncateLines(missing, maxNoted), "; "))
	aside := path
	if w.File.Replaces() {
		aside = nameForIncomplete(path, replay.IsIncompleteSnapshot)
	}
	if aside == path {
		return path, w.Close()
	}
	if err := w.Finish(); err != nil {
		return "", err
	}
	return aside, w.File.CloseAs(aside)
}

// nameForIncomplete returns path, or else the first name beside it, that an incomplete result may take.
func nameForIncomplete(path string, isIncomplete func(io.Reader) bool) string {
	name := path
	for n := 1; !isReplaceable(name, isIncomplete); n++ {
		name = incompleteName(path, n)
	}
	return name
}

// isReplaceable reports whether a name is free, or has a result that is incomplete too.
func isReplaceable(path string, isIncomplete func(io.Reader) bool) bool {
	info, err := os.Stat(path)
	if err != nil {
		return true // if it is not free, writing it will say why
	}
	if !info.Mode().IsRegular() {
		return false
	}
	old, err := os.Open(path)
	if err != nil {
		return false
	}
	defer old.Close()
	return isIncomplete(old)
}

// incompleteName turns f.pcap.gz into f.incomplete.pcap.gz, and then f.incomplete-2.pcap.gz.
func incompleteName(path string, n int) string {
	stem := path
	if extension := filepath.Ext(stem); strings.EqualFold(extension, ".gz") {
		stem = strings.TrimSuffix(stem, extension)
	}
	stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	mark := ".incomplete"
	if n > 1 {
		mark += fmt.Sprintf("-%d", n)
	}
	return stem + mark + path[len(stem):]
}
