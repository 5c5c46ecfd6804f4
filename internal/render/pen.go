package render

import "slices"

const snippetSize = 40

// snippet is a short text that is printed often. All its bytes are copied, whatever its size.
type snippet struct {
	text [snippetSize]byte
	size uint8
}

// set takes as much of a text as fits, and returns the rest.
func (s *snippet) set(text []byte) (rest []byte) {
	s.size = uint8(copy(s.text[:], text))
	return text[s.size:]
}

// sheet is the spare capacity of a printer's buffer, where part of a line is written.
// No place that a pen can reach is out of its bounds, so the compiler checks none.
type sheet [1<<16 + snippetSize]byte

// pen is a place in a sheet. Each method returns the place after what it has
// written. Its user must write far less than a sheet holds.
type pen struct {
	sheet *sheet
	at    uint16
}

// pen starts a sheet, whose text [Printer.keep] adds to the printer's.
func (p *Printer) pen() pen {
	p.makeRoom()
	return pen{sheet: (*sheet)(p.buf[len(p.buf):][:len(sheet{})])}
}

// makeRoom doubles the buffer. Append would grow a large one in small steps, and leave several times its size as garbage.
func (p *Printer) makeRoom() {
	if b := p.buf; cap(b)-len(b) < len(sheet{}) {
		p.buf = slices.Grow(b, len(b)+len(sheet{}))
	}
}

func (p *Printer) keep(w pen) { p.buf = p.buf[:len(p.buf)+int(w.at)] }

// written is the text so far, for a function that appends. [pen.after] takes its result.
func (w pen) written() []byte { return w.sheet[:w.at] }

func (w pen) after(written []byte) pen { return pen{w.sheet, uint16(len(written))} }

func (w pen) room() *[snippetSize]byte {
	end := int(w.at) + snippetSize
	return (*[snippetSize]byte)(w.sheet[w.at:end:end])
}

// snippet copies in parts, since the compiler moves up to 16 bytes without a call.
func (w pen) snippet(s *snippet) pen {
	to := w.room()
	*(*[16]byte)(to[:]) = [16]byte(s.text[:])
	*(*[16]byte)(to[16:]) = [16]byte(s.text[16:])
	*(*[8]byte)(to[32:]) = [8]byte(s.text[32:])
	w.at += uint16(s.size)
	return w
}

// text writes a constant that would fit a snippet.
func (w pen) text(constant string) pen {
	w.at += uint16(copy(w.room()[:], constant))
	return w
}
