package render

import (
	"math"
	"strconv"

	"madsh/decode"
	"madsh/internal/text"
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
	return text.CloseJSON(b, '}')
}

func (l List) appendJSON(b []byte) []byte {
	b = append(b, '[')
	for _, v := range l {
		b = append(AppendJSON(b, v), ',')
	}
	return text.CloseJSON(b, ']')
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

func (s String) appendJSON(b []byte) []byte { return text.AppendJSON(b, string(s)) }

// AppendFieldKey appends a field's name as a JSON key.
func AppendFieldKey(b []byte, f *decode.Field) []byte {
	return append(append(append(b, '"'), f.Name()...), '"', ':')
}

func (f Fields) appendJSON(b []byte) []byte  { return f.AppendFieldsJSON(b) }
func (m Meaning) appendJSON(b []byte) []byte { return m.AppendMeaningJSON(b) }

// AppendWireMember appends a field's key, its wire value and a comma, if it has bits to show.
func AppendWireMember(b []byte, v decode.Value) []byte {
	if !v.IsOnWire() {
		return b
	}
	return append(v.AppendJSON(AppendFieldKey(b, v.Field())), ',')
}

// AppendMeaningMember appends a field's key, its words and a comma, if it has any words.
func AppendMeaningMember(b []byte, v decode.Value) []byte {
	member, hasWords := v.AppendWordsJSON(AppendFieldKey(b, v.Field()))
	if !hasWords {
		return b
	}
	return append(member, ',')
}
