package frame

import (
	"fmt"
	"strings"

	"madsh/decode"
)

// Bytes is a MAD or a whole message, to be shown with its keys hidden as the frame's style says.
type Bytes struct{ gutter *gutter }

func (f *Frame) bytesOf(m decode.MAD) *Bytes { return &Bytes{f.newGutter(nil, m)} }

// Len returns the number of bytes.
func (b *Bytes) Len() int { return len(b.gutter.message) }

// Hex returns a byte's two digits, which are x for a key, and s for a stand-in's mark.
func (b *Bytes) Hex(i int) string { return string(b.gutter.appendByte(nil, i)) }

// Char returns a byte as a character, or a dot if it is none or is hidden.
func (b *Bytes) Char(i int) string { return string(rune(b.gutter.char(i))) }

// Place says where a part lies, as in "bytes 0x50-0x51". It is empty for one that has no bytes.
func (p *Part) Place() string {
	first := p.Start / 8
	last := (p.End - 1) / 8
	switch {
	case p.Bytes == nil || p.End <= p.Start:
		return ""
	case first != last:
		return fmt.Sprintf("bytes %#02x-%#02x", first, last)
	}
	return fmt.Sprintf("byte %#02x", first)
}

// Bits returns the bits of the bytes that a field touches, with a dot for each that is not its own, as in
// ".... 0100". It is empty for a field of more than four bytes, and for one that is cut off or hidden.
func (p *Part) Bits() string {
	const maxBytes = 4
	first := p.Start / 8
	end := (p.End + 7) / 8
	if p.Value.Field() == nil || end-first > maxBytes || end > p.Bytes.Len() {
		return ""
	}
	var text strings.Builder
	for bit := 8 * first; bit < 8*end; bit++ {
		if bit%4 == 0 && text.Len() > 0 {
			text.WriteByte(' ')
		}
		switch {
		case p.Bytes.gutter.isSecret(bit / 8):
			return ""
		case bit < p.Start || bit >= p.End:
			text.WriteByte('.')
		default:
			text.WriteByte('0' + p.Bytes.gutter.message[bit/8]>>(7-bit%8)&1)
		}
	}
	return text.String()
}
