package browse

import (
	"slices"
	"strings"
	"time"

	"madsh/internal/pipeline/index"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// stripLabel is the room for the time and the rate at the cursor, beside the strip.
const stripLabel = 21

func (f *frames) stripKeys() []screen.Binding {
	return []screen.Binding{
		{Keys: "]", Do: func() { f.stepInStrip(1) },
			Help: "on in time, by a column of the strip; [ goes back, and a click on the strip goes there"},
		{Keys: "[", Do: func() { f.stepInStrip(-1) }},
	}
}

// spans cuts the capture's time into the strip's columns. It is nil if no time passes.
func (f *frames) spans() []index.Span {
	spans := f.Index.Rate(f.stripWidth, f.scope.selection)
	if slices.ContainsFunc(spans, func(s index.Span) bool { return s.Length == 0 }) {
		return nil
	}
	return spans
}

// spanOf returns the span that has a position, or none.
func spanOf(spans []index.Span, position int) int {
	return slices.IndexFunc(spans, func(s index.Span) bool {
		return position >= s.First && position < s.First+s.Frames
	})
}

func rateOf(s index.Span) float64 { return float64(s.Frames) / s.Length.Seconds() }

// drawStrip shows the rate of all MADs. A column is faint if the list has none of them.
func (f *frames) drawStrip(row screen.Area) {
	graph, label := row.SplitColumns(f.stripWidth)
	spans := f.spans()
	if spans == nil {
		if f.Index.Len() > 1 {
			row.Text(1, 0, "No rate is shown: the MADs' times are unknown or equal.", screen.Faint)
		}
		return
	}
	rates := make([]float64, len(spans))
	for i, span := range spans {
		rates[i] = rateOf(span)
	}
	for x, glyph := range []rune(screen.Sparkline(rates, len(rates), 0)) {
		style := screen.Accent
		switch {
		case spans[x].Errors > 0 && !f.HasColor:
			glyph = '!'
			style = screen.Bad
		case spans[x].Errors > 0:
			style = screen.Bad
		case spans[x].Selected == 0:
			style = screen.Faint
		}
		graph.Text(x, 0, string(glyph), style)
	}
	graph.OnClick(func(x, _ int) { f.toSpan(spans, x) })
	if here := spanOf(spans, f.position()); here != none {
		graph.Text(here, 0, "▼", screen.Strong)
		rate := strings.Replace(render.Scaled(rates[here], "/s"), " ", "", 1)
		label.Right(0, rate+" at "+placeInTime(spans[here].Start), screen.Normal)
	}
}

func placeInTime(since time.Duration) string {
	if since == 0 {
		return "the start"
	}
	return render.Duration(since)
}

// toSpan goes to the first listed frame of a span, or else to the nearest span that has one.
func (f *frames) toSpan(spans []index.Span, wanted int) {
	for distance := range spans {
		for _, i := range []int{wanted + distance, wanted - distance} {
			if i >= 0 && i < len(spans) && spans[i].Selected > 0 {
				f.screen.Complain(f.goTo(place{scope: f.scope, position: spans[i].First}))
				return
			}
		}
	}
}

func (f *frames) stepInStrip(direction int) {
	spans := f.spans()
	if here := spanOf(spans, f.position()); here != none {
		for i := here + direction; i >= 0 && i < len(spans); i += direction {
			if spans[i].Selected > 0 {
				f.toSpan(spans, i)
				return
			}
		}
	}
}
