package textdump

import (
	"fmt"
	"strconv"
	"strings"

	"madsh/decode"
)

// block is the bytes of one dump, under the line of text that came before it.
type block struct {
	line  int
	title string
	data  []byte
}

// assembler joins rows into blocks. Rows with offsets say where they belong.
// Bare rows gather into paragraphs, and since a paste may be wrapped or double
// spaced, a paragraph continues the block before it unless it starts a packet.
type assembler struct {
	finder *finder
	title  string
	total  int

	rows     []row
	repeated bool

	paragraph      block
	rowSize, lines int
	pending        block
}

func (a *assembler) read(line string, number int) error {
	switch {
	case line == "":
		a.endParagraph()
		return nil
	case line == "*" && len(a.rows) > 0:
		a.repeated = true
		return nil
	case line == "*" && (a.paragraph.data != nil || a.pending.data != nil):
		return fmt.Errorf("line %d: * stands for repeated lines, and with no offsets nothing says how many: "+
			"dump it again with -v", number)
	case len(a.rows) > 0 && isHex(line) && len(line) == len(a.rows[0].offset):
		return a.addOffsetRow(row{offset: line}, number)
	}
	// The end of a bare dump, such as "0000 12", can look like an offset and a byte.
	if r, ok := parseOffsetRow(line); ok && (a.paragraph.data == nil || len(r.data) > 1) {
		return a.addOffsetRow(r, number)
	}
	data, err := parseBareRow(line)
	if err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	if data == nil {
		a.endBare()
		a.title = line
		return nil
	}
	if isSMPDataRow(line) {
		a.title = smpDataTitle
	}
	return a.addBareRow(data, number)
}

// dropSMPData forgets the end of a dump with which a paste of OpenSM's log begins.
func (a *assembler) dropSMPData() {
	if len(a.pending.data)+len(a.paragraph.data) <= smpDataSize {
		a.pending = block{}
		a.paragraph = block{}
	}
}

func (a *assembler) finish() error {
	a.endBare()
	return a.endOffsetRows()
}

func (a *assembler) newBlock(line int) block {
	b := block{line: line, title: a.title}
	a.title = ""
	return b
}

func (a *assembler) addBareRow(data []byte, number int) error {
	if err := a.endOffsetRows(); err != nil {
		return err
	}
	a.total += len(data)
	if a.total > maxBytes {
		return errTooMany
	}
	const maxRowSize = 64
	if len(data) != a.rowSize || len(data) > maxRowSize || a.finder.isOnePayload(data) {
		a.endParagraph()
	}
	if a.paragraph.data == nil {
		a.paragraph = a.newBlock(number)
		a.rowSize = len(data)
		a.lines = 0
	}
	a.paragraph.data = append(a.paragraph.data, data...)
	a.lines++
	return nil
}

func (a *assembler) endParagraph() {
	switch {
	case a.paragraph.data == nil:
	case a.pending.data != nil && a.finder.continues(a.pending.data, a.paragraph.data, a.lines):
		a.pending.data = append(a.pending.data, a.paragraph.data...)
	default:
		a.finder.add(a.pending)
		a.pending = a.paragraph
	}
	a.paragraph = block{}
}

func (a *assembler) endBare() {
	a.endParagraph()
	a.finder.add(a.pending)
	a.pending = block{}
}

func (a *assembler) addOffsetRow(r row, number int) error {
	a.endBare()
	if n := len(a.rows); n > 0 &&
		(len(r.offset) != len(a.rows[n-1].offset) || strings.ToLower(r.offset) <= strings.ToLower(a.rows[n-1].offset)) {
		if err := a.endOffsetRows(); err != nil {
			return err
		}
	}
	r.line = number
	r.afterRepeat = a.repeated
	a.rows = append(a.rows, r)
	a.repeated = false
	return nil
}

func (a *assembler) endOffsetRows() error {
	rows := a.rows
	a.rows = a.rows[:0]
	a.repeated = false
	if len(rows) == 0 {
		return nil
	}
	base, size, err := offsetBase(rows)
	if err != nil {
		return err
	}
	if size > uint64(maxBytes-a.total) {
		return errTooMany
	}
	a.total += int(size)
	b := a.newBlock(rows[0].line)
	first := rows[0].offsetIn(base)
	order := rows[0].order
	for i, r := range rows {
		for r.afterRepeat && uint64(len(b.data)) < r.offsetIn(base)-first {
			b.data = append(b.data, rows[i-1].data...)
		}
		b.data = append(b.data, r.data...)
		order = max(order, r.order)
	}
	if wordSize := rows[0].wordSize; wordSize > 1 {
		likely := b.data
		other := reverseWords(b.data, wordSize)
		if order == probablyReversed || order == certainlyReversed {
			likely, other = other, likely
		}
		b.data = likely
		if order < certainlyInOrder && !startsPacket(likely) && startsPacket(other) {
			b.data = other
		}
	}
	b.data = b.data[:size] // od pads its last word
	a.finder.add(b)
	return nil
}

// offsetIn returns the largest uint64 if the offset is not a number in that base.
func (r row) offsetIn(base int) uint64 {
	offset, err := strconv.ParseUint(r.offset, base, 64)
	if err != nil {
		return 1<<64 - 1
	}
	return offset
}

// offsetBase finds the base in which the offsets agree with the rows' lengths:
// od counts in octal, or in decimal when asked.
func offsetBase(rows []row) (base int, size uint64, err error) {
	furthest := 0
	for _, candidate := range [...]int{16, 8, 10} {
		length, bad := measure(rows, candidate)
		if bad == 0 && (base == 0 || length == decode.Size) {
			base = candidate
			size = length
		}
		furthest = max(furthest, bad)
	}
	if base == 0 {
		err = fmt.Errorf("line %d: its offset does not follow from the %d bytes of line %d, "+
			"so a line is missing or mistyped",
			rows[furthest].line, len(rows[furthest-1].data), rows[furthest-1].line)
	}
	return base, size, err
}

// measure returns the bytes that the rows stand for, or the first row that is out of place.
func measure(rows []row, base int) (size uint64, bad int) {
	for i := 1; i < len(rows); i++ {
		before := rows[i-1]
		r := rows[i]
		step := r.offsetIn(base) - before.offsetIn(base)
		length := uint64(len(before.data))
		switch {
		case step == 0 || length == 0 || r.offsetIn(base) == 1<<64-1:
			return 0, i
		case step == length, r.afterRepeat && step%length == 0:
		case r.data == nil && step < length && length-step < uint64(before.wordSize):
		default:
			return 0, i
		}
		size += min(step, maxBytes+1)
	}
	return size + uint64(len(rows[len(rows)-1].data)), 0
}
