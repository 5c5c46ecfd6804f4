package capture

import (
	"encoding/binary"

	"madsh/decode"
)

// kind is what a stream makes of every whole MAD with one header. A capture has few.
type kind struct {
	// header is the MAD's versions, class, method, status and attribute ID.
	header uint64
	// isOrdinary is false if the header does not settle the rest, or more than pairing is to be done.
	isOrdinary    bool
	mayBeSegment  bool
	asks, answers bool
	attribute     *decode.Attribute
}

const kindBits = 8

// takeOrdinary does what [Stream.examine] would, for most frames. It is false for the others.
func (s *Stream) takeOrdinary(f *Frame) bool {
	const goldenRatio = 0x9e3779b97f4a7c15
	m := f.MAD
	if len(m) != decode.Size || f.Err != nil {
		return false
	}
	header := binary.LittleEndian.Uint64(m)<<16 | uint64(m.AttrID())
	k := &s.kinds[header*goldenRatio>>(64-kindBits)]
	if k.header != header {
		*k = s.kindOf(f, header)
	}
	if !k.isOrdinary || k.mayBeSegment && mayBeRMPP(m) {
		return false
	}
	f.Attribute, f.Message = k.attribute.Variant(m), m
	if k.answers {
		s.pairing.answer(f)
	}
	if k.asks {
		s.pairing.ask(f)
	}
	return true
}

func (s *Stream) kindOf(f *Frame, header uint64) kind {
	m, k := f.MAD, kind{header: header}
	switch m.Class() {
	case decode.ClassSMP, decode.ClassDirectedSMP, decode.ClassSA, decode.ClassPMA, decode.ClassCM, decode.ClassCC:
		k.mayBeSegment = m.Class() == decode.ClassSA
		if k.isOrdinary = s.catalog.Of(m) != nil && !m.IsTable() && !isRedirect(m); k.isOrdinary {
			k.attribute = s.catalog.ByID(m.Class(), m.AttrID())
		}
		if s.pairs(m.Class()) {
			k.asks, k.answers = partsByHeader(m)
		}
	default:
	}
	return k
}
