package fabric

import (
	"context"
	"slices"

	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// How forwarding tables are laid out in SMPs.
const (
	LIDsInBlock = 64
	// NoRoute is the port of a LID that the switch drops.
	NoRoute = 255

	FirstMLID    = 0xc000
	MLIDsInBlock = 32
	// A multicast block has a mask of ports for one position, given in the top bits of the modifier.
	PortsInPosition, PositionShift = 16, 28
)

// forwardingTable holds the blocks of a switch's table that have a LID in use,
// in the order of [Result.blocksInUse].
type forwardingTable struct {
	ports []uint8
	read  []bool
}

func (f *Result) blocksInUse() (blocks []int) {
	for p := range f.EndPorts() {
		for lid := range p.LIDs() {
			blocks = append(blocks, int(lid)/LIDsInBlock)
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

func (f *Result) readForwarding(ctx context.Context, c *umad.Client, progress Progress) {
	blocks := f.blocksInUse()
	var switches []*node
	for _, t := range f.Nodes {
		if n := f.nodes[t]; n.switchInfo != nil && n.failure == nil {
			switches = append(switches, n)
		}
	}
	failures := progress.stage(ctx, "reading forwarding tables", len(switches), parallel.Workers(c), func(i int) error {
		return f.readTable(ctx, c, switches[i], blocks)
	})
	for i, n := range switches {
		if failures[i] != nil {
			f.addUnread(n.anyEnd(), n.route, failures[i])
		}
	}
}

func (f *Result) readTable(ctx context.Context, c *umad.Client, n *node, blocks []int) error {
	info := f.SwitchInfo(n.Node)
	if info.Uint(smp.SwitchInfo().LinearFDBCap) == 0 {
		return nil // it has only a random forwarding table
	}
	top := int(info.Uint(smp.SwitchInfo().LinearFDBTop))
	table := forwardingTable{slices.Repeat([]uint8{NoRoute}, len(blocks)*LIDsInBlock), make([]bool, len(blocks))}
	var breaker parallel.Breaker
	parallel.Each(ctx, len(blocks), parallel.SMPsPerNode, func(i int) {
		// A switch drops what is above its top, whatever the table holds there.
		valid := min(top+1-blocks[i]*LIDsInBlock, LIDsInBlock)
		table.read[i] = valid <= 0 || breaker.Do(func() error {
			view, err := query.Get(ctx, c, n.dest(0), fields().forwarding, uint32(blocks[i]))
			copy(table.ports[i*LIDsInBlock:][:valid], view.Bytes())
			return err
		}) == nil
	})
	n.forwarding = table
	return breaker.Err()
}
