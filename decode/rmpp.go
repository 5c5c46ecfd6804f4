package decode

import "encoding/binary"

// RMPPType says what part an RMPP packet plays in a transfer.
type RMPPType uint8

// The RMPP packet types.
const (
	RMPPData RMPPType = iota + 1
	RMPPAck
	RMPPStop
	RMPPAbort
)

// RMPP is the header of the protocol that carries a message longer than one MAD.
type RMPP struct {
	Version             uint8
	Type                RMPPType
	Active, First, Last bool
	Status              uint8
	// Segment counts from 1.
	Segment uint32
	// Length is the payload's length in a first or last segment, and the end of
	// the window in an ACK.
	Length uint32
}

// RMPPEnd is the byte at which the RMPP header ends, and a segment's payload starts.
const RMPPEnd = 36

// RMPP returns the MAD's RMPP header. It is zero unless the MAD is part of a transfer.
func (m MAD) RMPP() RMPP {
	if len(m) < RMPPEnd || m[26]&1 == 0 || !m.Class().HasRMPP() || m.BaseVersion() != 1 {
		return RMPP{}
	}
	return RMPP{
		Version: m[24], Type: RMPPType(m[25]), Active: true, First: m[26]&2 != 0, Last: m[26]&4 != 0,
		Status: m[27], Segment: m.uint32At(28), Length: m.uint32At(32),
	}
}

// SetRMPP replaces the MAD's RMPP header. An active one gives no response time.
func (m MAD) SetRMPP(h RMPP) {
	const noResponseTime = 0x1f << 3
	m[24], m[25], m[26], m[27] = h.Version, byte(h.Type), 0, h.Status
	if h.Active {
		m[26] |= noResponseTime | 1
	}
	if h.First {
		m[26] |= 2
	}
	if h.Last {
		m[26] |= 4
	}
	binary.BigEndian.PutUint32(m[28:], h.Segment)
	binary.BigEndian.PutUint32(m[32:], h.Length)
}

// OnWire returns the MADs that carry a message as a transport sends or delivers it: the [MAD.Segments] of a whole
// RMPP message, or else the message itself.
func (m MAD) OnWire() []MAD {
	// One of exactly a MAD's size is its own segment, or a table that ibsim cut, which must not pass for whole.
	// A simulator that has no RMPP leaves the type of its tables zero.
	if h := m.RMPP(); h.Active && h.Type <= RMPPData && len(m) != Size && len(m) >= m.Class().DataOffset() {
		return m.Segments()
	}
	return []MAD{m}
}

// Segments cuts a whole RMPP message, its headers followed by all its data,
// into the MADs that carry it on the wire.
func (m MAD) Segments() []MAD {
	headerSize := m.Class().DataOffset()
	data := m[min(headerSize, len(m)):]
	room := Size - headerSize
	// The payload length counts the class's own header once in every segment.
	classHeader := headerSize - RMPPEnd
	segments := make([]MAD, max(1, (len(data)+room-1)/room))
	for i := range segments {
		segment := make(MAD, Size)
		copy(segment[:headerSize], m)
		carried := copy(segment[headerSize:], data[i*room:])
		h := RMPP{
			Version: 1, Type: RMPPData, Active: true, First: i == 0, Last: i == len(segments)-1, Segment: uint32(i + 1),
		}
		if h.First {
			h.Length = uint32(len(data) + len(segments)*classHeader)
		} else if h.Last {
			h.Length = uint32(carried + classHeader)
		}
		segment.SetRMPP(h)
		segments[i] = segment
	}
	return segments
}
