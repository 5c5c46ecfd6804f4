package frame

import (
	"cmp"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

const (
	// gutterBytes is how many of a field's bytes stand beside it.
	gutterBytes = 8
	offsetWidth = len("  0000.0  ")
	gutterWidth = offsetWidth + 3*gutterBytes + len("..")
	dumpRow     = 16
)

// gutter is a [render.Gutter] that prints a message's bytes, with x for the digits of a key and s for
// those of a stand-in's mark.
type gutter struct {
	p       *printer
	message decode.MAD
	masks   []byte // by hex digit; nil if nothing is hidden
	// base is where the view whose fields are being printed starts.
	base int
}

func (f *Frame) newGutter(p *printer, message decode.MAD) *gutter {
	g := &gutter{p: p, message: message}
	for at := range cmp.Or(f.Style.Catalog, decode.Builtin()).Keys(message) {
		key := message[at.Start:at.End]
		_, isStandIn := decode.StandInOf(key)
		switch {
		case isStandIn:
			g.mask(2*at.Start, decode.StandInMarkDigits, 's')
		case !f.Style.ShowKeys:
			g.mask(2*at.Start, 2*len(key), 'x')
		case at.Before == 0 && startsStandIn(key):
			g.mask(2*at.Start, min(2*len(key), decode.StandInMarkDigits), 's')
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
	const hexDigits = "0123456789abcdef"
	high := hexDigits[g.message[i]>>4]
	low := hexDigits[g.message[i]&15]
	if g.isSecret(i) {
		return append(b, g.masks[2*i], cmp.Or(g.masks[2*i+1], low))
	}
	return append(b, high, low)
}

// char returns a byte as a character, or a dot if it is none or is hidden.
func (g *gutter) char(i int) byte {
	if c := g.message[i]; c >= ' ' && c < 0x7f && !g.isSecret(i) {
		return c
	}
	return '.'
}

func appendOffset(b []byte, offset int) []byte {
	count := 4
	for offset>>(4*count) != 0 {
		count++
	}
	return text.AppendHex(append(b, "  "...), uint64(offset), count)
}

func (g *gutter) Blank() { g.p.Buf = render.AppendSpaces(g.p.Buf, gutterWidth) }

// Field prints the offset and bytes of a field, or of a list's elements from first to last.
func (g *gutter) Field(first, last decode.Value) {
	p := g.p
	p.StartStyle(render.Faint)
	lineStart := len(p.Buf)
	start := g.base + first.Offset()/8
	end := min(g.base+last.Offset()/8+len(last.Bytes()), len(g.message))
	b := appendOffset(p.Buf, start)
	if bit := first.Offset() % 8; bit != 0 || first.Field().Width()%8 != 0 {
		b = append(b, '.', '0'+byte(bit))
	}
	b = render.AppendSpaces(b, max(offsetWidth-(len(b)-lineStart), 1))
	for i := start; i < min(end, start+gutterBytes); i++ {
		b = append(g.appendByte(b, i), ' ')
	}
	if end > start+gutterBytes {
		b = append(b, ".."...)
	}
	p.Buf = render.AppendSpaces(b, gutterWidth-(len(b)-lineStart))
	p.EndStyle(render.Faint)
}

// dump prints bytes as hexdump -C does.
func (g *gutter) dump(start, end int) {
	p := g.p
	for ; start < end; start += dumpRow {
		row := min(dumpRow, end-start)
		b := append(appendOffset(append(p.Buf, "  "...), start), ' ')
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
		for i := range row {
			b = append(b, g.char(start+i))
		}
		p.Buf = append(b, '|')
		p.EndLine()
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
