package decode

import (
	"errors"
	"fmt"
	"math"
)

// ErrSaturated means that a counter has stopped at its maximum, so that the true count is unknown.
var ErrSaturated = errors.New("the counter has stopped at its maximum")

// StateError says why a value, or a whole view, is not [Present].
type StateError struct {
	State State
	text  string
}

func (e *StateError) Error() string { return e.text }

func stateErrorf(state State, format string, args ...any) error {
	return &StateError{state, fmt.Sprintf(format, args...)}
}

type indexError struct {
	of           string
	index, count int
}

func (e indexError) Error() string {
	return fmt.Sprintf("decode: index %d is out of range: %s has %d elements", e.index, e.of, e.count)
}

// Has reports whether the field is one of the layout's, or a member of one. NodeInfo's NodeGUID is not
// NodeRecord's, which lies elsewhere.
func (l *Layout) Has(f *Field) bool {
	if l == nil || f == nil || f.owner == nil {
		return false
	}
	// Some layouts are built more than once, such as those that several classes have.
	return f.owner == l || f.owner.name == l.name && findTwin(l.fields, f, 0) != nil
}

// findTwin returns the field that has f's name and size, and lies so many bits further on, or nil.
func findTwin(fields []*Field, f *Field, shift int) *Field {
	for _, own := range fields {
		if own.offset == f.offset+shift && own.width == f.width && own.count == f.count && own.name == f.name {
			return own
		}
		if own.members == nil {
			continue
		}
		if member := findTwin(own.members, f, shift); member != nil {
			return member
		}
	}
	return nil
}

func (f *Field) isInside(group *Field) bool {
	for outer := f.parent; outer != nil; outer = outer.parent {
		if outer.name == group.name && outer.offset == group.offset {
			return true
		}
	}
	return false
}

// isForeign is false in the zero View, which stands for an answer that never came.
func (v *Value) isForeign() bool {
	return (v.field.owner != v.view.layout || v.view.fault == Foreign) && v.provesForeign()
}

func (v *Value) provesForeign() bool {
	return v.view.layout != nil && (v.view.fault == Foreign || !v.view.layout.Has(v.field))
}

// mustBelong guards the methods that cannot return an error.
func (v *Value) mustBelong() {
	if v.field.owner != v.view.layout || v.view.fault == Foreign {
		v.panicIfForeign()
	}
}

func (v *Value) panicIfForeign() {
	if v.provesForeign() {
		panic(fmt.Errorf("decode: %w", v.foreignError()))
	}
}

func (v *Value) foreignError() error {
	f := v.field
	l := v.view.layout
	if l.Has(f) {
		return stateErrorf(Foreign, "%s of %s is no member of the group that it was asked of", f.Path(), l.name)
	}
	return stateErrorf(Foreign, "this %s is a field of %s, but the view is of %s: look the field up in %[3]s",
		f.Path(), f.owner.name, l.name)
}

// isIn reports whether a MAD's header names the attribute. A MAD too short to say passes: its fields are truncated.
func (a *Attribute) isIn(m MAD) bool {
	if len(m) < HeaderSize {
		return true
	}
	return m.BaseVersion() == 1 && m.Class().family() == a.class && m.AttrID() == a.id &&
		(a.oui == 0 || len(m) <= a.start || m.OUI() == a.oui) && (!m.IsResponse() || a.Variant(m) == a)
}

func (m MAD) isRefusal() bool { return m.IsResponse() && m.Status() != 0 }

// Check returns a [*StateError] unless the MAD carries one instance of the attribute, and is no error response.
// A short MAD may pass, though its last fields are [Truncated].
func (a *Attribute) Check(m MAD) error {
	switch {
	case len(m) <= a.start:
		return stateErrorf(Truncated, "a MAD of %d bytes ends before its %s starts", len(m), a.name)
	case !a.isIn(m):
		return stateErrorf(Mismatched, "the MAD carries %s %s, not %s %s", m.Class(), m.nameOf(builtin.Of(m)),
			a.class, a.name)
	case m.isRefusal():
		return stateErrorf(Refused, "the request for %s was refused: %s", a.name, m.Status().Words(m.Class()))
	case m.IsTable():
		return stateErrorf(Mismatched, "the MAD is a table of %s: read it with Attribute.Records", a.name)
	}
	return nil
}

// Err returns a [*StateError] if none of the view's fields can be read. [Attribute.Check] gives more detail.
func (v View) Err() error {
	switch {
	case v.layout == nil:
		return stateErrorf(Truncated, "the view is empty")
	case v.fault == Mismatched:
		return stateErrorf(Mismatched, "the MAD carries a table or another attribute, not one %s", v.layout.name)
	case v.fault == Refused:
		return stateErrorf(Refused, "the request for %s was refused", v.layout.name)
	case len(v.data) == 0 && v.layout.size > 0:
		return stateErrorf(Truncated, "the bytes end before %s starts", v.layout.name)
	}
	return nil
}

// Err returns a [*StateError] unless the value is [Present].
func (v Value) Err() error {
	if v.field == nil {
		return stateErrorf(Foreign, "there is no such field")
	}
	switch state := v.state(); {
	case state == Present:
		return nil
	case state == Foreign:
		return v.foreignError()
	case v.view.Err() != nil:
		return v.view.Err()
	case state == Unsupported:
		return stateErrorf(state, "%s is unsupported: it needs %s", v.field.Path(), v.field.Requires())
	default:
		return stateErrorf(state, "%s is %s", v.field.Path(), stateWords[state])
	}
}

// Number returns the number on the wire, or an error if the value is not one number, or is not [Present].
// For an MTU or a rate it is a code, which [Field.Magnitude] turns into an amount.
func (v Value) Number() (uint64, error) {
	if err := v.Err(); err != nil {
		return 0, err
	}
	if v.IsList() || !v.field.Kind().IsNumeric() {
		return 0, fmt.Errorf("%s is not one number", v.field.Path())
	}
	return v.wire(), nil
}

// Count returns what a counter has counted. For a data counter, such as PortXmitData, that is bytes, though the
// wire has words of four. A saturated counter gives its maximum, with [ErrSaturated].
//
// Some counters need a capability, and an agent that lacks it sends zero. Count returns an error for these
// unless the view is [View.WithCapabilities] that include it.
func (v Value) Count() (uint64, error) {
	n, err := v.Number()
	switch f := v.field; {
	case err != nil:
		return 0, err
	case f.Kind() != KindCounter:
		return 0, fmt.Errorf("%s is not a counter", f.Path())
	case f.capability != nil && !v.view.known:
		return 0, fmt.Errorf("%s needs %s: give the masks of the agent's ClassPortInfo to View.WithCapabilities",
			f.Path(), f.Requires())
	case v.IsSaturated():
		err = fmt.Errorf("%s: %w", f.Path(), ErrSaturated)
	case f.format == asDataCounter && n > math.MaxUint64/wordSize:
		err = fmt.Errorf("%s has counted more bytes than 64 bits hold", f.Path())
	}
	if v.field.format == asDataCounter {
		n = min(n, math.MaxUint64/wordSize) * wordSize
	}
	return n, err
}

// wordSize is the bytes in one step of a data counter.
const wordSize = 4
