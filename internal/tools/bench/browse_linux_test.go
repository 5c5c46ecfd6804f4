package bench

import (
	"strings"
	"testing"

	"madsh/internal/test/testenv"
)

// The benchmark reads the screen's words, so a change to them must not go unnoticed.
func TestBrowsingFollowsTheScreen(t *testing.T) {
	testenv.Program(t, "tshark")
	testenv.Program(t, "/usr/bin/time")
	works := 0
	err := Browsing(testenv.Madsh(t), t.TempDir(), 20_000, func(row Row) {
		if !strings.Contains(row.Work, "key") && row.Ours.PeakMemory > 0 {
			works++
		}
	})
	if err != nil || works != 2+len(browseFilters) {
		t.Errorf("%d rows, and %v", works, err)
	}
}
