package render

import (
	"unicode/utf8"

	"madsh/decode"
)

const (
	endsWidth = 20
	// longestName keeps a node's name from pushing the rest off the line.
	longestName = 28
	arrow       = " -> "
	afterTitle  = ": "
)

// line prints the frame in one line: its number and time, who to whom, and what.
func (f *Frame) line(p *Printer) {
	f.stamp(p)
	start := len(p.buf)
	if b := f.appendEnds(p.buf, p); len(b) > start {
		p.buf = appendSpaces(b, max(endsWidth-(len(b)-start), 0)+2)
	}
	f.what(p)
	f.notes(p)
	p.endLine()
}

// appendEnds appends who sent the frame to whom, or nothing if that is not known at all.
func (f *Frame) appendEnds(b []byte, p *Printer) []byte {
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
	if len(f.MAD) < decode.HeaderSize {
		p.buf = append(p.buf, "part of a MAD"...)
		return
	}
	h := f.MAD.RMPP()
	f.title(p, h)
	f.details(&phrases{p: p, separator: afterTitle}, h)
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
		p.buf = b
		s.separator = comma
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
	if f.NotJudged {
		s.next("not judged")
	}
	if f.Late {
		s.next("late")
	}
	if s.separator == comma {
		p.buf = append(p.buf, ']')
	}
	p.close(Faint)
	if f.Err != nil {
		p.appendSpan(Span{Text: "  [" + f.Err.Error() + "]", Style: Warning})
	}
}
