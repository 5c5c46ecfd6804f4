package peers

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/testenv"
)

var judgeLargest = flag.Bool("largest", false, "also judge the routes of the 5,007-node topology, which takes minutes")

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
		if strings.Contains(name, "5007") && !*judgeLargest {
			t.SkipNow()
		}
		f, err = topology.ReadFile(testenv.Data(t, "topologies/public-"+name))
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

func TestRoutingVerdictsAreIbdmchks(t *testing.T) {
	// ftree refuses whatever is not a pure fat tree.
	const general = "minhop updn dfsssp lash"
	for _, c := range []struct {
		shape, engines string
		minhopLoops    bool
	}{
		{"ring", general, true},
		{"torus", general, true},
		{"tree", general + " ftree", false},
		{"self-cabled.topo", general, false},
		{"mixed-15-nodes.topo", general, false},
		{"ndr-622-nodes.topo.gz", general, true},
		{"hdr-5007-nodes.topo.gz", "minhop", true},
	} {
		for engine := range strings.FieldsSeq(c.engines) {
			t.Run(c.shape+" "+engine, func(t *testing.T) {
				r := routeWith(t, judgedShape(t, c.shape), engine)
				theirs := r.ibdmchk()
				// Routes that have no loop on one VL have none on several.
				if theirs.HasLoop && (engine == "dfsssp" || engine == "lash") {
					theirs = r.ibdmchk("-c", r.slFile(), "-d", r.vlFile())
					t.Log("ibdmchk needed the SLs")
				}
				ours, findings := r.ours()
				wantSameVerdict(t, ours, theirs)
				if want := engine == "minhop" && c.minhopLoops; theirs.HasLoop != want || theirs.Missing > 0 {
					t.Errorf("ibdmchk has %+v, where this case is meant to have HasLoop:%t", theirs, want)
				}
				if engine != "minhop" {
					wantSoundRoutes(t, ours, findings)
				}
			})
		}
	}
}

func TestDeadlockFreeEnginesGiveNoRoutingFinding(t *testing.T) {
	for _, line := range []string{
		"rails updn", "rails dfsssp", "rails lash", "rails updn --lmc 2", "rails dfsssp --lmc 1",
		"tree updn --lmc 1", "torus dfsssp --lmc 1", "ndr-622-nodes.topo.gz updn",
	} {
		t.Run(line, func(t *testing.T) {
			words := strings.Fields(line)
			verdict, findings := routeWith(t, judgedShape(t, words[0]), words[1], words[2:]...).ours()
			wantSoundRoutes(t, verdict, findings)
		})
	}
}

func TestTheDemosRoutesGiveNoRoutingFinding(t *testing.T) {
	judge := func(t *testing.T, f *topology.Fabric) {
		t.Helper()
		file := configFile(t, fabrictest.Text(f))
		verdict, findings := ourRouting(t, func(args ...string) *exec.Cmd {
			return exec.Command(testenv.Madsh(t), append([]string{"--demo=" + file}, args...)...)
		})
		if len(findings) > 0 || verdict.Missing > 0 {
			t.Errorf("the findings are %v, and %d pairs are missing", findings, verdict.Missing)
		}
	}
	for _, shape := range []string{
		"ring", "torus", "tree", "rails",
		"self-cabled.topo", "mixed-15-nodes.topo", "ndr-622-nodes.topo.gz", "hdr-5007-nodes.topo.gz",
	} {
		t.Run(shape, func(t *testing.T) { judge(t, judgedShape(t, shape)) })
	}
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { judge(t, randomMesh(rand.New(rand.NewPCG(seed, 0)))) })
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
func (r routedFabric) setRoutes(host *topology.Node, ports map[*topology.Node]uint8) {
	var lid int
	_, after, _ := strings.Cut(r.smText("opensm-subnet.lst"), "{"+host.Description+"} LID:")
	_, err := fmt.Sscanf(after, "%x", &lid)
	must(r.t, err)
	var sets strings.Builder
	dump := r.smText("opensm.fdbs")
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
	r.script(sets.String(), "--allow-write")
	must(r.t, os.WriteFile(r.SMFile("opensm.fdbs"), []byte(dump), 0o600))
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
func (r routedFabric) plantFault(random *rand.Rand, breaks bool) {
	// Hosts and switches alternate. The first of each is spared, so that madsh gets its answers.
	pick := func() int { return 2 + 2*random.IntN(len(r.fabric.Nodes)/2-1) }
	host := r.fabric.Nodes[pick()]
	ports := randomRoutes(random, host)
	if breaks {
		sw := r.fabric.Nodes[pick()+1]
		ports[sw] = cmp.Or(uint8(random.IntN(1+len(slices.Collect(sw.Cabled())))), noRoute)
	}
	r.setRoutes(host, ports)
}

func TestPlantedTableFaultsAreJudgedAsByIbdmchk(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			r := routeWith(t, randomMesh(random), "updn")
			// Broken routes come last, because ibdmchk then no longer looks for loops.
			for round, faults := range []int{2, 10, 1} {
				for range faults {
					r.plantFault(random, round == 2)
				}
				theirs := r.ibdmchk()
				ours, _ := r.ours()
				wantSameVerdict(t, ours, theirs)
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
