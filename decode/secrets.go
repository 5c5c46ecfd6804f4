package decode

import (
	"iter"

	"madsh/internal/text"
)

// KeyPlace is the range of a MAD's bytes that holds a key, or part of one.
type KeyPlace struct {
	Start, End int
	// Before and After count the key's bytes that the MAD lacks, because they
	// are in the RMPP segment on that side, or were cut off by the capture.
	Before, After int
}

// Keys yields the byte range of each key, zero or not: in the headers, in the attribute, and in each record of a
// table. The MAD may be a whole RMPP message, one segment, or truncated. A key that is split between two segments
// is found in both.
func (c *Catalog) Keys(m MAD) iter.Seq[KeyPlace] {
	return func(yield func(KeyPlace) bool) { c.eachKey(m, yield) }
}

// Secrets yields the start and end of each of the MAD's [Catalog.Keys].
func (c *Catalog) Secrets(m MAD) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		c.eachKey(m, func(k KeyPlace) bool { return yield(k.Start, k.End) })
	}
}

// HasSecret reports whether any of the MAD's [Catalog.Secrets] is not zero.
func (c *Catalog) HasSecret(m MAD) bool {
	found := false
	c.eachKey(m, func(k KeyPlace) bool {
		found = !text.IsZero(m[k.Start:k.End])
		return !found
	})
	return found
}

// Scrub zeroes the MAD's [Catalog.Secrets], and reports whether that changed it.
func (c *Catalog) Scrub(m MAD) bool {
	changed := false
	c.eachKey(m, func(k KeyPlace) bool {
		changed = changed || !text.IsZero(m[k.Start:k.End])
		clear(m[k.Start:k.End])
		return true
	})
	return changed
}

// Key returns the key in the MAD's header, or zero if it has none.
func (m MAD) Key() uint64 {
	at := m.Class().headerKey()
	if at == 0 {
		return 0
	}
	return m.uint64At(at)
}

const keySize = 8

// headerKey returns the offset of the key in the class's header, or zero. To be safe it ignores the class version,
// and includes the PMA's reserved bytes, where newer devices carry a key.
func (c Class) headerKey() int {
	switch c {
	case ClassSA:
		return RMPPEnd
	case ClassSMP, ClassDirectedSMP, ClassCC, classBaseboard, ClassPMA, ClassVendor, ClassAggregation,
		ClassNodeToNode:
		return HeaderSize
	}
	return 0
}

// keyInfoStart returns where the data starts in an attribute that sets its
// class's key, or else zero. It serves where no layout applies.
// The key is taken to come first, as it does in CongestionKeyInfo.
func (m MAD) keyInfoStart() int {
	switch class := m.Class(); {
	case (class == classBaseboard || class == ClassAggregation) && m.AttrID() == 0x0010:
		return 64
	case (class == ClassVendor || class == ClassNodeToNode) && m.AttrID() == 0x000f:
		return 32
	}
	return 0
}

func (c *Catalog) eachKey(m MAD, yield func(KeyPlace) bool) {
	search := keySearch{to: len(m)}
	if at := m.Class().headerKey(); at != 0 && !search.yieldKey(at, keySize, yield) {
		return
	}
	if m.IsRedirect() {
		return
	}
	a := c.find(m)
	if a == nil || !a.hasSecret {
		if at := m.keyInfoStart(); at != 0 {
			search.yieldKey(at, keySize, yield)
		}
		return
	}
	if len(m) <= a.start {
		return
	}
	search.from = a.start
	// before is how much of the transfer's data earlier segments carried.
	var before int64
	if h := m.RMPP(); h.Type == RMPPData && h.Segment > 1 && len(m) <= Size {
		search.from = m.Class().DataOffset()
		before = int64(h.Segment-1) * int64(Size-search.from)
	}
	stride := m.RecordStride()
	switch {
	case !m.IsTable() && before == 0:
		search.view = a.Over(m[a.start:])
		search.record(a.fields, a.start, yield)
	case !m.IsTable() && before < int64(a.start+a.size):
		search.record(a.fields, a.start-int(before), yield)
	case m.IsTable():
		if stride == 0 {
			stride = (a.size + 7) &^ 7
		}
		for at := a.start - int(before%int64(stride)); at < len(m) && search.record(a.fields, at, yield); {
			at += stride
		}
	}
}

// keySearch yields the parts of keys that lie between two offsets.
type keySearch struct {
	from, to int
	// view tells which variant of a union is in use. Without it, all count.
	view View
}

func (s *keySearch) yieldKey(at, size int, yield func(KeyPlace) bool) bool {
	start := max(at, s.from)
	end := min(at+size, s.to)
	return start >= end || yield(KeyPlace{Start: start, End: end, Before: start - at, After: at + size - end})
}

func (s *keySearch) record(fields []*Field, at int, yield func(KeyPlace) bool) bool {
	for _, f := range fields {
		if !f.isSecret && (f.nested == nil || !f.nested.hasSecret) {
			continue
		}
		if s.view.layout != nil && s.view.Get(f).State() == Absent {
			continue
		}
		for i := range max(f.count, 1) {
			shifted := at + i*f.width/8
			if f.isSecret && !s.yieldKey(shifted+f.offset/8, f.width/8, yield) {
				return false
			}
			if !s.record(f.members, shifted, yield) {
				return false
			}
		}
	}
	return true
}
