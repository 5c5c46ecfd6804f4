package text

import (
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendJSON appends a JSON string. It escapes more than JSON needs, since JSON is often read on a terminal.
func AppendJSON(b []byte, s string) []byte {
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

// CloseJSON ends an object or array whose members each end in a comma.
func CloseJSON(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

// Object is a JSON object that is being written. The zero value is empty.
type Object struct{ members []byte }

// Raw adds a member whose value is JSON already.
func (o *Object) Raw(key string, value []byte) {
	o.members = append(append(append(AppendJSON(o.members, key), ':'), value...), ',')
}

// Text adds a string, unless it is empty.
func (o *Object) Text(key, value string) {
	if value != "" {
		o.Raw(key, AppendJSON(nil, value))
	}
}

// Number adds a number.
func (o *Object) Number(key string, n uint64) { o.Raw(key, strconv.AppendUint(nil, n, 10)) }

// Count adds a number, if it is above zero.
func (o *Object) Count(key string, n int) {
	if n > 0 {
		o.Number(key, uint64(n))
	}
}

// Flag adds true, or nothing.
func (o *Object) Flag(key string, set bool) {
	if set {
		o.Raw(key, []byte("true"))
	}
}

// Float adds a finite measurement.
func (o *Object) Float(key string, x float64) { o.Raw(key, strconv.AppendFloat(nil, x, 'f', -1, 64)) }

// Merge adds the members of another object.
func (o *Object) Merge(object []byte) {
	if len(object) > len("{}") {
		o.members = append(append(o.members, object[1:len(object)-1]...), ',')
	}
}

// Bytes returns the finished object.
func (o *Object) Bytes() []byte { return CloseJSON(append([]byte{'{'}, o.members...), '}') }
