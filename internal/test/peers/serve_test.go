//go:build linux

package peers

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"madsh/internal/model/topology"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// served is a fabric that the built binary offers on a socket.
type served struct {
	simtest.Socket
	t      *testing.T
	server *simtest.Process
	flags  []string
}

func serve(t *testing.T, flags ...string) served {
	t.Helper()
	simtest.NeedDiags(t)
	s := served{Socket: simtest.Socket{Name: simtest.UniqueName(), Dir: t.TempDir()}, t: t, flags: flags}
	s.server = simtest.Background(t, s.Command(testenv.Madsh(t), append(flags, "serve", s.Name)...))
	must(t, s.server.AwaitStderr("serving on"))
	return s
}

// direct asks another madsh, which has the same fabric in its own process.
func (s served) direct(command string) []flatRecord {
	s.t.Helper()
	args := slices.Concat(s.flags, []string{"--json"}, strings.Fields(command))
	return flatRecords(s.t, simtest.Output(s.t, s.Command(testenv.Madsh(s.t), args...)))
}

func TestDiagsAgreeWithMadshOnTheDemoFabric(t *testing.T) {
	type pair struct {
		ours, theirs string
		fields       int
	}
	for scenario, pairs := range map[string][]pair{
		"default": {
			{"smp get NodeDesc 24", "smpquery nd 24", 1}, {"smp get NodeInfo 0,1,4", "smpquery -D ni 0,1,4", 12},
			{"smp get NodeInfo 25", "smpquery -G ni 0x0002c9030000a5b6", 12}, {"smp get SwitchInfo 2", "smpquery si 2", 18},
			{"smp get PortInfo 22", "smpquery pi 22", 51}, {"smp get PortInfo 2 port=8", "smpquery pi 2 8", 51},
			{"sa get PathRecord SLID=22 DLID=24", "saquery --src-to-dst 22:24", 21}, {"sa get NodeRecord LID=25", "saquery NR 25", 14},
			{"sa get LinkRecord FromLID=2 FromPort=4", "saquery LR 2/4", 4},
			{"pma get PortCounters 24 port=1", "perfquery 24 1", 21},
			{"pma get PortCountersExtended 22 port=1", "perfquery -x 22 1", 10},
		},
		"fat-tree": {
			{"smp get PortInfo 11 port=7", "smpquery pi 11 7", 51}, {"smp get PortInfo 125", "smpquery pi 125", 51},
			{"sa get PathRecord SLID=102 DLID=124", "saquery --src-to-dst 102:124", 21},
			{"pma get PortCountersExtended 11 port=1", "perfquery -x 11 1", 10}, {"pma get PortCounters 11 port=255", "perfquery -a 11", 21},
		},
	} {
		s := serve(t, "--demo="+scenario)
		for _, p := range pairs {
			ours, theirs := s.direct(p.ours)[0], diagRecord(diagOutput(t, s.Socket, p.theirs))
			mendQP1Dropped(theirs)
			agree(t, scenario+": "+p.ours, ours, theirs, p.fields)
		}
	}
}

func TestIbnetdiscoverAndIbtracertOnTheDemoFabric(t *testing.T) {
	s := serve(t, "--demo=fat-tree")
	found, err := topology.Read(strings.NewReader(diagOutput(t, s.Socket, "ibnetdiscover")))
	must(t, err)
	var theirs, ours []string
	for _, node := range found.Nodes {
		for port := range node.Cabled() {
			theirs = append(theirs, fmt.Sprint(port.EndPort().LID, port.Number, port.Peer.EndPort().LID, port.Peer.Number))
		}
	}
	links := s.direct("sa table LinkRecord")
	for _, r := range links {
		ours = append(ours, strings.Join([]string{r["FromLID"], r["FromPort"], r["ToLID"], r["ToPort"]}, " "))
	}
	slices.Sort(theirs)
	if slices.Sort(ours); len(theirs) != 40 || !slices.Equal(ours, theirs) {
		t.Errorf("madsh has the links\n%q, and ibnetdiscover\n%q", ours, theirs)
	}
	if overSocket := queryRecords(t, s.Socket, "sa table LinkRecord"); fmt.Sprint(overSocket) != fmt.Sprint(links) {
		t.Errorf("madsh --sim got %d of the %d links", len(overSocket), len(links))
	}

	// The two LIDs of one port take different spines.
	for _, dlid := range []int{124, 125} {
		hops := simtest.Output(t, s.Command(testenv.Madsh(t), "--demo=fat-tree", "--json", "trace", "102", fmt.Sprint(dlid)))
		exits := numbersAfter(`"from_port":(\d+)`, hops)
		if traced := numbersAfter(`(?m)^\[(\d+)\]`, diagOutput(t, s.Socket, fmt.Sprint("ibtracert 102 ", dlid))); len(traced) != 4 || !slices.Equal(exits, traced) {
			t.Errorf("to LID %d madsh traces the ports %v, and ibtracert %v", dlid, exits, traced)
		}
	}

	if report := diagOutput(t, s.Socket, "ibqueryerrors"); !strings.Contains(report, "60 ports checked, 0 ports have errors") {
		t.Errorf("on a healthy fabric ibqueryerrors says\n%s", report)
	}
}

func TestServeChoosesTheNodeAndHoldsWrites(t *testing.T) {
	s := serve(t, "--demo")
	for host, lid := range map[string]string{"": "22", "host-b": "24", "host-b/2": "25", "switch": "2"} {
		if got := diagRecord(diagOutput(t, s.At(host), "smpquery -D pi 0"))["Lid"]; got != lid {
			t.Errorf("SIM_HOST=%s is at LID %s, want %s", host, got, lid)
		}
	}
	if _, stderr, status := simtest.Run(t, s.At("host-z").Madsh(t, "ports")); status != 1 || !strings.Contains(stderr, `no node "host-z"`) {
		t.Errorf("an unknown host: exit status %d, %s", status, stderr)
	}

	if paths := strings.Count(diagOutput(t, s.Socket, "saquery -p --slid 22"), "service_id"); paths != 2 {
		t.Errorf("saquery printed %d paths, and the preload library carries 2", paths)
	}
	must(t, s.server.AwaitStderr("only 2 of a table's"))

	sent := func(on served) string { return diagRecord(diagOutput(t, on.Socket, "perfquery 23 2"))["PortXmitPkts"] }
	before := sent(s)
	if _, _, status := simtest.Run(t, s.Diag("perfquery", "-R", "23", "2")); status == 0 || sent(s) != before || before == "0" {
		t.Errorf("without --allow-write a reset exits with %d, and %s packets become %s", status, before, sent(s))
	}
	must(t, s.server.AwaitStderr("refused a client's PMA Set(PortCounters)"))
	s.server.Signal(os.Interrupt)
	if status := s.server.Wait(); status != 0 {
		t.Errorf("Ctrl-C gave exit status %d: %s", status, s.server.Stderr())
	}

	s = serve(t, "--demo", "--allow-write")
	if diagOutput(t, s.Socket, "perfquery -R 23 2"); sent(s) != "0" {
		t.Errorf("after a reset the port has sent %s packets", sent(s))
	}
}

func TestOpenSMBringsUpTheServedFabric(t *testing.T) {
	testenv.Program(t, "opensm")
	s := serve(t, "--demo=no-sm", "--allow-write")
	sm, err := s.At("sm-host").StartOpenSM(false)
	must(t, err)
	defer sm.Kill()
	lidOf := func(host string) string { return queryRecord(t, s.At(host), "smp get PortInfo self")["LID"] }
	path := queryRecord(t, s.Socket, "sa get PathRecord SLID="+lidOf("host-a")+" DLID="+lidOf("host-b"))
	if path["DGID"] != "fe80::2:c903:0:a5b5" {
		t.Errorf("OpenSM's path: %v", path)
	}
}
