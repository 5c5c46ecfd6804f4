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
	"madsh/internal/ordered"
)

// The client limits SMPs in flight to two per node, but a probe's node is not
// known until it answers. So probes are sent while no other SMP is in flight,
// from queues that each send two at a time. The queues of one wave run together,
// and are chosen so that no node can get more than two probes from them all.
type (
	queue []*probe
	wave  []queue
)

// wavesOf arranges probes by what is known of their far ends.
//
//   - Probes to a known node share its queue.
//   - So do those to one LID. With several cables it is a switch's, which has no other.
//   - A LID with one cable may be one of an adapter's several. But a node has one
//     cable a port, so a wave takes those into ports 1 and 2, the next 3 and 4, and so on.
//   - Any three of the rest could end at one switch, so they all share a queue.
func wavesOf(probes []*probe) []wave {
	type farEnd struct {
		node *topology.Node
		lid  decode.LID
	}
	var queues ordered.Groups[farEnd, *probe]
	for _, p := range probes {
		queues.Add(farEnd{p.peer, p.expected.lid}, p)
	}
	const toNodes, blind = -1, 256
	waves := map[int]wave{}
	for _, end := range queues.Keys {
		q := queues.Values[end]
		turn := 0
		switch {
		case end.node != nil:
			turn = toNodes
		case end.lid == 0:
			turn = blind
		case len(q) == 1:
			turn = int(q[0].expected.port-1) / parallel.SMPsPerNode
		}
		waves[turn] = append(waves[turn], q)
	}
	var inOrder []wave
	for _, turn := range slices.Sorted(maps.Keys(waves)) {
		// The longest go first, so that the wave does not end with one queue and an idle window.
		slices.SortStableFunc(waves[turn], func(a, b queue) int { return cmp.Compare(len(b), len(a)) })
		inOrder = append(inOrder, waves[turn])
	}
	return inOrder
}

// round tries each probe once, and returns those that want another try.
func (w *walk) round(ctx context.Context, probes []*probe, timeout time.Duration) (again []*probe) {
	for _, queues := range wavesOf(probes) {
		parallel.Each(ctx, len(queues), parallel.Workers(w.client),
			func(i int) { w.sendQueue(ctx, queues[i], timeout) })
	}
	var fastest time.Duration
	for _, p := range probes {
		switch {
		case p.err == nil:
			fastest = min(cmp.Or(fastest, p.latency), p.latency)
			w.distrustsSA = w.distrustsSA || p.expected.lid != 0 && p.expected.port != p.found.Entry
		case w.wantsRetry(p):
			again = append(again, p)
		}
	}
	w.roundTrip = cmp.Or(fastest, w.roundTrip)
	return again
}

// minSlotTime is the least time for which an unanswered probe keeps its slot in a queue.
const minSlotTime = 10 * time.Millisecond

// sendQueue sends a queue's probes two at a time. A dead switch has a cable to each of
// many others, and a timeout for every two would stall the sweep. So once a probe
// has timed out, each that follows gives up its slot after several round trips,
// though it goes on listening.
func (w *walk) sendQueue(ctx context.Context, q queue, timeout time.Duration) {
	var (
		next    atomic.Int64
		hurried atomic.Bool
		group   sync.WaitGroup
		work    func()
	)
	hurried.Store(slices.ContainsFunc(q, (*probe).timedOut))
	work = func() {
		defer group.Done()
		var successor *time.Timer
		// The time runs from the send: until then the probe may be waiting for the window.
		sending := func() {
			if hurried.Load() {
				group.Add(1)
				successor = time.AfterFunc(max(lostTrips*w.roundTrip, minSlotTime), work)
			}
		}
		for i := next.Add(1) - 1; i < int64(len(q)); i = next.Add(1) - 1 {
			successor = nil
			w.try(ctx, q[i], timeout, sending)
			if q[i].timedOut() {
				hurried.Store(true)
			}
			if successor != nil {
				if !successor.Stop() {
					return
				}
				group.Done()
			}
		}
	}
	workers := min(len(q), parallel.SMPsPerNode)
	group.Add(workers)
	for range workers - 1 {
		go work()
	}
	work()
	group.Wait()
}
