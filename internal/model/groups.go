package model

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/smp"
)

// Groups is what is known of a fabric's multicast groups.
type Groups struct {
	ByMGID map[decode.GID]*Group
	// Listed is the last frame that gave the SA's whole table, or 0 if there may be other groups.
	Listed int
}

// Group is a multicast group.
type Group struct {
	MGID decode.GID
	MLID decode.LID
	// Record is the last MCMemberRecord of any of its members.
	Record Fact
	// Members are those that were seen, by port GUID. An SA lists them only for an asker that has its key.
	Members map[decode.GUID]Member
}

// Member is a port's membership of a group.
type Member struct {
	JoinState uint8
	Frame     int
}

var memberRecord = smp.Handles[struct {
	*decode.Attribute
	MGID, MLID, PortGID, JoinState, PKey, SL *decode.Field
}](decode.ClassSA, "MCMemberRecord")

// Add records an MCMemberRecord that the SA has given. It returns the record's group, and its member or 0.
func (g *Groups) Add(record []byte, frame int) (*Group, decode.GUID) {
	f := memberRecord()
	mgid := gidIn(record, f.MGID)
	if g.ByMGID == nil {
		g.ByMGID = map[decode.GID]*Group{}
	}
	group := g.ByMGID[mgid]
	if group == nil {
		group = &Group{MGID: mgid, Members: map[decode.GUID]Member{}}
		g.ByMGID[mgid] = group
	}
	group.MLID = decode.LID(number(record, f.MLID))
	group.Record = Fact{Data: bytes.Clone(record), Frame: frame, FromSA: true}
	port := gidIn(record, f.PortGID).GUID()
	if state := uint8(number(record, f.JoinState)); port != 0 && state != 0 {
		group.Members[port] = Member{JoinState: group.Members[port].JoinState | state, Frame: frame}
	}
	return group, port
}

func (g *Group) String() string { return fmt.Sprintf("group %v (MLID %#x)", g.MGID, uint16(g.MLID)) }

// SL returns the service level of the group's packets.
func (g *Group) SL() uint8 { return uint8(number(g.Record.Data, memberRecord().SL)) }

// Compare orders groups by MGID.
func (g *Group) Compare(other *Group) int { return bytes.Compare(g.MGID[:], other.MGID[:]) }

// The words of a [Multicast] change to a group's members, and to the group itself.
const (
	GroupMember = "member"
	GroupExists = "exists"
)

func (t *Tracker) takeMemberRecord(f *capture.Frame, record []byte) {
	fields := memberRecord()
	group := t.groups.ByMGID[gidIn(record, fields.MGID)]
	port := gidIn(record, fields.PortGID).GUID()
	var was Member
	if group != nil {
		was = group.Members[port]
	}
	if f.Message.Method() == decode.MethodDeleteResp {
		// The request has the states that it leaves. OpenSM's answer has those that remain.
		if asked := f.Attribute.View(f.Asked).Bytes(); was.JoinState != 0 && len(asked) >= f.Attribute.Size() {
			t.leave(group, port, uint8(number(asked, fields.JoinState)))
		}
		return
	}
	if was.JoinState == 0 && t.count.facts >= maxFacts {
		t.Full = true
		return
	}
	before := len(t.groups.ByMGID)
	group, port = t.groups.Add(record, f.Number)
	t.count.facts += len(t.groups.ByMGID) - before
	if was.JoinState == 0 && group.Members[port].JoinState != 0 {
		t.count.facts++
		if f.Asked.Method() == decode.MethodSet {
			t.reportMember(port, Change{What: group.String(), After: GroupMember})
		}
	}
}

func (t *Tracker) leave(group *Group, port decode.GUID, states uint8) {
	if rest := group.Members[port].JoinState &^ states; rest != 0 {
		group.Members[port] = Member{JoinState: rest, Frame: t.now.Frame}
		return
	}
	delete(group.Members, port)
	t.count.facts--
	t.reportMember(port, Change{What: group.String(), Before: GroupMember})
}

func (t *Tracker) reportMember(port decode.GUID, change Change) {
	change.Kind = Multicast
	if p := t.byPortGUID[port]; p != nil {
		change.Port = p.Port
	} else {
		change.What += " for port " + port.String()
	}
	t.report(change)
}

func (t *Tracker) deleteGroup(mgid decode.GID) {
	if group := t.groups.ByMGID[mgid]; group != nil {
		delete(t.groups.ByMGID, mgid)
		t.count.facts -= 1 + len(group.Members)
		t.report(Change{Kind: Multicast, What: group.String(), Before: GroupExists})
	}
}

// dropUnlisted forgets what the SA's whole table leaves out. A table shows only the asker's partitions. With the SA's
// key it has every member, but no group that is without one; otherwise it has every group, and no member.
func (t *Tracker) dropUnlisted(f *capture.Frame) {
	partition := func(g *Group) uint64 { return number(g.Record.Data, memberRecord().PKey) &^ smp.FullMember }
	isShown := map[uint64]bool{}
	hasMembers := false
	for _, group := range t.groups.ByMGID {
		if group.Record.Frame == f.Number {
			isShown[partition(group)] = true
			hasMembers = hasMembers || gidIn(group.Record.Data, memberRecord().PortGID).GUID() != 0
		}
	}
	// What was seen after the request may be newer than the table.
	for _, group := range slices.SortedFunc(maps.Values(t.groups.ByMGID), (*Group).Compare) {
		switch {
		case !isShown[partition(group)]:
		case hasMembers:
			for _, port := range slices.Sorted(maps.Keys(group.Members)) {
				if was := group.Members[port]; was.Frame < f.Request {
					t.leave(group, port, was.JoinState)
				}
			}
		case group.Record.Frame < f.Request:
			t.deleteGroup(group.MGID)
		}
	}
}
