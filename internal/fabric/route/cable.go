package route

import (
	"context"
	"fmt"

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
