package decode

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"time"
)

// ErrNoValue is wrapped by the error for a field that is not [Present], if the struct has no way to say so.
var ErrNoValue = errors.New("use a pointer, which is then nil")

// Unmarshal stores the attribute that a MAD carries in the struct that into points at, much as encoding/json does.
// If into points at a slice of structs, it gets each record of a table. On an error, into may be partly filled.
//
// Each exported field of the struct names a field of the attribute, as [Layout.Field] finds it, or else of its
// modifier. A name that neither has is an error. An embedded struct's fields count as the outer one's.
//
//	Attribute's field     Go type
//	a number or a code    an integer with room for all its bits, such as uint16 or LID; a bool for one bit
//	an amount (MTU, rate) a float64, in the unit of its words; a time.Duration for a time
//	a GID, an IP address  GID or netip.Addr
//	bytes                 a slice or an array of bytes
//	text                  a string, up to the first NUL. A node chooses it, so print it with %q.
//	a list                a slice, or an array of its length
//	a group               a struct
//	any but a group       a string, for the words that the shell shows, such as "Active"
//	any                   Value, which tells its state and saturation, and shares the MAD's bytes
//
// A field that is unsupported, not asked for, cut off, or of another variant makes a pointer nil. For any other type
// it is an error that wraps [ErrNoValue]. Few attributes say themselves what is supported: see
// [Attribute.UnmarshalWith].
//
// A tag gives another name, and options after commas:
//
//	`mad:"NodeInfo.NodeGUID"`  the field's name or path
//	`mad:"-"`                  not a field of the attribute
//	`mad:",omitempty"`         zero stands for no value, as nil does
//	`mad:",modifier"`          the modifier's field, where the attribute has one of the same name
//	`mad:",code"`              an integer takes the wire code of an amount
//	`mad:",reveal"`            the field may be a key, which is otherwise an error
func (a *Attribute) Unmarshal(m MAD, into any) error { return a.unmarshal(m, into, nil) }

// UnmarshalWith is [Attribute.Unmarshal] for a MAD from a port or an agent whose capabilities are known, so that a
// field that it lacks is not taken for a zero.
func (a *Attribute) UnmarshalWith(have Capabilities, m MAD, into any) error {
	return a.unmarshal(m, into, &have)
}

// Unmarshal is like [Attribute.Unmarshal], without the modifier's fields. If the view is [View.Revealed], keys need
// no tag.
func (v View) Unmarshal(into any) error {
	if v.layout == nil {
		return errors.New("the view has no layout to unmarshal")
	}
	target, err := targetOf(into)
	if err != nil {
		return err
	}
	b, err := bindToRead(v.layout, nil, target.Type(), v.revealed)
	if err != nil {
		return err
	}
	return readStruct(b.members, Value{view: v}, View{}, target)
}

func targetOf(into any) (reflect.Value, error) {
	pointer := reflect.ValueOf(into)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return pointer, fmt.Errorf("unmarshaling needs a pointer that is not nil, and was given %T", into)
	}
	return pointer.Elem(), nil
}

// checkCarried checks that a MAD is one of the attribute.
func (a *Attribute) checkCarried(m MAD) error {
	if len(m) < HeaderSize {
		return fmt.Errorf("a MAD of %d bytes is shorter than its header", len(m))
	}
	if m.Class().family() != a.class || m.AttrID() != a.id || m.OUI() != a.oui {
		return fmt.Errorf("the MAD carries attribute %#04x of class %s, not %s", uint16(m.AttrID()), m.Class(), a.name)
	}
	if m.BaseVersion() != 1 || m.ClassVersion() != m.Class().version() {
		return fmt.Errorf("the layout of %s is not known for base version %d and class version %d", a.name,
			m.BaseVersion(), m.ClassVersion())
	}
	return nil
}

func (a *Attribute) unmarshal(m MAD, into any, have *Capabilities) error {
	target, err := targetOf(into)
	if err != nil {
		return err
	}
	if err := a.checkCarried(m); err != nil {
		return err
	}
	if m.isRefusal() {
		return fmt.Errorf("the MAD has no %s, because its status is %s", a.name, m.Status().Words(m.Class()))
	}
	a = a.Variant(m)
	t := target.Type()
	isSlice := t.Kind() == reflect.Slice
	if isSlice {
		t = t.Elem()
	}
	b, err := bindToRead(a.Layout, a.modifier, t, false)
	if err != nil {
		return err
	}
	records := a.Records(m)
	if isSlice {
		target.Set(reflect.MakeSlice(target.Type(), records.Len(), records.Len()))
	} else if records.Len() != 1 {
		return fmt.Errorf("the table has %d records, so it needs a slice, not %s", records.Len(), t)
	}
	for i := range records.Len() {
		view := records.At(i)
		if have != nil {
			view = view.WithCapabilities(*have)
		}
		record := target
		if isSlice {
			record = target.Index(i)
		}
		if err := readStruct(b.members, Value{view: view}, a.Modifier(m), record); err != nil {
			return err
		}
	}
	return nil
}

// valueIn returns the member's value in a group, or in the modifier.
func (m *member) valueIn(group Value, modifier View) Value {
	if m.inModifier {
		return modifier.Get(m.field)
	}
	return group.Member(m.field)
}

func readStruct(members []*member, group Value, modifier View, target reflect.Value) error {
	for _, m := range members {
		var err error
		if m.field == nil {
			err = readStruct(m.members, group, modifier, allocated(target.Field(m.index)))
		} else {
			err = m.read(m.valueIn(group, modifier), target.Field(m.index))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// allocated returns what a pointer points at, which is new if it was nil. Anything else is returned as it is.
func allocated(target reflect.Value) reflect.Value {
	if target.Kind() != reflect.Pointer {
		return target
	}
	if target.IsNil() {
		target.Set(reflect.New(target.Type().Elem()))
	}
	return target.Elem()
}

func (m *member) read(v Value, target reflect.Value) error {
	if target.Type() == valueType {
		v.view.revealed = v.view.revealed || m.reveals
		target.Set(reflect.ValueOf(v))
		return nil
	}
	isPointer := target.Kind() == reflect.Pointer
	if why := whyMissing(v, pointedAt(target.Type())); why != "" {
		if !isPointer && !m.omitEmpty {
			return m.errorf("%s %s: %w", v.field.Path(), why, ErrNoValue)
		}
		target.SetZero()
		return nil
	}
	switch {
	case isPointer:
		// A new one, since a copy of the struct from an earlier call may share the old.
		target.SetZero()
		return m.read(v, allocated(target))
	case v.IsList():
		return m.readList(v, target)
	case v.field.members != nil:
		return readStruct(m.members, v, View{}, target)
	}
	readLeaf(v, target)
	return nil
}

func (m *member) readList(v Value, target reflect.Value) error {
	if target.Kind() == reflect.Slice {
		target.Set(reflect.MakeSlice(target.Type(), v.field.count, v.field.count))
	}
	for i := range v.field.count {
		if err := m.read(v.Index(i), target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// whyMissing says why a field has no value of a type, or returns "".
func whyMissing(v Value, t reflect.Type) string {
	switch v.state() {
	case Absent:
		return "belongs to another variant of " + v.view.layout.name
	case NotAsked:
		return "is outside the request's component mask"
	case Truncated:
		return "lies past the end of the data"
	case Unsupported:
		return "is unsupported, for lack of " + v.field.Requires()
	case Foreign, Mismatched, Refused:
		return "cannot be read: " + v.Err().Error()
	}
	if _, is := v.StandIn(); is && t != valueType {
		return "holds a capture's stand-in, not the key"
	}
	if t == durationType || t.Kind() == reflect.Float64 {
		amount, ok := v.field.Magnitude(v.wire())
		if !ok || t == durationType && amount > time.Duration(math.MaxInt64).Seconds() {
			return fmt.Sprintf("has code %#x, which stands for no %s", v.wire(), t)
		}
	}
	return ""
}

func readLeaf(v Value, target reflect.Value) {
	amount, _ := v.field.Magnitude(v.wire())
	switch t := target.Type(); {
	case t == durationType:
		target.SetInt(int64(math.Round(amount * float64(time.Second))))
	case t == addrType:
		target.Set(reflect.ValueOf(netip.AddrFrom16(v.GID()).Unmap()))
	case target.CanFloat():
		target.SetFloat(amount)
	case target.CanUint():
		target.SetUint(v.wire())
	case target.CanInt():
		target.SetInt(int64(v.wire()))
	case t.Kind() == reflect.Bool:
		target.SetBool(v.wire() != 0)
	case t.Kind() == reflect.String:
		target.SetString(stringOf(v))
	case t.Kind() == reflect.Slice:
		target.SetBytes(bytes.Clone(bytesOf(v)))
	default:
		copy(target.Bytes(), bytesOf(v))
	}
}

func bytesOf(v Value) []byte {
	if v.field.isAddress() {
		gid := v.GID()
		return gid[:]
	}
	return v.Bytes()
}

// stringOf returns the value as [Value.Set] takes it back.
func stringOf(v Value) string {
	v.view.revealed = true // the binding has checked that a key was asked for
	if v.field.Kind() == KindText {
		return v.Text()
	}
	if v.field.selector != nil {
		// The selector is a field of its own, so its "exactly" stays out.
		alone := *v.field
		alone.selector = nil
		v.field = &alone
	}
	return string(v.AppendText(nil))
}
