package peers

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"madsh/internal/test/ptytest"
	"madsh/internal/test/simtest"
)

func TestAHungSMCostsASessionOneWait(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{Segments: true})
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--sim="+sim.Name, "--timeout=400")
	enter := func(line string) string { return strings.Join(sh.Enter(line), "\n") }
	sim.SM().Pause()

	shown := enter("smp get ND host-b")
	if !strings.Contains(sh.Output(), "waiting 1 s for SA GetTable(NodeRecord) to LID 1") {
		t.Errorf("the wait was not named: %q", sh.Output())
	}
	if !strings.Contains(shown, "does not answer") || !strings.Contains(shown, "NodeString  host-b") ||
		strings.Contains(shown, "waiting") {
		t.Errorf("the first command left %q", shown)
	}

	for _, line := range []string{"smp get ND host-c", "counters host-b", "info host-a", "smp get ND 0x0002c90200400100"} {
		if shown := enter(line); strings.Contains(shown, "the SA") || strings.Contains(shown, "madsh:") {
			t.Errorf("%s: %s", line, shown)
		}
	}
	if sent := enter(`list -Y 'request && method == GetTable' --json`); strings.Count(sent, `"frame"`) != 1 {
		t.Errorf("want one request for a table, got %s", sent)
	}
	if shown := enter("sa get NodeRecord LID=2"); !strings.Contains(shown, "3 tries") {
		t.Errorf("an explicit query did not try: %s", shown)
	}

	sim.SM().Signal(syscall.SIGCONT)
	must(t, sim.SM().Await("madsh to notice the SA", func() bool {
		time.Sleep(200 * time.Millisecond)
		return strings.Contains(enter("smp get ND host-b"), "answers again")
	}))
}

func TestTabFindsNamesUnderAHungSM(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{Segments: true})
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--sim="+sim.Name)
	sim.SM().Pause()
	sh.Send("smp get ND sm-h\t")
	sh.Await("does not answer", "smp get ND sm-host ")
}
