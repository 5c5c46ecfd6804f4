package acceptance

import (
	"regexp"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"madsh/internal/transport/demo"
	"madsh/umad"
)

var queries = []string{
	"smp get NodeInfo host-b", "smp get PortInfo 2 port=3", "smp get PortInfo 0x0002c9030000a5b5", "smp get LFT 2", "smp get P_KeyTable 24", "smp get SwitchInfo 0,1",
	"pma get PortCounters 24 port=2", "pma get PortCounters 2 port=2", "pma get PortCountersExtended host-a", "cc get CongestionInfo 2",
	"sa get PathRecord SGID=self DGID=host-b", "sa table NodeRecord", "sa table PortInfoRecord", "mad 24 class=1 method=1 attr=0x11",
	"path 22 24", "trace 22 24", "trace host-b 0xc000", "routes switch", "counters 2 all", "counters 24 all --sum", "counters host-a 2",
}

// Names are a courtesy, which a command may go without, and a name that the SA
// did not resolve is reached by a route.
var courtesy = regexp.MustCompile(`"(\w+_)?(name|time)":("[^"]*"|null)|"next":\[.*?\]|^\{"attr":"\w+","(lid":24|route":"0,1,4")`)

func TestAnAnswerIsRightOrMarkedIncomplete(t *testing.T) {
	seeds := uint64(12)
	if testing.Short() {
		seeds = 2
	}
	for _, line := range queries {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			clean := newShell(t, nil, "--json").run(t.Context(), line)
			if clean.status != 0 || clean.stdout == "" {
				t.Fatalf("with no faults: %+v", clean)
			}
			for seed := range seeds {
				// On a fake clock, the faults alone decide what is late.
				synctest.Test(t, func(t *testing.T) {
					// Most runs have no retries, which would hide the faults.
					sh := newShell(t, nil, "--json", "-t", "5", "--retries", []string{"0", "0", "2"}[seed%3])
					faults := demo.Faults{Seed: seed, Loss: 0.1, Duplicate: 0.2, Late: 0.03, Reorder: 0.2, Short: 0.03, WrongAttribute: 0.03}
					sh.fabric.SetFaults(faults)
					rightOrIncomplete(t, sh.run(t.Context(), line), clean, faults)
				})
			}
		})
	}
}

func rightOrIncomplete(t *testing.T, got, clean outcome, circumstance any) {
	t.Helper()
	right := got.status == 0 && courtesy.ReplaceAllString(got.stdout, "") == courtesy.ReplaceAllString(clean.stdout, "")
	if !right && (got.status != 1 || got.stderr == "") {
		t.Errorf("%+v: status %d: %s\n%.2500s\nwant\n%.2500s", circumstance, got.status, got.stderr, got.stdout, clean.stdout)
	}
}

// Chance seldom hits the one request whose failure a command passes over, so this loses each in turn.
func TestNoLostRequestGoesUnnoticed(t *testing.T) {
	t.Parallel()
	for _, line := range queries {
		sh := newShell(t, nil, "--json")
		sh.fabric.SetFaults(demo.Faults{})
		clean := sh.run(t.Context(), line)
		for lost := range sh.fabric.Stats().Requests {
			sh := newShell(t, nil, "--json", "--retries", "0")
			var sent atomic.Int64
			sh.fabric.SetFaults(demo.Faults{Loss: 1, Only: func(umad.Message) bool { return sent.Add(1) == int64(lost+1) }})
			rightOrIncomplete(t, sh.run(t.Context(), line), clean, []any{line, "without request", lost})
		}
	}
}

func TestShellOutlivesALinkFlap(t *testing.T) {
	t.Parallel()
	for _, line := range append([]string{"links", "sm"}, queries...) {
		for _, port := range []int{2, 4} { // the local port's link, and the target's
			sh := newShell(t, nil, "--json")
			flapped := make(chan struct{})
			cable := sh.fabric.Node("switch").Port(port)
			var sent atomic.Int64
			sh.fabric.SetFaults(demo.Faults{Only: func(umad.Message) bool {
				if sent.Add(1) == 1 {
					go func() {
						cable.SetUnplugged(true)
						close(flapped)
					}()
				}
				return false
			}, Delay: 200 * time.Microsecond})
			if got := sh.run(t.Context(), line); got.status != 0 && got.stderr == "" {
				t.Errorf("%s: status %d and no message", line, got.status)
			}
			<-flapped
			cable.SetUnplugged(false)
			sh.fabric.SetFaults(demo.Faults{})
			if got := sh.run(t.Context(), line); got.status != 0 {
				t.Errorf("%s, after port %d came back: %s", line, port, got.stderr)
			}
		}
	}
}
