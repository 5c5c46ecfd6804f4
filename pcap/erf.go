package pcap

import (
	"encoding/binary"
	"math"
	"time"
)

// An ERF record is a time (8 bytes), a type, flags, the record's length, a loss
// counter and the length on the wire (2 bytes each), then any extension headers.
const (
	erfHeaderSize    = 16
	erfExtensionSize = 8
	erfMoreHeaders   = 0x80
	erfVaryingLength = 0x04
)

const (
	erfEthernet          = 2
	erfColorEthernet     = 11
	erfDSMColorEthernet  = 16
	erfColorHashEthernet = 20
	erfInfiniBand        = 21
	erfIPv4              = 22
	erfIPv6              = 23
	erfInfiniBandLink    = 25
	erfProvenance        = 27
	erfPadding           = 48
)

func erfType(header []byte) byte      { return header[8] &^ erfMoreHeaders }
func erfRecordSize(header []byte) int { return int(binary.BigEndian.Uint16(header[10:])) }
func erfWireLength(header []byte) int { return int(binary.BigEndian.Uint16(header[14:])) }

// erfTime reads seconds in fixed point, with 32 bits of fraction.
func erfTime(header []byte) time.Time {
	stamp := binary.LittleEndian.Uint64(header)
	return time.Unix(int64(stamp>>32), int64((stamp&math.MaxUint32*1e9+1<<31)>>32))
}

// erfPayload returns where the headers end, which is past the data if they were snapped.
func erfPayload(data []byte) int {
	at := erfHeaderSize
	for more := data[8]; more&erfMoreHeaders != 0; at += erfExtensionSize {
		if at >= len(data) {
			return at + erfExtensionSize
		}
		more = data[at]
	}
	return at
}

func appendERFHeader(b []byte, t time.Time, captured, wire int) []byte {
	seconds, nanoseconds := sinceEpoch(t)
	b = binary.LittleEndian.AppendUint64(b, seconds<<32+(uint64(nanoseconds)<<32+5e8)/1e9)
	b = append(b, erfInfiniBand, erfVaryingLength)
	b = binary.BigEndian.AppendUint16(b, uint16(min(erfHeaderSize+captured, math.MaxUint16)))
	b = append(b, 0, 0)
	return binary.BigEndian.AppendUint16(b, uint16(min(wire, math.MaxUint16)))
}

// isRawERF guesses, as the format has no magic number. The types that it takes
// are control characters, so text is not mistaken for it.
func isRawERF(head []byte) bool {
	if len(head) < erfHeaderSize {
		return false
	}
	const maxFrame = 16 << 10
	size := erfRecordSize(head)
	wire := erfWireLength(head)
	switch erfType(head) {
	case erfEthernet, erfColorEthernet, erfDSMColorEthernet, erfColorHashEthernet,
		erfInfiniBand, erfInfiniBandLink, erfIPv4, erfIPv6:
		return size > erfHeaderSize && size <= maxFrame && wire > 0 && wire <= maxFrame && head[12] == 0
	case erfProvenance: // also the escape that starts a terminal's colour codes
		return size > erfHeaderSize && size <= maxFrame && wire < size && head[12] == 0 && head[13] == 0
	}
	return false
}

// rawERF reads ERF records with no file around them.
type rawERF struct{}

func (rawERF) next(r *Reader, record *Record) error {
	for in := r.in; in.has(erfHeaderSize); {
		size := erfRecordSize(in.unread)
		if size < erfHeaderSize {
			return r.damaged("an ERF record claims %d bytes, less than its own header, so the file is damaged there",
				size)
		}
		if !in.has(size) {
			return r.cut(in.offset())
		}
		if data := in.take(size); erfType(data) != erfPadding {
			*record = Record{Time: erfTime(data), Data: data, Length: max(size, erfPayload(data)+erfWireLength(data)),
				Link: LinkERF, Offset: in.offset() - int64(size)}
			return nil
		}
	}
	return r.end()
}

func (rawERF) holdsRecord(unread []byte) bool {
	return len(unread) >= erfHeaderSize && erfType(unread) != erfPadding && len(unread) >= erfRecordSize(unread)
}
