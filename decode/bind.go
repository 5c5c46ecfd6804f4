package decode

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"madsh/internal/text"
)

// A binding ties a Go struct type to a layout. Some types can go only one way: a uint8 cannot take a LID, but can
// give one.
type binding struct {
	members           []*member
	fields            []*Field // the layout's leaves that the struct names
	readErr, writeErr error
	keyErr            error // about a key whose tag does not ask for it
}

// member is one field of a Go struct.
type member struct {
	name    string // for errors, such as main.Port.LID
	index   int
	field   *Field    // nil for an embedded struct
	members []*member // of a group or an embedded struct

	omitEmpty, inModifier, isCode, reveals bool
}

type bindingKey struct {
	layout, modifier *Layout
	goType           reflect.Type
}

var bindings sync.Map // by bindingKey

// bind returns the binding of a struct type. The modifier's layout may be nil.
func bind(l, modifier *Layout, t reflect.Type) (*binding, error) {
	key := bindingKey{l, modifier, t}
	if cached, ok := bindings.Load(key); ok {
		return cached.(*binding), nil
	}
	if !isStruct(t) {
		return nil, fmt.Errorf("%s needs a struct, not %s", l.name, t)
	}
	b := binder{bindingKey: key, binding: &binding{}, named: map[*Field]string{}}
	name := "struct"
	if t.Name() != "" {
		name = t.String()
	}
	var err error
	b.members, err = b.bindStruct(t, name, nil, nil)
	if err != nil {
		return nil, err
	}
	bindings.Store(key, b.binding)
	return b.binding, nil
}

// FieldsOf checks that the attribute can be unmarshaled into a struct, or a pointer to one, and returns the
// fields that the struct names. The caller must not change the slice.
func (a *Attribute) FieldsOf(v any) ([]*Field, error) {
	if v == nil {
		return nil, fmt.Errorf("%s needs a struct, not nil", a.name)
	}
	b, err := bindToRead(a.Layout, a.modifier, pointedAt(reflect.TypeOf(v)), false)
	if err == nil {
		return b.fields, nil
	}
	if a.other != nil {
		if fields, otherErr := a.other.FieldsOf(v); otherErr == nil {
			return fields, nil
		}
	}
	return nil, err
}

func bindToRead(l, modifier *Layout, t reflect.Type, revealed bool) (*binding, error) {
	b, err := bind(l, modifier, t)
	switch {
	case err != nil:
		return nil, err
	case b.readErr != nil:
		return nil, b.readErr
	case b.keyErr != nil && !revealed:
		return nil, b.keyErr
	}
	return b, nil
}

type binder struct {
	bindingKey
	*binding
	named map[*Field]string
}

// bindStruct binds a struct to a group, or to the whole layout if that is nil. outer is the structs that embed it.
func (b *binder) bindStruct(t reflect.Type, name string, group *Field, outer []reflect.Type) ([]*member, error) {
	if slices.Contains(outer, t) {
		return nil, fmt.Errorf("%s: %s embeds itself", name, t)
	}
	var members []*member
	for i := range t.NumField() {
		goField := t.Field(i)
		tag := goField.Tag.Get("mad")
		inner := pointedAt(goField.Type)
		isEmbedded := goField.Anonymous && isStruct(inner)
		if tag == "-" || tag == "" && !goField.IsExported() && !isEmbedded {
			continue
		}
		m := &member{name: name + "." + goField.Name, index: i}
		path, err := m.parseTag(tag)
		switch {
		case err != nil:
		case !goField.IsExported() && (!isEmbedded || inner != goField.Type):
			err = fmt.Errorf("%s is not exported, so it cannot be set", m.name)
		case isEmbedded && path == "":
			m.members, err = b.bindStruct(inner, m.name, group, append(outer, t))
		case path == "":
			err = b.bindField(m, inner, goField.Name, group)
		default:
			err = b.bindField(m, inner, path, group)
		}
		if err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

func (m *member) parseTag(tag string) (path string, err error) {
	path, options, _ := strings.Cut(tag, ",")
	for option := range strings.SplitSeq(options, ",") {
		switch option {
		case "":
		case "omitempty", "omitzero":
			m.omitEmpty = true
		case "modifier":
			m.inModifier = true
		case "code":
			m.isCode = true
		case "reveal":
			m.reveals = true
		default:
			return "", m.errorf("its tag has no option %q: choose from omitempty, modifier, code and reveal", option)
		}
	}
	return path, nil
}

func (m *member) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", m.name, fmt.Errorf(format, args...))
}

func (b *binder) bindField(m *member, t reflect.Type, path string, group *Field) (err error) {
	m.field, err = b.find(m, path, group)
	if err != nil {
		return m.errorf("%w", err)
	}
	if f := m.field; len(f.members) == 1 && f.count == 0 && !isStruct(t) {
		m.field = f.members[0] // so that a NodeRecord's NodeDescription can be a string
	}
	f := m.field
	if f.count > 0 && t != valueType {
		if t.Kind() != reflect.Slice && t.Kind() != reflect.Array {
			return m.errorf("%s is a list of %d, so it needs an array or a slice, not %s", f.Path(), f.count, t)
		}
		if t.Kind() == reflect.Array && t.Len() != f.count {
			keepFirst(&b.readErr, m.errorf("%s has %d elements, not %d", f.Path(), f.count, t.Len()))
		}
		t = pointedAt(t.Elem())
	}
	if f.members != nil && isStruct(t) {
		m.members, err = b.bindStruct(t, m.name, f, nil)
		return err
	}
	if first, twice := b.named[f]; twice {
		keepFirst(&b.writeErr, fmt.Errorf("%s and %s both set %s", first, m.name, f.Path()))
	}
	b.named[f] = m.name
	b.fields = append(b.fields, f)
	return b.checkType(m, t)
}

// find looks a name up in the layout, and failing that in the modifier.
func (b *binder) find(m *member, path string, group *Field) (*Field, error) {
	owner := b.layout.name
	fields := b.layout.fields
	var modifierFields []*Field
	if group != nil {
		owner += "." + group.Path()
		fields = group.members
	} else if b.modifier != nil {
		modifierFields = b.modifier.fields
	}
	if m.inModifier {
		owner = "the modifier of " + owner
		fields = nil
	}
	found := findFields(nil, fields, path)
	if len(found) == 0 {
		found = findFields(nil, modifierFields, path)
		m.inModifier = true
	}
	switch len(found) {
	case 0:
		names := appendNames(appendNames(nil, fields), modifierFields)
		return nil, fmt.Errorf("%s has no field %s%s", owner, path, text.Hint(path, names))
	case 1:
	default:
		return nil, fmt.Errorf("%s has %d fields named %s: choose one with a tag, such as `mad:%q`", owner, len(found),
			path, found[0].Path())
	}
	for list := found[0].parent; list != group; list = list.parent {
		if list.count > 0 {
			return nil, errors.New(path + " is in each element of " + list.Path() + ", which needs a slice of structs")
		}
	}
	return found[0], nil
}

func appendNames(names []string, fields []*Field) []string {
	for _, f := range fields {
		names = appendNames(append(names, f.name), f.members)
	}
	return names
}

func keepFirst(kept *error, err error) {
	if *kept == nil {
		*kept = err
	}
}

func pointedAt(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
