package top

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"madsh/internal/fabric/counters"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// labelWidth has room for the longest name of a counter.
const labelWidth = 29

// portPage shows a port and its peer side by side.
type portPage struct {
	*view
	// ends are the port and its peer, which may be nil.
	ends  [2]*row
	cable *cable
	page  screen.Page
}

func newPortPage(v *view, r *row) *portPage {
	p := &portPage{view: v, ends: [2]*row{r, v.shown.peerOf(r)}}
	p.readCable()
	return p
}

// update keeps the peer that a port had, since its counters tell why the link is down. Another has its cable read.
func (p *portPage) update() {
	for i, end := range p.ends {
		if end != nil {
			p.ends[i] = cmp.Or(p.shown.byID[end.id], end)
		}
	}
	if peer := p.shown.peerOf(p.ends[0]); peer != nil && peer != p.ends[1] {
		p.ends[1] = peer
		p.cable = nil
		p.readCable()
	}
}

func (p *portPage) readCable() {
	if p.cable != nil && p.cable.read.IsZero() {
		return // it is being read
	}
	pending := new(cable)
	p.cable = pending
	ends := p.ends
	found := p.shown.Found
	p.Go(func(ctx context.Context) error {
		var result cable
		for i, end := range ends {
			if end != nil {
				result.ends[i].port = end.Port.Number
				result.ends[i].node, result.ends[i].err = p.ReadCable(ctx, found, end.Port)
			}
		}
		result.read = time.Now()
		p.Post(func() { *pending = result })
		return nil
	})
}

func (p *portPage) Keys() []screen.Binding {
	keys := []screen.Binding{{Keys: "r", Hint: "reread cable", Help: "read the cable again", Do: p.readCable}}
	if p.ends[1] != nil {
		keys = append(keys, screen.Binding{Keys: "p", Hint: "peer", Help: "go to the other end", Do: p.swap})
	}
	return append(keys, p.page.Keys()...)
}

func (p *portPage) swap() {
	slices.Reverse(p.ends[:])
	if p.cable.read.IsZero() {
		p.cable = nil
		p.readCable()
	} else {
		slices.Reverse(p.cable.ends[:])
	}
}

func (p *portPage) Draw(a screen.Area) {
	sheet := &sheet{width: a.Width, ends: p.ends}
	sheet.link(p.Namer.Port)
	sheet.rates(p.shown.graphWidth(a.Width - 24))
	sheet.heading("ERRORS")
	sheet.errors()
	sheet.cable(p.cable)
	sheet.heading("COUNTERS")
	for counter := range (counters.AllCounters &^ counters.Faults).All() {
		sheet.counter(counter)
	}
	p.page.Draw(a, p.Namer.Port(p.ends[0].Port), sheet.lines)
}

// sheet builds the page's lines.
type sheet struct {
	width int
	ends  [2]*row
	lines []screen.Line
}

func padded(span screen.Span, width int) screen.Span {
	span.Text = render.Elide(span.Text, width)
	span.Text += strings.Repeat(" ", max(width-screen.Width(span.Text), 0)+1)
	return span
}

func (s *sheet) add(spans ...screen.Span) { s.lines = append(s.lines, spans) }

// say wraps some words beside a label.
func (s *sheet) say(label, words string, style screen.Style) {
	for line := range strings.SplitSeq(render.Wrap(render.Printable(words), s.width-9), "\n") {
		s.add(padded(screen.Strong.Span(label), 8), style.Span(line))
		label = ""
	}
}

// pair adds a line with a cell for each end.
func (s *sheet) pair(label screen.Span, cell func(end int) screen.Span) {
	first := min(labelWidth, s.width*3/8)
	line := screen.Line{padded(label, first)}
	for i, end := range s.ends {
		if end != nil {
			line = append(line, padded(cell(i), min((s.width-first-2)/2, 44)))
		}
	}
	s.add(line...)
}

func (s *sheet) heading(title string) {
	s.add()
	s.pair(screen.Strong.Span(title), func(i int) screen.Span {
		name := fmt.Sprintf("%s/%d", brief(s.ends[i].name), s.ends[i].Port.Number)
		return screen.Strong.Span(name)
	})
}

func (s *sheet) rates(graphWidth int) {
	t := s.ends[0].Track
	now := t.Latest()
	errors := screen.Faint.Span("0")
	if math.IsNaN(float64(now.Errors)) {
		errors = screen.Faint.Span("unknown")
	} else if now.Errors > 0 {
		errors = screen.Bad.Span(short(float64(now.Errors)))
	}
	for _, rate := range []struct {
		label       string
		order       order
		value, used screen.Span
	}{
		{"Sent", bySent, bySent.dataCell(t), bySent.useCell(t)},
		{"Received", byReceived, byReceived.dataCell(t), byReceived.useCell(t)},
		{"Wait/s", byWait, waitCell(t), screen.Span{}},
		{"Errors/s", byErrors, errors, screen.Span{}},
	} {
		s.add(padded(screen.Strong.Span(rate.label), 8), padded(rate.value, 9),
			padded(rate.used, 4), rate.order.graph(t, graphWidth, 0))
	}
}

// errors lists the error counters that are not zero at both ends.
func (s *sheet) errors() {
	before := len(s.lines)
	for counter := range counters.Faults.All() {
		if slices.ContainsFunc(s.ends[:], func(r *row) bool { return r != nil && r.Values[counter]+r.Risen[counter] > 0 }) {
			s.counter(counter)
		}
	}
	if len(s.lines) > before {
		return
	}
	s.pair(screen.Span{Text: "all error counters"}, func(i int) screen.Span {
		if s.ends[i].Has&counters.Faults == 0 {
			return dash
		}
		return staleIf(s.ends[i], screen.Good.Span("0"))
	})
}

func (s *sheet) counter(counter counters.Counter) {
	s.pair(screen.Span{Text: counter.String()}, func(i int) screen.Span {
		r := s.ends[i]
		if !r.Has.Has(counter) {
			return dash
		}
		value := r.Values[counter]
		cell := screen.Span{Text: render.Grouped(value)}
		if counters.Data.Has(counter) {
			cell.Text = render.Scaled(float64(value)*counters.WordSize, "B")
		}
		switch {
		case r.Saturated.Has(counter):
			cell = screen.Warning.Span(cell.Text + " saturated")
		case counters.Faults.Has(counter) && r.Risen[counter] > 0:
			cell = screen.Bad.Span(cell.Text + " (+" + render.Grouped(r.Risen[counter]) + ")")
		case value == 0:
			cell.Style = screen.Faint
		}
		return staleIf(r, cell)
	})
}

func staleIf(r *row, cell screen.Span) screen.Span {
	if r.Err != nil {
		return screen.Warning.Span(cell.Text + " stale")
	}
	return cell
}

func (s *sheet) link(name func(*topology.Port) string) {
	own := s.ends[0]
	words := cmp.Or(linkWords(own.Track), "unknown")
	style := screen.Normal
	switch {
	case own.Port.Peer != nil:
		words += ", to " + name(own.Port.Peer)
	case own.IsDown():
		style = screen.Bad
	}
	s.say("Link", words, style)
	for i, label := range []string{"Port", "Peer"} {
		switch end := s.ends[i]; {
		case end == nil:
		case end.Err != nil:
			s.say(label, staleWords(end.Track)+": "+firstLine(end.Err), screen.Warning)
		case end.Doubted != 0:
			s.say(label, "no rate for "+strings.Join(end.Doubted.Names(), " and ")+
				": the rise is more than the link carries, or the counter may have wrapped", screen.Warning)
		}
	}
}
