package umad

import (
	"encoding/binary"
	"fmt"

	"madsh/decode"
)

// Offsets in the RMPP header. The kernel reads them whatever the MAD's base version is.
const (
	rmppType    = 25
	rmppFlags   = 26
	rmppSegment = 28
)

func isRMPPActive(m decode.MAD) bool {
	return m.Class().HasRMPP() && len(m) >= decode.RMPPEnd && m[rmppFlags]&1 != 0
}

// joinsTransfer reports whether a MAD acknowledges, ends or continues a transfer, which may be another program's.
func joinsTransfer(m decode.MAD) bool {
	return isRMPPActive(m) &&
		(decode.RMPPType(m[rmppType]) > decode.RMPPData || binary.BigEndian.Uint32(m[rmppSegment:]) > 1)
}

// setRMPP gives a long message, or a GetMulti, the header of its first segment.
func (m *Message) setRMPP(keep bool) error {
	mad := m.MAD
	isLong := len(mad) > decode.Size
	isGetMulti := mad.Class() == decode.ClassSA && mad.Method() == decode.MethodGetMulti &&
		len(mad) >= decode.ClassSA.DataOffset()
	switch {
	case isLong && !mad.Class().HasRMPP():
		return fmt.Errorf("class %s has no RMPP, so its MADs have at most %d bytes, not %d",
			mad.Class(), decode.Size, len(mad))
	case isLong && keep:
		return fmt.Errorf("an RMPP header of your own goes with one MAD, and %d bytes need several", len(mad))
	case keep:
		m.KeepRMPP = true
	case isLong, isGetMulti && !mad.RMPP().Active:
		mad.SetRMPP(mad.Segments()[0].RMPP())
	}
	return nil
}

// isRawAgent reports whether an agent sends general MADs without the kernel's RMPP.
func (d *device) isRawAgent(id agentID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	raw, ok := d.senders[registration{qp: 1}]
	return ok && raw == id
}

// takeAsSegment finishes a message that the kernel has not reassembled.
func (m *Message) takeAsSegment() {
	header := m.MAD.RMPP()
	end := decode.RMPPEnd + int64(header.Length)
	switch {
	case header.Type != decode.RMPPData:
	case !header.First || !header.Last:
		m.Err = fmt.Errorf("%w: after a request with its own RMPP header, the kernel delivers only one segment",
			ErrIncomplete)
	case end >= int64(m.MAD.Class().DataOffset()) && end < int64(len(m.MAD)):
		m.MAD = m.MAD[:end]
	}
}
