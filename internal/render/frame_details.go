package render

import (
	"encoding/binary"
	"slices"

	"madsh/decode"
)

const comma = ", "

// phrases is a list of short statements, between commas.
type phrases struct {
	p         *Printer
	separator string
}

// next starts a phrase.
func (s *phrases) next(text string) {
	s.p.buf = append(append(s.p.buf, s.separator...), text...)
	s.separator = comma
}

// stenciled prints a view's phrases, each of which a stencil starts with a comma. It is false if the caller must.
func (s *phrases) stenciled(view *decode.View, plan *plan, form form) bool {
	p := s.p
	start := len(s.p.buf)
	if len(s.separator) < len(comma) || !p.stenciled(view, plan, form, 0) {
		return false
	}
	if len(p.buf) == start {
		return true
	}
	if len(s.separator) == len(comma) {
		p.buf[start], p.buf[start+1] = s.separator[0], s.separator[1]
	} else {
		p.buf = slices.Replace(p.buf, start, start+len(comma), []byte(s.separator)...)
	}
	s.separator = comma
	return true
}

func (s *phrases) number(text string, n uint64) {
	s.next(text)
	s.p.buf = appendUint(s.p.buf, n)
}

func (f *Frame) details(s *phrases, h decode.RMPP) {
	p := s.p
	m := f.MAD
	if controlName(h) != "" {
		f.control(s, h)
		return
	}
	if status := m.Status(); status != 0 && m.IsResponse() {
		s.next("")
		p.open(Bad)
		p.buf = append(appendHex(append(append(p.buf, status.Words(m.Class())...), " (status "...), uint64(status), 4), ')')
		p.close(Bad)
		f.modifier(s)
		if status&decode.StatusRedirect != 0 && f.Attribute != nil && f.Attribute.Name() == "ClassPortInfo" {
			s.redirect(f.Attribute.View(m))
		} else if f.Attribute != nil {
			s.fields(f.Attribute.View(m), p.plan(f.Attribute.Layout).selects)
		}
		return
	}
	if h.Version == 1 && h.Type == decode.RMPPData && (!h.First || !h.Last) {
		const payload = decode.Size - 36
		s.number("segment ", uint64(h.Segment))
		if h.First && h.Length > 0 {
			p.buf = appendUint(append(p.buf, " of "...), (uint64(h.Length)+payload-1)/payload)
		} else if h.Last {
			p.buf = append(p.buf, " (last)"...)
		}
	}
	switch {
	case f.Message == nil:
	case f.Attribute == nil:
		f.unknown(s)
	case f.IsTable():
		f.table(s)
	default:
		f.modifier(s)
		f.content(s)
	}
}

func (f *Frame) control(s *phrases, h decode.RMPP) {
	if h.Type == decode.RMPPAck {
		s.number("segment ", uint64(h.Segment))
		s.number("window to ", uint64(h.Length))
		return
	}
	for _, header := range f.MAD.Headers() {
		if status := header.Field("RMPPStatus"); status != nil {
			s.next("")
			s.p.open(Bad)
			s.p.buf = header.Over(f.MAD).Get(status).AppendText(s.p.buf)
			s.p.close(Bad)
		}
	}
}

func (f *Frame) unknown(s *phrases) {
	p := s.p
	m := f.MAD
	switch {
	case m.BaseVersion() == 0x80:
		s.next("Omni-Path")
	case m.BaseVersion() != 1:
		s.number("base version ", uint64(m.BaseVersion()))
	case m.OUI() != 0:
		s.next("OUI ")
		p.buf = appendHex(p.buf, uint64(m.OUI()), 6)
	}
	f.modifier(s)
	s.next("layout not known")
}

func (f *Frame) modifier(s *phrases) {
	if f.Attribute == nil || f.Attribute.ModifierLayout() == nil {
		if modifier := f.MAD.Modifier(); modifier != 0 {
			s.next("mod ")
			s.p.buf = appendHex(s.p.buf, uint64(modifier), 8)
		}
		return
	}
	view := f.Attribute.Modifier(f.MAD)
	plan := s.p.plan(f.Attribute.ModifierLayout())
	for _, field := range plan.modifier {
		// A port or a block says where, even when it is zero. A flag matters only when set.
		if v := view.Get(field); v.State() == decode.Present && (field.Kind() == decode.KindNumber || !v.IsZero()) {
			s.field(v)
		}
	}
}

func (s *phrases) redirect(view decode.View) {
	for _, name := range []string{"RedirectLID", "RedirectGID", "RedirectQP"} {
		if v := view.Get(view.Layout().MustField(name)); v.State() == decode.Present && !v.IsZero() {
			s.field(v)
		}
	}
}

func (f *Frame) table(s *phrases) {
	records := f.Attribute.Records(f.Message)
	switch records.Len() {
	case 0:
		if f.Err == nil {
			s.next("no records")
		} else {
			s.next("no whole record")
		}
		return
	case 1:
		s.next("1 record")
		s.separator = ": "
	default:
		s.number("", uint64(records.Len()))
		s.p.buf = append(s.p.buf, " records"...)
		s.separator = ", the first: "
	}
	first := f.view(records.At(0))
	s.brief(&first, s.p.plan(f.Attribute.Layout))
}

func (f *Frame) content(s *phrases) {
	view := f.Attribute.View(f.Message)
	plan := s.p.plan(f.Attribute.Layout)
	f.apply(&view)
	switch method := f.MAD.Method(); {
	case view.IsRequest():
		f.components(s, &view, plan)
	case carriesNothing(method):
		if len(plan.selects) > 0 && !s.stenciled(&view, plan, formSelects) {
			s.fields(view, plan.selects)
		}
	case method == decode.MethodSet && plan.link != nil:
		s.fields(view, plan.link.settings)
	case plan.service != nil && view.Get(plan.service.header).State() == decode.Present:
		s.service(view, plan.service)
	default:
		s.brief(&view, plan)
	}
}

// carriesNothing reports whether a method's attribute at most says what is asked for.
func carriesNothing(method decode.Method) bool {
	return method == decode.MethodGet || method == decode.MethodGetTable || method == decode.MethodTrapRepress || method == decode.MethodReportResp
}

// components prints the fields that an SA request's mask asks about.
func (f *Frame) components(s *phrases, view *decode.View, plan *plan) {
	mask := f.Message.ComponentMask()
	if mask == 0 && len(f.Message) >= f.Attribute.Start() {
		if f.MAD.Method() == decode.MethodGetTable {
			s.next("all records")
		} else {
			s.next("no components")
		}
		return
	}
	s.p.frames.mask = mask
	if s.stenciled(view, plan, formComponents) {
		return
	}
	for i, field := range plan.components {
		if v := view.Get(field); plan.isShown(i, mask) && v.State() == decode.Present {
			s.field(v)
		}
	}
}

// brief prints the fields that sum a record up. Counters at zero are left out.
func (s *phrases) brief(view *decode.View, plan *plan) {
	data := view.Bytes()
	isIdle := plan.isIdle(data)
	if !isIdle && s.stenciled(view, plan, formBrief) {
		return
	}
	counted := false
	truncated := false
	for _, field := range plan.brief {
		if field.Kind() == decode.KindCounter && field.Count() == 0 {
			if n, whole := field.Uint(data); n == 0 {
				truncated = truncated || !whole
				continue
			}
		}
		if v := view.Get(field); v.State() == decode.Present {
			s.field(v)
			counted = counted || field.Kind() == decode.KindCounter
		}
	}
	if plan.link != nil {
		s.link(*view, plan.link)
	}
	if isIdle && !counted && !truncated {
		s.next("all counters zero")
	}
}

// link prints the width and the speed of a port's link, which mean nothing while it is down.
func (s *phrases) link(view decode.View, link *linkFields) {
	const down = 1
	if view.Uint(link.state) == down {
		return
	}
	s.fields(view, link.width)
	for i, speed := range link.speeds {
		if view.Uint(speed) != 0 || i == len(link.speeds)-1 {
			s.fields(view, link.speeds[i:i+1])
			return
		}
	}
}

// service prints an RDMA-CM request, starting with its addresses.
func (s *phrases) service(view decode.View, service *serviceFields) {
	p := s.p
	s.next("")
	p.buf = append(view.Get(service.source).AppendText(p.buf), " to "...)
	p.buf = append(view.Get(service.destination).AppendText(p.buf), ' ')
	start := len(p.buf)
	p.buf = view.Get(service.id).AppendWords(p.buf)
	if len(p.buf) == start {
		p.buf = view.Get(service.id).AppendText(append(p.buf, "ServiceID "...))
	}
	s.fields(view, service.others)
}

func (s *phrases) fields(view decode.View, fields []*decode.Field) {
	for _, field := range fields {
		if v := view.Get(field); v.State() == decode.Present {
			s.field(v)
		}
	}
}

func isZero(data []byte) bool {
	for ; len(data) >= 8; data = data[8:] {
		if binary.LittleEndian.Uint64(data) != 0 {
			return false
		}
	}
	for _, b := range data {
		if b != 0 {
			return false
		}
	}
	return true
}

// field prints a field's name and its value, as shortly as says it.
func (s *phrases) field(v decode.Value) {
	s.next(v.Field().Name())
	s.p.buf = append(s.p.buf, ' ')
	s.p.appendBriefly(v)
}

func (p *Printer) appendBriefly(v decode.Value) {
	const longestFlags = 48
	f := v.Field()
	switch kind, start := f.Kind(), len(p.buf); {
	case f.Count() > 0:
		p.appendRuns(v)
	case kind == decode.KindText && !v.IsHidden():
		p.buf = append(v.AppendText(append(p.buf, '"')), '"')
	case kind == decode.KindLID:
		if lid := decode.LID(v.Wire()); lid.IsUnicast() {
			p.buf = p.appendLID(p.buf, lid)
		} else {
			p.buf = v.AppendText(p.buf)
		}
	case kind == decode.KindFlags:
		p.buf = v.AppendText(p.buf)
		if len(p.buf)-start > longestFlags {
			p.buf = appendHex(p.buf[:start], v.Wire(), (f.Width()+3)/4)
		}
	case kind == decode.KindID && !v.IsHidden():
		// A service ID says more as its port than as its number.
		p.buf = v.AppendWords(p.buf)
		if len(p.buf) == start {
			p.buf = v.AppendText(p.buf)
		}
	case kind == decode.KindBytes && !v.IsHidden():
		p.buf = v.AppendText(p.buf)
		if len(p.buf)-start > longestFlags {
			p.buf = append(p.buf[:start+longestFlags/2], "..."...)
		}
	case kind == decode.KindCounter:
		p.appendValue(v)
	default:
		p.buf = v.AppendText(p.buf)
	}
}

// appendRuns appends the start of a list, with a run of equal elements as one.
func (p *Printer) appendRuns(v decode.Value) {
	const longestList = 64
	label, first := v.Numbering()
	p.buf = append(p.buf, '[')
	if label != "" {
		p.buf = append(append(p.buf, label...), ' ')
	}
	all := p.elementsOf(&v)
	for i, start := 0, len(p.buf); all.has(i); {
		if i > 0 {
			p.buf = append(p.buf, "; "...)
		}
		if len(p.buf)-start > longestList {
			p.buf = append(p.buf, "..."...)
			break
		}
		end := all.runEnd(i)
		p.buf = append(appendPositions(p.buf, first+i, first+end-1), ": "...)
		all.print(p, i)
		i = end
	}
	p.buf = append(p.buf, ']')
}

// appendPositions appends a number, or a range.
func appendPositions(b []byte, first, last int) []byte {
	b = appendUint(b, first)
	if last > first {
		b = appendUint(append(b, '-'), last)
	}
	return b
}
