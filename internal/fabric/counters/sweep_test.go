package counters

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	checks "madsh/internal/check"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// sweepRig is a client on a demo fabric. It runs on synctest's clock, so timeouts cost nothing.
type sweepRig struct {
	*testing.T
	demo   *demo.Network
	client *umad.Client
}

func onFabric(t *testing.T, open func() (*demo.Network, error), test func(sweepRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network, err := open()
		must(t, err)
		transport, err := network.Attach("", 0)
		must(t, err)
		client := umad.NewClient(transport, umad.Options{Retries: 2})
		defer client.Close()
		test(sweepRig{t, network, client})
		time.Sleep(time.Minute) // for late answers to arrive
	})
}

func onScenario(t *testing.T, name string, test func(sweepRig)) {
	t.Helper()
	onFabric(t, func() (*demo.Network, error) { return demo.Open(name) }, test)
}

func onTopology(t *testing.T, f *topology.Fabric, test func(sweepRig)) {
	t.Helper()
	copied, err := topology.Read(strings.NewReader(fabrictest.Text(f)))
	must(t, err)
	onFabric(t, func() (*demo.Network, error) { return demo.New(copied) }, test)
}

func (r sweepRig) survey(plan fabric.Plan) *fabric.Result {
	r.Helper()
	found, err := fabric.Survey(r.Context(), r.client, plan, nil)
	must(r, err)
	return found
}

func (r sweepRig) check(saturated bool) *Check {
	return &Check{PMA: NewPMA(r.client), Thresholds: &Thresholds{}, Saturated: saturated}
}

func (r sweepRig) equal(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// sent records the requests that the client makes from now on.
func (r sweepRig) sent() func() []decode.MAD {
	var mu sync.Mutex
	var requests []decode.MAD
	options := r.client.Options()
	options.Observe = func(p decode.Packet) {
		mu.Lock()
		defer mu.Unlock()
		if p.Direction == decode.Sent {
			requests = append(requests, slices.Clone(p.MAD))
		}
	}
	r.client.SetOptions(options)
	return func() []decode.MAD {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
}

func errorLines(check *Check) (lines []string) {
	for _, r := range check.faulty {
		for c := range check.Thresholds.Exceeded(&r.Counters).All() {
			lines = append(lines, fmt.Sprintf("%s/%d %s=%d", r.Port.Node.Description, r.Port.Number, c, r.Values[c]))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestCountersComeFromTheWidestAttributeThatHasThem(t *testing.T) {
	const big = 1 << 40
	for name, test := range map[string]struct {
		have                 decode.Capabilities
		has, wide, saturated CounterSet
		requests             int
	}{
		"narrow only": {
			has:       AllCounters &^ (QP1Dropped.Set() | PortXmitWait.Set() | 0xf<<PortUnicastXmitPkts),
			saturated: SymbolErrorCounter.Set() | PortXmitData.Set(), requests: 1,
		},
		"wide traffic, and no IETF counters": {
			have: decode.Capabilities{Mask: 0x0400}, has: AllCounters &^ (QP1Dropped.Set() | PortXmitWait.Set() | 0xf<<PortUnicastXmitPkts),
			wide: 0xf << PortXmitData, saturated: SymbolErrorCounter.Set(), requests: 2,
		},
		"wide traffic": {
			have: decode.Capabilities{Mask: 0x5300}, has: AllCounters &^ QP1Dropped.Set(),
			wide: TrafficCounters, saturated: SymbolErrorCounter.Set(), requests: 2,
		},
		"all wide": {have: decode.Capabilities{Mask: 0x9304, Mask2: 2}, has: AllCounters, wide: AllCounters, requests: 1},
	} {
		t.Run(name, func(t *testing.T) {
			onScenario(t, "fat-tree", func(r sweepRig) {
				r.demo.Node("leaf-1").SetCounterCapabilities(test.have).Port(2).SetCounter("SymbolErrorCounter", big).SetCounter("PortXmitData", big)
				pma := NewPMA(r.client)
				agent, err := pma.Agent(r.Context(), query.Dest{LID: 11})
				if err != nil {
					t.Fatal(err)
				}
				sent := r.sent()
				got, err := pma.Read(r.Context(), agent, 2, AllCounters)
				if err != nil || got.Has != test.has || got.Wide != test.wide || got.Saturated != test.saturated || len(sent()) != test.requests {
					t.Errorf("has %v\nwide %v\nsaturated %v\n%d requests; %v", got.Has.Names(), got.Wide.Names(), got.Saturated.Names(), len(sent()), err)
				}
				for c, narrowMax := range map[Counter]uint64{SymbolErrorCounter: 0xffff, PortXmitData: 0xffffffff} {
					if want := map[bool]uint64{true: big, false: narrowMax}[test.wide.Has(c)]; got.Values[c] != want {
						t.Errorf("%s is %d, want %d", c, got.Values[c], want)
					}
				}
			})
		})
	}
}

func TestPort255IsNotSentWithoutAllPortSelect(t *testing.T) {
	onScenario(t, "no-all-ports", func(r sweepRig) {
		pma := NewPMA(r.client)
		agent, _ := pma.Agent(r.Context(), query.Dest{LID: 2})
		sent := r.sent()
		if _, err := pma.Read(r.Context(), agent, 255, AllCounters); !errors.Is(err, ErrNoAllPortSelect) || len(sent()) != 0 {
			t.Errorf("%v; %d sent", err, len(sent()))
		}
		r.demo.Node("old-switch").Port(0).SetCounter("VL15Dropped", 3)
		r.demo.Node("new-switch").Port(5).SetCounter("LinkDownedCounter", 1)
		check := r.check(false)
		if f := r.survey(fabric.Plan{Counters: check.Read}); len(f.Problems) > 0 {
			t.Error(f.Problems)
		}
		r.equal("errors", errorLines(check), []string{"new-switch/5 LinkDownedCounter=1", "old-switch/0 VL15Dropped=3"})
	})
}

func TestAnAdaptersPortsAreAskedAtTheirOwnLIDs(t *testing.T) {
	onScenario(t, "default", func(r sweepRig) {
		r.demo.Node("host-b").Port(2).SetCounter("PortRcvErrors", 9)
		check := r.check(false)
		check.Thresholds = &Thresholds{SymbolErrorCounter: 100_000, LinkErrorRecoveryCounter: 3, PortRcvErrors: 8}
		r.survey(fabric.Plan{Counters: check.Read})
		// A saturated counter may be above any threshold.
		r.equal("errors", errorLines(check),
			[]string{"host-b/2 PortRcvErrors=9", "switch/2 PortRcvErrors=12", "switch/2 SymbolErrorCounter=65535"})
	})
}

func TestRepeatedSweepsAskOnlyForCounters(t *testing.T) {
	onScenario(t, "fat-tree", func(r sweepRig) {
		pma, readings := NewPMA(r.client), Readings(r.survey(fabric.Plan{}))
		if err := pma.Sweep(r.Context(), readings, AllCounters); err != nil {
			t.Fatal(err)
		}
		r.demo.Node("node-07").Port(1).SetCounter("PortRcvPkts", 77)
		r.demo.Node("leaf-2").SetMute(true)
		r.demo.SetFaults(demo.Faults{Silent: true})
		sent := r.sent()
		const ports = 6*8 + 12 // six switches and twelve hosts
		if err := pma.Sweep(r.Context(), readings, AllCounters); err != nil || len(readings) != ports {
			t.Fatal(err, len(readings))
		}
		for _, m := range sent() {
			if m.AttrID() == 1 {
				t.Fatal("ClassPortInfo was asked for again")
			}
		}
		for _, got := range readings {
			name := got.Port.Node.Description
			if errors.Is(got.Err, umad.ErrTimeout) != (name == "leaf-2") || (got.Has == 0) != (name == "leaf-2") || name == "node-07" && got.Values[PortRcvPkts] != 77 {
				t.Errorf("%s: %+v", fabric.Namer{}.Port(got.Port), got)
			}
		}
	})
}

func TestAMisbehavingFabricGivesARightOrAMarkedResult(t *testing.T) {
	tree := fabrictest.FatTree(2, 2)
	cables := fabrictest.Cables(tree)
	planted := []string{"core-2/3 SymbolErrorCounter=5", "host-2-2-2/1 PortRcvErrors=7"}
	complete, marked := 0, 0
	for seed := range uint64(60) {
		onTopology(t, tree, func(r sweepRig) {
			r.demo.Node("core-2").Port(3).SetCounter("SymbolErrorCounter", 5)
			r.demo.Node("host-2-2-2").Port(1).SetCounter("PortRcvErrors", 7)
			faults := demo.Faults{Duplicate: 0.1, Reorder: 0.5, Seed: seed, Silent: true, Delay: time.Millisecond}
			// A third of the runs are mild enough to come out whole.
			harm := []float64{0.001, 0.02, 0.05}[seed%3]
			faults.Loss, faults.Late, faults.Short, faults.WrongAttribute, faults.Busy = 2*harm, harm, harm, harm, harm
			r.demo.SetFaults(faults)
			check := r.check(true)
			f, err := fabric.Survey(r.Context(), r.client, fabric.Checkup(check.Read), nil)
			if err != nil {
				return
			}
			if len(f.Problems) == 0 {
				complete++
				r.equal("cables", fabrictest.Cables(f.Fabric), cables)
				r.equal("errors", errorLines(check), planted)
			} else {
				marked++
			}
			// What it does say must be true.
			for p := range f.Cables() {
				near := tree.Nodes[slices.IndexFunc(tree.Nodes, func(n *topology.Node) bool { return n.GUID == p.Node.GUID })].Port(int(p.Number))
				if near.Peer == nil || near.Peer.Node.GUID != p.Peer.Node.GUID || near.Peer.Number != p.Peer.Number {
					t.Errorf("seed %d: no cable runs from %s to %s", seed, fabric.Namer{}.Port(p), fabric.Namer{}.Port(p.Peer))
				}
			}
			for _, reading := range check.faulty {
				if values := reading.Values; values[SymbolErrorCounter] != 5 && values[PortRcvErrors] != 7 {
					t.Errorf("seed %d: %+v", seed, reading)
				}
			}
			for _, finding := range r.judge(f, check) {
				masterAnswered := len(f.Managers) == 1 && f.Managers[0].Err == nil
				if !slices.Contains([]string{"error-counters", "unreachable", "lossy", "incomplete", "silent-sm"}, finding.Kind) && (finding.Kind != "no-master" || masterAnswered) {
					t.Errorf("seed %d: %+v", seed, finding)
				}
			}
		})
	}
	if complete < 10 || marked < 10 {
		t.Errorf("%d results were complete and %d marked, so one side went untested", complete, marked)
	}
}

func TestEachCounterFaultAloneGivesItsFinding(t *testing.T) {
	for name, test := range map[string]struct {
		plant func(*demo.Network)
		want  []string
	}{
		"healthy": {plant: func(*demo.Network) {}},
		"errors on a port that is down": {
			func(n *demo.Network) { n.Node("leaf-4").Port(5).SetCounter("LinkDownedCounter", 2) },
			[]string{"error-counters: leaf-4 (LID 14) port 5 has counted errors"},
		},
		"a full data counter": {func(n *demo.Network) {
			n.Node("node-08").SetCounterCapabilities(decode.Capabilities{}).Port(1).SetCounter("PortRcvData", 1<<40)
		}, []string{"saturated: node-08 (LID 116) port 1 has saturated counters"}},
		"a full data counter beside a wide one": {
			plant: func(n *demo.Network) { n.Node("node-08").Port(1).SetCounter("PortRcvData", 1<<40) },
		},
	} {
		onScenario(t, "fat-tree", func(r sweepRig) {
			test.plant(r.demo)
			r.equal(name, r.findings(), test.want)
		})
	}
}

func (r sweepRig) judge(found *fabric.Result, counted *Check) []fabric.Finding {
	pass := checks.Pass{Result: found, Context: r.Context(), Client: r.client, Counters: counted.Findings}
	verdict, err := pass.Run()
	if err != nil {
		r.Fatal(err)
	}
	return verdict.Findings
}

func (r sweepRig) findings() (lines []string) {
	check := r.check(true)
	found := r.survey(fabric.Checkup(check.Read))
	for _, f := range r.judge(found, check) {
		lines = append(lines, f.Kind+": "+f.Summary)
	}
	return lines
}

func TestACheckupOnlyReads(t *testing.T) {
	onScenario(t, "sick", func(r sweepRig) {
		if findings := r.findings(); len(findings) == 0 || r.demo.Stats().Writes != 0 {
			t.Errorf("%q; %+v", findings, r.demo.Stats())
		}
	})
}

func TestThresholdFile(t *testing.T) {
	var got Thresholds
	set, notices, err := got.Read("Our limits\n# PortRcvErrors=1\n\nSymbolErrorCounter=10\n link_downed_counter = 0x10 # flaps\n")
	if want := (Thresholds{SymbolErrorCounter: 10, LinkDownedCounter: 16}); err != nil || got != want || set != 2 || len(notices) != 1 {
		t.Errorf("%v, %d set, %q, %v", got, set, notices, err)
	}
	for text, want := range map[string]string{
		"\nSymbolErrors=1":          `line 2: no error counter is named "SymbolErrors"`,
		"PortXmitData=1":            `line 1: no error counter is named "PortXmitData"`,
		"VL15Dropped=1,000":         `line 1: "VL15Dropped=1,000" is no threshold`,
		"VL15Dropped=-1":            `line 1: "VL15Dropped=-1" is no threshold`,
		"VL15Dropped: 5":            `line 1: "VL15Dropped: 5" has no "="`,
		"Switch 36 \"S-0002c9\"\n5": `it holds no threshold, and line 1 is not NAME=N`,
	} {
		if _, _, err := new(Thresholds).Read(text); err == nil || len(err.Error()) < len(want) || err.Error()[:len(want)] != want {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzThresholds(f *testing.F) {
	f.Add("# x\nSymbolErrorCounter=10\nPortXmitWait = 0x10\ntitle\n")
	f.Fuzz(func(t *testing.T, text string) {
		var thresholds Thresholds
		if set, _, err := thresholds.Read(text); err == nil && set == 0 && thresholds != (Thresholds{}) {
			t.Errorf("nothing was set, yet %v", thresholds)
		}
	})
}

func TestAskingEverythingCoversTheOtherSweeps(t *testing.T) {
	for _, scenario := range []string{"default", "no-all-ports", "fat-tree", "sick", "no-sm"} {
		onScenario(t, scenario, func(r sweepRig) {
			questions := func(ask func()) (lines []string) {
				sent := r.sent()
				ask()
				for _, m := range sent() {
					lines = append(lines, fmt.Sprintf("%s %#x %d %s %x", m.Class(), m.AttrID(), m.Modifier(), m.Route(), m.Data()[:4]))
				}
				return lines
			}
			all := questions(func() {
				if _, err := fabric.AskEverything(r.Context(), r.client, fabric.Affordable, NewPMA(r.client).ReadAll, nil); err != nil {
					r.Fatal(err)
				}
			})
			later := questions(func() {
				check := r.check(true)
				check.Thresholds[SymbolErrorCounter] = 9
				r.survey(fabric.Checkup(check.Read))
				if err := NewPMA(r.client).Sweep(r.Context(), Readings(r.survey(fabric.Plan{})), AllCounters); err != nil {
					r.Fatal(err)
				}
			})
			r.equal(scenario+": questions that were not covered", slices.DeleteFunc(later, func(q string) bool { return slices.Contains(all, q) }), nil)
			if writes := r.demo.Stats().Writes; writes != 0 {
				r.Errorf("%d writes", writes)
			}
		})
	}
}
