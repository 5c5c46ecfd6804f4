package decode

import "iter"

// All yields the records in order. In a table of PortInfoRecords, a switch's external ports get the capabilities
// of its port 0, if that came before them.
func (r Records) All() iter.Seq2[int, View] {
	return func(yield func(int, View) bool) {
		var lid, info *Field
		if r.count > 1 && r.first.layout.name == "PortInfoRecord" {
			lid = r.first.layout.Field("EndportLID")
			info = r.first.layout.Field("PortInfo")
		}
		var switchLID uint64
		var have Capabilities
		for i := range r.count {
			v := r.At(i)
			if lid != nil && info != nil {
				if own, declared := v.Get(info).View().DeclaredCapabilities(); declared {
					switchLID = v.Uint(lid)
					have = own
				} else if have.Mask != 0 && v.Uint(lid) == switchLID {
					v = v.WithCapabilities(have)
				}
			}
			if !yield(i, v) {
				return
			}
		}
	}
}
