package refusal

import (
	"encoding/binary"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/model/smp"
)

var joins = table{next: nextForGroup, rows: []row{
	{decode.StatusInsufficientComponents, needs("MGID", "PortGID", "JoinState")},
	{decode.StatusInsufficientComponents, cannotCreate},
	{decode.StatusInvalidGID, foreignPort},
	{decode.StatusNoResources, noMLID},
	{decode.StatusRequestInvalid, badCode},
	{decode.StatusRequestInvalid, badPKey},
	{decode.StatusRequestInvalid, noJoinState},
	{decode.StatusRequestInvalid, badMGID},
	{decode.StatusRequestInvalid, notFullMember},
	{decode.StatusRequestInvalid, differsFromGroup},
	{decode.StatusRequestInvalid, portBelowGroup},
	{decode.StatusRequestInvalid, differsFromBroadcast},
	{decode.StatusRequestInvalid, beyondCreator},
	{decode.StatusRequestInvalid, outsidePartition},
	{decode.StatusRequestInvalid, otherPort},
}}

var leaves = table{next: nextForGroup, rows: []row{
	{decode.StatusInsufficientComponents, needs("MGID", "PortGID", "JoinState")},
	{decode.StatusInvalidGID, foreignPort},
	{decode.StatusRequestInvalid, badCode},
	{decode.StatusRequestInvalid, noJoinState},
	{decode.StatusRequestInvalid, noGroup},
	{decode.StatusRequestInvalid, always("the port is no member, as after an SM's restart or handover")},
	{decode.StatusRequestInvalid, always("the port did not join with that JoinState")},
	{decode.StatusRequestInvalid, always("the requester may not change another port's membership")},
}}

// BroadcastGroup returns the broadcast group of an IPoIB group's partition, and false for any other group.
func BroadcastGroup(mgid decode.GID) (decode.GID, bool) {
	broadcast := decode.GID{0xff, 0x10 | mgid[1]&0x0f, 0x40, 0x1b, mgid[4], mgid[5], 12: 0xff, 0xff, 0xff, 0xff}
	signature := smp.Signature(mgid)
	return broadcast, mgid[0] == 0xff && (signature == smp.SignatureIPv4 || signature == smp.SignatureIPv6)
}

func (r *request) mgid() decode.GID { return r.value("MGID").GID() }

func (r *request) isFullMember() bool {
	const full, sendOnlyFull = 1, 8
	return r.value("JoinState").Wire()&(full|sendOnlyFull) != 0
}

func (r *request) lacksToCreate() string {
	return r.lacks("Q_Key", "P_Key", "SL", "FlowLabel", "TClass")
}

// mayCreate reports whether the SA may have tried to create the group.
func (r *request) mayCreate() bool {
	return !r.Group.Exists && r.isFullMember() && r.lacksToCreate() == ""
}

func nextForGroup(r *request) string {
	if r.mad.Method() == decode.MethodDelete {
		return fmt.Sprintf("`sa table MCMemberRecord MGID=%s`, with --sm-key, lists the members", r.mgid())
	}
	if r.Group.Source == "" {
		return fmt.Sprintf("`sa table MCMemberRecord MGID=%s` shows the group, and `smp get PortInfo` and "+
			"`smp get P_KeyTable` show the port", r.mgid())
	}
	return "`smp get PortInfo` and `smp get P_KeyTable` show the port; the SM's log names the check that failed"
}

func noBroadcast(broadcast decode.GID) string {
	return fmt.Sprintf("partition %#04x has no IPoIB broadcast group", binary.BigEndian.Uint16(broadcast[4:]))
}

const addIPoIB = "; the SM creates it for a partition that has the ipoib flag in its partition file"

// cannotCreate is the only way in which a join with its three basic components lacks any.
func cannotCreate(r *request) result {
	missing := r.lacksToCreate()
	if missing == "" {
		return ruledOut
	}
	if broadcast, isIPoIB := BroadcastGroup(r.mgid()); isIPoIB && broadcast == r.mgid() {
		return shown("%s%s", noBroadcast(broadcast), addIPoIB)
	}
	return shown("there is no such group, and the request lacks %s to create it", missing)
}

func foreignPort(r *request) result {
	if prefix := r.value("PortGID").GID().Prefix(); prefix != smp.LinkLocalPrefix {
		return shown("the PortGID's prefix, %#016x, is not the subnet's", prefix)
	}
	return possible("an SM other than OpenSM does not know the PortGID, or wants the subnet's prefix in it")
}

func noMLID(r *request) result {
	if r.mayCreate() {
		return shown("the multicast LIDs are used up, so the group cannot be created (OpenSM's only other reason " +
			"is a lack of memory); `sa table MCMemberRecord` lists the groups, and OpenSM's " +
			"consolidate_ipv6_snm_req makes IPv6's share one LID")
	}
	return possible("the SM is out of memory")
}

func noJoinState(r *request) result {
	if r.value("JoinState").Wire() == 0 {
		return shown("the request's JoinState is 0")
	}
	return ruledOut
}

func badMGID(r *request) result {
	const linkLocalScope = 2
	mgid := r.mgid()
	_, isIPoIB := BroadcastGroup(mgid)
	switch {
	case mgid.IsZero() || isIPoIB || r.Group.Exists:
	case mgid[0] != 0xff:
		return shown("the MGID does not start with ff, so it is no multicast address")
	case mgid[1]&0xe0 != 0:
		return shown("the MGID has reserved flags set")
	case smp.Signature(mgid) == smp.SignatureSA && mgid[1]&0x0f == linkLocalScope:
		const words = "there is no such group, and only the SA may create one with that signature"
		return result{words, r.Group.IsAbsent}
	}
	return ruledOut
}

func noGroup(r *request) result {
	switch {
	case r.Group.IsAbsent:
		return shown("there is no such group in the requester's partitions (%s)", r.Group.Source)
	case r.Group.Exists:
		return ruledOut
	}
	return possible("there is no such group")
}

func notFullMember(r *request) result {
	found := noGroup(r)
	if r.isFullMember() || found == ruledOut {
		return ruledOut
	}
	found.words += ", and only a full member's join creates one"
	return found
}

// difference compares the request with a group's record, and describes the first component that does not fit.
func (r *request) difference(group Group, which string, names ...string) result {
	for _, name := range names {
		row := r.attr.MustField(name)
		mask := row.Mask()
		if selector := row.Selector(); selector != nil {
			mask |= selector.Mask()
		}
		if r.mad.ComponentMask()&mask != mask {
			continue
		}
		one := slices.Clone(r.mad)
		one.SetComponentMask(mask)
		has := group.Record.Get(row)
		if !r.attr.View(one).Matches(group.Record) {
			return shown("the request asks for %s, and %s has %s (%s)", r.asked(name), which, has, group.Source)
		}
		if name == "P_Key" && (has.Wire()|r.value(name).Wire())&smp.FullMember == 0 {
			return shown("the P_Keys of the request and of %s (%s) are both a limited member's", which, group.Source)
		}
	}
	return ruledOut
}

var groupParameters = []string{"Q_Key", "P_Key", "TClass", "SL", "FlowLabel", "HopLimit"}

func differsFromGroup(r *request) result {
	names := append(slices.Clone(groupParameters), "MTU", "Rate")
	switch {
	case r.Group.Exists:
		return r.difference(r.Group, "the group", names...)
	case !r.Group.IsAbsent && slices.ContainsFunc(names, r.asks):
		return possible("a value in the request differs from the group's")
	}
	return ruledOut
}

func portBelowGroup(r *request) result {
	if r.Group.IsAbsent {
		return ruledOut
	}
	if !r.Group.Exists {
		return possible("the port's rate or MTU is below the group's")
	}
	found := ruledOut
	for _, m := range measures {
		need := amount(r.Group.Record.Get(r.attr.MustField(m.field)))
		has := m.of(r.Port)
		if has == 0 && found == ruledOut {
			found = possible("the port's %s is below the group's %g %s", m.name, need, m.unit)
		} else if has == 0 {
			found.words += fmt.Sprintf(", or its %s below %g %s", m.name, need, m.unit)
		} else if has < need {
			return shown("the group's %s is %g %s (%s), and %s runs at only %g (%s); repair its link, "+
				"or lower the group's %[1]s in the SM's partition file",
				m.name, need, m.unit, r.Group.Source, r.Port.Name, has, r.Port.Source)
		}
	}
	return found
}

// differsFromBroadcast is OpenSM's rule that a new IPoIB group must be like its partition's broadcast group.
func differsFromBroadcast(r *request) result {
	broadcast, isIPoIB := BroadcastGroup(r.mgid())
	switch {
	case !isIPoIB || broadcast == r.mgid() || !r.mayCreate():
		return ruledOut
	case r.Broadcast.IsAbsent:
		return shown("%s that the requester can see (%s)%s", noBroadcast(broadcast), r.Broadcast.Source, addIPoIB)
	case r.Broadcast.Exists:
		return r.difference(r.Broadcast, "the partition's broadcast group", groupParameters...)
	}
	return possible("the group is new, and its partition's broadcast group is missing or has other values")
}

func beyondCreator(r *request) result {
	if !r.mayCreate() || !r.selects("MTU") && !r.selects("Rate") {
		return ruledOut
	}
	if r.Port.Rate != 0 && r.Port.MTU != 0 {
		return r.beyond(r.Port)
	}
	return possible("the group is new, and the port cannot do the rate or MTU that was asked for")
}

// outsidePartition rests on the SA's showing a port only the groups of its own partitions.
func outsidePartition(r *request) result {
	switch {
	case r.Port.IsOwn && r.Group.IsVisible:
		return ruledOut
	case r.Port.IsOwn && r.Group.IsAbsent && r.isFullMember() && r.lacksToCreate() != "":
		return shown("the port is not in the group's partition: the status means that the group exists, "+
			"and the SA hides it from the port (%s)", r.Group.Source)
	}
	return possible("the port is not in the group's partition")
}

// otherPort covers a PortGID that the SM does not know, and the two rules for a join on another port's behalf.
func otherPort(r *request) result {
	if r.Port.IsOwn {
		return ruledOut
	}
	return possible("the PortGID is unknown to the SM, or is another port's and the requester may not join for it")
}
