package export

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
	"madsh/pcap"
)

// rewriter replaces or removes the keys in frames, and when asked, everything that identifies a site.
type rewriter struct {
	scrub     bool
	aliases   *aliases // nil unless anonymizing
	keyCopies keyCopies

	kept, replaced, withKeyCopies, opaque int // counts of MADs
	unknownKeys                           int
}

func (r *rewriter) notices() []string {
	var notices []string
	say := func(count int, noun, format string) {
		if count > 0 {
			notices = append(notices, fmt.Sprintf(format, render.Count(count, noun)))
		}
	}
	say(r.kept, "MAD", "the capture holds a real key in %s: before you share it, copy it with `decode FILE -w OUT`")
	if r.scrub {
		say(r.replaced, "MAD", "removed the keys from %s")
	} else {
		say(r.replaced, "MAD", "replaced the keys in %s with stand-ins; --show-keys keeps the real ones")
	}
	say(r.unknownKeys, "key", "wrote "+decode.UnknownKey.String()+" for %s: a key that is cut short, or comes after "+
		render.Grouped(maxKeys)+" others, cannot be compared")
	say(r.withKeyCopies, "MAD", "zeroed copies of keys in the padding or unknown data of %s")
	switch {
	case r.aliases != nil:
		say(r.opaque, "MAD", "zeroed the data of %s whose layout is not known")
	case r.scrub || r.replaced > 0:
		say(r.opaque, "MAD", "could not search the data of %s for other keys, as the layout is not known; "+
			"--anonymize zeroes such data")
	}
	return notices
}

// rewrite changes only copies: the item's bytes are shared with its source and its neighbours.
func (r *rewriter) rewrite(it *item) error {
	if it.keys.Keep && !r.scrub {
		if it.hasRealKey() {
			r.kept++
		}
		return nil
	}
	if isOpaque(it.packet.MAD) && (r.aliases != nil || !hasLayout(it.keys.Catalog.Of(it.packet.MAD))) {
		r.opaque++
	}
	if r.aliases != nil {
		return r.anonymize(it)
	}
	r.removeKeys(it)
	return nil
}

func (r *rewriter) removeKeys(it *item) {
	changed := r.replaceKeys(it)
	m := it.packet.MAD
	if changed != nil {
		r.replaced++
		m = changed
	}
	copies := r.keyCopies.inMAD(m, it.keys.Catalog)
	padding, notes := splitTrailer(&it.record, it.packet.MAD)
	if len(copies) > 0 || len(r.keyCopies.find(padding, false)) > 0 {
		r.withKeyCopies++
		changed = bytes.Clone(m)
	}
	if changed == nil {
		return
	}
	for _, at := range copies {
		clear(changed[at : at+8])
	}
	wasDamaged := !r.scrub && it.record.CheckCRC() != nil
	after := it.setMAD(changed)
	if it.record.Data == nil {
		return
	}
	icrc := after[:min(icrcSize, len(after))]
	wasLeftOut := text.IsZero(icrc)
	clear(after)
	it.record.Seal()
	copy(after[len(after)-len(notes):], notes)
	switch {
	case wasDamaged && wasLeftOut:
		clear(icrc)
	case wasDamaged:
		// The old CRC would help to guess the key, and a right one would hide the damage.
		for i := range icrc {
			icrc[i] ^= 0xff
		}
	}
	it.record.SealChecksums() // they cover the ICRC
}

const icrcSize = 4

// splitTrailer returns what a record has after its MAD: CRCs and padding, and then any notes of a recording.
func splitTrailer(record *pcap.Record, m decode.MAD) (padding, notes []byte) {
	at := bytes.Index(record.Data, m)
	if at < 0 {
		return nil, nil
	}
	after := record.Data[at+len(m):]
	if at := bytes.Index(after, []byte("madsh notes\n")); at >= 0 && record.Link == pcap.LinkERF {
		return after[:at], after[at:]
	}
	return after, nil
}

// setMAD puts a MAD of the same length in a copy of the item's record, and returns the bytes that follow it there.
func (it *item) setMAD(m decode.MAD) (after []byte) {
	at := bytes.Index(it.record.Data, it.packet.MAD)
	it.packet.MAD = m
	if at < 0 || it.record.Data == nil {
		it.record.Data = nil // the packet is framed anew
		return nil
	}
	it.record.Data = bytes.Clone(it.record.Data)
	return it.record.Data[at+copy(it.record.Data[at:], m):]
}

func (r *rewriter) anonymize(it *item) error {
	if it.keys.Catalog.HasSecret(it.packet.MAD) {
		r.replaced++
	}
	changed := r.anonymousMAD(it.packet.MAD, it.transfer)
	r.aliases.replaceInPacket(&it.packet)
	clear(it.setMAD(changed)) // a payload may be longer than a MAD, as Omni-Path's are
	if it.record.Data != nil {
		for _, address := range it.record.Addresses() {
			r.aliases.replaceAddress(address)
		}
		it.record.Seal()
	}
	return r.aliases.err()
}

// anonymousFrame returns what a frame will be once it is anonymized, for its summary.
func (r *rewriter) anonymousFrame(f *capture.Frame) *capture.Frame {
	shown := *f
	shown.Record.Data = nil
	shown.Record.Comment = nil
	r.aliases.replaceInPacket(&shown.Packet)
	for _, m := range [...]*decode.MAD{&shown.MAD, &shown.Message, &shown.Asked} {
		if *m != nil {
			*m = r.anonymousMAD(*m, nil)
		}
	}
	return &shown
}

// attributeOf knows that a redirection carries a ClassPortInfo, whatever was asked for.
func attributeOf(m decode.MAD) *decode.Attribute {
	const classPortInfo = 1
	if m.IsRedirect() && m.BaseVersion() == 1 {
		return decode.Builtin().ByID(m.Class(), classPortInfo)
	}
	return decode.Builtin().Of(m)
}

// hasLayout is false of a device's configuration space, whose words could be anything.
func hasLayout(a *decode.Attribute) bool {
	return a != nil && !a.IsBytesOnly() && !strings.Contains(a.Name(), "ConfigSpace")
}

func isOpaque(m decode.MAD) bool {
	return !hasLayout(attributeOf(m)) && m.RMPP().Type <= decode.RMPPData && !text.IsZero(m.Data())
}

// anonymousMAD starts from zeros, and copies in only what is known to be harmless.
func (r *rewriter) anonymousMAD(m decode.MAD, t *transfer) decode.MAD {
	out := make(decode.MAD, len(m))
	copy(out, m[:min(len(m), decode.HeaderSize)])
	for _, header := range m.Headers()[1:] {
		copyHeader(header, m, out)
	}
	if attribute := attributeOf(m); hasLayout(attribute) && !hasNoPayload(m, attribute) {
		r.copyRecords(m, out, attribute, t)
	}
	return out
}

// hasNoPayload is true of an SMP Get and an RMPP ACK, whose data is whatever their buffer held before.
func hasNoPayload(m decode.MAD, attribute *decode.Attribute) bool {
	return m.RMPP().Type > decode.RMPPData ||
		m.Class().IsSMP() && m.Method() == decode.MethodGet && attribute.Name() != "SMInfo"
}

func copyHeader(header *decode.Layout, m, out decode.MAD) {
	for _, f := range header.Fields() {
		if f.IsSecret() {
			continue
		}
		from := header.Over(m).Get(f)
		to := header.Over(out).Get(f)
		if f.Width() <= 64 {
			to.SetUint(from.Wire())
		} else if path := from.Bytes(); len(path) > 0 {
			// A path: only its hops, and not what the sender's buffer held beyond them.
			to.SetBytes(path[:min(len(path), 1+int(m[7]))])
		}
	}
}

// copyRecords anonymizes each record that a MAD has any part of. Positions
// count from the start of the whole message's data.
func (r *rewriter) copyRecords(m, out decode.MAD, attribute *decode.Attribute, t *transfer) {
	start := attribute.Start()
	size := attribute.Size()
	if len(m) <= start || size == 0 {
		return
	}
	p := segmentData{data: m[start:], room: int64(decode.Size - start)}
	if h := m.RMPP(); h.Segment > 1 {
		p.first = int64(h.Segment-1) * p.room
	}
	if t != nil {
		p.neighbours = t.segments
	}
	stride := int64(size)
	end := p.first + int64(len(p.data))
	if h := m.RMPP(); h.Last && h.Length > 0 && len(m) <= decode.Size {
		end = min(end, p.first+int64(h.Length)+decode.RMPPEnd-int64(start)) // the rest is padding
	}
	switch {
	case !m.IsTable():
		end = min(end, stride)
	case t != nil && t.stride != 0:
		stride = int64(t.stride)
	case m.RecordStride() != 0:
		stride = int64(m.RecordStride())
	default:
		stride = (stride + 7) &^ 7
	}
	size = min(size, int(stride))
	for at := p.first / stride * stride; at < end; at += stride {
		alone := slices.Concat(m[:start], make([]byte, size))
		changed := make([]byte, size)
		from, to := p.gather(alone[start:], at)
		r.aliases.copyFields(attribute.RawView(alone), attribute.Over(changed), from, to)
		copyAt(out[start:], p.first, changed, at)
	}
}

// segmentData is where a segment's data lies in its message.
type segmentData struct {
	data        []byte
	first, room int64
	neighbours  map[uint32][]byte
}

// gather fills in the record at a position, and returns which of its bytes were captured.
func (p *segmentData) gather(record []byte, at int64) (from, to int) {
	copyAt(record, at, p.data, p.first)
	low := p.first
	high := p.first + int64(len(p.data))
	for low > at {
		before := p.neighbours[uint32(low/p.room)]
		if int64(len(before)) != p.room {
			break
		}
		low -= p.room
		copyAt(record, at, before, low)
	}
	for high < at+int64(len(record)) && high%p.room == 0 {
		after := p.neighbours[uint32(high/p.room)+1]
		if len(after) == 0 {
			break
		}
		copyAt(record, at, after, high)
		high += int64(len(after))
	}
	return int(max(low-at, 0)), int(min(high-at, int64(len(record))))
}

// copyAt copies where two runs of a message overlap.
func copyAt(to []byte, toAt int64, from []byte, fromAt int64) {
	if at := max(toAt, fromAt); at < toAt+int64(len(to)) && at < fromAt+int64(len(from)) {
		copy(to[at-toAt:], from[at-fromAt:])
	}
}
