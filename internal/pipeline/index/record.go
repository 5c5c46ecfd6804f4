package index

import (
	"encoding/binary"
	"hash/crc32"

	"madsh/decode"
	"madsh/internal/file/spill"
)

// link is another frame's position plus one, or 0 for none.
type link uint32

// entry is the part of a frame that has a fixed size: where its record is, and which frames it belongs with.
type entry struct {
	offset int64
	size   uint32
	// repeats is the first sending of a request, or the first sighting of any MAD.
	request, repeats, transfer, connection link
}

// transaction returns the links to earlier frames of the same transaction.
func (e entry) transaction() [3]link { return [3]link{e.request, e.repeats, e.transfer} }

const entrySize = 28

func (e *entry) append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(e.offset))
	for _, word := range [...]link{link(e.size), e.request, e.repeats, e.transfer, e.connection} {
		b = binary.LittleEndian.AppendUint32(b, uint32(word))
	}
	return b
}

func parseEntry(b []byte) entry {
	le := binary.LittleEndian
	return entry{
		offset: int64(le.Uint64(b)), size: le.Uint32(b[8:]), request: link(le.Uint32(b[12:])),
		repeats: link(le.Uint32(b[16:])), transfer: link(le.Uint32(b[20:])), connection: link(le.Uint32(b[24:])),
	}
}

// place says where some bytes are, and what they were.
type place struct {
	// file is the input's number plus one, or 0 for the spool.
	file   int
	offset int64
	size   int
	sum    uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func (p *place) code(c *spill.Codec) {
	spill.Int(c, &p.size)
	if p.size > 0 {
		spill.Int(c, &p.file)
		spill.Int(c, &p.offset)
		spill.Int(c, &p.sum)
	}
}

// record is what a frame needs beside its packed form, which follows it without any of the packet's bytes.
type record struct {
	// packet starts with dataSize bytes of the capture's record, and has madSize bytes of MAD at madAt.
	packet                   place
	dataSize, madAt, madSize int
	// The message is apart, or else the first messageSize bytes of the MAD.
	message     place
	messageSize int
	asked       place
	// attribute and subnet are numbers in the index's lists.
	attribute, subnet int
	namesVersion      uint64
	node              string
	nodeGUID          decode.GUID
	hasCapabilities   bool
	capabilities      decode.Capabilities
}

func (r *record) code(c *spill.Codec) {
	r.packet.code(c)
	spill.Int(c, &r.dataSize)
	spill.Int(c, &r.madAt)
	spill.Int(c, &r.madSize)
	r.message.code(c)
	spill.Int(c, &r.messageSize)
	r.asked.code(c)
	spill.Int(c, &r.attribute)
	spill.Int(c, &r.subnet)
	spill.Int(c, &r.namesVersion)
	c.Name(&r.node)
	spill.Int(c, &r.nodeGUID)
	c.Flags(&r.hasCapabilities)
	if r.hasCapabilities {
		spill.Int(c, &r.capabilities.Mask)
		spill.Int(c, &r.capabilities.Mask2)
	}
}
