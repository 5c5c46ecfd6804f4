package route

import (
	"context"
	"fmt"
	"slices"

	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
)

// Cable says what is at the other end of a port of the node at a destination,
// as in "is cabled to host-b port 1". On an adapter, 0 means the port that the
// destination reaches. It is "" for a port that can have no cable.
func (w *Walker) Cable(ctx context.Context, d query.Dest, number uint8) (string, error) {
	end, err := w.Locate(ctx, d)
	if err != nil {
		return "", err
	}
	isSwitch := end.Node.Type == topology.Switch
	if number == 0 && !isSwitch {
		number = end.Number
	}
	port := end.Node.Port(int(number))
	if number == 0 || port == nil {
		return "", nil
	}
	info, err := w.read(ctx, port)
	if err != nil {
		return "", err
	}
	if !info.IsUp() {
		return fmt.Sprintf("has no link (%s), so what is cabled to it cannot be seen", info.Physical()), nil
	}
	if !isSwitch && port != end {
		return w.cableOfOtherPort(ctx, port)
	}
	peer, err := w.Peer(ctx, port)
	if err != nil {
		return fmt.Sprintf("has a link, but %s behind it does not answer", w.neighbour(ctx, port)), ctx.Err()
	}
	return "is cabled to " + w.Namer.Port(peer), nil
}

// cableOfOtherPort needs a sweep, because no SMP passes through an adapter.
func (w *Walker) cableOfOtherPort(ctx context.Context, port *topology.Port) (string, error) {
	found, err := w.discover(ctx)
	if err != nil {
		return "", err
	}
	for p := range found.EndPorts() {
		if p.Node.GUID == port.Node.GUID && p.Number == port.Number && p.Peer != nil {
			return "is cabled to " + w.Namer.Port(p.Peer), nil
		}
	}
	return "has a link to a node that cannot be reached from here", nil
}

// Cabling returns a shortest way along the cables between two end ports, for
// when there is no LID to follow.
func (w *Walker) Cabling(ctx context.Context, start, end *topology.Port) (*Trace, error) {
	found, err := w.discover(ctx)
	if err != nil {
		return nil, err
	}
	same := func(a, b *topology.Port) bool { return a.Node.GUID == b.Node.GUID && a.Number == b.Number }
	ways := map[*topology.Port][]uint8{}
	queue := []*topology.Port{}
	for p := range found.EndPorts() {
		if same(p, start) {
			ways[p] = []uint8{}
			queue = append(queue, p)
		}
	}
	for ; len(queue) > 0 && !same(queue[0], end); queue = queue[1:] {
		at := queue[0]
		for out := range at.Node.Cabled() {
			if next := out.Peer.EndPort(); ways[next] == nil && (at.Node.Type == topology.Switch || out == at) {
				ways[next] = append(slices.Clip(ways[at]), out.Number)
				queue = append(queue, next)
			}
		}
	}
	if len(queue) == 0 {
		return nil, fmt.Errorf("no cables were found that lead from %s to %s", w.Namer.End(start), w.Namer.End(end))
	}
	t := &Trace{Start: start}
	at := start
	for _, number := range ways[queue[0]] {
		hop := Hop{Number: len(t.Hops) + 1, From: at}
		w.cross(ctx, &hop, number, 0)
		t.Hops = append(t.Hops, hop)
		at = hop.To
		if at == nil {
			break
		}
	}
	t.markBottleneck()
	return t, nil
}
