package pcap

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"madsh/decode"
)

const (
	blockSection        = 0x0a0d0d0a
	blockInterface      = 1
	blockObsoletePacket = 2
	blockSimplePacket   = 3
	blockPacket         = 6
	blockJournal        = 9
	blockCustom         = 0x00000bad
	blockCustomNoCopy   = 0x40000bad

	byteOrderMagic = 0x1a2b3c4d
	// A block is its type, its length, a body, and its length again.
	blockHeader   = 8
	blockOverhead = 12
	packetHeader  = 20
)

const (
	optionEnd         = 0
	optionComment     = 1
	optionName        = 2 // of an interface
	optionFlags       = 2 // of a packet
	optionApplication = 4
	optionResolution  = 9
	optionTimeOffset  = 14

	flagInbound  = 1
	flagOutbound = 2
)

const (
	maxInterfaces = 1 << 16
	maxPortName   = 256
)

// pcapng reads the sections of a pcapng file.
type pcapng struct {
	order      binary.ByteOrder
	interfaces []ngInterface
}

type ngInterface struct {
	link           LinkType
	name           string
	snapLength     uint32
	ticksPerSecond uint64
	offsetSeconds  int64
}

func isPcapng(head []byte) bool {
	if !bytes.HasPrefix(head, []byte("\n\r\r\n")) {
		return false
	}
	if len(head) < blockOverhead {
		return true // to be reported as cut
	}
	_, ok := sectionOrder(head)
	return ok
}

func sectionOrder(block []byte) (binary.ByteOrder, bool) {
	if binary.BigEndian.Uint32(block[8:]) == byteOrderMagic {
		return binary.BigEndian, true
	}
	return binary.LittleEndian, binary.LittleEndian.Uint32(block[8:]) == byteOrderMagic
}

func isPacketBlock(kind uint32) bool {
	return kind == blockPacket || kind == blockSimplePacket || kind == blockObsoletePacket
}

func (p *pcapng) next(r *Reader, record *Record) error {
	for in := r.in; in.has(blockOverhead); {
		kind := p.order.Uint32(in.unread)
		if kind == blockSection {
			var ok bool
			if p.order, ok = sectionOrder(in.unread); !ok {
				return r.damaged("a section has no byte order mark, so the file is damaged there")
			}
		}
		size := p.order.Uint32(in.unread[4:])
		if size < blockOverhead || size%4 != 0 {
			return r.damaged("a block claims the impossible length %d, so the file is damaged there", size)
		}
		if !isPacketBlock(kind) && kind != blockSection && kind != blockInterface {
			if start := in.offset(); !in.skip(int64(size)) {
				return r.cut(start)
			}
			if kind == blockJournal || kind == blockCustom || kind == blockCustomNoCopy {
				r.packets++ // Wireshark numbers these as frames
			}
			continue
		}
		if size > maxRecord {
			return r.tooLong(size)
		}
		if !in.has(int(size)) {
			return r.cut(in.offset())
		}
		if again := p.order.Uint32(in.unread[size-4:]); again != size {
			return r.damaged("a block's two lengths differ (%d and %d), so the file is damaged there", size, again)
		}
		var err error
		switch body := in.unread[blockHeader : size-4]; kind {
		case blockSection:
			err = p.readSection(r, body)
		case blockInterface:
			err = p.readInterface(r, body)
		case blockSimplePacket:
			err = p.readSimplePacket(r, body, record)
		default:
			err = p.readPacket(r, kind, body, record)
		}
		in.take(int(size))
		if err != nil || isPacketBlock(kind) {
			return err
		}
	}
	return r.end()
}

func (p *pcapng) holdsRecord(unread []byte) bool {
	for len(unread) >= blockOverhead {
		kind := p.order.Uint32(unread)
		size := int64(p.order.Uint32(unread[4:]))
		if kind == blockSection || size < blockOverhead || size > int64(len(unread)) {
			return false
		}
		if isPacketBlock(kind) {
			return true
		}
		unread = unread[size:]
	}
	return false
}

func shortBlock(r *Reader) error {
	return r.damaged("a block is too short for what it claims to hold, so the file is damaged there")
}

func (p *pcapng) readSection(r *Reader, body []byte) error {
	if len(body) < 16 {
		return shortBlock(r)
	}
	if major := p.order.Uint16(body[4:]); major != 1 {
		return r.damaged("it is pcapng version %d, and only version 1 is known", major)
	}
	p.interfaces = p.interfaces[:0]
	return nil
}

// option takes the first of a list of options. A broken list ends early.
func (p *pcapng) option(list []byte) (code uint16, value, rest []byte) {
	if len(list) < 4 {
		return optionEnd, nil, nil
	}
	size := int(p.order.Uint16(list[2:]))
	if 4+size > len(list) {
		return optionEnd, nil, nil
	}
	return p.order.Uint16(list), list[4 : 4+size : 4+size], list[min(4+padded(size), len(list)):]
}

func padded(size int) int { return (size + 3) &^ 3 }

func (p *pcapng) readInterface(r *Reader, body []byte) error {
	if len(body) < 8 {
		return shortBlock(r)
	}
	if len(p.interfaces) == maxInterfaces {
		return r.damaged("a section has more than the limit of %d interfaces", maxInterfaces)
	}
	ifc := ngInterface{link: LinkType(p.order.Uint16(body)), snapLength: p.order.Uint32(body[4:]), ticksPerSecond: 1e6}
	for code, value, rest := p.option(body[8:]); code != optionEnd; code, value, rest = p.option(rest) {
		switch {
		case code == optionName:
			ifc.name = string(bytes.TrimRight(value[:min(len(value), maxPortName)], "\x00"))
		case code == optionTimeOffset && len(value) == 8:
			ifc.offsetSeconds = int64(p.order.Uint64(value))
		case code == optionResolution && len(value) == 1:
			ifc.ticksPerSecond = ticksPerSecond(value[0])
			if ifc.ticksPerSecond == 0 {
				return r.damaged("an interface has the impossible time resolution %#x, so the file is damaged there",
					value[0])
			}
		}
	}
	p.interfaces = append(p.interfaces, ifc)
	return nil
}

// ticksPerSecond reads a power of ten, or with the top bit a power of two. It is zero past 64 bits.
func ticksPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << (resolution &^ 0x80)
	}
	if resolution > 19 {
		return 0
	}
	return uint64(math.Pow10(int(resolution))) // exact up to 1e22
}

func (ifc *ngInterface) time(ticks uint64) time.Time {
	high, low := bits.Mul64(ticks%ifc.ticksPerSecond, 1e9)
	nanoseconds, _ := bits.Div64(high, low, ifc.ticksPerSecond)
	return time.Unix(int64(ticks/ifc.ticksPerSecond)+ifc.offsetSeconds, int64(nanoseconds))
}

func unknownInterface(r *Reader, id uint32) error {
	return r.damaged("a packet names interface %d, which its section does not describe, so the file is damaged there",
		id)
}

func (p *pcapng) readSimplePacket(r *Reader, body []byte, record *Record) error {
	if len(body) < 4 {
		return shortBlock(r)
	}
	if len(p.interfaces) == 0 {
		return unknownInterface(r, 0)
	}
	ifc := &p.interfaces[0]
	length := p.order.Uint32(body)
	size := min(length, uint32(len(body)-4))
	if ifc.snapLength != 0 {
		size = min(size, ifc.snapLength)
	}
	*record = Record{Data: body[4 : 4+size : 4+size], Length: int(length), Link: ifc.link, Port: ifc.name}
	record.Offset = r.in.offset() + blockHeader + 4
	return nil
}

func (p *pcapng) readPacket(r *Reader, kind uint32, body []byte, record *Record) error {
	if len(body) < packetHeader {
		return shortBlock(r)
	}
	id := p.order.Uint32(body)
	size := p.order.Uint32(body[12:])
	if kind == blockObsoletePacket {
		id = uint32(p.order.Uint16(body))
	}
	if id >= uint32(len(p.interfaces)) {
		return unknownInterface(r, id)
	}
	if size > uint32(len(body)-packetHeader) {
		return r.damaged("a packet claims %d bytes in a block of %d, so the file is damaged there", size,
			len(body)+blockOverhead)
	}
	ifc := &p.interfaces[id]
	end := packetHeader + int(size)
	*record = Record{
		Time: ifc.time(uint64(p.order.Uint32(body[4:]))<<32 | uint64(p.order.Uint32(body[8:]))),
		Data: body[packetHeader:end:end], Length: int(max(size, p.order.Uint32(body[16:]))),
		Link: ifc.link, Port: ifc.name, Offset: r.in.offset() + blockHeader + packetHeader,
	}
	p.readPacketOptions(body[padded(end):], record)
	return nil
}

func (p *pcapng) readPacketOptions(options []byte, record *Record) {
	for code, value, rest := p.option(options); code != optionEnd; code, value, rest = p.option(rest) {
		switch {
		case code == optionFlags && len(value) == 4:
			switch p.order.Uint32(value) & 3 {
			case flagInbound:
				record.Direction = decode.Received
			case flagOutbound:
				record.Direction = decode.Sent
			}
		case code == optionComment && record.Comment == nil:
			record.Comment = value
		case code == optionComment:
			record.Comment = append(append(record.Comment, '\n'), value...) // a copy, since a value has no spare room
		}
	}
}
