package textdump

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/pcap"
)

// minBlock is the smallest block that counts. A shorter one may be a CRC, or a word that happens to be hex.
const minBlock = 8

// The titles of blocks that hold an attribute alone, which may start as a MAD does.
const (
	madDataTitle = "mad data" // as libibmad heads it
	smpDataTitle = "SMP data" // given to rows that are spaced as OpenSM's
)

// finder works out what each block holds, and collects the MADs.
type finder struct {
	Options
	// dumps have not been handed on yet, and count includes those that have.
	dumps []*Dump
	count int
	diags diagLog
	isLog bool
	// fragments and timeouts are where a log says too little of a MAD to rebuild it.
	fragments, timeouts lineCount
	// skipped counts the blocks that held no MAD, of which largest is the longest.
	skipped int
	largest block
	noticed []string
	err     error
}

func (f *finder) notice(text string) {
	if f.Notice != nil && !slices.Contains(f.noticed, text) {
		f.noticed = append(f.noticed, text)
		f.Notice(text)
	}
}

// lineCount counts places in a text, and keeps the first.
type lineCount struct{ count, first int }

func (c *lineCount) add(line int) {
	if c.count == 0 || line < c.first {
		c.first = line
	}
	c.count++
}

func (c *lineCount) String() string {
	if c.count == 1 {
		return fmt.Sprintf("at line %d", c.first)
	}
	return fmt.Sprintf("at line %d and %d more", c.first, c.count-1)
}

func (f *finder) append(d *Dump) {
	f.dumps = append(f.dumps, d)
	f.count++
}

// result reports what the text held beside MADs, and fails if it held none.
func (f *finder) result() error {
	if f.timeouts.count > 0 {
		f.notice(fmt.Sprintf("a timeout is left out %s: the log does not say which MAD it was for", &f.timeouts))
	}
	if f.fragments.count > 0 {
		f.notice(fmt.Sprintf("part of a MAD is left out %s: the log has too little of its header", &f.fragments))
	}
	switch {
	case f.err != nil:
		return f.err
	case len(f.dumps) > maxDumps:
		return errTooMany
	case f.count == 0 && f.largest.data == nil && f.isLog:
		return errors.New("the log has no MAD that can be rebuilt: OpenSM logs every MAD with -D 0x23, " +
			"and the diags with -dd")
	case f.count == 0 && f.largest.data == nil:
		return ErrNoHex
	case f.count == 0:
		return fmt.Errorf("the %d bytes of hex at line %d do not start as a MAD or a frame that holds one; "+
			"if they are an attribute alone, name it, as in --as PortInfo", len(f.largest.data), f.largest.line)
	case f.skipped == 1:
		f.notice(fmt.Sprintf("the %d bytes of hex at line %d hold no MAD", len(f.largest.data), f.largest.line))
	case f.skipped > 1:
		f.notice(fmt.Sprintf("%d blocks of hex hold no MAD; the longest is at line %d", f.skipped, f.largest.line))
	}
	return nil
}

// isOnePayload reports whether a row is the attribute of --as, whole.
func (f *finder) isOnePayload(data []byte) bool {
	const maxRow = 32
	return f.As != nil && len(data) >= f.As.Size() && len(data) > maxRow
}

// continues reports whether a paragraph of bare rows belongs to the block before it.
func (f *finder) continues(before, paragraph []byte, rows int) bool {
	if f.As != nil && !startsPacket(before) {
		if len(before) < minBlock && len(paragraph) > len(before) {
			return false
		}
		return len(before) < f.As.Size() ||
			rows == 1 && !f.isOnePayload(paragraph) && len(before)+len(paragraph) <= maxPayload(f.As)
	}
	return !startsPacket(paragraph) &&
		(rows == 1 || len(before) < decode.Size || !startsPacket(before) || len(paragraph) < decode.Size)
}

func (f *finder) add(b block) {
	if b.data == nil {
		return
	}
	if f.As != nil && len(b.data) < min(minBlock, f.As.Size()) && !isText(f.As) {
		return
	}
	if f.As != nil && (len(b.data) < decode.Size || !startsPacket(b.data)) {
		f.diags.call.named = nil
		f.addPayload(b)
		return
	}
	if f.As != nil {
		f.notice("a whole MAD names its own attribute, so --as does not apply to it")
	}
	isAttribute := b.title == madDataTitle || b.title == smpDataTitle && len(b.data) <= smpDataSize
	if b.title == madDataTitle && f.diags.takeData(b) {
		return
	}
	for len(b.data) > 0 && len(f.dumps) <= maxDumps && !isAttribute {
		size := f.addFirst(b)
		if size == 0 {
			break
		}
		b.data = b.data[size:]
		b.title = ""
	}
	if len(b.data) > len(f.largest.data) {
		f.largest = b
	}
	if len(b.data) >= minBlock {
		f.skipped++
	}
}

// addFirst takes the MAD that a block starts with, and returns its bytes in the block, or 0.
func (f *finder) addFirst(b block) int {
	d := &Dump{Line: b.line}
	if size := frameSize(b.data, d); size > 0 {
		f.keep(d)
		return size
	}
	start := 0
	if !looksLikeMAD(b.data) {
		start = umadHeaderSize(b.data)
	}
	mad := decode.MAD(b.data[start:])
	// A dump of just the right length is taken for a MAD, however odd its header.
	if !looksLikeMAD(mad) && (len(mad) != decode.Size || mad.BaseVersion() != 1 && mad.BaseVersion() != omniPath) {
		return 0
	}
	if !mad.RMPP().Active || len(mad) < decode.Size || startsPacket(mad[decode.Size:]) || mad.RMPP().Segment > 1 {
		mad = mad[:min(len(mad), decode.Size)]
	}
	d.Packet = barePacket(mad)
	switch b.title { // as libibmad and the diags head their dumps
	case "send buf", "SA Request:", "before send:", "mad respond pkt":
		f.diags.takeSent(d)
	case "rcv buf", "SA Response:":
		if !f.diags.takeReceived(d, b.title) {
			return len(b.data)
		}
	}
	if start > 0 {
		readUmadHeader(b.data, &d.Packet)
	}
	f.keep(d)
	return start + len(mad)
}

func (f *finder) keep(d *Dump) {
	if m := d.Packet.MAD; d.Err == nil && len(m) < decode.Size && (d.Record.Data != nil || !isWholeTable(m)) {
		d.Err = fmt.Errorf("the hex at line %d has only %d of the MAD's %d bytes", d.Line, len(m), decode.Size)
	}
	f.append(d)
}

// isWholeTable reports whether a short MAD is a table as the kernel delivers one, with no padding.
func isWholeTable(m decode.MAD) bool {
	h := m.RMPP()
	records := len(m) - m.Class().DataOffset()
	if !h.Active || !m.IsTable() || records < 0 || records%max(m.RecordStride(), 1) != 0 {
		return false
	}
	return h.Length == 0 || int(h.Length) == len(m)-decode.RMPPEnd
}

func barePacket(mad decode.MAD) decode.Packet {
	p := decode.Packet{MAD: mad, PKey: decode.DefaultPKey}
	if !mad.Class().IsSMP() {
		p.Src.QP = 1
		p.Dst.QP = 1
		p.QKey = decode.ManagementQKey
	}
	return p
}

// startsPacket reports whether data starts with a MAD, a umad header or link headers.
func startsPacket(data []byte) bool {
	return looksLikeMAD(data) || umadHeaderSize(data) > 0 || frameSize(data, &Dump{}) > 0
}

const omniPath = 0x80

// looksLikeMAD must refuse an adapter's NodeInfo, which starts as a Get or a Set does.
func looksLikeMAD(m decode.MAD) bool {
	if len(m) < decode.HeaderSize || m[18] != 0 || m[19] != 0 || m.Class() == 0 || m.ClassVersion() == 0 ||
		m.Method()&0x7f == 0 {
		return false
	}
	if m.BaseVersion() != 1 {
		return m.BaseVersion() == omniPath && m.ClassVersion() == omniPath
	}
	if !m.Class().IsSMP() {
		return true
	}
	switch m.Method() {
	case decode.MethodGet, decode.MethodSet, decode.MethodGetResp, decode.MethodTrap, decode.MethodTrapRepress:
		const vendorAttributes, pastStandardAttributes = 0xff00, 0x100
		return m.ClassVersion() == 1 && m.AttrID() != 0 &&
			(m.AttrID() < pastStandardAttributes || m.AttrID() >= vendorAttributes)
	}
	return false
}

// umadHeaderSize returns the length of the ib_user_mad in front of a MAD, in its new or old form, or 0.
func umadHeaderSize(data []byte) int {
	for _, size := range [...]int{64, 56} {
		if len(data) > size && looksLikeMAD(data[size:]) && data[1] == 0 && data[2] == 0 && data[20] == 0 &&
			data[30] < 16 && data[32] <= 1 {
			return size
		}
	}
	return 0
}

func readUmadHeader(header []byte, p *decode.Packet) {
	be := binary.BigEndian
	peer := decode.Address{QP: decode.QPN(be.Uint32(header[20:])), LID: decode.LID(be.Uint16(header[28:]))}
	if hasGRH := header[32] != 0; hasGRH {
		peer.GID = decode.GID(header[36:52])
	}
	p.SL = header[30]
	if p.Direction == decode.Received || p.Direction == 0 && p.MAD.IsResponse() {
		p.Src = peer
	} else {
		p.Dst = peer
		p.QKey = decode.QKey(be.Uint32(header[24:]))
	}
}

// frameSize fills in the dump if the data starts with link headers and a MAD.
func frameSize(data []byte, d *Dump) int {
	const maxFrame, maxTrailer = 1024, 16
	if len(data) < decode.HeaderSize {
		return 0
	}
	for _, link := range [...]pcap.LinkType{
		pcap.LinkEthernet, pcap.LinkERF, pcap.LinkLinuxSLL2, pcap.LinkLinuxSLL, pcap.LinkRawIP, pcap.LinkInfiniBand,
	} {
		record := pcap.Record{Link: link, Data: data[:min(len(data), maxFrame)]}
		var p decode.Packet
		if link == pcap.LinkInfiniBand && data[0]&0x0f != 0 || new(pcap.Deframer).Deframe(&record, &p) != pcap.IsMAD {
			continue
		}
		end := bytes.Index(data, p.MAD) + len(p.MAD)
		if len(data)-end <= maxTrailer {
			end = len(data)
		} else if link == pcap.LinkERF || link == pcap.LinkInfiniBand {
			end += 6 // ICRC and VCRC
		} else {
			end += 4 // ICRC
		}
		record.Data = data[:end]
		d.Packet = p
		d.Record = record
		return end
	}
	return 0
}

// isText reports whether an attribute is one string, whose trailing zeros nobody types.
func isText(a *decode.Attribute) bool {
	return len(a.Fields()) == 1 && a.Fields()[0].Kind() == decode.KindText
}

// maxPayload returns how many bytes a MAD has for an attribute.
func maxPayload(a *decode.Attribute) int {
	if a.Class().IsSMP() {
		return smpDataSize
	}
	return max(a.Size(), decode.Size-a.Start())
}

// addPayload puts a header in front of an attribute, or of several SA records.
func (f *finder) addPayload(b block) {
	as := f.As
	method := decode.MethodGetResp
	if as.Class() == decode.ClassCM {
		method = decode.MethodSend
	}
	mad := as.NewMAD(method, 0)
	room := maxPayload(as)
	stride := (as.Size() + 7) &^ 7
	d := Dump{Line: b.line}
	used := len(bytes.TrimRight(b.data, "\x00"))
	switch {
	case len(b.data) < as.Size() && !isText(as):
		mad = append(mad[:as.Start()], b.data...)
		d.Err = fmt.Errorf("the hex at line %d has only %d of a %s's %d bytes",
			b.line, len(b.data), as.Name(), as.Size())
	case as.Class() == decode.ClassSA && used > stride:
		records := (used + stride - 1) / stride * stride
		mad = append(mad[:as.Start()], b.data[:min(len(b.data), records)]...)
		mad.SetMethod(decode.MethodGetTableResp)
		mad.SetRecordStride(stride)
		const saHeaderSize = 20
		mad.SetRMPP(decode.RMPP{
			Version: 1, Type: decode.RMPPData, Active: true, First: true, Last: true, Segment: 1,
			Length: uint32(len(mad) - as.Start() + saHeaderSize),
		})
		if len(b.data) < records {
			d.Err = fmt.Errorf("the hex at line %d ends %d bytes into a %s of %d",
				b.line, len(b.data)%stride, as.Name(), stride)
		}
	case len(b.data) > room:
		if f.err == nil {
			f.err = fmt.Errorf("the hex at line %d has %d bytes, and a MAD has room for %d of %s: "+
				"put a blank line between attributes", b.line, len(b.data), room, as.Name())
		}
		return
	default:
		copy(mad[as.Start():], b.data)
	}
	d.Packet = barePacket(mad)
	f.append(&d)
}
