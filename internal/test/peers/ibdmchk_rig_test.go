package peers

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// routedFabric is a fabric on ibsim, for madsh and ibdmchk to judge.
type routedFabric struct {
	*simtest.Sim
	t      *testing.T
	fabric *topology.Fabric
}

// routeWith fails unless the engine did the routing: OpenSM falls back to minhop without a word.
func routeWith(t *testing.T, f *topology.Fabric, engine string, args ...string) routedFabric {
	t.Helper()
	testenv.Program(t, "ibdmchk")
	args = append(args, simtest.DumpRoutes, "-R", engine)
	switch engine {
	case "dfsssp", "lash":
		args = append(args, "-Q")
	case "updn":
		// OpenSM finds no root in a ring, and with spines as roots it leaves them no way to each other.
		args = append(args, "-a", configFile(t, fmt.Sprintf("%#x\n", uint64(bestLeaf(f).GUID))))
	}
	r := routedFabric{simtest.Start(t, simtest.Options{Text: fabrictest.Text(f), Segments: true, SMArgs: args}), t, f}
	if !strings.Contains(r.smText("log"), " "+engine+" tables configured on all switches") {
		t.Fatalf("OpenSM did not route with %s", engine)
	}
	return r
}

// bestLeaf returns the first of the switches with most adapters.
func bestLeaf(f *topology.Fabric) *topology.Node {
	adapters := func(n *topology.Node) (count int) {
		for p := range n.Cabled() {
			if n.Type == topology.Switch && p.Peer.Node.Type == topology.Adapter {
				count++
			}
		}
		return count
	}
	return slices.MaxFunc(f.Nodes, func(a, b *topology.Node) int { return adapters(a) - adapters(b) })
}

func (r routedFabric) smText(name string) string {
	text, err := os.ReadFile(r.SMFile(name))
	must(r.t, err)
	return string(text)
}

func (r routedFabric) script(lines string, flags ...string) string {
	cmd := r.Madsh(r.t, flags...)
	cmd.Stdin = strings.NewReader(lines)
	return simtest.Output(r.t, cmd)
}

func (r routedFabric) ibdmchk(args ...string) simtest.RoutingVerdict {
	stdout, _, _ := simtest.Run(r.t, r.Ibdmchk(args...))
	verdict, err := simtest.ReadIbdmchk(stdout)
	must(r.t, err)
	return verdict
}

// slFile lists the SL that the SA gives each pair, as ibdmchk reads it.
func (r routedFabric) slFile() string {
	type record struct{ LID, SLID, DLID, SL, NodeType, NodeGUID any }
	guids := map[any]any{}
	var queries, file strings.Builder
	for _, node := range jsonLines[record](r.t, r.script("sa table NodeRecord --fields LID,NodeGUID --json\n")) {
		guids[node.LID] = node.NodeGUID
		fmt.Fprintf(&queries, "sa table PathRecord SLID=%v --fields SLID,DLID,SL --json\n", node.LID)
	}
	for _, path := range jsonLines[record](r.t, r.script(queries.String())) {
		fmt.Fprintln(&file, guids[path.SLID], path.DLID, path.SL)
	}
	return configFile(r.t, file.String())
}

// vlFile turns OpenSM's dump of the switches' SL to VL tables into ibdmchk's form.
func (r routedFabric) vlFile() string {
	var file strings.Builder
	guid := ""
	for line := range strings.Lines(r.smText("opensm-sl2vl.dump")) {
		words := strings.Fields(line)
		switch {
		case strings.HasPrefix(line, "Switch "):
			guid = strings.TrimSuffix(words[1], ",")
		case strings.Contains(line, "base LID"):
			guid = ""
		case guid != "" && len(words) == 19 && words[2] == ":" && words[0] != "#in":
			fmt.Fprint(&file, guid, " ", words[0], " ", words[1])
			for pair := range slices.Chunk(words[3:], 2) {
				var even, odd int
				_, err := fmt.Sscan(strings.Join(pair, " "), &even, &odd)
				must(r.t, err)
				fmt.Fprintf(&file, " 0x%x%x", even, odd)
			}
			file.WriteString("\n")
		}
	}
	return configFile(r.t, file.String())
}

// ourRouting returns madsh's verdict, and the severity of each of doctor's findings about routes, by kind.
func ourRouting(t *testing.T, madsh func(args ...string) *exec.Cmd) (simtest.RoutingVerdict, map[string]string) {
	t.Helper()
	type row struct {
		By, Kind, Severity string
		Hops, Pairs        int
	}
	verdict := simtest.RoutingVerdict{PairsByHops: map[int]int{}}
	stdout, stderr, _ := simtest.Run(t, madsh("routing", "--json"))
	for _, row := range jsonLines[row](t, stdout) {
		switch row.By {
		case "hops":
			verdict.PairsByHops[row.Hops] = row.Pairs
		case "broken", "unrouted":
			verdict.Missing += row.Pairs
		}
	}
	if len(verdict.PairsByHops) == 0 {
		t.Fatalf("routing found no routes:\n%s", stderr)
	}
	stdout, stderr, _ = simtest.Run(t, madsh("doctor", "--json"))
	// ibdmchk takes aggregation nodes for hosts. A loop that needs their routes is minor for madsh.
	severity := loopSeverity(t, stdout+stderr)
	verdict.HasLoop = severity == "critical" ||
		severity == "minor" && strings.Contains(stdout, "routes to or from aggregation nodes")
	findings := map[string]string{}
	for _, row := range jsonLines[row](t, stdout) {
		if strings.Contains(row.Kind, "route") || strings.Contains(row.Kind, "loop") || row.Kind == "dropped-sl" {
			findings[row.Kind] = row.Severity
		}
	}
	return verdict, findings
}

func (r routedFabric) ours() (simtest.RoutingVerdict, map[string]string) {
	return ourRouting(r.t, func(args ...string) *exec.Cmd { return r.Madsh(r.t, args...) })
}

func wantSameVerdict(t *testing.T, ours, theirs simtest.RoutingVerdict) {
	t.Helper()
	if !maps.Equal(ours.PairsByHops, theirs.PairsByHops) || ours.Missing != theirs.Missing ||
		theirs.Missing == 0 && ours.HasLoop != theirs.HasLoop {
		t.Errorf("madsh has %+v, and ibdmchk %+v", ours, theirs)
	}
}

// wantSoundRoutes allows a minor imbalance, which an engine may leave by design.
func wantSoundRoutes(t *testing.T, verdict simtest.RoutingVerdict, findings map[string]string) {
	t.Helper()
	if findings["route-imbalance"] == "minor" {
		delete(findings, "route-imbalance")
	}
	if len(findings) > 0 || verdict.Missing > 0 {
		t.Errorf("sound routes have the findings %v, and %d missing pairs", findings, verdict.Missing)
	}
}
