package decode

import "encoding/binary"

// ask puts a value that was just set in its SA request's component mask.
func (v Value) ask() {
	if v.view.mask == nil {
		return
	}
	had := v.view.componentMask()
	asked := v
	asked.field = v.inRequest()
	mask := had | asked.Mask()
	// An SA ignores an MTU or a rate without its selector, and a selector without its field.
	switch f := asked.field; {
	case f.selector != nil && had&f.selector.mask == 0:
		v.sibling(v.field.selector).store(SelectExactly)
		mask |= f.selector.mask
	case f.selects != nil && v.wire() == SelectBest:
		mask |= f.selects.mask
	}
	binary.BigEndian.PutUint64(v.view.mask[:], mask)
}

// inRequest returns the value's field as the request's own layout has it, since a nested layout has no mask bits.
func (v *Value) inRequest() *Field {
	if group := v.view.group; group != nil {
		return findTwin(group.members, v.field, group.offset)
	}
	return v.field
}
