package capture

import (
	"encoding/binary"
	"time"

	"madsh/internal/file/spill"
)

// itemKind says whom an item of a hold is for.
type itemKind uint8

const (
	frameItem     itemKind = iota // the stream's reader
	abandonedItem                 // [Options.Abandoned]
	settledItem                   // [Options.Settled]
)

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

// hold is a queue of frames, kept in order behind one whose outcome is not known
// yet. What the stream tells its callbacks goes through it too, to come in its place.
type hold struct {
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

// mustTake reports whether the frame being read has to join the queue.
func (h *hold) mustTake() bool {
	return h.queue.Len() > 0 || h.answerTicket != nil || h.segmentTicket != nil
}

func (h *hold) pack(f *Frame, state itemState) []byte {
	h.written = h.packer.Pack(state.append(h.written[:0]), f)
	return h.written
}

// push adds an item for a callback.
func (h *hold) push(f *Frame, kind itemKind) { h.queue.Push(h.pack(f, itemState{kind: kind})) }

// take adds the frame being read.
func (h *hold) take(f *Frame) {
	const maxErrs = 4096
	state := itemState{awaitsAnswer: h.answerTicket != nil, awaitsSegment: h.segmentTicket != nil}
	if state.awaitsAnswer {
		state.earlier = *h.answerTicket
	}
	ticket := h.queue.Push(h.pack(f, state))
	if state.awaitsAnswer {
		*h.answerTicket = ticket
	}
	if state.awaitsSegment {
		*h.segmentTicket = ticket
	}
	h.answerTicket = nil
	h.segmentTicket = nil
	if f.Err != nil && len(h.errs) < maxErrs {
		h.errs[ticket] = f.Err
	}
}

func (h *hold) state(t spill.Ticket) itemState {
	h.queue.ReadStart(t, h.start[:])
	return parseState(h.start[:])
}

func (h *hold) setState(t spill.Ticket, state itemState) {
	h.queue.WriteStart(t, state.append(h.start[:0]))
	if t == h.blocker {
		h.blocker = 0
	}
}

// has reports whether an item is still held. Items leave only from the front.
func (h *hold) has(t spill.Ticket) bool { return h.queue.Len() > 0 && t >= h.queue.First() }

// settle gives a request's outcome to each sending of it.
func (h *hold) settle(t spill.Ticket, outcome Outcome) {
	for h.has(t) {
		state := h.state(t)
		state.awaitsAnswer = false
		state.outcome = outcome
		h.setState(t, state)
		t = state.earlier
	}
}

// release ends a segment's wait for the next, if it is still held.
func (h *hold) release(t spill.Ticket) {
	if h.has(t) {
		state := h.state(t)
		state.awaitsSegment = false
		h.setState(t, state)
	}
}

// read gives a held frame, whose bytes are good until the next read.
func (h *hold) read(t spill.Ticket, f *Frame) itemState {
	h.loaded = h.queue.Append(h.loaded[:0], t)
	h.packer.Unpack(h.loaded[min(stateSize, len(h.loaded)):], f)
	return parseState(h.loaded)
}

// replace puts a frame that was read back, with its changes.
func (h *hold) replace(t spill.Ticket, f *Frame, state itemState) {
	h.queue.Replace(t, h.pack(f, state))
	delete(h.errs, t)
}

// isBlocked reports whether the first item waits.
func (h *hold) isBlocked() bool {
	first := h.queue.First()
	if first == 0 || first == h.blocker {
		return first != 0
	}
	if state := h.state(first); !state.awaitsAnswer && !state.awaitsSegment {
		return false
	}
	var f Frame
	h.read(first, &f)
	h.blocker = first
	h.blockedSince = f.Time
	return true
}

// pop removes the first item, appends its bytes to a store, and returns the longer store.
func (h *hold) pop(f *Frame, store []byte) (itemKind, []byte) {
	first := h.queue.First()
	start := len(store)
	store = h.queue.Append(store, first)
	state := parseState(store[start:])
	h.packer.Unpack(store[min(start+stateSize, len(store)):], f)
	h.queue.Remove(first)
	if state.outcome != Answered {
		f.SetOutcome(state.outcome)
	}
	if err := h.errs[first]; err != nil {
		f.Err = err
		delete(h.errs, first)
	}
	return state.kind, store
}
