package pcap

import (
	"bytes"
	"strconv"
	"time"

	"madsh/decode"
)

// LinkType says which header a record starts with, by tcpdump.org's numbers.
type LinkType uint16

// The link types in which a [Deframer] finds MADs.
const (
	LinkEthernet   LinkType = 1
	LinkRawIP      LinkType = 101
	LinkLinuxSLL   LinkType = 113
	LinkERF        LinkType = 197
	LinkInfiniBand LinkType = 247
	LinkLinuxSLL2  LinkType = 276

	linkNull       LinkType = 0
	linkRawIPOld   LinkType = 12
	linkRawIPOnBSD LinkType = 14
	linkLoop       LinkType = 108
	linkIPv4       LinkType = 228
	linkIPv6       LinkType = 229
)

func (l LinkType) String() string {
	switch l {
	case LinkEthernet:
		return "Ethernet"
	case LinkRawIP, linkRawIPOld, linkRawIPOnBSD, linkIPv4, linkIPv6:
		return "raw IP"
	case LinkLinuxSLL:
		return "Linux cooked v1"
	case LinkLinuxSLL2:
		return "Linux cooked v2"
	case LinkERF:
		return "ERF"
	case LinkInfiniBand:
		return "InfiniBand"
	}
	return "link type " + strconv.Itoa(int(l))
}

// Record is one packet as a capture file holds it.
type Record struct {
	// Number is the record's place in its file, from 1, as Wireshark counts.
	Number int
	Time   time.Time
	// Data starts with the header that Link names.
	Data []byte
	// Offset is where Data lies, in bytes of the unpacked file, if a [Reader] gave the record.
	Offset int64
	// Length is what len(Data) was before the capture snapped it. Zero means len(Data).
	Length int
	Link   LinkType

	// Direction, Port (the interface's name) and Comment are kept by pcapng alone.
	Direction decode.Direction
	Port      string
	Comment   []byte
}

// Clone returns a copy that shares no bytes with the record.
func (r *Record) Clone() Record {
	c := *r
	c.Data = bytes.Clone(r.Data)
	c.Comment = bytes.Clone(r.Comment)
	return c
}

// Format is a kind of capture file that a [Writer] can write.
type Format uint8

// The formats.
const (
	// FormatPcap is the classic format, which holds one link type and no
	// directions, interface names or comments.
	FormatPcap Format = iota
	FormatPcapng
)
