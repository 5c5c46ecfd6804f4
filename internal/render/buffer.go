package render

import (
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/text"
)

// EndLine ends the line that is being built.
func (p *Printer) EndLine() {
	p.Buf = append(p.Buf, '\n')
	p.started = true
}

// AddSpan escapes a span and adds it to the line.
func (p *Printer) AddSpan(s Span) {
	p.StartStyle(s.Style)
	p.Buf = text.AppendPrintable(p.Buf, s.Text)
	p.EndStyle(s.Style)
}

// StartStyle starts a style, if colour is on.
func (p *Printer) StartStyle(style Style) {
	if p.Color {
		p.Buf = append(p.Buf, styleCodes[style]...)
	}
}

// EndStyle ends the style that [Printer.StartStyle] started.
func (p *Printer) EndStyle(style Style) {
	if p.Color && style != Normal {
		p.Buf = append(p.Buf, styleEnd...)
	}
}

// AppendSpaces appends n spaces, or none if n is negative.
func AppendSpaces(b []byte, n int) []byte {
	const spaces = "                                                "
	for ; n > len(spaces); n -= len(spaces) {
		b = append(b, spaces...)
	}
	return append(b, spaces[:max(n, 0)]...)
}

// lidCache keeps a printer from taking the directory's lock for every LID that it prints.
type lidCache struct {
	// pinned is the version given to [Printer.PinNames] plus one, or zero for the latest.
	pinned uint64
	pages  *[256]*[256]cachedName
}

type cachedName struct {
	version   uint64 // the directory's plus one
	directory *names.Directory
	name      string
}

// PinNames makes [Printer.LIDName] ignore what the directory learned after a version.
func (p *Printer) PinNames(version uint64) { p.lids.pinned = version + 1 }

// LIDName returns the escaped name of a LID's node, or "".
func (p *Printer) LIDName(lid decode.LID) string {
	c := &p.lids
	version := c.pinned
	if version == 0 {
		version = p.Names.Version() + 1
	}
	if version == 1 { // the directory has no LIDs yet
		return ""
	}
	if c.pages == nil {
		c.pages = new([256]*[256]cachedName)
	}
	if c.pages[lid>>8] == nil {
		c.pages[lid>>8] = new([256]cachedName)
	}
	entry := &c.pages[lid>>8][lid&0xff]
	if entry.version != version || entry.directory != p.Names {
		*entry = cachedName{version, p.Names, Printable(p.Names.LIDAt(lid, version-1))}
	}
	return entry.name
}

// AppendLIDName appends the name of a LID's node in brackets, if it has one.
func (p *Printer) AppendLIDName(b []byte, lid decode.LID) []byte {
	if name := p.LIDName(lid); name != "" {
		return append(append(append(b, " ("...), name...), ')')
	}
	return b
}
