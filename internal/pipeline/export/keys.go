package export

import (
	"bytes"
	"encoding/binary"
	"slices"

	"madsh/decode"
	"madsh/internal/text"
)

// Keys say what happens to the keys in a capture. The zero value replaces them with stand-ins.
type Keys struct {
	// Keep writes the real keys, unless [Options.Scrub] is set.
	Keep bool
	// Catalog says where keys lie. It is the built-in one if nil.
	Catalog *decode.Catalog
	// StandIns are the capture's own if nil.
	StandIns *StandIns
}

func (k Keys) orDefaults() Keys {
	if k.Catalog == nil {
		k.Catalog = decode.Builtin()
	}
	if k.StandIns == nil {
		k.StandIns = new(StandIns)
	}
	return k
}

// spansSegments reports whether an RMPP segment shares a key with one of its neighbours.
func (k Keys) spansSegments(m decode.MAD) bool {
	if h := m.RMPP(); h.Type != decode.RMPPData || h.Segment == 0 || len(m) != decode.Size {
		return false
	}
	for place := range k.Catalog.Keys(m) {
		if place.Before > 0 || place.After > 0 {
			return true
		}
	}
	return false
}

// keyAt returns a key of an item's MAD. Bytes that are in neither the MAD nor its neighbours read as zero.
func (it *item) keyAt(place decode.KeyPlace) (key []byte, isWhole bool) {
	m := it.packet.MAD
	if place.Before == 0 && place.After == 0 {
		return m[place.Start:place.End], true
	}
	key = make([]byte, place.Before+place.End-place.Start+place.After)
	copy(key[place.Before:], m[place.Start:place.End])
	if it.transfer == nil || len(m) != decode.Size {
		return key, false
	}
	segment := m.RMPP().Segment
	before := it.transfer.segments[segment-1]
	after := it.transfer.segments[segment+1]
	if place.Before > 0 && (len(before) != len(m.Data()) || len(before) < place.Before) || len(after) < place.After {
		return key, false
	}
	copy(key, before[len(before)-place.Before:])
	copy(key[len(key)-place.After:], after)
	return key, true
}

// hasRealKey reports whether an item has a key that is neither zero nor a stand-in.
func (it *item) hasRealKey() bool {
	for place := range it.keys.Catalog.Keys(it.packet.MAD) {
		if key, _ := it.keyAt(place); isReal(key) {
			return true
		}
	}
	return false
}

func isReal(key []byte) bool {
	_, isStandIn := decode.StandInOf(key)
	return !isStandIn && !text.IsZero(key)
}

// replaceKeys returns a copy of an item's MAD with stand-ins or zeros for its keys, or nil if it needs none.
func (r *rewriter) replaceKeys(it *item) (changed decode.MAD) {
	for place := range it.keys.Catalog.Keys(it.packet.MAD) {
		key, isWhole := it.keyAt(place)
		if text.IsZero(key) || !r.scrub && !isReal(key) {
			continue
		}
		if changed == nil {
			changed = bytes.Clone(it.packet.MAD)
		}
		if isWhole {
			r.keyCopies.learn(key)
		}
		clear(changed[place.Start:place.End])
		if r.scrub {
			continue
		}
		standIn := decode.UnknownKey
		if isWhole && len(key) >= decode.StandInSize {
			standIn = it.keys.StandIns.of(key)
		}
		if standIn == decode.UnknownKey {
			r.unknownKeys++
		}
		var raw [decode.StandInSize]byte
		binary.BigEndian.PutUint64(raw[:], uint64(standIn))
		copy(changed[place.Start:place.End], raw[min(place.Before, len(raw)):])
	}
	return changed
}

// keyCopies finds copies of the keys met so far in bytes that no layout
// describes: what a buffer held before, and attributes that are not known. It
// has each key's 8-byte words.
type keyCopies map[uint64]struct{}

func (r keyCopies) learn(key []byte) {
	for word := range slices.Chunk(key, 8) {
		if len(word) == 8 && !text.IsZero(word) && len(r) < maxKeys {
			r[binary.BigEndian.Uint64(word)] = struct{}{}
		}
	}
}

// find returns where the copies start in data. Unless the data is unused, it
// leaves out keys such as OpenSM's default of 1, which other data can equal.
func (r keyCopies) find(data []byte, isUnused bool) (starts []int) {
	if len(r) == 0 || text.IsZero(data) {
		return nil
	}
	for at := 0; at+8 <= len(data); at++ {
		word := data[at : at+8]
		if _, found := r[binary.BigEndian.Uint64(word)]; found && (isUnused || isDistinctive(word)) {
			starts = append(starts, at)
		}
	}
	return starts
}

// isDistinctive reports whether a word has three different bytes other than 0 and 0xff.
func isDistinctive(word []byte) bool {
	count := 0
	for i, b := range word {
		if b != 0 && b != 0xff && bytes.IndexByte(word[:i], b) < 0 {
			count++
		}
	}
	return count >= 3
}

// inMAD returns where a MAD has copies outside its known fields.
func (r keyCopies) inMAD(m decode.MAD, catalog *decode.Catalog) (starts []int) {
	if len(r) == 0 {
		return nil
	}
	from, unusedTo := beyondLayout(m, catalog)
	from = min(from, len(m))
	starts = append(r.find(m[from:], false), r.find(m[from:min(max(unusedTo, from), len(m))], true)...)
	for i := range starts {
		starts[i] += from
	}
	return starts
}

// beyondLayout returns where a MAD's known fields end, and how far from there its bytes are sure to mean nothing.
func beyondLayout(m decode.MAD, catalog *decode.Catalog) (from, unusedTo int) {
	data := m.Class().DataOffset()
	attribute := catalog.Of(m)
	switch h := m.RMPP(); {
	case h.Type > decode.RMPPData:
		return data, len(m)
	case !hasLayout(attribute):
		return decode.HeaderSize, 0
	case hasNoPayload(m, attribute):
		return data, data + len(m.Data())
	case h.Last && h.Length > 0 && h.Length <= decode.Size:
		return max(data, decode.RMPPEnd+int(h.Length)), len(m)
	case h.Active || m.IsTable():
		return len(m), 0
	}
	return attribute.Start() + attribute.Size(), 0
}
