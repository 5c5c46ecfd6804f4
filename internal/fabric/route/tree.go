package route

import (
	"context"
	"slices"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// Multicast follows a multicast LID from an end port along every branch.
func (w *Walker) Multicast(ctx context.Context, start *topology.Port, lid decode.LID) *Trace {
	t := &Trace{Start: start, LID: lid}
	passed := map[*topology.Node]bool{start.Node: true}
	var spread func(in *topology.Port, depth int)
	spread = func(in *topology.Port, depth int) {
		blank := Hop{Number: depth, From: in.EndPort()}
		ports := w.exits(ctx, &blank, lid)
		if blank.Fault != "" {
			t.Hops = append(t.Hops, blank)
		}
		for _, number := range ports {
			// No switch sends a copy back by the port that it came in by.
			if number == 0 || depth > 1 && number == in.Number || ctx.Err() != nil {
				continue
			}
			hop := blank
			w.cross(ctx, &hop, number, lid)
			goesOn := w.admit(&hop, passed, lid)
			t.Hops = append(t.Hops, hop)
			if goesOn && hop.To.Node.Type == topology.Switch {
				spread(hop.To, depth+1)
			}
		}
	}
	spread(start, 1)
	t.markBottleneck()
	return t
}

// Branch returns the hops of a tree that lead to an end port, or nil if none do.
func (t *Trace) Branch(end *topology.Port) *Trace {
	var hops []Hop
	for _, hop := range t.Hops {
		hops = append(hops[:hop.Number-1], hop)
		if hop.To != nil && hop.To.Node.GUID == end.Node.GUID && hop.To.EndPort().Number == end.Number {
			branch := &Trace{Start: t.Start, End: hop.To.EndPort(), LID: t.LID, Hops: slices.Clone(hops)}
			branch.markBottleneck()
			return branch
		}
	}
	return nil
}
