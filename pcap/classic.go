package pcap

import (
	"encoding/binary"
	"math/bits"
	"time"
)

const (
	magicMicroseconds = 0xa1b2c3d4
	magicNanoseconds  = 0xa1b23c4d
	// magicKuznetzov marks a variant with 8 more bytes in each record's header.
	magicKuznetzov = 0xa1b2cd34

	classicFileHeaderSize   = 24
	classicRecordHeaderSize = 16
)

// classic reads the original pcap format.
type classic struct {
	order      binary.ByteOrder
	link       LinkType
	headerSize int
	tick       int64 // in nanoseconds
}

func isClassicMagic(magic uint32) bool {
	return magic == magicMicroseconds || magic == magicNanoseconds || magic == magicKuznetzov
}

func isClassic(head []byte) bool {
	if len(head) < 4 {
		return false
	}
	magic := binary.LittleEndian.Uint32(head)
	return isClassicMagic(magic) || isClassicMagic(bits.ReverseBytes32(magic))
}

func openClassic(r *Reader) (container, error) {
	if !r.in.has(classicFileHeaderSize) {
		return nil, r.cut(0)
	}
	header := r.in.unread
	c := &classic{order: binary.LittleEndian, headerSize: classicRecordHeaderSize, tick: 1000}
	if !isClassicMagic(c.order.Uint32(header)) {
		c.order = binary.BigEndian
	}
	if major := c.order.Uint16(header[4:]); major != 2 {
		return nil, r.damaged("it is pcap version %d, and only version 2 is known", major)
	}
	switch c.order.Uint32(header) {
	case magicNanoseconds:
		c.tick = 1
	case magicKuznetzov:
		c.headerSize += 8
	}
	c.link = LinkType(c.order.Uint32(header[20:])) // the high half tells of frame check sequences
	r.in.take(classicFileHeaderSize)
	return c, nil
}

func (c *classic) next(r *Reader, record *Record) error {
	in := r.in
	if !in.has(c.headerSize) {
		return r.end()
	}
	size := c.order.Uint32(in.unread[8:])
	length := c.order.Uint32(in.unread[12:])
	if size > maxRecord {
		return r.tooLong(size)
	}
	if size == 0 && length == 0 && c.order.Uint64(in.unread) == 0 {
		return r.damaged("it holds zeros in place of a packet, as a crash or a full disk leaves")
	}
	if !in.has(c.headerSize + int(size)) {
		return r.cut(in.offset())
	}
	whole := in.take(c.headerSize + int(size))
	*record = Record{Data: whole[c.headerSize:], Length: int(max(length, size)), Link: c.link}
	record.Offset = in.offset() - int64(size)
	if c.link == LinkERF && size >= erfHeaderSize && binary.LittleEndian.Uint64(record.Data) != 0 {
		record.Time = erfTime(record.Data) // finer than the record's, and what Wireshark shows
	} else {
		record.Time = time.Unix(int64(c.order.Uint32(whole)), int64(c.order.Uint32(whole[4:]))*c.tick)
	}
	return nil
}

func (c *classic) holdsRecord(unread []byte) bool {
	return len(unread) >= c.headerSize && int64(len(unread)-c.headerSize) >= int64(c.order.Uint32(unread[8:]))
}

// classicTick is the unit in which a file of a link type is written. ERF has
// its own finer times, so its files can be in microseconds, as ibdump's are.
func classicTick(link LinkType) (magic uint32, nanoseconds int) {
	if link == LinkERF {
		return magicMicroseconds, 1000
	}
	return magicNanoseconds, 1
}

func appendClassicHeader(b []byte, link LinkType) []byte {
	const version2dot4, snapLength = 2 | 4<<16, 256 << 10
	magic, _ := classicTick(link)
	return appendWords(b, magic, version2dot4, 0, 0, snapLength, uint32(link))
}

func appendClassicRecord(b []byte, r *Record) []byte {
	_, tick := classicTick(r.Link)
	seconds, nanoseconds := sinceEpoch(r.Time)
	b = appendWords(b, uint32(seconds), uint32(nanoseconds/tick), uint32(len(r.Data)),
		uint32(max(r.Length, len(r.Data))))
	return append(b, r.Data...)
}

func appendWords(b []byte, words ...uint32) []byte {
	for _, word := range words {
		b = binary.LittleEndian.AppendUint32(b, word)
	}
	return b
}

// sinceEpoch gives zero for an unknown time, or one that no format can hold.
func sinceEpoch(t time.Time) (seconds uint64, nanoseconds int) {
	if t.Unix() < 0 {
		return 0, 0
	}
	return uint64(t.Unix()), t.Nanosecond()
}
