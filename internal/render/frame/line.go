package frame

import (
	"unicode/utf8"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

const (
	numberWidth = 5
	endsWidth   = 20
	// maxNameLength keeps a node's name from pushing the rest off the line.
	maxNameLength = 28
	arrow         = " -> "
	afterTitle    = ": "
)

// line prints the frame in one line: its number and time, who to whom, and what.
func (f *Frame) line(p *printer) {
	f.prefix(p)
	start := len(p.Buf)
	if b := f.appendEnds(p.Buf, p); len(b) > start {
		p.Buf = render.AppendSpaces(b, max(endsWidth-(len(b)-start), 0)+2)
	}
	f.what(p)
	f.notes(p)
	p.EndLine()
}

// prefix prints the frame's number, its time and its port.
func (f *Frame) prefix(p *printer) {
	p.StartStyle(render.Faint)
	b := append(appendRight(p.Buf, uint64(f.Number), numberWidth), ' ')
	switch clock := f.Style.Clock; {
	case f.Time.IsZero():
	case clock == Relative || clock == Delta:
		b = append(appendSeconds(b, f.Elapsed), ' ')
	default:
		b = p.appendDate(append(b, ' '), f.Time, clock)
		b = appendFraction(b, uint64(f.Time.Nanosecond()/1000), 6)
		if clock == UTC {
			b = append(b, 'Z')
		}
		b = append(b, ' ')
	}
	if f.Port != "" {
		b = append(text.AppendPrintable(append(b, ' '), f.Port), ' ')
	}
	p.Buf = b
	p.EndStyle(render.Faint)
	p.Buf = append(p.Buf, ' ')
}

// appendEnds appends who sent the frame to whom, or nothing if that is not known at all.
func (f *Frame) appendEnds(b []byte, p *printer) []byte {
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

func (p *printer) appendEnd(b []byte, a *decode.Address) []byte {
	switch {
	case a.LID != 0:
		return p.appendLID(b, a.LID)
	case !a.GID.IsZero():
		return appendAddress(b, a.GID)
	}
	return append(b, '?')
}

func (p *printer) appendRouteStart(b []byte, a *decode.Address) []byte {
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
	return appendName(route.AppendTo(append(b, "dr:"...)), render.Printable(f.Node))
}

// appendLID appends a LID with its node's name, such as "22 (host-a)".
func (p *printer) appendLID(b []byte, lid decode.LID) []byte {
	if lid.IsMulticast() || lid == decode.PermissiveLID {
		return appendHex(b, uint64(lid), 4)
	}
	return appendName(appendUint(b, lid), p.LIDName(lid))
}

// appendName appends a name in brackets, shortened if it is long.
func appendName(b []byte, name string) []byte {
	if name == "" {
		return b
	}
	b = append(b, " ("...)
	if len(name) <= maxNameLength {
		return append(append(b, name...), ')')
	}
	cut := maxNameLength - 3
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
	return h.Type.String()
}

// what prints the frame's class, method and attribute, then what matters of its content.
func (f *Frame) what(p *printer) {
	if len(f.MAD) < decode.HeaderSize {
		p.Buf = append(p.Buf, "part of a MAD"...)
		return
	}
	h := f.MAD.RMPP()
	f.title(p, h)
	f.details(&phrases{p: p, separator: afterTitle}, h)
}

func (f *Frame) title(p *printer, h decode.RMPP) {
	m := f.MAD
	p.Buf = append(append(p.Buf, m.Class().String()...), ' ')
	if control := controlName(h); control != "" {
		p.Buf = append(append(append(p.Buf, "RMPP "...), control...), ' ')
	} else if m.Class() != decode.ClassCM || m.Method() != decode.MethodSend {
		p.Buf = append(append(p.Buf, m.Method().String()...), ' ')
	}
	p.StartStyle(render.Strong)
	p.Buf = f.appendAttr(p.Buf)
	p.EndStyle(render.Strong)
}

// notes prints what the other frames say of this one, and what is wrong with it.
func (f *Frame) notes(p *printer) {
	s := phrases{p: p, separator: "  ["}
	p.StartStyle(render.Faint)
	if f.Request != 0 && f.Message != nil {
		b := appendUint(append(p.Buf, "  [answers "...), f.Request)
		if !f.Time.IsZero() {
			b = appendLatency(append(b, " in "...), f.Latency)
		}
		p.Buf = b
		s.separator = comma
	}
	f.troubles(&s)
}

// troubles ends the notes with what is out of the ordinary.
func (f *Frame) troubles(s *phrases) {
	p := s.p
	if f.Retry != 0 {
		s.number("retry of ", uint64(f.Retry))
	}
	if f.Redirect != 0 {
		s.number("redirected by ", uint64(f.Redirect))
	}
	if f.SameAs != 0 {
		s.number("same MAD as ", uint64(f.SameAs))
	}
	if f.IsResent() {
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
		p.Buf = append(p.Buf, ']')
	}
	p.EndStyle(render.Faint)
	if f.Err != nil {
		p.AddSpan(render.Span{Text: "  [" + f.Err.Error() + "]", Style: render.Warning})
	}
}
