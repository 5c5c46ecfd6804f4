package fabric

import (
	"context"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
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
		key := end{p.found.guid, p.found.entry}
		if seen[key] {
			w.suspect[key.guid] = true
		}
		seen[key] = true
	}
}

func (w *walk) joinOne(ctx context.Context, p *probe) {
	near := p.port()
	id := p.found
	if near.Peer != nil && near.Peer.Node.GUID == id.guid && near.Peer.Number == id.entry {
		return // it confirms what the other end said
	}
	n, err := w.recognise(ctx, p)
	if err != nil {
		p.err = err
		w.unanswered = append(w.unanswered, p)
		return
	}
	if n == nil {
		if len(w.Nodes) == maxNodes || w.ports+int(id.ports) > maxPorts {
			w.overflowed = true
			return
		}
		n = w.add(id, p.from, p.route)
	}
	far := &n.Ports[id.entry]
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
	w.reach(n, id, p.route)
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
	for _, n := range w.byGUID[id.guid] {
		if n.Type != id.kind || n.NumPorts() != id.ports {
			continue
		}
		far := &n.Ports[id.entry]
		state := &n.ports[id.entry]
		if far == p.port() {
			continue
		}
		if n.Type != topology.Switch {
			if !state.reached {
				return n, nil
			}
			continue
		}
		if far.Peer == nil && !w.suspect[id.guid] && (!state.info.read || state.info.IsUp()) {
			return n, nil
		}
		w.suspect[id.guid] = true
		if same, err := w.leadsBack(ctx, n, p); same || err != nil {
			return n, err
		}
	}
	return nil, nil
}

// leadsBack reports whether the port by which a probe came in is, on this
// switch, cabled to the port by which the probe left.
func (w *walk) leadsBack(ctx context.Context, n *node, p *probe) (bool, error) {
	entry := p.found.entry
	view, err := query.Get(ctx, w.client, n.dest(0), smp.PortInfo().Attribute, n.ports[0].info.modifierFor(entry))
	if err != nil {
		return false, err
	}
	info := &n.ports[entry].info
	info.store(view)
	if !info.IsUp() {
		return false, nil
	}
	back := newProbe(n, entry)
	w.sendAll(ctx, back)
	return back.found.guid == p.from.GUID && back.found.entry == p.number, back.err
}

// disconnectDownPorts undoes the cables that were joined to ports which a switch turns out to
// have down: they lead to another with its GUID, or have just failed. It returns
// the probes that will tell.
func (w *walk) disconnectDownPorts(n *node) (again []*probe) {
	if n.Type != topology.Switch {
		return nil
	}
	for p := range n.Cabled() {
		if info := &n.ports[p.Number].info; info.read && !info.IsUp() {
			from := w.nodes[p.Peer.Node]
			number := p.Peer.Number
			if from.ports[number].reprobe() {
				disconnect(p)
				from.ports[number].probed = true
				again = append(again, newProbe(from, number))
			}
		}
	}
	return again
}

func (w *walk) add(id identity, parent *node, route decode.Route) *node {
	t := w.Add(id.kind, id.guid, "", id.ports)
	t.SystemGUID = id.systemGUID
	t.VendorID = id.vendorID
	t.DeviceID = id.deviceID
	if id.kind == topology.Switch {
		t.Ports[0].GUID = id.portGUID
	}
	n := &node{Node: t, ports: make([]port, len(t.Ports)), parent: parent, route: route}
	w.nodes[t] = n
	w.byGUID[id.guid] = append(w.byGUID[id.guid], n)
	w.ports += len(t.Ports)
	w.enqueue(n)
	return n
}

// reach notes that a route enters a node. An adapter's port must be read by a route of its own.
func (w *walk) reach(n *node, id identity, route decode.Route) {
	if p := &n.ports[id.entry]; n.Type != topology.Switch && !p.reached {
		p.reached = true
		p.route = slices.Clip(route)
		n.Ports[id.entry].GUID = id.portGUID
		w.enqueue(n)
	}
}
