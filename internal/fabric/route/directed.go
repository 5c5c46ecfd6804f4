package route

import (
	"context"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// Directed follows a directed route from the local port for as far as it goes. The trace's End is the port by
// which the last node is entered. A link that is not active is no fault here, since it carries SMPs.
func (w *Walker) Directed(ctx context.Context, route decode.Route) (*Trace, error) {
	at, err := w.along(ctx, nil)
	if err != nil {
		return nil, err
	}
	t := &Trace{Start: at}
	for i, number := range route {
		hop := Hop{Number: i + 1, From: at.EndPort()}
		name := w.Namer.End(at)
		switch isSwitch := at.Node.Type == topology.Switch; {
		case number == 0 || at.Node.Port(int(number)) == nil:
			hop.fail(Down, "route %s ends at %s, which has no port %d to leave by", route, name, number)
		case !isSwitch && i > 0:
			hop.fail(WrongEnd, "route %s ends at %s: only a switch passes an SMP on", route, w.Namer.Port(at))
		case !isSwitch && number != at.Number:
			hop.fail(WrongEnd, "route %s must start with the local port's number, %d", route, at.Number)
		default:
			w.crossDirected(ctx, &hop, route, number)
		}
		t.Hops = append(t.Hops, hop)
		at = hop.To
		if at == nil {
			break
		}
	}
	t.End = at
	return t, nil
}

func (w *Walker) crossDirected(ctx context.Context, hop *Hop, route decode.Route, number uint8) {
	w.cross(ctx, hop, number, 0)
	switch info := w.Info(hop.From); hop.Fault {
	case NotActive:
		hop.fail("", "")
	case Down:
		hop.fail(Down, "route %s ends at %s, which is down (%s)", route, w.Namer.Port(hop.From), info.Physical())
	default:
	}
}
