package frame

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

// Part is a node of a frame's [Outline]: a header, a record, a field, a list's element or a flag.
type Part struct {
	Name string
	// Path names the part as a filter does, such as PortInfo.LID or LinearForwardingTable.Port[73].
	// It is empty for a heading.
	Path string
	// Value is the field's. Its Field is nil for a part that is none.
	Value decode.Value
	// Flag is the bit of Value that the part stands for, or 0.
	Flag uint64
	// Literal is the value of a part with a Path and no field, as a filter takes it.
	Literal string
	// Bytes is what the part lies in, or nil. Start and End are its bits there.
	Bytes      *Bytes
	Start, End int
	// IsPayload marks the attribute, a table, and a table's only record.
	IsPayload bool
	Style     render.Style

	// A table may have millions of fields, so text and parts are made when they are asked for.
	describe func() string
	expand   func() []*Part
	parts    []*Part
}

// Text returns the part's value in words, or a summary of its parts. It is printable.
func (p *Part) Text() string {
	if p.describe == nil {
		return ""
	}
	return p.describe()
}

// HasParts reports whether [Part.Parts] may give any.
func (p *Part) HasParts() bool { return p.expand != nil }

// Parts returns what the part is made of, and the same each time.
func (p *Part) Parts() []*Part {
	if p.parts == nil && p.expand != nil {
		p.parts = p.expand()
	}
	return p.parts
}

// IsLeaf reports whether the part is one value. Its only parts are then its flags.
func (p *Part) IsLeaf() bool {
	field := p.Value.Field()
	return !p.HasParts() || field != nil && field.Kind() == decode.KindFlags && !p.Value.IsList()
}

// Overlaps reports whether any of the bits from start to end are the part's.
func (p *Part) Overlaps(start, end int) bool {
	if start >= p.End || end <= p.Start {
		return false
	}
	// A heading's range may have other fields in it.
	return p.IsLeaf() || p.IsPayload || p.Value.Field() != nil ||
		slices.ContainsFunc(p.Parts(), func(part *Part) bool { return part.Overlaps(start, end) })
}

// Find returns the way down from some parts to the leaf that has a bit, or nil if no field has it.
func Find(parts []*Part, in *Bytes, bit int) []*Part {
	// The SMP header's paths lie after the attribute, so a heading's range says only where to look.
	for _, part := range parts {
		if part.Bytes != in || bit < part.Start || bit >= part.End {
			continue
		}
		if part.IsLeaf() {
			return []*Part{part}
		}
		if below := Find(part.Parts(), in, bit); below != nil {
			return append([]*Part{part}, below...)
		}
	}
	return nil
}

// Outline is a frame as a tree in which each field knows its bits. It shares the frame's bytes.
type Outline struct {
	Parts []*Part
	// MAD is the frame's own bytes, and Message those of its payload: the same, unless a table was reassembled.
	MAD, Message *Bytes

	frame   *Frame
	printer *render.Printer
}

// Outline returns the frame's tree.
func (f *Frame) Outline() *Outline {
	o := &Outline{frame: f, printer: new(render.Printer), MAD: f.bytesOf(f.MAD)}
	f.lendNames(o.printer)
	o.Message = o.MAD
	if len(f.Message) > 0 && len(f.MAD) > 0 && &f.Message[0] != &f.MAD[0] {
		o.Message = f.bytesOf(f.Message)
	}
	if f.Err != nil {
		o.Parts = append(o.Parts, &Part{Name: "Error", Style: render.Warning, describe: fixed(f.Err.Error())})
	}
	o.Parts = append(o.Parts, &Part{Name: "Packet", expand: o.packet, describe: func() string {
		return string(f.appendEnds(nil, &printer{Printer: o.printer}))
	}})
	for _, header := range f.MAD.Headers() {
		o.Parts = append(o.Parts, o.header(header))
	}
	if f.Attribute != nil && f.Attribute.ModifierLayout() != nil {
		const modifierOffset = 20
		part := o.section("Modifier", f.Attribute.Name()+".Modifier", f.Attribute.Modifier(f.MAD), o.MAD,
			modifierOffset)
		part.describe = func() string { return summarise(part.Parts()) }
		o.Parts = append(o.Parts, part)
	}
	if payload := o.payload(); payload != nil {
		payload.IsPayload = true
		o.Parts = append(o.Parts, payload)
	}
	return o
}

func fixed(text string) func() string { return func() string { return render.Printable(text) } }

func (o *Outline) textOf(print func(*printer)) func() string {
	return func() string { return textOf(o.printer, print) }
}

func summarise(parts []*Part) string {
	var words []string
	for _, part := range parts {
		words = append(words, part.Name+" "+part.Text())
	}
	return strings.Join(words, comma)
}

// packet returns what the capture says of the packet around the MAD.
func (o *Outline) packet() (parts []*Part) {
	f := o.frame
	p := &printer{Printer: o.printer}
	add := func(name, text, path, literal string) {
		parts = append(parts, &Part{Name: name, describe: fixed(text), Path: path, Literal: literal})
	}
	addNumber := func(name, path, format string, n uint64) {
		add(name, fmt.Sprintf(format, n), path, fmt.Sprintf(format, n))
	}
	addNumber("Frame", "frame", "%d", uint64(f.Number))
	if !f.Time.IsZero() {
		add("Time", string(p.appendTimestamp(nil, f.Time)), "", "")
	}
	if f.Port != "" {
		add("Interface", f.Port, "interface", f.Port)
	}
	if f.Direction == decode.Sent || f.Direction == decode.Received {
		add("Direction", f.Direction.String(), f.Direction.String(), "yes")
	}
	if f.Request != 0 {
		addNumber("Request", "request", "%d", uint64(f.Request))
	}
	if f.Request != 0 && !f.Time.IsZero() {
		add("Latency", string(appendLatency(nil, f.Latency)), "", "")
	}
	if f.Src == (decode.Address{}) && f.Dst == (decode.Address{}) {
		return parts
	}
	addEnd := func(name, prefix string, a decode.Address) {
		if a.LID != 0 {
			add(name+" LID", string(p.appendLID(nil, a.LID)), prefix+"lid", string(appendUint(nil, a.LID)))
		}
		if !a.GID.IsZero() {
			address := string(appendAddress(nil, a.GID))
			add(name+" GID", address, prefix+"gid", address)
		}
		addNumber(name+" QP", prefix+"qp", "%d", uint64(a.QP))
	}
	addEnd("Source", "s", f.Src)
	addEnd("Destination", "d", f.Dst)
	addNumber("SL", "sl", "%d", uint64(f.SL))
	addNumber("P_Key", "pkey", "%#04x", uint64(f.PKey))
	addNumber("Q_Key", "qkey", "%#08x", uint64(f.QKey))
	return parts
}

func (o *Outline) header(header *decode.Layout) *Part {
	m := o.frame.MAD
	part := o.section(header.Name(), header.Name(), o.frame.view(header.Over(m)), o.MAD, 0)
	part.Start = header.Fields()[0].Offset()
	part.describe = func() string {
		switch {
		case len(m) < header.Size():
			return "truncated"
		case part.Start == 0 && m.IsResponse() && m.Status() != 0:
			return m.Status().Words(m.Class())
		case part.Start == 0:
			return fmt.Sprintf("%v %v, TID %#x", m.Class(), m.Method(), uint64(m.TID()))
		case m.Route() != nil:
			return "route " + m.Route().String()
		case header.Name() == "RMPPHeader" && text.IsZero(m[decode.HeaderSize:header.Size()]):
			return "not in use"
		case header.Name() == "RMPPHeader":
			return part.Parts()[1].Text() + ", segment " + string(appendUint(nil, m.RMPP().Segment))
		}
		return summarise(part.Parts())
	}
	return part
}

func (o *Outline) payload() *Part {
	f := o.frame
	attribute := f.Attribute
	switch {
	case len(f.MAD) < decode.HeaderSize || controlName(f.MAD.RMPP()) != "":
		return nil
	case f.Message == nil:
		return data(o.MAD, "a segment; the last has the fields")
	case attribute == nil:
		return data(o.Message, "no layout is known")
	case !f.IsTable():
		view := f.view(attribute.RawView(f.Message))
		part := o.section(attribute.Name(), attribute.Name(), view, o.Message, attribute.Start())
		part.Path = "attr"
		part.Literal = attribute.Name()
		why := f.whyEmpty(&view)
		if m := f.Message; m.IsResponse() && m.Status() != 0 && m.Status()&decode.StatusRedirect == 0 {
			why = "refused, so not a reading"
		}
		if why != "" {
			part.Style = render.Faint
			part.describe = fixed(why)
		}
		return part
	}
	records := attribute.Records(f.Message)
	table := &Part{
		Name: attribute.Name(), Path: "attr", Literal: attribute.Name(), Bytes: o.Message,
		Start: 8 * attribute.Start(), End: 8 * o.Message.Len(), describe: fixed(render.Count(records.Len(), "record")),
	}
	if records.Len() == 0 {
		return table
	}
	table.expand = func() []*Part {
		parts := make([]*Part, records.Len())
		for i, record := range f.records() {
			parts[i] = o.section(fmt.Sprintf("record %d", i+1), attribute.Name(), record, o.Message,
				attribute.Start()+i*f.Message.RecordStride())
			parts[i].IsPayload = len(parts) == 1
			parts[i].describe = o.textOf(func(p *printer) {
				(&phrases{p: p}).brief(&record, planFor(attribute.Layout))
			})
		}
		return parts
	}
	return table
}

func data(in *Bytes, text string) *Part {
	start, end := dataRange(in.gutter.message)
	return &Part{Name: "Data", Bytes: in, Start: 8 * start, End: 8 * end, Style: render.Faint, describe: fixed(text)}
}

// section returns the heading of a view that starts at a byte.
func (o *Outline) section(name, path string, view decode.View, in *Bytes, offset int) *Part {
	at := place{o, in, 8 * offset}
	part := &Part{Name: name, Bytes: in, Start: at.base, End: at.base}
	if view.Layout() != nil {
		part.End += 8 * view.Layout().Size()
		part.expand = func() []*Part { return at.fields(part, path, view.Fields(), view.Get) }
	}
	return part
}

// place is where a view lies.
type place struct {
	outline *Outline
	in      *Bytes
	base    int
}

// fields puts those that a request does not ask about under a heading of their own.
func (at place) fields(
	parent *Part, path string, fields []*decode.Field, get func(*decode.Field) decode.Value,
) []*Part {
	var parts, notAsked []*Part
	for _, f := range fields {
		switch v := get(f); v.State() {
		case decode.Absent:
		case decode.NotAsked:
			notAsked = append(notAsked, at.value(f.Name(), path+"."+f.Name(), v))
		default:
			parts = append(parts, at.value(f.Name(), path+"."+f.Name(), v))
		}
	}
	if parts == nil || notAsked == nil {
		return append(parts, notAsked...)
	}
	return append(parts, &Part{
		Name: "not asked", Style: render.Faint, Bytes: at.in, Start: parent.Start, End: parent.End,
		describe: fixed(render.Count(len(notAsked), "field")), expand: func() []*Part { return notAsked },
	})
}

func (at place) value(name, path string, v decode.Value) *Part {
	f := v.Field()
	part := &Part{Name: name, Path: path, Value: v, Bytes: at.in, Start: at.base + v.Offset()}
	part.End = part.Start + f.Width()
	if v.IsList() {
		part.End = part.Start + f.Count()*f.Width()
	}
	print := func(p *printer) { p.AddValue(v) }
	switch {
	case v.State() != decode.Present:
		part.Style = render.Faint
	case v.IsList():
		print = func(p *printer) { p.AddRuns(v) }
		part.expand = func() []*Part { return at.elements(path, v) }
	case f.Kind() == decode.KindGroup:
		part.expand = func() []*Part { return at.fields(part, path, f.Members(), v.Member) }
	case f.Kind() == decode.KindFlags && !f.IsSecret():
		part.expand = part.flags
	case f.IsPortMap():
		print = func(p *printer) { p.AddPorts(v) }
	case v.IsSaturated():
		part.Style = render.Warning
	}
	part.describe = at.outline.textOf(print)
	return part
}

func (at place) elements(path string, list decode.Value) []*Part {
	label, first := list.Numbering()
	parts := make([]*Part, list.Field().Count())
	for i := range parts {
		name := appendUint([]byte(strings.TrimLeft(label+" ", " ")), first+i)
		if label == "LID" {
			name = at.outline.printer.AppendLIDName(name, decode.LID(first+i))
		}
		element := path
		// A filter takes one subscript.
		if !strings.Contains(path, "[") {
			element = fmt.Sprintf("%s[%d]", path, first+i)
		}
		parts[i] = at.value(string(name), element, list.Index(i))
	}
	return parts
}

// flags returns a part for each of a field's named bits.
func (p *Part) flags() (parts []*Part) {
	for _, choice := range p.Value.Field().Choices() {
		flag := &Part{
			Name: choice.Words, Path: p.Path, Value: p.Value, Flag: choice.Code, Bytes: p.Bytes,
			Start: p.End - bits.Len64(choice.Code), End: p.End - bits.TrailingZeros64(choice.Code),
			describe: fixed("yes"),
		}
		if p.Value.Wire()&choice.Code == 0 {
			flag.describe = fixed("no")
			flag.Style = render.Faint
		}
		parts = append(parts, flag)
	}
	return parts
}
