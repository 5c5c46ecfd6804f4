package override

import "madsh/decode"

// Check returns the error that [Table.Add] would, apart from that of an unknown node. The rule needs its Catalog.
func (r Rule) Check() error { return r.check() }

// Check returns an error if the effect cannot apply to an attribute, which may be nil.
func (e Effect) Check(attr *decode.Attribute) error { return e.check(attr) }
