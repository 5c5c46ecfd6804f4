package decode

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// Marshal returns a MAD that carries the attribute, with the fields of a struct, or of a pointer to one. Names, types
// and tags are those of [Attribute.Unmarshal]. A nil pointer, an empty slice and a zero tagged omitempty are left out,
// and so is everything if from is nil. A value that does not fit its field is an error.
//
// In an SA request, each field that is not left out goes into the component mask, even if it is zero. An MTU, a rate
// or a lifetime is asked for exactly, unless the struct gives its selector too. A field that a query cannot select by
// is an error.
//
// A Set writes every field of an attribute, so start one from the answer to a Get, with [Attribute.MarshalInto].
func (a *Attribute) Marshal(method Method, from any) (MAD, error) {
	m := a.NewMAD(method, 0)
	if err := a.MarshalInto(m, from); err != nil {
		return nil, err
	}
	return m, nil
}

// MarshalInto is like [Attribute.Marshal], but changes a MAD of the attribute, whose other fields stay as they are.
// On an error, nothing is changed.
func (a *Attribute) MarshalInto(m MAD, from any) error {
	if err := a.checkCarried(m); err != nil {
		return err
	}
	source := reflect.Indirect(reflect.ValueOf(from))
	if !source.IsValid() {
		return nil
	}
	a = a.Variant(m)
	b, err := bind(a.Layout, a.modifier, source.Type())
	if err != nil {
		return err
	}
	if b.writeErr != nil {
		return b.writeErr
	}
	w := structWriter{attr: a, mad: slices.Clone(m)}
	// The view has no mask, since the mask is being made.
	view := a.Over(w.mad[min(a.start, len(m)):])
	if err := w.addStruct(b.members, Value{view: view}, source); err != nil {
		return err
	}
	if err := w.write(); err != nil {
		return err
	}
	copy(m, w.mad)
	return nil
}

// structWriter collects the values of a struct, and then stores them in a MAD.
type structWriter struct {
	attr        *Attribute
	mad         MAD
	assignments []assignment
}

type assignment struct {
	*member
	to   Value
	from reflect.Value
}

func (w *structWriter) addStruct(members []*member, group Value, source reflect.Value) error {
	for _, m := range members {
		from := source.Field(m.index)
		if m.omitEmpty && from.IsZero() {
			continue
		}
		to := group
		if m.field != nil {
			to = m.valueIn(group, w.attr.Modifier(w.mad))
		}
		if err := w.add(m, to, from); err != nil {
			return err
		}
	}
	return nil
}

func (w *structWriter) add(m *member, to Value, from reflect.Value) error {
	from = reflect.Indirect(from)
	switch {
	case !from.IsValid() || from.Kind() == reflect.Slice && from.Len() == 0:
	case m.field != nil && to.IsList():
		if from.Len() > m.field.count {
			return m.errorf("%s has %d elements, not %d", m.field.Path(), m.field.count, from.Len())
		}
		for i := range from.Len() {
			if err := w.add(m, to.Index(i), from.Index(i)); err != nil {
				return err
			}
		}
	case isStruct(from.Type()):
		return w.addStruct(m.members, to, from)
	default:
		w.assignments = append(w.assignments, assignment{m, to, from})
	}
	return nil
}

func (w *structWriter) write() error {
	// In the layout's order, since IPVersion decides how the addresses after it are written.
	slices.SortStableFunc(w.assignments, func(a, b assignment) int { return a.to.Offset() - b.to.Offset() })
	for _, set := range w.assignments {
		if err := writeLeaf(set.to, set.from); err != nil {
			return set.errorf("%w", err)
		}
	}
	var mask uint64
	for _, set := range w.assignments {
		if set.inModifier {
			continue
		}
		if err := w.checkCounts(set.to); err != nil {
			return set.errorf("%w", err)
		}
		mask |= set.to.Mask()
	}
	if !w.attr.hasComponents || w.mad.IsResponse() || mask == 0 {
		return nil
	}
	return w.setMask(mask | w.mad.ComponentMask())
}

// checkCounts checks that the MAD's receiver will heed a value.
func (w *structWriter) checkCounts(v Value) error {
	a := w.attr
	method := w.mad.Method()
	switch {
	case !v.isChosen():
		return fmt.Errorf("%s belongs to another variant of %s than the other fields choose", v.field.Path(), a.name)
	case a.class == ClassSA && (method == MethodGet || method == MethodGetTable) && v.Mask() == 0:
		return fmt.Errorf("the SA cannot select a %s by %s, which has no bit in the component mask", a.name,
			v.field.Path())
	case a.class == ClassSMP && method == MethodGet && a.Layout != smInfo():
		return fmt.Errorf("a Get of %s takes only the fields of its modifier, and would ignore %s", a.name,
			v.field.Path())
	}
	return nil
}

// setMask sets the component mask. An SA heeds a value and its selector only together, so each brings the other.
func (w *structWriter) setMask(mask uint64) error {
	for _, set := range w.assignments {
		f := set.field
		switch {
		case f.selector != nil && mask&f.selector.mask == 0:
			writeBits(set.to.view.data, f.selector.offset, f.selector.width, SelectExactly)
			mask |= f.selector.mask
		case f.selects != nil && mask&f.selects.mask == 0:
			if set.to.wire() != SelectBest {
				return set.errorf("%s needs a value for %s to compare with", f.name, f.selects.name)
			}
			mask |= f.selects.mask
		}
	}
	w.mad.SetComponentMask(mask)
	return nil
}

func writeLeaf(v Value, from reflect.Value) error {
	f := v.field
	switch t := from.Type(); {
	case v.Offset()+f.width > len(v.view.data)*8:
		return fmt.Errorf("%s lies past the end of the data", f.name)
	case t == durationType:
		return v.Set(strconv.FormatFloat(time.Duration(from.Int()).Seconds(), 'f', -1, 64) + "s")
	case t == addrType:
		return v.Set(from.Interface().(netip.Addr).String())
	case from.CanFloat():
		return writeAmount(v, from.Float())
	case from.CanUint():
		return writeNumber(v, from.Uint())
	case from.CanInt() && from.Int() < 0:
		return f.parseError(strconv.FormatInt(from.Int(), 10), errors.New("it takes no negative number"))
	case from.CanInt():
		return writeNumber(v, uint64(from.Int()))
	case t.Kind() == reflect.Bool && from.Bool():
		return writeNumber(v, 1)
	case t.Kind() == reflect.Bool:
		return writeNumber(v, 0)
	case t.Kind() == reflect.String:
		return v.Set(from.String())
	}
	raw := make([]byte, from.Len())
	reflect.Copy(reflect.ValueOf(raw), from)
	if len(raw) > f.byteCount() || f.isAddress() && len(raw) != f.byteCount() {
		return fmt.Errorf("%s has %d bytes, not %d", f.name, f.byteCount(), len(raw))
	}
	if f.isAddress() {
		return v.Set(GID(raw).String())
	}
	v.SetBytes(raw)
	return nil
}

func writeNumber(v Value, n uint64) error {
	f := v.field
	if n > allOnes(f.width) {
		return f.parseError(strconv.FormatUint(n, 10),
			fmt.Errorf("it has %d bits, so the maximum is %d", f.width, allOnes(f.width)))
	}
	writeBits(v.view.data, v.Offset(), f.width, n)
	return nil
}

func writeAmount(v Value, amount float64) error {
	f := v.field
	digits := strconv.FormatFloat(amount, 'f', -1, 64)
	if f.format.seconds {
		return v.Set(digits + "s")
	}
	for _, choice := range f.format.choices {
		if amount != 0 && choice.Magnitude == amount {
			return writeNumber(v, choice.Code)
		}
	}
	return f.parseError(digits, fmt.Errorf("choose from %s", f.format.choiceList()))
}
