package decode

import (
	"strconv"

	"madsh/internal/text"
)

// IsOnWire reports whether the value has bits to show. A field outside a request's mask has, though it means nothing.
func (v Value) IsOnWire() bool {
	state := v.state()
	return state == Present || state == Unsupported ||
		state == NotAsked && v.Offset()+v.field.width <= len(v.view.data)*8
}

// AppendJSON appends a value that [Value.IsOnWire] as the shell's "fields" give it: a number, a string, an array for
// a list, or an object for a group.
func (v Value) AppendJSON(b []byte) []byte {
	switch f := v.field; {
	case v.IsByteList():
		b = append(b, '[')
		for _, n := range v.Bytes() {
			b = append(strconv.AppendUint(b, uint64(n), 10), ',')
		}
		return text.CloseJSON(b, ']')
	case v.IsList():
		b = append(b, '[')
		for i := 0; i < f.count && v.Index(i).IsOnWire(); i++ {
			b = append(v.Index(i).AppendJSON(b), ',')
		}
		return text.CloseJSON(b, ']')
	case f.Kind() == KindGroup:
		return appendFieldsJSON(b, f.members, v.Member)
	case f.Kind() <= KindLID && !v.IsHidden():
		return strconv.AppendUint(b, v.Wire(), 10)
	case f.Kind() == KindText && !v.IsHidden():
		return text.AppendJSON(b, v.Text())
	}
	return append(v.AppendWire(append(b, '"')), '"')
}

// AppendWordsJSON appends the value as the shell's "meaning" gives it, and reports whether it has any words.
func (v Value) AppendWordsJSON(b []byte) (_ []byte, hasWords bool) {
	start := len(b)
	switch f := v.field; {
	case v.IsByteList():
		b = append(b, '[')
		for _, n := range v.Bytes() {
			worded := f.format.appendChoice(append(b, '"'), uint64(n))
			hasWords = hasWords || len(worded) > len(b)+1
			b = append(worded, '"', ',')
		}
		return text.CloseJSON(b, ']'), hasWords
	case v.IsList():
		b = append(b, '[')
		for i := 0; i < f.count && v.Index(i).State() == Present; i++ {
			var this bool
			b, this = v.Index(i).AppendWordsJSON(b)
			b = append(b, ',')
			hasWords = hasWords || this
		}
		return text.CloseJSON(b, ']'), hasWords
	case f.Kind() == KindGroup:
		b = appendMeaningJSON(b, f.members, v.Member)
	default:
		b = append(v.AppendWords(append(b, '"')), '"')
	}
	return b, len(b) > start+2
}

// AppendFieldsJSON appends the object that the shell calls "fields": each field as it is on the wire.
func (v View) AppendFieldsJSON(b []byte) []byte { return appendFieldsJSON(b, v.Fields(), v.Get) }

// AppendMeaningJSON appends the object that the shell calls "meaning": the words of each field that has any.
func (v View) AppendMeaningJSON(b []byte) []byte { return appendMeaningJSON(b, v.Fields(), v.Get) }

func appendFieldsJSON(b []byte, fields []*Field, get func(*Field) Value) []byte {
	b = append(b, '{')
	for _, f := range fields {
		if v := get(f); v.IsOnWire() {
			b = append(v.AppendJSON(f.appendKey(b)), ',')
		}
	}
	return text.CloseJSON(b, '}')
}

func appendMeaningJSON(b []byte, fields []*Field, get func(*Field) Value) []byte {
	b = append(b, '{')
	for _, f := range fields {
		if member, hasWords := get(f).AppendWordsJSON(f.appendKey(b)); hasWords {
			b = append(member, ',')
		}
	}
	return text.CloseJSON(b, '}')
}

func (f *Field) appendKey(b []byte) []byte {
	return append(append(append(b, '"'), f.name...), '"', ':')
}

// MarshalJSON gives what [Value.AppendJSON] does, or null if the value is not [Present].
// A [Foreign] value is an error.
func (v Value) MarshalJSON() ([]byte, error) {
	switch {
	case v.field != nil && v.state() == Foreign:
		return nil, v.Err()
	case v.field == nil || v.state() != Present:
		return []byte("null"), nil
	}
	return v.AppendJSON(nil), nil
}

// MarshalJSON gives the view as the shell's --json does, with the keys attr, fields and meaning.
// If it has an [View.Err], the key error takes the place of the last two.
func (v View) MarshalJSON() ([]byte, error) {
	if v.layout == nil {
		return []byte("null"), nil
	}
	var o text.Object
	o.Text("attr", v.layout.name)
	if err := v.Err(); err != nil {
		o.Text("error", err.Error())
	} else {
		v.addTo(&o)
	}
	return o.Bytes(), nil
}

func (v View) addTo(o *text.Object) {
	o.Raw("fields", v.AppendFieldsJSON(nil))
	o.Raw("meaning", v.AppendMeaningJSON(nil))
}

// MarshalJSON gives an array of objects with the keys fields and meaning.
func (r Records) MarshalJSON() ([]byte, error) { return r.json(), nil }

func (r Records) json() []byte {
	b := []byte{'['}
	for _, record := range r.All() {
		var o text.Object
		record.addTo(&o)
		b = append(append(b, o.Bytes()...), ',')
	}
	return text.CloseJSON(b, ']')
}

// MarshalJSON gives the MAD with the keys that the shell's `decode --json` has for it. Keys are hidden, so the
// result cannot be turned back into a MAD: to store one, marshal []byte(m).
func (m MAD) MarshalJSON() ([]byte, error) {
	if m == nil {
		return []byte("null"), nil
	}
	var o text.Object
	m.addTo(&o, builtin.Of(m), m.message())
	return o.Bytes(), nil
}

func (m MAD) addTo(o *text.Object, a *Attribute, message MAD) {
	if len(m) < HeaderSize {
		o.Text("error", partOfMAD)
		return
	}
	o.Text("class", m.Class().String())
	o.Text("method", m.Method().String())
	o.Text("attr", m.nameOf(a))
	o.Number("mod", uint64(m.Modifier()))
	o.Text("tid", m.TID().String())
	o.Number("status", uint64(m.Status()))
	if m.Status() != 0 {
		o.Text("status_text", m.Status().Words(m.Class()))
	}
	if h := m.RMPP(); h.isKnown() {
		o.Text("rmpp", h.Type.String())
		o.Number("segment", uint64(h.Segment))
	}
	if route := m.Route(); route != nil {
		o.Text("route", route.String())
	}
	switch {
	case message == nil:
	case a == nil:
		data := message.Data()
		start := min(cap(message)-cap(data), len(message))
		o.Text("data", "0x"+string(message.hexDigits()[2*start:][:2*len(data)]))
	case a.isTableIn(message):
		o.Raw("records", a.Records(message).json())
	default:
		view := a.RawView(message)
		if view.masked {
			o.Text("mask", string(appendHex(nil, message.ComponentMask(), 16)))
		}
		view.addTo(o)
	}
}

// MarshalJSON gives the MAD's keys after the packet's time and addresses, as the shell's `decode --json` does.
func (p Packet) MarshalJSON() ([]byte, error) {
	return p.AppendJSON(nil, builtin.Of(p.MAD), p.MAD.message()), nil
}

// AppendJSON is [Packet.MarshalJSON] for a caller that knows the packet's attribute, and the whole message that it
// completes. Either may be nil.
func (p Packet) AppendJSON(b []byte, a *Attribute, message MAD) []byte {
	var o text.Object
	switch {
	case p.Time.IsZero():
		o.Raw("time", []byte("null"))
	case p.Time.Nanosecond()%1000 == 0:
		o.Text("time", p.Time.UTC().Format("2006-01-02T15:04:05.000000Z"))
	default:
		o.Text("time", p.Time.UTC().Format("2006-01-02T15:04:05.000000000Z"))
	}
	o.Number("slid", uint64(p.Src.LID))
	o.Number("dlid", uint64(p.Dst.LID))
	if !p.Src.GID.IsZero() {
		o.Text("sgid", p.Src.GID.String())
	}
	if !p.Dst.GID.IsZero() {
		o.Text("dgid", p.Dst.GID.String())
	}
	o.Text("interface", p.Port)
	if p.Direction == Sent || p.Direction == Received {
		o.Text("direction", p.Direction.String())
	}
	p.MAD.addTo(&o, a, message)
	return append(b, o.Bytes()...)
}
