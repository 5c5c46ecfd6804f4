package model

import (
	"cmp"
	"maps"
	"slices"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// compareTables compares the tables of a port that is up on both sides.
func (n nodePair) compareTables(p *topology.Port) {
	if n.wants(PKey) {
		n.compareBlocks(PKeyTables, p, (*Node).PKeyBlocks)
	}
	if !n.wants(QoS) || p.Number == 0 {
		return
	}
	n.compareBlocks(Arbitration, p, (*Node).ArbitrationBlocks)
	inputs := 1
	if n.is.isSwitch() {
		inputs = len(n.is.Ports)
	}
	for input := range inputs {
		n.compareFacts(SLToVLTables, p, SMPKey(SLToVLID, p.Number, uint32(input)))
	}
}

// compareBlocks compares a table whose size either side may give.
func (n nodePair) compareBlocks(subject Subject, p *topology.Port, blocks func(*Node, uint8) ([]Key, bool)) {
	keys, isSized := blocks(n.is, p.Number)
	if !isSized {
		keys, isSized = blocks(n.was, p.Number)
	}
	if len(keys) > 0 || !isSized {
		n.compareFacts(subject, p, keys...)
	}
}

// compareMulticastTables compares the blocks that either side has. A subnet manager sets only those with groups.
func (n nodePair) compareMulticastTables(end *topology.Port) {
	var keys []Key
	for _, key := range slices.Concat(n.was.Keys(), n.is.Keys()) {
		if key.is(MulticastID) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.Index, b.Index) })
	keys = slices.Compact(keys)
	if len(keys) == 0 {
		keys = []Key{SMPKey(MulticastID, 0, 0)} // the switch's top may say that it is empty
	}
	n.compareFacts(MulticastTables, end, keys...)
}

// configured is [Node.Fact], without the entries of a multicast table that the switch ignores, above its top.
func (n *Node) configured(key Key) Fact {
	fact := n.Fact(key)
	if !key.is(MulticastID) {
		return fact
	}
	info := n.Fact(SMPKey(SwitchInfoID, 0, 0))
	top, isKept := multicastTop(info.Data)
	inUse := top + 1 - FirstMLID - int(key.MulticastBlock())*MLIDsInBlock
	switch {
	case !isKept || inUse >= MLIDsInBlock:
	case inUse <= 0:
		return Fact{Data: make([]byte, 2*MLIDsInBlock), Frame: info.Frame}
	case len(fact.Data) == 2*MLIDsInBlock:
		fact.Data = slices.Clone(fact.Data)
		clear(fact.Data[2*inUse:])
	}
	return fact
}

// Knows reports whether a [Diff] would have a value for an attribute of the node.
func (n *Node) Knows(key Key) bool {
	if key.is(ForwardingID) {
		_, known := n.Route(decode.LID(key.Index * LIDsInBlock))
		return known
	}
	return n.configured(key).Known()
}

// multicastTop returns a switch's last multicast LID. One below the first says that there are none.
func multicastTop(switchInfo []byte) (top int, isKept bool) {
	top = int(number(switchInfo, smp.SwitchInfo().MulticastFDBTop))
	return top, top >= FirstMLID-1
}

// groupView is the multicast groups of one side.
type groupView struct {
	*Side
	isListed, hasMembers bool
	ports                map[decode.GUID]*topology.Port
}

func viewGroups(s *Side) groupView {
	v := groupView{Side: s, isListed: s.HasAllGroups(), ports: s.PortsByGUID()}
	for _, group := range s.ByMGID {
		for _, member := range group.Members {
			// An SA hides the members from an asker that lacks its key.
			v.hasMembers = v.hasMembers || v.isListed && member.Frame == s.Listed
		}
	}
	v.hasMembers = v.hasMembers || v.isListed && len(s.ByMGID) == 0
	return v
}

// group returns a group, unless the SA's table has since left it out.
func (v groupView) group(mgid decode.GID) *Group {
	if group := v.ByMGID[mgid]; group != nil && group.Record.Frame >= v.Listed {
		return group
	}
	return nil
}

func (v groupView) member(group *Group, port decode.GUID) (_ Member, isMember bool) {
	if group == nil {
		return Member{}, false
	}
	member, isMember := group.Members[port]
	return member, isMember && (!v.hasMembers || member.Frame >= v.Listed)
}

// sawEnd reports whether a capture showed the end of a group, or of a port's membership.
func (v groupView) sawEnd(c Change) bool {
	return v.History.moment(Change{Kind: Multicast, Port: c.Port, What: c.What}).Frame != 0
}

func (d *differ) compareGroups() {
	if !d.wants(Multicast) {
		return
	}
	before := viewGroups(d.before)
	after := viewGroups(d.after)
	d.count(GroupList, nil, before.isListed, after.isListed)
	d.count(GroupMembers, nil, before.hasMembers, after.hasMembers)
	mgids := slices.AppendSeq(slices.Collect(maps.Keys(before.ByMGID)), maps.Keys(after.ByMGID))
	slices.SortFunc(mgids, func(a, b decode.GID) int { return slices.Compare(a[:], b[:]) })
	for _, mgid := range slices.Compact(mgids) {
		was := before.group(mgid)
		is := after.group(mgid)
		if was == nil && is == nil {
			continue
		}
		change := Change{Kind: Multicast, What: cmp.Or(is, was).String()}
		switch {
		case was != nil && is != nil:
			d.compareGroupSettings(was, is)
		case is == nil && (after.isListed || after.sawEnd(change)):
			change.Before = GroupExists
			d.add(change, after.Listed)
		case was == nil && (before.isListed || before.sawEnd(change)):
			change.After = GroupExists
			d.add(change, is.Record.Frame)
		}
		d.compareMembers(before, after, was, is)
	}
}

func (d *differ) compareGroupSettings(was, is *Group) {
	attr := memberRecord().Attribute
	fields := fieldsNamed(attr, "MLID", "MTU", "Rate", "SL", "P_Key")
	for _, change := range compareFields(Multicast, attr.Over(was.Record.Data), attr.Over(is.Record.Data), fields...) {
		change.What += " of group " + is.MGID.String()
		d.add(change, is.Record.Frame)
	}
}

// compareMembers is given a group as each side has it. One of them may be nil.
func (d *differ) compareMembers(before, after groupView, was, is *Group) {
	var guids []decode.GUID
	for _, group := range [...]*Group{was, is} {
		if group != nil {
			guids = slices.AppendSeq(guids, maps.Keys(group.Members))
		}
	}
	slices.Sort(guids)
	for _, guid := range slices.Compact(guids) {
		port := cmp.Or(after.ports[guid], before.ports[guid])
		change := Change{Kind: Multicast, Port: port, What: cmp.Or(is, was).String()}
		if change.Port == nil {
			change.What += " for port " + guid.String()
		}
		_, wasMember := before.member(was, guid)
		member, isMember := after.member(is, guid)
		switch {
		case wasMember && !isMember && (after.hasMembers || after.sawEnd(change)):
			change.Before = GroupMember
			d.add(change, after.Listed)
		case isMember && !wasMember && (before.hasMembers || before.sawEnd(change)):
			change.After = GroupMember
			d.add(change, member.Frame)
		}
	}
}
