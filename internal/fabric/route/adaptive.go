package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// Choice is what adaptive routing allows a switch to do with a LID.
type Choice struct {
	Group model.PortGroup
	// Levels has a bit for each SL that may use the group.
	Levels uint16
	// Unfollowed is why the LID may take ports that are not known.
	Unfollowed model.Unfollowed
}

// Alternative is a port other than the static one by which a hop may leave.
type Alternative struct {
	Port uint8
	// To is nil if the far end is not known.
	To *topology.Port
	// Fault and Problem are those of a way that starts with this port, at whichever switch it fails.
	Fault   Fault
	Problem string
}

// IsBroken is false of an alternative that arrives, or that a recording or a key hides the end of.
func (a Alternative) IsBroken() bool {
	return a.Fault != "" && a.Fault != Unknown && a.Fault != KeyRefused
}

// Choices returns a switch's choice for each of its entries.
func (w *Walker) Choices(ctx context.Context, sw *topology.Node, entries []Entry) []Choice {
	choices := make([]Choice, len(entries))
	var lids []decode.LID
	for _, entry := range entries {
		if entry.LID.IsUnicast() {
			lids = append(lids, entry.LID)
		}
	}
	if len(lids) == 0 {
		return choices
	}
	at := w.visits[sw]
	if at.groupsErr == nil { // after a failure the rest stays unknown, which each choice says
		at.groupsErr = fabric.ReadGroups(ctx, w.Client, at.facts, at.dest, lids)
	}
	a := at.facts.Adaptive()
	for i, entry := range entries {
		if a != nil && entry.LID.IsUnicast() {
			group, why := a.Group(entry.LID, entry.Ports[0])
			choices[i] = Choice{group, a.Levels, cmp.Or(why, a.Unfollowed)}
		}
	}
	return choices
}

// FollowGroups gives each hop of a unicast route its alternatives, and follows them all to their ends. It looks at
// each switch once.
func (w *Walker) FollowGroups(ctx context.Context, t *Trace) {
	e := &explorer{Walker: w, trace: t, passed: map[*topology.Node]bool{}, results: map[*topology.Node]Alternative{}}
	for i := range t.Hops {
		hop := &t.Hops[i]
		if sw := hop.From.Node; sw.Type == topology.Switch && t.LID.IsUnicast() {
			e.passed[sw] = true
			hop.Choice, hop.Alternatives = e.alternatives(ctx, sw, hop.From.Number)
		}
	}
}

// explorer searches the ways to one LID, depth first.
type explorer struct {
	*Walker
	trace *Trace
	// passed has the switches on the way to the present one, and results those whose ways have all been followed.
	passed  map[*topology.Node]bool
	results map[*topology.Node]Alternative
}

func (e *explorer) alternatives(ctx context.Context, sw *topology.Node, static uint8) (_ Choice, all []Alternative) {
	choice := e.Choices(ctx, sw, []Entry{{e.trace.LID, []uint8{static}}})[0]
	if choice.Unfollowed != "" {
		e.trace.Gaps = model.AddGap(e.trace.Gaps, choice.Unfollowed, sw)
	}
	for port := range choice.Group.Ports.All() {
		if port != static {
			all = append(all, e.leave(ctx, sw, port))
		}
	}
	return choice, all
}

func (e *explorer) leave(ctx context.Context, sw *topology.Node, port uint8) Alternative {
	lid := e.trace.LID
	hop := Hop{From: &sw.Ports[0]}
	if port != 0 {
		e.cross(ctx, &hop, port, lid)
	} else if !hop.From.HasLID(lid) {
		hop.fail(WrongEnd, "%s keeps LID %d for itself, though it is not the destination", e.Namer.End(hop.From), lid)
	}
	switch {
	case hop.Fault != "" || port == 0:
	case hop.To.Node.Type != topology.Switch:
		if !e.takes(ctx, hop.To, lid) || e.trace.End != nil && hop.To.GUID != e.trace.End.GUID {
			hop.fail(WrongEnd, "the route to LID %d ends at %s, which is not its destination", lid, e.Namer.Port(hop.To))
		}
	case e.admit(&hop, e.passed, lid):
		rest := e.beyond(ctx, hop.To.Node)
		delete(e.passed, hop.To.Node)
		return Alternative{port, hop.To, rest.Fault, rest.Problem}
	}
	return Alternative{port, hop.To, hop.Fault, hop.Problem}
}

// beyond returns the worst of the ways on from a switch.
func (e *explorer) beyond(ctx context.Context, sw *topology.Node) Alternative {
	if known, isDone := e.results[sw]; isDone {
		return known
	}
	hop := Hop{From: &sw.Ports[0]}
	ports := e.exits(ctx, &hop, e.trace.LID)
	worst := Alternative{Fault: hop.Fault, Problem: hop.Problem}
	if len(ports) > 0 {
		worst = e.leave(ctx, sw, ports[0])
		_, others := e.alternatives(ctx, sw, ports[0])
		for _, other := range others {
			if worst.Fault == "" || !worst.IsBroken() && other.IsBroken() {
				worst = other
			}
		}
	}
	e.results[sw] = worst
	return worst
}

// HasGroups reports whether adaptive routing has a group at some hop.
func (t *Trace) HasGroups() bool {
	return slices.ContainsFunc(t.Hops, func(h Hop) bool { return h.Choice.Group.Exists() })
}

// brokenAlternatives names each fault that only a group leads to, once.
func (t *Trace) brokenAlternatives() error {
	seen := map[string]bool{}
	for _, hop := range t.Hops {
		seen[hop.Problem] = true
	}
	var problems []error
	for _, hop := range t.Hops {
		for _, other := range hop.Alternatives {
			if other.IsBroken() && !seen[other.Problem] && len(problems) < maxProblems {
				seen[other.Problem] = true
				problems = append(problems, fmt.Errorf("adaptive routing may take %s at hop %d, and then: %s",
					hop.From.Node.ExitName(other.Port), hop.Number, other.Problem))
			}
		}
	}
	return errors.Join(problems...)
}
