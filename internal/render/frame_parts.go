package render

import "madsh/decode"

// scratch returns what print adds to the printer, without colour, and takes it back.
func (p *Printer) scratch(print func()) string {
	start := len(p.buf)
	color := p.Color
	p.Color = false
	print()
	text := string(p.buf[start:])
	p.buf = p.buf[:start]
	p.Color = color
	return text
}

// Summary says what a frame is, without its number and time, as a comment in a capture file would.
func (p *Printer) Summary(f *Frame) string {
	return p.scratch(func() {
		p.buf = append(f.appendEnds(p.buf, p), ' ', ' ')
		f.what(p)
		f.notes(p)
	})
}

// What returns the part of a frame's line that says what it is and what it holds.
func (p *Printer) What(f *Frame) string { return p.scratch(func() { f.what(p) }) }

// Details returns what a frame holds, in words. Of a table it tells the whole, and not the last segment.
func (p *Printer) Details(f *Frame) string {
	if len(f.MAD) < decode.HeaderSize {
		return ""
	}
	h := f.MAD.RMPP()
	if f.Message != nil {
		h = decode.RMPP{}
	}
	return p.scratch(func() { f.details(&phrases{p: p}, h) })
}

// RecordWords returns a line for each of a table's first records, and how many it has in all.
func (p *Printer) RecordWords(f *Frame, most int) (lines []string, count int) {
	if !f.IsTable() || f.Message.Status() != 0 {
		return nil, 0
	}
	for i, record := range f.records(p) {
		if i == most {
			break
		}
		lines = append(lines, p.scratch(func() { (&phrases{p: p}).brief(&record, p.plan(f.Attribute.Layout)) }))
	}
	return lines, f.Attribute.Records(f.Message).Len()
}

// Contents returns the fields and meaning of a frame's attribute, or of a table's first records.
func (p *Printer) Contents(f *Frame, most int) List {
	contents := List{}
	add := func(v decode.View) {
		contents = append(contents, Object{{"fields", Fields{v}}, {"meaning", Meaning{v}}})
	}
	switch {
	case f.IsTable():
		for i, record := range f.records(p) {
			if i == most {
				break
			}
			add(record)
		}
	case f.Attribute != nil && f.Message != nil:
		add(f.view(f.Attribute.View(f.Message)))
	}
	return contents
}
