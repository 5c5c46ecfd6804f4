package shell

import (
	"context"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
)

// otherClasses, a reserved number, stands for the classes of the vendor command.
const otherClasses decode.Class = 0xff

// commandOf returns the first word of the commands that query a class.
func commandOf(class decode.Class) string {
	switch class {
	case decode.ClassSMP, decode.ClassSA, decode.ClassPMA, decode.ClassCC:
		return strings.ToLower(class.String())
	case decode.ClassCM:
		return ""
	}
	return "vendor"
}

func inClass(attr *decode.Attribute, class decode.Class) bool {
	return attr.Class() == class || class == otherClasses && commandOf(attr.Class()) == commandOf(class)
}

// Attribute finds an attribute of a class by name.
func (s *Session) Attribute(class decode.Class, name string) (*decode.Attribute, error) {
	if attr := s.Catalog.ByName(class, name); attr != nil {
		return attr, nil
	}
	for _, attr := range s.Catalog.Attributes() {
		if attr.IsNamed(name) && inClass(attr, class) {
			return attr, nil
		}
	}
	for _, attr := range s.Catalog.Attributes() {
		if word := commandOf(attr.Class()); word != "" && attr.IsNamed(name) {
			return nil, Usagef("%s is an attribute of the %s class: try `%s get %s`", attr.Name(), attr.Class(), word, attr.Name())
		}
	}
	owner := class.String()
	if class == otherClasses {
		owner = "vendor"
	}
	if hint := text.Hint(name, s.attributeNames(class)); hint != "" {
		return nil, Usagef("%s has no attribute %q%s", owner, name, hint)
	}
	return nil, Usagef("%s has no attribute %q: `help attributes` lists them", owner, name)
}

// attributeNames lists a class's attributes, or with class 0, all of them.
func (s *Session) attributeNames(class decode.Class) []string {
	var names []string
	for _, attr := range s.Catalog.Attributes() {
		if class == 0 || inClass(attr, class) {
			names = append(names, attr.Name())
		}
	}
	return names
}

// fieldNames gives each field its shortest name that finds it.
func fieldNames(layout *decode.Layout) []string {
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

// termField is the field that a term names, and which element if it is a list's.
type termField struct {
	*decode.Field
	index   int
	indexed bool
}

// findField reads Name, Group.Name, List[3] or List[3].Name.
func findField(attr *decode.Attribute, name string, others ...string) (termField, error) {
	var found termField
	if before, rest, ok := strings.Cut(name, "["); ok {
		digits, after, _ := strings.Cut(rest, "]")
		n, err := parseNumber(digits)
		if err != nil || n > 0xffff {
			return found, Usagef("%q has no number between its brackets", name)
		}
		name = before + after
		found.index = int(n)
		found.indexed = true
	}
	found.Field = attr.Field(name)
	if found.Field != nil && found.Kind() == decode.KindGroup && len(found.Members()) == 1 {
		found.Field = found.Members()[0]
	}
	if found.Field != nil {
		return found, nil
	}
	if hint := text.Hint(name, append(fieldNames(attr.Layout), others...)); hint != "" {
		return found, Usagef("%s has no field %q%s", attr.Name(), name, hint)
	}
	return found, Usagef("%s has no field %q: `help %[1]s` lists them", attr.Name(), name)
}

// in returns the field's value in a view. An index counts as the text does:
// in a forwarding table it is the LID.
func (f termField) in(view decode.View) (decode.Value, error) {
	list := f.Field
	if parent := f.Parent(); parent != nil && parent.Count() > 0 {
		list = parent
	}
	value := view.Get(list)
	switch {
	case !f.indexed && list != f.Field:
		return value, Usagef("%s is a list: choose an element, as in %[1]s[0].%s", list.Name(), f.Name())
	case !f.indexed:
		return value, nil
	case list.Count() == 0:
		return value, Usagef("%s is not a list, so it takes no index", f.Name())
	}
	_, first := value.Numbering()
	if f.index < first || f.index >= first+list.Count() {
		return value, Usagef("%s[%d] is not in this block, which has %d to %d", list.Name(), f.index, first, first+list.Count()-1)
	}
	value = value.Index(f.index - first)
	if list != f.Field {
		value = value.Member(f.Field)
	}
	return value, nil
}

func (f termField) String() string {
	if f.indexed {
		return f.Name() + "[" + strconv.Itoa(f.index) + "]"
	}
	return f.Name()
}

// store parses a term's value into a field. A LID, GID or GUID may be given as any target.
func (s *Session) store(ctx context.Context, value decode.Value, text string) error {
	refusal := value.Set(text)
	if refusal == nil {
		return nil
	}
	kind := value.Field().Kind()
	_, err := parseNumber(text)
	if isNumber := err == nil; text == "" || value.IsList() || kind != decode.KindGID && (isNumber || kind != decode.KindLID && kind != decode.KindGUID) {
		return &Exit{StatusRefused, refusal}
	}
	fabric, dest, err := s.Reach(ctx, text)
	if err != nil {
		return err
	}
	switch kind {
	case decode.KindLID:
		dest, err = query.ByLID(ctx, fabric.Client, dest)
		value.SetUint(uint64(dest.LID))
	case decode.KindGID:
		var gid decode.GID
		gid, err = query.GIDOf(ctx, fabric.Client, dest)
		value.SetBytes(gid[:])
	default:
		var node query.Node
		node, err = query.GetNode(ctx, fabric.Client, dest)
		switch value.Field().Name() {
		case "NodeGUID":
			value.SetUint(uint64(node.GUID))
		case "PortGUID", "GUID":
			value.SetUint(uint64(node.PortGUID))
		default:
			return &Exit{StatusRefused, refusal}
		}
	}
	return err
}

// lidsIn appends the LIDs that a view mentions.
func lidsIn(lids []decode.LID, view decode.View, leaves []*decode.Field) []decode.LID {
	for _, f := range leaves {
		if f.Kind() == decode.KindLID && f.Count() == 0 {
			lids = append(lids, decode.LID(view.Uint(f)))
		}
	}
	return lids
}
