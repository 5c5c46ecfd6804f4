package repl_test

import (
	"strings"
	"testing"

	"madsh/internal/test/ptytest"
	"madsh/internal/test/testenv"
)

func TestALongPortNameLeavesRoomForWhatMatters(t *testing.T) {
	topology := testenv.Data(t, "topologies/public-ndr-622-nodes.topo.gz")
	terminal := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo="+topology)
	terminal.Enter("sa get PathRecord SLID=246 DLID=36")
	lines := strings.Join(terminal.Enter("list --attr PathRecord"), "\n")
	if !strings.Contains(lines, "246->36") || !strings.Contains(lines, "400") {
		t.Errorf("the path's ends and rate are not in\n%s", lines)
	}
}
