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
	*model.Switch
	// used holds a route by output and input. hostsTo holds, by output, a LID that all the hosts send that way.
	used    []ends
	hostsTo []decode.LID
	// visited is the last destination whose way on from here was followed.
	visited int
}

type routeWalk struct {
	*model.SwitchGraph
	// crossbars are by the switch's index.
	crossbars    []*crossbar
	destinations int
	isPartial    bool
}

// LiveExits finds the pairs of ports that unicast routes use: those between hosts, and those between the local port
// and the switches and aggregation nodes. It passes each switch once for each destination. isWhole is false if
// a forwarding entry on the way is not known.
func LiveExits(s *model.State) (exits []Exit, isWhole bool) {
	w := &routeWalk{SwitchGraph: model.NewSwitchGraph(s, func(p *topology.Port) bool { return isLive(s, p) })}
	for _, sw := range w.Switches {
		size := len(sw.Ports)
		at := &crossbar{Switch: sw, used: make([]ends, size*size), hostsTo: make([]decode.LID, size)}
		w.crossbars = append(w.crossbars, at)
	}
	for _, n := range s.Nodes {
		for i := range n.Ports {
			end := &n.Ports[i]
			if end.EndPort() != end || n.Type != topology.Switch && !isLive(s, end) {
				continue
			}
			for lid := range end.LIDs() {
				w.destinations++
				if end.IsHost() {
					w.followHosts(lid)
				} else {
					w.follow(s.Origin, lid)
				}
			}
		}
	}
	w.destinations++
	for _, sw := range w.Switches {
		if s.Origin != nil {
			w.follow(&sw.Ports[0], s.Origin.EndPort().LID)
		}
	}
	for _, n := range s.Nodes {
		if sw := w.Of[n]; sw != nil {
			exits = append(exits, w.crossbars[sw.Index].exits()...)
			continue
		}
		for p := range n.Cabled() {
			if to := w.anyDestination(p); p.IsHost() && isLive(s, p) && to != 0 {
				exits = append(exits, Exit{p, []Pair{{From: p.LID, To: to}}})
			}
		}
	}
	return exits, !w.isPartial
}

func isLive(s *model.State, p *topology.Port) bool {
	return p.Peer != nil && s.Info(p).State() == umad.PortActive && s.Info(p.Peer).State() == umad.PortActive
}

// exit returns the port by which a switch sends a LID over an active link, or 0.
func (w *routeWalk) exit(at *crossbar, to decode.LID) uint8 {
	out, known := at.Table.Route(to)
	w.isPartial = w.isPartial || !known
	if out == model.NoRoute || !at.Live.Has(out) {
		return 0
	}
	return out
}

// followHosts follows the routes from every host to a LID. The hosts of one switch share the way.
func (w *routeWalk) followHosts(to decode.LID) {
	for _, at := range w.crossbars {
		if len(at.Hosts) == 0 {
			continue
		}
		if out := w.exit(at, to); out != 0 {
			at.hostsTo[out] = to
			w.cross(at.Switch, at.Hosts[0].Peer.Number, ends{at.Hosts[0].LID, to})
		}
	}
}

// follow follows one end port's route to a LID.
func (w *routeWalk) follow(from *topology.Port, to decode.LID) {
	if from == nil || from.EndPort().LID == 0 || to == 0 {
		return
	}
	route := ends{from.EndPort().LID, to}
	if sw := w.Of[from.Node]; sw != nil {
		w.cross(sw, 0, route)
	} else if from.Peer != nil {
		w.cross(w.Of[from.Peer.Node], from.Peer.Number, route)
	}
}

// cross marks a route's pairs until it joins one that was followed before.
func (w *routeWalk) cross(sw *model.Switch, in uint8, route ends) {
	for sw != nil {
		at := w.crossbars[sw.Index]
		out := w.exit(at, route.to)
		if out == 0 {
			return
		}
		at.mark(in, out, route)
		if at.visited == w.destinations {
			return
		}
		at.visited = w.destinations
		in = sw.Ports[out].Peer.Number
		sw = sw.Next[out]
	}
}

func (c *crossbar) mark(in, out uint8, route ends) {
	if slot := &c.used[int(out)*len(c.Ports)+int(in)]; in != out && *slot == (ends{}) {
		*slot = route
	}
}

func (c *crossbar) exits() (exits []Exit) {
	size := len(c.Ports)
	for out, to := range c.hostsTo {
		for _, host := range c.Hosts {
			if to != 0 {
				c.mark(host.Peer.Number, uint8(out), ends{host.LID, to})
			}
		}
		exit := Exit{Port: &c.Ports[out]}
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
	if sw := w.Of[host.Peer.Node]; sw != nil {
		for out, to := range w.crossbars[sw.Index].hostsTo {
			if to != 0 && out != int(host.Peer.Number) {
				return to
			}
		}
	}
	return host.Peer.EndPort().LID
}
