package shell

import (
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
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

// builder returns what makes MADs from the user's terms.
func (s *Session) builder() request.Builder {
	return request.Builder{ShowKeys: s.Options.ShowKeys, Open: func() (*query.Resolver, error) {
		open, err := s.Open()
		if err != nil {
			return nil, err
		}
		return open.Resolver, nil
	}}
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
