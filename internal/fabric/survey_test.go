package fabric

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func errorLines(f *Result, thresholds *Thresholds) (lines []string) {
	for _, r := range f.Errors {
		for c := range thresholds.Exceeded(&r.Counters).All() {
			lines = append(lines, fmt.Sprintf("%s/%d %s=%d", r.Port.Node.Description, r.Port.Number, c, r.Values[c]))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestCountersComeFromTheWidestPlaceThatHasThem(t *testing.T) {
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
			onScenario(t, "fat-tree", func(r rig) {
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
	onScenario(t, "no-all-ports", func(r rig) {
		pma := NewPMA(r.client)
		agent, _ := pma.Agent(r.Context(), query.Dest{LID: 2})
		sent := r.sent()
		if _, err := pma.Read(r.Context(), agent, 255, AllCounters); !errors.Is(err, ErrNoAllPortSelect) || len(sent()) != 0 {
			t.Errorf("%v; %d sent", err, len(sent()))
		}
		r.demo.Node("old-switch").Port(0).SetCounter("VL15Dropped", 3)
		r.demo.Node("new-switch").Port(5).SetCounter("LinkDownedCounter", 1)
		f := r.survey(Plan{Errors: &Thresholds{}})
		r.equal("problems", problems(f), nil)
		r.equal("errors", errorLines(f, &Thresholds{}), []string{"new-switch/5 LinkDownedCounter=1", "old-switch/0 VL15Dropped=3"})
	})
}

func TestAnAdaptersPortsAreAskedAtTheirOwnLIDs(t *testing.T) {
	onScenario(t, "default", func(r rig) {
		r.demo.Node("host-b").Port(2).SetCounter("PortRcvErrors", 9)
		thresholds := &Thresholds{SymbolErrorCounter: 100_000, LinkErrorRecoveryCounter: 3, PortRcvErrors: 8}
		// A saturated counter may be above any threshold.
		r.equal("errors", errorLines(r.survey(Plan{Errors: thresholds}), thresholds),
			[]string{"host-b/2 PortRcvErrors=9", "switch/2 PortRcvErrors=12", "switch/2 SymbolErrorCounter=65535"})
	})
}

func TestRepeatedSweepsAskOnlyForCounters(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		pma, readings := NewPMA(r.client), r.discover().Readings(false)
		if err := pma.Sweep(r.Context(), readings, AllCounters); err != nil {
			t.Fatal(err)
		}
		r.demo.Node("node-07").Port(1).SetCounter("PortRcvPkts", 77)
		r.demo.Node("leaf-2").SetMute(true)
		r.demo.SetFaults(demo.Faults{Silent: true})
		sent := r.sent()
		if err := pma.Sweep(r.Context(), readings, AllCounters); err != nil || len(readings) != 40 {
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
				t.Errorf("%s: %+v", Namer{}.Port(got.Port), got)
			}
		}
	})
}

func TestAMisbehavingFabricGivesARightOrAMarkedResult(t *testing.T) {
	tree := fabrictest.FatTree(2, 2)
	cables, thresholds := fabrictest.Cables(tree), &Thresholds{}
	planted := []string{"core-2/3 SymbolErrorCounter=5", "host-2-2-2/1 PortRcvErrors=7"}
	complete, marked := 0, 0
	for seed := range uint64(60) {
		onTopology(t, tree, func(r rig) {
			r.demo.Node("core-2").Port(3).SetCounter("SymbolErrorCounter", 5)
			r.demo.Node("host-2-2-2").Port(1).SetCounter("PortRcvErrors", 7)
			faults := demo.Faults{Duplicate: 0.1, Reorder: 0.5, Seed: seed, Silent: true, Delay: time.Millisecond}
			// A third of the runs are mild enough to come out whole.
			harm := []float64{0.001, 0.02, 0.05}[seed%3]
			faults.Loss, faults.Late, faults.Short, faults.WrongAttribute, faults.Busy = 2*harm, harm, harm, harm, harm
			r.demo.SetFaults(faults)
			f, err := Survey(r.Context(), NewPMA(r.client), Checkup(thresholds), nil)
			if err != nil {
				return
			}
			if len(f.Problems) == 0 {
				complete++
				r.equal("cables", fabrictest.Cables(f.Fabric), cables)
				r.equal("errors", errorLines(f, thresholds), planted)
			} else {
				marked++
			}
			// What it does say must be true.
			for p := range f.Cables() {
				near := tree.Nodes[slices.IndexFunc(tree.Nodes, func(n *topology.Node) bool { return n.GUID == p.Node.GUID })].Port(int(p.Number))
				if near.Peer == nil || near.Peer.Node.GUID != p.Peer.Node.GUID || near.Peer.Number != p.Peer.Number {
					t.Errorf("seed %d: no cable runs from %s to %s", seed, Namer{}.Port(p), Namer{}.Port(p.Peer))
				}
			}
			for _, reading := range f.Errors {
				if values := reading.Values; values[SymbolErrorCounter] != 5 && values[PortRcvErrors] != 7 {
					t.Errorf("seed %d: %+v", seed, reading)
				}
			}
			for _, finding := range f.Findings(thresholds, Namer{}) {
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
		onScenario(t, scenario, func(r rig) {
			questions := func(ask func()) (lines []string) {
				sent := r.sent()
				ask()
				for _, m := range sent() {
					lines = append(lines, fmt.Sprintf("%s %#x %d %s %x", m.Class(), m.AttrID(), m.Modifier(), m.Route(), m.Data()[:4]))
				}
				return lines
			}
			all := questions(func() {
				if _, err := AskEverything(r.Context(), r.client, nil); err != nil {
					r.Fatal(err)
				}
			})
			later := questions(func() {
				r.survey(Checkup(&Thresholds{SymbolErrorCounter: 9}))
				if err := NewPMA(r.client).Sweep(r.Context(), r.discover().Readings(true), AllCounters); err != nil {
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
