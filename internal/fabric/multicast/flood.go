package multicast

import (
	"slices"

	"madsh/internal/model/topology"
)

// flood is the switches that a packet comes to, each with the port that first sent it there.
type flood struct {
	by map[*topology.Node]*topology.Port
}

// floodFrom follows a packet from a switch, and notes a loop if it meets one. Switches that are joined by links that
// forward both ways reach the same others, so they share a flood, and a sound tree costs only one.
func (t *Tree) floodFrom(start *topology.Node) *flood {
	if f := t.floods[start]; f != nil {
		return f
	}
	f := &flood{by: map[*topology.Node]*topology.Port{start: nil}}
	t.floods[start] = f
	for queue := []*topology.Node{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		t.meetsUnread = t.meetsUnread || t.isUnread[at]
		for _, out := range t.exits[at] {
			// No switch sends a copy back by the port that it came in by.
			if !leadsToSwitch(out) || out.Peer == f.by[at] {
				continue
			}
			next := out.Peer.Node
			if _, isReached := f.by[next]; isReached {
				if t.Loop == nil {
					t.Loop = f.cycle(out)
				}
				continue
			}
			f.by[next] = out
			queue = append(queue, next)
			if t.floods[at] == f && t.Forwards(out.Peer) {
				t.floods[next] = f
			}
		}
	}
	return f
}

// path returns the ports by which the packet comes to a switch.
func (f *flood) path(to *topology.Node) (ports []*topology.Port) {
	for p := f.by[to]; p != nil; p = f.by[p.Node] {
		ports = append(ports, p)
	}
	slices.Reverse(ports)
	return ports
}

// cycle returns the ring that a port closes, by sending to a switch that has had the packet.
func (f *flood) cycle(closing *topology.Port) []*topology.Port {
	there := f.path(closing.Node)
	back := f.path(closing.Peer.Node)
	for len(there) > 0 && len(back) > 0 && there[0] == back[0] {
		there = there[1:]
		back = back[1:]
	}
	ring := append(slices.Clone(there), closing)
	for _, p := range slices.Backward(back) {
		ring = append(ring, p.Peer)
	}
	return ring
}

// findCut finds the members that are parted from the sender that reaches the most.
func (t *Tree) findCut(members []Member) {
	var senders, receivers []*topology.Port
	for _, m := range members {
		if m.JoinState&receiving != 0 {
			receivers = append(receivers, m.Port)
		}
		if m.JoinState&sending != 0 {
			senders = append(senders, m.Port)
		}
	}
	if len(members) < 2 || len(senders) == 0 {
		return // an SM need build no tree
	}
	gets := func(f *flood, receiver *topology.Port) bool {
		last := Entrance(receiver)
		_, isReached := f.by[last.Node]
		return isReached && t.Forwards(last)
	}
	reached := map[*flood][]*topology.Port{}
	var best *flood
	for _, sender := range senders {
		f := t.floodFrom(Entrance(sender).Node)
		if _, isDone := reached[f]; !isDone {
			reached[f] = slices.DeleteFunc(slices.Clone(receivers), func(r *topology.Port) bool { return !gets(f, r) })
		}
		if best == nil || len(reached[f]) > len(reached[best]) {
			best = f
		}
	}
	isDeaf := map[*topology.Port]bool{}
	for _, receiver := range receivers {
		isOnlySender := len(senders) == 1 && senders[0] == receiver
		if !gets(best, receiver) && !isOnlySender {
			isDeaf[receiver] = true
			t.Deaf = appendNew(t.Deaf, receiver)
		}
	}
	for _, sender := range senders {
		f := t.floodFrom(Entrance(sender).Node)
		misses := func(r *topology.Port) bool { return r != sender && !gets(f, r) }
		if f != best && !isDeaf[sender] && slices.ContainsFunc(reached[best], misses) {
			t.Mute = appendNew(t.Mute, sender)
		}
	}
}

func appendNew(ports []*topology.Port, p *topology.Port) []*topology.Port {
	if slices.Contains(ports, p) {
		return ports
	}
	return append(ports, p)
}

// findStray finds the ports that deliver to no member, and the first port of each branch that has none on it.
func (t *Tree) findStray(members []Member) {
	isWanted := map[*topology.Port]bool{}
	hasMember := map[*topology.Node]bool{}
	for _, m := range members {
		isWanted[Entrance(m.Port)] = true
		hasMember[Entrance(m.Port).Node] = true
	}
	for _, end := range t.Ends {
		if !isWanted[Entrance(end)] {
			t.Stray = append(t.Stray, Entrance(end))
		}
	}
	// In a tree that is broken, a branch that leads nowhere is a part of that fault.
	if len(members) == 0 || len(t.Loop)+len(t.Deaf)+len(t.Mute)+len(t.Down) > 0 {
		return
	}
	for _, p := range t.Stray {
		hasMember[p.Node] = true // it is named already
	}
	f := t.floodFrom(Entrance(members[0].Port).Node)
	isNeeded := map[*topology.Node]bool{}
	for n := range hasMember {
		for !isNeeded[n] {
			isNeeded[n] = true
			if p := f.by[n]; p != nil {
				n = p.Node
			}
		}
	}
	for _, n := range t.switches {
		for _, out := range t.exits[n] {
			if isNeeded[n] && leadsToSwitch(out) && f.by[out.Peer.Node] == out && !isNeeded[out.Peer.Node] {
				t.Stray = append(t.Stray, out)
			}
		}
	}
}
