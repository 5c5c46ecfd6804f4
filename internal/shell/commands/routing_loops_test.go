package commands

import (
	"testing"

	"madsh/internal/model/credit"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

func TestMissingEvidenceIsNoVerdictOnLoops(t *testing.T) {
	none, unknown := render.String("none"), render.String("unknown")
	null := render.NullUnless(false, none)
	for name, c := range map[string]struct {
		verdict           credit.Verdict
		outcome, hasCycle render.Value
	}{
		"no cycle":         {credit.Verdict{}, none, render.Bool(false)},
		"broken by VLs":    {credit.Verdict{NeedsVLs: true}, none, render.Bool(true)},
		"an unread table":  {credit.Verdict{Unread: []*topology.Node{{}}}, unknown, null},
		"hidden routes":    {credit.Verdict{HidesRoutes: true}, unknown, null},
		"an unsettled one": {credit.Verdict{NeedsVLs: true, AggregationDoubt: "no SA"}, unknown, render.Bool(true)},
	} {
		if outcome, hasCycle := loopValues(c.verdict); outcome != c.outcome || hasCycle != c.hasCycle {
			t.Errorf("%s: got %v and %v", name, outcome, hasCycle)
		}
	}
}
