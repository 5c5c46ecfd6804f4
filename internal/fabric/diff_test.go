package fabric

import (
	"fmt"
	"slices"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
)

var allTables = Tables{AllRoutes: true, PKeys: true, SLToVL: Affordable, VLArbitration: true, Multicast: true}

func summaries(d model.Difference) (lines []string) {
	for _, s := range d.Fold() {
		lines = append(lines, fmt.Sprintf("%s %s/%d x%d %s: %s > %s",
			s.Kind, s.Port.Node.Description, s.Port.Number, s.Count, s.What, s.Before, s.After))
	}
	return lines
}

func countByAttribute(sent []decode.MAD) map[decode.AttrID]int {
	counts := map[decode.AttrID]int{}
	for _, m := range sent {
		if m.Class().IsSMP() {
			counts[m.AttrID()]++
		}
	}
	return counts
}

func TestDiffReadsOnlyWhatItCanCompare(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		saved := r.survey(Plan{Tables: Tables{PKeys: true, AllRoutes: true}}).Side()
		sent := r.sent()
		now := r.survey(PlanToCompare(saved, []model.Kind{model.Route}))
		counts := countByAttribute(sent())
		// 18 end ports and 28 switch ports have two blocks each.
		if counts[model.PKeyTableID] != 92 {
			r.Errorf("%d P_Key blocks were read", counts[model.PKeyTableID])
		}
		for _, attr := range []decode.AttrID{model.ForwardingID, model.SLToVLID, model.VLArbitrationID, model.MulticastID} {
			if counts[attr] != 0 {
				r.Errorf("attribute %#x was read %d times", attr, counts[attr])
			}
		}
		d := model.Diff(saved, now.Side(), Namer{}, model.Route, model.Multicast, model.SM)
		var gaps []string
		for _, gap := range d.Gaps {
			gaps = append(gaps, fmt.Sprint(gap.What, " ", gap.Count, " ", gap.InBefore, " ", gap.InAfter))
		}
		r.equal("changes", summaries(d), nil)
		r.equal("gaps", gaps, []string{"SL to VL mappings 264 true false", "VL arbitration tables 40 true false"})
	})
}

func TestDiffFoldsMassChanges(t *testing.T) {
	onTopology(t, fabrictest.FatTree(3, 3), func(r rig) {
		before := r.survey(Plan{Tables: allTables})
		lid := portOf(before, "host-1-1-1", 1).LID
		for _, n := range before.Nodes {
			if n.Type == topology.Switch {
				r.demo.Node(n.Description).SetRoute(lid, model.NoRoute)
			}
		}
		d := model.Diff(before.Side(), r.survey(Plan{Tables: allTables}).Side(), Namer{})
		switches := before.Count(topology.Switch)
		folded := d.Fold()
		if len(folded) != 1 || folded[0].Nodes != switches || folded[0].What != fmt.Sprintf("routes: %d removed", switches) {
			r.Errorf("%d switches: %q", switches, summaries(d))
		}
		if each := slices.Collect(d.Each()); len(each) != switches || each[0].After != "no route" {
			r.Errorf("one by one: %v", each)
		}
	})
}

func TestALargeFabricGivesOneSLToVLTableForEachPort(t *testing.T) {
	onTopology(t, fabrictest.FatTree(2, 18), func(r rig) {
		sent := r.sent()
		f := r.survey(Plan{Tables: Tables{SLToVL: Affordable}})
		if all := f.countSLToVLTables(); all <= MaxSLToVLTables {
			r.Fatalf("the fabric has only %d tables", all)
		}
		if got, want := countByAttribute(sent())[model.SLToVLID], 2*len(fabrictest.Cables(f.Fabric)); got != want {
			r.Errorf("%d tables were read, for %d ports", got, want)
		}
		for _, n := range f.Nodes {
			if peak := r.demo.Node(n.Description).PeakSMPs(); peak > 2 {
				r.Errorf("%s had %d SMPs at once", n.Description, peak)
			}
		}
	})
}

// A replayed capture that lacks a node's answers must not make the node lost.
func TestANodeThatWasNotAskedForIsNotLost(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		before := r.discover()
		r.demo.Node("node-07").SetDead(true)
		after := r.discover()
		skip := []model.Kind{model.Route, model.Multicast, model.SM, model.QoS, model.PKey}
		if d := model.Diff(before.Side(), after.Side(), Namer{}, skip...); d.Len() != 2 || d.Gaps != nil {
			r.Errorf("a silent node: %q, %v", summaries(d), d.Gaps)
		}
		after.Problems[0].Err = query.ErrNotRecorded
		if d := model.Diff(before.Side(), after.Side(), Namer{}, skip...); d.Len() != 0 || len(d.Gaps) != 2 {
			r.Errorf("an unknown node: %q, %v", summaries(d), d.Gaps)
		}
	})
}
