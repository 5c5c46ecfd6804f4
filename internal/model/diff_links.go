package model

import (
	"cmp"

	"madsh/internal/model/topology"
)

// absent has the nodes of one side that the other is known to lack.
type absent map[*topology.Node]bool

func (d *differ) compareTopologies() {
	lost := d.absentFrom(d.after, d.before)
	arrived := d.absentFrom(d.before, d.after)
	for _, old := range d.before.Nodes {
		d.count(Subject{NodeLost, "nodes", "node"}, FirstEnd(old), true, d.other[old] != nil || lost[old])
		if lost[old] {
			d.addNode(Change{Kind: NodeLost, Port: FirstEnd(old), Before: old.Type.String() + " " + old.GUID.String()})
		}
	}
	for _, n := range d.after.Nodes {
		d.count(Subject{NodeNew, "nodes", "node"}, FirstEnd(n), d.other[n] != nil || arrived[n], true)
		if arrived[n] {
			d.addNode(Change{Kind: NodeNew, Port: FirstEnd(n), After: n.Type.String() + " " + n.GUID.String()})
		}
	}
	explained := map[*topology.Port]bool{} // the ends of the later side's cables
	for old := range d.before.Cables() {
		d.compareCable(old, lost, explained)
	}
	for p := range d.after.Cables() {
		isKnown := explained[p] || d.lacksCable(d.before, p, arrived)
		d.count(Subject{LinkNew, "links", "link"}, p, isKnown, true)
		if isKnown && !explained[p] {
			d.addLink(Change{Kind: LinkNew, Port: p, Peer: p.Peer, After: d.farEnd(p)})
		}
	}
}

// absentFrom finds the nodes that a side is known to lack. Where it does not show the whole fabric, they are those
// for which it shows every switch port that led to them, directly or through other nodes that it lacks.
func (d *differ) absentFrom(lacking, having *Side) absent {
	isWhole := lacking.isWhole()
	known := absent{}
	seen := map[*topology.Node]bool{}
	for _, start := range having.Nodes {
		if d.other[start] != nil || seen[start] {
			continue
		}
		seen[start] = true
		region := []*topology.Node{start}
		var explored, unexplored int
		for i := 0; i < len(region); i++ {
			for p := range region[i].Cabled() {
				switch edge := d.twin(p.Peer); {
				case d.other[p.Peer.Node] == nil && !seen[p.Peer.Node]:
					seen[p.Peer.Node] = true
					region = append(region, p.Peer.Node)
				case edge == nil || edge.Node.Type != topology.Switch:
				case lacking.isExplored(edge):
					explored++
				default:
					unexplored++
				}
			}
		}
		for _, n := range region {
			known[n] = isWhole || explored > 0 && unexplored == 0
		}
	}
	return known
}

// lacksCable reports whether a side is known not to have a cable that it does not show, which the other side has.
func (d *differ) lacksCable(s *Side, cable *topology.Port, missing absent) bool {
	for _, end := range [...]*topology.Port{cable, cable.Peer} {
		if p := d.twin(end); missing[end.Node] || p != nil && s.isExplored(p) {
			return true
		}
	}
	return false
}

func (d *differ) farEnd(p *topology.Port) string {
	return d.namer.Node(p.Peer.Node) + " " + p.Peer.Name()
}

// compareCable calls a cable moved if one end is where it was and the other is not, among nodes that both sides have.
func (d *differ) compareCable(old *topology.Port, lost absent, explained map[*topology.Port]bool) {
	p := d.twin(old)
	isSame := p != nil && p.Peer != nil && p.Peer == d.twin(old.Peer)
	if !d.count(Subject{LinkLost, "links", "link"}, old, true, isSame || d.lacksCable(d.after, old, lost)) {
		return
	}
	if isSame {
		explained[p] = true
		explained[p.Peer] = true
		d.compareRates(old, p)
		return
	}
	// An adapter's end comes first: "host-a moved" says more than "port 3 has another host".
	for _, end := range [...]*topology.Port{old.Peer, old} {
		p := d.twin(end)
		if p != nil && p.Peer != nil && !explained[p] && d.other[end.Peer.Node] != nil && d.other[p.Peer.Node] != nil {
			explained[p] = true
			explained[p.Peer] = true
			d.addLink(Change{Kind: LinkMoved, Port: p, Peer: p.Peer, Before: d.farEnd(end), After: d.farEnd(p)})
			return
		}
	}
	d.addLink(Change{Kind: LinkLost, Port: old, Peer: old.Peer, Before: d.farEnd(old)})
}

func (d *differ) compareRates(old, p *topology.Port) {
	was := old.Link
	is := p.Link
	if was.Speed == topology.FDR10 && d.after.mayHideFDR10(p) ||
		is.Speed == topology.FDR10 && d.before.mayHideFDR10(old) {
		is.Speed = was.Speed
	}
	d.count(Rates, p, was.Width != 0, is.Width != 0)
	if ratesDiffer(was, is) {
		change := Change{Kind: Rate, Port: p, Peer: p.Peer, Before: old.String(), After: p.String()}
		d.add(change, d.portInfoFrame(p))
	}
}

// mayHideFDR10 is true of a link in a capture whose PortInfo says QDR, and whose vendor's attribute was not read.
func (s *Side) mayHideFDR10(p *topology.Port) bool {
	wasRead := s.Node(p.Node).Fact(SMPKey(VendorPortInfoID, p.Number, 0)).Frame != 0
	return s.History != nil && p.Speed == topology.QDR && !wasRead
}

// portInfoFrame returns the frame that last gave a port's PortInfo on the later side, or 0. The port may be nil.
func (d *differ) portInfoFrame(p *topology.Port) int {
	if p == nil {
		return 0
	}
	return d.after.Node(p.Node).Fact(SMPKey(PortInfoID, p.Number, 0)).Frame
}

func (d *differ) addNode(c Change) {
	c.OfNode = true
	c.Seen = d.after.History.at(c.Kind, c.Port)
	frame := 0
	if c.Kind == NodeLost {
		for p := range c.Port.Node.Cabled() {
			frame = max(frame, d.portInfoFrame(d.twin(p.Peer)))
		}
	}
	d.add(c, frame)
}

func (d *differ) addLink(c Change) {
	h := d.after.History
	if c.Kind != LinkLost {
		c.Seen = h.at(LinkNew, c.Port)
		d.add(c, 0)
		return
	}
	c.Seen = cmp.Or(h.at(LinkLost, c.Port), h.at(LinkLost, c.Peer), h.at(NodeLost, c.Port), h.at(NodeLost, c.Peer))
	d.add(c, cmp.Or(d.portInfoFrame(d.twin(c.Port)), d.portInfoFrame(d.twin(c.Peer))))
}
