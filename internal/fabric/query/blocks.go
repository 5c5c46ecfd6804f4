package query

import (
	"context"

	"madsh/decode"
	"madsh/umad"
)

// Block is one part of a table that takes several SMPs to read.
type Block struct{ Number, Position uint64 }

// Blocks returns the parts of an SMP table that the node has. It is false for
// a table whose size is not known.
func Blocks(ctx context.Context, c *umad.Client, d Dest, attr *decode.Attribute, port uint8) (_ []Block, known bool, _ error) {
	s := sizer{ctx: ctx, client: c, dest: d}
	var blocks []Block
	switch attr.Name() {
	case "LinearForwardingTable":
		blocks = blocksFor(s.read(smp().switchInfo, 0, "LinearFDBTop")+1, 64)
	case "RandomForwardingTable":
		blocks = blocksFor(s.read(smp().switchInfo, 0, "RandomFDBCap"), 16)
	case "MulticastForwardingTable":
		blocks = s.multicastBlocks()
	case "GUIDInfo":
		blocks = blocksFor(max(s.read(smp().portInfo, 0, "GUIDCap"), 1), 8)
	case "P_KeyTable":
		node := s.node()
		entries := uint64(node.partitions)
		if node.IsSwitch && port != 0 {
			entries = s.read(smp().switchInfo, 0, "PartitionEnforcementCap")
		}
		blocks = blocksFor(entries, 32)
	case "VLArbitrationTable":
		for i, size := range []string{"VLArbitrationLowCap", "VLArbitrationHighCap"} {
			for _, block := range blocksFor(min(s.read(smp().portInfo, uint32(port), size), 64), 32) {
				blocks = append(blocks, Block{Number: 1 + 2*uint64(i) + block.Number})
			}
		}
	default:
		return nil, false, nil
	}
	return blocks, true, s.err
}

func blocksFor(entries, perBlock uint64) []Block {
	blocks := make([]Block, (entries+perBlock-1)/perBlock)
	for i := range blocks {
		blocks[i].Number = uint64(i)
	}
	return blocks
}

// sizer reads the fields that give a table's size, and keeps the first error.
type sizer struct {
	ctx    context.Context
	client *umad.Client
	dest   Dest
	last   decode.View
	err    error
}

func (s *sizer) view(attr *decode.Attribute, modifier uint32) decode.View {
	if s.err == nil && s.last.Layout() != attr.Layout {
		s.last, s.err = Get(s.ctx, s.client, s.dest, attr, modifier)
	}
	if s.err != nil {
		return attr.Over(nil)
	}
	return s.last
}

func (s *sizer) read(attr *decode.Attribute, modifier uint32, field string) uint64 {
	return s.view(attr, modifier).Uint(attr.MustField(field))
}

func (s *sizer) node() Node { return nodeOf(s.view(smp().nodeInfo, 0)) }

func (s *sizer) multicastBlocks() []Block {
	const firstMLID, mostMLIDs = 0xc000, 0x4000
	entries := min(s.read(smp().switchInfo, 0, "MulticastFDBCap"), mostMLIDs)
	// A top of 0xbfff says that there are no groups; one of 0, that it is not kept.
	if top := s.read(smp().switchInfo, 0, "MulticastFDBTop"); top >= firstMLID-1 {
		entries = min(entries, top+1-firstMLID)
	}
	var blocks []Block
	positions := uint64(s.node().Ports)/16 + 1
	for _, block := range blocksFor(entries, 32) {
		for block.Position = range positions {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
