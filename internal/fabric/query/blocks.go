package query

import (
	"context"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// Block is one part of a table that takes several SMPs to read.
type Block struct{ Number, Position uint64 }

// Blocks returns the parts of an SMP table that the node has. It is false for
// a table whose size is not known.
func Blocks(ctx context.Context, c *umad.Client, d Dest, attr *decode.Attribute, port uint8) ([]Block, bool, error) {
	s := sizer{ctx: ctx, client: c, dest: d}
	var blocks []Block
	switch attr.Name() {
	case "LinearForwardingTable":
		blocks = blocksFor(s.switchInfo(smp.SwitchInfo().LinearFDBTop)+1, 64)
	case "RandomForwardingTable":
		blocks = blocksFor(s.switchInfo(smp.SwitchInfo().RandomFDBCap), 16)
	case "MulticastForwardingTable":
		blocks = s.multicastBlocks()
	case "GUIDInfo":
		blocks = blocksFor(max(s.view(smp.PortInfo().Attribute, 0).Uint(smp.PortInfo().GUIDCap), 1), 8)
	case "P_KeyTable":
		node := s.node()
		entries := uint64(node.partitions)
		if node.IsSwitch && port != 0 {
			entries = s.switchInfo(smp.SwitchInfo().PartitionEnforcementCap)
		}
		blocks = blocksFor(entries, 32)
	case "VLArbitrationTable":
		info := smp.PortInfo()
		for i, size := range []*decode.Field{info.VLArbitrationLowCap, info.VLArbitrationHighCap} {
			for _, block := range blocksFor(min(s.view(info.Attribute, uint32(port)).Uint(size), 64), 32) {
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

func (s *sizer) switchInfo(f *decode.Field) uint64 {
	return s.view(smp.SwitchInfo().Attribute, 0).Uint(f)
}

func (s *sizer) node() Node { return nodeOf(s.view(smp.NodeInfo().Attribute, 0)) }

func (s *sizer) multicastBlocks() []Block {
	const firstMLID, maxMLIDs = 0xc000, 0x4000
	entries := min(s.switchInfo(smp.SwitchInfo().MulticastFDBCap), maxMLIDs)
	// A top of 0xbfff says that there are no groups; one of 0, that it is not kept.
	if top := s.switchInfo(smp.SwitchInfo().MulticastFDBTop); top >= firstMLID-1 {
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
