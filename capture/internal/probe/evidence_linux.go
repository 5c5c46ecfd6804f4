package probe

import (
	"bytes"
	"encoding/binary"
	"time"

	"madsh/capture/internal/live"
	"madsh/capture/internal/tracefs"
	"madsh/decode"
)

// A site is a place in the MAD layer at which a MAD is seen.
type site uint8

const (
	atSend site = iota
	atResend
	atReceive
	atLocalRequest
	atLocalAnswer
	sites
)

// A note is what an ordinary trace event said of a MAD. The kernel's own code
// wrote that event, so it does not rest on any offset of ours.
type note struct {
	header                        [decode.HeaderSize]byte
	device, lid, qp, qkey, length uint32
	port, sl                      uint8
	fresh                         uint8 // 1 until the note has been used
	_                             uint8
}

// An answer is what rdma_query_ah last said on one CPU, as raw bytes.
type answer struct {
	handle      uint64 // the address handle that it is about, or 0
	attributes  [56]byte
	handleBytes [40]byte
	sourceGID   [32]byte
}

// Evidence is what the programs without BTF put in the ring buffer: a MAD, and all that they found it by.
type evidence struct {
	note        note
	nanoseconds uint64
	// address is that of a send's struct ib_mad_send_wr_private.
	address uint64
	// backLink is where the first of a send's segments points back to.
	backLink uint64
	// segment is the number in the segment whose data was copied.
	segment uint32
	// pointerAt and listAt are the offsets found for send_buf.mad and rmpp_list.
	pointerAt, listAt uint16
	// distance is how far before address the MAD begins, or 0 if no pointer to it was found.
	distance uint16
	site     site
	_        [5]byte
	answer   answer
	// before is what precedes a received MAD: its buffer's size, and its GRH.
	before [48]byte
	// context is the start of the struct at address, or a receive's struct ib_wc.
	context [384]byte
	mad     [decode.Size]byte
}

// These layouts are the same in Linux 6.1 and 6.12, and in NVIDIA's drivers from 5.8 to 25.10.
// Each is used only where its other members agree with the trace event.
const (
	// In struct ib_mad_send_buf, from its member mad.
	sendHeaderLength = 40
	sendDataLength   = 44
	sendSegmentCount = 48
	// In struct ib_mad_send_wr_private, from its member rmpp_list.
	listCurrentSegment = 24
	listSegmentNumber  = 36
	listEnd            = 40
	// In struct list_head and struct ib_rmpp_segment.
	listPrevious  = 8
	segmentNumber = 16
	segmentData   = 20
	// In struct ib_ud_wr, from its member ah.
	requestQP        = 24
	requestQKey      = 28
	requestPKeyIndex = 32
	requestEnd       = 40
	// In struct ib_wc.
	completionLength    = 20
	completionQP        = 36
	completionLID       = 40
	completionFlags     = 44
	completionPKeyIndex = 48
	completionSL        = 50
	completionPathBits  = 51
	completionEnd       = 56
	// In struct rdma_ah_attr.
	attributesGID      = 8
	attributesSL       = 32
	attributesFlags    = 40
	attributesType     = 44
	attributesLID      = 48
	attributesPathBits = 50
	// In struct ib_ah, which begins with its device, and struct ib_gid_attr.
	handleSourceGID = 24
	handleType      = 32
	sourceDevice    = 8
	sourceGID       = 16

	// sendHead is as much of a send as is copied unless it has segments. No kernel's is shorter.
	sendHead = 256
	// infiniBandHandle is RDMA_AH_ATTR_TYPE_IB.
	infiniBandHandle = 1
)

var native = binary.NativeEndian

// A checker turns evidence into events.
type checker struct {
	adapters tracefs.Adapters
	current  evidence
}

// event shares the checker's MAD, which is only the trace event's header unless the rest is verified.
func (c *checker) event(sample []byte, e *live.Event, boot time.Time) {
	v := &c.current
	live.Fill(v, sample)
	*e = live.Event{
		Time: boot.Add(time.Duration(v.nanoseconds)), Direction: decode.Sent,
		Adapter: c.adapters.Name(v.note.device), Port: int(v.note.port),
		Peer: decode.Address{LID: decode.LID(v.note.lid), QP: decode.QPN(v.note.qp)},
		SL:   v.note.sl, PKeyIndex: live.NoPKeyIndex, MAD: v.mad[:],
	}
	if !v.isWhole() {
		e.MAD = v.note.header[:]
	}
	switch v.site {
	case atSend, atResend:
		v.addSendRoute(e)
	case atReceive:
		e.Direction = decode.Received
		v.addReceiveRoute(e)
	case atLocalRequest:
		e.Peer.LID = decode.PermissiveLID
	case atLocalAnswer:
		e.Direction = decode.Received
		e.Peer.LID = decode.PermissiveLID
	}
}

// isWhole reports whether the bytes are those of the MAD that the trace event saw.
func (v *evidence) isWhole() bool {
	const agentID, reserved = 8, 18
	header := [decode.HeaderSize]byte(v.mad[:])
	clear(header[reserved:][:2]) // the event leaves it out
	if v.site == atLocalRequest {
		// The kernel fills in the TID's high half after the event.
		copy(header[agentID:][:4], v.note.header[agentID:])
	}
	if header != v.note.header {
		return false
	}
	return v.site != atSend && v.site != atResend || v.isWholeSend()
}

func (v *evidence) isWholeSend() bool {
	if v.distance == 0 {
		return false
	}
	buffer := v.context[v.pointerAt:]
	headers := native.Uint32(buffer[sendHeaderLength:])
	if headers+native.Uint32(buffer[sendDataLength:]) != v.note.length {
		return false
	}
	segments := native.Uint32(buffer[sendSegmentCount:])
	if v.distance == decode.Size {
		return segments == 0
	}
	rmpp := decode.MAD(v.mad[:]).RMPP()
	return headers == uint32(v.distance) &&
		v.listAt != 0 && v.backLink == v.address+uint64(v.listAt) &&
		v.segment >= 1 && v.segment <= segments &&
		v.segment == native.Uint32(v.context[v.listAt+listSegmentNumber:]) &&
		(rmpp.Type != decode.RMPPData || v.segment == rmpp.Segment)
}

// addSendRoute adds what the trace event lacks, as far as it can be verified: the P_Key, GIDs and path bits.
func (v *evidence) addSendRoute(e *live.Event) {
	request := v.workRequest()
	if request == nil {
		return
	}
	e.PKeyIndex = native.Uint16(request[requestPKeyIndex:])

	a := &v.answer
	kind := native.Uint32(a.attributes[attributesType:])
	if a.handle == 0 || a.handle != native.Uint64(request) || a.attributes[attributesSL] != v.note.sl ||
		kind == 0 || kind != native.Uint32(a.handleBytes[handleType:]) {
		return
	}
	if kind == infiniBandHandle {
		if uint32(native.Uint16(a.attributes[attributesLID:])) != v.note.lid {
			return
		}
		e.PathBits = a.attributes[attributesPathBits]
	}
	if a.attributes[attributesFlags]&grhFlag != 0 && bytes.Equal(a.sourceGID[sourceDevice:][:8], a.handleBytes[:8]) {
		e.Peer.GID = decode.GID(a.attributes[attributesGID:])
		e.LocalGID = decode.GID(a.sourceGID[sourceGID:])
	}
}

// workRequest finds a send's struct ib_ud_wr by its QP and Q_Key, and returns it from its member ah on.
func (v *evidence) workRequest() []byte {
	for rest := v.context[:sendHead]; len(rest) >= requestEnd && v.note.qkey != 0; rest = rest[8:] {
		if native.Uint32(rest[requestQP:]) == v.note.qp && native.Uint32(rest[requestQKey:]) == v.note.qkey {
			return rest
		}
	}
	return nil
}

// addReceiveRoute is as addSendRoute. The event also cuts the QP's number to 16 bits.
func (v *evidence) addReceiveRoute(e *live.Event) {
	wc := v.context[:completionEnd]
	qp := native.Uint32(wc[completionQP:])
	if native.Uint32(wc[completionLength:]) != v.note.length || uint32(uint16(qp)) != v.note.qp ||
		native.Uint32(wc[completionLID:]) != v.note.lid || wc[completionSL] != v.note.sl {
		return
	}
	e.Peer.QP = decode.QPN(qp)
	e.PKeyIndex = native.Uint16(wc[completionPKeyIndex:])
	e.PathBits = wc[completionPathBits]
	if native.Uint32(wc[completionFlags:])&grhFlag != 0 && native.Uint64(v.before[:]) == decode.Size {
		e.Peer.GID, e.LocalGID = receivedGIDs((*[40]byte)(v.before[8:]))
	}
}
