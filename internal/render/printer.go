package render

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/text"
)

// Style is what a piece of text is to the reader. It shows as colour on a terminal.
type Style uint8

// The styles.
const (
	Normal Style = iota
	Strong
	Faint
	Good
	Warning
	Bad
)

var styleCodes = [...]string{Strong: "\x1b[1m", Faint: "\x1b[2m", Good: "\x1b[32m", Warning: "\x1b[33m", Bad: "\x1b[31m"}

const styleEnd = "\x1b[0m"

// Span is a piece of text in one style.
type Span struct {
	Text  string
	Style Style
	right bool
}

// Plain makes a span with no style.
func Plain(text string) Span { return Span{Text: text} }

// Plainf makes a span as fmt.Sprintf would.
func Plainf(format string, args ...any) Span { return Span{Text: fmt.Sprintf(format, args...)} }

// As returns the span in a style.
func (s Span) As(style Style) Span { s.Style = style; return s }

// Right aligns the span to the right of its column, as numbers are.
func (s Span) Right() Span { s.right = true; return s }

// Printable returns text with whatever could act on a terminal escaped.
func Printable(str string) string {
	for i := range len(str) {
		if str[i] < ' ' || str[i] >= 0x7f {
			return string(text.AppendPrintable(nil, str))
		}
	}
	return str
}

// Printer builds text for people. It escapes all that it is given, newlines too.
type Printer struct {
	// Names gives the names that stand beside LIDs and GUIDs. It may be nil.
	Names *names.Directory
	// Color turns styles on.
	Color bool

	buf     []byte
	started bool // whether the command has printed anything
	table   table
	frames  *frameCache
	// spillTo is set while a long frame may be written in pieces.
	spillTo *FrameWriter
}

// Line prints spans as one line.
func (p *Printer) Line(spans ...Span) {
	p.endTable()
	for _, s := range spans {
		p.appendSpan(s)
	}
	p.endLine()
}

// Linef prints one line as fmt.Printf would.
func (p *Printer) Linef(format string, args ...any) { p.Line(Plainf(format, args...)) }

// Gap prints an empty line, unless nothing has been printed yet.
func (p *Printer) Gap() {
	p.endTable()
	if p.started {
		p.endLine()
	}
}

// Raw prints text in a format of its own, which its maker has already made safe.
func (p *Printer) Raw(text []byte) {
	p.endTable()
	p.buf = append(p.buf, text...)
	p.started = true
}

// ClearScreen starts a new page of a live display, on a terminal with colour,
// and elsewhere leaves a gap.
func (p *Printer) ClearScreen() {
	if p.Color {
		p.Raw([]byte("\x1b[H\x1b[2J"))
	} else {
		p.Gap()
	}
}

func (p *Printer) endLine() {
	p.buf = append(p.buf, '\n')
	p.started = true
}

func (p *Printer) appendSpan(s Span) {
	p.open(s.Style)
	p.buf = text.AppendPrintable(p.buf, s.Text)
	p.close(s.Style)
}

func (p *Printer) open(style Style) {
	if p.Color {
		p.buf = append(p.buf, styleCodes[style]...)
	}
}

func (p *Printer) close(style Style) {
	if p.Color && style != Normal {
		p.buf = append(p.buf, styleEnd...)
	}
}

func appendSpaces(b []byte, n int) []byte {
	const eightSpaces = 0x2020202020202020
	end := len(b) + max(n, 0)
	for len(b) < end {
		b = binary.LittleEndian.AppendUint64(b, eightSpaces)
	}
	return b[:end]
}

// LID returns a LID with its node's name, such as "22 (host-a)".
func (p *Printer) LID(lid decode.LID) string {
	text := strconv.Itoa(int(lid))
	if name := p.Names.LID(lid); name != "" {
		return text + " (" + name + ")"
	}
	return text
}

// TextOf returns an item's text, with no colour.
func TextOf(item Item, directory *names.Directory) string {
	p := Printer{Names: directory}
	item.Text(&p)
	p.endTable()
	return string(p.buf)
}
