package card

import (
	"context"
	"fmt"
	"slices"

	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Errors returns the port's error counters that are not zero.
func (p *Port) Errors() counters.CounterSet {
	return new(counters.Thresholds).Exceeded(&p.Counters) & counters.Faults
}

// readErrors reads a switch's ports that are down too, since their counters may tell why.
func (r *Reader) readErrors(ctx context.Context, card *Card) {
	for _, end := range card.Ports {
		if !end.IsEnd() || end.Number > 0 && !end.Info.IsUp() {
			continue
		}
		ports := []*Port{end}
		if card.Node.Type == topology.Switch {
			ports = card.Ports[1:]
		}
		readings := make([]counters.Reading, len(ports))
		for i, p := range ports {
			readings[i].Port = p.Port
		}
		agent := end
		if card.IsFurtherPlane(end) {
			agent = card.End
		}
		err := r.checkAgent(ctx, agent, ports)
		if err == nil {
			err = r.PMA.Sweep(ctx, readings, counters.Faults)
		}
		for i, p := range ports {
			p.miss(Errors, err)
			p.miss(Errors, readings[i].Err)
			if readings[i].Err == nil {
				p.Counters = readings[i].Counters
			}
		}
	}
}

// checkAgent makes sure that counters asked for at an end port's LID would be its own.
func (r *Reader) checkAgent(ctx context.Context, end *Port, ports []*Port) error {
	client := r.Walker.Client
	mayBeActive := func(p *Port) bool { return p.State() == umad.PortActive || !p.Info.Known() }
	switch {
	case !end.isReached && end.LID != 0:
		return errOtherPort
	case !end.Info.Known():
		return fmt.Errorf("the LID of port %d is not known", end.Number)
	case end.LID == 0:
		return errNoLID
	case client.Port().State != umad.PortActive || !slices.ContainsFunc(ports, mayBeActive):
		return errNotActive
	}
	there, err := query.GetNode(ctx, client, query.Dest{LID: end.LID})
	if err == nil && (there.GUID != end.Node.GUID || !end.IsSamePort(end.Node.Port(int(there.EndPort())))) {
		return fmt.Errorf("another port, %s, answers at LID %d", there.PortGUID, end.LID)
	}
	return err
}
