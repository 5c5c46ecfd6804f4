package fabric

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// A probe's early tries are short, so that a dead neighbour holds up a tier only
// briefly. Its last comes after all the tiers and has the whole timeout, for a
// neighbour that is just slow.
const (
	earlyTries      = 2
	earlyShare      = 8
	minEarlyTimeout = 125 * time.Millisecond
	// No probe is taken for lost before this many round trips.
	lostTrips = 8
)

func checkIdentity(id model.Identity, isLocal bool) error {
	if id.Ports == math.MaxUint8 || id.Entry > id.Ports || id.Entry == 0 && (!isLocal || id.Type != topology.Switch) {
		return fmt.Errorf("its NodeInfo makes no sense: it was entered by port %d of %d", id.Entry, id.Ports)
	}
	return nil
}

// probe asks what is at the far end of one port's cable.
type probe struct {
	from   *node
	number uint8
	route  decode.Route
	// peer is the far node if the cable is known, and expected the far end if the SA gave it.
	peer     *topology.Node
	expected cableEnd

	tries   int
	found   model.Identity
	answer  decode.View
	latency time.Duration
	err     error
}

func newProbe(from *node, number uint8) *probe {
	return &probe{from: from, number: number, route: from.route.Then(number), err: errNotSent}
}

func (p *probe) port() *topology.Port { return &p.from.Ports[p.number] }

func (p *probe) timedOut() bool { return errors.Is(p.err, umad.ErrTimeout) }

// probeAll probes the ports of a tier that lead somewhere not yet known, and
// joins what answers. Of an adapter's, only the local port passes SMPs on.
func (w *walk) probeAll(ctx context.Context, tier []*node) {
	var probes []*probe
	for _, n := range tier {
		for i := 1; i < len(n.ports); i++ {
			passes := n.Type == topology.Switch || w.Origin == &n.Ports[i]
			if p := &n.ports[i]; passes && !p.probed && n.Ports[i].Peer == nil && n.facts.PortInfo(uint8(i)).IsUp() {
				p.probed = true
				probes = append(probes, newProbe(n, uint8(i)))
			}
		}
	}
	w.prefetchLinks(ctx, probes)
	w.sendEarly(ctx, probes)
	w.join(ctx, probes)
}

// confirm probes the cables that lead into a tier from their other ends.
func (w *walk) confirm(ctx context.Context, tier []*node) {
	var probes []*probe
	for _, n := range tier {
		for port := range n.Cabled() {
			state := &n.ports[port.Number]
			if n.Type == topology.Switch && !state.probed && w.Info(port).IsUp() {
				p := newProbe(n, port.Number)
				state.probed = true
				p.peer = port.Peer.Node
				probes = append(probes, p)
			}
		}
	}
	w.sendEarly(ctx, probes)
	// A probe with no answer is no evidence against a known cable.
	w.join(ctx, slices.DeleteFunc(probes, func(p *probe) bool { return p.err != nil }))
}

// sendEarly makes the probes' early tries, or with no retries their only ones.
func (w *walk) sendEarly(ctx context.Context, probes []*probe) {
	options := w.client.Options()
	if options.Retries == 0 {
		w.round(ctx, probes, options.Timeout)
	}
	for range min(options.Retries, earlyTries) {
		timeout := max(options.Timeout/earlyShare, minEarlyTimeout, lostTrips*w.roundTrip)
		probes = w.round(ctx, probes, min(timeout, options.Timeout))
	}
}

// sendAll makes all the tries that probes have left, each with the whole timeout.
func (w *walk) sendAll(ctx context.Context, probes ...*probe) {
	for len(probes) > 0 && ctx.Err() == nil {
		probes = w.round(ctx, probes, w.client.Options().Timeout)
	}
}

var (
	errNotSent = errors.New("the sweep ended before it was asked")
	errTooFar  = fmt.Errorf("it is more than %d hops away, which no directed route can reach", decode.MaxHops)
)

// nodeInfoRequest asks for NodeInfo along a route, with no retries.
func nodeInfoRequest(route decode.Route) umad.Request {
	req := query.Dest{Route: route}.Request(smp.NodeInfo().NewMAD(decode.MethodGet, 0))
	req.Once = true
	return req
}

func (w *walk) try(ctx context.Context, p *probe, timeout time.Duration, sending func()) {
	if len(p.route) > decode.MaxHops {
		p.err = errTooFar
		return
	}
	req := nodeInfoRequest(p.route)
	req.Timeout = timeout
	req.Sending = sending
	resp, err := w.client.Do(ctx, req)
	p.tries++
	p.err = err
	if err == nil {
		p.answer = smp.NodeInfo().View(resp.MAD)
		p.found = model.Identify(p.answer.Bytes())
		p.latency = resp.Latency
		p.err = checkIdentity(p.found, false)
	}
	if p.err == nil && p.tries > 1 {
		p.from.losses.Add(1)
	}
}

// wantsRetry reports whether a probe was lost or met a busy agent, and has tries left.
func (w *walk) wantsRetry(p *probe) bool {
	temporary := p.timedOut() || query.StatusOf(p.err)&decode.StatusBusy != 0
	return temporary && p.tries <= w.client.Options().Retries
}
