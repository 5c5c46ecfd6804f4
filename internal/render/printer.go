package render

import (
	"fmt"
	"strconv"
	"strings"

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

var styleCodes = [...]string{
	Strong: "\x1b[1m", Faint: "\x1b[2m", Good: "\x1b[32m", Warning: "\x1b[33m", Bad: "\x1b[31m",
}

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
func (s Span) As(style Style) Span {
	s.Style = style
	return s
}

// Right aligns the span to the right of its column, as numbers are.
func (s Span) Right() Span {
	s.right = true
	return s
}

// Printable is [text.Printable], for the code that prints.
func Printable(str string) string { return text.Printable(str) }

// PrintableLines is [Printable] for text whose line breaks are wanted.
func PrintableLines(str string) string {
	return strings.Join(text.Each(strings.Split(str, "\n"), Printable), "\n")
}

// Printer builds text for people. It escapes all that it is given, newlines too.
type Printer struct {
	// Names gives the names that stand beside LIDs and GUIDs. It may be nil.
	Names *names.Directory
	// Color turns styles on.
	Color bool
	// Width is the terminal's, to which tables and MADs are fitted. It is 0 for the whole text.
	Width int

	// Buf is the text so far. It and the methods in buffer.go are for package frame, which
	// appends in place for speed. Whatever is appended directly must already be escaped.
	Buf []byte

	started  bool // whether the command has printed anything
	hasPages bool // whether the terminal can be cleared
	table    table
	lids     lidCache
}

// Line prints spans as one line.
func (p *Printer) Line(spans ...Span) {
	p.EndTable()
	for _, s := range spans {
		p.AddSpan(s)
	}
	p.EndLine()
}

// Linef prints one line as fmt.Printf would.
func (p *Printer) Linef(format string, args ...any) { p.Line(Plainf(format, args...)) }

// Gap prints an empty line, unless nothing has been printed yet.
func (p *Printer) Gap() {
	p.EndTable()
	if p.started {
		p.EndLine()
	}
}

// Raw prints text in a format of its own, which the caller has already escaped.
func (p *Printer) Raw(text []byte) {
	p.EndTable()
	p.Buf = append(p.Buf, text...)
	p.started = true
}

// ClearScreen starts a new page of a live display, on a terminal, and elsewhere leaves a gap.
func (p *Printer) ClearScreen() {
	if p.Color || p.hasPages {
		p.Raw([]byte(clearScreen))
	} else {
		p.Gap()
	}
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
	p.EndTable()
	return string(p.Buf)
}
