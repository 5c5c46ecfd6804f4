//go:build linux

package peers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

func exampleScript(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(testenv.Root(t), "examples", name))
	must(t, err)
	return path
}

func wantTexts(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got[max(0, len(got)-4000):])
		}
	}
}

// askFakeSA checks examples/fake-sa.star at a LID, from madsh.
func askFakeSA(t *testing.T, server, client simtest.Socket, lid string) {
	t.Helper()
	sa := simtest.Background(t, server.Madsh(t, "--allow-write", "run", exampleScript(t, "fake-sa.star")))
	must(t, sa.AwaitStderr("answering"))
	table := simtest.Output(t, client.Madsh(t, "-t", "5000", "mad", lid, "class=SA", "method=GetTable", "attr=NodeRecord"))
	if count := strings.Count(table, "NodeString"); count != 500 || !strings.Contains(table, "node 500") {
		t.Errorf("got %d records of 500", count)
	}
	set := client.Madsh(t, "--allow-write", "--json", "mad", lid, "class=SA", "method=Set", "attr=ServiceRecord")
	wantTexts(t, simtest.Output(t, set), `"ServiceLease":60`)

	second := simtest.Background(t, server.Madsh(t, "--allow-write", "run", exampleScript(t, "fake-sa.star")))
	must(t, second.AwaitStderr("cannot listen for SA Get"))

	sa.Signal(os.Interrupt)
	if status := sa.Wait(); status != 1 || !strings.HasSuffix(sa.Stderr(), "madsh: interrupted\n") {
		t.Errorf("Ctrl-C gave exit status %d: %s", status, sa.Stderr())
	}
}

func TestScriptAnswersOnIbsim(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	askFakeSA(t, sim.At("host-b"), sim.At("host-a"), "24")

	// In OpenSM's place, the script gets the queries of the diags.
	must(t, sim.StopSM())
	sa := simtest.Background(t, sim.Madsh(t, "--allow-write", "run", exampleScript(t, "fake-sa.star")))
	must(t, sa.AwaitStderr("answering"))
	_, stderr, _ := simtest.Run(t, sim.At("host-a").Diag("saquery", "--src-to-dst", "22:24"))
	wantTexts(t, stderr, "SA_ERR_NO_RESOURCES")
	wantTexts(t, diagOutput(t, sim.At("host-a"), "saquery NR"), "NodeRecord dump", "node 1\n")
}

func TestScriptAnswersOnAServedFabric(t *testing.T) {
	s := serve(t, "--demo", "--allow-write")
	askFakeSA(t, s.At("host-b"), s.Socket, "24")
}

func TestOpenSMOutlastsTheBadSwitch(t *testing.T) {
	testenv.Program(t, "opensm")
	simtest.NeedDiags(t)
	socket := simtest.Socket{Name: simtest.UniqueName(), Dir: t.TempDir()}
	server := simtest.Background(t, socket.Command(testenv.Madsh(t),
		"--demo=no-sm", "--allow-write", "run", exampleScript(t, "bad-switch.star"), socket.Name))
	must(t, server.AwaitStderr("serving on"))
	sm, logPath, err := socket.At("sm-host").SpawnOpenSM(false)
	must(t, err)
	defer sm.Kill()
	var log []byte
	err = sm.Await("SUBNET UP", func() bool {
		log, _ = os.ReadFile(logPath)
		return strings.Contains(string(log), "SUBNET UP")
	})
	wantTexts(t, string(log), "IB_TIMEOUT", "SubnGetResp(LinearForwardingTable)", "status = 0x1C")
	must(t, err)
	wantTexts(t, diagOutput(t, socket, "smpquery -D nd 0,1"), "bad switch")
	sm.Kill()
	server.Signal(os.Interrupt)
	server.Wait()
	wantTexts(t, server.Stderr(), "no answer for SMP Get(PortInfo) along route 0,1", "1 SMP Get(PortInfo)")
}

func TestListeningOnIbsimNeedsPermission(t *testing.T) {
	host := simtest.Start(t, simtest.Options{}).At("host-b")
	_, stderr, _ := simtest.Run(t, host.Madsh(t, "ping", "--serve"))
	wantTexts(t, stderr, "writes are not allowed", "IsSM")
	if info := diagOutput(t, host, "smpquery portinfo 24"); strings.Contains(info, "IsSM\n") {
		t.Errorf("the port was changed:\n%s", info)
	}
}

func TestServeJoinsARequestsSegments(t *testing.T) {
	s := serve(t, "--demo", "--allow-write")
	script := filepath.Join(t.TempDir(), "long.star")
	must(t, os.WriteFile(script, []byte(`
def respond(request):
    notice("heard %d bytes" % len(request.data))
server = answer(0x34, ["Get"], respond, oui = 0x1405)
notice("answering")
server.wait()
`), 0o600))
	listener := simtest.Background(t, s.At("host-b").Madsh(t, "run", script))
	must(t, listener.AwaitStderr("answering"))
	simtest.Run(t, s.Madsh(t, "-t", "200", "--retries", "0", "--allow-write",
		"mad", "24", "class=0x34", "method=Get",
		"attr=0x99", "oui=0x1405", "data="+strings.Repeat("5a", 700)))
	must(t, listener.AwaitStderr("heard 700 bytes"))
}
