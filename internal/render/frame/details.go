package frame

import (
	"madsh/decode"
	"madsh/internal/render"
)

const comma = ", "

// phrases is a list of short statements, between commas.
type phrases struct {
	p         *printer
	separator string
}

// next starts a phrase.
func (s *phrases) next(text string) {
	s.p.Buf = append(append(s.p.Buf, s.separator...), text...)
	s.separator = comma
}

// useTemplate prints a view's phrases from a template. It is false if there is none, and the caller must print them.
func (s *phrases) useTemplate(view *decode.View, form form) bool {
	p := s.p
	start := len(p.Buf)
	if len(s.separator) != len(comma) || !p.useTemplate(view, form, 0) {
		return false
	}
	if len(p.Buf) > start {
		copy(p.Buf[start:], s.separator) // a template starts every phrase with a comma
		s.separator = comma
	}
	return true
}

func (s *phrases) number(text string, n uint64) {
	s.next(text)
	s.p.Buf = appendUint(s.p.Buf, n)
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
		p.StartStyle(render.Bad)
		p.Buf = append(p.Buf, status.Words(m.Class())...)
		p.Buf = append(appendHex(append(p.Buf, " (status "...), uint64(status), 4), ')')
		p.EndStyle(render.Bad)
		f.modifier(s)
		if status&decode.StatusRedirect != 0 && f.Attribute != nil && f.Attribute.Name() == "ClassPortInfo" {
			s.redirect(f.Attribute.RawView(m))
		} else if f.Attribute != nil {
			s.fields(f.Attribute.RawView(m), planFor(f.Attribute.Layout).selects)
		}
		return
	}
	if h.Version == 1 && h.Type == decode.RMPPData && (!h.First || !h.Last) {
		const payload = decode.Size - 36
		s.number("segment ", uint64(h.Segment))
		if h.First && h.Length > 0 {
			p.Buf = appendUint(append(p.Buf, " of "...), (uint64(h.Length)+payload-1)/payload)
		} else if h.Last {
			p.Buf = append(p.Buf, " (last)"...)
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
			s.p.StartStyle(render.Bad)
			s.p.Buf = header.Over(f.MAD).Get(status).AppendText(s.p.Buf)
			s.p.EndStyle(render.Bad)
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
		p.Buf = appendHex(p.Buf, uint64(m.OUI()), 6)
	}
	f.modifier(s)
	s.next("layout not known")
}

func (f *Frame) modifier(s *phrases) {
	if f.Attribute == nil || f.Attribute.ModifierLayout() == nil {
		if modifier := f.MAD.Modifier(); modifier != 0 {
			s.next("mod ")
			s.p.Buf = appendHex(s.p.Buf, uint64(modifier), 8)
		}
		return
	}
	view := f.Attribute.Modifier(f.MAD)
	plan := planFor(f.Attribute.ModifierLayout())
	for _, field := range plan.modifier {
		// A port or a block says where, even when it is zero. A flag matters only when set.
		v := view.Get(field)
		if v.State() == decode.Present && (field.Kind() == decode.KindNumber || !v.IsZero()) {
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
		s.p.Buf = append(s.p.Buf, " records"...)
		s.separator = ", the first: "
	}
	first := f.view(records.At(0))
	s.brief(&first, planFor(f.Attribute.Layout))
}

func (f *Frame) content(s *phrases) {
	view := f.view(f.Attribute.RawView(f.Message))
	plan := planFor(f.Attribute.Layout)
	switch method := f.MAD.Method(); {
	case view.IsRequest():
		f.components(s, &view, plan)
	case hasNoContent(method) || f.MAD.IsRegisterQuery():
		if len(plan.selects) > 0 && !s.useTemplate(&view, formSelects) {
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

// hasNoContent reports whether a method's attribute is empty, apart from fields that select what is asked for.
func hasNoContent(method decode.Method) bool {
	return method == decode.MethodGet || method == decode.MethodGetTable ||
		method == decode.MethodTrapRepress || method == decode.MethodReportResp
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
	if s.useTemplate(view, formComponents) {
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
	if !isIdle && s.useTemplate(view, formBrief) {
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
	p.Buf = append(view.Get(service.source).AppendText(p.Buf), " to "...)
	p.Buf = append(view.Get(service.destination).AppendText(p.Buf), ' ')
	start := len(p.Buf)
	p.Buf = view.Get(service.id).AppendWords(p.Buf)
	if len(p.Buf) == start {
		p.Buf = view.Get(service.id).AppendText(append(p.Buf, "ServiceID "...))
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

// field prints a field's name and a short form of its value.
func (s *phrases) field(v decode.Value) {
	s.next(v.Field().Name())
	s.p.Buf = append(s.p.Buf, ' ')
	s.p.addBriefly(v)
}

func (p *printer) addBriefly(v decode.Value) {
	const maxLength = 48
	f := v.Field()
	start := len(p.Buf)
	switch kind := f.Kind(); {
	case f.Count() > 0:
		p.AddRuns(v)
	case kind == decode.KindText && !v.IsHidden():
		p.Buf = append(v.AppendText(append(p.Buf, '"')), '"')
	case kind == decode.KindLID:
		if lid := decode.LID(v.Wire()); lid.IsUnicast() {
			p.Buf = p.appendLID(p.Buf, lid)
		} else {
			p.Buf = v.AppendText(p.Buf)
		}
	case kind == decode.KindFlags:
		p.Buf = v.AppendText(p.Buf)
		if len(p.Buf)-start > maxLength {
			p.Buf = appendHex(p.Buf[:start], v.Wire(), (f.Width()+3)/4)
		}
	case kind == decode.KindID && !v.IsHidden():
		// A service ID says more as its port than as its number.
		p.Buf = v.AppendWords(p.Buf)
		if len(p.Buf) == start {
			p.Buf = v.AppendText(p.Buf)
		}
	case f.IsPortMap():
		p.AddPorts(v)
	case kind == decode.KindBytes && !v.IsHidden():
		p.Buf = v.AppendText(p.Buf)
		if len(p.Buf)-start > maxLength {
			p.Buf = append(p.Buf[:start+maxLength/2], "..."...)
		}
	case kind == decode.KindCounter:
		p.AddValue(v)
	default:
		p.Buf = v.AppendText(p.Buf)
	}
}
