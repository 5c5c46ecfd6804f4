package render

import (
	"fmt"
	"math"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"madsh/decode"
)

// AppendJSON appends a value as JSON on one line.
func AppendJSON(b []byte, v Value) []byte {
	if v == nil {
		return append(b, "null"...)
	}
	return v.appendJSON(b)
}

func (o Object) appendJSON(b []byte) []byte {
	b = append(b, '{')
	for _, m := range o {
		b = append(AppendJSON(append(String(m.Key).appendJSON(b), ':'), m.Value), ',')
	}
	return CloseJSON(b, '}')
}

func (l List) appendJSON(b []byte) []byte {
	b = append(b, '[')
	for _, v := range l {
		b = append(AppendJSON(b, v), ',')
	}
	return CloseJSON(b, ']')
}

// CloseJSON ends an object or array whose members each end in a comma.
func CloseJSON(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func (n Int) appendJSON(b []byte) []byte  { return strconv.AppendInt(b, int64(n), 10) }
func (n Uint) appendJSON(b []byte) []byte { return strconv.AppendUint(b, uint64(n), 10) }
func (t Bool) appendJSON(b []byte) []byte { return strconv.AppendBool(b, bool(t)) }
func (Null) appendJSON(b []byte) []byte   { return append(b, "null"...) }

func (h Hex) appendJSON(b []byte) []byte {
	return append(append(append(b, '"'), decode.GUID(h).String()...), '"')
}

func (f Float) appendJSON(b []byte) []byte {
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		return append(b, "null"...)
	}
	return strconv.AppendFloat(b, float64(f), 'f', -1, 64)
}

// appendJSON escapes more than JSON needs, since JSON is often read on a terminal.
func (s String) appendJSON(b []byte) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r >= ' ' && r < 0x7f:
			b = append(b, byte(r))
		case unicode.IsGraphic(r):
			b = utf8.AppendRune(b, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}

// AppendFieldKey appends a field's name as a JSON key.
func AppendFieldKey(b []byte, f *decode.Field) []byte {
	return append(append(append(b, '"'), f.Name()...), '"', ':')
}

func (f Fields) appendJSON(b []byte) []byte {
	b = append(b, '{')
	for _, field := range f.Fields() {
		b = AppendWireMember(b, f.Get(field), len(f.Bytes())*8)
	}
	return CloseJSON(b, '}')
}

// OnWire reports whether a value has bits to show, in a view of so many bits.
// A field outside a request's mask has, though it means nothing.
func OnWire(v decode.Value, bits int) bool {
	state := v.State()
	return state == decode.Present || state == decode.Unsupported ||
		state == decode.NotAsked && v.Offset()+v.Field().Width() <= bits
}

// AppendWireMember appends a field's key, its wire value and a comma, if it is [OnWire].
func AppendWireMember(b []byte, v decode.Value, bits int) []byte {
	if !OnWire(v, bits) {
		return b
	}
	return append(AppendWireValue(AppendFieldKey(b, v.Field()), v, bits), ',')
}

// AppendWireValue appends a value as [Fields] gives it, in a view of so many bits.
func AppendWireValue(b []byte, v decode.Value, bits int) []byte {
	switch f := v.Field(); {
	case v.IsList():
		b = append(b, '[')
		for i := 0; i < f.Count() && OnWire(v.Index(i), bits); i++ {
			b = append(AppendWireValue(b, v.Index(i), bits), ',')
		}
		return CloseJSON(b, ']')
	case f.Kind() == decode.KindGroup:
		b = append(b, '{')
		for _, member := range f.Members() {
			b = AppendWireMember(b, v.Member(member), bits)
		}
		return CloseJSON(b, '}')
	case f.Kind() <= decode.KindLID && !v.IsHidden():
		return strconv.AppendUint(b, v.Wire(), 10)
	case f.Kind() == decode.KindText && !v.IsHidden():
		return String(v.Text()).appendJSON(b)
	}
	return append(v.AppendWire(append(b, '"')), '"')
}

func (m Meaning) appendJSON(b []byte) []byte {
	b = append(b, '{')
	for _, field := range m.Fields() {
		b = AppendMeaningMember(b, m.Get(field))
	}
	return CloseJSON(b, '}')
}

// AppendMeaningMember appends a field's key, its words and a comma, if it has any words.
func AppendMeaningMember(b []byte, v decode.Value) []byte {
	start := len(b)
	b, hasWords := appendMeaningValue(AppendFieldKey(b, v.Field()), v)
	if !hasWords {
		return b[:start]
	}
	return append(b, ',')
}

// appendMeaningValue appends a value's words, and says whether it had any.
func appendMeaningValue(b []byte, v decode.Value) (_ []byte, hasWords bool) {
	start := len(b)
	switch f := v.Field(); {
	case v.IsList():
		b = append(b, '[')
		for i := 0; i < f.Count() && v.Index(i).State() == decode.Present; i++ {
			var this bool
			b, this = appendMeaningValue(b, v.Index(i))
			b = append(b, ',')
			hasWords = hasWords || this
		}
		return CloseJSON(b, ']'), hasWords
	case f.Kind() == decode.KindGroup:
		b = append(b, '{')
		for _, member := range f.Members() {
			b = AppendMeaningMember(b, v.Member(member))
		}
		return CloseJSON(b, '}'), len(b) > start+1
	}
	b = v.AppendWords(append(b, '"'))
	return append(b, '"'), len(b) > start+1
}
