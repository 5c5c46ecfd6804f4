package capture

import (
	"fmt"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/turns"
)

// Options says how a [Stream] reads. With the zero Options, each frame is
// returned as soon as its source has it.
type Options struct {
	// Catalog finds attributes. Nil means [decode.Builtin].
	Catalog *decode.Catalog
	// Unanswered holds each request back, with the frames after it, until its
	// fate is known, so that [Frame.Unanswered] can be set.
	Unanswered bool
	// LookAhead holds each RMPP segment back until the next, so that the last
	// one of a transfer that never finishes can carry what there is of its message.
	LookAhead bool
	// Abandoned, if not nil, is given the last segment of a transfer that will
	// not finish, with its Message and Err, if that frame has already been returned.
	Abandoned func(*Frame)
	// Unpaired, if not nil, is true of the classes whose frames are of no interest.
	// The stream may then save the time of pairing them, and leave those fields unset.
	Unpaired func(decode.Class) bool
	// Patience is how long an answer or a segment is waited for, by the
	// capture's clock. Zero means a minute.
	Patience time.Duration
	// Live says that the source may keep the stream waiting. The capture's clock
	// then runs on, so that a request is let go on time though nothing more
	// comes, and no segment is held back for longer than a moment.
	Live bool
	// Idle, if not nil, is called when a Live stream has let frames go and waits again.
	Idle func()
}

// Stream is a [Source] that fills in the whole of each [Frame]: it finds the
// attribute, reassembles RMPP transfers and pairs responses with requests. Its
// memory is bounded whatever it reads.
type Stream struct {
	source     Source
	catalog    *decode.Catalog
	clock      clock
	hold       *hold
	pairing    pairing
	reassembly reassembly
	pump       *pump
	err        error
	keeper     keeper
	abandoned  func(*Frame)
	unpaired   func(decode.Class) bool
	kinds      [1 << kindBits]kind

	// The rest are for [Stream.NextBatch]. Reading guards the source, and examining the fields above.
	reading, examining *turns.Step
	batches            atomic.Int64
	sourceErr          error
	batch              *Batch
}

// NewStream returns a stream over a source, which it closes when it is closed.
func NewStream(source Source, options Options) *Stream {
	s := &Stream{source: source, catalog: options.Catalog, clock: clock{patience: options.Patience}, abandoned: options.Abandoned, unpaired: options.Unpaired}
	s.reading, s.examining = turns.New(), turns.New()
	if s.catalog == nil {
		s.catalog = decode.Builtin()
	}
	if s.clock.patience <= 0 {
		s.clock.patience = time.Minute
	}
	s.pairing.waiting = newTable[request]()
	s.reassembly = reassembly{open: newTable[transfer](), finished: newTable[finished](), pairing: &s.pairing}
	if s.abandoned != nil {
		s.reassembly.abandoned = s.abandon
	}
	if options.Unanswered || options.LookAhead {
		s.hold = newHold()
		s.reassembly.hold = s.hold
		if options.Unanswered {
			s.pairing.hold = s.hold
		}
		if options.Live {
			s.pump = &pump{source: source, idle: options.Idle, result: make(chan error, 1)}
		}
	}
	return s
}

// Next returns the next frame, in the source's order. Its bytes are good until
// the next call. If the source fails, every frame before the failure comes first.
func (s *Stream) Next(f *Frame) error {
	for {
		if held := s.hold.pop(&s.clock); held != nil {
			*f = held.Frame
			s.keeper.give(held)
			return nil
		}
		if s.err != nil {
			return s.err
		}
		if !s.read(f) {
			continue
		}
		s.take(f)
		if s.pairing.detach(); !s.hold.mustTake() {
			return nil
		}
		s.hold.push(s.keeper.keep(f))
	}
}

// Close closes the source. It may be called from another goroutine.
func (s *Stream) Close() error { return s.source.Close() }

// read takes a frame from the source. It is false at the end, and when time has passed without one.
func (s *Stream) read(f *Frame) bool {
	var err error
	if s.pump == nil || s.hold.len() == 0 && !s.pump.reading {
		*f = Frame{}
		err = s.source.Next(f)
	} else {
		var waited time.Duration
		if waited, err = s.pump.next(f); waited > 0 {
			s.clock.set(s.clock.now.Add(waited))
			s.reassembly.expire(&s.clock)
			s.reassembly.releaseAll()
			return false
		}
	}
	if err != nil {
		s.end(err)
	}
	return err == nil
}

// end settles all that still waits when the source has no more.
func (s *Stream) end(err error) {
	s.err = err
	if snapshot, ok := s.source.(*Snapshot); ok && snapshot.end.After(s.clock.now) {
		s.clock.set(snapshot.end)
	}
	s.reassembly.finish()
	s.pairing.finish(s.clock.now)
}

// takeAny is the long way of [Stream.take].
func (s *Stream) takeAny(f *Frame) {
	given := f.Err
	f.Err = nil
	if s.examine(f); given != nil {
		f.Err = joinErrors(given, f.Err)
	}
}

func (s *Stream) examine(f *Frame) {
	m := f.MAD
	if len(m) < decode.Size {
		f.Err = snapped(len(m))
		if len(m) < decode.HeaderSize {
			return
		}
	}
	f.Attribute = s.catalog.Of(m)
	if isRedirect(m) && m.BaseVersion() == 1 {
		// Whatever was asked for, the answer is where to ask instead.
		const classPortInfo = 1
		f.Attribute = s.catalog.ByID(m.Class(), classPortInfo)
	}
	if !mayBeRMPP(m) {
		s.whole(f)
		return
	}
	switch h := m.RMPP(); {
	case !h.Active || isUnsegmented(h):
		s.whole(f)
	case h.Version != 1:
		f.Err = fmt.Errorf("bad RMPP header: version %d", h.Version)
	case isControl(h):
		s.reassembly.control(f, h)
	case h.Type == decode.RMPPData:
		s.reassembly.segment(f, h)
	default:
		f.Err = fmt.Errorf("bad RMPP header: type %d", h.Type)
	}
}

// whole pairs a frame that is all of its message.
func (s *Stream) whole(f *Frame) {
	m := f.MAD
	f.Message = m
	if m.IsTable() && m.BaseVersion() == 1 && !isRedirect(m) && len(m) >= m.Class().DataOffset() {
		f.Message, f.Err = unsegmentedTable(m)
	}
	if !s.pairs(m.Class()) {
		return
	}
	if f.IsResponse() {
		s.pairing.answer(f)
	}
	if f.IsRequest() {
		s.pairing.ask(f)
	}
}

// pairs reports whether a class's MADs are paired. The SA's always are, since that tells a table from one sent again.
func (s *Stream) pairs(class decode.Class) bool {
	return s.unpaired == nil || class == decode.ClassSA || !s.unpaired(class)
}

// pump reads a source on another goroutine, so that a wait for it can time out.
type pump struct {
	source  Source
	idle    func()
	frame   Frame
	result  chan error
	reading bool
}

// next returns a frame, or the time that it waited in vain.
func (p *pump) next(f *Frame) (time.Duration, error) {
	const limit = 50 * time.Millisecond
	if !p.reading {
		p.reading, p.frame = true, Frame{}
		go func() { p.result <- p.source.Next(&p.frame) }()
	} else if p.idle != nil {
		p.idle()
	}
	select {
	case err := <-p.result:
		p.reading, *f = false, p.frame
		return 0, err
	case <-time.After(limit):
		return limit, nil
	}
}
