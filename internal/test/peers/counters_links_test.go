package peers

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

const secondSwitch = `"S-0002c90200400100"`

func wantMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no match for %s in\n%s", pattern, text)
		}
	}
}

func TestMetricsFollowALinkDownAndUp(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{})
	file := filepath.Join(t.TempDir(), "ib.prom")
	watch := simtest.Background(t, sim.Madsh(t, "counters", "--fabric", "--watch", "50ms", "--prometheus="+file))
	var text string
	await := func(patterns ...string) {
		t.Helper()
		must(t, watch.Await(strings.Join(patterns, " and "), func() bool {
			data, _ := os.ReadFile(file) // it is not there before the first round
			text = string(data)
			for _, pattern := range patterns {
				if !regexp.MustCompile("(?m)^madsh_port_" + pattern + "$").MatchString(text) {
					return false
				}
			}
			return true
		}))
	}
	const port, host = `\{node="switch-2",[^,]*,port="1"\} `, `\{node="host-b",[^,]*,port="1"\} `
	const capacity = "capacity_bytes_per_second" + port
	await("link_up"+port+"1", capacity+"4000000000")
	if got := strings.Count(text, `madsh_port_link_up{node="switch-`); got != 16 {
		t.Errorf("%d of 16 switch ports have a link's state", got)
	}

	sim.Plant(t, "PerformanceSet "+secondSwitch+"[1] PortCounters.SymbolErrorCounter=9", "Unlink "+secondSwitch+"[1]")
	await("link_up"+port+"0", "link_state"+port+"1", "symbol_error_total"+port+"9", "up"+host+"0")
	if regexp.MustCompile(capacity).MatchString(text) {
		t.Error("a link that is down has a capacity")
	}

	sim.Plant(t, "ReLink "+secondSwitch+"[1]")
	sim.SM().Signal(syscall.SIGHUP)
	await("link_up"+port+"1", capacity+"4000000000", "up"+host+"1")

	watch.Signal(os.Interrupt)
	watch.Wait()
	wantMatches(t, watch.Stderr(), `host-b port 1: .* no longer found`)
}

func TestADownPortsErrorsAreShown(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{})
	baseline := filepath.Join(t.TempDir(), "baseline")
	simtest.Output(t, sim.Madsh(t, "counters", "--fabric", "--save", baseline))
	watch := simtest.Background(t, sim.Madsh(t, "counters", "--fabric", "--watch", "50ms"))
	must(t, watch.AwaitStdout("host-c"))
	sim.Plant(t, "Unlink "+secondSwitch+"[1]", "PerformanceSet "+secondSwitch+"[1] PortCounters.SymbolErrorCounter=9")
	must(t, watch.AwaitStdout("link down, SymbolErrorCounter still 9"))
	watch.Signal(os.Interrupt)
	watch.Wait()
	wantMatches(t, watch.Stdout(), `^switch-2 +2 +1 .*SymbolErrorCounter \+9`)

	wantMatches(t, simtest.Output(t, sim.Madsh(t, "counters", "--fabric")), `^switch-2 +2 +1 .*link down, SymbolErrorCounter 9`)
	stdout, stderr, status := simtest.Run(t, sim.Madsh(t, "counters", "--fabric", "--since", baseline))
	wantMatches(t, stdout, `^switch-2 +2 +1 .*link down, SymbolErrorCounter \+9`)
	wantMatches(t, stderr, `host-b \(0x\w+\) port 1: in the baseline .* no longer found`)
	if status != 1 {
		t.Errorf("the exit status is %d", status)
	}
}

// OpenSM shows a limited member only the ports that it may talk to.
func TestTheAuditsFromALimitedMember(t *testing.T) {
	t.Parallel()
	partitions := filepath.Join(t.TempDir(), "partitions.conf")
	must(t, os.WriteFile(partitions, []byte("Default=0x7fff : ALL=limited, SELF=full, ALL_SWITCHES=full ;\n"), 0o600))
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host", Segments: true, SMArgs: []string{"-P", partitions}})
	script := func(name string) string {
		path, err := filepath.Abs(filepath.Join(testenv.Root(t), "examples", name))
		must(t, err)
		return path
	}
	limited := sim.At("host-b")
	wantMatches(t, simtest.Output(t, limited.Madsh(t, script("pkey-audit.star"))), `^0x7fff +1 +4$`)
	_, stderr, status := simtest.Run(t, limited.Madsh(t, script("path-audit.star")))
	wantMatches(t, stderr, `partial: 3 of 5 adapter ports`)
	if status != 1 {
		t.Errorf("the exit status is %d", status)
	}
}
