package capture

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"madsh/decode"
)

// Outcome is what became of a request. The rules in this file alone decide it.
type Outcome uint8

// The outcomes.
const (
	Answered   Outcome = iota
	Unanswered         // its sender waited in vain
	CutOff             // the capture ends too soon to tell
	NotJudged          // it was given up at one of the [Limits]
)

// String returns the outcome as results spell it, such as "not judged".
func (o Outcome) String() string {
	return [...]string{"answered", "unanswered", "cut off", "not judged"}[min(o, NotJudged)]
}

// Outcome returns what became of the request that the frame is. It needs [Options.Unanswered].
func (f *Frame) Outcome() Outcome {
	switch {
	case f.NotJudged:
		return NotJudged
	case f.Unanswered && f.CutOff:
		return CutOff
	case f.Unanswered:
		return Unanswered
	}
	return Answered
}

// SetOutcome sets the fields that [Frame.Outcome] reads.
func (f *Frame) SetOutcome(o Outcome) {
	f.Unanswered = o == Unanswered || o == CutOff
	f.CutOff = o == CutOff
	f.NotJudged = o == NotJudged
}

// Limits bound what a stream keeps. A zero field means its default.
type Limits struct {
	// Requests is how many may wait for an answer at once: 1,250,000.
	Requests int
	// HeldBytes is the size of the frames that may be held back: 4 GiB. Past a
	// quarter of it, a request is waited for no longer than [Options.Timeout].
	HeldBytes int64
	// Transfers is how many RMPP transfers may be under way at once: 4,096.
	Transfers int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Requests:  cmp.Or(l.Requests, 1_250_000),
		HeldBytes: cmp.Or(l.HeldBytes, 4<<30),
		Transfers: cmp.Or(l.Transfers, 4096),
	}
}

// Gaps counts what a stream's limits have kept it from judging rightly.
type Gaps struct {
	// Requests and Transfers are how many were [NotJudged].
	Requests, Transfers int
	// Late is how many requests were called [Unanswered] after [Options.Timeout], and then answered.
	Late int
}

const (
	// extendedWait is how long an answer may take after a CM MRA has asked for more time.
	extendedWait = 3 * time.Minute
	// minGrace is the least silence at a capture's end that means no answer.
	minGrace = 100 * time.Millisecond
)

// isOverdue reports whether a request has been waited for long enough, counting from a time.
func (r *request) isOverdue(c *clock, since time.Time) bool {
	return c.isOver(since) && (!r.isExtended || c.now.Sub(r.latest) >= extendedWait)
}

// expire calls the requests unanswered whose time is up. That is only for a
// reader who cannot wait for the capture's end, since an answer may yet come.
func (p *pairing) expire(c *clock) {
	for r := p.waiting.oldest(); r != nil && c.isOver(r.queued); r = p.waiting.oldest() {
		if r.isOverdue(c, r.latest) {
			p.giveUp(r, Unanswered)
			continue
		}
		p.waiting.remove(r)
		r.queued = c.now
		p.waiting.add(r)
	}
	for r := p.settled.oldest(); r != nil && c.now.Sub(r.latest) >= reuseAfter+extendedWait; r = p.settled.oldest() {
		p.settled.remove(r)
	}
}

// makeRoom forgets a request if there are too many: one whose outcome is known, if there is any.
func (p *pairing) makeRoom() {
	if p.waiting.len()+p.settled.len() < p.limit {
		return
	}
	if r := p.waiting.oldest(); r != nil && p.settled.len() == 0 {
		p.giveUp(r, NotJudged)
	}
	if r := p.settled.oldest(); r != nil {
		p.settled.remove(r)
	}
}

// giveUp stops waiting for a request. It is remembered, in case an answer comes after all.
func (p *pairing) giveUp(r *request, outcome Outcome) {
	p.waiting.remove(r)
	p.settle(r, outcome)
	p.settled.add(r)
}

// settle makes a request's outcome known.
func (p *pairing) settle(r *request, outcome Outcome) {
	if r.log.TimedOut {
		outcome = Unanswered
	} else if r.log.IsLogged && outcome == Unanswered {
		outcome = CutOff
	}
	r.outcome = outcome
	p.reorder.settle(r.held, outcome)
	r.held = 0
	if outcome == NotJudged {
		p.gaps.Requests++
	}
	if outcome != Answered && p.announces {
		p.verdict = Frame{Number: r.number}
		p.verdict.SetOutcome(outcome)
		p.reorder.push(&p.verdict, settledItem)
	}
}

// finish judges the requests that still wait when the capture ends.
func (p *pairing) finish(end time.Time) {
	questions := make([]uint64, 0, p.waiting.len())
	for r := range p.waiting.all() {
		if r.retries == 0 {
			questions = append(questions, r.question())
		}
	}
	slices.Sort(questions)
	for r := p.waiting.oldest(); r != nil; r = p.waiting.oldest() {
		p.waiting.remove(r)
		if p.hasTimedOut(r, end.Sub(r.latest), questions) {
			p.settle(r, Unanswered)
		} else {
			p.settle(r, CutOff)
		}
	}
}

// hasTimedOut reports whether the silence after a request means something. It does once it is far longer
// than any answer has taken, or if the sender has tried again: with the same TID, or twice with new ones.
func (p *pairing) hasTimedOut(r *request, silence time.Duration, questions []uint64) bool {
	if r.isExtended {
		return silence >= extendedWait
	}
	if r.retries > 0 || silence >= p.grace(r.key.class) {
		return true
	}
	if r.size < decode.Size || p.slowest[r.key.class] >= minGrace {
		return false // equal questions may differ in what was snapped, or all be in a slow agent's queue
	}
	const tries = 3
	question := r.question()
	first, _ := slices.BinarySearch(questions, question)
	return first+tries <= len(questions) && questions[first+tries-1] == question
}

// question is a hash of who asks whom for what, without the TID.
func (r *request) question() uint64 {
	key := r.key
	key.tid = decode.TID(maphash.Bytes(seed, r.mad()[attributeOffset:]))
	return maphash.Comparable(seed, key)
}

// grace is how long a capture must go on after a request for silence to mean something.
func (p *pairing) grace(class decode.Class) time.Duration {
	// A connection is accepted by a program, whose speed says nothing of the next one's.
	if p.slowest[class] == 0 || class == decode.ClassCM {
		return time.Second
	}
	return max(minGrace, min(10*p.slowest[class], p.slowest[class]+time.Second))
}

// unblock ends the wait of the first frame that is held, if that can go on no longer, and reports whether it did.
func (s *Stream) unblock() bool {
	size := s.reorder.size()
	isFull := size > s.limits.HeldBytes
	cannotWait := s.clock.usesTimeouts() || size > s.limits.HeldBytes/4
	if !isFull && (!cannotWait || !s.clock.isOver(s.reorder.blockedSince)) {
		return false
	}
	var f Frame
	ticket := s.reorder.first()
	var key exchange
	state := s.reorder.read(ticket, &f)
	key.set(&f)
	if state.awaitsAnswer {
		r := s.pairing.waiting.exact(&key)
		switch {
		case r == nil: // the temporary file has failed
			return false
		case r.isOverdue(&s.clock, f.Time):
			s.pairing.giveUp(r, Unanswered)
		case isFull:
			s.pairing.giveUp(r, NotJudged)
		default:
			return false
		}
		return true
	}
	key.response = f.MAD.IsResponse()
	if e := s.reassembly.open.exact(&key); e != nil && isFull {
		s.reassembly.giveUp(e, "too many MADs came between its segments", NotJudged)
	} else {
		s.reorder.release(ticket)
	}
	return true
}
