package pcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"madsh/decode"
)

// ErrMixedLinks is wrapped by the error for a second link type in a classic pcap file.
var ErrMixedLinks = errors.New("a pcap file holds one link type")

// Writer writes a capture. It gives each record to the underlying writer in one
// call, and keeps nothing back.
type Writer struct {
	out     io.Writer
	format  Format
	started bool
	// ports numbers the interfaces of the current pcapng section.
	ports   map[portKey]uint32
	link    LinkType // of a classic file
	buffer  []byte
	wrapped []byte
}

type portKey struct {
	link LinkType
	name string
}

// NewWriter returns a writer that has written nothing yet. A classic pcap file
// takes its link type from its first record.
func NewWriter(out io.Writer, format Format) *Writer {
	return &Writer{out: out, format: format, ports: map[portKey]uint32{}}
}

// Start writes the file's header if no record has done so, which makes a
// capture with no packets readable. It settles a classic file's link type as ERF.
func (w *Writer) Start() error {
	if w.started {
		return nil
	}
	b := w.appendHeader(nil, LinkERF)
	if w.format == FormatPcapng {
		// libpcap refuses a file that has no interface.
		b, _ = w.appendPort(b, portKey{link: LinkERF})
	}
	_, err := w.out.Write(b)
	return err
}

// Write writes a record. One of [LinkInfiniBand], which Wireshark cannot open,
// gets an ERF header in front of its bytes.
func (w *Writer) Write(record *Record) error {
	r := *record
	if r.Link == LinkInfiniBand {
		wire := max(r.Length, len(r.Data))
		w.wrapped = append(appendERFHeader(w.wrapped[:0], r.Time, len(r.Data), wire), r.Data...)
		r.Link = LinkERF
		r.Data = w.wrapped
		r.Length = erfHeaderSize + wire
	}
	b := w.buffer[:0]
	if !w.started {
		b = w.appendHeader(b, r.Link)
	}
	switch {
	case w.format == FormatPcapng:
		var port uint32
		b, port = w.appendPort(b, portKey{r.Link, r.Port})
		b = appendPacketBlock(b, port, &r)
	case r.Link != w.link:
		return fmt.Errorf("%w, and these packets are of both %v and %v: write pcapng instead",
			ErrMixedLinks, w.link, r.Link)
	default:
		b = appendClassicRecord(b, &r)
	}
	w.buffer = b
	_, err := w.out.Write(b)
	return err
}

// WritePacket writes the records that [Frame] makes of a packet.
func (w *Writer) WritePacket(p *decode.Packet) error {
	for _, record := range Frame(p) {
		if err := w.Write(&record); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) appendHeader(b []byte, link LinkType) []byte {
	w.started = true
	w.link = link
	if w.format == FormatPcap {
		return appendClassicHeader(b, link)
	}
	const version1dot0, unknownLength = 1, math.MaxUint32
	clear(w.ports)
	start := len(b)
	b = appendWords(b, blockSection, 0, byteOrderMagic, version1dot0, unknownLength, unknownLength)
	b = appendOption(b, optionApplication, []byte("madsh"))
	return endBlock(appendWords(b, optionEnd), start)
}

// appendPort returns an interface's number, and describes it first if it is new.
func (w *Writer) appendPort(b []byte, port portKey) ([]byte, uint32) {
	if id, ok := w.ports[port]; ok {
		return b, id
	}
	if len(w.ports) == maxInterfaces {
		b = w.appendHeader(b, port.link)
	}
	const nanoseconds, noSnapLength = 9, 0
	id := uint32(len(w.ports))
	start := len(b)
	w.ports[port] = id
	b = appendWords(b, blockInterface, 0, uint32(port.link), noSnapLength)
	b = appendText(b, optionName, []byte(port.name))
	b = appendOption(b, optionResolution, []byte{nanoseconds})
	return endBlock(appendWords(b, optionEnd), start), id
}

func appendPacketBlock(b []byte, port uint32, r *Record) []byte {
	seconds, nanoseconds := sinceEpoch(r.Time)
	ticks := seconds*1e9 + uint64(nanoseconds)
	start := len(b)
	b = appendWords(b, blockPacket, 0, port, uint32(ticks>>32), uint32(ticks), uint32(len(r.Data)),
		uint32(max(r.Length, len(r.Data))))
	b = appendPadded(b, r.Data)
	optionsStart := len(b)
	b = appendText(b, optionComment, r.Comment)
	switch r.Direction {
	case decode.Received:
		b = appendWords(b, optionFlags|4<<16, flagInbound)
	case decode.Sent:
		b = appendWords(b, optionFlags|4<<16, flagOutbound)
	}
	if len(b) > optionsStart {
		b = appendWords(b, optionEnd)
	}
	return endBlock(b, start)
}

// appendText appends an option that must be UTF-8, unless it is empty.
func appendText(b []byte, code uint16, text []byte) []byte {
	if len(text) > math.MaxUint16 || !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text[:min(len(text), math.MaxUint16)], []byte("?"))
	}
	if len(text) == 0 {
		return b
	}
	return appendOption(b, code, text)
}

func appendOption(b []byte, code uint16, value []byte) []byte {
	return appendPadded(appendWords(b, uint32(code)|uint32(len(value))<<16), value)
}

func appendPadded(b, data []byte) []byte {
	return append(append(b, data...), make([]byte, padded(len(data))-len(data))...)
}

// endBlock fills in both lengths of the block that begins at start.
func endBlock(b []byte, start int) []byte {
	size := uint32(len(b) - start + 4)
	binary.LittleEndian.PutUint32(b[start+4:], size)
	return appendWords(b, size)
}
