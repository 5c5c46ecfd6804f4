// Package timeline folds the changes of a fabric into a few lines, each a cause with its consequences.
//
// A change first waits in a queue, which restores the order of frames and pairs traps with what they announced. It is
// then filtered, and folded into a line. People get the lines, and programs get each line's entries.
package timeline

import (
	"fmt"
	"time"

	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

const (
	// queueTime is how long a trap waits for the change that explains it. It is well over [model.HoldTime].
	queueTime = 30 * time.Second
	// foldTime is the longest pause between a cause and a consequence.
	foldTime = 10 * time.Second
	// repeatTime is the longest pause between repeats, and maxSpan the longest time that one line covers.
	repeatTime = 2 * time.Minute
	maxSpan    = time.Hour
	// maxWaiting bounds the queue, and the entries of open lines, in a burst or when the clock stands still.
	maxWaiting = 1 << 14
)

// Options say what a timeline shows, and where.
type Options struct {
	Sink render.Sink
	// Names gives the name map, and the names of nodes that gave none. It may be nil.
	Names *names.Directory
	// Clock is [frame.Absolute], [frame.UTC] or [frame.Relative].
	Clock frame.Clock
	// All gives each change a line of its own.
	All bool
	// Live says that the sweeps are our own, and that there is no capture in which to look up a frame's number.
	Live bool
	// Nodes, if any, keeps the changes at these nodes, each given by name, GUID or LID.
	Nodes []string
	// Selected, if not nil, keeps the changes that were shown or announced by a frame for which it is true.
	Selected func(frame int) bool
}

// Timeline takes changes and emits them in order. It is not safe for concurrent use.
type Timeline struct {
	Options
	// shown counts the changes that were kept, and hidden those that Nodes or Selected left out.
	shown, hidden int

	queue  queue
	folder folder
	nodes  []nodeChoice
	start  time.Time
	day    string
	err    error
}

// New returns an empty timeline.
func New(o Options) *Timeline {
	t := &Timeline{Options: o, queue: newQueue(), folder: newFolder()}
	for _, node := range o.Nodes {
		t.nodes = append(t.nodes, chooseNode(node))
	}
	return t
}

// Add takes a change, which may be up to [model.HoldTime] late.
func (t *Timeline) Add(c model.Change) {
	if c.Setup && !isSighting(c.Kind) {
		return
	}
	t.queue.add(newEvent(c, t.Names))
	if len(t.queue.events) > maxWaiting {
		t.fold(t.queue.pop())
	}
}

// Advance emits the lines to which nothing at or after a time can add. It returns the sink's first error.
func (t *Timeline) Advance(now time.Time) error {
	if t.start.IsZero() {
		t.start = now
	}
	for len(t.queue.events) > 0 && now.Sub(t.queue.events[0].Seen.Time).Abs() > queueTime {
		t.fold(t.queue.pop())
	}
	if len(t.queue.events) > 0 {
		now = t.queue.events[0].Seen.Time
	} else {
		now = now.Add(-model.HoldTime)
	}
	t.emitUntil(now)
	return t.err
}

// Finish emits all that is waiting. Later changes start new lines.
func (t *Timeline) Finish() error {
	for len(t.queue.events) > 0 {
		t.fold(t.queue.pop())
	}
	for len(t.folder.entries) > 0 {
		t.emitFirst()
	}
	return t.err
}

func (t *Timeline) fold(e *event) {
	e.at.fill(t.Names)
	e.peer.fill(t.Names)
	if e.Kind == model.NodeNew && !e.Setup {
		t.folder.arrived[e.at.node()] = true
	}
	isWanted := t.wants(e)
	switch {
	case e.Setup:
		t.folder.sight(e, isWanted)
	case !isWanted:
		t.hidden++
		t.folder.skip(e)
	case t.All:
		t.shown++
		t.folder.alone(e)
	default:
		t.shown++
		t.folder.fold(e)
	}
	t.emitUntil(e.Seen.Time)
}

func (t *Timeline) emitUntil(now time.Time) {
	for f := &t.folder; len(f.entries) > 0; t.emitFirst() {
		if len(f.entries) <= maxWaiting && f.entries[0].line.isOpen(now) {
			return
		}
	}
}

// emitFirst emits the oldest entry for programs, or its whole line for people.
func (t *Timeline) emitFirst() {
	e := t.folder.pop()
	l := e.line
	wasEmitted := l.isClosed
	l.isClosed = true
	switch {
	case t.err != nil || l.sweep != nil && !l.sweep.isWanted:
	case t.Sink.Format() != render.Text:
		t.err = t.Sink.Emit(render.Result{Object: e.data()})
	case !wasEmitted:
		t.err = t.emitText(l)
	}
}

func (t *Timeline) emitText(l *line) error {
	first := l.entries[0].Seen.Time
	if day := t.date(first); day != t.day {
		t.day = day
		date := render.Note(func(p *render.Printer) { p.Line(render.Plain(day).As(render.Strong)) })
		if err := t.Sink.Emit(date); err != nil {
			return err
		}
	}
	var spans []render.Span
	if !first.IsZero() {
		spans = append(spans, render.Plain(t.clock(first)+" ").As(render.Faint))
	}
	spans = append(spans, l.words(t.clock, t.Live)...)
	return t.Sink.Emit(render.Note(func(p *render.Printer) { p.Line(spans...) }).Linked(l.link()))
}

func (t *Timeline) inZone(when time.Time) time.Time {
	if t.Clock == frame.UTC {
		return when.UTC()
	}
	return when.Local()
}

func (t *Timeline) date(when time.Time) string {
	if when.IsZero() || t.Clock == frame.Relative {
		return t.day
	}
	return t.inZone(when).Format("2006-01-02 MST")
}

func (t *Timeline) clock(when time.Time) string {
	if t.Clock == frame.Relative {
		return fmt.Sprintf("%.3f", when.Sub(t.start).Seconds())
	}
	return t.inZone(when).Format(time.TimeOnly)
}
