package decode

import (
	"math/bits"
	"strconv"
)

// Shape is everything, apart from its bytes, that the text of a view of one layout depends on.
// Shapes can be compared with ==, so a printer can use one as part of a cache key.
type Shape struct {
	size                    int
	mask                    uint64
	have                    Capabilities
	known, masked, revealed bool
	fault                   State
}

// Shape returns the view's shape.
func (v View) Shape() Shape {
	s := Shape{len(v.data), v.componentMask(), v.have, v.known, v.masked, v.revealed, v.fault}
	if !v.known && !v.masked {
		s.have, s.known = v.DeclaredCapabilities()
	}
	return s
}

// MarkInputs sets a bit in marks for each bit of a view that the field's text depends on, so that a printer can
// cache the text. marks may be nil. In two views of one layout and [Shape] the field has the same state, and if
// the marked bits are equal, the same text (apart from a list's numbering). The result is false if the field may
// depend on more, as a variant does; its text must not then be cached.
func (f *Field) MarkInputs(marks []byte) bool {
	for group := f.parent; group != nil; group = group.parent {
		if group.count > 0 || !group.hasFixedState() {
			return false
		}
	}
	if !f.isSelfContained() || f.selector != nil && !f.selector.MarkInputs(marks) {
		return false
	}
	start := f.offset
	end := f.offset + f.span()
	if f.count > 0 || !f.Kind().IsNumeric() {
		start &^= 7
		end = (end + 7) &^ 7
	}
	for bit := range min(end, len(marks)*8) {
		if bit >= start || bit < f.format.context*8 {
			marks[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	return true
}

// hasFixedState reports whether the shape alone decides the field's state.
// A nested layout may have capabilities of its own.
func (f *Field) hasFixedState() bool {
	return f.condition == nil && (f.capability == nil || f.parent == nil)
}

func (f *Field) isSelfContained() bool {
	for _, member := range f.members {
		if !member.isSelfContained() || member.format.context != 0 {
			return false
		}
	}
	return f.hasFixedState() && !f.isOpen && f.format.isIPv4 == nil && f.format.context != anyContext
}

// IsPlainNumber reports whether the text of the field, or of each of its elements, follows
// from its number alone, so that [Field.AppendNumber] can print it.
func (f *Field) IsPlainNumber() bool {
	if f.isSecret || f.selector != nil || f.width > 64 {
		return false
	}
	switch f.format {
	case asHex, asGUID, asID, asCounter, asDataCounter:
		return true
	}
	how := f.format
	return (how.kind == KindNumber || how.kind == KindEnum) && how.words == nil && !how.both && !how.hex
}

// IsByteList reports whether the value is a list of plain one-byte numbers, of which [Value.Bytes] has those that are
// [Present]. Forwarding tables are such lists, and are much of a capture.
func (v Value) IsByteList() bool {
	f := v.field
	if !v.IsList() || f.width != 8 || v.Offset()%8 != 0 || !f.IsPlainNumber() || f.Kind() == KindCounter {
		return false
	}
	// With several bits of the component mask, each element has a state of its own.
	return bits.OnesCount64(f.mask) <= 1 && v.state() == Present
}

// AppendNumber appends what [Value.AppendText] would for a [Present] value n, with no need of a view.
// The field must pass [Field.IsPlainNumber].
func (f *Field) AppendNumber(b []byte, n uint64) []byte {
	if f.format.hex {
		return appendHex(b, n, (f.width+3)/4)
	}
	if choice := f.format.choice(n); choice != nil {
		return append(b, choice.Words...)
	}
	b = strconv.AppendUint(b, n, 10)
	switch {
	case f.format.kind == KindCounter && n == allOnes(f.width):
		return append(b, " ("+saturated+")"...)
	case f.format == asDataCounter:
		return append(appendWordsAsBytes(append(b, " ("...), n), ')')
	}
	return b
}
