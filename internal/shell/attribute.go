package shell

import (
	"strings"

	"madsh/decode"
	"madsh/internal/text"
)

// OtherClasses, a reserved number, stands for the classes of the vendor command.
const OtherClasses decode.Class = 0xff

// CommandOf returns the first word of the commands that query a class.
func CommandOf(class decode.Class) string {
	switch class {
	case decode.ClassSMP, decode.ClassSA, decode.ClassPMA, decode.ClassCC:
		return strings.ToLower(class.String())
	case decode.ClassCM:
		return ""
	}
	return "vendor"
}

func inClass(attr *decode.Attribute, class decode.Class) bool {
	return attr.Class() == class || class == OtherClasses && CommandOf(attr.Class()) == CommandOf(class)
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
		if word := CommandOf(attr.Class()); word != "" && attr.IsNamed(name) {
			return nil, Usagef("%s is an attribute of the %s class: try `%s get %s`",
				attr.Name(), attr.Class(), word, attr.Name())
		}
	}
	owner := class.String()
	if class == OtherClasses {
		owner = "vendor"
	}
	if hint := text.Hint(name, s.AttributeNames(class)); hint != "" {
		return nil, Usagef("%s has no attribute %q%s", owner, name, hint)
	}
	return nil, Usagef("%s has no attribute %q: `help attributes` lists them", owner, name)
}

// AttributeNames lists a class's attributes, or with class 0, all of them.
func (s *Session) AttributeNames(class decode.Class) []string {
	var names []string
	for _, attr := range s.Catalog.Attributes() {
		if class == 0 || inClass(attr, class) {
			names = append(names, attr.Name())
		}
	}
	return names
}
