package multicast

import (
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// Supply is how many multicast LIDs a fabric has, and uses.
type Supply struct {
	// Used counts those of the groups that the SA shows, and those in the switches' tables. There may be more.
	Used int
	// SolicitedNode counts those of them that are for IPv6 neighbour discovery, which takes one for each host.
	SolicitedNode int
	// Capacity is the smallest MulticastFDBCap, which is Smallest's. It is 0 if no switch has given one.
	Capacity int
	Smallest *topology.Node
}

// SupplyOf counts the multicast LIDs. Like OpenSM, it passes over a switch that has no multicast table.
func SupplyOf(s *model.State) (supply Supply) {
	for _, n := range switchesOf(s) {
		capacity := min(int(n.SwitchInfo().Uint(smp.SwitchInfo().MulticastFDBCap)), model.MaxMLIDs)
		if capacity != 0 && (supply.Smallest == nil || capacity < supply.Capacity) {
			supply.Capacity = capacity
			supply.Smallest = n.Node
		}
	}
	used := map[decode.LID]bool{}
	for _, mlid := range s.MLIDs() {
		used[mlid] = true
	}
	solicited := map[decode.LID]bool{}
	for _, g := range s.ByMGID {
		used[g.MLID] = true
		if isSolicitedNode(g.MGID) {
			solicited[g.MLID] = true
		}
	}
	supply.SolicitedNode = len(solicited)
	for mlid := range used {
		if mlid.IsMulticast() && (supply.Smallest == nil || int(mlid-model.FirstMLID) < supply.Capacity) {
			supply.Used++
		}
	}
	return supply
}

// IsExhausted reports whether no new group can have a LID.
func (s Supply) IsExhausted() bool { return s.Capacity > 0 && s.Used >= s.Capacity }

// IsLow reports whether nine tenths or more are in use.
func (s Supply) IsLow() bool { return s.Capacity > 0 && 10*s.Used >= 9*s.Capacity }

// Affordable returns a filter for the blocks of the switches' tables that are worth reading: the first, those of the
// SA's groups, and all up to a switch's top if it keeps one. It takes the lowest that fit in a number of SMPs.
func Affordable(s *model.State, smps int) func(*topology.Node, model.Key) bool {
	const blocks = model.MaxMLIDs/model.MLIDsInBlock + 1
	hasGroup := [blocks]bool{0: true}
	for _, g := range s.ByMGID {
		if g.MLID.IsMulticast() {
			hasGroup[model.MulticastBlockOf(g.MLID)] = true
		}
	}
	isWanted := func(n *model.Node, key model.Key) bool {
		return hasGroup[key.MulticastBlock()] || n.KeepsMulticastTop()
	}
	var costs [blocks]int
	for _, n := range switchesOf(s) {
		for _, key := range n.MulticastBlocks() {
			if isWanted(n, key) {
				costs[key.MulticastBlock()]++
			}
		}
	}
	var last uint32
	for spent := costs[0]; last+1 < blocks && spent+costs[last+1] <= smps; last++ {
		spent += costs[last+1]
	}
	return func(n *topology.Node, key model.Key) bool {
		return key.Attr == model.MulticastID && key.MulticastBlock() <= last && isWanted(s.Node(n), key)
	}
}
