package model

import (
	"maps"
	"slices"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// Partition is the end ports that have one key.
type Partition struct {
	// Key has the bit of full membership set.
	Key           decode.PKey
	Full, Limited []*topology.Port
}

// Partitions sorts end ports into partitions by the keys that are known. A port with both forms of a key is a full
// member. It also returns the ports whose tables are not known in full, and those whose tables are empty.
func (s *State) Partitions(ends []*topology.Port) (all []Partition, unknown, empty []*topology.Port) {
	byKey := map[decode.PKey]Partition{}
	for _, end := range ends {
		keys, isWhole := s.Node(end.Node).PKeys(end.Number)
		if !isWhole {
			unknown = append(unknown, end)
		} else if len(keys) == 0 {
			empty = append(empty, end)
		}
		isFull := map[decode.PKey]bool{}
		for _, key := range keys {
			isFull[key|smp.FullMember] = isFull[key|smp.FullMember] || key&smp.FullMember != 0
		}
		for key := range isFull {
			partition := byKey[key]
			partition.Key = key
			if isFull[key] {
				partition.Full = append(partition.Full, end)
			} else {
				partition.Limited = append(partition.Limited, end)
			}
			byKey[key] = partition
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, byKey[key])
	}
	return all, unknown, empty
}

// PKeys returns the keys in those blocks of a port's P_Key table that have been read, and whether that is all of them.
func (n *Node) PKeys(port uint8) (keys []decode.PKey, isWhole bool) {
	blocks, _ := n.PKeyBlocks(port)
	isWhole = len(blocks) > 0
	for _, block := range blocks {
		fact := n.Fact(block)
		keys = append(keys, PKeysIn(fact.Data)...)
		isWhole = isWhole && fact.Known()
	}
	return keys, isWhole
}
