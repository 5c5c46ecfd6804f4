package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// errSharedLID is why a port is not asked when its LID leads to another owner.
var errSharedLID = errors.New("nothing was sent, because its LID leads to another port that has the same one")

// routeGuard keeps a sweep from sending what the fabric would drop. A switch counts
// such a packet as an error, which the next sweep would report as a fault.
//
// It reads only the blocks of the forwarding tables that its routes pass. A route
// that cannot be read to its end is taken to work. It is safe for concurrent use.
type routeGuard struct {
	*Result
	client *umad.Client

	mu sync.Mutex
	// asked has a channel that is closed once the block is read. A mutex would stop synctest's clock.
	asked map[forwardingBlock]chan struct{}
}

type forwardingBlock struct {
	sw     *node
	number uint32
}

func (f *Result) newRouteGuard(c *umad.Client) *routeGuard {
	return &routeGuard{Result: f, client: c, asked: map[forwardingBlock]chan struct{}{}}
}

// checkRoutes notes the end ports to which a query of counters cannot go, or from which it cannot return.
func (f *Result) checkRoutes(ctx context.Context, c *umad.Client, progress Progress) {
	guard := f.newRouteGuard(c)
	ends := slices.Collect(f.EndPorts())
	failures := progress.stage(ctx, "checking routes", len(ends), parallel.Workers(c), func(i int) error {
		return guard.check(ctx, ends[i])
	})
	for i, end := range ends {
		f.nodes[end.Node].ports[end.Number].unroutable = failures[i]
	}
}

// RouteError returns why nothing should be sent to an end port's LID, if the plan had Routes.
func (f *Result) RouteError(end *topology.Port) error {
	return f.nodes[end.Node].ports[end.Number].unroutable
}

// check returns why a request to an end port's LID would not get an answer from it.
func (g *routeGuard) check(ctx context.Context, end *topology.Port) error {
	owner, err := g.roundTrip(ctx, end.LID, umad.PortActive)
	if owner != nil && !owner.IsSamePort(end) {
		return errSharedLID
	}
	return err
}

// roundTrip follows a request from the local port to a LID, and its answer back, over
// links that are in at least a state. It returns the port that is reached, if that is known.
func (g *routeGuard) roundTrip(ctx context.Context, lid decode.LID, least umad.PortState) (*topology.Port, error) {
	if !lid.IsUnicast() || g.Origin.LID == 0 {
		return nil, nil
	}
	owner, err := g.follow(ctx, g.Origin, lid, least)
	if err != nil {
		return nil, fmt.Errorf("nothing was sent, because the route there is broken: %w", err)
	}
	if owner == nil {
		return nil, nil
	}
	if _, err := g.follow(ctx, owner, g.Origin.LID, least); err != nil {
		return owner, fmt.Errorf("nothing was sent, because the route back is broken: %w", err)
	}
	return owner, nil
}

// follow returns the end port that takes a packet, or why none does, or neither if that is not known.
func (g *routeGuard) follow(
	ctx context.Context, at *topology.Port, lid decode.LID, least umad.PortState,
) (*topology.Port, error) {
	var passed []*topology.Port
	for !at.TakesLID(lid) {
		out := at
		switch {
		case slices.Contains(passed, at):
			return nil, fmt.Errorf("LID %d goes round in a loop through %s", lid, Namer{}.End(at))
		case at.Node.Type == topology.Switch:
			exit, known := g.exit(ctx, g.nodes[at.Node], lid)
			if !known {
				return nil, nil
			}
			if exit == model.NoRoute {
				return nil, fmt.Errorf("%s has no entry for LID %d", Namer{}.End(at), lid)
			}
			out = at.Node.Port(int(exit))
			if exit == 0 || out == nil {
				return nil, fmt.Errorf("%s sends LID %d to %s, which has no cable",
					Namer{}.End(at), lid, at.Node.ExitName(exit))
			}
		case len(passed) > 0:
			return nil, fmt.Errorf("LID %d is delivered to %s", lid, Namer{}.Port(at))
		}
		if info := g.Info(out); info.Known() && info.State() < least {
			return nil, fmt.Errorf("LID %d leaves by %s, which is in state %s", lid, Namer{}.Port(out), info.State())
		}
		if out.Peer == nil || !g.Info(out.Peer.EndPort()).Known() {
			return nil, nil
		}
		passed = append(passed, at)
		at = out.Peer.EndPort()
	}
	return at, nil
}

// exit returns a switch's port for a LID.
func (g *routeGuard) exit(ctx context.Context, sw *node, lid decode.LID) (port uint8, known bool) {
	if sw.failure != nil {
		return 0, false
	}
	port, known = sw.facts.Route(lid)
	if known || sw.facts.SwitchInfo().Uint(smp.SwitchInfo().LinearFDBCap) == 0 {
		return port, known
	}
	if number := uint32(lid / model.LIDsInBlock); !slices.Contains(sw.askedBlocks, number) {
		g.read(ctx, forwardingBlock{sw, number})
	}
	return sw.facts.Route(lid)
}

// read asks for a block once, however many routes pass it.
func (g *routeGuard) read(ctx context.Context, b forwardingBlock) {
	g.mu.Lock()
	done, asked := g.asked[b]
	if !asked {
		done = make(chan struct{})
		g.asked[b] = done
	}
	g.mu.Unlock()
	if asked {
		<-done
		return
	}
	defer close(done)
	// A failure leaves the route unknown, and so the request is sent.
	_ = b.sw.routeReads.Do(func() error { return b.sw.readForwardingBlock(ctx, g.client, b.number) })
}
