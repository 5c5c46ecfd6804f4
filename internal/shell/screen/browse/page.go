package browse

import (
	"fmt"
	"strings"

	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// pageLine is a line of a command's coloured text.
type pageLine struct {
	text string
	// link is nil if the line leads nowhere. The lines of one finding, change or row share theirs.
	link *render.Link
}

// layOut returns what a command prints on a terminal of some width, or with 0, what --wide prints.
func layOut(items []render.Item, width int) []pageLine {
	var lines []pageLine
	p := render.Printer{Color: true, Width: width}
	for _, item := range items {
		p.Buf = p.Buf[:0]
		item.Text(&p)
		p.EndTable()
		var link render.Link
		if linker, ok := item.(render.Linker); ok {
			link = linker.Link()
		}
		row := -1 // the header's
		for text := range strings.Lines(string(p.Buf)) {
			if text == "\n" {
				lines = append(lines, pageLine{})
				continue
			}
			to := &link
			if row >= 0 && row < len(link.Rows) {
				to = &link.Rows[row]
			}
			if to.Filter == "" && len(to.Frames) == 0 {
				to = nil
			}
			for piece := range strings.Lines(render.Wrap(text, width)) {
				lines = append(lines, pageLine{piece, to})
			}
			row++
		}
	}
	return lines
}

// page shows a command's text, with a cursor that steps from one finding, change or row to the next.
type page struct {
	lines []pageLine
	list  screen.List
	// height is that of the last draw, and left the first column in sight.
	height, left int
}

func newPage(onOpen func()) *page {
	p := new(page)
	p.list = screen.List{Len: func() int { return len(p.lines) }, OnOpen: onOpen}
	return p
}

// link returns that of the cursor's line, or nil.
func (p *page) link() *render.Link {
	if p.list.Cursor >= len(p.lines) {
		return nil
	}
	return p.lines[p.list.Cursor].link
}

// show replaces the lines. The cursor stays on its link, or else goes to the first, if that is on the first page.
func (p *page) show(lines []pageLine) {
	old := p.link()
	p.lines = lines
	at := none
	distance := func(line int) int { return max(line-p.list.Cursor, p.list.Cursor-line) }
	for i, line := range lines {
		isCandidate := line.link != nil && !p.continues(i) && (old == nil || isSameLink(line.link, old))
		if isCandidate && (at == none || distance(i) < distance(at)) {
			at = i
		}
	}
	if at != none && (old != nil || p.list.Cursor == 0 && at < p.height) {
		p.list.Show(at)
	}
}

// isSameLink is true too of a finding that has occurred again since.
func isSameLink(a, b *render.Link) bool {
	if len(a.Frames) == 0 || len(b.Frames) == 0 {
		return a.Filter == b.Filter
	}
	return a.Frames[0] == b.Frames[0]
}

// continues reports whether a line belongs with the one above it.
func (p *page) continues(i int) bool {
	return i > 0 && i < len(p.lines) && p.lines[i].link != nil && p.lines[i].link == p.lines[i-1].link
}

// step moves to the start of the next or the last paragraph, and brings all of it into sight.
// It goes by lines through one that is higher than the page.
func (p *page) step(direction int) {
	l := &p.list
	at := l.Cursor + direction
	for at >= 0 && at < len(p.lines) {
		isTooFar := at >= l.Top+p.height || l.Cursor-at >= p.height
		if p.lines[at].text != "" && (!p.continues(at) || isTooFar) {
			break
		}
		at += direction
	}
	if at < 0 || at >= len(p.lines) {
		return
	}
	end := at + 1
	for p.continues(end) {
		end++
	}
	l.Cursor = at
	l.Top = max(l.Top, end-p.height)
}

func (p *page) keys() []screen.Binding {
	return append([]screen.Binding{
		{Keys: "Down j", Help: "to the next finding, change or row", Do: func() { p.step(1) }},
		{Keys: "Up k", Help: "to the one before", Do: func() { p.step(-1) }},
	}, p.list.Keys()...)
}

// pan moves sideways, but not past the end of the longest line in sight.
func (p *page) pan(columns int) {
	for _, line := range p.lines[min(p.list.Top, len(p.lines)):min(p.list.Top+p.height, len(p.lines))] {
		if columns < 0 || render.Cells(line.text) > p.left+columns {
			p.left = max(p.left+columns, 0)
			return
		}
	}
}

func (p *page) draw(a screen.Area) {
	p.height = a.Height
	p.list.Draw(a, func(row screen.Area, i int) {
		for _, line := range screen.ParseLines(p.lines[i].text) {
			row.Line(-p.left, 0, line)
		}
	})
}

// place says which lines are in sight, unless all are.
func (p *page) place() string {
	if len(p.lines) <= p.height {
		return ""
	}
	return fmt.Sprintf("line %s of %s", render.Grouped(p.list.Cursor+1), render.Grouped(len(p.lines)))
}
