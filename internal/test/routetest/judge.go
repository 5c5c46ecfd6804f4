package routetest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// ibdmchkTimeout allows for reading the SLs of 5,000 nodes, on a busy machine.
const ibdmchkTimeout = 25 * time.Minute

// Theirs returns ibdmchk's verdict, with all routes on one VL unless args say otherwise.
func (r Routed) Theirs(args ...string) simtest.RoutingVerdict {
	p := simtest.Background(r.t, r.Ibdmchk(args...))
	p.WaitUpTo(ibdmchkTimeout)
	verdict, err := simtest.ReadIbdmchk(p.Stdout())
	r.must(err)
	verdict.HasCycle = verdict.HasLoop
	return verdict
}

// HasLoopWithSLs returns ibdmchk's verdict when it knows each pair's SL, and the switches' SL to VL tables.
func (r Routed) HasLoopWithSLs() bool {
	verdict := r.Theirs("-c", r.slFile(), "-d", r.vlFile())
	if verdict.Missing > 0 {
		r.t.Fatalf("ibdmchk misses %d paths, so it did not look for a loop", verdict.Missing)
	}
	return verdict.HasLoop
}

// TheirsOnHosts returns ibdmchk's verdict when it is not told of the aggregation nodes.
func (r Routed) TheirsOnHosts() simtest.RoutingVerdict {
	var cables strings.Builder
	for line := range strings.Lines(r.SMText("opensm-subnet.lst")) {
		if !strings.Contains(line, "DevID:CF09") {
			cables.WriteString(line)
		}
	}
	return r.Theirs("-s", tempFile(r.t, cables.String()))
}

// row has the keys that are read from madsh's JSON, of any command.
type row struct {
	By, Kind, Severity, NodeGUID string
	Hops, Pairs, LID             int
	HasCycle                     bool `json:"has_cycle"`
}

func rows(t *testing.T, text string) (all []row) {
	t.Helper()
	for line := range strings.Lines(text) {
		var next row
		if err := json.Unmarshal([]byte(line), &next); err != nil {
			t.Fatal(err)
		}
		all = append(all, next)
	}
	return all
}

// slFile lists the SL that the SA gives each pair, as ibdmchk reads it. A large fabric has millions, so they stream.
func (r Routed) slFile() string {
	guids := map[string]string{}
	var queries strings.Builder
	for _, node := range rows(r.t, r.Script("sa table NodeRecord --fields LID,NodeGUID --json\n")) {
		guids[strconv.Itoa(node.LID)] = node.NodeGUID
		fmt.Fprintf(&queries, "sa table PathRecord SLID=%d --fields SLID,DLID,SL --csv\n", node.LID)
	}
	file, err := os.Create(tempFile(r.t, ""))
	r.must(err)
	defer file.Close()
	cmd := r.Madsh(r.t)
	cmd.Stdin = strings.NewReader(queries.String())
	paths, err := cmd.StdoutPipe()
	r.must(err)
	r.must(cmd.Start())
	out := bufio.NewWriter(file)
	for lines := bufio.NewScanner(paths); lines.Scan(); {
		if path := strings.Split(lines.Text(), ","); path[0] != "SLID" {
			fmt.Fprintln(out, guids[path[0]], path[1], path[2])
		}
	}
	r.must(errors.Join(cmd.Wait(), out.Flush()))
	return file.Name()
}

func (r Routed) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// vlFile turns OpenSM's dump of the switches' SL to VL tables into ibdmchk's form.
func (r Routed) vlFile() string {
	var file strings.Builder
	guid := ""
	for line := range strings.Lines(r.SMText("opensm-sl2vl.dump")) {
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
				r.must(err)
				fmt.Fprintf(&file, " 0x%x%x", even, odd)
			}
			file.WriteString("\n")
		}
	}
	return tempFile(r.t, file.String())
}

func ourVerdict(t *testing.T, madsh func(args ...string) *exec.Cmd) (simtest.RoutingVerdict, map[string]string) {
	t.Helper()
	verdict := simtest.RoutingVerdict{PairsByHops: map[int]int{}}
	stdout, stderr, _ := simtest.Run(t, madsh("routing", "--json"))
	for _, row := range rows(t, stdout) {
		switch row.By {
		case "hops":
			verdict.PairsByHops[row.Hops] = row.Pairs
		case "broken", "unrouted":
			verdict.Missing += row.Pairs
		case "credit-loop":
			verdict.HasCycle = row.HasCycle
		}
	}
	if len(verdict.PairsByHops) == 0 {
		t.Fatalf("routing found no routes:\n%s", stderr)
	}
	stdout, stderr, _ = simtest.Run(t, madsh("doctor", "--json"))
	var scope struct{ Checked []string }
	for line := range strings.Lines(stderr) {
		_ = json.Unmarshal([]byte(line), &scope) // only the summary has the key
	}
	if !slices.Contains(scope.Checked, "credit loops") {
		t.Fatalf("credit loops were not checked:\n%s", stderr)
	}
	findings := map[string]string{}
	for _, row := range rows(t, stdout) {
		if strings.Contains(row.Kind, "route") || strings.Contains(row.Kind, "loop") || row.Kind == "dropped-sl" {
			findings[row.Kind] = row.Severity
		}
	}
	// ibdmchk takes aggregation nodes for hosts. A loop that needs their routes is minor for madsh.
	severity := findings["credit-loop"]
	verdict.HasLoop = severity == "critical" ||
		severity == "minor" && strings.Contains(stdout, "routes to or from aggregation nodes")
	return verdict, findings
}

// Ours returns madsh's verdict, and the severity of each of doctor's findings about routes, by kind.
func (r Routed) Ours() (simtest.RoutingVerdict, map[string]string) {
	return ourVerdict(r.t, func(args ...string) *exec.Cmd { return r.Madsh(r.t, args...) })
}

// WantSameVerdict compares loops only if no pair is missing, as ibdmchk looks for none otherwise.
func WantSameVerdict(t *testing.T, ours, theirs simtest.RoutingVerdict) {
	t.Helper()
	if !maps.Equal(ours.PairsByHops, theirs.PairsByHops) || ours.Missing != theirs.Missing ||
		theirs.Missing == 0 && (ours.HasLoop != theirs.HasLoop || ours.HasCycle != theirs.HasCycle) {
		t.Errorf("madsh has %+v, and ibdmchk %+v", ours, theirs)
	}
}

// WantSoundRoutes allows a minor imbalance, which an engine may leave by design.
func WantSoundRoutes(t *testing.T, verdict simtest.RoutingVerdict, findings map[string]string) {
	t.Helper()
	if findings["route-imbalance"] == "minor" {
		delete(findings, "route-imbalance")
	}
	if len(findings) > 0 || verdict.Missing > 0 {
		t.Errorf("sound routes have the findings %v, and %d missing pairs", findings, verdict.Missing)
	}
}

// WantSoundDemo allows no finding at all on the routes that the demo makes up for a fabric.
func WantSoundDemo(t *testing.T, f *topology.Fabric) {
	t.Helper()
	file := tempFile(t, fabrictest.Text(f))
	verdict, findings := ourVerdict(t, func(args ...string) *exec.Cmd {
		return exec.Command(testenv.Madsh(t), append([]string{"--demo=" + file}, args...)...)
	})
	if len(findings) > 0 || verdict.Missing > 0 {
		t.Errorf("the findings are %v, and %d pairs are missing", findings, verdict.Missing)
	}
}
