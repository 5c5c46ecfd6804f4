package render

import (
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
	p.open(Faint)
	p.buf = append(digits.Right(p.buf, uint64(f.Number), numberWidth), ' ')
	f.clock(p)
	if f.Port != "" {
		p.buf = append(spelling.AppendPrintable(append(p.buf, ' '), f.Port), ' ')
	}
	p.close(Faint)
	p.buf = append(p.buf, ' ')
	start := len(p.buf)
	if f.ends(p); len(p.buf) > start {
		p.buf = appendSpaces(p.buf, max(endsWidth-(len(p.buf)-start), 0)+2)
	}
	f.what(p)
	f.notes(p)
	p.endLine()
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

// ends prints who sent the frame to whom, or nothing if that is not known at all.
func (f *Frame) ends(p *Printer) {
	const arrow = " -> "
	switch m := f.MAD; {
	case m.Class() != decode.ClassDirectedSMP || m.BaseVersion() != 1:
		if f.Src.LID == 0 && f.Dst.LID == 0 && f.Src.GID.IsZero() && f.Dst.GID.IsZero() {
			return
		}
		p.end(&f.Src)
		p.buf = append(p.buf, arrow...)
		p.end(&f.Dst)
	case m.IsResponse():
		f.routeEnd(p)
		p.buf = append(p.buf, arrow...)
		p.routeStart(&f.Dst)
	default:
		p.routeStart(&f.Src)
		p.buf = append(p.buf, arrow...)
		f.routeEnd(p)
	}
}

func (p *Printer) end(a *decode.Address) {
	switch {
	case a.LID != 0:
		p.buf = p.namedLID(a.LID).appendTo(p.buf)
	case !a.GID.IsZero():
		p.buf = appendAddress(p.buf, a.GID)
	default:
		p.buf = append(p.buf, '?')
	}
}

func (p *Printer) routeStart(a *decode.Address) {
	if a.LID.IsUnicast() {
		p.end(a)
	} else {
		p.buf = append(p.buf, "dr:0"...)
	}
}

func (f *Frame) routeEnd(p *Printer) {
	route := f.MAD.Route()
	if p.buf = append(p.buf, "dr:"...); route == nil {
		p.buf = append(p.buf, '?')
		return
	}
	p.buf = appendName(appendRoute(p.buf, route), Printable(f.Node))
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
