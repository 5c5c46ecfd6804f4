package render

import (
	"cmp"

	"madsh/decode"
	"madsh/internal/digits"
)

const (
	// gutterBytes is how many of a field's bytes stand beside it.
	gutterBytes = 8
	offsetWidth = len("  0000.0  ")
	gutterWidth = offsetWidth + 3*gutterBytes + len("..")
	dumpRow     = 16
)

// gutter prints a message's bytes, with x for the digits of a key and s for
// those of a stand-in's mark. A nil gutter prints nothing.
type gutter struct {
	message decode.MAD
	masks   []byte // by hex digit; nil if nothing is hidden
	// base is where the view whose fields are being printed starts.
	base int
}

func (f *Frame) catalog() *decode.Catalog {
	if f.Style.Catalog != nil {
		return f.Style.Catalog
	}
	return decode.Builtin()
}

func (f *Frame) newGutter(message decode.MAD) *gutter {
	g := &gutter{message: message}
	for place := range f.catalog().Keys(message) {
		key := message[place.Start:place.End]
		_, isStandIn := decode.StandInOf(key)
		switch {
		case isStandIn:
			g.mask(2*place.Start, decode.StandInMarkDigits, 's')
		case !f.Style.ShowKeys:
			g.mask(2*place.Start, 2*len(key), 'x')
		case place.Before == 0 && startsStandIn(key):
			g.mask(2*place.Start, min(2*len(key), decode.StandInMarkDigits), 's')
		}
	}
	return g
}

// startsStandIn reports whether the part of a key before a segment's end has a stand-in's mark.
func startsStandIn(part []byte) bool {
	var word [decode.StandInSize]byte
	copy(word[:], part)
	_, is := decode.StandInOf(word[:])
	return is && len(part) < len(word)
}

// mask puts a letter in place of some of the message's hex digits.
func (g *gutter) mask(first, count int, letter byte) {
	if g.masks == nil {
		g.masks = make([]byte, 2*len(g.message))
	}
	for i := range count {
		g.masks[first+i] = letter
	}
}

func (g *gutter) isSecret(i int) bool { return g.masks != nil && g.masks[2*i] != 0 }

func (g *gutter) appendByte(b []byte, i int) []byte {
	high := hexDigits[g.message[i]>>4]
	low := hexDigits[g.message[i]&15]
	if g.isSecret(i) {
		return append(b, g.masks[2*i], cmp.Or(g.masks[2*i+1], low))
	}
	return append(b, high, low)
}

func appendOffset(b []byte, offset int) []byte {
	count := 4
	for offset>>(4*count) != 0 {
		count++
	}
	return digits.Hex(append(b, "  "...), uint64(offset), count)
}

func (g *gutter) blank(p *Printer) {
	if g != nil {
		p.buf = appendSpaces(p.buf, gutterWidth)
	}
}

// field prints the offset and bytes of a field, or of a list's elements from first to last.
func (g *gutter) field(p *Printer, first, last decode.Value) {
	if g == nil {
		return
	}
	p.open(Faint)
	lineStart := len(p.buf)
	start := g.base + first.Offset()/8
	end := min(g.base+last.Offset()/8+len(last.Bytes()), len(g.message))
	b := appendOffset(p.buf, start)
	if bit := first.Offset() % 8; bit != 0 || first.Field().Width()%8 != 0 {
		b = append(b, '.', '0'+byte(bit))
	}
	b = appendSpaces(b, max(offsetWidth-(len(b)-lineStart), 1))
	for i := start; i < min(end, start+gutterBytes); i++ {
		b = append(g.appendByte(b, i), ' ')
	}
	if end > start+gutterBytes {
		b = append(b, ".."...)
	}
	p.buf = appendSpaces(b, gutterWidth-(len(b)-lineStart))
	p.close(Faint)
}

// dump prints bytes as hexdump -C does.
func (g *gutter) dump(p *Printer, start, end int) {
	for ; start < end; start += dumpRow {
		row := min(dumpRow, end-start)
		b := append(appendOffset(append(p.buf, "  "...), start), ' ')
		for i := range dumpRow {
			b = append(b, ' ')
			if i == dumpRow/2 {
				b = append(b, ' ')
			}
			if i < row {
				b = g.appendByte(b, start+i)
			} else {
				b = append(b, "  "...)
			}
		}
		b = append(b, "  |"...)
		for i, c := range g.message[start : start+row] {
			if c < ' ' || c >= 0x7f || g.isSecret(start+i) {
				c = '.'
			}
			b = append(b, c)
		}
		p.buf = append(b, '|')
		p.endLine()
	}
}

// appendAll appends bytes as one 0x number.
func (g *gutter) appendAll(b []byte, start, end int) []byte {
	b = append(b, "0x"...)
	for i := start; i < end; i++ {
		b = g.appendByte(b, i)
	}
	return b
}
