package umad

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"madsh/decode"
)

const (
	// SMPs have no flow control: a switch drops what it cannot queue.
	smpsToOneNode = 2
	// Other MADs queue, but the same small processor answers them.
	gmpsToOneNode = 4

	smallestWindow = 4
	// A request several round trips old is lost or slow, and no longer in any
	// switch's queue, so a dead node does not hold up the rest.
	overdueTrips                  = 8
	soonestOverdue, latestOverdue = 10 * time.Millisecond, 50 * time.Millisecond
)

// lane names the requests that share one node's limit.
type lane struct {
	node  decode.GUID
	route string
	lid   decode.LID
	width int // the most in flight, or 0 for no limit
}

func laneOf(m Message, node decode.GUID) lane {
	l := lane{node: node, width: gmpsToOneNode}
	switch class := m.MAD.Class(); {
	case class == decode.ClassSA:
		return lane{}
	case class.IsSMP():
		l.width = smpsToOneNode
	}
	if node == 0 {
		l.lid = m.Peer.LID
		l.route = string(m.MAD.Route())
	}
	return l
}

// place is one request's turn. A sweep takes tens of thousands, so places and
// lane states that have ended are used again.
type place struct {
	lane      *laneState
	admitted  chan struct{} // made only if the request has to wait
	epoch     int
	patience  time.Duration // until it is overdue
	inFlight  bool
	isOverdue bool
	withdrawn bool
}

type laneState struct {
	lane
	holders int // in flight, or waiting only for the window
	queue   []*place
}

// window admits requests in order: first to their node's lane, then to an
// overall window that doubles each round trip until a timeout halves it, and
// from then on grows by one.
type window struct {
	mu               sync.Mutex
	limit            int
	size, threshold  float64
	epoch            int // counts the halvings, so that one burst of losses causes one
	inFlight, recent int
	roundTrip        time.Duration // smoothed
	lanes            map[lane]*laneState
	ready            []*place
	sparePlaces      spares[place]
	spareLanes       spares[laneState]
}

// spares holds values that can be used again. Its owner guards it.
type spares[T any] []*T

func (s *spares[T]) put(v *T) { *s = append(*s, v) }

// take returns a used value, or else a zero one.
func (s *spares[T]) take() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	v := (*s)[last]
	*s = (*s)[:last]
	return v
}

func (w *window) setLimit(limit int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lanes == nil {
		w.lanes = map[lane]*laneState{}
		w.roundTrip = latestOverdue / overdueTrips
	}
	if limit != w.limit {
		w.limit = limit
		w.size = smallestWindow
		w.threshold = float64(limit)
		w.admit()
	}
}

func (w *window) enter(ctx context.Context, l lane) (*place, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w.mu.Lock()
	state := w.lanes[l]
	if state == nil {
		state = w.spareLanes.take()
		state.lane, w.lanes[l] = l, state
	}
	p := w.sparePlaces.take()
	*p = place{lane: state}
	if l.width != 0 && state.holders >= l.width {
		state.queue = append(state.queue, p)
	} else {
		state.holders++
		w.ready = append(w.ready, p)
		w.admit()
	}
	if p.inFlight {
		w.mu.Unlock()
		return p, nil
	}
	p.admitted = make(chan struct{})
	w.mu.Unlock()

	select {
	case <-p.admitted:
		return p, nil
	case <-ctx.Done():
		w.leave(p, 0, ctx.Err())
		return nil, ctx.Err()
	}
}

// overdue stops counting a request against the window's size. It still counts
// against its lane and the limit.
func (w *window) overdue(p *place) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.isOverdue = true
	w.recent--
	w.admit()
}

// leave ends a request's turn, with how it went.
func (w *window) leave(p *place, roundTrip time.Duration, outcome error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !p.inFlight {
		// It is dropped when it comes to the head of the queue.
		p.withdrawn = true
		return
	}
	if roundTrip > 0 {
		w.roundTrip += (roundTrip - w.roundTrip) / 8
	}
	switch {
	case outcome == nil && len(w.ready) == 0:
		// Only a window that holds requests back has shown that it could be larger.
	case outcome == nil && w.size < w.threshold:
		w.size++
	case outcome == nil:
		w.size = min(w.size+1/w.size, float64(max(w.limit, smallestWindow)))
	case errors.Is(outcome, ErrTimeout) && p.epoch == w.epoch:
		w.epoch++
		w.size = max(w.size/2, smallestWindow)
		w.threshold = w.size
	}
	w.inFlight--
	if !p.isOverdue {
		w.recent--
	}
	w.releaseLane(p.lane)
	w.sparePlaces.put(p)
	w.admit()
}

func (w *window) releaseLane(state *laneState) {
	if len(state.queue) > 0 {
		w.ready = append(w.ready, state.queue[0])
		state.queue = state.queue[1:]
	} else if state.holders--; state.holders == 0 {
		delete(w.lanes, state.lane)
		w.spareLanes.put(state)
	}
}

func (w *window) admit() {
	for len(w.ready) > 0 {
		p := w.ready[0]
		if !p.withdrawn && (w.inFlight >= w.limit || w.recent >= int(w.size)) {
			return
		}
		if len(w.ready) == 1 {
			w.ready = slices.Delete(w.ready, 0, 1) // keeps the array
		} else {
			w.ready = w.ready[1:]
		}
		if p.withdrawn {
			w.releaseLane(p.lane)
			continue
		}
		p.inFlight = true
		p.epoch = w.epoch
		p.patience = min(max(overdueTrips*w.roundTrip, soonestOverdue), latestOverdue)
		w.inFlight++
		w.recent++
		if p.admitted != nil {
			close(p.admitted)
		}
	}
}
