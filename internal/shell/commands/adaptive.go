package commands

import (
	"madsh/internal/fabric"
	"madsh/internal/fabric/route"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
)

var (
	choiceKeys      = keysOf(choiceObject(route.Choice{}))
	alternativeKeys = keysOf(alternativeObject(route.Alternative{}, fabric.Namer{}))
)

func choiceObject(c route.Choice) render.Object {
	exists := c.Group.Exists()
	return render.Object{
		render.Key("group", render.NullUnless(exists, render.Int(c.Group.Number))),
		render.Key("group_ports", render.NullUnless(exists, render.Ints(c.Group.Ports.List()))),
		render.Key("group_sls", render.NullUnless(exists, render.Ints(model.LevelsIn(c.Levels)))),
		render.Key("not_followed", render.Optional(string(c.Unfollowed))),
	}
}

func alternativeObject(a route.Alternative, namer fabric.Namer) render.Object {
	next := ""
	if a.To != nil {
		next = namer.Node(a.To.Node)
	}
	return render.Object{
		render.Key("port", render.Int(a.Port)), render.Key("next", render.Optional(next)),
		render.Key("fault", render.Optional(string(a.Fault))), render.Key("problem", render.Optional(a.Problem)),
	}
}

// alternativesCell lists the other ports that a hop may take.
func alternativesCell(hop *route.Hop) render.Span {
	var ports []uint8
	for _, other := range hop.Alternatives {
		ports = append(ports, other.Port)
	}
	if len(ports) == 1 {
		return render.Plain(exitShortName(hop.From.Node, ports[0]))
	}
	return render.Plain(text.Ranges(ports))
}

// groupCells are a group's number and ports.
func groupCells(c route.Choice) []render.Span {
	switch {
	case c.Group.Exists():
		return []render.Span{countCell(int(c.Group.Number)), render.Plain(c.Group.Ports.String())}
	case c.Unfollowed.IsInUse():
		return []render.Span{render.Plain("?").Right(), {}}
	}
	return []render.Span{render.Plain("-").Right(), {}}
}

// printAlternatives says what became of a trace's groups.
func printAlternatives(p *render.Printer, t *route.Trace, namer fabric.Namer) {
	var levels uint16
	isWhole := len(t.Gaps) == 0 && t.Err() == nil
	for _, hop := range t.Hops {
		if hop.Choice.Group.Exists() {
			levels |= hop.Choice.Levels
		}
		for _, other := range hop.Alternatives {
			isWhole = isWhole && other.Fault == ""
			if other.Fault != "" && !other.IsBroken() {
				p.Linef("Not followed: %s at hop %d, as %s.", hop.From.Node.ExitName(other.Port), hop.Number, other.Problem)
			}
		}
	}
	if t.HasGroups() {
		line := "Adaptive routing may also take the ports under OR"
		if levels != model.AllLevels {
			line += ", on SL " + text.Ranges(model.LevelsIn(levels))
		}
		if isWhole {
			line += ", and every such way arrives"
		}
		p.Linef("%s. Rates and VLs are those of the static route.", line)
	}
	printGaps(p, t.Gaps, namer)
}

func printGaps(p *render.Printer, gaps []model.AdaptiveGap, namer fabric.Namer) {
	for _, gap := range gaps {
		p.Linef("Not followed: %s (%s).", namer.AdaptiveGap(gap), gap.Why)
	}
}

// gapsOf sums up one switch's choices.
func gapsOf(sw *topology.Node, choices []route.Choice) (gaps []model.AdaptiveGap) {
	for _, choice := range choices {
		if choice.Unfollowed != "" {
			gaps = model.AddGap(gaps, choice.Unfollowed, sw)
		}
	}
	return gaps
}

// adaptiveItems say where the loads are spread over groups, and where they could not be.
func (r *routingReport) adaptiveItems() (items []render.Item) {
	row := func(verdict string, switches []*topology.Node, why model.Unfollowed) render.Object {
		names := render.ListOf(switches, func(n *topology.Node) render.String { return render.String(r.namer.Node(n)) })
		return routingRow("adaptive", render.Object{
			render.Key("verdict", render.String(verdict)), render.Key("switches", names),
			render.Key("not_followed", render.Optional(string(why))),
		})
	}
	if followed := r.adaptive.Followed; len(followed) > 0 {
		items = append(items, render.Result{Object: row("followed", followed, ""), Print: func(p *render.Printer) {
			p.Linef("Adaptive routing has groups at %s: the loads take each to spread its traffic evenly.",
				render.Count(len(followed), "switch"))
		}})
	}
	for i, gap := range r.adaptive.Gaps {
		say := func(p *render.Printer) { printGaps(p, r.adaptive.Gaps[i:i+1], r.namer) }
		items = append(items, render.Result{Object: row("unknown", gap.Switches, gap.Why), Print: say})
	}
	return items
}
