package demo

import (
	"cmp"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/umad"
)

// maxSwitches bounds the distances, which grow as the square of the switches.
const maxSwitches = 6000

// routes is the subnet as the master last saw it. Forwarding entries are worked out on demand from it.
type routes struct {
	// owners is indexed by LID, and ends at the highest one in use.
	owners []*port
	upDown
}

func (f *Network) computeRoutes() *routes {
	r := &routes{}
	var switches []*node
	for _, p := range f.ends {
		// Nodes that are cut off from the master still forward to each other.
		p.node.index = -1
		if !p.known && p.state != umad.PortActive {
			continue
		}
		if p.node.isSwitch() {
			switches = append(switches, p.node)
		}
		for lid := range p.AllLIDs() {
			if int(lid) >= len(r.owners) {
				r.owners = append(r.owners, make([]*port, int(lid)+1-len(r.owners))...)
			}
			if first := r.owners[lid]; first == nil || !first.isUp() && first.IsSamePort(p.Port) {
				r.owners[lid] = p
			}
		}
	}
	r.upDown = newUpDown(switches)
	return r
}

// owner returns the port that the master routes a LID to, or nil.
func (r *routes) owner(lid decode.LID) *port {
	if int(lid) >= len(r.owners) {
		return nil
	}
	return r.owners[lid]
}

// exit returns the switch's port by which an end port is reached, or nil if it is not cabled to one.
func exit(end *port) *port {
	switch {
	case end.node.isSwitch():
		return end
	case end.peer != nil && end.peer.node.isSwitch():
		return end.peer
	}
	return nil
}

// entry returns a switch's forwarding entry for a LID.
func (r *routes) entry(n *node, lid decode.LID) uint8 {
	if out, set := n.entries[lid]; set {
		return out
	}
	owner := r.owner(lid)
	if owner == nil {
		return model.NoRoute
	}
	switch last := exit(owner.planeAt(n)); {
	case last == nil:
		return model.NoRoute
	case last.node == n:
		return last.Number
	default:
		return r.toward(n, last.node, cmp.Or(owner.turn, int(lid>>owner.LMC))+int(lid-owner.LID))
	}
}

// follow walks the forwarding tables from an end port to a LID, for as long as
// cross allows each link, which it is given by its sending end. It returns the
// port by which the packet enters the LID's node, or nil.
func (r *routes) follow(from *port, lid decode.LID, cross func(out *port) bool) *port {
	at := from
	for hop := 0; hop <= decode.MaxHops+1; hop++ {
		if at.end().TakesLID(lid) {
			return at
		}
		out := at
		if at.node.isSwitch() {
			out = at.node.port(int(r.entry(at.node, lid)))
		} else if hop > 0 {
			return nil
		}
		if out == nil || out.peer == nil || !cross(out) {
			return nil
		}
		at = out.peer
	}
	return nil
}

// carries reports whether a link passes a packet. Only SMPs cross one that is not active.
func carries(out *port, isSMP bool) bool {
	return !out.peer.node.dead &&
		(isSMP && out.isUp() || out.state == umad.PortActive && out.peer.state >= umad.PortArmed)
}

// followDirected walks a directed route along the cables. It returns the port
// by which the SMP enters its last node, or nil, and fills in the way back.
func followDirected(from *port, route, back decode.Route, visit func(*node)) *port {
	at := from
	for hop, number := range route {
		out := at.node.port(int(number))
		// An adapter sends by its own port, and never forwards.
		if out == nil || out.peer == nil || !carries(out, true) || !at.node.isSwitch() && (hop > 0 || out != at) {
			return nil
		}
		at = out.peer
		back[hop] = at.Number
		visit(at.node)
	}
	return at
}
