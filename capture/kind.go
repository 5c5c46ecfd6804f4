package capture

import (
	"encoding/binary"

	"madsh/decode"
)

// kind is what a stream makes of every whole MAD with one header. A capture has few.
type kind struct {
	// header is the MAD's versions, class, method, status and attribute ID.
	header uint64
	// attribute is nil if the header does not settle it, or more than pairing is to be done.
	attribute     *decode.Attribute
	asks, answers bool
	// rmppActive is the flag that makes a MAD part of a transfer, in a class that has it.
	rmppActive byte
}

const kindBits = 8

// take fills in the rest of a frame that the source has given.
func (s *Stream) take(f *Frame) {
	s.clock.set(f.Time)
	if e := s.reassembly.open.oldest(); e != nil && s.clock.mayBeOver(&e.value.latest) {
		s.reassembly.expire(&s.clock)
	}
	m := f.MAD
	if len(m) != decode.Size || f.Err != nil {
		s.takeAny(f)
		return
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	header := binary.LittleEndian.Uint64(m)<<16 | uint64(m.AttrID())
	k := &s.kinds[header*goldenRatio>>(64-kindBits)]
	if k.header != header {
		*k = s.kindOf(m, header)
	}
	if k.attribute == nil || m[rmppFlagsAt]&k.rmppActive != 0 {
		s.takeAny(f)
		return
	}
	if f.Attribute, f.Message = k.attribute.Variant(m), m; k.answers {
		s.pairing.answer(f)
	}
	if k.asks {
		s.pairing.ask(f)
	}
}

func (s *Stream) kindOf(m decode.MAD, header uint64) kind {
	k, class := kind{header: header}, m.Class()
	// In other classes, the modifier or the vendor may count too.
	isKnown := class.IsSMP() || class == decode.ClassSA || class == decode.ClassPMA || class == decode.ClassCM || class == decode.ClassCC
	if !isKnown || s.catalog.Of(m) == nil || m.IsTable() || isRedirect(m) {
		return k
	}
	if k.attribute = s.catalog.ByID(class, m.AttrID()); class == decode.ClassSA {
		k.rmppActive = 1
	}
	if s.pairs(class) {
		k.asks, k.answers = partsByHeader(m)
	}
	return k
}
