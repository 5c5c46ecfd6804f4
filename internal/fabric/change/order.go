package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Cut is a write that may take a port's link down.
type Cut struct {
	Dest query.Dest
	// Port is 0 for the port of an adapter that Dest reaches.
	Port uint8
	// Node is set by [Order], as seen at the new Dest.
	Node model.Identity
}

// Order returns the cuts' indexes in an order in which none takes down the way to a later one. The
// forwarding tables may cross any link, and change as links go down, so it gives each cut the directed
// route of a discovery. Those routes are a tree: the farthest node goes first, and of a node's ports,
// the one by which its route enters goes last.
func Order(ctx context.Context, c *umad.Client, found *fabric.Result, cuts []Cut) ([]int, error) {
	byGUID := map[decode.GUID]*topology.Node{}
	for _, n := range found.Nodes {
		byGUID[n.GUID] = n
	}
	moved := map[string]Cut{} // by the address that it had
	order := make([]int, len(cuts))
	for i := range cuts {
		order[i] = i
		address := cuts[i].Dest.String()
		cut, isKnown := moved[address]
		if !isKnown {
			var err error
			if cut, err = byRoute(ctx, c, found, byGUID, cuts[i].Dest); err != nil {
				return nil, fmt.Errorf("nothing was written, because no safe order was found: %w", err)
			}
			moved[address] = cut
		}
		cuts[i].Dest = cut.Dest
		cuts[i].Node = cut.Node
	}
	lateness := func(cut Cut) int {
		if cut.Port == cut.Node.Entry || cut.Port == 0 {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Or(len(cuts[j].Dest.Route)-len(cuts[i].Dest.Route), lateness(cuts[i])-lateness(cuts[j]))
	})
	return order, nil
}

func byRoute(
	ctx context.Context, c *umad.Client, found *fabric.Result, byGUID map[decode.GUID]*topology.Node, d query.Dest,
) (Cut, error) {
	meant, err := query.GetNode(ctx, c, d)
	if err != nil {
		return Cut{}, err
	}
	isTwin := func(p fabric.Problem) bool {
		return p.Kind == fabric.Twins &&
			slices.ContainsFunc(p.Ports, func(at *topology.Port) bool { return at.Node.GUID == meant.GUID })
	}
	node := byGUID[meant.GUID]
	if node == nil || node.Port(int(meant.EndPort())) == nil || slices.ContainsFunc(found.Problems, isTwin) {
		return Cut{}, fmt.Errorf("a sweep did not find the node at %s, or found its GUID twice", d)
	}
	cut := Cut{Dest: found.Route(node.Port(int(meant.EndPort())))}
	cut.Node, err = query.GetNode(ctx, c, cut.Dest)
	if err == nil && (cut.Node.GUID != meant.GUID || cut.Node.EndPort() != meant.EndPort()) {
		err = fmt.Errorf("%s does not lead to the port at %s", cut.Dest, d)
	}
	return cut, err
}

// CanCutLink reports whether a Set of some fields can take a link down, so that several need an [Order].
func CanCutLink(attr *decode.Attribute, fields []request.Field) bool {
	return attr.Name() == "PortInfo" && slices.ContainsFunc(fields, func(f request.Field) bool {
		return f.Name() == "PortState" || f.Name() == "PortPhysicalState"
	})
}
