package capture

const (
	// maxHeld is how many frames, and maxHeldBytes how many bytes of them, a stream holds back.
	maxHeld      = 16384
	maxHeldBytes = 32 << 20
	// maxLookAhead is how many frames may wait behind a segment.
	maxLookAhead = 2048
)

// ticket is a frame's place in the order of all frames that were ever held, from 1.
type ticket uint64

// waits says what keeps a frame in a hold.
type waits struct {
	// earlier is the previous sending of the same request.
	earlier                     ticket
	awaitsAnswer, awaitsSegment bool
}

func (w *waits) isWaiting() bool { return w.awaitsAnswer || w.awaitsSegment }

// hold is a queue of frames, kept in order behind one whose fate is not known yet.
// A nil hold holds nothing.
type hold struct {
	ring       []*keptFrame // its length is a power of two
	head, tail ticket
	bytes      int
	// next is what the frame being read will wait for, once it is pushed.
	next waits
}

func newHold() *hold { return &hold{ring: make([]*keptFrame, 16), head: 1, tail: 1} }

func (h *hold) len() int { return int(h.tail - h.head) }

func (h *hold) slot(t ticket) **keptFrame { return &h.ring[int(t)&(len(h.ring)-1)] }

// at returns a frame that is still held, or nil.
func (h *hold) at(t ticket) *keptFrame {
	if h == nil || t < h.head || t >= h.tail {
		return nil
	}
	return *h.slot(t)
}

// awaitAnswer makes the frame being read wait for [hold.settle].
func (h *hold) awaitAnswer(earlier ticket) ticket {
	h.next.awaitsAnswer, h.next.earlier = true, earlier
	return h.tail
}

// awaitSegment makes the frame being read wait for the next of its transfer.
func (h *hold) awaitSegment() ticket {
	if h == nil {
		return 0
	}
	h.next.awaitsSegment = true
	return h.tail
}

// settle gives a request's fate to each sending of it.
func (h *hold) settle(t ticket, unanswered, cutOff bool) {
	for f := h.at(t); f != nil; f = h.at(f.earlier) {
		if f.awaitsAnswer {
			f.awaitsAnswer, f.Unanswered, f.CutOff = false, unanswered, f.CutOff || cutOff
		}
	}
}

// mustTake reports whether the frame being read has to join the queue.
func (h *hold) mustTake() bool {
	return h != nil && (h.head != h.tail || h.next.isWaiting())
}

func (h *hold) push(f *keptFrame) {
	if h.len() == len(h.ring) {
		old := *h
		h.ring = make([]*keptFrame, 2*len(h.ring))
		for t := h.head; t < h.tail; t++ {
			*h.slot(t) = *old.slot(t)
		}
	}
	*h.slot(h.tail), f.waits, h.next = f, h.next, waits{}
	f.weight = len(f.Record.Data) + len(f.Record.Comment) + len(f.Asked) + max(len(f.MAD), len(f.Message))
	h.bytes += f.weight
	h.tail++
}

// mayPop is a quick look at a hold that is not empty. If it is false, [hold.pop] gives nil.
func (h *hold) mayPop(c *clock) bool {
	first := *h.slot(h.head)
	return !first.isWaiting() || h.len() >= maxLookAhead || h.bytes >= maxHeldBytes || c.mayBeOver(&first.Time)
}

// pop returns the first frame, if its fate is known or it can wait no longer, and otherwise nil.
func (h *hold) pop(c *clock) *keptFrame {
	if h == nil || h.head == h.tail {
		return nil
	}
	slot := h.slot(h.head)
	first := *slot
	if first.isWaiting() {
		limit := maxHeld
		if !first.awaitsAnswer {
			limit = maxLookAhead
		}
		if h.len() < limit && h.bytes < maxHeldBytes && !c.isOver(&first.Time) {
			return nil
		}
		first.Unanswered = first.awaitsAnswer
	}
	*slot = nil
	h.bytes -= first.weight
	h.head++
	return first
}

// adopt counts the message that a held frame has just been given.
func (h *hold) adopt(f *keptFrame) {
	f.weight += cap(f.Message)
	h.bytes += cap(f.Message)
}

// detach copies the frames that still lie in a batch, which is about to be handed out.
func (h *hold) detach(k *keeper) {
	if h == nil {
		return
	}
	for t := h.tail - 1; t >= h.head && h.at(t).memory == nil; t-- {
		f := h.at(t)
		kept := k.keep(&f.Frame)
		*h.slot(t), kept.waits, kept.weight = kept, f.waits, f.weight
	}
}
