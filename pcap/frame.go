package pcap

import (
	"encoding/binary"

	"madsh/decode"
)

// Frame makes the records that would carry a packet on an InfiniBand link, in
// ERF as ibdump writes it, with valid CRCs. A packet with a GID gets a global
// header. A whole RMPP message becomes its segments, and any other MAD that is
// short becomes a snapped record.
func Frame(p *decode.Packet) []Record {
	var records []Record
	for _, mad := range p.MAD.OnWire() {
		records = append(records, frameOne(p, mad))
	}
	return records
}

func frameOne(p *decode.Packet, mad decode.MAD) Record {
	const maxPayload = 4096
	mad = mad[:min(len(mad), maxPayload)]
	payload := padded(max(len(mad), decode.Size))
	transport := bthSize + dethSize + payload + icrcSize
	size := lrhSize + transport
	next := byte(nextIsBTH)
	if !p.Src.GID.IsZero() || !p.Dst.GID.IsZero() {
		size += grhSize
		next = nextIsGRH
	}
	var vl byte
	if p.Dst.QP == 0 && mad.Class().IsSMP() {
		vl = managementVL
	}
	be := binary.BigEndian
	b := appendERFHeader(make([]byte, 0, erfHeaderSize+size+vcrcSize), p.Time, size+vcrcSize, size+vcrcSize)
	b = append(b, vl<<4, p.SL<<4|next)
	b = be.AppendUint16(b, uint16(p.Dst.LID))
	b = be.AppendUint16(b, uint16(size/4))
	b = be.AppendUint16(b, uint16(p.Src.LID))
	if next == nextIsGRH {
		const version6, hopLimit = 6 << 28, 1
		b = be.AppendUint16(be.AppendUint32(b, version6), uint16(transport))
		b = append(b, grhNextIsBTH, hopLimit)
		b = append(append(b, p.Src.GID[:]...), p.Dst.GID[:]...)
	}
	b = append(b, opcodeUDSend, byte(max(len(mad), decode.Size)*3%4)<<4) // the bytes of padding
	b = be.AppendUint16(b, uint16(p.PKey))
	b = be.AppendUint64(b, uint64(p.Dst.QP&qpMask)<<32)
	b = be.AppendUint32(b, uint32(p.QKey))
	b = be.AppendUint32(b, uint32(p.Src.QP&qpMask))
	b = append(b, mad...)

	r := Record{Time: p.Time, Data: b, Length: cap(b), Link: LinkERF, Direction: p.Direction, Port: p.Port}
	if len(mad) < decode.Size {
		be.PutUint16(b[10:], uint16(len(b)))
		return r
	}
	r.Data = b[:cap(b)]
	r.Seal()
	return r
}
