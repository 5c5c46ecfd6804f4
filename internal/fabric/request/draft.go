package request

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
	"madsh/umad"
)

// maxMessage is the most bytes of a request that goes in segments.
const maxMessage = 1 << 20

// Draft is a request that has no destination yet, and knows which of its bits the user has set.
type Draft struct {
	umad.Request
	// pinned has a one for each such bit of the first MAD. Nothing overwrites those.
	pinned [decode.Size]byte
	// layouts are the class's headers at its usual versions, so that a forged version hides no field.
	layouts []*decode.Layout
	// short is the length of an RMPP message that does not fill its one MAD, or zero.
	short int
}

func newDraft(m decode.MAD) Draft {
	d := Draft{Request: umad.Request{MAD: slices.Clone(m), SL: PathSL}}
	d.layouts = decode.NewMAD(m.Class(), 0, 0, 0).Headers()
	if m.RMPP().Active && len(m) < decode.Size {
		d.short = len(m)
	}
	d.grow(decode.Size)
	return d
}

// FromBytes makes a draft of a whole message. What its headers hold counts as set by the user,
// and what they leave blank is filled in when it is sent.
func FromBytes(m decode.MAD) (Draft, error) {
	if len(m) < decode.HeaderSize || len(m) > maxMessage {
		return Draft{}, query.Refusef("a MAD has from %d to %d bytes, or up to %d with RMPP, not %d",
			decode.HeaderSize, decode.Size, maxMessage, len(m))
	}
	d := newDraft(m)
	blank := decode.NewMAD(m.Class(), 0, 0, 0)
	for _, layout := range d.layouts {
		if layout.Name() == rmppHeader && len(m) > decode.Size {
			continue
		}
		for _, f := range layout.Fields() {
			start := f.Offset() / 8
			end := (f.Offset() + f.Width() + 7) / 8
			if !bytes.Equal(d.MAD[start:end], blank[start:end]) {
				d.keep(layout, f)
			}
		}
	}
	if d.KeepRMPP && m.RMPP().Active && m.RMPP() == m.Segments()[0].RMPP() {
		d.KeepRMPP = false // it is the header that the kernel writes, and then a long answer arrives whole
	}
	return d, nil
}

const rmppHeader = "RMPPHeader"

func (d *Draft) grow(size int) {
	d.MAD = append(d.MAD, make([]byte, max(size-len(d.MAD), 0))...)
}

func (d *Draft) pin(offset, width int) {
	for bit := offset; bit < min(offset+width, 8*decode.Size); bit++ {
		d.pinned[bit/8] |= 0x80 >> (bit % 8)
	}
}

// keep protects a header's field from [Draft.Address] and from the client.
func (d *Draft) keep(layout *decode.Layout, f *decode.Field) {
	if f.Name() != "MgmtClass" {
		d.pin(f.Offset(), f.Width())
	}
	switch {
	case f.Name() == "TransactionID":
		d.KeepTID = true
	case f.IsSecret():
		d.KeepKey = true
	case layout.Name() == rmppHeader:
		d.KeepRMPP = true
	}
}

// isSet reports whether the user has set a header's field.
func (d *Draft) isSet(name string) bool {
	value, ok := d.headerField(name)
	return ok && d.pinned[value.Offset()/8] != 0
}

// ask sets a field's bit in an SA request's component mask, unless the user gave the mask.
func (d *Draft) ask(value decode.Value) {
	if d.layouts[len(d.layouts)-1].Field("ComponentMask") != nil && !d.isSet("ComponentMask") {
		d.MAD.SetComponentMask(d.MAD.ComponentMask() | value.Mask())
	}
}

func (d *Draft) setData(word string) error {
	data, err := text.ParseBytes(word)
	start := d.MAD.Class().DataOffset()
	room := len(decode.NewMAD(d.MAD.Class(), 0, 0, 0).Data())
	if slices.ContainsFunc(d.layouts, func(l *decode.Layout) bool { return l.Name() == rmppHeader }) {
		room = maxMessage - start
	}
	if err != nil || len(data) > room {
		return query.Refusef("data takes hex, two digits a byte, and at most %d bytes in this class", room)
	}
	d.MAD = d.MAD[:decode.Size]
	clear(d.MAD[start:min(start+room, decode.Size)])
	d.grow(start + len(data))
	copy(d.MAD[start:], data)
	d.pin(8*start, 8*room)
	return nil
}

func (d *Draft) headerField(name string) (decode.Value, bool) {
	if text.SameName(name, "TID") {
		name = "TransactionID"
	}
	for _, layout := range d.layouts {
		if f := layout.Field(name); f != nil {
			return layout.Over(d.MAD).Get(f), true
		}
	}
	return decode.Value{}, false
}

func (b Builder) setHeaders(ctx context.Context, d *Draft, terms []Term) error {
	hasTID := false
	for _, term := range terms {
		value, ok := d.headerField(term.Name)
		if !ok {
			return d.refuseHeader(term.Name)
		}
		f := value.Field()
		var err error
		if f.Name() == "InitialPath" || f.Name() == "ReturnPath" {
			err = d.setPath(value, term.Value)
		} else {
			err = b.Store(query.ForWrite(ctx), value, term.Value)
		}
		if err != nil {
			return err
		}
		hasTID = hasTID || f.Name() == "TransactionID"
		at := slices.IndexFunc(d.layouts, func(l *decode.Layout) bool { return l.Field(f.Name()) == f })
		d.keep(d.layouts[at], f)
		d.pin(f.Offset(), f.Width())
	}
	if hasTID && d.MAD.TID()>>32 != 0 && !d.MAD.IsResponse() {
		return query.Refusef("a request's TID takes 32 bits: the kernel writes the top half, to route the answer")
	}
	return nil
}

// setPath takes a route, as in 0,1,3. An InitialPath brings its hop count, unless the user gave one.
func (d *Draft) setPath(value decode.Value, word string) error {
	route, err := decode.ParseRoute(word)
	if err != nil {
		if value.Set(word) == nil {
			return nil
		}
		return query.Refusef("%s takes a route, such as 0,1,3, or its bytes in hex", value.Field().Name())
	}
	value.SetBytes(append([]byte{0}, route...))
	if count, _ := d.headerField("HopCount"); value.Field().Name() == "InitialPath" && !d.isSet("HopCount") {
		count.SetUint(uint64(len(route)))
		d.pin(count.Offset(), count.Field().Width())
	}
	return nil
}

func (d *Draft) refuseHeader(name string) error {
	switch name {
	case "OUI":
		return query.Refusef("only classes 0x30 to 0x4f carry an OUI")
	case "ComponentMask":
		return query.Refusef("only the SA's class has a component mask")
	}
	var names []string
	for _, layout := range d.layouts {
		names = append(names, FieldNames(layout)...)
	}
	advice := ""
	if d.MAD.Class() == decode.ClassSMP {
		advice = "; class=0x81 has the fields of a directed route"
	}
	return query.Refusef("the headers of class %s have no field %q, only %s%s",
		d.MAD.Class(), name, strings.Join(names, ", "), advice)
}

// Address gives the request its destination. An SMP is routed as the destination is, but for the fields that the
// user has set.
func (d Draft) Address(dest query.Dest) (umad.Request, error) {
	hasOwnPath := d.isSet("InitialPath")
	switch {
	case d.MAD.Class() != decode.ClassDirectedSMP:
	case dest.LID != 0 && !hasOwnPath && !d.isSet("DrSLID"):
		return d.Request, query.Refusef("class 0x81 needs a directed route as its target, such as 0,1; " +
			"class 1 goes to a LID")
	case hasOwnPath && len(dest.Route) > 0 && dest.LID == 0 && !slices.Equal(dest.Route, d.MAD.Route()):
		return d.Request, query.Refusef("the MAD has its own route, %s, and the target is %s: "+
			"give dr:0 as the target to keep it, or header.InitialPath= to change it", d.MAD.Route(), dest.Route)
	}
	addressed := dest.Request(slices.Clone(d.MAD))
	for i, mask := range d.pinned {
		addressed.MAD[i] = addressed.MAD[i]&^mask | d.MAD[i]&mask
	}
	req := d.Request
	req.MAD = addressed.MAD
	if d.short > 0 && !d.KeepRMPP && len(req.MAD) == decode.Size {
		req.MAD = req.MAD[:max(d.short, len(bytes.TrimRight(req.MAD, "\x00")))]
		req.MAD.SetRMPP(req.MAD.Segments()[0].RMPP())
	}
	req.To = addressed.To
	req.To.QP = d.To.QP
	req.Node = addressed.Node
	if req.SL == PathSL {
		req.SL = addressed.SL
	}
	return req, nil
}
