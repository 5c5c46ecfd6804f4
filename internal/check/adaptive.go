package check

import (
	"fmt"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/render"
)

// sayAdaptive says how far the checks of routes, loops and balance could follow adaptive routing.
func (p *Pass) sayAdaptive() {
	use := p.AdaptiveUse(p.LIDsInUse())
	if len(use.Followed) > 0 && slices.Contains(p.verdict.Checked, routes.Name) {
		p.verdict.Checked = append(p.verdict.Checked,
			"adaptive routing at "+render.Count(len(use.Followed), "switch"))
	}
	for _, gap := range use.Gaps {
		p.NotChecked(p.AdaptiveGap(gap), string(gap.Why))
	}
}

// markStatic marks the switches that the static routes to the present destination pass.
func (c *routeCheck) markStatic(from []start) {
	for _, s := range from {
		for at := s.at; at != nil && !c.marks[at.Index].isStatic; at = at.NextHop(c.to.lid) {
			c.marks[at.Index].isStatic = true
		}
	}
}

func (c *routeCheck) isStaticCycle(cycle []*model.Switch) bool {
	for i, at := range cycle {
		if at.NextHop(c.to.lid) != cycle[(i+1)%len(cycle)] {
			return false
		}
	}
	return true
}

func (c *routeCheck) groupFinding(b *brokenRoutes) fabric.Finding {
	f := c.finding(b)
	f.Summary = "with adaptive routing, " + f.Summary
	f.Evidence += "; no static route goes that way"
	lid := b.destinations[0].lid
	if static, _ := b.at.Table.Route(lid); b.fault == faultDeadEnd && b.exit != static && c.areOthersOnly(b) {
		f.Severity = fabric.Warning
		f.Summary = fmt.Sprintf("%s has a dead port in an adaptive routing group", c.End(f.Port))
		f.Evidence = fmt.Sprintf("LID %d may leave by %s, which has no Active link; its static port has one",
			lid, f.Port.Node.ExitName(b.exit))
	}
	return f
}

// areOthersOnly reports whether the switch's static port works for all the destinations of a fault.
func (c *routeCheck) areOthersOnly(b *brokenRoutes) bool {
	return !slices.ContainsFunc(b.destinations, func(to destination) bool {
		exit, _ := b.at.Table.Route(to.lid)
		_, bad := c.ending(b.at, exit, to.port)
		return bad && b.at.NextHop(to.lid) == nil
	})
}
