package ibsim

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/umad"
)

const (
	// maxTransfers and maxTable bound the memory of unfinished RMPP transfers.
	maxTransfers = 64
	maxTable     = 64 << 20
	// statusIncomplete is RMPP's "unspecified" error.
	statusIncomplete = 127
)

// reassembler turns packets into whole messages. Segments come only from a
// sender that knows ibsim's sockets to be ordered and lossless, and so waits
// for no ACK; OpenSM would take one for a new query.
type reassembler struct {
	open []*transfer
}

type transfer struct {
	umad.Message
	segments uint32
}

// message returns the message that a packet completes, if any.
func (r *reassembler) message(p *packet) (umad.Message, bool) {
	m := umad.Message{Peer: p.src(), MAD: p.padded()}
	if m.Peer.QP != 0 {
		m.QKey = decode.ManagementQKey
	}
	switch rmpp := m.MAD.RMPP(); {
	case p.failed():
		// If the way back failed, ibsim had already turned the request round.
		if method := m.MAD.Method(); method&responseBit != 0 {
			m.MAD.SetMethod(method &^ responseBit)
		} else {
			m.Peer = p.dst()
		}
		m.MAD = m.MAD[:decode.HeaderSize]
		m.Err = umad.ErrTimeout
	case !rmpp.Active:
	case isUnsegmented(m.MAD):
		m.MAD = m.MAD[:len(p.mad())]
		m.Err = errIfCut(p.mad())
	case rmpp.Type == decode.RMPPData:
		return r.add(m, rmpp)
	default:
		return m, false
	}
	return m, true
}

// isUnsegmented reports whether a message was left for a kernel to segment. That includes OpenSM's answer to a
// GetMulti, which carries a copy of the request's RMPP header and so has the wrong length.
func isUnsegmented(mad decode.MAD) bool {
	rmpp := mad.RMPP()
	hasCopiedHeader := rmpp.First && rmpp.Last && rmpp.Length == decode.Size-decode.RMPPEnd
	return rmpp.Active && (rmpp.Version == 0 || mad.Method() == decode.MethodGetMultiResp && hasCopiedHeader)
}

// errIfCut checks a message that its sender left for a kernel to segment. The
// preload library passes on its first 256 bytes and forgets its length, so a
// shorter one is whole, and a full one is cut if it ends within a record.
func errIfCut(mad decode.MAD) error {
	if len(mad) < decode.Size {
		return nil
	}
	if stride := mad.RecordStride(); mad.IsTable() && stride != 0 && len(mad.Data())%stride == 0 {
		return fmt.Errorf("possibly %w: ibsim has no RMPP and carries only a table's first %d bytes, "+
			"which these records fill exactly", umad.ErrIncomplete, len(mad.Data()))
	}
	return fmt.Errorf("%w: ibsim has no RMPP and carries only a table's first %d bytes",
		umad.ErrIncomplete, len(mad.Data()))
}

func (r *reassembler) add(segment umad.Message, rmpp decode.RMPP) (umad.Message, bool) {
	header := segment.MAD.Class().DataOffset()
	i := slices.IndexFunc(r.open, func(t *transfer) bool {
		return t.MAD.TID() == segment.MAD.TID() && t.Peer == segment.Peer
	})
	if i < 0 {
		// The start of the transfer was lost. Drop the rest, so that the request times out and is retried.
		if rmpp.Segment != 1 {
			return umad.Message{}, false
		}
		if len(r.open) == maxTransfers {
			r.open = slices.Delete(r.open, 0, 1)
		}
		t := &transfer{Message: segment}
		t.MAD = t.MAD[:header]
		i = len(r.open)
		r.open = append(r.open, t)
	}
	t := r.open[i]
	end := uint64(decode.Size)
	if rmpp.Last {
		end = decode.RMPPEnd + uint64(rmpp.Length)
	}
	switch {
	case rmpp.Segment <= t.segments:
		return umad.Message{}, false
	case rmpp.Segment > t.segments+1:
		t.Err = fmt.Errorf("%w: RMPP segment %d was lost", umad.ErrIncomplete, t.segments+1)
	case end < uint64(header) || end > decode.Size:
		t.Err = fmt.Errorf("%w: the last RMPP segment claims %d bytes", umad.ErrIncomplete, rmpp.Length)
	case r.held() > maxTable:
		t.Err = fmt.Errorf("%w: the table is longer than %d MiB", umad.ErrIncomplete, maxTable>>20)
	default:
		t.MAD = append(t.MAD, segment.MAD[header:end]...)
		t.segments++
		if !rmpp.Last {
			return umad.Message{}, false
		}
		if rmpp.Status != 0 {
			t.Err = fmt.Errorf("%w: the served fabric holds only the start of the table", umad.ErrIncomplete)
		}
	}
	r.open = slices.Delete(r.open, i, i+1)
	return t.Message, true
}

func (r *reassembler) held() (bytes int) {
	for _, t := range r.open {
		bytes += len(t.MAD)
	}
	return bytes
}

// onlySegment returns the RMPP header of a message that fits in one MAD.
func onlySegment(size int) decode.RMPP {
	return decode.RMPP{
		Version: 1, Type: decode.RMPPData, Active: true, First: true, Last: true,
		Segment: 1, Length: uint32(max(size-decode.RMPPEnd, 0)),
	}
}
