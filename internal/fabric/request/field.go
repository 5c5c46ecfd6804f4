package request

import (
	"cmp"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
)

// FieldNames gives each field the shortest name that finds it.
func FieldNames(layout *decode.Layout) []string {
	var names []string
	for _, f := range layout.Leaves() {
		if layout.Field(f.Name()) == f {
			names = append(names, f.Name())
		} else {
			names = append(names, f.Path())
		}
	}
	return names
}

// Field is the field that a term names, and which element if it is a list's.
type Field struct {
	*decode.Field
	Index   int
	indexed bool
}

// FindField reads Name, Group.Name, List[3] or List[3].Name.
func FindField(attr *decode.Attribute, name string, others ...string) (Field, error) {
	var found Field
	if before, rest, ok := strings.Cut(name, "["); ok {
		digits, after, _ := strings.Cut(rest, "]")
		n, err := text.ParseUint(digits)
		if err != nil || n > 0xffff {
			return found, query.Refusef("%q has no number between its brackets", name)
		}
		name = before + after
		found.Index = int(n)
		found.indexed = true
	}
	found.Field = attr.Field(name)
	if found.Field != nil && found.Kind() == decode.KindGroup && len(found.Members()) == 1 {
		found.Field = found.Members()[0]
	}
	if found.Field != nil {
		return found, nil
	}
	hint := text.Hint(name, append(FieldNames(attr.Layout), others...))
	hint = cmp.Or(hint, ": `help "+attr.Name()+"` lists them")
	return found, query.Refusef("%s has no field %q%s", attr.Name(), name, hint)
}

// In returns the field's value in a view. Elements are numbered as they are
// printed, so in a forwarding table the index is the LID.
func (f Field) In(view decode.View) (decode.Value, error) {
	list := f.Field
	if parent := f.Parent(); parent != nil && parent.Count() > 0 {
		list = parent
	}
	value := view.Get(list)
	switch {
	case !f.indexed && list != f.Field:
		return value, query.Refusef("%s is a list: choose an element, as in %[1]s[0].%s", list.Name(), f.Name())
	case !f.indexed:
		return value, nil
	case list.Count() == 0:
		return value, query.Refusef("%s is not a list, so it takes no index", f.Name())
	}
	_, first := value.Numbering()
	if f.Index < first || f.Index >= first+list.Count() {
		return value, query.Refusef("%s[%d] is not in this block, which has %d to %d",
			list.Name(), f.Index, first, first+list.Count()-1)
	}
	value = value.Index(f.Index - first)
	if list != f.Field {
		value = value.Member(f.Field)
	}
	return value, nil
}

func (f Field) String() string {
	if f.indexed {
		return f.Name() + "[" + strconv.Itoa(f.Index) + "]"
	}
	return f.Name()
}

// OptionNames lists the name=value words that address an attribute.
func OptionNames(attr *decode.Attribute) []string {
	var names []string
	if attr.Field("PortSelect") != nil {
		names = append(names, "port")
	}
	if layout := attr.ModifierLayout(); layout != nil {
		for _, f := range layout.Fields() {
			if name := f.Name(); name == "Port" || name == "Block" {
				names = append(names, strings.ToLower(name))
			} else {
				names = append(names, name)
			}
		}
	}
	return append(names, "mod")
}
