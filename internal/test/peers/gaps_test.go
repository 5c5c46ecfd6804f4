package peers

import (
	"path/filepath"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

func TestSweepsRaiseNoCountersOnABrokenRoute(t *testing.T) {
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{Segments: true, SMHost: "sm-host", SMArgs: []string{"--sweep", "0"}})
	host := sim.At("host-a")
	simtest.Output(t, host.Madsh(t, "--allow-write", "smp", "set", "LinearForwardingTable", "2", "block=0", "Port[25]=255"))
	// counts is what ibsim has counted at the port by which requests enter the switch that drops them.
	counts := func() (lines []string) {
		for _, port := range []string{"7", "8"} {
			for line := range strings.Lines(simtest.Output(t, host.Diag("perfquery", "2", port))) {
				if strings.Contains(line, "Errors") || strings.Contains(line, "Discards") {
					lines = append(lines, line)
				}
			}
		}
		return lines
	}
	before := strings.Join(counts(), "")
	for _, args := range [][]string{{"doctor"}, {"errors"}, {"counters", "--fabric"}, {"snapshot", filepath.Join(t.TempDir(), "s.pcap")}} {
		stdout, stderr, status := simtest.Run(t, host.Madsh(t, args...))
		if status == 0 || !strings.Contains(stdout+stderr, "has no entry for LID 25") {
			t.Errorf("%s: status %d\n%s%s", args, status, stdout, stderr)
		}
		if after := strings.Join(counts(), ""); after != before {
			t.Fatalf("%s raised a counter:\n%s", args, after)
		}
	}
	simtest.Run(t, host.Diag("perfquery", "25", "1"))
	if strings.Join(counts(), "") == before {
		t.Error("a query to the LID raised no counter, so this test sees nothing")
	}
}

func TestASnapshotWithoutItsSAIsIncomplete(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{Segments: true})
	path := filepath.Join(t.TempDir(), "s.pcap")
	simtest.Output(t, sim.Madsh(t, "snapshot", path))
	if err := sim.StopSM(); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, status := simtest.Run(t, sim.Madsh(t, "-t", "100", "snapshot", path))
	if status != 1 || !strings.Contains(stdout, "s.incomplete.pcap") || !strings.Contains(stderr, "the SA's records") {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}
