package model

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"

	"madsh/decode"
)

// MaxMLIDs is how many multicast LIDs there are: 0xc000 to 0xfffe.
const MaxMLIDs = 0x3fff

// MulticastPorts returns the ports to which a switch copies a multicast LID, in order. A packet leaves by each of
// them but the one that it came in by. Port 0 is the switch itself.
func (n *Node) MulticastPorts(mlid decode.LID) (ports []uint8, known bool) {
	if !mlid.IsMulticast() || n.SwitchInfo().Bytes() == nil {
		return nil, false
	}
	index := int(mlid - FirstMLID)
	if index >= n.MulticastEntries() {
		return nil, true
	}
	for position := range int(n.NumPorts())/PortsInPosition + 1 {
		block := n.Fact(SMPKey(MulticastID, 0, uint32(position)<<PositionShift|uint32(index/MLIDsInBlock))).Data
		if len(block) < 2*MLIDsInBlock {
			return nil, false
		}
		for mask := binary.BigEndian.Uint16(block[index%MLIDsInBlock*2:]); mask != 0; mask &= mask - 1 {
			if port := position*PortsInPosition + bits.TrailingZeros16(mask); port <= int(n.NumPorts()) {
				ports = append(ports, uint8(port))
			}
		}
	}
	return ports, true
}

// KeepsMulticastTop reports whether a switch says how much of its multicast table is in use.
func (n *Node) KeepsMulticastTop() bool {
	_, isKept := multicastTop(n.Fact(SMPKey(SwitchInfoID, 0, 0)).Data)
	return isKept
}

// MLIDs returns, in order, the multicast LIDs that have an entry in a known block of any switch's table.
func (s *State) MLIDs() []decode.LID {
	seen := map[decode.LID]bool{}
	for _, sw := range s.Switches() {
		n := s.Node(sw)
		entries := n.MulticastEntries()
		for _, key := range n.MulticastBlocks() {
			block := n.Fact(key).Data
			for i := range min(len(block)/2, MLIDsInBlock) {
				index := int(key.MulticastBlock())*MLIDsInBlock + i
				if binary.BigEndian.Uint16(block[2*i:]) != 0 && index < entries {
					seen[decode.LID(FirstMLID+index)] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}
