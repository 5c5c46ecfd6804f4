//go:build linux

package peers

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"

	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
)

// watched is OpenSM on ibsim, watched from a host on another leaf.
type watched struct {
	*disturbed
	host simtest.Socket
}

func startWatched(t *testing.T) watched {
	d := startDisturbed(t, 1)
	return watched{d, d.tap.At("host-2-1")}
}

func (w watched) events(args ...string) *simtest.Process {
	return simtest.Background(w.T, w.host.Madsh(w.T, append([]string{"events"}, args...)...))
}

func (w watched) cableAt(node string, port int) *cable {
	p := fabrictest.Named(w.fabric, node).Port(port)
	for _, c := range w.cables {
		if c.a == p || c.b == p {
			return c
		}
	}
	w.Fatalf("%s has no cable at port %d", node, port)
	return nil
}

// wantSubscriptions counts those that saquery lists. ibsim carries no more than three.
func (w watched) wantSubscriptions(want int) {
	w.Helper()
	table := diagOutput(w.T, w.host, "saquery IIR")
	if got := strings.Count(table, "InformInfoRecord dump"); got != want {
		w.Fatalf("the SA has %d subscriptions, want %d:\n%s", got, want, table)
	}
}

func TestEventsFollowOpenSMsTraps(t *testing.T) {
	w := startWatched(t)
	// With sweeps hours apart, only a Report can lead to a line.
	p := w.events("--allow-write", "--interval", "1h")
	must(t, p.AwaitStderr("subscribed to traps"))
	host := w.cableAt("leaf-3", 2)
	w.unlink(host)
	must(t, p.AwaitStdout("leaf-3 port 2 to host-3-2 went down\n"))
	w.awaitSweep()
	w.link(host)
	must(t, p.AwaitStdout("leaf-3 port 2 to host-3-2 came up\n"))
	w.awaitSweep()
	w.sim.Plant(t, "Unlink "+simName(fabrictest.Named(w.fabric, "leaf-3")))
	must(t, p.AwaitStdout("switch leaf-3 is out of reach, with 3 adapters"))
	w.awaitSweep()
	w.link(w.cableAt("leaf-3", 7))
	must(t, p.AwaitStdout("switch leaf-3 is back"))
	w.awaitSweep()
	p.Signal(os.Interrupt)
	if status := p.Wait(); status != 0 {
		t.Errorf("exit status %d\n%s", status, p.Stderr())
	}
	w.wantSubscriptions(0)

	w.stop()
	count := func(method string) int {
		stdout, _, _ := w.madsh("--json", "decode", w.file, "-Y", "method == "+method)
		return strings.Count(stdout, "\n")
	}
	sent := count("Report")
	acknowledged := count("ReportResp")
	if sent == 0 || acknowledged != sent {
		t.Errorf("OpenSM sent %d Reports, and %d were acknowledged", sent, acknowledged)
	}
}

func TestEventsOutliveOpenSM(t *testing.T) {
	w := startWatched(t)
	p := w.events("--allow-write", "--interval", "200ms", "--json")
	must(t, p.AwaitStderr("subscribed to traps"))
	w.stopSM(w.sm)
	must(t, p.AwaitStderr("cannot subscribe to traps"))
	must(t, p.AwaitStdout(`"after":"not running"`))
	w.startSM(w.smHost)
	must(t, p.AwaitStderr("subscribed again"))
	w.awaitSweep()

	w.stopSM(w.sm)
	w.startSM(fabrictest.Named(w.fabric, "host-1-2"))
	must(t, p.Await("a subscription at the other SM", func() bool {
		return strings.Count(p.Stderr(), "subscribed again") > strings.Count(p.Stderr(), "again, at the SA on LID 1\n")
	}))
	w.awaitSweep()
	w.wantSubscriptions(3)
	w.unlink(w.cableAt("leaf-3", 2))
	must(t, p.AwaitStdout(`"kind":"link-lost"`))
	w.awaitSweep()
	p.Signal(syscall.SIGTERM)
	p.Wait()
	w.wantSubscriptions(0)
}

func TestEventsLeaveOnlyOthersSubscriptions(t *testing.T) {
	w := startWatched(t)
	simtest.Output(t, w.host.Madsh(t, strings.Fields("--allow-write sa set InformInfo LIDRangeBegin=0xffff IsGeneric=1 "+
		"Subscribe=1 Type=0xffff TrapNumber=128 QPN=1 RespTimeValue=0x13 ProducerType=0xffffff")...))
	for _, signal := range []os.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		p := w.events("--allow-write")
		must(t, p.AwaitStderr("subscribed to traps"))
		p.Signal(signal)
		p.Wait()
		w.wantSubscriptions(1)
	}
	simtest.Output(t, w.host.Madsh(t, "events", "--allow-write", "--duration", "10ms"))
	w.wantSubscriptions(1)

	piped := w.host.Madsh(t, "events", "--allow-write")
	pipe, err := piped.StdoutPipe()
	must(t, err)
	must(t, piped.Start())
	_, err = bufio.NewReader(pipe).ReadString('\n')
	must(t, err)
	must(t, pipe.Close())
	w.unlink(w.cableAt("leaf-3", 2))
	_ = piped.Wait() // only the SA's table matters
	w.wantSubscriptions(1)
}

func TestEventsPollWithoutPermission(t *testing.T) {
	w := startWatched(t)
	p := w.events("leaf-3", "--interval", "100ms", "--count", "1")
	must(t, p.AwaitStderr("polling every"))
	w.wantSubscriptions(0)
	w.unlink(w.cableAt("leaf-1", 2))
	w.unlink(w.cableAt("leaf-3", 2))
	if p.Wait() != 0 || !strings.HasSuffix(p.Stdout(), "leaf-3 port 2 to host-3-2 went down\n") {
		t.Errorf("want only the change at leaf-3:\n%s%s", p.Stdout(), p.Stderr())
	}
}
