package replay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/internal/test/fabrictest"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// testShell is a session whose stdout, stderr and statuses make one transcript.
type testShell struct {
	*shell.Session
	t    *testing.T
	text strings.Builder
}

func newShell(t *testing.T, flags ...string) *testShell {
	t.Helper()
	s, table := &testShell{t: t}, commands.Builtin()
	// The demo and a replay report silence at once, so only a stalled machine could reach a timeout.
	line, err := shell.Parse(table, append([]string{"-t", "1m"}, flags...))
	must(t, err)
	env := shell.Env{Stdout: &s.text, Stderr: &s.text, Getenv: func(string) string { return "" }}
	options, err := shell.NewOptions(env.Getenv, line.SessionFlags)
	must(t, err)
	s.Session, err = shell.NewSession(env, options, table)
	must(t, err)
	must(t, s.Begin(line.SessionFlags))
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s *testShell) run(lines ...string) string {
	s.text.Reset()
	for _, line := range lines {
		fmt.Fprintf(&s.text, "> %s\n", line)
		err := s.Execute(s.t.Context(), strings.Fields(line))
		fmt.Fprintf(&s.text, "%s\nstatus %d\n", shell.Explain(err), shell.StatusOf(err))
	}
	return s.text.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, live, replayed string) {
	t.Helper()
	a, b, line := strings.Split(live, "\n"), strings.Split(replayed, "\n"), ""
	for i := range min(len(a), len(b)) {
		if strings.HasPrefix(a[i], "> ") {
			line = a[i]
		}
		if a[i] != b[i] {
			t.Fatalf("%s\nlive:     %s\nreplayed: %s", line, a[i], b[i])
		}
	}
	if len(a) != len(b) {
		t.Fatalf("%d lines live, and %d replayed", len(a), len(b))
	}
}

var wideSession = []string{
	"ports", "use", "smp get NodeInfo self", "smp get PortInfo sm", "smp get PortInfo 0,1 port=2", "smp get NodeInfo 999",
	"smp get LinearForwardingTable 2", "smp get SwitchInfo self", "sa table NodeRecord", "sa table LinkRecord --json",
	"sa get PathRecord SLID=22 DLID=24", "sa get NodeRecord", "pma get PortCounters 2 port=1", "cc get CongestionInfo 2",
	"mad 2 class=0x0a method=1 attr=0x17 data=0102", "discover", "links", "errors", "doctor", "sm", "trace self sm", "path sm self",
	"routes 2", "counters 2 all", "counters 2 1 --reset", "counters 2 all", "port disable 0,1 3", "links", "port enable 0,1 3", "doctor --json",
	"use 2", "ports", "smp get NodeInfo 0,2", "smp get PortInfo self", "use 1", "smp get NodeInfo 0,2", "smp set PortInfo self LID=77", "ports",
}

func TestRecordedSessionReplaysIdentically(t *testing.T) {
	for i, scenario := range demo.Scenarios() {
		// The format has no bearing on what a scenario shows, so they take turns.
		name := []string{"s.pcap", "s.pcapng"}[i%2]
		t.Run(scenario.Name+"/"+name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), name)
			live := newShell(t, "--demo="+scenario.Name, "--allow-write", "--record", path)
			want := live.run(wideSession...)
			must(t, live.Close())
			if done := strings.Count(want, "\nstatus 0\n"); done < 12 {
				t.Fatalf("only %d commands worked:\n%s", done, want)
			}
			same(t, want, newShell(t, "--replay", path, "--allow-write").run(wideSession...))
		})
	}
}

func TestAnUnreliableFabricReplaysIdentically(t *testing.T) {
	queries := []string{"discover", "links", "errors", "doctor", "counters --fabric"}
	for lid := 102; lid < 114; lid++ {
		queries = append(queries, fmt.Sprint("smp get NodeInfo ", lid), fmt.Sprint("pma get PortCounters port=1 ", lid), fmt.Sprint("sa get NodeRecord LID=", lid))
	}
	for name, faults := range map[string]demo.Faults{
		"loss": {Loss: 0.05}, "busy": {Busy: 0.1}, "duplicates": {Duplicate: 0.5},
		"a switch that stops at its second port": {Loss: 1, Only: func(m umad.Message) bool {
			return m.MAD.Route().String() == "0,1,7,3" && m.MAD.Modifier() > 1
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "s.pcap")
			live := newShell(t, "--demo=fat-tree", "--record", path)
			open, err := live.Open(t.Context())
			must(t, err)
			open.Demo.SetFaults(faults)
			want := live.run(queries...)
			must(t, live.Close())
			same(t, want, newShell(t, "--replay", path).run(queries...))
		})
	}
}

// These two wait for timeouts, on a clock that a busy machine does not move.
func TestAnswersThatDoNotFitReplayAsTheyCame(t *testing.T) { synctest.Test(t, answersThatDoNotFit) }
func TestALateAnswerReplaysAsATimeout(t *testing.T)        { synctest.Test(t, lateAnswer) }

func answersThatDoNotFit(t *testing.T) {
	for _, faults := range []demo.Faults{{Short: 1, Seed: 2}, {WrongAttribute: 1}} {
		path, flags := filepath.Join(t.TempDir(), "s.pcap"), " --no-names -t 200 --retries 0"
		live := newShell(t, "--demo", "--record", path)
		open, err := live.Open(t.Context())
		must(t, err)
		open.Demo.SetFaults(faults)
		want := live.run("smp get NodeInfo 0,1"+flags, "smp get NodeInfo 0,1,4"+flags)
		open.Demo.SetFaults(demo.Faults{})
		want += live.run("smp get NodeInfo dr:0 --retries 0")
		must(t, live.Close())
		if !strings.Contains(want, "a reply was ignored") {
			t.Fatalf("no reply was ignored:\n%s", want)
		}
		same(t, want, newShell(t, "--replay", path).run("smp get NodeInfo 0,1"+flags, "smp get NodeInfo 0,1,4"+flags, "smp get NodeInfo dr:0 --retries 0"))
	}
}

func lateAnswer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.pcap")
	live := newShell(t, "--demo", "-t", "5", "--retries", "0", "--record", path)
	open, err := live.Open(t.Context())
	must(t, err)
	open.Demo.SetFaults(demo.Faults{Delay: 200 * time.Millisecond})
	want := live.run("smp get NodeInfo 24")
	time.Sleep(time.Second)
	must(t, live.Close())
	if !strings.Contains(want, "no answer") || !strings.Contains(live.run("decode "+path), "GetResp") {
		t.Fatalf("the answer was not both late and recorded:\n%s", want)
	}
	same(t, want, newShell(t, "--replay", path, "-t", "5", "--retries", "0").run("smp get NodeInfo 24"))
}

// bothWays runs each command in a session of its own, as somebody who was sent a snapshot would.
func bothWays(t *testing.T, scenario string, lines []string) (live, replayed []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fabric.pcapng")
	fabric, snapshot := newShell(t, "--demo="+scenario), newShell(t, "--replay", path)
	// An SM's activity count rises with the clock, and a snapshot's does not.
	open, err := fabric.Open(t.Context())
	must(t, err)
	now := time.Now()
	open.Demo.SetClock(func() time.Time { return now })
	isIncomplete := scenario == "sick" || scenario == "no-sm"
	if out := fabric.run("snapshot " + path); !strings.HasSuffix(out, map[bool]string{false: "status 0\n", true: "status 1\n"}[isIncomplete]) {
		t.Fatal(out)
	}
	if out := snapshot.run("ports"); strings.Contains(out, "is an incomplete snapshot: ") != isIncomplete {
		t.Error(out)
	}
	if open.Demo.Stats().Writes != 0 {
		t.Error("the snapshot wrote to the fabric")
	}
	for _, line := range lines {
		// A change of port forgets the names that were learnt.
		fabric.run("use 1")
		snapshot.run("use 1")
		live, replayed = append(live, fabric.run(line)), append(replayed, snapshot.run(line))
	}
	return live, replayed
}

func TestSnapshotAnswersAsItsFabric(t *testing.T) {
	for scenario, nodes := range map[string][]string{
		"sick":      {"node-01", "node-03", "node-05", "node-06", "node-08", "node-10", "node-11", "node-13", "node-14", "node-17", "leaf-2", "leaf-6"},
		"fat-tree":  {"node-01", "node-05", "125", "0x0002c90300100071", "0,1,7,4,2", "spine-2", "leaf-3"},
		"default":   {"host-a/2", "host-b", "25", "switch", "sm"},
		"slow-path": {"host-a", "host-b", "old-core"},
		"loopback":  {"1", "3"},
		"no-sm":     {"host-a", "host-b", "switch"},
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			lines := []string{"ports", "doctor", "links", "errors", "discover", "sm", "counters --fabric", "trace self 0xc000", "sa table NodeRecord"}
			if testing.Short() {
				nodes = nodes[:2] // further pairs show the race detector no further code
			}
			for _, from := range nodes {
				lines = append(lines, "counters "+from+" all", "routes "+from, "routes -M "+from, "smp get NodeInfo "+from, "smp get PortInfo "+from)
				for _, to := range nodes {
					lines = append(lines, "trace "+from+" "+to, "path "+from+" "+to)
				}
			}
			live, replayed := bothWays(t, scenario, lines)
			for i := range lines {
				same(t, live[i], replayed[i])
			}
		})
	}
}

func TestLargeSnapshotWorksPathsOutAndSaysSo(t *testing.T) {
	tree := fabrictest.FatTree(3, 6)
	slow := fabrictest.Named(tree, "host-3-2-1").Port(1)
	slow.Width, slow.Peer.Width = 1, 1
	topology := filepath.Join(t.TempDir(), "tree.topo")
	must(t, os.WriteFile(topology, []byte(fabrictest.Text(tree)), 0o600))
	lines := []string{
		"path self host-3-2-1", "path host-2-1-1 host-3-2-1", "path host-3-2-1 self", "path host-2-1-1 host-3-5-4",
		"path host-2-1-1 host-2-1-1", "path core-3 host-2-6-6", "trace host-2-1-1 host-3-2-1",
	}
	live, replayed := bothWays(t, topology, lines)
	// The SL between two other hosts cannot be worked out, and the trace must say so.
	const assumed = "The SA's SL is not known, so this follows SL 0: --sl gives another.\n"
	trace := &replayed[len(lines)-1]
	if !strings.Contains(*trace, assumed) {
		t.Errorf("the trace does not say which SL it assumed:\n%s", *trace)
	}
	*trace = strings.Replace(*trace, assumed, "", 1)
	for i := range lines {
		before, notice, found := strings.Cut(replayed[i], "the snapshot does not have the SA's answer")
		_, after, _ := strings.Cut(notice, "\n")
		if same(t, live[i], before+after); found != (i == 1) || !strings.HasSuffix(live[i], "status 0\n") {
			t.Errorf("the notice belongs to the first path that is worked out:\n%s", replayed[i])
		}
	}
}
