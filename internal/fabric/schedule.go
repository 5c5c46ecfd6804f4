package fabric

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model/topology"
)

// The client holds SMPs to two a node, but only if it is told the node, and a
// probe's is not known until it answers. So probes are sent while no other SMP
// is, through gates that each pass two at a time. The gates of one wave are open
// together, and are chosen so that no node can get more than two from them all.
type (
	gate []*probe
	wave []gate
)

// wavesOf arranges probes by what is known of their far ends.
//
//   - Probes to a known node share its gate.
//   - So do those to one LID. With several cables it is a switch's, which has no other.
//   - A LID with one cable may be one of an adapter's several. But a node has one
//     cable a port, so a wave takes those into ports 1 and 2, the next 3 and 4, and so on.
//   - Any three of the rest could end at one switch, so they all share a gate.
func wavesOf(probes []*probe) []wave {
	type farEnd struct {
		node *topology.Node
		lid  decode.LID
	}
	var gates []gate
	index := map[farEnd]int{}
	for _, p := range probes {
		end := farEnd{p.peer, p.expected.lid}
		i, known := index[end]
		if !known {
			i = len(gates)
			index[end] = len(gates)
			gates = append(gates, nil)
		}
		gates[i] = append(gates[i], p)
	}
	const toNodes, blind = -1, 256
	waves := map[int]wave{}
	for _, g := range gates {
		turn := 0
		switch p := g[0]; {
		case p.peer != nil:
			turn = toNodes
		case p.expected.lid == 0:
			turn = blind
		case len(g) == 1:
			turn = int(p.expected.port-1) / parallel.SMPsPerNode
		}
		waves[turn] = append(waves[turn], g)
	}
	var ordered []wave
	for _, turn := range slices.Sorted(maps.Keys(waves)) {
		// The longest go first, so that the wave does not end with one gate and an idle window.
		slices.SortStableFunc(waves[turn], func(a, b gate) int { return cmp.Compare(len(b), len(a)) })
		ordered = append(ordered, waves[turn])
	}
	return ordered
}

// round tries each probe once, and returns those that want another try.
func (w *walk) round(ctx context.Context, probes []*probe, timeout time.Duration) (again []*probe) {
	for _, gates := range wavesOf(probes) {
		parallel.Each(ctx, len(gates), parallel.Workers(w.client), func(i int) { w.pass(ctx, gates[i], timeout) })
	}
	var fastest time.Duration
	for _, p := range probes {
		switch {
		case p.err == nil:
			fastest = min(cmp.Or(fastest, p.latency), p.latency)
			w.distrustsSA = w.distrustsSA || p.expected.lid != 0 && p.expected.port != p.found.entry
		case w.wantsRetry(p):
			again = append(again, p)
		}
	}
	w.roundTrip = cmp.Or(fastest, w.roundTrip)
	return again
}

// shortestHold is the least time for which an unanswered probe keeps its place at a gate.
const shortestHold = 10 * time.Millisecond

// pass sends a gate's probes two at a time. A dead switch has a cable to each of
// many others, and a timeout for every two would stall the sweep. So once a probe
// has timed out, each that follows gives up its place after several round trips,
// though it goes on listening.
func (w *walk) pass(ctx context.Context, g gate, timeout time.Duration) {
	var (
		next    atomic.Int64
		hurried atomic.Bool
		group   sync.WaitGroup
		work    func()
	)
	hurried.Store(slices.ContainsFunc(g, (*probe).timedOut))
	work = func() {
		defer group.Done()
		var relief *time.Timer
		// The time runs from the send: until then the probe may be waiting for the window.
		sending := func() {
			if hurried.Load() {
				group.Add(1)
				relief = time.AfterFunc(max(lostTrips*w.roundTrip, shortestHold), work)
			}
		}
		for i := next.Add(1) - 1; i < int64(len(g)); i = next.Add(1) - 1 {
			relief = nil
			w.try(ctx, g[i], timeout, sending)
			if g[i].timedOut() {
				hurried.Store(true)
			}
			if relief != nil {
				if !relief.Stop() {
					return
				}
				group.Done()
			}
		}
	}
	workers := min(len(g), parallel.SMPsPerNode)
	group.Add(workers)
	for range workers - 1 {
		go work()
	}
	work()
	group.Wait()
}
