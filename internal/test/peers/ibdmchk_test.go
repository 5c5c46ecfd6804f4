package peers

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/routetest"
)

const aggregationNodeID = 0xcf09

var judgedLink = topology.Link{Width: 4, Speed: topology.QDR}

// judgedShape builds a fabric by its name, or reads a public topology.
func judgedShape(t *testing.T, name string) *topology.Fabric {
	t.Helper()
	var f *topology.Fabric
	var err error
	switch name {
	case "ring":
		f, err = topology.Read(strings.NewReader(loopTorus(1, 7)))
	case "torus":
		f, err = topology.Read(strings.NewReader(loopTorus(4, 5)))
	case "tree":
		f = fabrictest.FatTree(2, 4)
	case "rails":
		f = twoRails()
	default:
		f = routetest.Public(t, name)
	}
	must(t, err)
	return f
}

// twoRails has hosts with a port on each of two leaves, and an aggregation node in every switch.
func twoRails() *topology.Fabric {
	f := &topology.Fabric{}
	add := func(kind topology.NodeType, ports uint8) *topology.Node {
		return f.Add(kind, decode.GUID(0x1000+len(f.Nodes)<<4), fmt.Sprint("node", len(f.Nodes)), ports)
	}
	var switches []*topology.Node
	for range 8 {
		switches = append(switches, add(topology.Switch, 13))
	}
	for i, leaf := range switches[:4] {
		for j, spine := range switches[4:] {
			topology.Connect(leaf.Port(9+j), spine.Port(1+i), judgedLink)
		}
	}
	for i := range 16 {
		host := add(topology.Adapter, 2)
		topology.Connect(host.Port(1), switches[i/8].Port(1+i%8), judgedLink)
		topology.Connect(host.Port(2), switches[2+i/8].Port(1+i%8), judgedLink)
	}
	f.Origin = f.Nodes[8].Port(1)
	for _, sw := range switches {
		inside := add(topology.Adapter, 1)
		inside.DeviceID = aggregationNodeID
		topology.Connect(inside.Port(1), sw.Port(13), judgedLink)
	}
	return f
}

// The topology of 5,007 nodes is judged in the package largest.
func TestRoutingVerdictsAreIbdmchks(t *testing.T) {
	// Under any other engine, a shape's routes are whole and have no loop.
	for _, c := range []struct{ shape, loops, refuses, leavesGaps string }{
		{shape: "ring", loops: "minhop", refuses: "ftree"},
		{shape: "torus", loops: "minhop", refuses: "ftree"},
		{shape: "tree"},
		{shape: "rails", loops: "minhop", leavesGaps: "ftree"},
		// These have two switches, and ftree needs a root and two leaves.
		{shape: "self-cabled.topo", refuses: "ftree"},
		{shape: "mixed-15-nodes.topo", refuses: "ftree"},
		{shape: "ndr-622-nodes.topo.gz", loops: "minhop", leavesGaps: "ftree"},
	} {
		for _, engine := range []string{"minhop", "updn", "ftree", "dfsssp", "lash"} {
			t.Run(c.shape+" "+engine, func(t *testing.T) {
				f := judgedShape(t, c.shape)
				if engine == c.refuses {
					routetest.WantFallback(t, f, engine)
					return
				}
				r := routetest.Route(t, f, engine)
				theirs := r.Theirs()
				// Routes that have no loop on one VL have none on several.
				if theirs.HasLoop && (engine == "dfsssp" || engine == "lash") {
					theirs.HasLoop = r.HasLoopWithSLs()
					t.Log("ibdmchk needed the SLs")
				}
				ours, findings := r.Ours()
				routetest.WantSameVerdict(t, ours, theirs)
				loops := engine == c.loops
				hasGaps := engine == c.leavesGaps
				if theirs.HasLoop != loops || (theirs.Missing > 0) != hasGaps {
					t.Errorf("ibdmchk has %+v, and this case wants a loop: %t, gaps: %t", theirs, loops, hasGaps)
				}
				switch {
				case loops || hasGaps:
					wantSameLoopAmongHosts(t, r, findings)
				case engine != "minhop":
					routetest.WantSoundRoutes(t, ours, findings)
				}
			})
		}
	}
}

// wantSameLoopAmongHosts checks that a loop is critical only if it needs no aggregation node. It also gets a verdict
// from ibdmchk where ftree leaves those nodes unrouted.
func wantSameLoopAmongHosts(t *testing.T, r routetest.Routed, findings map[string]string) {
	t.Helper()
	theirs := r.TheirsOnHosts()
	if theirs.Missing > 0 || theirs.HasLoop != (findings["credit-loop"] == "critical") {
		t.Errorf("among hosts ibdmchk has %+v, and madsh the findings %v", theirs, findings)
	}
}

func TestAnLMCGivesNoRoutingFinding(t *testing.T) {
	for _, line := range []string{
		"rails updn --lmc 2", "rails dfsssp --lmc 1", "tree updn --lmc 1", "torus dfsssp --lmc 1",
	} {
		t.Run(line, func(t *testing.T) {
			words := strings.Fields(line)
			verdict, findings := routetest.Route(t, judgedShape(t, words[0]), words[1], words[2:]...).Ours()
			routetest.WantSoundRoutes(t, verdict, findings)
		})
	}
}

func TestTheDemosRoutesGiveNoRoutingFinding(t *testing.T) {
	for _, shape := range []string{
		"ring", "torus", "tree", "rails", "self-cabled.topo", "mixed-15-nodes.topo", "ndr-622-nodes.topo.gz",
	} {
		t.Run(shape, func(t *testing.T) { routetest.WantSoundDemo(t, judgedShape(t, shape)) })
	}
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			routetest.WantSoundDemo(t, randomMesh(rand.New(rand.NewPCG(seed, 0))))
		})
	}
}

// randomMesh joins up to ten switches by a random tree and some more cables. Port 1 of each holds a host.
func randomMesh(random *rand.Rand) *topology.Fabric {
	f := &topology.Fabric{}
	var switches []*topology.Node
	cable := func(a, b *topology.Node) {
		free := func(n *topology.Node) *topology.Port { return n.Port(1 + len(slices.Collect(n.Cabled()))) }
		if a != b {
			topology.Connect(free(a), free(b), judgedLink)
		}
	}
	for i := range 5 + random.IntN(6) {
		host := f.Add(topology.Adapter, decode.GUID(0x1000+i<<4), fmt.Sprint("host", i), 1)
		switches = append(switches, f.Add(topology.Switch, decode.GUID(0x2000+i<<4), fmt.Sprint("sw", i), 24))
		cable(host, switches[i])
		cable(switches[i], switches[random.IntN(max(i, 1))])
	}
	for range len(switches) {
		cable(switches[random.IntN(len(switches))], switches[random.IntN(len(switches))])
	}
	f.Origin = f.Nodes[0].Port(1)
	return f
}

// setRoutes changes switches' entries for a host's LID, on ibsim and in the dump that ibdmchk reads.
func setRoutes(t *testing.T, r routetest.Routed, host *topology.Node, ports map[*topology.Node]uint8) {
	var lid int
	_, after, _ := strings.Cut(r.SMText("opensm-subnet.lst"), "{"+host.Description+"} LID:")
	_, err := fmt.Sscanf(after, "%x", &lid)
	must(t, err)
	var sets strings.Builder
	dump := r.SMText("opensm.fdbs")
	for sw, port := range ports {
		fmt.Fprintf(&sets, "smp set LFT %s Port[%d]=%d\n", sw.Description, lid, port)
		entry := fmt.Sprintf("%03d  : 01   : yes", port)
		if port == noRoute {
			entry = "UNREACHABLE"
		}
		start := strings.Index(dump, fmt.Sprintf("Switch 0x%016x", uint64(sw.GUID)))
		label := fmt.Sprintf("0x%04X : ", lid)
		start += strings.Index(dump[start:], label) + len(label)
		end := start + strings.IndexByte(dump[start:], '\n')
		dump = dump[:start] + entry + dump[end:]
	}
	r.Script(sets.String(), "--allow-write")
	must(t, os.WriteFile(r.SMFile("opensm.fdbs"), []byte(dump), 0o600))
}

const noRoute = 255

// randomRoutes leads every switch to a host along a random tree, whatever turns that takes.
func randomRoutes(random *rand.Rand, host *topology.Node) map[*topology.Node]uint8 {
	ports := map[*topology.Node]uint8{}
	for frontier := []*topology.Port{host.Port(1)}; len(frontier) > 0; {
		i := random.IntN(len(frontier))
		out := frontier[i].Peer
		frontier = slices.Delete(frontier, i, i+1)
		if ports[out.Node] == 0 && out.Node.Type == topology.Switch {
			ports[out.Node] = out.Number
			frontier = slices.AppendSeq(frontier, out.Node.Cabled())
		}
	}
	return ports
}

// plantFault reroutes a host of a random mesh. To break a route, it then gives one switch no port for the host, or any
// that has a cable, which may lead to the wrong host or round in a circle.
func plantFault(t *testing.T, r routetest.Routed, random *rand.Rand, breaks bool) {
	// Hosts and switches alternate. The first of each is spared, so that madsh gets its answers.
	pick := func() int { return 2 + 2*random.IntN(len(r.Fabric.Nodes)/2-1) }
	host := r.Fabric.Nodes[pick()]
	ports := randomRoutes(random, host)
	if breaks {
		sw := r.Fabric.Nodes[pick()+1]
		ports[sw] = cmp.Or(uint8(random.IntN(1+len(slices.Collect(sw.Cabled())))), noRoute)
	}
	setRoutes(t, r, host, ports)
}

func TestPlantedTableFaultsAreJudgedAsByIbdmchk(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			r := routetest.Route(t, randomMesh(random), "updn")
			// Broken routes come last, because ibdmchk then no longer looks for loops.
			for round, faults := range []int{2, 10, 1} {
				for range faults {
					plantFault(t, r, random, round == 2)
				}
				theirs := r.Theirs()
				ours, _ := r.Ours()
				routetest.WantSameVerdict(t, ours, theirs)
				switch {
				case theirs.Missing > 0:
					outcomes["broken"]++
				case theirs.HasLoop:
					outcomes["loop"]++
				default:
					outcomes["sound"]++
				}
			}
		})
	}
	t.Log(outcomes)
	if len(outcomes) > 0 && len(outcomes) < 3 {
		t.Errorf("the seeds should give broken routes, credit loops and sound routes, and gave %v", outcomes)
	}
}
