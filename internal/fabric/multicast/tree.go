// Package multicast judges a fabric's multicast groups: each tree against its members, the IPoIB broadcast groups,
// and the supply of multicast LIDs. It only looks at a [model.State], and sends nothing.
package multicast

import (
	"maps"
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Tree is what the switches' tables do with one multicast LID.
type Tree struct {
	MLID decode.LID
	// Groups are those of the SA that have the LID. There may be several, or none that the SA shows.
	Groups []*Group
	// HasMembers says that the SA listed the groups' members. Otherwise the tree is judged by its Ends.
	HasMembers bool
	// Ends are the end ports to which the tables deliver.
	Ends []*topology.Port
	// Unread are the switches whose entries are not known.
	Unread []*topology.Node
	// Down are the tree's ports whose link passes no packets, and Blind those whose other end is not known.
	Down, Blind []*topology.Port
	// Loop is the ports of one cycle, in order, or nil.
	Loop []*topology.Port
	// Deaf are the members that get none of the others' packets, and Mute those whose packets do not reach all the
	// others. If the tree has Blind ports, they may yet be joined through those.
	Deaf, Mute []*topology.Port
	// Stray are the ports by which packets leave for no member.
	Stray []*topology.Port

	state *model.State
	// exits has each switch's ports, in order.
	exits    map[*topology.Node][]*topology.Port
	switches []*topology.Node
	isUnread map[*topology.Node]bool
	// meetsUnread says that packets come to a switch whose entry is not known.
	meetsUnread bool
	// floods caches, for a switch, what a packet from there reaches.
	floods map[*topology.Node]*flood
}

// Trees judges each multicast LID that a group or a switch's table has, in order.
func Trees(s *model.State) []*Tree {
	byMLID := map[decode.LID][]*Group{}
	for _, mlid := range s.MLIDs() {
		byMLID[mlid] = nil
	}
	for _, g := range groupsOf(s) {
		if g.MLID.IsMulticast() {
			byMLID[g.MLID] = append(byMLID[g.MLID], g)
		}
	}
	switches := switchesOf(s)
	var trees []*Tree
	for _, mlid := range slices.Sorted(maps.Keys(byMLID)) {
		t := &Tree{MLID: mlid, Groups: byMLID[mlid], HasMembers: s.MembersListed && byMLID[mlid] != nil, state: s}
		t.read(switches)
		t.judge()
		trees = append(trees, t)
	}
	return trees
}

func switchesOf(s *model.State) (switches []*model.Node) {
	for _, n := range s.Nodes {
		if n.Type == topology.Switch {
			switches = append(switches, s.Node(n))
		}
	}
	return switches
}

// HasTables is false if there are switches, and nothing is known of any one's multicast table.
func HasTables(s *model.State) bool {
	switches := switchesOf(s)
	return len(switches) == 0 || slices.ContainsFunc(switches, func(n *model.Node) bool {
		_, known := n.MulticastPorts(model.FirstMLID)
		return known
	})
}

// MayMissTrees reports whether a block that was not read may be in use. Of a switch that keeps no top, only the SA's
// groups tell which are, so that depends on whether it has shown them all.
func MayMissTrees(s *model.State, hasEveryGroup bool) bool {
	return slices.ContainsFunc(switchesOf(s), func(n *model.Node) bool {
		isUnread := func(key model.Key) bool { return !n.Fact(key).Known() }
		return (n.KeepsMulticastTop() || !hasEveryGroup) && slices.ContainsFunc(n.MulticastBlocks(), isUnread)
	})
}

// IsFaulty reports whether anything is wrong with the tree, however slight.
func (t *Tree) IsFaulty() bool {
	return len(t.Loop)+len(t.Deaf)+len(t.Mute)+len(t.Down)+len(t.Stray) > 0
}

// Switches returns how many switches have an entry for the LID.
func (t *Tree) Switches() int { return len(t.switches) }

func (t *Tree) read(switches []*model.Node) {
	t.exits = map[*topology.Node][]*topology.Port{}
	t.isUnread = map[*topology.Node]bool{}
	for _, n := range switches {
		numbers, known := n.MulticastPorts(t.MLID)
		if !known {
			t.Unread = append(t.Unread, n.Node)
			t.isUnread[n.Node] = true
		}
		if len(numbers) > 0 {
			t.switches = append(t.switches, n.Node)
		}
		for _, number := range numbers {
			t.addExit(&n.Ports[number])
		}
	}
}

func (t *Tree) addExit(p *topology.Port) {
	switch {
	case p.Number == 0:
		t.Ends = append(t.Ends, p)
	case !t.passes(p):
		t.Down = append(t.Down, p)
		return
	case p.Peer == nil:
		t.Blind = append(t.Blind, p)
		return
	case p.Peer.Node.Type != topology.Switch:
		t.Ends = append(t.Ends, p.Peer)
	}
	t.exits[p.Node] = append(t.exits[p.Node], p)
}

// passes is false for a link that is known to pass no data.
func (t *Tree) passes(p *topology.Port) bool {
	isStopped := func(p *topology.Port) bool {
		info := t.state.Info(p)
		return info.Known() && info.State() < umad.PortArmed
	}
	return !isStopped(p) && (p.Peer == nil || !isStopped(p.Peer))
}

// Entrance returns the switch's port at which an end port hangs, or nil if it is cabled to no switch.
func Entrance(end *topology.Port) *topology.Port {
	switch {
	case end.Node.Type == topology.Switch:
		return end
	case end.Peer != nil && end.Peer.Node.Type == topology.Switch:
		return end.Peer
	}
	return nil
}

// leadsToSwitch reports whether an exit's cable ends at a switch.
func leadsToSwitch(exit *topology.Port) bool {
	return exit.Peer != nil && exit.Peer.Node.Type == topology.Switch
}

// Forwards reports whether a switch's entry has a port, and its link works.
func (t *Tree) Forwards(p *topology.Port) bool { return slices.Contains(t.exits[p.Node], p) }

// OneWay returns a switch's port by which the tree comes in but does not go out, or nil.
func (t *Tree) OneWay() *topology.Port {
	for _, n := range t.switches {
		for _, out := range t.exits[n] {
			if leadsToSwitch(out) && !t.isUnread[out.Peer.Node] && !t.Forwards(out.Peer) {
				return out.Peer
			}
		}
	}
	return nil
}

func (t *Tree) judge() {
	t.floods = map[*topology.Node]*flood{}
	var ends []Member
	for _, end := range t.Ends {
		ends = append(ends, Member{Port: end, JoinState: fullMember})
		t.floodFrom(Entrance(end).Node) // any end may send, whether the SA lists it or not
	}
	wanted := ends
	if t.HasMembers {
		wanted = nil
		for _, g := range t.Groups {
			placed := t.placed(g.Members)
			t.findCut(placed)
			wanted = append(wanted, placed...)
		}
		wanted = append(wanted, slices.DeleteFunc(slices.Clone(ends), func(m Member) bool { return !hasPlanes(m) })...)
		if t.Unplaced() > 0 {
			wanted = append(wanted, ends...) // any end may hold a member's alias GUID
		}
	} else {
		t.findCut(slices.DeleteFunc(slices.Clone(ends), hasPlanes))
	}
	if t.meetsUnread {
		t.Deaf = nil
		t.Mute = nil
	} else if len(t.Unread)+len(t.Blind) == 0 {
		t.findStray(wanted)
	}
	t.floods = nil
}

// hasPlanes is true of the members that are not judged, as each plane may have a tree of its own.
func hasPlanes(m Member) bool { return m.Port.Planes() != nil }

// Unplaced counts the members whose GUID is no port's: virtual functions, and ports that have gone.
func (t *Tree) Unplaced() (count int) {
	for _, g := range t.Groups {
		for _, m := range g.Members {
			if m.Port == nil {
				count++
			}
		}
	}
	return count
}

// placed returns the members that hang on a switch by a working link.
func (t *Tree) placed(members []Member) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool {
		return m.Port == nil || hasPlanes(m) || Entrance(m.Port) == nil || m.Port.Number != 0 && !t.passes(m.Port)
	})
}
