// Package routetest has OpenSM route a fabric on ibsim, and sets madsh's verdict on the routes beside ibdmchk's.
package routetest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// Routed is a fabric on ibsim, for madsh and ibdmchk to judge.
type Routed struct {
	*simtest.Sim
	Fabric *topology.Fabric
	t      *testing.T
}

// Public reads a public topology, such as "self-cabled.topo".
func Public(t *testing.T, name string) *topology.Fabric {
	t.Helper()
	f, err := topology.ReadFile(testenv.Data(t, "topologies/public-"+name))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Route fails unless the engine did the routing. args are more arguments for OpenSM.
func Route(t *testing.T, f *topology.Fabric, engine string, args ...string) Routed {
	t.Helper()
	r := start(t, f, engine, args...)
	r.wantEngine(engine)
	return r
}

// WantFallback fails unless the engine refuses the fabric, and OpenSM routes it with minhop instead.
func WantFallback(t *testing.T, f *topology.Fabric, engine string) {
	t.Helper()
	r := start(t, f, engine)
	r.wantEngine("minhop")
	if !strings.Contains(r.SMText("log"), engine+": cannot build") {
		t.Errorf("OpenSM's log does not say that %s refused the fabric", engine)
	}
}

func start(t *testing.T, f *topology.Fabric, engine string, args ...string) Routed {
	t.Helper()
	testenv.Program(t, "ibdmchk")
	args = append(args, simtest.DumpRoutes, "-R", engine)
	switch engine {
	case "dfsssp", "lash":
		args = append(args, "-Q")
	case "updn":
		// OpenSM finds no root in a ring, and with spines as roots it leaves them no way to each other.
		args = append(args, "-a", guidFile(t, []decode.GUID{bestLeaf(f).GUID}))
	case "ftree":
		// By itself ftree takes only a pure fat tree, with no aggregation nodes and no cable missing.
		if roots := treeRoots(f); len(roots) > 0 {
			args = append(args, "-a", guidFile(t, roots), "-u", guidFile(t, computeNodes(f)))
		}
	}
	sim := simtest.Start(t, simtest.Options{Text: fabrictest.Text(f), Segments: true, SMArgs: args})
	return Routed{Sim: sim, Fabric: f, t: t}
}

var tablesConfigured = regexp.MustCompile(`(\w+) tables configured on all switches`)

func (r Routed) wantEngine(want string) {
	r.t.Helper()
	var engines []string
	for _, match := range tablesConfigured.FindAllStringSubmatch(r.SMText("log"), -1) {
		engines = append(engines, match[1])
	}
	if !slices.Equal(slices.Compact(engines), []string{want}) {
		r.t.Fatalf("OpenSM routed with %v, want %s", engines, want)
	}
}

// hostPorts returns the ports of the hosts on a switch.
func hostPorts(n *topology.Node) (ports []*topology.Port) {
	for p := range n.Cabled() {
		if n.Type == topology.Switch && p.Peer.Node.Type == topology.Adapter && !p.Peer.Node.IsAggregationNode() {
			ports = append(ports, p.Peer)
		}
	}
	return ports
}

// bestLeaf returns the first of the switches with most hosts.
func bestLeaf(f *topology.Fabric) *topology.Node {
	return slices.MaxFunc(f.Nodes, func(a, b *topology.Node) int { return len(hostPorts(a)) - len(hostPorts(b)) })
}

// treeRoots returns the top tier of a tree of up to three, counted from the switches that have hosts. There is none if
// all have hosts.
func treeRoots(f *topology.Fabric) (roots []decode.GUID) {
	isEnd := func(n *topology.Node) bool { return n.Type != topology.Switch }
	switches := slices.DeleteFunc(slices.Clone(f.Nodes), isEnd)
	tiers := map[*topology.Node]int{}
	for _, sw := range switches {
		if len(hostPorts(sw)) > 0 {
			tiers[sw] = 1
		}
	}
	for tier := 2; tier <= 3; tier++ {
		for _, sw := range switches {
			for p := range sw.Cabled() {
				if tiers[sw] == 0 && tiers[p.Peer.Node] == tier-1 {
					tiers[sw] = tier
				}
			}
		}
	}
	top := slices.Max(slices.Collect(maps.Values(tiers)))
	for _, sw := range switches {
		if top > 1 && tiers[sw] == top {
			roots = append(roots, sw.GUID)
		}
	}
	return roots
}

// computeNodes returns the hosts' ports, by the GUIDs that ibsim gives them whatever the topology says.
func computeNodes(f *topology.Fabric) (guids []decode.GUID) {
	for _, n := range f.Nodes {
		for _, p := range hostPorts(n) {
			guids = append(guids, p.Node.GUID+decode.GUID(p.Number))
		}
	}
	return guids
}

func guidFile(t *testing.T, guids []decode.GUID) string {
	var text strings.Builder
	for _, guid := range guids {
		fmt.Fprintf(&text, "%#x\n", uint64(guid))
	}
	return tempFile(t, text.String())
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// SMText returns OpenSM's log or one of its dumps.
func (r Routed) SMText(name string) string {
	text, err := os.ReadFile(r.SMFile(name))
	r.must(err)
	return string(text)
}

// Script runs lines in madsh, and returns their output.
func (r Routed) Script(lines string, flags ...string) string {
	cmd := r.Madsh(r.t, flags...)
	cmd.Stdin = strings.NewReader(lines)
	return simtest.Output(r.t, cmd)
}
