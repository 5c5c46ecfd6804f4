package render

import (
	"time"
	"unicode/utf8"

	"madsh/decode"
	"madsh/internal/digits"
	"madsh/internal/spelling"
)

const (
	numberWidth = 5
	endsWidth   = 20
	// longestName keeps a node's name from pushing the rest off the line.
	longestName = 28
	afterTitle  = ": "
)

// line prints the frame in one line: its number and time, who to whom, and what.
func (f *Frame) line(p *Printer) {
	f.stampQuickly(p)
	start := len(p.buf)
	if b := f.appendEnds(p.buf, p); len(b) > start {
		p.buf = appendSpaces(b, max(endsWidth-(len(b)-start), 0)+2)
	}
	f.what(p)
	f.notes(p)
	p.endLine()
}

// stamp is the start of a line, which the next frames share but for some digits.
type stamp struct {
	text snippet
	// thousands is of the frame's number, and seconds of the time that has elapsed.
	thousands, seconds uint64
	port               string
	// numberEnd and timeEnd are where those end in the text.
	numberEnd, timeEnd int
}

func (f *Frame) stampQuickly(p *Printer) {
	c, number, micros := p.frames, uint64(f.Number), uint64(f.Elapsed)/uint64(time.Microsecond)
	if c == nil || !c.usesStencils || f.Number < 1000 || f.Elapsed < 0 || f.Style.Clock > Delta || f.Time.IsZero() {
		f.stamp(p)
		return
	}
	s, start := &c.stamp, len(p.buf)
	if s.thousands != number/1000 || s.seconds != micros/1e6 || s.port != f.Port {
		numberEnd, timeEnd := f.stamp(p)
		s.text.set(p.buf[start:])
		s.thousands, s.seconds, s.port, s.numberEnd, s.timeEnd = number/1000, micros/1e6, f.Port, numberEnd-start, timeEnd-start
		return
	}
	b := s.text.appendTo(p.buf)
	digits.PutThree(b[:start+s.numberEnd], number%1000)
	digits.PutThree(b[:start+s.timeEnd-3], micros%1e6/1000)
	digits.PutThree(b[:start+s.timeEnd], micros%1000)
	p.buf = b
}

// stamp prints the frame's number, its time and its port.
func (f *Frame) stamp(p *Printer) (numberEnd, timeEnd int) {
	p.open(Faint)
	p.buf = append(digits.Right(p.buf, uint64(f.Number), numberWidth), ' ')
	numberEnd = len(p.buf) - 1
	f.clock(p)
	if timeEnd = len(p.buf) - 1; f.Port != "" {
		p.buf = append(spelling.AppendPrintable(append(p.buf, ' '), f.Port), ' ')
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

// appendEnds appends who sent the frame to whom, or nothing if that is not known at all.
func (f *Frame) appendEnds(b []byte, p *Printer) []byte {
	const arrow = " -> "
	switch m := f.MAD; {
	case m.Class() == decode.ClassDirectedSMP && m.BaseVersion() == 1:
		if m.IsResponse() {
			return p.appendRouteStart(append(f.appendRouteEnd(b), arrow...), &f.Dst)
		}
		return f.appendRouteEnd(append(p.appendRouteStart(b, &f.Src), arrow...))
	case f.Src.LID != 0 && f.Dst.LID != 0:
		return p.appendLID(append(p.appendLID(b, f.Src.LID), arrow...), f.Dst.LID)
	case f.Src.LID == 0 && f.Dst.LID == 0 && f.Src.GID.IsZero() && f.Dst.GID.IsZero():
		return b
	}
	return p.appendEnd(append(p.appendEnd(b, &f.Src), arrow...), &f.Dst)
}

func (p *Printer) appendEnd(b []byte, a *decode.Address) []byte {
	switch {
	case a.LID != 0:
		return p.appendLID(b, a.LID)
	case !a.GID.IsZero():
		return appendAddress(b, a.GID)
	}
	return append(b, '?')
}

func (p *Printer) appendRouteStart(b []byte, a *decode.Address) []byte {
	if a.LID.IsUnicast() {
		return p.appendLID(b, a.LID)
	}
	return append(b, "dr:0"...)
}

func (f *Frame) appendRouteEnd(b []byte) []byte {
	route := f.MAD.Route()
	if route == nil {
		return append(b, "dr:?"...)
	}
	return appendName(appendRoute(append(b, "dr:"...), route), Printable(f.Node))
}

func appendName(b []byte, name string) []byte {
	if name == "" {
		return b
	}
	b = append(b, " ("...)
	if len(name) <= longestName {
		return append(append(b, name...), ')')
	}
	cut := longestName - 3
	for !utf8.RuneStart(name[cut]) {
		cut--
	}
	return append(append(b, name[:cut]...), "...)"...)
}

// controlName returns "ACK", "STOP" or "ABORT" for a frame that is one, and otherwise "".
func controlName(h decode.RMPP) string {
	if h.Version != 1 || h.Type < decode.RMPPAck || h.Type > decode.RMPPAbort {
		return ""
	}
	return rmppTypeNames[h.Type]
}

// what prints the frame's class, method and attribute, then what matters of its content.
func (f *Frame) what(p *Printer) {
	switch {
	case len(f.MAD) < decode.HeaderSize:
		p.buf = append(p.buf, "part of a MAD"...)
	case !f.whatQuickly(p):
		h := f.MAD.RMPP()
		f.title(p, h)
		f.details(&phrases{p: p, separator: afterTitle}, h)
	}
}

func (f *Frame) title(p *Printer, h decode.RMPP) {
	m := f.MAD
	p.buf = append(append(p.buf, m.Class().String()...), ' ')
	if control := controlName(h); control != "" {
		p.buf = append(append(append(p.buf, "RMPP "...), control...), ' ')
	} else if m.Class() != decode.ClassCM || m.Method() != decode.MethodSend {
		p.buf = append(append(p.buf, m.Method().String()...), ' ')
	}
	p.open(Strong)
	p.buf = f.appendAttr(p.buf)
	p.close(Strong)
}

// notes prints what the other frames say of this one, and what is wrong with it.
func (f *Frame) notes(p *Printer) {
	s := phrases{p: p, separator: "  ["}
	p.open(Faint)
	if f.Request != 0 && f.Message != nil {
		b := appendUint(append(p.buf, "  [answers "...), f.Request)
		if !f.Time.IsZero() {
			b = appendLatency(append(b, " in "...), f.Latency)
		}
		p.buf, s.separator = b, comma
	}
	if f.Retry != 0 {
		s.number("retry of ", uint64(f.Retry))
	}
	if f.Redirect != 0 {
		s.number("redirected by ", uint64(f.Redirect))
	}
	if f.Duplicate {
		s.next("duplicate")
	}
	if f.Unanswered && f.CutOff {
		s.next("no answer before the capture ends")
	} else if f.Unanswered {
		s.next("no answer")
	}
	if s.separator == comma {
		p.buf = append(p.buf, ']')
	}
	p.close(Faint)
	if f.Err != nil {
		p.appendSpan(Span{Text: "  [" + f.Err.Error() + "]", Style: Warning})
	}
}
