package top

import (
	"fmt"
	"slices"
	"strconv"

	"madsh/internal/fabric/counters"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// portList is the page of the fabric's ports, or of one switch's.
type portList struct {
	*view
	// node is the switch, or nil.
	node   *topology.Node
	order  order
	search *search
	rows   []*row
	list   screen.List
	// pinned is the port that the cursor stays on. Until the user chooses one, it stays on the first row.
	pinned *counters.PortID
}

func newPortList(v *view, node *topology.Node) *portList {
	l := &portList{view: v, node: node}
	l.list = screen.List{Len: func() int { return len(l.rows) }, OnMove: l.pin, OnOpen: l.enter}
	return l
}

func (l *portList) current() *row {
	if l.list.Cursor >= len(l.rows) {
		return nil
	}
	return l.rows[l.list.Cursor]
}

func (l *portList) pin() {
	if r := l.current(); r != nil {
		l.pinned = new(r.id)
	}
}

func (l *portList) update() {
	l.refreshSearch()
	l.rows = nil
	for _, r := range l.shown.sorted[l.order] {
		if l.has(r) && l.search.matches(r) {
			l.rows = append(l.rows, r)
		}
	}
	l.list.Cursor = 0
	if l.pinned != nil {
		l.list.Cursor = max(slices.IndexFunc(l.rows, func(r *row) bool { return r.id == *l.pinned }), 0)
	}
}

// has leaves the spare ports out of the fabric's list, unless a filter may be asking for them.
func (l *portList) has(r *row) bool {
	if l.node != nil {
		return r.Port.Node.GUID == l.node.GUID
	}
	return !r.isSpare || l.search.isExpression()
}

func (l *portList) sortBy(o order) {
	l.order = o
	l.pinned = nil
	l.update()
}

// enter opens the port's switch, which for a host is the one at the other end, and from there the port.
func (l *portList) enter() {
	r := l.current()
	if r == nil {
		return
	}
	l.pin()
	at := r
	if r.Port.Node.Type != topology.Switch {
		at = l.shown.peerOf(r)
	}
	if l.node != nil || at == nil || at.Port.Node.Type != topology.Switch {
		l.open(newPortPage(l.view, r))
		return
	}
	ports := newPortList(l.view, at.Port.Node)
	ports.order = byName
	ports.pinned = new(at.id)
	l.open(ports)
}

func (l *portList) Keys() []screen.Binding {
	enter := screen.Binding{Keys: "Enter Right l", Hint: "switch", Help: "open the port's switch", Do: l.enter}
	if l.node != nil {
		enter.Hint = "port"
		enter.Help = "open the port, with its peer, counters and cable"
	}
	keys := []screen.Binding{
		enter,
		{Keys: "/", Hint: "filter", Help: "find by name, or by a filter such as xmit_utilisation > 0.5", Do: l.ask},
	}
	if l.search != nil {
		keys = append(keys, screen.Binding{
			Keys: "Esc", Hint: "clear", Help: "clear the filter", Do: func() { l.setSearch(nil) },
		})
	}
	keys = append(keys,
		screen.Binding{Keys: "Tab s", Hint: "sort", Help: "the next order; Shift-Tab goes back",
			Do: func() { l.sortBy((l.order + 1) % numOrders) }},
		screen.Binding{Keys: "Shift-Tab", Do: func() { l.sortBy((l.order + numOrders - 1) % numOrders) }})
	for o := range numOrders {
		keys = append(keys, screen.Binding{
			Keys: strconv.Itoa(int(o) + 1), Help: "sort by " + orders[o].help, Do: func() { l.sortBy(o) },
		})
	}
	return append(keys, l.list.Keys()...)
}

func (l *portList) Draw(a screen.Area) {
	tabs, a := a.SplitRows(1)
	l.drawTabs(tabs)
	if title := l.title(); title != "" {
		a.Rule(0, title, screen.Heading)
		_, a = a.SplitRows(1)
	}
	header, a := a.SplitRows(1)
	body, footer := a.SplitRows(-1)
	table := l.newTable(a.Width)
	table.drawHeader(header)
	l.list.Draw(body, func(line screen.Area, i int) { table.drawRow(line, l.rows[i]) })
	_, graphHeader := header.SplitColumns(table.width)
	_, graphs := body.SplitColumns(table.width)
	table.drawGraphs(graphHeader, graphs)
	switch r := l.current(); {
	case r != nil:
		l.drawSelected(footer, r)
	case l.shown.Number == 0:
	case l.search.isPending():
		body.Text(0, 0, "Filtering…", screen.Normal)
	case l.search != nil:
		body.Text(0, 0, "No port matches now. Esc clears the filter.", screen.Normal)
	default:
		body.Text(0, 0, "No port has a link.", screen.Normal)
	}
}

func (l *portList) title() string {
	title := ""
	if l.node != nil {
		title = l.Namer.End(&l.node.Ports[0])
		if l.search == nil && len(l.rows) < int(l.node.NumPorts()) {
			return fmt.Sprintf("%s: %d of its %d ports are watched", title, len(l.rows), l.node.NumPorts())
		}
	}
	switch {
	case l.search == nil:
		return title
	case title != "":
		title += ": "
	}
	return title + render.Count(len(l.rows), "port") + " for " + l.search.text
}

// drawTabs counts the fabric's ports that stand out in each order. A narrow window has only the present tab's title.
func (l *portList) drawTabs(line screen.Area) {
	x := 0
	for o := range numOrders {
		tab := screen.Line{{Text: strconv.Itoa(int(o) + 1), Style: screen.Heading}}
		if o == l.order || line.Width >= 76 {
			tab = append(tab, screen.Span{Text: " " + orders[o].title})
		}
		if n := l.shown.notable[o]; n > 0 && l.node == nil {
			tab = append(tab, screen.Warning.Span(" ("+short(float64(n))+")"))
		}
		end := line.Line(x, 0, tab)
		area := line.Sub(x, 0, end-x, 1)
		area.OnClick(func(int, int) { l.sortBy(o) })
		if o == l.order {
			area.Restyle(screen.Lit)
		}
		x = end + 2
	}
}

// drawSelected names the cursor's cable in full, since its row may have had to cut the names.
func (l *portList) drawSelected(line screen.Area, r *row) {
	place := fmt.Sprintf("%s/%s", render.Grouped(l.list.Cursor+1), render.Grouped(len(l.rows)))
	line, _ = line.SplitColumns(line.Right(0, place, screen.Faint) - 1)
	words := l.Namer.Port(r.Port)
	switch {
	case r.Err != nil:
		line.Text(0, 0, r.name+": "+firstLine(r.Err), screen.Warning)
		return
	case r.Port.Peer != nil:
		words += " to " + l.Namer.Port(r.Port.Peer)
		if screen.Width(words) > line.Width {
			words = fmt.Sprintf("%s/%d to %s%s", r.name, r.Port.Number, r.peer, peerPort(r.Port))
		}
	}
	if link := linkWords(r.Track); link != "" && screen.Width(words+link)+2 <= line.Width {
		words += ": " + link
	}
	line.Text(0, 0, words, screen.Faint)
}
