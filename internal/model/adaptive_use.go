package model

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// AdaptiveUse says how far adaptive routing is known in a fabric.
type AdaptiveUse struct {
	// Followed are the switches that give some LID a group.
	Followed []*topology.Node
	Gaps     []AdaptiveGap
}

// AdaptiveGap is the switches whose adaptive routing cannot be followed, for one reason.
type AdaptiveGap struct {
	Why      Unfollowed
	Switches []*topology.Node
}

// AddGap lists a switch under a reason, once.
func AddGap(gaps []AdaptiveGap, why Unfollowed, sw *topology.Node) []AdaptiveGap {
	i := slices.IndexFunc(gaps, func(gap AdaptiveGap) bool { return gap.Why == why })
	if i < 0 {
		return append(gaps, AdaptiveGap{why, []*topology.Node{sw}})
	}
	if !slices.Contains(gaps[i].Switches, sw) {
		gaps[i].Switches = append(gaps[i].Switches, sw)
	}
	return gaps
}

// LIDsOf returns all the LIDs of some end ports.
func LIDsOf(ends []*topology.Port) (lids []decode.LID) {
	for _, end := range ends {
		lids = slices.AppendSeq(lids, end.AllLIDs())
	}
	return lids
}

// AdaptiveUse sums up the switches' groups for some LIDs.
func (s *State) AdaptiveUse(lids []decode.LID) (use AdaptiveUse) {
	for _, n := range s.Switches() {
		hasGroups, why := s.Node(n).AdaptiveUse(lids)
		if hasGroups {
			use.Followed = append(use.Followed, n)
		}
		if why != "" {
			use.Gaps = AddGap(use.Gaps, why, n)
		}
	}
	return use
}

// AdaptiveUse reports whether a switch gives any of some LIDs a group, and why it may give more.
func (n *Node) AdaptiveUse(lids []decode.LID) (hasGroups bool, why Unfollowed) {
	a := n.Adaptive()
	if a == nil {
		return false, ""
	}
	why = a.Unfollowed
	if !a.IsFollowed() {
		return false, why
	}
	table := n.Forwarding()
	for _, lid := range lids {
		port, _ := table.Route(lid)
		group, unknown := a.Group(lid, port)
		hasGroups = hasGroups || group.Exists()
		if unknown != "" {
			why = unknown
		}
	}
	return hasGroups, why
}
