// Package pipeline is the one path from a source of MADs to a command's output:
// it reassembles and pairs the frames, learns names and capabilities from them,
// selects, and hands them to a consumer, which may print them on all cores.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// Consumer takes a pipeline's frames.
type Consumer interface {
	// Take is given each selected frame in order. The frame is good until it returns.
	Take(*frame.Frame) error
	// Flush finishes with the frames so far. It is called before the pipeline
	// waits, before a name is replaced, before a notice, and at the end.
	Flush() error
}

// ConsumerFunc is a [Consumer] that holds nothing back.
type ConsumerFunc func(*frame.Frame) error

// Take calls the function.
func (take ConsumerFunc) Take(f *frame.Frame) error { return take(f) }

// Flush does nothing.
func (ConsumerFunc) Flush() error { return nil }

// ErrEnough is what a consumer returns to end a pipeline early, with no error.
var ErrEnough = errors.New("no more frames are wanted")

const (
	// liveTimeout is how long a live request waits before it is called unanswered.
	liveTimeout = 5 * time.Second
	// liveBatch is the longest that a live frame waits to be shown.
	liveBatch = 20 * time.Millisecond
	// maxNotices is how many incomplete tables are named, before the rest are only counted.
	maxNotices = 5
)

// Pipeline says what to read, and which frames are wanted.
type Pipeline struct {
	// Source is closed when the pipeline has run.
	Source capture.Source
	// Indexed, if not nil, takes the place of Source, Match and Context. It gives the wanted frames as an earlier
	// run described them.
	Indexed func(context.Context, func(*frame.Frame) error) error
	// Live marks a source whose frames come as they happen. The consumer is flushed
	// soon after each, and cancelling is the normal end, after what was already captured.
	Live    bool
	Catalog *decode.Catalog
	// Names learns what the capture tells. It may be nil.
	Names *names.Directory
	// KnownNames, if not nil, answers [Pipeline.NamesOf]: a Source of only some of a capture's frames tells too little.
	KnownNames func(*capture.Frame) *names.Directory
	Style      frame.Style
	// Tracker takes every frame before Match does, and is finished before the consumer's last flush.
	// If it is nil, the run has one of its own that keeps no tables.
	Tracker *model.Tracker

	// Match, if not nil, selects frames, and Skipped is given the others.
	Match   func(*capture.Frame) bool
	Skipped func(*capture.Frame) error
	// MatchesNames is true if Match selects nodes by their names, so that one with no name may be missed.
	MatchesNames bool
	// Unanswered makes [capture.Frame.Unanswered] good, by holding requests back.
	Unanswered bool
	// Limit, if not zero, ends the pipeline after so many selected frames.
	Limit int
	// Context, if not nil, adds frames around the selected ones.
	Context *Context

	// Notice, if not nil, is told of tables that are not whole.
	Notice func(string)
	// Abandoned is as in [capture.Options].
	Abandoned func(*capture.Frame)
	// Settled is as in [capture.Options] too.
	Settled func(request int, how capture.Outcome)
	Limits  capture.Limits
	// Quiet leaves tables that are not whole to the consumer, and gives no notice of them.
	Quiet bool
	// Finally, if not nil, is called after the consumer's last flush.
	Finally func()

	// Seen and Selected count the frames of the last run.
	Seen, Selected int
	// Gaps says what the last run did not judge, or is nil. It is the run's error, if there was no other.
	Gaps error

	// tracker is that of the last run.
	tracker *model.Tracker
}

// IsPiped reports whether the source may keep its reader waiting, though it is not live.
func (p *Pipeline) IsPiped() bool {
	input, ok := p.Source.(*Input)
	return ok && input.isPipe
}

// IsOpenEnded reports whether the source may never end. Unlike [Pipeline.IsPiped], it counts text in a pipe.
func (p *Pipeline) IsOpenEnded() bool {
	input, ok := p.Source.(*Input)
	return p.Live || ok && input.hasPipe
}

// NamesOf returns the names of the subnet in which one of the present run's frames was captured.
func (p *Pipeline) NamesOf(f *capture.Frame) *names.Directory {
	if p.KnownNames != nil {
		return p.KnownNames(f)
	}
	if p.tracker == nil {
		return p.Names
	}
	return p.tracker.NamesOf(f)
}

// RouteEnd returns the port at the far end of the present frame's directed route.
func (p *Pipeline) RouteEnd(f *capture.Frame) names.End {
	if p.tracker == nil {
		return names.End{}
	}
	return p.tracker.RouteEnd(f)
}

// LookAhead reads the same frames as the Source once beforehand, and gives the pipeline names of its own. A node is
// then known from the first frame on, at the first LID that it has. The run meets any error again.
func (p *Pipeline) LookAhead(ctx context.Context, source capture.Source) {
	p.Names = p.Names.Copy()
	first := Pipeline{
		Source: source, Catalog: p.Catalog, Names: p.Names, Match: func(*capture.Frame) bool { return false },
	}
	_ = first.Run(ctx, ConsumerFunc(nil))
	first.tracker.RewindNames()
}

// run is the state of one [Pipeline.Run].
type run struct {
	*Pipeline
	consumer Consumer
	// busy guards the consumer of a pipe or a live source, which another goroutine may flush.
	busy           sync.Mutex
	isPipe, isOver bool
	flushDue       bool
	flushed        time.Time
	first, shown   time.Time
	incomplete     int
	// cutOff counts the requests that Match would have selected as unanswered, had the capture gone on.
	cutOff int
	// omitsEnds is true if the frames are printed as JSON or CSV, which do not name the end of a route.
	omitsEnds bool
	around    surroundings
}

// Run reads the source to its end. If the source fails, the consumer has had every frame before the failure.
func (p *Pipeline) Run(ctx context.Context, consumer Consumer) error {
	r := &run{Pipeline: p, consumer: consumer}
	p.tracker = cmp.Or(p.Tracker, new(model.Tracker))
	// Frames that are still being printed need the old names. A consumer keeps its error for the next call.
	p.tracker.Names = p.Names.Warning(func() { _ = r.consumer.Flush() })
	p.Seen = 0
	p.Selected = 0
	p.Style.Catalog = p.Catalog
	if p.Indexed != nil {
		return r.runIndexed(ctx)
	}
	options := capture.Options{
		Catalog: p.Catalog, Unanswered: p.Unanswered, LookAhead: !p.Live, Live: p.Live, Abandoned: r.abandoned,
		Limits: p.Limits, Timeout: time.Minute,
	}
	wantsOutcomes := p.Unanswered || p.Settled != nil
	if p.Live && wantsOutcomes {
		options.Timeout = liveTimeout
	}
	if p.Settled != nil {
		options.Settled = r.settled
	}
	source := p.Source
	if twice, ok := source.(interface{ Again() capture.Source }); ok && p.Unanswered && !p.Live {
		options.Preview = twice.Again()
	}
	if input, ok := source.(*Input); ok {
		source = input.Source
		if p.Unanswered && !p.Live {
			options.Preview = input.again(ctx)
		}
		if input.isPipe {
			r.isPipe = true
			options.Live = true
			options.Idle = r.idle
			input.idle = r.idle
			options.Piped = !p.Live
			// A filter must see a table's last segment together with its records.
			options.HoldInSilence = p.Match != nil
		}
	}
	stream := capture.NewStream(source, options)
	defer stream.Release()
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()

	var err error
	printer, isPrinter := consumer.(*printer)
	r.omitsEnds = isPrinter && (printer.output.Format() == render.JSON || printer.output.Format() == render.CSV)
	// Reading ahead would keep a pipe's frames waiting, and count those past a limit.
	if isPrinter && !options.Live && p.Limit == 0 && p.Context == nil {
		err = r.printOnAllCores(ctx, stream, printer)
	} else {
		err = r.feed(ctx, stream)
	}
	if ctx.Err() != nil && !p.Live {
		err = ctx.Err()
	} else if errors.Is(err, io.EOF) || errors.Is(err, ErrEnough) {
		err = nil
	}
	gaps := stream.Gaps()
	if !wantsOutcomes {
		gaps.Late = 0 // nobody was told that they had no answer
	}
	p.Gaps = errors.Join(gapsError(gaps, options.Timeout), r.namesError())
	return cmp.Or(r.finish(err), p.Gaps)
}

// feed gives the consumer each selected frame as it is read.
func (r *run) feed(ctx context.Context, stream *capture.Stream) (err error) {
	f := &frame.Frame{Frame: new(capture.Frame), Style: &r.Style}
	for err == nil && (r.Live || ctx.Err() == nil) {
		if err = stream.Next(f.Frame); err == nil {
			err = r.processGuarded(f)
		}
	}
	return err
}

func (r *run) finish(err error) error {
	r.busy.Lock()
	defer r.busy.Unlock()
	r.isOver = true
	r.tracker.Finish()
	if flushErr := r.consumer.Flush(); err == nil {
		err = flushErr
	}
	if r.Finally != nil {
		r.Finally()
	}
	if r.incomplete > maxNotices && r.Notice != nil {
		r.Notice(fmt.Sprintf("%s more tables or messages are incomplete",
			render.Grouped(r.incomplete-maxNotices)))
	}
	if r.lacksNames() && !r.MatchesNames && r.Notice != nil {
		r.Notice(tooManyNames)
	}
	if r.cutOff > 0 && r.Notice != nil {
		r.Notice(fmt.Sprintf("the capture ends too soon to judge %s, which -Y cutoff selects",
			render.Count(r.cutOff, "request")))
	}
	return err
}

func (r *run) idle() {
	r.busy.Lock()
	defer r.busy.Unlock()
	if !r.isOver {
		_ = r.consumer.Flush() // a consumer keeps its error for the next call
		r.flushed = time.Now()
		r.flushDue = false
	}
}

func (r *run) processGuarded(f *frame.Frame) error {
	r.busy.Lock()
	defer r.busy.Unlock()
	return r.process(f)
}

func (r *run) process(shown *frame.Frame) error {
	if r.Context != nil {
		return r.processInContext(shown)
	}
	if !r.selects(shown.Frame) {
		return r.skip(shown.Frame)
	}
	r.describeContent(shown)
	if !r.omitsEnds {
		r.describeEnd(shown)
	}
	r.setElapsed(shown)
	if err := r.deliver(shown); err != nil || !r.Live {
		return err
	}
	return r.flushSoon()
}

// deliver gives the consumer a selected frame, and counts it.
func (r *run) deliver(shown *frame.Frame) error {
	if err := r.consumer.Take(shown); err != nil {
		return err
	}
	r.countTaken(shown.Frame)
	if r.Selected == r.Limit {
		return ErrEnough
	}
	return nil
}

// selects learns from a frame, and reports whether it is wanted.
func (r *run) selects(f *capture.Frame) bool {
	r.Seen++
	if r.first.IsZero() {
		r.first = f.Time
	}
	r.tracker.Take(f)
	if r.Match == nil || r.Match(f) {
		return true
	}
	if f.Outcome() == capture.CutOff {
		f.CutOff = false
		if r.Match(f) {
			r.cutOff++
		}
		f.CutOff = true
	}
	return false
}

func (r *run) skip(f *capture.Frame) error {
	if r.Skipped == nil {
		return nil
	}
	return r.Skipped(f)
}

// Describe adds the names and capabilities with which the present frame is printed.
func (p *Pipeline) Describe(shown *frame.Frame) {
	if p.tracker != nil {
		p.describeContent(shown)
		p.describeEnd(shown)
	}
}

func (p *Pipeline) describeContent(shown *frame.Frame) {
	shown.Names = p.tracker.NamesOf(shown.Frame)
	shown.NamesVersion = p.Names.Version()
	shown.Capabilities = p.tracker.Capabilities(shown.Frame)
}

func (p *Pipeline) describeEnd(shown *frame.Frame) {
	shown.Node = ""
	shown.NodeGUID = 0
	if shown.MAD.Class() == decode.ClassDirectedSMP {
		end := p.tracker.RouteEnd(shown.Frame)
		shown.Node = shown.Names.EndName(end)
		shown.NodeGUID = end.Node
	}
}

func (r *run) setElapsed(shown *frame.Frame) {
	since := r.first
	if r.Style.Clock == frame.Delta {
		since = r.shown
		if since.IsZero() {
			since = shown.Time
		}
		r.shown = shown.Time
	}
	shown.Elapsed = shown.Time.Sub(since)
}

func (r *run) countTaken(f *capture.Frame) {
	if errors.Is(f.Err, capture.ErrIncomplete) {
		r.noteIncomplete(f)
	}
	r.Selected++
}

// flushSoon shows a lone frame at once, and a burst in batches: a write for
// each frame would be too slow to keep up with one.
func (r *run) flushSoon() error {
	if r.flushDue || time.Since(r.flushed) < liveBatch {
		r.flushLater()
		return nil
	}
	defer func() { r.flushed = time.Now() }()
	return r.consumer.Flush()
}

func (r *run) flushLater() {
	if !r.flushDue {
		r.flushDue = true
		time.AfterFunc(liveBatch, r.idle)
	}
}

func (r *run) abandoned(f *capture.Frame) {
	r.busy.Lock()
	defer r.busy.Unlock()
	if r.Abandoned != nil {
		r.Abandoned(f)
	}
	if r.Match == nil || r.Match(f) {
		r.noteIncomplete(f)
	}
}

func (r *run) settled(request int, how capture.Outcome) {
	r.busy.Lock()
	defer r.busy.Unlock()
	r.Settled(request, how)
	if r.Live || r.isPipe {
		r.flushLater()
	}
}

func (r *run) noteIncomplete(f *capture.Frame) {
	if r.Quiet {
		return
	}
	r.incomplete++
	if r.incomplete > maxNotices || r.Notice == nil {
		return
	}
	what := fmt.Sprintf("attribute %#04x", uint16(f.MAD.AttrID()))
	if f.Attribute != nil {
		what = f.Attribute.Name()
	}
	_ = r.consumer.Flush() // a consumer keeps its error for the next call
	r.Notice(fmt.Sprintf("frame %d, %s: %v", f.Number, what, f.Err))
}
