package render

import (
	"time"

	"madsh/internal/digits"
	"madsh/internal/text"
)

const numberWidth = 5

// stamp is the start of a line. The next frames share it, but for the
// last three digits of their numbers and the fractions of their times.
type stamp struct {
	text snippet
	// thousand and second are the least number and time that it suits. A zero thousand suits none.
	thousand int
	second   time.Duration
	port     string
	// unitsAt and fractionAt are the places in the text of what is not shared.
	unitsAt, fractionAt uint8
}

// writeStamp starts a line with [Frame.stamp], for most frames by mending that of an earlier one.
func (f *Frame) writeStamp(p *Printer) pen {
	s := &p.frames.stamp
	units := uint64(f.Number - s.thousand)
	nanos := uint64(f.Elapsed - s.second)
	if s.thousand <= 0 || units >= 1000 || nanos >= 1e9 || !f.showsElapsed() || s.port != f.Port {
		f.keepStamp(p, s)
		return p.pen()
	}
	w := p.pen().snippet(&s.text)
	digits.PutThree((*[4]byte)(w.sheet[s.unitsAt:]), uint32(units), ' ')
	digits.PutSix((*[7]byte)(w.sheet[s.fractionAt:]), uint32(nanos)/1000, ' ')
	return w
}

func (f *Frame) showsElapsed() bool { return f.Style.Clock <= Delta && !f.Time.IsZero() }

func (f *Frame) keepStamp(p *Printer, s *stamp) {
	start := len(p.buf)
	numberEnd, timeEnd := f.stamp(p)
	if text := p.buf[start:]; f.showsElapsed() && f.Elapsed >= 0 && len(text) <= snippetSize {
		s.text.set(text)
		s.thousand, s.second, s.port = f.Number-f.Number%1000, f.Elapsed.Truncate(time.Second), f.Port
		s.unitsAt, s.fractionAt = uint8(numberEnd-start-3), uint8(timeEnd-start-6)
	}
}

// stamp prints the frame's number, its time and its port.
func (f *Frame) stamp(p *Printer) (numberEnd, timeEnd int) {
	p.open(Faint)
	p.buf = append(digits.Right(p.buf, uint64(f.Number), numberWidth), ' ')
	numberEnd = len(p.buf) - 1
	f.clock(p)
	timeEnd = len(p.buf) - 1
	if f.Port != "" {
		p.buf = append(text.AppendPrintable(append(p.buf, ' '), f.Port), ' ')
	}
	p.close(Faint)
	p.buf = append(p.buf, ' ')
	return numberEnd, timeEnd
}

func (f *Frame) clock(p *Printer) {
	switch clock := f.Style.Clock; {
	case f.Time.IsZero():
		return
	case clock == Absolute:
		p.buf = appendFraction(p.appendDate(append(p.buf, ' '), f.Time, clock), uint32(f.Time.Nanosecond()/1000), 6)
	case clock == UTC:
		p.buf = append(appendFraction(p.appendDate(append(p.buf, ' '), f.Time, clock), uint32(f.Time.Nanosecond()/1000), 6), 'Z')
	default:
		p.buf = appendSeconds(p.buf, f.Elapsed)
	}
	p.buf = append(p.buf, ' ')
}
