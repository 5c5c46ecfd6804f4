package model

// What it takes to answer MADs in a fabric's place.

// Source returns what is known of a capture's port, by the name that its frames have: the end port at which its
// directed routes start, and its subnet. Either may be nil.
func (t *Tracker) Source(name string) (origin *Port, subnet *Subnet) {
	s := t.sources[name]
	if s == nil {
		return nil, nil
	}
	return s.origin.current(), s.subnet.current()
}

// Size returns how much the tracker holds, for an estimate of its memory.
func (t *Tracker) Size() (nodes, ports, facts int) {
	return t.count.nodes, t.count.ports, t.count.facts
}

// IsOutOfReach reports whether the node was lost, and has not come back.
func (n *Node) IsOutOfReach() bool { return n.lost }

// PassesNothing reports whether an SMP that leaves by the port is known to get no answer.
func (p *Port) PassesNothing() bool { return p.Silent != 0 || p.stage == down && p.beyond == nil }
