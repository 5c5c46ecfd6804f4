package capture

import (
	"madsh/decode"
	"madsh/internal/text"
)

func isControl(h decode.RMPP) bool { return h.Type >= decode.RMPPAck && h.Type <= decode.RMPPAbort }

// isUnsegmented recognises what ibsim carries: a message marked for RMPP that
// no kernel has cut into segments.
func isUnsegmented(h decode.RMPP) bool { return h.Active && h.Version == 0 }

// unsegmentedTable trims a table that came as one MAD with no length. Only
// zeros after its records can show that it ended there.
func unsegmentedTable(m decode.MAD) (decode.MAD, error) {
	const convincingZeros = 16 // a PathRecord starts with eight
	start := m.Class().DataOffset()
	stride := m.RecordStride()
	if len(m) <= start {
		return m, nil
	}
	if stride == 0 || m.Status() != 0 {
		return m[:start], nil
	}
	end := start + (len(m)-start)/stride*stride
	if end == len(m) && len(m) != decode.Size {
		return m, nil
	}
	if text.IsZero(m[end:]) {
		for end > start && text.IsZero(m[end-stride:end]) {
			end -= stride
		}
		if len(m)-end >= convincingZeros && len(m) >= decode.Size {
			return m[:end], nil
		}
	}
	if len(m) < decode.Size {
		return m[:end], newIncomplete(m, "only %d of the MAD's %d bytes were captured", len(m), decode.Size)
	}
	return m[:end], newIncomplete(m,
		"it came as one MAD with no RMPP length, as on ibsim, so any records that did not fit are lost")
}

// checkRecords returns a reassembled table without any part of a record at its end.
func checkRecords(m decode.MAD) (decode.MAD, error) {
	start := m.Class().DataOffset()
	stride := m.RecordStride()
	switch size := len(m) - start; {
	case !m.IsTable() || size <= 0 || m.Status() != 0:
		return m, nil
	case stride == 0 && !text.IsZero(m[start:]):
		return m, newIncomplete(m, "AttributeOffset is 0, so its %d bytes cannot be cut into records", size)
	case stride != 0 && size%stride != 0:
		return m[:len(m)-size%stride], newIncomplete(m, "its last record has only %d of %d bytes", size%stride, stride)
	}
	return m, nil
}

// segmentData returns the data that a segment should carry, as far as it was
// captured, and whether that is all of it.
func segmentData(m decode.MAD, h decode.RMPP) (data []byte, whole bool) {
	start := m.Class().DataOffset()
	end := decode.Size
	if h.Last && hasSoundLength(m, h) {
		end = decode.RMPPEnd + int(payloadLength(m, h))
	}
	return m[min(start, len(m)):min(end, len(m))], end <= len(m)
}

// hasSoundLength reports whether a last segment's length is one that a segment can have.
func hasSoundLength(m decode.MAD, h decode.RMPP) bool {
	length := payloadLength(m, h)
	return length >= uint32(m.Class().DataOffset()-decode.RMPPEnd) && length <= decode.Size-decode.RMPPEnd
}

// payloadLength returns a last segment's length. A GetMulti that was recorded before a kernel filled
// that in has none, and needs none: its record counts its own GIDs.
func payloadLength(m decode.MAD, h decode.RMPP) uint32 {
	if h.Length == 0 && h.First && m.Class() == decode.ClassSA && m.Method() == decode.MethodGetMulti {
		return decode.Size - decode.RMPPEnd
	}
	return h.Length
}
