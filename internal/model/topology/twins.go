package topology

import "cmp"

// mayHaveTwins reports whether a repeated GUID means two nodes with that GUID, not two topologies in one file. A
// discovery that finds such nodes marks its output as incomplete.
func (r *reader) mayHaveTwins() bool { return r.fabric.Incomplete && r.discoveries <= 1 }

// twins are nodes that a file describes under one identifier. A line that leads
// to that identifier means the twin whose own line leads back.
type twins struct {
	// first maps each twin to the first node with its identifier.
	first map[*Node]*Node
	// waiting has the twins' ports, by the cable that their lines describe.
	waiting map[twinCable][]*Port
}

// twinCable is a cable from a twin, with each node given as the first of its identifier.
type twinCable struct {
	from, to         *Node
	fromPort, toPort uint8
}

func (t *twins) add(first, later *Node) {
	if t.first == nil {
		t.first = map[*Node]*Node{}
	}
	t.first[first] = first
	t.first[later] = first
}

func (t *twins) index(ends []cableEnd, byID map[string]*Node) {
	t.waiting = map[twinCable][]*Port{}
	for _, end := range ends {
		if first := t.first[end.port.Node]; first != nil {
			cable := twinCable{from: first, fromPort: end.port.Number, to: byID[end.peerID], toPort: end.peerPort}
			t.waiting[cable] = append(t.waiting[cable], end.port)
		}
	}
}

// farNode returns the node that a line leads to, given the first with that identifier.
func (t *twins) farNode(end cableEnd, first *Node) *Node {
	if t.first[first] == nil {
		return first
	}
	if peer := end.port.Peer; peer != nil && t.first[peer.Node] == first {
		return peer.Node
	}
	near := cmp.Or(t.first[end.port.Node], end.port.Node)
	cable := twinCable{from: first, fromPort: end.peerPort, to: near, toPort: end.port.Number}
	for len(t.waiting[cable]) > 0 {
		port := t.waiting[cable][0]
		t.waiting[cable] = t.waiting[cable][1:]
		if port.Peer == nil && port != end.port {
			return port.Node
		}
	}
	return first
}
