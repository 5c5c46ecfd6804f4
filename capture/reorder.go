package capture

import (
	"encoding/binary"
	"time"

	"madsh/internal/file/spill"
)

// itemKind says whom an item of a reorder queue is for.
type itemKind uint8

const (
	frameItem     itemKind = iota // the stream's reader
	abandonedItem                 // [Options.Abandoned]
	settledItem                   // [Options.Settled]
)

// item is a frame, or a queued call to a callback.
type item struct {
	frame *Frame
	kind  itemKind
}

// itemState is the start of an item's record, which changes while it is held. The packed frame follows it.
type itemState struct {
	kind                        itemKind
	awaitsAnswer, awaitsSegment bool
	outcome                     Outcome
	// earlier is the previous sending of the same request.
	earlier spill.Ticket
}

const stateSize = 11

func (s itemState) append(b []byte) []byte {
	var waits byte
	if s.awaitsAnswer {
		waits |= 1
	}
	if s.awaitsSegment {
		waits |= 2
	}
	return binary.LittleEndian.AppendUint64(append(b, byte(s.kind), waits, byte(s.outcome)), uint64(s.earlier))
}

func parseState(b []byte) itemState {
	if len(b) < stateSize {
		return itemState{}
	}
	return itemState{
		kind: itemKind(b[0]), awaitsAnswer: b[1]&1 != 0, awaitsSegment: b[1]&2 != 0, outcome: Outcome(b[2]),
		earlier: spill.Ticket(binary.LittleEndian.Uint64(b[3:])),
	}
}

// reorderQueue keeps frames in order behind one whose outcome is not known yet.
// Calls to the stream's callbacks are queued in it too, so that they keep their order among the frames.
type reorderQueue struct {
	// front has the first items, and queue those that came when there was no room there.
	front  front
	queue  spill.Queue
	packer Packer
	// answerTicket and segmentTicket, if not nil, make the frame being read wait, and are given its ticket.
	answerTicket, segmentTicket *spill.Ticket
	// blocker is the first item if that is known to wait, and blockedSince its time.
	blocker      spill.Ticket
	blockedSince time.Time
	// errs keeps the first few errors as they are, since packing keeps little more than their text.
	errs map[spill.Ticket]error
	// written and loaded are the memory of the last record of each sort.
	written, loaded []byte
	start           [stateSize]byte
}

func (q *reorderQueue) len() int { return q.front.len() + q.queue.Len() }

// size returns the bytes that the items take.
func (q *reorderQueue) size() int64 { return int64(q.front.bytes) + q.queue.Size() }

// first returns the first item's ticket, or zero.
func (q *reorderQueue) first() spill.Ticket {
	if q.front.len() > 0 {
		return frontTicket(q.front.first)
	}
	return q.queue.First()
}

// mustTake reports whether the frame being read has to join the queue.
func (q *reorderQueue) mustTake() bool {
	return q.len() > 0 || q.answerTicket != nil || q.segmentTicket != nil
}

func (q *reorderQueue) pack(f *Frame, state itemState) []byte {
	q.written = q.packer.Pack(state.append(q.written[:0]), f)
	return q.written
}

func (q *reorderQueue) add(f *Frame, state itemState) spill.Ticket {
	if q.queue.Len() == 0 {
		if ticket := q.front.add(f, state); ticket != 0 {
			return ticket
		}
	}
	return q.queue.Push(q.pack(f, state))
}

// push adds a copy of a frame, for a callback.
func (q *reorderQueue) push(f *Frame, kind itemKind) {
	if ticket := q.add(f, itemState{kind: kind}); ticket < 0 {
		q.front.set(q.front.item(ticket), f)
	}
}

// take adds the frame being read, which it may borrow until [front.detach] is called.
func (q *reorderQueue) take(f *Frame) {
	const maxErrs = 4096
	state := itemState{awaitsAnswer: q.answerTicket != nil, awaitsSegment: q.segmentTicket != nil}
	if state.awaitsAnswer {
		state.earlier = *q.answerTicket
	}
	ticket := q.add(f, state)
	if state.awaitsAnswer {
		*q.answerTicket = ticket
	}
	if state.awaitsSegment {
		*q.segmentTicket = ticket
	}
	q.answerTicket = nil
	q.segmentTicket = nil
	if f.Err != nil && ticket > 0 && len(q.errs) < maxErrs {
		q.errs[ticket] = f.Err
	}
}

func (q *reorderQueue) state(t spill.Ticket) itemState {
	if t < 0 {
		return q.front.item(t).state
	}
	q.queue.ReadStart(t, q.start[:])
	return parseState(q.start[:])
}

func (q *reorderQueue) setState(t spill.Ticket, state itemState) {
	if t < 0 {
		q.front.item(t).state = state
	} else {
		q.queue.WriteStart(t, state.append(q.start[:0]))
	}
	if t == q.blocker {
		q.blocker = 0
	}
}

// has reports whether an item is still held. Items leave only from the front.
func (q *reorderQueue) has(t spill.Ticket) bool {
	return q.front.has(t) || q.queue.Len() > 0 && t >= q.queue.First()
}

// settle gives a request's outcome to each sending of it.
func (q *reorderQueue) settle(t spill.Ticket, outcome Outcome) {
	for q.has(t) {
		state := q.state(t)
		state.awaitsAnswer = false
		state.outcome = outcome
		q.setState(t, state)
		t = state.earlier
	}
}

// release ends a segment's wait for the next, if it is still held.
func (q *reorderQueue) release(t spill.Ticket) {
	if q.has(t) {
		state := q.state(t)
		state.awaitsSegment = false
		q.setState(t, state)
	}
}

// read gives a held frame, whose bytes are good until the next read.
func (q *reorderQueue) read(t spill.Ticket, f *Frame) itemState {
	if t < 0 {
		item := q.front.item(t)
		*f = *item.frame
		return item.state
	}
	q.loaded = q.queue.Append(q.loaded[:0], t)
	q.packer.Unpack(q.loaded[min(stateSize, len(q.loaded)):], f)
	return parseState(q.loaded)
}

// replace puts a frame that was read back, with its changes.
func (q *reorderQueue) replace(t spill.Ticket, f *Frame, state itemState) {
	if t < 0 {
		q.front.set(q.front.item(t), f)
		return
	}
	q.queue.Replace(t, q.pack(f, state))
	delete(q.errs, t)
}

// isBlocked reports whether the first item waits.
func (q *reorderQueue) isBlocked() bool {
	first := q.first()
	if first == 0 || first == q.blocker {
		return first != 0
	}
	if state := q.state(first); !state.awaitsAnswer && !state.awaitsSegment {
		return false
	}
	var f Frame
	q.read(first, &f)
	q.blocker = first
	q.blockedSince = f.Time
	return true
}

// pop removes the first item. It returns a frame that was borrowed as it is. Any other it
// copies to a spare frame, appending its bytes to a store. It also returns the longer store.
func (q *reorderQueue) pop(spare *Frame, store []byte) (item, []byte) {
	var f *Frame
	var state itemState
	if q.front.len() > 0 {
		f, state, store = q.front.pop(spare, store)
	} else {
		f = spare
		state, store = q.popSpilled(f, store)
	}
	if state.outcome != Answered {
		f.SetOutcome(state.outcome)
	}
	return item{f, state.kind}, store
}

func (q *reorderQueue) popSpilled(f *Frame, store []byte) (itemState, []byte) {
	first := q.queue.First()
	start := len(store)
	store = q.queue.Append(store, first)
	q.packer.Unpack(store[min(start+stateSize, len(store)):], f)
	q.queue.Remove(first)
	if err := q.errs[first]; err != nil {
		f.Err = err
		delete(q.errs, first)
	}
	return parseState(store[start:]), store
}
