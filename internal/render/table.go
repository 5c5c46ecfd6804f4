package render

import (
	"slices"
	"unicode/utf8"

	"madsh/internal/text"
)

// maxHeldRows bounds the rows held back for alignment. Later rows keep the widths.
const maxHeldRows = 4096

// table is the rows that wait for their columns' widths. A watch of a fabric
// has tens of thousands a second, so they share memory that is reused.
type table struct {
	header []string
	widths []int
	text   []byte
	cells  []cell
	// rowEnds are indexes into cells.
	rowEnds []int
	// isUnderWay is set once some of the rows have been printed.
	isUnderWay bool
	fit        tableFit
}

type cell struct {
	start, end int // in the table's text
	width      int
	style      Style
	right      bool
}

// Header starts a table, unless the same one is under way, so that every item
// of a table can give the header before its row.
func (p *Printer) Header(columns ...string) {
	if slices.Equal(columns, p.table.header) {
		return
	}
	p.EndTable()
	p.table.header = slices.Clone(columns)
	row := make([]Span, len(columns))
	for i, column := range columns {
		row[i] = Span{Text: column, Style: Strong}
	}
	p.Row(row...)
}

// Row adds a row to a table whose columns line up. A table needs no header,
// and any other output ends it.
func (p *Printer) Row(spans ...Span) {
	t := &p.table
	for i, span := range spans {
		start := len(t.text)
		t.text = text.AppendPrintable(t.text, span.Text)
		width := utf8.RuneCount(t.text[start:])
		if p.Width > 0 {
			width = Cells(string(t.text[start:]))
		}
		c := cell{start: start, end: len(t.text), width: width, style: span.Style, right: span.right}
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.cells = append(t.cells, c)
		t.widths[i] = max(t.widths[i], c.width)
		if c.right && t.header != nil && len(t.rowEnds) > 0 && i < t.rowEnds[0] {
			t.cells[i].right = true // the title stands over its numbers
		}
	}
	t.rowEnds = append(t.rowEnds, len(t.cells))
	if len(t.rowEnds) == maxHeldRows {
		p.flushRows()
	}
}

func (p *Printer) flushRows() {
	t := &p.table
	if !p.fitRows() {
		p.printRows()
	}
	t.isUnderWay = t.isUnderWay || len(t.rowEnds) > 0
	t.text = t.text[:0]
	t.cells = t.cells[:0]
	t.rowEnds = t.rowEnds[:0]
}

func (p *Printer) printRows() {
	t := &p.table
	start := 0
	for _, end := range t.rowEnds {
		pending := 0 // spaces are printed only if something follows them
		for i, c := range t.cells[start:end] {
			room := t.widths[i] - c.width
			if c.right {
				pending += room
				room = 0
			}
			if c.end > c.start {
				p.Buf = AppendSpaces(p.Buf, pending)
				pending = 0
				p.StartStyle(c.style)
				p.Buf = append(p.Buf, t.text[c.start:c.end]...)
				p.EndStyle(c.style)
			}
			if t.widths[i] > 0 {
				pending += room + columnGap
			}
		}
		p.EndLine()
		start = end
	}
}

// EndTable prints the rows that are held, and ends their table.
func (p *Printer) EndTable() {
	p.flushRows()
	if p.table.fit.shown != nil {
		p.tellOmissions()
		p.table.fit = tableFit{}
	}
	p.table.isUnderWay = false
	p.table.header = nil
	p.table.widths = p.table.widths[:0]
}
