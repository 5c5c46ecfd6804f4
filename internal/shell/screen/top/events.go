package top

import (
	"context"
	"slices"
	"strings"
	"time"

	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

const (
	maxEvents = 10_000
	// eventsRetry is the pause before events that have failed are started again.
	eventsRetry = 30 * time.Second
)

// eventPane has the lines of `events`. The latest are beneath every page, and it is a page itself.
type eventPane struct {
	*view
	lines  []screen.Line
	status screen.Span
	list   screen.List
}

func newEventPane(v *view) *eventPane {
	e := &eventPane{view: v, status: screen.Faint.Span("first sweep")}
	e.list = screen.List{Len: func() int { return len(e.lines) }}
	return e
}

// lineWriter takes the text of whole items.
type lineWriter func([]screen.Line)

func (take lineWriter) Write(p []byte) (int, error) {
	take(screen.ParseLines(string(p)))
	return len(p), nil
}

func (e *eventPane) run(ctx context.Context) {
	writer := lineWriter(func(lines []screen.Line) { e.Post(func() { e.add(lines) }) })
	say := func(words string, style screen.Style) {
		e.Post(func() { e.status = style.Span(words) })
	}
	sink := render.NewOutput(writer, render.Text, true, e.Namer.Names)
	if err := e.Events(ctx, sink, func(words string) { say(words, screen.Faint) }); err != nil {
		say("stopped, and will try again: "+firstLine(err), screen.Bad)
	}
}

// add keeps the cursor on the last line if it was there.
func (e *eventPane) add(lines []screen.Line) {
	follows := e.list.IsAtEnd()
	e.lines = append(e.lines, lines...)
	dropped := max(len(e.lines)-maxEvents, 0)
	e.lines = slices.Delete(e.lines, 0, dropped)
	e.list.Cursor = max(e.list.Cursor-dropped, 0)
	if follows {
		e.list.Cursor = max(len(e.lines)-1, 0)
	}
}

// rowsIn returns the rows that the pane takes of a height, with its title.
func (e *eventPane) rowsIn(height int) int { return 1 + max(min(len(e.lines), height/6), 2) }

func (e *eventPane) drawTitle(a screen.Area) screen.Area {
	a.Rule(0, "Events", screen.Heading)
	a.Text(len(" Events ")+1, 0, e.status.Text+" ", e.status.Style)
	_, rest := a.SplitRows(1)
	return rest
}

func (e *eventPane) drawLatest(a screen.Area) {
	a.OnClick(func(int, int) { e.open(e) })
	body := e.drawTitle(a)
	// No two dates are adjacent, so twice the rows have enough events.
	latest := slices.DeleteFunc(slices.Clone(e.lines[max(len(e.lines)-2*body.Height, 0):]), isDate)
	for y, line := range latest[max(len(latest)-body.Height, 0):] {
		body.Line(0, y, line)
	}
}

func isDate(line screen.Line) bool {
	first, _, _ := strings.Cut(line.String(), " ")
	_, err := time.Parse(time.DateOnly, first)
	return err == nil
}

func (e *eventPane) update() {}

func (e *eventPane) Keys() []screen.Binding {
	return append(e.list.Keys(), screen.Binding{Keys: "e", Do: e.back})
}

// Draw gives the cursor's line in full beneath the list, if the window cuts it.
func (e *eventPane) Draw(a screen.Area) {
	body, detail := e.drawTitle(a).SplitRows(-3)
	e.list.Draw(body, func(row screen.Area, i int) { row.Line(0, 0, e.lines[i]) })
	if len(e.lines) == 0 {
		return
	}
	if text := e.lines[e.list.Cursor].String(); screen.Width(text) > a.Width {
		detail.Paragraph(text, screen.Normal)
	}
}
