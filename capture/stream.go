package capture

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"madsh/decode"
	"madsh/internal/file/spill"
)

// Options says how a [Stream] reads. With the zero Options, each frame is
// returned as soon as its source has it.
type Options struct {
	// Catalog finds attributes. Nil means [decode.Builtin].
	Catalog *decode.Catalog
	// Unanswered holds each request back, with the frames after it, until its
	// outcome is known, so that [Frame.Outcome] is good.
	Unanswered bool
	// Preview, if not nil, is a second source of the same frames, such as the same file opened again. The stream
	// reads it first, and then need hold no request back for Unanswered. It closes it too. It must not be Live.
	Preview Source
	// Settled, if not nil, is told of each request that is not [Answered], by the number of its
	// first frame, after that frame has been returned. It needs no frame to be held back.
	Settled func(request int, outcome Outcome)
	// LookAhead holds each RMPP segment back until the next, so that the last
	// one of a transfer that never finishes can carry what there is of its message.
	LookAhead bool
	// Abandoned, if not nil, is given the last segment of a transfer that will
	// not finish, with its Message and Err, if that frame has already been returned.
	Abandoned func(*Frame)
	// Timeout is how long a segment is waited for, by the capture's clock. Zero means a minute.
	// An answer is waited for until the capture ends, and only this long if the source is Live.
	Timeout time.Duration
	// Live says that the source may keep the stream waiting. The capture's clock
	// then runs on, so that a request is let go on time though nothing more
	// comes, and no segment is held back for longer than a moment.
	Live bool
	// Piped says that a Live source may be a file in a pipe. It is read
	// as a file is, until it has kept the stream waiting for the Timeout.
	Piped bool
	// HoldInSilence keeps segments held back, for the Timeout, though a Live source is silent.
	HoldInSilence bool
	// PortsApart reads each port and direction as a capture of its own: a MAD that
	// two of them show gets no [Frame.SameAs], and is paired at each.
	PortsApart bool
	Limits     Limits
	// Idle, if not nil, is called when a Live stream has let frames go and waits again.
	Idle func()
}

// Stream is a [Source] that fills in the whole of each [Frame]: it finds the
// attribute, reassembles RMPP transfers and pairs responses with requests. Its
// memory is bounded whatever it reads: what does not fit waits in a temporary file.
type Stream struct {
	source     Source
	options    Options
	limits     Limits
	clock      clock
	reorder    reorderQueue
	sightings  sightings
	pairing    pairing
	reassembly reassembly
	gaps       Gaps
	pump       *pump
	err        error
	// store has the bytes of the last frame that left the reorder queue.
	store []byte

	// The rest are for [Stream.NextBatch]. Reading guards the source, and examining the fields above.
	reading, examining sync.Mutex
	batches            int
	sourceErr          error
}

// NewStream returns a stream over a source, which it closes when it is closed.
func NewStream(source Source, options Options) *Stream {
	if options.Catalog == nil {
		options.Catalog = decode.Builtin()
	}
	if options.Timeout <= 0 {
		options.Timeout = time.Minute
	}
	s := &Stream{
		source: source, options: options, limits: options.Limits.withDefaults(),
		clock:     clock{timeout: options.Timeout, isLive: options.Live && !options.Piped},
		reorder:   reorderQueue{errs: map[spill.Ticket]error{}},
		sightings: sightings{first: 1, end: 1, twins: map[[2]string]bool{}, portsApart: options.PortsApart},
	}
	s.pairing = pairing{
		waiting: newRequests(s.limits.Requests), settled: newRequests(s.limits.Requests), limit: s.limits.Requests,
		reorder: &s.reorder, holds: options.Unanswered, gaps: &s.gaps, sightings: &s.sightings,
		// Whoever reads, the same items then fill the reorder queue, and it reaches its limit at the same frame.
		announces: options.Settled != nil || options.Unanswered,
	}
	s.reassembly = reassembly{
		open: newTable[transfer](), finished: newTable[finished](), limit: s.limits.Transfers, pairing: &s.pairing,
		reorder: &s.reorder, holds: options.Unanswered || options.LookAhead,
		announces: options.Abandoned != nil, gaps: &s.gaps,
	}
	if options.Preview != nil {
		s.pairing.preview = newPreview(source, options)
		s.source = s.pairing.preview
	}
	if options.Live {
		s.pump = &pump{source: source, idle: options.Idle, result: make(chan error, 1)}
	}
	return s
}

// Next returns the next frame, in the source's order. Its bytes are good until
// the next call. If the source fails, every frame before the failure comes first.
func (s *Stream) Next(f *Frame) error {
	for {
		if err := s.failure(); err != nil {
			return err
		}
		if s.canPop() {
			var first item
			first, s.store = s.reorder.pop(f, s.store[:0])
			if s.failure() == nil && !s.announce(f, first.kind) {
				return nil
			}
			continue
		}
		if s.err != nil {
			return cmp.Or(s.failure(), s.err)
		}
		if !s.read(f) {
			continue
		}
		s.take(f)
		if !s.reorder.mustTake() {
			return s.failure()
		}
		s.reorder.take(f)
		s.reorder.front.detach()
	}
}

// canPop reports whether the reorder queue has a first item that need wait no longer.
func (s *Stream) canPop() bool {
	for s.reorder.isBlocked() {
		if !s.unblock() {
			return false
		}
	}
	return s.reorder.len() > 0
}

// announce gives an item to its callback, and reports whether it was for one.
func (s *Stream) announce(f *Frame, kind itemKind) bool {
	switch kind {
	case abandonedItem:
		s.options.Abandoned(f)
	case settledItem:
		if s.options.Settled != nil {
			s.options.Settled(f.Number, f.Outcome())
		}
	case frameItem:
		return false
	}
	return true
}

// failure returns the error of a temporary file, after which no outcome can be trusted.
func (s *Stream) failure() error {
	if err := s.reorder.queue.Err(); err != nil {
		return err
	}
	if err := s.pairing.waiting.queue.Err(); err != nil {
		return err
	}
	return s.pairing.settled.queue.Err()
}

// Gaps returns what has not been judged so far. It must not be called while the stream is being read.
func (s *Stream) Gaps() Gaps { return s.gaps }

// Release frees the stream's temporary files at once, which the garbage collector
// otherwise does. The stream must not be read during the call, or after it.
func (s *Stream) Release() {
	s.reorder.queue.Close()
	s.pairing.waiting.queue.Close()
	s.pairing.settled.queue.Close()
}

// Close closes the source. It may be called from another goroutine.
func (s *Stream) Close() error { return s.source.Close() }

// read takes a frame from the source. It is false at the end, and when time has passed without one.
func (s *Stream) read(f *Frame) bool {
	var err error
	isAwaited := s.reorder.len() > 0 || s.pairing.announces && s.pairing.waiting.len()+s.reassembly.open.len() > 0
	if s.pump == nil || !isAwaited && !s.pump.reading {
		*f = Frame{}
		err = s.source.Next(f)
	} else {
		var waited time.Duration
		start := time.Now()
		waited, err = s.pump.next(f)
		s.clock.stalled += time.Since(start)
		if waited > 0 {
			s.advance(s.clock.now.Add(waited))
			if !s.options.HoldInSilence {
				s.reassembly.releaseAll()
			}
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
	source := s.source
	if s.pairing.preview != nil {
		source = s.pairing.preview.source
	}
	if snapshot, ok := source.(*Snapshot); ok && snapshot.end.After(s.clock.now) {
		s.clock.now = snapshot.end
	}
	s.reassembly.finish(s.clock.now)
	s.pairing.finish(s.clock.now)
}

// advance sets the capture's time, and ends the waits that have run out by then.
func (s *Stream) advance(now time.Time) {
	s.clock.now = now
	s.reassembly.expire(&s.clock)
	if s.clock.usesTimeouts() {
		s.pairing.expire(&s.clock)
	}
}

// take fills in the rest of a frame that the source has given.
func (s *Stream) take(f *Frame) {
	s.advance(f.Time)
	f.given = f.Err
	f.Err = nil
	s.examine(f)
	if f.given != nil {
		f.Err = joinErrors(f.given, f.Err)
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
	f.Attribute = s.options.Catalog.Of(m)
	if m.IsRedirect() && m.BaseVersion() == 1 {
		// Whatever was asked for, the answer is where to ask instead.
		const classPortInfo = 1
		f.Attribute = s.options.Catalog.ByID(m.Class(), classPortInfo)
	}
	if f.Time.IsZero() {
		s.place(f) // without times, nothing tells a second sighting from a second sending
		return
	}
	first, isNew := s.sightings.see(f)
	if isNew {
		s.place(f)
		first.transfer = f.Transfer
		return
	}
	f.SameAs = first.number
	f.Duplicate = true
	f.Transfer = first.transfer
	if h := m.RMPP(); !h.Active || isUnsegmented(h) {
		f.setWhole()
	}
	s.pairing.seeAgain(f, time.Unix(0, first.time))
}

// place pairs a frame, or adds it to its transfer.
func (s *Stream) place(f *Frame) {
	switch h := f.MAD.RMPP(); {
	case !h.Active || isUnsegmented(h):
		f.setWhole()
		if f.IsResponse() {
			s.pairing.answer(f)
		}
		s.pairing.askIfRequest(f)
	case h.Version != 1:
		f.Err = fmt.Errorf("bad RMPP header: version %d", h.Version)
		s.pairing.askIfRequest(f)
	case isControl(h):
		s.reassembly.control(f, h)
	case h.Type == decode.RMPPData:
		s.reassembly.segment(f, h)
	default:
		f.Err = fmt.Errorf("bad RMPP header: type %d", h.Type)
		s.pairing.askIfRequest(f)
	}
}

// setWhole sets the Message of a frame that is all of it.
func (f *Frame) setWhole() {
	m := f.MAD
	f.Message = m
	if f.Log.NoData {
		f.Message = m[:decode.HeaderSize]
	}
	if m.IsTable() && m.BaseVersion() == 1 && !m.IsRedirect() && len(m) >= m.Class().DataOffset() {
		f.Message, f.Err = unsegmentedTable(m)
	}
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
		p.reading = true
		p.frame = Frame{}
		go func() { p.result <- p.source.Next(&p.frame) }()
	} else if p.idle != nil {
		p.idle()
	}
	select {
	case err := <-p.result:
		p.reading = false
		*f = p.frame
		return 0, err
	case <-time.After(limit):
		return limit, nil
	}
}
