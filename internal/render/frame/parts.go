package frame

import (
	"madsh/decode"
	"madsh/internal/render"
)

// textOf returns what print prints, without colour. It uses p's names and spare memory, and leaves its text as it was.
func textOf(p *render.Printer, print func(*printer)) string {
	start := len(p.Buf)
	color := p.Color
	p.Color = false
	print(&printer{Printer: p})
	text := string(p.Buf[start:])
	p.Buf = p.Buf[:start]
	p.Color = color
	return text
}

// Summary returns the frame's line without its number and time, for a comment in a capture file.
func (f *Frame) Summary(p *render.Printer) string {
	defer f.lendNames(p)()
	return textOf(p, func(p *printer) {
		p.Buf = append(f.appendEnds(p.Buf, p), ' ', ' ')
		f.what(p)
		f.notes(p)
	})
}

// Details returns what the frame holds, in words. For a table that is the whole table, not its last segment.
func (f *Frame) Details(p *render.Printer) string {
	if len(f.MAD) < decode.HeaderSize {
		return ""
	}
	h := f.MAD.RMPP()
	if f.Message != nil {
		h = decode.RMPP{}
	}
	defer f.lendNames(p)()
	return textOf(p, func(p *printer) { f.details(&phrases{p: p}, h) })
}

// RecordLines returns a line for each of a table's first records, and how many it has in all.
func (f *Frame) RecordLines(p *render.Printer, limit int) (lines []string, count int) {
	if !f.IsTable() || f.Message.Status() != 0 {
		return nil, 0
	}
	defer f.lendNames(p)()
	plan := planFor(f.Attribute.Layout)
	for i, record := range f.records() {
		if i == limit {
			break
		}
		lines = append(lines, textOf(p, func(p *printer) { (&phrases{p: p}).brief(&record, plan) }))
	}
	return lines, f.Attribute.Records(f.Message).Len()
}

// Contents returns the fields and meaning of the frame's attribute, or of a table's first records.
func (f *Frame) Contents(limit int) render.List {
	contents := render.List{}
	switch {
	case f.IsTable():
		for i, record := range f.records() {
			if i == limit {
				break
			}
			contents = append(contents, viewObject(record))
		}
	case f.Attribute != nil && f.Message != nil:
		contents = append(contents, viewObject(f.view(f.Attribute.RawView(f.Message))))
	}
	return contents
}

func viewObject(v decode.View) render.Object {
	return render.Object{render.Key("fields", render.Fields{View: v}), render.Key("meaning", render.Meaning{View: v})}
}
