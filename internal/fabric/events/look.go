package events

import (
	"context"
	"slices"
	"sync/atomic"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// look is the reading of a few end ports, and of whatever has come up behind them.
type look struct {
	*reader
	state *model.State
	// routes has the end ports that cables lead to, as far as is known.
	routes map[*topology.Port]decode.Route
	// wanted are the end ports that have yet to be read, and done those that have been.
	wanted, done map[*topology.Port]bool
	failed       atomic.Bool
}

// readAbout reads the nodes that sent traps. It returns false if that leaves something unexplained.
func (r *reader) readAbout(ctx context.Context, notices []notice) bool {
	l := &look{reader: r, wanted: map[*topology.Port]bool{}, done: map[*topology.Port]bool{}}
	l.update()
	byLID := map[decode.LID]*topology.Port{}
	for end := range l.routes {
		byLID[end.LID] = end
	}
	local := r.client.Port().Name()
	for _, n := range notices {
		if n.isFromSM() {
			continue
		}
		r.keep(decode.Packet{Time: n.arrived, Direction: decode.Received, Port: local, MAD: n.asTrap()})
		if end := byLID[decode.LID(n.value("IssuerLID").Wire())]; end != nil {
			l.wanted[end] = true
		} else {
			l.failed.Store(true)
		}
	}
	if len(l.wanted) > 0 {
		// To the tracker this starts a sweep, so that a cable which has moved is not taken for a second node's.
		l.get(ctx, nil, smp.NodeInfo().Attribute, 0)
	}
	l.update()
	for ends := l.nearest(); len(ends) > 0 && ctx.Err() == nil; ends = l.nearest() {
		parallel.Each(ctx, len(ends), maxWindow, func(i int) { l.read(ctx, ends[i]) })
		l.update()
		l.probe(ctx, ends)
	}
	return !l.failed.Load() && l.agreesWithSM(notices)
}

// update learns from the answers so far, and finds the routes that are left.
func (l *look) update() {
	l.learn()
	l.state = l.tracker.State()
	l.routes = map[*topology.Port]decode.Route{}
	local := slices.IndexFunc(l.state.Nodes, func(n *topology.Node) bool { return n.GUID == l.origin.Node.GUID })
	if local < 0 {
		return
	}
	origin := l.state.Nodes[local].Port(int(l.origin.Number))
	l.routes[origin] = nil
	for queue := []*topology.Port{origin}; len(queue) > 0; queue = queue[1:] {
		end := queue[0]
		for p := range end.Node.Cabled() {
			passes := end.Node.Type == topology.Switch || p == origin
			next := p.Peer.EndPort()
			if _, isKnown := l.routes[next]; passes && !isKnown && len(l.routes[end]) < decode.MaxHops {
				l.routes[next] = l.routes[end].Then(p.Number)
				queue = append(queue, next)
			}
		}
	}
}

// nearest takes the wanted ports that are fewest hops away. The route to the others may cross the link that failed.
func (l *look) nearest() (ends []*topology.Port) {
	for end := range l.wanted {
		route, isReached := l.routes[end]
		switch {
		case !isReached:
		case len(ends) == 0 || len(route) < len(l.routes[ends[0]]):
			ends = append(ends[:0], end)
		case len(route) == len(l.routes[ends[0]]):
			ends = append(ends, end)
		}
	}
	for _, end := range ends {
		delete(l.wanted, end)
		l.done[end] = true
	}
	return ends
}

func (l *look) get(ctx context.Context, route decode.Route, a *decode.Attribute, modifier uint32) (decode.View, bool) {
	view, err := query.Get(ctx, l.client, query.Dest{Route: route}, a, modifier)
	if err != nil {
		l.failed.Store(true)
	}
	return view, err == nil
}

// read asks for a node's name and its ports. Of an adapter, that is only the port by which it is reached.
func (l *look) read(ctx context.Context, end *topology.Port) {
	route := l.routes[end]
	portInfo := smp.PortInfo()
	// NodeInfo shows if the route now leads to another node.
	if _, ok := l.get(ctx, route, smp.NodeInfo().Attribute, 0); !ok {
		return
	}
	l.get(ctx, route, smp.NodeDescription().Attribute, 0)
	info, ok := l.get(ctx, route, portInfo.Attribute, uint32(end.Number))
	if !ok {
		return
	}
	have := decode.Capabilities{Mask: uint32(info.Uint(portInfo.CapabilityMask))}
	for i := range end.Node.NumPorts() {
		if end.Node.Ports[i+1].EndPort() != end {
			continue
		}
		if _, ok := l.get(ctx, route, portInfo.Attribute, query.PortModifier(i+1, have)); !ok {
			return
		}
	}
}

// probe asks who is behind the switches' ports that have come up, and wants those nodes read.
func (l *look) probe(ctx context.Context, ends []*topology.Port) {
	var open []*topology.Port
	for _, end := range ends {
		if _, isReached := l.routes[end]; !isReached || end.Node.Type != topology.Switch {
			continue
		}
		for i := range end.Node.NumPorts() {
			p := &end.Node.Ports[i+1]
			// A peer that is known to be silent would cost a timeout at each trap. Sweeps ask it again.
			if p.Peer == nil && l.state.Info(p).IsUp() && l.state.Node(p.Node).Port(p.Number).Silent == 0 {
				open = append(open, p)
			}
		}
	}
	if len(open) == 0 {
		return
	}
	parallel.Each(ctx, len(open), parallel.SMPsPerNode, func(i int) {
		l.get(ctx, l.routes[open[i].EndPort()].Then(open[i].Number), smp.NodeInfo().Attribute, 0)
	})
	l.update()
	for _, p := range open {
		if p.Peer != nil && !l.done[p.Peer.EndPort()] {
			l.wanted[p.Peer.EndPort()] = true
		}
	}
}

// agreesWithSM reports whether the ports that the SM has found can be reached, and those it has lost cannot.
func (l *look) agreesWithSM(notices []notice) bool {
	isReached := map[decode.GUID]bool{}
	for end := range l.routes {
		isReached[end.GUID] = true
	}
	return !slices.ContainsFunc(notices, func(n notice) bool {
		return n.isFromSM() && isReached[n.value("GIDEvent.GIDADDR").GID().GUID()] != (n.trap() == model.TrapInService)
	})
}
