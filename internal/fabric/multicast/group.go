package multicast

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// JoinState's bits.
const (
	fullMember = 1 << iota
	nonMember
	sendOnlyNonMember
	sendOnlyFullMember

	receiving = fullMember | nonMember
	sending   = fullMember | nonMember | sendOnlyNonMember | sendOnlyFullMember
)

// Group is one of the SA's groups.
type Group struct {
	MGID decode.GID
	MLID decode.LID
	// Record is an MCMemberRecord of the group.
	Record decode.View
	// Members are in the order of their GUIDs.
	Members []Member
}

// Member is a port that has joined a group.
type Member struct {
	GUID decode.GUID
	// Port is nil if no port of the fabric has the GUID.
	Port      *topology.Port
	JoinState uint8
}

// IsSendOnly reports whether the member has asked for none of the group's packets.
func (m Member) IsSendOnly() bool { return m.JoinState&receiving == 0 }

// groupsOf returns the groups in the order of their MGIDs.
func groupsOf(s *model.State) (groups []*Group) {
	ports := map[decode.GUID]*topology.Port{}
	for _, n := range s.Nodes {
		for i := range n.Ports {
			if p := &n.Ports[i]; p.EndPort() == p && p.GUID != 0 {
				ports[p.GUID] = p
			}
		}
	}
	attr := decode.MustAttribute(decode.ClassSA, "MCMemberRecord")
	for _, known := range s.ByMGID {
		g := &Group{MGID: known.MGID, MLID: known.MLID, Record: attr.Over(known.Record.Data)}
		for _, guid := range slices.Sorted(maps.Keys(known.Members)) {
			g.Members = append(g.Members, Member{guid, ports[guid], known.Members[guid].JoinState})
		}
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b *Group) int { return slices.Compare(a.MGID[:], b.MGID[:]) })
	return groups
}

// Field returns a field of the group's record.
func (g *Group) Field(name string) decode.Value {
	return g.Record.Get(g.Record.Layout().MustField(name))
}

func isSolicitedNode(mgid decode.GID) bool {
	return smp.Signature(mgid) == smp.SignatureIPv6 && [7]byte(mgid[6:]) == [7]byte{5: 1, 0xff}
}

func isBroadcast(mgid decode.GID) bool {
	return smp.Signature(mgid) == smp.SignatureIPv4 && [10]byte(mgid[6:]) == [10]byte{6: 0xff, 0xff, 0xff, 0xff}
}

// Meaning says what an MGID is for, or is empty. An IPoIB group's holds the end of an IP multicast address.
func Meaning(mgid decode.GID) string {
	switch {
	case isBroadcast(mgid):
		return "IPoIB broadcast"
	case smp.Signature(mgid) == smp.SignatureIPv4:
		return "IPv4 " + netip.AddrFrom4([4]byte{0xe0 | mgid[12]&0x0f, mgid[13], mgid[14], mgid[15]}).String()
	case isSolicitedNode(mgid):
		return fmt.Sprintf("IPv6 solicited node %02x:%02x%02x", mgid[13], mgid[14], mgid[15])
	case smp.Signature(mgid) == smp.SignatureIPv6:
		return ipv6Meaning([10]byte(mgid[6:]))
	case smp.Signature(mgid) == smp.SignatureSA:
		return "chosen by the SA"
	}
	return ""
}

// ipv6Meaning is given the address's last 80 bits. Its scope is not in the MGID.
func ipv6Meaning(id [10]byte) string {
	switch id {
	case [10]byte{9: 1}:
		return "IPv6 all nodes"
	case [10]byte{9: 2}:
		return "IPv6 all routers"
	}
	var address [16]byte
	copy(address[6:], id[:])
	return "IPv6 group " + netip.AddrFrom16(address).String()
}

// IPoIB is what the SA's groups show of IP over InfiniBand in one partition.
type IPoIB struct {
	HasBroadcast bool
	// Others counts its other IPoIB groups.
	Others int
}

// IPoIBByPartition is indexed by P_Keys with their top bit set. A partition that has no IPoIB group is absent.
func IPoIBByPartition(s *model.State) map[decode.PKey]IPoIB {
	partitions := map[decode.PKey]IPoIB{}
	for mgid := range s.ByMGID {
		if smp.Signature(mgid) != smp.SignatureIPv4 && smp.Signature(mgid) != smp.SignatureIPv6 {
			continue
		}
		key := decode.PKey(binary.BigEndian.Uint16(mgid[4:])) | smp.FullMember
		ipoib := partitions[key]
		if isBroadcast(mgid) {
			ipoib.HasBroadcast = true
		} else {
			ipoib.Others++
		}
		partitions[key] = ipoib
	}
	return partitions
}
