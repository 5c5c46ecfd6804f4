package fabric

import (
	"context"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// join adds the answers of probes to the fabric. The first to reach a node gives
// it its route, so those that came without loss go first.
func (w *walk) join(ctx context.Context, probes []*probe) {
	var clean, lossy []*probe
	for _, p := range probes {
		switch {
		case w.wantsRetry(p):
			w.lastTries = append(w.lastTries, p)
		case p.err != nil:
			w.unanswered = append(w.unanswered, p)
		case p.from.hasLosses():
			lossy = append(lossy, p)
		default:
			clean = append(clean, p)
		}
	}
	answered := append(clean, lossy...)
	w.findSuspects(answered)
	for _, p := range answered {
		w.joinOne(ctx, p)
	}
}

// findSuspects marks the GUIDs of which one port answered on two cables.
func (w *walk) findSuspects(probes []*probe) {
	type end struct {
		guid  decode.GUID
		entry uint8
	}
	seen := make(map[end]bool, len(probes))
	for _, p := range probes {
		key := end{p.found.GUID, p.found.Entry}
		if seen[key] {
			w.suspect[key.guid] = true
		}
		seen[key] = true
	}
}

func (w *walk) joinOne(ctx context.Context, p *probe) {
	near := p.port()
	id := p.found
	if near.Peer != nil && near.Peer.Node.GUID == id.GUID && near.Peer.Number == id.Entry {
		return // it confirms what the other end said
	}
	n, err := w.recognise(ctx, p)
	if err != nil {
		p.err = err
		w.unanswered = append(w.unanswered, p)
		return
	}
	if n == nil {
		if len(w.Nodes) == maxNodes || w.ports+int(id.Ports) > maxPorts {
			w.overflowed = true
			return
		}
		n = w.add(id, p.from, p.route)
	}
	far := &n.Ports[id.Entry]
	for _, displaced := range []*topology.Port{near.Peer, far.Peer} {
		if displaced == nil {
			continue
		}
		disconnect(displaced)
		if owner := w.nodes[displaced.Node]; owner.ports[displaced.Number].reprobe() {
			w.enqueue(owner)
		}
	}
	topology.Connect(near, far, topology.Link{})
	w.reach(n, id, p.answer, p.route)
}

// reprobe opens a port again, but only once, so that a flapping link cannot keep a discovery going.
func (p *port) reprobe() bool {
	if p.reprobed {
		return false
	}
	p.probed = false
	p.reprobed = true
	return true
}

func disconnect(p *topology.Port) {
	if p.Peer != nil {
		p.Peer.Peer = nil
		p.Peer = nil
	}
}

// recognise returns the known node that a probe reached, or nil for a new one.
// The GUID settles it unless the answer contradicts what is known; then a switch
// is asked where its port really leads.
func (w *walk) recognise(ctx context.Context, p *probe) (*node, error) {
	id := p.found
	for _, n := range w.byGUID[id.GUID] {
		if n.Type != id.Type || n.NumPorts() != id.Ports {
			continue
		}
		far := &n.Ports[id.Entry]
		state := &n.ports[id.Entry]
		if far == p.port() {
			continue
		}
		if n.Type != topology.Switch {
			if !state.reached {
				return n, nil
			}
			continue
		}
		if far.Peer == nil && !w.suspect[id.GUID] && !w.Info(far).IsDown() {
			return n, nil
		}
		w.suspect[id.GUID] = true
		if same, err := w.leadsBack(ctx, n, p); same || err != nil {
			return n, err
		}
	}
	return nil, nil
}

// leadsBack reports whether the port by which a probe came in is, on this
// switch, cabled to the port by which the probe left.
func (w *walk) leadsBack(ctx context.Context, n *node, p *probe) (bool, error) {
	entry := p.found.Entry
	modifier := modifierFor(n.data(model.PortInfoID, 0), entry)
	view, err := query.Get(ctx, w.client, n.dest(0), smp.PortInfo().Attribute, modifier)
	if err != nil {
		return false, err
	}
	n.learn(model.PortInfoID, entry, view)
	if n.facts.PortInfo(entry).IsDown() {
		return false, nil
	}
	back := newProbe(n, entry)
	w.sendAll(ctx, back)
	return back.found.GUID == p.from.GUID && back.found.Entry == p.number, back.err
}

// disconnectDownPorts undoes the cables that were joined to ports which a switch turns out to
// have down: they lead to another with its GUID, or have just failed. It returns
// the probes that will tell.
func (w *walk) disconnectDownPorts(n *node) (again []*probe) {
	if n.Type != topology.Switch {
		return nil
	}
	for p := range n.Cabled() {
		from := w.nodes[p.Peer.Node]
		number := p.Peer.Number
		if w.Info(p).IsDown() && from.ports[number].reprobe() {
			disconnect(p)
			from.ports[number].probed = true
			again = append(again, newProbe(from, number))
		}
	}
	return again
}

func (w *walk) add(id model.Identity, parent *node, route decode.Route) *node {
	t := id.AddTo(w.Fabric)
	n := &node{Node: t, facts: w.Node(t), ports: make([]port, len(t.Ports)), parent: parent, route: route}
	w.nodes[t] = n
	w.byGUID[id.GUID] = append(w.byGUID[id.GUID], n)
	w.ports += len(t.Ports)
	w.enqueue(n)
	return n
}

// reach notes that a route enters a node. An adapter's port must be read by a route of its own.
func (w *walk) reach(n *node, id model.Identity, nodeInfo decode.View, route decode.Route) {
	if n.Type == topology.Switch && n.data(model.NodeInfoID, 0) == nil {
		n.learn(model.NodeInfoID, 0, nodeInfo)
	}
	if p := &n.ports[id.Entry]; n.Type != topology.Switch && !p.reached {
		p.reached = true
		n.learn(model.NodeInfoID, id.Entry, nodeInfo)
		p.route = slices.Clip(route)
		n.Ports[id.Entry].GUID = id.PortGUID
		w.enqueue(n)
	}
}
