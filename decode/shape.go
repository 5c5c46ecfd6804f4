package decode

import (
	"madsh/internal/digits"
	"madsh/internal/stencilhook"
)

func init() {
	stencilhook.ShapeOf = shapeOf
	stencilhook.MarkInputs = func(field any, marks []byte) bool { return field.(*Field).markInputs(marks) }
	stencilhook.NumberText = func(field any) func([]byte, uint64) []byte { return field.(*Field).numberText() }
}

func shapeOf(view any) stencilhook.Shape {
	v := view.(*View)
	have, known := v.capabilities()
	return stencilhook.Shape{
		Size: len(v.data), ComponentMask: v.mask, Capabilities: [2]uint32{have.Mask, have.Mask2},
		KnowsCapabilities: known, IsRequest: v.masked, IsRevealed: v.revealed,
	}
}

// capabilities returns those that govern the view's top-level fields.
func (v *View) capabilities() (have Capabilities, known bool) {
	if v.known || v.masked || v.layout == nil || v.layout.capabilities == nil {
		return v.have, v.known
	}
	return v.layout.capabilities(*v)
}

// markInputs is [stencilhook.MarkInputs].
func (f *Field) markInputs(marks []byte) bool {
	for group := f.parent; group != nil; group = group.parent {
		if group.count > 0 || !group.hasFixedState() {
			return false
		}
	}
	if !f.isSelfContained() || f.selector != nil && !f.selector.markInputs(marks) {
		return false
	}
	start := f.offset
	end := f.offset + f.span()
	if f.count > 0 || !f.Kind().IsNumeric() {
		start = start &^ 7
		end = (end + 7) &^ 7
	}
	for bit := range min(end, len(marks)*8) {
		if bit >= start || bit < f.format.context*8 {
			marks[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	return true
}

// hasFixedState reports whether a shape settles the field's state. A nested layout may have capabilities of its own.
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

// numberText is [stencilhook.NumberText].
func (f *Field) numberText() func([]byte, uint64) []byte {
	if f.isSecret || f.selector != nil || f.width > 64 {
		return nil
	}
	switch f.format {
	case asNumber:
		return digits.Decimal
	case asHex, asGUID, asID:
		return func(b []byte, n uint64) []byte { return digits.Hex(append(b, "0x"...), n, (f.width+3)/4) }
	case asCounter, asDataCounter:
		return func(b []byte, n uint64) []byte {
			switch b = digits.Decimal(b, n); {
			case n == allOnes(f.width):
				return append(b, " ("+saturated+")"...)
			case f.format == asDataCounter:
				return append(appendWordsAsBytes(append(b, " ("...), n), ')')
			}
			return b
		}
	}
	if how := f.format; (how.kind == KindNumber || how.kind == KindEnum) && how.words == nil && !how.both && !how.hex {
		return func(b []byte, n uint64) []byte {
			if choice := how.choice(n); choice != nil {
				return append(b, choice.Words...)
			}
			return digits.Decimal(b, n)
		}
	}
	return nil
}
