package qos

import (
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Pair is an input and an output port of one node, with the ends of a route that passes through them.
type Pair struct {
	// In is 0 for a node's own packets.
	In       uint8
	From, To decode.LID
}

// Exit is a port by which routes leave a node, with their inputs in order.
type Exit struct {
	Port  *topology.Port
	Pairs []Pair
}

// ends are a route's LIDs. They are zero for no route.
type ends struct{ from, to decode.LID }

// crossbar is a switch, with the routes that have been seen to cross it.
type crossbar struct {
	node  *topology.Node
	table model.Forwarding
	// active and next are by port. next is nil unless an active link leads to a switch.
	active []bool
	next   []*crossbar
	// hosts are the ports whose routes start here.
	hosts []*topology.Port
	// used holds a route by output and input. hostsTo holds, by output, a LID that all the hosts send that way.
	used    []ends
	hostsTo []decode.LID
	// visited is the last destination whose way on from here was followed.
	visited int
}

type routeWalk struct {
	switches     map[*topology.Node]*crossbar
	destinations int
	isPartial    bool
}

// LiveExits finds the pairs of ports that unicast routes use: those between hosts, and those between the local port
// and the switches and aggregation nodes. It passes each switch once for each destination. isWhole is false if
// a forwarding entry on the way is not known.
func LiveExits(s *model.State) (exits []Exit, isWhole bool) {
	w := newRouteWalk(s)
	var leaves []*crossbar
	for _, n := range s.Nodes {
		if at := w.switches[n]; at != nil && len(at.hosts) > 0 {
			leaves = append(leaves, at)
		}
	}
	for _, n := range s.Nodes {
		for i := range n.Ports {
			end := &n.Ports[i]
			if end.EndPort() != end || n.Type != topology.Switch && !isLive(s, end) {
				continue
			}
			for lid := range end.LIDs() {
				w.destinations++
				if isHost(end) {
					w.followHosts(leaves, lid)
				} else {
					w.follow(s.Origin, lid)
				}
			}
		}
	}
	w.destinations++
	for _, n := range s.Nodes {
		if w.switches[n] != nil && s.Origin != nil {
			w.follow(&n.Ports[0], s.Origin.EndPort().LID)
		}
	}
	for _, n := range s.Nodes {
		if at := w.switches[n]; at != nil {
			exits = append(exits, at.exits()...)
			continue
		}
		for p := range n.Cabled() {
			if to := w.anyDestination(p); isHost(p) && isLive(s, p) && to != 0 {
				exits = append(exits, Exit{p, []Pair{{From: p.LID, To: to}}})
			}
		}
	}
	return exits, !w.isPartial
}

func isHost(end *topology.Port) bool {
	return end.Node.Type != topology.Switch && !end.Node.IsAggregationNode() && end.LID != 0
}

func isLive(s *model.State, p *topology.Port) bool {
	return p.Peer != nil && s.Info(p).State() == umad.PortActive && s.Info(p.Peer).State() == umad.PortActive
}

func newRouteWalk(s *model.State) *routeWalk {
	w := &routeWalk{switches: map[*topology.Node]*crossbar{}}
	for _, n := range s.Nodes {
		if size := len(n.Ports); n.Type == topology.Switch {
			w.switches[n] = &crossbar{
				node: n, table: s.Node(n).Forwarding(), active: make([]bool, size), next: make([]*crossbar, size),
				used: make([]ends, size*size), hostsTo: make([]decode.LID, size),
			}
		}
	}
	for n, at := range w.switches {
		for p := range n.Cabled() {
			if !isLive(s, p) {
				continue
			}
			at.active[p.Number] = true
			at.next[p.Number] = w.switches[p.Peer.Node]
			if isHost(p.Peer) {
				at.hosts = append(at.hosts, p.Peer)
			}
		}
	}
	return w
}

// exit returns the port by which a switch sends a LID over an active link, or 0.
func (w *routeWalk) exit(at *crossbar, to decode.LID) uint8 {
	out, known := at.table.Route(to)
	w.isPartial = w.isPartial || !known
	if !known || out == model.NoRoute || int(out) >= len(at.active) || !at.active[out] {
		return 0
	}
	return out
}

// followHosts follows the routes from every host to a LID. The hosts of one switch share the way.
func (w *routeWalk) followHosts(leaves []*crossbar, to decode.LID) {
	for _, at := range leaves {
		if out := w.exit(at, to); out != 0 {
			at.hostsTo[out] = to
			w.cross(at, at.hosts[0].Peer.Number, ends{at.hosts[0].LID, to})
		}
	}
}

// follow follows one end port's route to a LID.
func (w *routeWalk) follow(from *topology.Port, to decode.LID) {
	if from == nil || from.EndPort().LID == 0 || to == 0 {
		return
	}
	route := ends{from.EndPort().LID, to}
	if at := w.switches[from.Node]; at != nil {
		w.cross(at, 0, route)
	} else if from.Peer != nil && w.switches[from.Peer.Node] != nil {
		w.cross(w.switches[from.Peer.Node], from.Peer.Number, route)
	}
}

// cross marks a route's pairs until it joins one that was followed before.
func (w *routeWalk) cross(at *crossbar, in uint8, route ends) {
	for at != nil {
		out := w.exit(at, route.to)
		if out == 0 {
			return
		}
		at.mark(in, out, route)
		if at.visited == w.destinations {
			return
		}
		at.visited = w.destinations
		in = at.node.Ports[out].Peer.Number
		at = at.next[out]
	}
}

func (c *crossbar) mark(in, out uint8, route ends) {
	if slot := &c.used[int(out)*len(c.active)+int(in)]; in != out && *slot == (ends{}) {
		*slot = route
	}
}

func (c *crossbar) exits() (exits []Exit) {
	size := len(c.active)
	for out, to := range c.hostsTo {
		for _, host := range c.hosts {
			if to != 0 {
				c.mark(host.Peer.Number, uint8(out), ends{host.LID, to})
			}
		}
		exit := Exit{Port: &c.node.Ports[out]}
		for in, route := range c.used[out*size:][:size] {
			if route != (ends{}) {
				exit.Pairs = append(exit.Pairs, Pair{uint8(in), route.from, route.to})
			}
		}
		if exit.Pairs != nil {
			exits = append(exits, exit)
		}
	}
	return exits
}

// anyDestination returns a LID to which a host can send: another host's if there is one, or else its neighbour's.
func (w *routeWalk) anyDestination(host *topology.Port) decode.LID {
	if at := w.switches[host.Peer.Node]; at != nil {
		for out, to := range at.hostsTo {
			if to != 0 && out != int(host.Peer.Number) {
				return to
			}
		}
	}
	return host.Peer.EndPort().LID
}
