package filter

import "madsh/decode"

// classSet has a bit for each management class.
type classSet [4]uint64

func (s *classSet) has(class decode.Class) bool { return s[class/64]>>(class%64)&1 != 0 }

// classesOutside returns the classes that are none of these.
func classesOutside(classes ...decode.Class) (s classSet) {
	for _, class := range classes {
		s[class/64] |= 1 << (class % 64)
		if isClass(decode.ClassDirectedSMP, class) {
			s[decode.ClassDirectedSMP/64] |= 1 << (decode.ClassDirectedSMP % 64)
		}
	}
	return classSet{^s[0], ^s[1], ^s[2], ^s[3]}
}

// classesWithout returns the classes that have none of some attributes. Nil stands for any attribute.
func classesWithout(attributes []*decode.Attribute) classSet {
	classes := make([]decode.Class, len(attributes))
	for i, a := range attributes {
		if a == nil {
			return classSet{}
		}
		classes[i] = a.Class()
	}
	return classesOutside(classes...)
}

func (s classSet) or(t classSet) classSet {
	return classSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

func (s classSet) and(t classSet) classSet {
	return classSet{s[0] & t[0], s[1] & t[1], s[2] & t[2], s[3] & t[3]}
}

// classesExcludedBy returns the classes whose frames cannot have the class, or the attribute, of a name.
func (c *compiler) classesExcludedBy(k kind, name string) classSet {
	if class, ok := codeNamed[decode.Class](name); ok && k == kindClass {
		return classesOutside(class)
	}
	if attributes := c.fields.attributes(name); attributes != nil && k == kindAttr {
		return classesWithout(attributes)
	}
	return classSet{}
}
