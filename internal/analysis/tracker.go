package analysis

import (
	"errors"
	"hash/crc32"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/cm"
	"madsh/internal/names"
	"madsh/internal/render"
)

const (
	// maxWaiting is how many requests wait for an answer, as in [capture.Stream].
	maxWaiting = 16384
	// filePatience and livePatience are how long silence takes to mean no answer.
	filePatience = time.Minute
	livePatience = 5 * time.Second
)

// Options is what every view needs.
type Options struct {
	Sink  render.Sink
	Names *names.Directory
	// Match, if not nil, selects frames. A transaction is selected if any of its frames is.
	Match func(*capture.Frame) bool
	// Live is true of a source whose clock is the wall's. Results come as they are known.
	Live bool
	// Piped is true of a source that may keep its reader waiting, though its clock is its own.
	Piped bool
	// Limit, if not zero, is how many results are wanted.
	Limit int
	// All lifts the limit on the rows of each kind that text shows.
	All bool
	// Flat leaves lists of records out of the results, for CSV.
	Flat bool
}

// ErrEnough is what a view returns once it has reached its limit.
var ErrEnough = errors.New("the view has enough")

// View takes every frame of a capture, selected or not, in order.
type View interface {
	// Take may keep no part of the frame.
	Take(*render.Frame) error
	// Abandon is given the last segment of a transfer that will not finish, after Take was.
	Abandon(*capture.Frame) error
	// Wait says that time has passed with no frame.
	Wait(time.Duration) error
	// Finish emits what is left, at the capture's end.
	Finish() error
}

// tracker gathers frames into transactions, by the pairing that a stream has done.
type tracker struct {
	Options
	// done is given each selected transaction as it ends. It may keep no part of it.
	done func(*transaction) error
	// seen, if not nil, is given each frame first.
	seen func(f *render.Frame, from, to *peer, selected bool, connection int) error

	peers       *peers
	connections connections
	waiting     waitingRoom
	spares      spares
	start, now  time.Time
	style       *render.FrameStyle
	slowest     [256]time.Duration
}

func newTracker(options Options, done func(*transaction) error) *tracker {
	return &tracker{Options: options, done: done, peers: newPeers()}
}

func (tr *tracker) Take(f *render.Frame) error {
	from, to := tr.ends(f)
	selected := tr.Match == nil || tr.Match(f.Frame)
	if tr.now, tr.style = f.Time, f.Style; tr.start.IsZero() {
		tr.start = f.Time
	}
	connection := tr.connections.of(f, from, to)
	if tr.seen != nil {
		if err := tr.seen(f, from, to, selected, connection); err != nil {
			return err
		}
	}
	if len(f.MAD) < decode.HeaderSize {
		return nil
	}
	isRequest, isResponse := f.IsRequest(), f.IsResponse()
	var err error
	switch {
	case isResponse:
		err = tr.answer(f, from, to, selected, connection)
	case !isRequest && !f.MAD.RMPP().Active:
		t := tr.begin(from, to, selected, connection)
		t.request = f
		err = tr.end(t, oneWay)
	}
	if isRequest && err == nil {
		err = tr.ask(f, from, to, selected, connection)
	}
	if err != nil {
		return err
	}
	return tr.expire()
}

// ends takes a response to be where its request was, since an analyser has a port for each direction.
func (tr *tracker) ends(f *render.Frame) (from, to *peer) {
	if f.Port != "" && f.Request != 0 {
		if t := tr.waiting.get(f.Request); t != nil {
			return tr.peers.ends(f, t.request.Port)
		}
	}
	return tr.peers.ends(f, f.Port)
}

func (tr *tracker) Abandon(last *capture.Frame) error {
	if !last.IsResponse() {
		return nil
	}
	f := &render.Frame{Frame: last, Style: tr.style, Elapsed: last.Time.Sub(tr.start)}
	from, to := tr.ends(f)
	return tr.answer(f, from, to, tr.Match == nil || tr.Match(f.Frame), 0)
}

func (tr *tracker) Wait(d time.Duration) error {
	tr.now = tr.now.Add(d)
	return tr.expire()
}

func (tr *tracker) begin(asker, answerer *peer, selected bool, connection int) *transaction {
	t := tr.spares.take()
	*t = transaction{
		request: noFrame, response: noFrame, asker: asker, answerer: answerer, selected: selected, connection: connection,
		keptRequest: t.keptRequest, keptResponse: t.keptResponse,
	}
	return t
}

func (tr *tracker) ask(f *render.Frame, from, to *peer, selected bool, connection int) error {
	var t *transaction
	if f.Retry != 0 || f.MAD.RMPP().Segment > 1 {
		if t = tr.waiting.get(max(f.Retry, f.Transfer)); t == nil {
			t = tr.waiting.get(f.Retry)
		}
		if t == nil && (f.Retry == 0 || f.IsResponse()) {
			return nil // more of a request that has been dealt with
		}
	}
	if t != nil {
		t.retries, t.selected = max(t.retries, f.Retries), t.selected || selected
		tr.waiting.touch(t)
	} else {
		if tr.waiting.count >= maxWaiting {
			if err := tr.giveUp(tr.waiting.byAge.Oldest(), true); err != nil {
				return err
			}
		}
		t = tr.begin(from, to, selected, connection)
		t.keepRequest(f)
		// The stream's answer will name the first sending, though the wait for that one is over.
		if f.Retry != 0 {
			t.request.Number, t.retries = f.Retry, f.Retries
		}
		if earlier := tr.waiting.get(t.request.Number); earlier != nil {
			if err := tr.giveUp(earlier, true); err != nil {
				return err
			}
		}
		tr.waiting.add(t)
	}
	t.lastSent, t.heard, t.isOverdue = f.Time, tr.now, f.Unanswered && !f.CutOff
	return nil
}

func (tr *tracker) answer(f *render.Frame, from, to *peer, selected bool, connection int) error {
	t := tr.waiting.get(f.Request)
	if t == nil {
		if f.Message == nil || f.Duplicate || f.Retry != 0 {
			return nil
		}
		return tr.answerAlone(f, tr.begin(to, from, selected, connection))
	}
	t.selected, t.isSnapped = t.selected || selected, t.isSnapped || errors.Is(f.Err, capture.ErrSnapped)
	if !t.isAnswering {
		t.isAnswering, t.delay = true, f.Time.Sub(t.lastSent)
		tr.slowest[f.MAD.Class()] = max(tr.slowest[f.MAD.Class()], t.delay)
	}
	if t.answerer == tr.peers.unknown {
		t.answerer = from
	}
	t.sawLast = t.sawLast || f.MAD.RMPP().Last
	switch {
	case f.Message == nil || cm.Is(f.MAD, cm.MRA):
	case f.CutOff && f.Err != nil && !t.sawLast && len(f.Message) < 64<<10:
		// Whether the capture's end is an excuse depends on how long after this it comes.
		t.keepResponse(f)
	default:
		t.response = f
		tr.waiting.remove(t)
		return tr.end(t, answered)
	}
	tr.hear(t)
	return nil
}

// answerAlone ends a transaction whose request is not waiting: it was never seen, or given up.
func (tr *tracker) answerAlone(f *render.Frame, t *transaction) error {
	t.response, t.isSnapped = f, errors.Is(f.Err, capture.ErrSnapped)
	if f.Request == 0 || f.Asked == nil {
		return tr.end(t, unasked)
	}
	t.request = &render.Frame{Frame: new(capture.Frame), Style: f.Style, Node: f.Node, Elapsed: f.Elapsed - f.Latency}
	t.request.Number, t.request.MAD, t.request.Message = f.Request, f.Asked, f.Asked
	t.request.Time, t.request.Src, t.request.Dst = f.Time.Add(-f.Latency), f.Dst, f.Src
	if t.request.Attribute = f.Attribute; f.Asked.AttrID() != f.MAD.AttrID() || f.MAD.Status()&decode.StatusRedirect != 0 {
		t.request.Attribute = decode.Builtin().Of(f.Asked)
	}
	t.retries, t.delay = f.Retries, f.Latency
	return tr.end(t, answered)
}

func (tr *tracker) end(t *transaction, how outcome) (err error) {
	if t.outcome = how; t.selected {
		err = tr.done(t)
	}
	tr.spares.give(t)
	return err
}

// giveUp ends a transaction that is still waiting.
func (tr *tracker) giveUp(t *transaction, isFault bool) error {
	tr.waiting.remove(t)
	switch {
	case t.response.Number != 0:
		t.response.CutOff = !isFault
		return tr.end(t, answered)
	case isFault:
		return tr.end(t, unanswered)
	}
	return tr.end(t, cutOff)
}

func (tr *tracker) expire() error {
	patience := filePatience
	if tr.Live {
		patience = livePatience
	}
	for t := tr.waiting.byAge.Oldest(); t != nil && tr.now.Sub(t.heard) > patience; t = tr.waiting.byAge.Oldest() {
		// A table that stalls is the stream's to give up, with its records, and an MRA asks for time.
		if t.isAnswering && t.response.Number == 0 && tr.now.Sub(t.lastSent) < 3*filePatience {
			tr.hear(t)
		} else if err := tr.giveUp(t, true); err != nil {
			return err
		}
	}
	return nil
}

// Finish gives up on the requests that still wait. Silence means something
// after a retry, or once it is far longer than any answer has taken.
func (tr *tracker) Finish() error {
	tr.markRepeated()
	for t := tr.waiting.byAge.Oldest(); t != nil; t = tr.waiting.byAge.Oldest() {
		grace := time.Second
		if slowest := tr.slowest[t.class()]; t.isAnswering {
			grace = livePatience
		} else if slowest > 0 && t.class() != decode.ClassCM {
			grace = max(100*time.Millisecond, min(10*slowest, slowest+time.Second))
		}
		isFault := tr.now.Sub(t.heard) >= grace || !t.isAnswering && (t.retries > 0 || t.isOverdue)
		if err := tr.giveUp(t, isFault && (!t.isAnswering || t.response.Number != 0)); err != nil {
			return err
		}
	}
	return nil
}

// markRepeated finds the requests that were tried again under new TIDs, which shows that their sender had timed out.
func (tr *tracker) markRepeated() {
	const tries, attributeOffset = 3, 16
	type question struct {
		asker, answerer *peer
		class           decode.Class
		content         uint32
	}
	questionOf := func(t *transaction) question {
		return question{t.asker, t.answerer, t.class(), crc32.ChecksumIEEE(t.request.MAD[attributeOffset:])}
	}
	sent := map[question]int{}
	for t := range tr.waiting.byAge.All() {
		sent[questionOf(t)]++
	}
	for t := range tr.waiting.byAge.All() {
		t.isOverdue = t.isOverdue || len(t.request.MAD) >= decode.Size && sent[questionOf(t)] >= tries
	}
}

// hear restarts the wait for a transaction.
func (tr *tracker) hear(t *transaction) {
	t.heard = tr.now
	tr.waiting.touch(t)
}
