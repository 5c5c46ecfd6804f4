package replay

import (
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// arrival is where a request ends. With no port, either nothing answers there or the place is not known.
type arrival struct {
	port   *model.Port
	silent bool
	// entries are the ports by which a directed route enters its nodes, with 0 for one that is not known.
	entries []uint8
	// exit is the port by which a directed route makes its last hop, if it gets that far.
	exit *model.Port
}

func (c *Capture) arrive(r request) arrival {
	switch {
	case r.mad.Class() != decode.ClassDirectedSMP:
		return r.localPort.atLID(r.to.LID)
	case !isPurelyDirected(r.mad) || r.mad.Route() == nil:
		return arrival{}
	}
	return c.follow(r.localPort.origin, r.mad.Route())
}

func (c *Capture) follow(at *model.Port, route decode.Route) arrival {
	var found arrival
	for hop, number := range route {
		if at == nil {
			return arrival{}
		}
		n := at.Owner()
		// Only a switch passes an SMP on, and only by a port that it has.
		if !n.IsAnonymous() && (hop > 0 && n.Type != topology.Switch || number > n.NumPorts()) {
			return arrival{silent: true}
		}
		exit := n.Port(number)
		if exit == nil {
			return arrival{}
		}
		at = exit.Beyond()
		if exit.PassesNothing() || at == nil && c.deadEnds[exit] {
			return arrival{silent: true}
		}
		found.exit = exit
		if at != nil {
			found.entries = append(found.entries, at.Number)
		}
	}
	found.port = at
	return found
}

// atLID returns the port by which a LID-routed request enters its node. That is a switch's port 0 if the forwarding
// tables do not tell.
func (v *localPort) atLID(lid decode.LID) arrival {
	end := v.subnet.Port(lid)
	if end == nil {
		return arrival{}
	}
	if end.Owner().IsOutOfReach() {
		return arrival{silent: true}
	}
	at := v.origin
	for hop := 0; end.Node.Type == topology.Switch && at != nil && hop <= decode.MaxHops; hop++ {
		n := at.Owner()
		if n == end.Owner() {
			return arrival{port: at}
		}
		exit := at
		if n.Type == topology.Switch {
			number, _ := n.Route(lid)
			exit = n.Port(number)
		}
		if exit == nil {
			break
		}
		at = exit.Beyond()
	}
	return arrival{port: end}
}

// baseOf returns the first LID of the port that has a LID, or that LID if its port is not known.
func (v *localPort) baseOf(lid decode.LID) decode.LID {
	if end := v.subnet.Port(lid); end != nil && end.HasLID(lid) {
		return end.LID
	}
	return lid
}
