package top

import (
	"cmp"
	"slices"
	"strings"

	"madsh/internal/fabric/counters"
	"madsh/internal/model/names"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

const (
	minGraph = 8
	maxName  = 40
)

var graphTitles = [numOrders]string{bySent: "OUT →", byWait: "WAIT →", byErrors: "ERRORS →", byReceived: "IN →"}

// column is one of the table's. A click on its title sorts by its order.
type column struct {
	title string
	width int
	order order
	// from is the narrowest window that has the column, unless the list is sorted by it.
	from int
	// isRate marks those that a stale port has none of, and isLeft those that are not numbers.
	isRate, isLeft bool
	cell           func(r *row, width int) screen.Span
}

type table struct {
	*portList
	columns []column
	gap     int
	// width is that of the columns, which the graphs follow.
	width int
}

func (l *portList) allColumns() []column {
	figure := func(title string, width int, o order, from int, cell func(*counters.Track) screen.Span) column {
		return column{
			title: title, width: width, order: o, from: from, isRate: o != byErrors,
			cell: func(r *row, _ int) screen.Span { return cell(r.Track) },
		}
	}
	data := figure("SENT", 9, bySent, 60, bySent.dataCell)
	received := figure("RECEIVED", 9, byReceived, 100, byReceived.dataCell)
	if l.order == byReceived {
		data.from, received.from = received.from, data.from
	}
	return []column{
		{title: "NODE", order: byName, isLeft: true, cell: nodeCell},
		{title: "PORT", width: max(l.shown.portWidth, 4), order: byName, isLeft: true,
			cell: func(r *row, _ int) screen.Span { return screen.Span{Text: r.Port.ShortName()} }},
		{title: "PEER", order: byName, from: l.peerFrom(), isLeft: true, cell: peerCell},
		{title: "LINK", width: 8, order: byName, from: 120, isLeft: true, cell: linkCell},
		data,
		figure("OUT", 4, bySent, 0, bySent.useCell),
		received,
		figure("IN", 4, byReceived, 70, byReceived.useCell),
		figure("WAIT/s", 6, byWait, 70, waitCell),
		figure("ERRORS", 6, byErrors, 70, errorsCell),
	}
}

// peerFrom keeps the peers on a switch's page, where they are the only names.
func (l *portList) peerFrom() int {
	if l.node != nil {
		return 0
	}
	return 60
}

// newTable chooses the columns for a width. The names get what the figures and a short graph leave, and the graph
// gets the rest.
func (l *portList) newTable(width int) *table {
	t := &table{portList: l, gap: 1}
	t.columns = slices.DeleteFunc(l.allColumns(), func(c column) bool {
		isSorted := c.order == l.order && c.width < 9 && !c.isLeft
		return width < c.from && !isSorted || c.title == "NODE" && l.node != nil
	})
	wanted := map[string]int{"NODE": min(l.shown.nameWidth, maxName), "PEER": min(l.shown.peerWidth, maxName)}
	var named []*column
	room := width - max(minGraph, width/10)
	spare := room
	for i, c := range t.columns {
		room -= c.width
		spare -= c.width + wanted[c.title]
		if _, isName := wanted[c.title]; isName {
			named = append(named, &t.columns[i])
		}
	}
	if spare >= 2*len(t.columns) {
		t.gap = 2
	}
	room -= t.gap * len(t.columns)
	for i, c := range named {
		c.width = max(min(wanted[c.title], room/(len(named)-i)), len(c.title))
		room -= c.width
	}
	for _, c := range t.columns {
		t.width += c.width + t.gap
	}
	return t
}

// drawGraphs draws over the ends of the rows, since the cursor would turn a graph upside down.
func (t *table) drawGraphs(header, body screen.Area) {
	graphed := t.order
	if graphed == byAge || graphed == byName {
		graphed = bySent
	}
	body.Clear()
	header.Text(0, 0, graphTitles[graphed], screen.Strong)
	rows := t.rows[t.list.Top:min(t.list.Top+body.Height, len(t.rows))]
	width := t.shown.graphWidth(body.Width)
	peak := graphed.peak(rows, width)
	for y, r := range rows {
		if !r.isSpare {
			body.Line(0, y, screen.Line{graphed.graph(r.Track, width, peak)})
		}
	}
}

func (t *table) drawHeader(line screen.Area) {
	x := 0
	for i, c := range t.columns {
		area := line.Sub(x, 0, c.width, 1)
		title := screen.Strong.Span(c.title)
		if c.order == t.order && (c.order != byName || i == 0) {
			title.Style = screen.Heading
		}
		c.draw(area, title)
		area.OnClick(func(int, int) { t.sortBy(c.order) })
		x += c.width + t.gap
	}
}

func (c column) draw(a screen.Area, cell screen.Span) {
	if c.isLeft || screen.Width(cell.Text) > a.Width {
		a.Text(0, 0, cell.Text, cell.Style)
	} else {
		a.Right(0, cell.Text, cell.Style)
	}
}

// drawRow puts words in place of the rates of a port that has none to give.
func (t *table) drawRow(line screen.Area, r *row) {
	var instead screen.Span
	switch {
	case r.isSpare:
		instead = screen.Faint.Span(linkWords(r.Track))
	case r.Err != nil:
		instead = screen.Warning.Span(staleWords(r.Track))
	case r.IsDown():
		instead = screen.Bad.Span(linkWords(r.Track))
	}
	x := 0
	var start, end int
	for _, c := range t.columns {
		if c.isRate && instead.Text != "" {
			if start == 0 {
				start = x
			}
			end = x + c.width
		} else if !r.isSpare || c.order == byName {
			c.draw(line.Sub(x, 0, c.width, 1), c.cell(r, c.width))
		}
		x += c.width + t.gap
	}
	if start > 0 && end-start < len("stale, ") && r.Err != nil {
		instead.Text = "stale"
		start--
	}
	line.Sub(start, 0, end-start, 1).Text(0, 0, instead.Text, instead.Style)
}

// brief gives a managed switch's host name alone, which its description buries.
func brief(name string) string {
	if strings.HasPrefix(name, "MF0;") {
		return cmp.Or(names.HostName(name), name)
	}
	return name
}

func nodeCell(r *row, width int) screen.Span {
	return screen.Span{Text: render.Elide(brief(r.name), width)}
}

func peerCell(r *row, width int) screen.Span {
	if r.Port.Peer == nil {
		return dash
	}
	number := peerPort(r.Port)
	return screen.Span{Text: render.Elide(brief(r.peer), width-len(number)) + number}
}

func linkCell(r *row, _ int) screen.Span {
	if r.Capacity == 0 || r.IsDown() {
		return dash
	}
	return screen.Faint.Span(r.Link.String())
}
