package textdump

import (
	"fmt"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/text"
)

// madeyeLog rebuilds MADs from what the madeye kernel module printed: a line
// such as "Madeye:recv SMP", then lines such as "Class..........0x81 (...)".
type madeyeLog struct {
	finder *finder

	line      int // where the current MAD began, or 0
	direction decode.Direction
	mad       decode.MAD
	known     int // how many of its bytes were logged
	// list is the label of the bytes being listed, and listEnd where the next goes.
	list    string
	listEnd int
}

// madeyeFields has the offset and size of each labelled number, and its shift within that.
var madeyeFields = map[string]struct{ offset, size, shift int }{
	"MAD version": {0, 1, 0}, "Class": {1, 1, 0}, "Class version": {2, 1, 0}, "Method": {3, 1, 0},
	"Status": {4, 2, 0}, "Class specific": {6, 2, 0}, "Hop pointer": {6, 1, 0}, "Hop counter": {7, 1, 0},
	"Trans ID": {8, 8, 0}, "Attr ID": {16, 2, 0}, "Attr modifier": {20, 4, 0},
	"Mkey": {24, 8, 0}, "DR SLID": {32, 2, 0}, "DR DLID": {34, 2, 0},
	"RMPP version": {24, 1, 0}, "RMPP type": {25, 1, 0}, "RMPP RRespTime": {26, 1, 3}, "RMPP flags": {26, 1, 0},
	"RMPP status": {27, 1, 0}, "Seg number": {28, 4, 0}, "Payload len": {32, 4, 0}, "New window": {32, 4, 0},
	"Data 2": {32, 4, 0},
}

// madeyeLists has the offset of each labelled list of bytes.
var madeyeLists = map[string]int{
	"SMP Data": 64, "Initial path": 128, "Return path": 192, "Vendor OUI": 37, "Data": decode.HeaderSize,
}

// listStart gives the offset of a labelled list of bytes, or 0.
func (l *madeyeLog) listStart(label string) int {
	if class := l.mad.Class(); label == "Data" && (class == decode.ClassSA || class.HasOUI()) {
		return class.DataOffset()
	}
	return madeyeLists[label]
}

// read reports whether the line was madeye's.
func (l *madeyeLog) read(line string, number int, before *assembler) (bool, error) {
	label, value, hasDots := strings.Cut(line, ".")
	value = strings.TrimLeft(value, ".")
	_, event, isEvent := strings.Cut(line, "Madeye:")
	if isEvent || label == "MAD version" && hasDots && (l.line == 0 || l.known > 0) {
		l.finish()
		*l = madeyeLog{finder: l.finder, line: number, mad: make(decode.MAD, decode.Size)}
		if strings.HasPrefix(event, "sent") {
			l.direction = decode.Sent
		} else if strings.HasPrefix(event, "recv") {
			l.direction = decode.Received
		}
		if err := before.finish(); err != nil || isEvent {
			return true, err
		}
	}
	if l.line == 0 {
		return false, nil
	}
	if f, isField := madeyeFields[label]; isField && hasDots {
		word, _, _ := nextWord(value)
		n, err := strconv.ParseUint(text.TrimHexPrefix(word), 16, f.size*8)
		if err != nil {
			return true, fmt.Errorf("line %d: madeye's %s is not a hex number of %d bits", number, label, f.size*8)
		}
		setBits(l.mad[f.offset:][:f.size], n<<f.shift)
		l.known = max(l.known, f.offset+f.size)
		l.list = ""
		return true, nil
	}
	if start := l.listStart(label); start > 0 && hasDots {
		if l.list != label {
			l.list = label
			l.listEnd = start
		}
		return true, l.addBytes(value, number)
	}
	// Since Linux 4.9, each byte that madeye prints gets a line of its own.
	if l.list != "" && len(line) <= 2 && isHex(line) {
		return true, l.addBytes(line, number)
	}
	if data, _ := parseBareRow(line); len(data) >= 8 {
		l.finish()
		return false, nil
	}
	_, isRow := parseOffsetRow(line)
	if isRow {
		l.finish()
	}
	return !isRow, nil
}

func (l *madeyeLog) addBytes(text string, number int) error {
	for word := range strings.FieldsSeq(text) {
		b, err := strconv.ParseUint(word, 16, 8)
		if err != nil || l.listEnd >= decode.Size {
			return fmt.Errorf("line %d: madeye's %s is not a list of bytes that fits a MAD", number, l.list)
		}
		l.mad[l.listEnd] = byte(b)
		l.listEnd++
	}
	// What follows a gap would be in the wrong place.
	if start := l.listStart(l.list); start <= 64 || l.known >= start {
		l.known = max(l.known, l.listEnd)
	}
	return nil
}

func (l *madeyeLog) finish() {
	line := l.line
	l.line = 0
	if line == 0 || l.known == 0 {
		return
	}
	d := &Dump{Line: line, Packet: barePacket(l.mad[:l.known])}
	d.Packet.Direction = l.direction
	if l.known < decode.Size {
		d.Err = fmt.Errorf("madeye logged only %d of the MAD's %d bytes: it prints data only with data=1, "+
			"and never that of a sent GMP", l.known, decode.Size)
	}
	if l.list == "Data" && l.listStart("Data") != decode.HeaderSize {
		l.finder.notice("do not trust SA or vendor data in a madeye log: " +
			"the module's published source prints it from the wrong address")
		l.guessSAHeader(d.Packet.MAD)
	}
	l.finder.keep(d)
}

// guessSAHeader stands in for the header that madeye leaves out.
func (l *madeyeLog) guessSAHeader(m decode.MAD) {
	attribute := decode.Builtin().Of(m)
	if m.Class() != decode.ClassSA || attribute == nil || len(m) < m.Class().DataOffset() {
		return
	}
	m.SetRecordStride(attribute.Size())
	if m.IsResponse() {
		return
	}
	l.finder.notice("madeye does not log an SA request's component mask: " +
		"the fields that are not zero are shown as asked for")
	view := attribute.Over(m.Data())
	mask := uint64(0)
	for _, f := range attribute.Leaves() {
		if !view.Get(f).IsZero() {
			mask |= f.Mask()
		}
	}
	m.SetComponentMask(mask)
}
