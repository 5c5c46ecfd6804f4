package decode

import (
	"net/netip"
	"reflect"
	"time"
)

var (
	valueType    = reflect.TypeFor[Value]()
	addrType     = reflect.TypeFor[netip.Addr]()
	durationType = reflect.TypeFor[time.Duration]()
)

// isStruct reports whether a type's fields stand for a layout's.
func isStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != valueType && t != addrType
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem() == reflect.TypeFor[byte]()
}

// integerBits returns the bits that a type has for a number that is not negative, or 0 if it is no integer.
func integerBits(t reflect.Type) int {
	switch zero := reflect.Zero(t); {
	case zero.CanUint():
		return t.Bits()
	case zero.CanInt():
		return t.Bits() - 1
	}
	return 0
}

func (f *Field) isAddress() bool { return f.Kind() == KindGID || f.Kind() == KindIP }

// byteCount returns the length of a field that is not numeric. An IPv4 address counts in its mapped form.
func (f *Field) byteCount() int {
	if f.isAddress() {
		return len(GID{})
	}
	return f.width / 8
}

// checkType checks that a Go type can stand for a member's field, or for one element of it.
func (b *binder) checkType(m *member, t reflect.Type) error {
	f := m.field
	if t == valueType {
		keepFirst(&b.writeErr, m.errorf("a decode.Value can only be read"))
		return nil
	}
	if f.isSecret && !m.reveals {
		keepFirst(&b.keyErr, m.errorf("%s is a key: to read it, add the tag `mad:\"%s,reveal\"`", f.Path(), f.name))
	}
	if f.selects != nil && m.omitEmpty && t.Kind() != reflect.String {
		keepFirst(&b.writeErr, m.errorf("omitempty would drop 0, which means \"more than\": use a pointer or a string"))
	}
	switch {
	case f.Kind() == KindGroup:
		return m.errorf("%s is a group, so it needs a struct, not %s", f.Path(), t)
	case t.Kind() == reflect.String:
		return nil
	case f.Kind().IsNumeric():
		return b.checkNumber(m, t)
	case t == addrType && f.isAddress():
		return nil
	case !isBytes(t) && f.isAddress():
		return m.errorf("%s needs a decode.GID, a netip.Addr or a string, not %s", f.Path(), t)
	case !isBytes(t):
		return m.errorf("%s needs a string or bytes, not %s", f.Path(), t)
	case t.Kind() == reflect.Array && (t.Len() != f.byteCount() || f.isOpen):
		keepFirst(&b.readErr, m.errorf("%s does not have %d bytes: use a slice", f.Path(), t.Len()))
	}
	return nil
}

func (b *binder) checkNumber(m *member, t reflect.Type) error {
	f := m.field
	bits := integerBits(t)
	switch {
	case t == durationType && f.format.seconds, t.Kind() == reflect.Float64 && f.format.ordered:
	case t.Kind() == reflect.Bool && f.width == 1:
	case bits == 0 || t == durationType:
		return m.errorf("%s is a %s of %d bits, which %s cannot stand for", f.Path(), f.Kind(), f.width, t)
	case f.Kind() == KindQuantity && !m.isCode:
		// Rate code 10 is 120 Gb/s, so a bare integer would be misread.
		return m.errorf("%s holds a code for an amount: use a float64 for the amount, a string for its words, "+
			"or the tag `mad:\",code\"` for the code", f.Path())
	case bits < f.width:
		keepFirst(&b.readErr, m.errorf("%s has %d bits, too many for %s", f.Path(), f.width, t))
	}
	return nil
}
