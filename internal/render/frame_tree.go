package render

import (
	"strconv"

	"madsh/decode"
)

// frameColumn is where values start, unless an attribute's names are longer.
const frameColumn = 30

// tree prints every field of the frame, under its headers.
func (f *Frame) tree(p *Printer) {
	t := tree{p: p, column: frameColumn}
	if f.Attribute != nil {
		t.column = max(t.column, 2*indentStep+p.plan(f.Attribute.Layout).nameWidth+2)
	}
	if f.Style.Hex {
		t.gutter = f.newGutter(f.MAD)
	}
	f.envelope(&t)
	for _, header := range f.MAD.Headers() {
		if header.Name() == "RMPPHeader" && t.gutter == nil && len(f.MAD) >= header.Size() && isZero(f.MAD[decode.HeaderSize:header.Size()]) {
			t.statement(header.Name(), indentStep, "not in use")
			continue
		}
		view := header.Over(f.MAD)
		f.apply(&view)
		t.section(header.Name(), &view, 0)
	}
	f.payload(&t)
	if t.gutter != nil {
		p.endLine()
		f.newGutter(f.MAD).dump(p, 0, len(f.MAD))
	}
}

func (t *tree) section(title string, view *decode.View, offset int) {
	if t.gutter != nil {
		t.gutter.base = offset
	}
	t.heading(title, indentStep)
	if t.gutter != nil || view.Layout() == nil || !t.p.stenciled(view, t.p.plan(view.Layout()), formTree, t.column) {
		t.fields(view.Fields(), view.Get, 2*indentStep)
	}
}

// entry starts a line that is about no field.
func (t *tree) entry(name string, indent int) {
	t.gutter.blank(t.p)
	t.label(name, indent)
}

func (t *tree) statement(name string, indent int, text string) {
	t.entry(name, indent)
	t.p.buf = append(t.p.buf, text...)
	t.p.endLine()
}

var directionWords = [...]string{decode.Sent: "sent", decode.Received: "received"}

// envelope prints what the capture says of the packet around the MAD.
func (f *Frame) envelope(t *tree) {
	const indent = 2 * indentStep
	p := t.p
	hasEnds := f.Src != decode.Address{} || f.Dst != decode.Address{}
	if f.Time.IsZero() && !hasEnds {
		return
	}
	t.heading("Packet", indentStep)
	if !f.Time.IsZero() {
		t.entry("Time", indent)
		p.buf = append(p.appendTimestamp(p.buf, f.Time), '\n')
	}
	if f.Direction == decode.Sent || f.Direction == decode.Received {
		t.statement("Direction", indent, directionWords[f.Direction])
	}
	if !hasEnds {
		return
	}
	t.address("Source", &f.Src)
	t.address("Destination", &f.Dst)
	// The last lines are nearly always those of a frame not long before.
	key := keyLinesKey{f.QKey, f.PKey, f.SL, t.column}
	recent := &p.cache().keyLines[(uint(t.column)*2+uint(f.QKey>>31))%uint(len(p.frames.keyLines))]
	if recent.key == key && t.gutter == nil {
		p.buf = append(p.buf, recent.text...)
		return
	}
	start := len(p.buf)
	t.entry("SL", indent)
	p.buf = append(appendUint(p.buf, f.SL), '\n')
	t.entry("P_Key", indent)
	p.buf = append(appendHex(p.buf, uint64(f.PKey), 4), '\n')
	t.entry("Q_Key", indent)
	p.buf = append(appendHex(p.buf, uint64(f.QKey), 8), '\n')
	if t.gutter == nil {
		recent.key = key
		recent.text = append(recent.text[:0], p.buf[start:]...)
	}
}

// keyLines are the text of a packet's SL and keys.
type keyLines struct {
	key  keyLinesKey
	text []byte
}

type keyLinesKey struct {
	qKey   decode.QKey
	pKey   decode.PKey
	sl     uint8
	column int
}

func (t *tree) address(name string, a *decode.Address) {
	p := t.p
	t.entry(name, 2*indentStep)
	if a.LID != 0 {
		p.buf = append(p.buf, "LID "...)
		p.buf = p.appendEnd(p.buf, a)
		p.buf = append(p.buf, ", "...)
	}
	if !a.GID.IsZero() {
		p.buf = append(appendAddress(p.buf, a.GID), ", "...)
	}
	p.buf = append(appendUint(append(p.buf, "QP "...), a.QP), '\n')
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
		t.gutter = f.newGutter(m)
	}
	switch {
	case attribute == nil:
		f.unknownData(t)
	case f.IsTable():
		f.tableTree(t)
	case f.MAD.Method() == decode.MethodGet && t.gutter == nil && m.Class() != decode.ClassSA && f.Err == nil && isZero(m.Data()):
		t.statement(attribute.Name(), indentStep, "all zero, as a Get leaves it")
	default:
		view := attribute.View(m)
		f.apply(&view)
		if view.IsRequest() && m.ComponentMask() == 0 && t.gutter == nil && len(m) >= attribute.Start() {
			t.statement(attribute.Name(), indentStep, "no component is asked for")
			return
		}
		t.section(attribute.Name(), &view, attribute.Start())
	}
}

func (f *Frame) tableTree(t *tree) {
	name := f.Attribute.Name()
	count := f.Attribute.Records(f.Message).Len()
	if count == 0 {
		t.statement(name, indentStep, "no records")
	}
	for i, record := range f.records(t.p) {
		t.section(name+" "+strconv.Itoa(i+1)+" of "+strconv.Itoa(count), &record, f.Attribute.Start()+i*f.Message.RecordStride())
		t.p.spill()
	}
}

// unknownData prints the bytes of an attribute with no layout, up to the last that is not zero.
func (f *Frame) unknownData(t *tree) {
	start, end := dataRange(f.Message)
	for end > start && f.Message[end-1] == 0 {
		end--
	}
	if end == start {
		t.statement("Data", indentStep, "all zero")
	} else if t.gutter == nil || len(f.Message) > decode.Size {
		t.heading("Data", indentStep)
		f.newGutter(f.Message).dump(t.p, start, end)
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
