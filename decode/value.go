package decode

import (
	"bytes"
	"math/bits"

	"madsh/internal/text"
)

// State says whether a value is valid, and if not, why.
type State uint8

// The states of a value.
const (
	Present     State = iota
	Absent            // another variant of the layout is in use
	NotAsked          // outside a request's component mask
	Truncated         // the bytes end before the field does
	Unsupported       // the port or agent lacks the capability
	Foreign           // the field is of another layout: a mistake in the program
	Mismatched        // the MAD carries another attribute, or a table
	Refused           // the MAD is a response with an error status
)

// Value is one field of one view. If it is [Foreign], the methods that read or write its bits panic, unless they
// can return an error.
type Value struct {
	view    View
	field   *Field
	shift   int32 // bits from the field's first element, through all enclosing lists
	inside  int32 // the part of shift that is this field's own
	element bool
}

// Field returns the value's field.
func (v Value) Field() *Field { return v.field }

// Offset returns the value's position in bits from the start of its view.
func (v Value) Offset() int { return v.field.offset + int(v.shift) }

// IsList reports whether the value has elements, which [Value.Index] gives.
func (v Value) IsList() bool { return v.field.count > 0 && !v.element }

// Index returns a list's element, counting from 0 to below [Field.Count]. Like a slice, it panics at any other.
// A value that is no list is its own element 0.
func (v Value) Index(i int) Value {
	if uint(i) >= uint(max(v.field.count, 1)) {
		panic(indexError{v.field.name, i, v.field.count})
	}
	v.shift -= v.inside
	v.inside = int32(i * v.field.width)
	v.shift += v.inside
	v.element = true
	return v
}

// Numbering says what a list's positions stand for, such as "LID", and the
// number of its first element.
func (v Value) Numbering() (label string, first int) {
	n := v.field.numbering
	if n == nil {
		return "", 0
	}
	return n.Label, n.first(v.scope(), v.field.count)
}

// Member returns one of a group's [Field.Members]. Any other field is [Foreign].
func (v Value) Member(f *Field) Value {
	if f.parent != v.field && v.field != nil && !f.isInside(v.field) {
		v.view.fault = Foreign
	}
	return v.sibling(f)
}

// sibling returns another field in the same element of any enclosing list.
func (v *Value) sibling(f *Field) Value { return Value{view: v.view, field: f, shift: v.shift} }

// View returns a group as a view of the layout that it holds, so that the
// NodeInfo in a NodeRecord can be read with NodeInfo's own fields.
func (v Value) View() View {
	v.mustBelong()
	inner := v.view
	if inner.mask != nil {
		inner.group = v.inRequest()
	}
	inner.layout = v.field.nested
	inner.masked = false
	inner.data = inner.data[min(v.Offset()/8, len(inner.data)):]
	inner.data = inner.data[:min(v.field.width/8, len(inner.data))]
	return inner
}

// scope returns a view of the layout that declares the value's field.
func (v *Value) scope() View {
	s := v.view
	if parent := v.field.parent; parent != nil {
		s.layout = parent.nested
		s.data = s.data[min(v.field.scope+int(v.shift-v.inside)/8, len(s.data)):]
	}
	return s
}

// State says whether the value means anything. A list or a group is truncated
// only if none of it is there.
func (v Value) State() State { return v.state() }

func (v *Value) state() State {
	f := v.field
	need := f.width
	if f.nested != nil || f.isOpen {
		need = 1
	}
	switch {
	case v.isForeign():
		return Foreign
	case v.view.fault != Present:
		return v.view.fault
	case (f.condition != nil || f.parent != nil) && !v.isChosen():
		return Absent
	case v.view.masked && v.view.componentMask()&v.Mask() == 0:
		return NotAsked
	case f.offset+int(v.shift)+need > len(v.view.data)*8:
		return Truncated
	case f.capability != nil && !v.isSupported():
		return Unsupported
	}
	return Present
}

// Mask returns the value's bits in a component mask. Unlike [Field.Mask], it tells a list's elements apart.
func (v Value) Mask() uint64 {
	f := v.field
	if v.element && bits.OnesCount64(f.mask) == f.count {
		return f.mask & -f.mask << (int(v.inside) / f.width)
	}
	return f.mask
}

// isChosen reports whether the field, and each group around it, is the variant in use.
func (v *Value) isChosen() bool {
	if v.field.condition != nil && !v.field.condition.holds(v.scope()) {
		return false
	}
	for group := v.field.parent; group != nil; group = group.parent {
		if outer := (Value{view: v.view, field: group}); group.condition != nil && !group.condition.holds(outer.scope()) {
			return false
		}
	}
	return true
}

func (v *Value) isSupported() bool {
	have := v.view.have
	known := v.view.known
	if s := v.scope(); !known && s.layout.capabilities != nil && !s.masked {
		have, known = s.layout.capabilities.read(s)
	}
	return !known || v.field.capability.metBy(have)
}

// Uint returns a field of up to 64 bits as a number, or zero if it is not [Present].
// Where a zero could be taken for a reading, use [Value.Number] or [Value.Count].
func (v Value) Uint() uint64 {
	if v.state() != Present {
		v.mustBelong()
		return 0
	}
	return v.wire()
}

// Wire returns the field's bits whatever its [State], or zero if it is truncated or wider than 64 bits.
func (v Value) Wire() uint64 {
	v.mustBelong()
	return v.wire()
}

func (v *Value) wire() uint64 {
	offset := v.field.offset + int(v.shift)
	width := v.field.width
	if width > 64 || offset+width > len(v.view.data)*8 {
		return 0
	}
	return readBits(v.view.data, offset, width)
}

// Bytes returns the bytes that the field touches, as far as the view has them.
// They are the view's own: changing them sets no bit of a component mask.
func (v Value) Bytes() []byte {
	v.mustBelong()
	width := v.field.width
	if v.IsList() {
		width = v.field.span()
	}
	data := v.view.data
	if v.field.isOpen {
		width = len(data) * 8
	}
	return data[min(v.Offset()/8, len(data)):min((v.Offset()+width+7)/8, len(data))]
}

// GID returns a [KindGID] or [KindIP] field, or zero if it is truncated.
func (v Value) GID() (gid GID) {
	switch raw := v.Bytes(); len(raw) * 8 {
	case 128:
		if is := v.field.format.isIPv4; is != nil && is.holds(v.scope()) {
			return ipv4GID(raw[12:])
		}
		copy(gid[:], raw)
	case v.field.width:
		return ipv4GID(raw)
	}
	return gid
}

func ipv4GID(address []byte) GID {
	gid := GID{10: 0xff, 11: 0xff}
	copy(gid[12:], address)
	return gid
}

// Text returns a [KindText] field up to its first NUL, unescaped and without a register's padding. A node
// chooses its own description, so print [Value.String] instead.
func (v Value) Text() string { return string(v.TextBytes()) }

// TextBytes is [Value.Text] without a copy.
func (v Value) TextBytes() []byte {
	raw := v.Bytes()
	if v.field.format.isPadded {
		raw = bytes.TrimLeft(raw, " \x00")
		raw, _, _ = bytes.Cut(raw, []byte{0})
		return bytes.TrimRight(raw, " ")
	}
	raw, _, _ = bytes.Cut(raw, []byte{0})
	return raw
}

// IsZero reports whether all of the value's bits are zero.
func (v Value) IsZero() bool {
	if v.field.width <= 64 && !v.IsList() {
		return v.Wire() == 0
	}
	return text.IsZero(v.Bytes())
}

// IsSaturated reports whether the value is a counter that has stopped at its maximum.
func (v Value) IsSaturated() bool {
	return v.field.format.kind == KindCounter && v.Uint() == allOnes(v.field.width)
}

// IsHidden reports whether the value is a key that must not be printed: its view is not [View.Revealed], or it is
// a [StandIn].
func (v Value) IsHidden() bool { return v.field.isSecret && v.holdsHidden() }

// SetUint stores a number, cut to the field's width. It does nothing if the
// view's bytes end before the field does.
//
// In an SA request it sets the field's bit of the component mask, as [Value.Set] and [Value.SetBytes] do.
// The field's selector becomes "exactly", unless it is in the mask already.
func (v Value) SetUint(n uint64) {
	v.mustBelong()
	if v.store(n) {
		v.ask()
	}
}

// store writes the field's bits, and reports whether the view has them.
func (v Value) store(n uint64) bool {
	if v.Offset()+v.field.width > len(v.view.data)*8 {
		return false
	}
	writeBits(v.view.data, v.Offset(), v.field.width, n)
	return true
}

// SetBytes stores bytes, cut or padded with zeros to the field's width.
func (v Value) SetBytes(data []byte) {
	raw := v.Bytes()
	clear(raw[copy(raw, data):])
	if len(raw) > 0 {
		v.ask()
	}
}
