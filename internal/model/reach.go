package model

import "madsh/decode"

// arrive reports a node that is new or has come back, beyond a port that may be nil. isNews says that it is known not
// to have been there before.
func (t *Tracker) arrive(entry, exit *Port, isNews bool) {
	n := entry.node
	change := Change{Kind: NodeNew, Port: entry.end().Port, OfNode: true, Again: n.lost, Setup: !isNews && !n.lost}
	if exit != nil {
		change.Peer = exit.Port
	}
	if !change.Setup {
		n.arrived = t.Sweeps
	}
	n.lost = false
	t.report(change)
}

// checkReach follows the loss of a cable. Near is the end that was still reached, and what only far led to is lost.
func (t *Tracker) checkReach(near, far *Port) {
	if !far.node.isSwitch() {
		t.loseIfUncabled(far, near)
		return
	}
	// If the capturing port's own link is down, nothing is known to have changed behind it.
	if !near.node.isSwitch() {
		return
	}
	beyond, isJoined, isClosed := switchesAround(far.node, near.node)
	if isJoined {
		return
	}
	if !isClosed {
		_, _, isClosed = switchesAround(near.node, far.node)
	}
	if !isClosed {
		return // a cable that has not been seen may join the two sides
	}
	var hosts []*Port
	for _, n := range beyond {
		for _, p := range n.ports {
			if p != nil && p.peer() != nil && !p.peer().node.isSwitch() {
				hosts = append(hosts, p.peer())
			}
		}
		t.lose(n.ports[0], near)
	}
	for _, host := range hosts {
		t.loseIfUncabled(host, near)
	}
}

// switchesAround returns the switches that cables join to one, unless it meets another first. They are closed if
// each of their ports is known to be down, silent or cabled.
func switchesAround(start, other *Node) (switches []*Node, isJoined, isClosed bool) {
	seen := map[*Node]bool{start: true}
	switches = []*Node{start}
	isClosed = true
	for i := 0; i < len(switches) && !seen[other]; i++ {
		for _, p := range switches[i].ports[1:] {
			switch {
			case p == nil:
				isClosed = false
			case p.peer() == nil:
				isClosed = isClosed && (p.stage == down || p.Silent != 0 || p.isCut)
			case p.peer().node.isSwitch() && !seen[p.peer().node]:
				seen[p.peer().node] = true
				switches = append(switches, p.peer().node)
			}
		}
	}
	return switches, seen[other], isClosed
}

func (t *Tracker) loseIfUncabled(end, cause *Port) {
	for range end.node.Cabled() {
		return
	}
	if !end.node.lost {
		t.lose(end, cause)
	}
}

// lose reports a node that is out of reach. All but its identity is then unknown: it may come back with anything.
func (t *Tracker) lose(end, cause *Port) {
	n := end.node
	t.report(Change{Kind: NodeLost, Port: end.Port, OfNode: true, Peer: cause.Port})
	n.lost = true
	n.wasActive = false
	for key := range n.facts {
		if !key.is(NodeInfoID) && !key.is(NodeDescriptionID) && key.Class == decode.ClassSMP {
			t.forget(n, key)
		}
	}
	for _, p := range n.ports {
		if p == nil {
			continue
		}
		if peer := p.peer(); peer != nil {
			p.unplug(peer)
			peer.unplug(p)
			peer.stage = unknown
		}
		p.beyond = nil
		p.stage = unknown
		p.trap = Moment{}
	}
}
