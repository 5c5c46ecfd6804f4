package peers

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
	"madsh/internal/transport/ibsim"
)

// nodeBlocks gives a topology's nodes, each with all its lines, in order. It
// leaves our reader out, so that a fault in it cannot hide a difference.
func nodeBlocks(text string) []string {
	blocks := strings.Split(strings.TrimSpace(text), "\n\n")[1:]
	slices.Sort(blocks)
	return blocks
}

func sameLines(t *testing.T, what string, ours, theirs []string) {
	t.Helper()
	if len(theirs) == 0 || len(ours) != len(theirs) {
		t.Errorf("%s: we have %d, and the diags %d", what, len(ours), len(theirs))
	}
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			t.Errorf("%s: we have\n%s\nand the diags\n%s", what, ours[i], theirs[i])
			return
		}
	}
}

func jsonLines[T any](t *testing.T, text string) (items []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var item T
		if err := json.Unmarshal([]byte(line), &item); err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}

func ourErrors(t *testing.T, on simtest.Socket, args ...string) (lines []string) {
	t.Helper()
	stdout, stderr, status := simtest.Run(t, on.Madsh(t, append([]string{"errors", "--json"}, args...)...))
	if status != 3 {
		t.Fatalf("exit status %d: %s", status, stderr)
	}
	for _, port := range jsonLines[struct {
		GUID     string `json:"port_guid"`
		Port     int
		Exceeded []string
		Fields   map[string]uint64
	}](t, stdout) {
		for _, name := range port.Exceeded {
			lines = append(lines, fmt.Sprintf("%s %d %s %d", strings.TrimLeft(port.GUID, "0x"), port.Port, name, port.Fields[name]))
		}
	}
	slices.Sort(lines)
	return lines
}

func diagErrors(t *testing.T, on simtest.Socket, args ...string) (lines []string) {
	t.Helper()
	stdout, _, _ := simtest.Run(t, on.Diag("ibqueryerrors", append(args, "-o", "32")...))
	count := regexp.MustCompile(`\[(\w+) == (\d+)`)
	for _, port := range regexp.MustCompile(`GUID 0x(\w+) port (\d+):(.*)`).FindAllStringSubmatch(stdout, -1) {
		for _, counter := range count.FindAllStringSubmatch(port[3], -1) {
			lines = append(lines, strings.Join([]string{port[1], port[2], counter[1], counter[2]}, " "))
		}
	}
	slices.Sort(lines)
	return lines
}

func simName(n *topology.Node) string {
	return fmt.Sprintf(`"%s-%016x"`, map[topology.NodeType]string{topology.Switch: "S", topology.Adapter: "H"}[n.Type], uint64(n.GUID))
}

// plantErrors raises each error counter in turn, at both ends of cables spread over the fabric.
func plantErrors(t *testing.T, sim *simtest.Sim, f *topology.Fabric) {
	cables := slices.Collect(f.Cables())
	for i, counter := range []string{
		"SymbolErrorCounter=65535", "LinkErrorRecoveryCounter=3", "LinkDownedCounter=255", "PortRcvErrors=11", "PortRcvRemotePhysicalErrors=10",
		"PortRcvSwitchRelayErrors=500", "PortXmitDiscards=1", "PortXmitConstraintErrors=2", "PortRcvConstraintErrors=4",
		"LocalLinkIntegrityErrors=15", "ExcessiveBufferOverrunErrors=7", "VL15Dropped=99", "PortXmitWait=123456",
	} {
		p := cables[i*7919%len(cables)]
		for _, end := range []*topology.Port{p, p.Peer} {
			sim.Plant(t, fmt.Sprintf("PerformanceSet %s[%d] PortCounters.%s", simName(end.Node), end.Number, counter))
		}
	}
}

func TestSweepsEqualTheDiags(t *testing.T) {
	for name, size := range map[string]struct {
		switches, adapters int
		// findings are those of the cabling and the names, and of minhop's routes, in which ibdmchk finds loops too.
		findings string
	}{
		"public-mixed-15-nodes.topo":    {2, 13, "same-level-cable"},
		"public-self-cabled.topo":       {2, 6, "same-level-cable duplicate-name"},
		"public-ndr-622-nodes.topo.gz":  {40, 582, "credit-loop uneven-uplinks duplicate-name"},
		"public-hdr-5007-nodes.topo.gz": {666, 4341, "credit-loop uneven-uplinks"},
	} {
		t.Run(name, func(t *testing.T) {
			sim := simtest.Start(t, simtest.Options{File: testenv.Data(t, "topologies/"+name), SMArgs: []string{"--sweep", "0"}})
			ours, theirs := simtest.Output(t, sim.Madsh(t, "discover")), simtest.Output(t, sim.Diag("ibnetdiscover", "-o", "32"))
			sameLines(t, "nodes", nodeBlocks(ours), nodeBlocks(theirs))
			f, err := topology.Read(strings.NewReader(theirs))
			if err != nil || f.Count(topology.Switch) != size.switches || f.Count(topology.Adapter) != size.adapters {
				t.Fatalf("ibnetdiscover did not find the whole fabric: %v", err)
			}

			var links, cables []string
			for _, link := range jsonLines[map[string]any](t, simtest.Output(t, sim.Madsh(t, "links", "--json"))) {
				a, b := fmt.Sprint(link["node_guid"], "/", link["port"]), fmt.Sprint(link["peer_node_guid"], "/", link["peer_port"])
				links = append(links, fmt.Sprintf("%s %s %s %s", min(a, b), max(a, b), link["width"], link["speed"]))
			}
			for p := range f.Cables() {
				a, b := fmt.Sprint(p.Node.GUID, "/", p.Number), fmt.Sprint(p.Peer.Node.GUID, "/", p.Peer.Number)
				cables = append(cables, fmt.Sprintf("%s %s %s", min(a, b), max(a, b), p.Link))
			}
			slices.Sort(links)
			slices.Sort(cables)
			sameLines(t, "links", links, cables)

			if kinds := findingKinds(t, sim.Socket); strings.Join(kinds, " ") != size.findings {
				t.Errorf("doctor finds %q, want %s", kinds, size.findings)
			}

			plantErrors(t, sim, f)
			all := ourErrors(t, sim.Socket)
			sameLines(t, "errors", all, diagErrors(t, sim.Socket, "--threshold-file", os.DevNull))
			if size.switches > 100 {
				return
			}
			file := filepath.Join(t.TempDir(), "thresholds")
			if err := os.WriteFile(file, []byte("# limits\nPortRcvErrors=10\nPortRcvRemotePhysicalErrors=10\nVL15Dropped=0x100\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			some := ourErrors(t, sim.Socket, "--threshold-file", file, "-s", "PortXmitWait")
			sameLines(t, "errors above thresholds", some, diagErrors(t, sim.Socket, "--threshold-file", file, "-s", "PortXmitWait"))
			if len(all) != 26 || len(some) != 20 {
				t.Errorf("%d errors, and %d above the thresholds", len(all), len(some))
			}
		})
	}
}

func TestIbsimLoadsWhatDiscoverWrites(t *testing.T) {
	// With no subnet manager, and from a demo that has LMC and HDR.
	path := filepath.Join(t.TempDir(), "saved.topo")
	simtest.Output(t, simtest.Socket{Dir: t.TempDir()}.Command(testenv.Madsh(t), "--demo=fat-tree", "discover", "-o", path))
	sim := simtest.Start(t, simtest.Options{File: path, NoSM: true})
	if changes := simtest.Output(t, sim.Madsh(t, "diff", path)); !strings.HasPrefix(changes, "No changes in 6 switches, 12 adapters and 20 links.\n") {
		t.Error(changes)
	}
	report, _, status := simtest.Run(t, sim.Madsh(t, "doctor"))
	if status != 3 || !strings.Contains(report, "no-master") || !strings.Contains(report, "2 findings") {
		t.Errorf("status %d:\n%s", status, report)
	}
}

func TestFDR10AndRoutersEqualIbnetdiscover(t *testing.T) {
	f := &topology.Fabric{}
	host, sw, router := f.Add(topology.Adapter, 0x1000, "host", 1), f.Add(topology.Switch, 0x2000, "switch", 4), f.Add(topology.Router, 0x3000, "router", 2)
	host.VendorID, host.DeviceID, sw.VendorID, sw.DeviceID = 0x2c9, 0x1003, 0x2c9, 0xc738
	host.Ports[1].GUID, router.Ports[2].GUID, f.Origin = 0x1001, 0x3002, host.Port(1)
	topology.Connect(host.Port(1), sw.Port(1), topology.Link{Width: 4, Speed: topology.FDR10})
	topology.Connect(router.Port(2), sw.Port(3), topology.Link{Width: 4, Speed: topology.QDR})
	sim := simtest.Start(t, simtest.Options{Text: fabrictest.Text(f), NoSM: true})
	ours := simtest.Output(t, sim.Madsh(t, "discover"))
	sameLines(t, "nodes", nodeBlocks(ours), nodeBlocks(simtest.Output(t, sim.Diag("ibnetdiscover"))))
	if strings.Count(ours, "4xFDR10") != 2 || !strings.Contains(ours, "\nRt\t2") {
		t.Error(ours)
	}
}

func TestDiscoveryNeedsFewerMADsThanIbnetdiscover(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{Text: fabrictest.Text(fabrictest.FatTree(2, 4)), NoSM: true})
	var requests atomic.Int64
	tapped := sim.Named(simtest.UniqueName())
	tap, err := ibsim.Tap(tapped.Name, sim.Name, ibsim.Options{Observe: func(p decode.Packet) {
		if !p.MAD.IsResponse() {
			requests.Add(1)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer tap.Close()
	simtest.Output(t, tapped.Madsh(t, "discover"))
	ours := requests.Swap(0)
	simtest.Output(t, tapped.Diag("ibnetdiscover"))
	if theirs := requests.Load(); ours == 0 || ours >= theirs {
		t.Errorf("we sent %d, and ibnetdiscover %d", ours, theirs)
	}
}

func TestADeadSwitchOnIbsimIsNamed(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host", SMArgs: []string{"--sweep", "0"}})
	sim.Plant(t, "Error "+switch2+" 100")
	for command, want := range map[string]int{"discover": 1, "links": 1, "errors": 1, "doctor": 3} {
		stdout, stderr, status := simtest.Run(t, sim.At("host-a").Madsh(t, command))
		if status != want || !strings.Contains(stdout+stderr, "switch-2 (LID 2) does not answer") || stdout == "" {
			t.Errorf("%s: status %d\n%s%s", command, status, stdout, stderr)
		}
	}
}

func TestPortChangesOnIbsimAreWhatSmpquerySees(t *testing.T) {
	on := simtest.Start(t, simtest.Options{SMHost: "sm-host"}).At("host-a")
	for _, step := range []struct{ verb, want string }{{"disable", "Disabled"}, {"enable", "Polling|LinkUp"}} {
		simtest.Output(t, on.Madsh(t, "--allow-write", "port", step.verb, "switch-2", "2"))
		if state := diagOutput(t, on, "smpquery PortInfo 2 2"); !regexp.MustCompile(`PhysLinkState:\.+(` + step.want + `)`).MatchString(state) {
			t.Errorf("after %s:\n%s", step.verb, state)
		}
		if links := simtest.Output(t, on.Madsh(t, "links", "--down", "switch-2")); strings.Contains(links, "Disabled") != (step.verb == "disable") {
			t.Errorf("after %s:\n%s", step.verb, links)
		}
	}
}

func TestManagersEqualSminfo(t *testing.T) {
	on := simtest.Start(t, simtest.Options{SMHost: "sm-host", SMArgs: []string{"--priority", "7"}}).At("host-b")
	managers := jsonLines[map[string]any](t, simtest.Output(t, on.Madsh(t, "sm", "--json")))
	if len(managers) != 1 {
		t.Fatal(managers)
	}
	m := managers[0]
	want := fmt.Sprintf(`sm lid %v sm guid 0x%s, activity count \d+ priority %v state 3 SMINFO_%s`,
		m["lid"], strings.TrimLeft(m["port_guid"].(string), "0x"), m["priority"], strings.ToUpper(m["state"].(string)))
	if theirs := diagOutput(t, on, "sminfo"); !regexp.MustCompile(want).MatchString(theirs) {
		t.Errorf("%v, and sminfo says %s", m, theirs)
	}
}
