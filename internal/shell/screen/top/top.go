// Package top is the view of `top`: a fabric's ports ranked by their rates, a page for a switch and one for a port,
// and the fabric's events. It only shows what a [counters.Monitor] and its options give it.
package top

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// Options are what the view shows. Its functions are called in the background too.
type Options struct {
	// Title names the nodes that are watched, or is empty for the whole fabric.
	Title   string
	Monitor *counters.Monitor
	// Interval is the one that was asked for.
	Interval time.Duration
	Namer    fabric.Namer
	// Item gives a port's keys, and NewListing a filter over them, whose Complete takes Filter.
	Item       func(*counters.Track) render.Item
	NewListing func(expression string) (*filter.Listing, error)
	Filter     filter.Options
	// ReadCable reads the registers of one end of a cable.
	ReadCable func(context.Context, *fabric.Result, *topology.Port) (*model.Node, error)
	// Events emits lines until the context ends, and says in a few words how it watches.
	Events func(ctx context.Context, lines render.Sink, status func(string)) error
}

// A page fills the middle of the window.
type page interface {
	screen.View
	// update is called when the page comes to the front, and for each round while it is there.
	update()
}

type view struct {
	*screen.Screen
	Options
	// shown is the round on the screen, which is the latest unless the user holds it.
	shown, latest *snapshot
	isHeld        bool
	// pages are those that Esc goes back through. The first is the fabric's.
	pages   []page
	events  *eventPane
	history []string
}

// Start starts the monitor and the events, and returns their view.
func Start(s *screen.Screen, o Options) screen.View {
	v := &view{Screen: s, Options: o, shown: &snapshot{Round: new(counters.Round)}}
	v.latest = v.shown
	v.events = newEventPane(v)
	v.open(newPortList(v, nil))
	s.Go(func(ctx context.Context) error {
		return o.Monitor.Run(ctx, func(round *counters.Round) {
			next := newSnapshot(round, o.Namer)
			s.Post(func() { v.take(next) })
		})
	})
	s.Repeat(eventsRetry, v.events.run)
	s.Repeat(time.Second/2, func(context.Context) { s.Redraw() }) // the ages grow
	return v
}

func (v *view) take(next *snapshot) {
	v.latest = next
	if !v.isHeld {
		v.shown = next
		v.front().update()
	}
}

func (v *view) front() page { return v.pages[len(v.pages)-1] }

func (v *view) open(p page) {
	v.pages = append(v.pages, p)
	p.update()
}

func (v *view) back() {
	v.pages = v.pages[:len(v.pages)-1]
	v.front().update()
}

func (v *view) toggleHold() {
	v.isHeld = !v.isHeld
	v.take(v.latest)
}

func (v *view) Keys() []screen.Binding {
	keys := v.front().Keys()
	if len(v.pages) > 1 {
		keys = append(keys, screen.Binding{Keys: "Esc Left h Backspace", Hint: "back", Help: "go back", Do: v.back})
	}
	if v.front() != v.events {
		keys = append(keys, screen.Binding{
			Keys: "e", Hint: "events", Help: "show all the events", Do: func() { v.open(v.events) },
		})
	}
	hold := screen.Binding{Keys: "Space", Hint: "hold", Help: "hold the figures still, or let them go", Do: v.toggleHold}
	if v.isHeld {
		hold.Hint = "go on"
		return append([]screen.Binding{hold}, keys...)
	}
	return append(keys, hold)
}

func (v *view) Draw(a screen.Area) {
	title, body := a.SplitRows(1)
	v.drawTitle(title)
	for _, warning := range v.warnings() {
		body.Text(0, 0, warning, screen.Warning)
		_, body = body.SplitRows(1)
	}
	if v.front() != v.events && body.Height >= 12 {
		var beneath screen.Area
		body, beneath = body.SplitRows(-v.events.rowsIn(body.Height))
		v.events.drawLatest(beneath)
	}
	v.front().Draw(body)
}

func (v *view) drawTitle(row screen.Area) {
	age, style := v.ageWords()
	left, _ := row.SplitColumns(max(row.Right(0, age, style)-2, 0))
	if v.shown.Number == 0 {
		return
	}
	line := screen.Line{
		{Text: cmp.Or(v.Title, render.Count(len(v.shown.Found.Nodes), "node")), Style: screen.Strong},
		{Text: ", " + render.Count(v.shown.inUse, "port")},
	}
	if v.shown.unrated > 0 {
		words := ", " + render.Grouped(v.shown.unrated) + " with no rate"
		line = append(line, screen.Warning.Span(words))
	}
	left.Line(0, 0, line)
}

// ageWords counts from the start of the round, so that no figure but a stale one is older than it says.
func (v *view) ageWords() (string, screen.Style) {
	if v.shown.Number == 0 {
		return "reading the counters: " + render.Grouped(v.Monitor.Queries()) + " queries so far", screen.Strong
	}
	age := time.Since(v.shown.Began)
	words := "figures " + seconds(age) + " old"
	switch {
	case v.isHeld:
		return "held: " + words, screen.Warning | screen.Strong
	case age > 2*v.shown.Period+2*time.Second:
		return words + ", waiting for answers", screen.Warning
	case v.shown.Number == 1:
		return words + ", rates come next", screen.Normal
	}
	return words + ", read every " + period(v.shown.Period), screen.Normal
}

func (v *view) warnings() (lines []string) {
	s := v.shown
	switch {
	case s.Number < 2 || s.Period <= v.Interval*5/4:
	case s.IsRationed:
		lines = append(lines, fmt.Sprintf("Slowed from every %s, to keep to %s queries a second; TARGETS is faster.",
			period(v.Interval), render.Grouped(counters.QueriesPerSecond)))
	default:
		lines = append(lines, fmt.Sprintf("Slowed from every %s, since a round takes %s; TARGETS is faster.",
			period(v.Interval), period(s.Took)))
	}
	if s.Found != nil && len(s.Found.Problems) > 0 {
		lines = append(lines, fmt.Sprintf("Ports may be missing: the sweep met %s, which `doctor` lists.",
			render.Count(len(s.Found.Problems), "problem")))
	} else if s.Gaps != nil {
		lines = append(lines, firstLine(s.Gaps))
	}
	return lines
}
