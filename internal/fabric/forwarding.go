package fabric

import (
	"context"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// blocksOf returns, in order, the blocks of a forwarding table that hold some LIDs.
func blocksOf(lids []decode.LID) (blocks []uint32) {
	for _, lid := range lids {
		blocks = append(blocks, uint32(lid/model.LIDsInBlock))
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

// RoutesTo returns the blocks of the forwarding tables that hold some end ports' LIDs.
func RoutesTo(ends []*topology.Port) Tables {
	blocks := blocksOf(model.LIDsOf(ends))
	return Tables{AllRoutes: true, Only: func(_ *topology.Node, key model.Key) bool {
		return slices.Contains(blocks, key.Index)
	}}
}

func (f *Result) readForwarding(ctx context.Context, c *umad.Client, progress Progress) {
	blocks := blocksOf(f.LIDsInUse())
	var switches []*node
	for _, t := range f.Nodes {
		if n := f.nodes[t]; n.data(model.SwitchInfoID, 0) != nil && n.failure == nil {
			switches = append(switches, n)
		}
	}
	failures := progress.stage(ctx, "reading forwarding tables", len(switches), parallel.Workers(c), func(i int) error {
		return switches[i].readForwarding(ctx, c, blocks)
	})
	for i, n := range switches {
		if failures[i] != nil {
			f.addUnread(n.anyEnd(), n.route, failures[i])
		}
	}
}

func (n *node) readForwarding(ctx context.Context, c *umad.Client, blocks []uint32) error {
	size := len(n.facts.ForwardingBlocks())
	end, _ := slices.BinarySearch(blocks, uint32(size))
	n.askedBlocks = blocks[:end]
	return parallel.Ask(ctx, end, parallel.SMPsPerNode, func(i int) error {
		return n.readForwardingBlock(ctx, c, blocks[i])
	})
}

func (n *node) readForwardingBlock(ctx context.Context, c *umad.Client, block uint32) error {
	key := model.SMPKey(model.ForwardingID, 0, block)
	view, err := query.Get(ctx, c, n.dest(0), key.Attribute(), key.Index)
	if err == nil {
		n.facts.Learn(key, factOf(view))
	}
	return err
}
