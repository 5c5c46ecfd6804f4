package frame

import (
	"strconv"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

// minColumn is where values start, unless an attribute's names are longer.
const minColumn = 30

// tree is a [render.Tree] with the printer and the gutter of a frame.
type tree struct {
	render.Tree
	p      *printer
	gutter *gutter
}

func (t *tree) setGutter(g *gutter) {
	t.gutter = g
	t.Gutter = g
}

// tree prints every field of the frame, under its headers.
func (f *Frame) tree(p *printer) {
	t := tree{Tree: render.Tree{Printer: p.Printer, Column: minColumn}, p: p}
	if f.Attribute != nil {
		t.Column = max(t.Column, 2*render.Indent+planFor(f.Attribute.Layout).nameWidth+2)
	}
	if f.Style.Hex {
		t.setGutter(f.newGutter(p, f.MAD))
	}
	f.envelope(&t)
	for _, header := range f.MAD.Headers() {
		if header.Name() == "RMPPHeader" && t.gutter == nil && len(f.MAD) >= header.Size() &&
			text.IsZero(f.MAD[decode.HeaderSize:header.Size()]) {
			t.statement(header.Name(), render.Indent, "not in use")
			continue
		}
		view := f.view(header.Over(f.MAD))
		t.section(header.Name(), &view, 0)
	}
	f.payload(&t)
	if t.gutter != nil {
		p.EndLine()
		f.newGutter(p, f.MAD).dump(0, len(f.MAD))
	}
}

func (t *tree) section(title string, view *decode.View, offset int) {
	if t.gutter != nil {
		t.gutter.base = offset
	}
	t.Heading(title, render.Indent)
	if t.gutter != nil || view.Layout() == nil || !t.p.useTemplate(view, formTree, t.Column) {
		t.Fields(view.Fields(), view.Get, 2*render.Indent)
	}
}

// entry starts a line that is about no field.
func (t *tree) entry(name string, indent int) {
	if t.gutter != nil {
		t.gutter.Blank()
	}
	t.Label(name, indent)
}

func (t *tree) statement(name string, indent int, text string) {
	t.entry(name, indent)
	t.p.Buf = append(t.p.Buf, text...)
	t.p.EndLine()
}

// envelope prints what the capture says of the packet around the MAD.
func (f *Frame) envelope(t *tree) {
	const indent = 2 * render.Indent
	p := t.p
	hasEnds := f.Src != decode.Address{} || f.Dst != decode.Address{}
	if f.Time.IsZero() && !hasEnds {
		return
	}
	t.Heading("Packet", render.Indent)
	if !f.Time.IsZero() {
		t.entry("Time", indent)
		p.Buf = append(p.appendTimestamp(p.Buf, f.Time), '\n')
	}
	if f.Direction == decode.Sent || f.Direction == decode.Received {
		t.statement("Direction", indent, f.Direction.String())
	}
	if !hasEnds {
		return
	}
	t.address("Source", &f.Src)
	t.address("Destination", &f.Dst)
	t.entry("SL", indent)
	p.Buf = append(appendUint(p.Buf, f.SL), '\n')
	t.entry("P_Key", indent)
	p.Buf = append(appendHex(p.Buf, uint64(f.PKey), 4), '\n')
	t.entry("Q_Key", indent)
	p.Buf = append(appendHex(p.Buf, uint64(f.QKey), 8), '\n')
}

func (t *tree) address(name string, a *decode.Address) {
	p := t.p
	t.entry(name, 2*render.Indent)
	if a.LID != 0 {
		p.Buf = append(p.Buf, "LID "...)
		p.Buf = p.appendEnd(p.Buf, a)
		p.Buf = append(p.Buf, ", "...)
	}
	if !a.GID.IsZero() {
		p.Buf = append(appendAddress(p.Buf, a.GID), ", "...)
	}
	p.Buf = append(appendUint(append(p.Buf, "QP "...), a.QP), '\n')
}

func (f *Frame) payload(t *tree) {
	attribute := f.Attribute
	m := f.Message
	if attribute != nil && attribute.ModifierLayout() != nil {
		const modifierOffset = 20
		view := attribute.Modifier(f.MAD)
		t.section("Modifier", &view, modifierOffset)
	}
	if m == nil {
		return
	}
	if t.gutter != nil {
		t.setGutter(f.newGutter(t.p, m))
	}
	switch {
	case attribute == nil:
		f.unknownData(t)
	case f.IsTable():
		f.tableTree(t)
	default:
		view := f.view(attribute.RawView(m))
		if why := f.whyEmpty(&view); why != "" && t.gutter == nil {
			t.statement(attribute.Name(), render.Indent, why)
		} else {
			t.section(attribute.Name(), &view, attribute.Start())
		}
	}
}

// whyEmpty says why a request's attribute holds nothing, or returns "".
func (f *Frame) whyEmpty(view *decode.View) string {
	switch m := f.Message; {
	case m.Method() == decode.MethodGet && m.Class() != decode.ClassSA && f.Err == nil && text.IsZero(m.Data()):
		return "all zero, as a Get leaves it"
	case view.IsRequest() && m.ComponentMask() == 0 && len(m) >= f.Attribute.Start():
		return "no component is asked for"
	}
	return ""
}

func (f *Frame) tableTree(t *tree) {
	name := f.Attribute.Name()
	count := f.Attribute.Records(f.Message).Len()
	if count == 0 {
		t.statement(name, render.Indent, "no records")
	}
	for i, record := range f.records() {
		title := name + " " + strconv.Itoa(i+1) + " of " + strconv.Itoa(count)
		t.section(title, &record, f.Attribute.Start()+i*f.Message.RecordStride())
		t.p.flushIfLong()
	}
}

// unknownData prints the bytes of an attribute with no layout, up to the last that is not zero.
func (f *Frame) unknownData(t *tree) {
	start, end := dataRange(f.Message)
	for end > start && f.Message[end-1] == 0 {
		end--
	}
	if end == start {
		t.statement("Data", render.Indent, "all zero")
	} else if t.gutter == nil || len(f.Message) > decode.Size {
		t.Heading("Data", render.Indent)
		f.newGutter(t.p, f.Message).dump(start, end)
	}
}

// dataRange returns where in a MAD its data is.
func dataRange(m decode.MAD) (start, end int) {
	data := m.Data()
	start = cap(m) - cap(data)
	if len(data) == 0 {
		start = len(m)
	}
	return start, start + len(data)
}
