package frame

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/render"
)

// Difference is a field in which two messages or records differ.
type Difference struct {
	Field         string
	Before, After Reading
	// widest is shared by the differences of one comparison.
	widest *columnWidths
}

type columnWidths struct{ field, before, after int }

// Reading is a field's value on one side. The zero Reading says that the side lacks the field.
type Reading struct {
	Wire  render.Value
	Words string
	raw   []byte
	isKey bool
}

// Readings is the fields of a message or a record, in order.
type Readings struct {
	names  []string
	values map[string]Reading
	// rest is a message with its keys and the bits of its fields zeroed.
	rest []byte
}

// ReadRecord returns a record's fields. Its keys stay hidden unless the view reveals them.
func ReadRecord(view decode.View) *Readings {
	r := &Readings{values: map[string]Reading{}}
	r.addView("", view, 0)
	return r
}

// ReadMessage returns the fields of a whole message's headers and payload.
func ReadMessage(m decode.MAD, catalog *decode.Catalog, reveal func(decode.View) decode.View) *Readings {
	r := &Readings{values: map[string]Reading{}, rest: slices.Clone(m)}
	catalog.Scrub(r.rest)
	for _, layout := range m.Headers() {
		r.addView("header.", reveal(layout.Over(m)), 0)
	}
	attr := catalog.Of(m)
	// A later segment starts within a record, so its fields, and its keys, are not where the layout has them.
	isLaterSegment := m.RMPP().Segment > 1 && len(m) <= decode.Size
	if attr == nil || isLaterSegment || m.Status()&decode.StatusRedirect != 0 {
		return r
	}
	if !m.IsTable() {
		r.addView("", reveal(attr.RawView(m)), 8*attr.Start())
		return r
	}
	records := attr.Records(m)
	for i := range records.Len() {
		r.addView(fmt.Sprintf("records[%d].", i), reveal(records.At(i)), 8*(attr.Start()+i*m.RecordStride()))
	}
	return r
}

func (r *Readings) addView(prefix string, view decode.View, start int) {
	for _, f := range view.Fields() {
		r.add(prefix+f.Name(), view.Get(f), start)
	}
}

func (r *Readings) add(name string, v decode.Value, start int) {
	f := v.Field()
	switch {
	case v.State() == decode.Absent:
	case v.IsList():
		_, first := v.Numbering()
		for i := range f.Count() {
			r.add(fmt.Sprintf("%s[%d]", name, first+i), v.Index(i), start)
		}
	case f.Kind() == decode.KindGroup:
		for _, member := range f.Members() {
			r.add(name+"."+member.Name(), v.Member(member), start)
		}
	case v.IsOnWire():
		r.names = append(r.names, name)
		r.values[name] = read(v)
		for bit := start + v.Offset(); bit < min(start+v.Offset()+f.Width(), 8*len(r.rest)); bit++ {
			r.rest[bit/8] &^= 0x80 >> (bit % 8)
		}
	}
}

func read(v decode.Value) Reading {
	kind := v.Field().Kind()
	reading := Reading{Words: v.String(), Wire: render.String(v.AppendWire(nil)), isKey: v.Field().IsSecret()}
	if !kind.IsNumeric() {
		reading.raw = v.Bytes()
		return reading
	}
	reading.raw = binary.BigEndian.AppendUint64(nil, v.Wire())
	switch {
	case v.IsHidden():
	case kind == decode.KindGUID || kind == decode.KindID:
		reading.Wire = render.Hex(v.Wire())
	default:
		reading.Wire = render.Uint(v.Wire())
	}
	return reading
}

func (a Reading) differs(b Reading) bool {
	if a.isKey && len(a.raw) == decode.StandInSize && len(b.raw) == decode.StandInSize {
		return decode.KeysDiffer(binary.BigEndian.Uint64(a.raw), binary.BigEndian.Uint64(b.raw))
	}
	return !bytes.Equal(a.raw, b.raw)
}

// Compare returns the fields that differ or that only one side has, and then the bytes that differ outside any field.
func Compare(before, after *Readings) []Difference {
	all := differences(before, after)
	widest := new(columnWidths)
	for i, d := range all {
		widest.field = max(widest.field, render.Cells(d.Field))
		widest.before = max(widest.before, render.Cells(d.Before.Words))
		widest.after = max(widest.after, render.Cells(d.After.Words))
		all[i].widest = widest
	}
	return all
}

func differences(before, after *Readings) []Difference {
	var all []Difference
	for _, name := range before.names {
		if before.values[name].differs(after.values[name]) {
			all = append(all, Difference{Field: name, Before: before.values[name], After: after.values[name]})
		}
	}
	for _, name := range after.names {
		if _, shared := before.values[name]; !shared {
			all = append(all, Difference{Field: name, After: after.values[name]})
		}
	}
	if before.rest == nil || after.rest == nil {
		return all
	}
	if len(before.rest) != len(after.rest) {
		all = append(all, Difference{Field: "length", Before: readLength(before.rest), After: readLength(after.rest)})
	}
	return append(all, compareBytes(before.rest, after.rest)...)
}

func readLength(data []byte) Reading {
	return Reading{Wire: render.Int(len(data)), Words: render.Count(len(data), "byte")}
}

func compareBytes(before, after []byte) []Difference {
	const maxRun = 16
	var all []Difference
	size := min(len(before), len(after))
	for start := 0; start < size; start++ {
		end := start
		for end < min(size, start+maxRun) && before[end] != after[end] {
			end++
		}
		if end > start {
			name := fmt.Sprintf("bytes[%d:%d]", start, end)
			all = append(all, Difference{
				Field: name, Before: readBytes(before[start:end]), After: readBytes(after[start:end]),
			})
			start = end - 1
		}
	}
	return all
}

func readBytes(data []byte) Reading {
	words := "0x" + hex.EncodeToString(data)
	return Reading{Wire: render.String(words), Words: words}
}

// Data returns the field's name, and its wire value on each side.
func (d Difference) Data() render.Object {
	return render.Object{
		render.Key("field", render.String(d.Field)),
		render.Key("before", d.Before.Wire), render.Key("after", d.After.Wire),
	}
}

// Text prints a row of a table. On a terminal, long values go on in further rows, so that both sides stay in sight.
func (d Difference) Text(p *render.Printer) {
	p.Header("FIELD", "BEFORE", "AFTER")
	var beforeWidth, afterWidth int
	if w := d.widest; w != nil && p.Width > 0 {
		const gaps, least = 4, 24
		room := max(p.Width-w.field-gaps, least)
		beforeWidth = min(max(w.before, len("BEFORE")), max(room/2, room-max(w.after, len("AFTER"))))
		afterWidth = room - beforeWidth
	}
	columns := [][]render.Span{{render.Plain(d.Field)}, d.Before.spans(beforeWidth), d.After.spans(afterWidth)}
	for i := range max(len(columns[1]), len(columns[2])) {
		row := make([]render.Span, len(columns))
		for j, column := range columns {
			if i < len(column) {
				row[j] = column[i]
			}
		}
		p.Row(row...)
	}
}

// spans returns the value folded to a width, or whole if that is 0.
func (a Reading) spans(width int) (lines []render.Span) {
	if a.Wire == nil {
		return []render.Span{render.Plain("-").As(render.Faint)}
	}
	for line := range strings.SplitSeq(render.Wrap(render.Printable(a.Words), width), "\n") {
		lines = append(lines, render.Plain(line))
	}
	return lines
}
