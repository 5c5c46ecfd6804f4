package model

import (
	"madsh/decode"
	"madsh/internal/model/smp"
)

// Modifier returns the attribute modifier that asks a node for one of its SMP tables. An adapter answers for the
// port by which it is reached.
func (n *Node) Modifier(key Key) uint32 {
	port := uint32(key.Port)
	if !n.isSwitch() {
		port = 0
	}
	switch key.Attr {
	case PKeyTableID:
		return port<<16 | key.Index
	case VLArbitrationID:
		return key.Index<<16 | port
	case SLToVLID:
		return key.Index<<8 | port
	}
	return key.Index
}

// BlockKeys returns the keys of a table with so many entries.
func BlockKeys(first Key, entries, perBlock uint64) (keys []Key) {
	for i := range uint32((entries + perBlock - 1) / perBlock) {
		keys = append(keys, SMPKey(first.Attr, first.Port, first.Index+i))
	}
	return keys
}

// PKeyBlocks returns the keys of a port's P_Key table, if its size is known.
func (n *Node) PKeyBlocks(port uint8) (_ []Key, isSized bool) {
	entries, isSized := smp.NodeInfo().PartitionCap.Uint(n.Fact(SMPKey(NodeInfoID, port, 0)).Data)
	if n.isSwitch() && port != 0 {
		entries, isSized = smp.SwitchInfo().PartitionEnforcementCap.Uint(n.SwitchInfo().Bytes())
	}
	return BlockKeys(SMPKey(PKeyTableID, port, 0), entries, PKeysInBlock), isSized
}

// ArbitrationBlocks returns the keys of a port's two VL arbitration tables, if their sizes are known.
func (n *Node) ArbitrationBlocks(port uint8) (_ []Key, isSized bool) {
	const firstLowBlock, perBlock = 1, 32
	info := n.PortInfo(port)
	low := min(info.Field(smp.PortInfo().VLArbitrationLowCap), 2*perBlock)
	high := min(info.Field(smp.PortInfo().VLArbitrationHighCap), 2*perBlock)
	return append(BlockKeys(SMPKey(VLArbitrationID, port, firstLowBlock), low, perBlock),
		BlockKeys(SMPKey(VLArbitrationID, port, firstHighBlock), high, perBlock)...), info.Known()
}

// ForwardingBlocks returns the keys of a switch's linear forwarding table, up to its top.
func (n *Node) ForwardingBlocks() []Key {
	if n.SwitchInfo().Uint(smp.SwitchInfo().LinearFDBCap) == 0 {
		return nil
	}
	return BlockKeys(SMPKey(ForwardingID, 0, 0), uint64(n.topLID())+1, LIDsInBlock)
}

// MulticastEntries is how many multicast LIDs a switch forwards: up to its top, or all if it keeps none.
func (n *Node) MulticastEntries() int { return MulticastEntriesIn(n.SwitchInfo().Bytes()) }

// MulticastEntriesIn is [Node.MulticastEntries] for a SwitchInfo.
func MulticastEntriesIn(info []byte) int {
	entries := min(int(number(info, smp.SwitchInfo().MulticastFDBCap)), MaxMLIDs)
	if top, isKept := multicastTop(info); isKept {
		entries = min(entries, top+1-FirstMLID)
	}
	return entries
}

// MulticastBlocks returns the keys of a switch's multicast table: up to its top, or all if it keeps none.
func (n *Node) MulticastBlocks() (keys []Key) {
	for _, block := range BlockKeys(SMPKey(MulticastID, 0, 0), uint64(n.MulticastEntries()), MLIDsInBlock) {
		for position := range uint32(n.NumPorts())/PortsInPosition + 1 {
			keys = append(keys, SMPKey(MulticastID, 0, position<<PositionShift|block.Index))
		}
	}
	return keys
}

// MulticastBlockOf returns the number of the block that holds a multicast LID.
func MulticastBlockOf(mlid decode.LID) uint32 { return uint32(mlid-FirstMLID) / MLIDsInBlock }

// MulticastBlock returns the block's number in a key of a multicast table.
func (k Key) MulticastBlock() uint32 { return k.Index & multicastBlockMask }
