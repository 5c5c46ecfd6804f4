package multicast

import (
	"slices"

	"madsh/internal/model/topology"
)

// MembersOf returns a group's members as the SA lists them, or else the ports at which the tree ends; the group may
// then be nil. They are in the order that compare gives, with those that are no port of the fabric last.
func (t *Tree) MembersOf(group *Group, compare func(a, b *topology.Port) int) (members []Member) {
	byPort := func(a, b Member) int { return compare(a.Port, b.Port) }
	if !t.HasMembers {
		for _, end := range t.Ends {
			members = append(members, Member{GUID: end.GUID, Port: end})
		}
		slices.SortFunc(members, byPort)
		// The tables may deliver to each plane of a port.
		return slices.CompactFunc(members, func(a, b Member) bool { return a.Port.IsSamePort(b.Port) })
	}
	var unplaced []Member
	for _, m := range group.Members {
		if m.Port == nil {
			unplaced = append(unplaced, m)
		} else {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, byPort)
	return append(members, unplaced...)
}
