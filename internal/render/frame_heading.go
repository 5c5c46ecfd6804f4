package render

import (
	"encoding/binary"
	"slices"

	"madsh/decode"
)

// heading is a frame's title and its modifier's phrases, which most frames share with many others.
type heading struct {
	attribute *decode.Attribute
	// header is the MAD's versions, class and method, then its modifier.
	header uint64
	// flags are its status and, unless its class uses that bit for something else, RMPP's Active flag.
	flags, flagsMask uint32
	text             [2]snippet
	// separator is what comes before the next phrase.
	separator string
	plan      *plan

	// content, if not nil, prints the rest for frames that have these capabilities and fit it.
	content      *directStencil
	capabilities *decode.Capabilities
	showsKeys    bool
}

const headingBits = 9

// noContent is for a request whose heading says all.
var noContent = new(directStencil)

// writeWhat is [Frame.what], with a short cut for a MAD that is all of its message, and no table or refusal.
func (f *Frame) writeWhat(w pen, p *Printer) pen {
	if len(f.MAD) != decode.Size || len(f.Message) != decode.Size || &f.Message[0] != &f.MAD[0] || f.Attribute == nil {
		p.keep(w)
		f.what(p)
		return p.pen()
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	m := (*wholeMAD)(f.MAD)
	header := uint64(binary.LittleEndian.Uint32(m[:])) | uint64(decode.MAD(m[:]).Modifier())<<32
	h := &p.frames.headings[(header^uint64(decode.MAD(m[:]).AttrID())<<20)*goldenRatio>>(64-headingBits)]
	if h.attribute != f.Attribute || h.header != header || h.flags != flagsOf(m)&h.flagsMask {
		p.keep(w)
		f.makeHeading(p, h, header)
		return p.pen()
	}
	w = w.snippet(&h.text[0])
	if h.text[1].size > 0 {
		w = w.snippet(&h.text[1])
	}
	d := h.content
	if d == nil || h.capabilities != f.Capabilities || h.showsKeys != f.Style.ShowKeys || !d.fits(m) ||
		d.isOfCounts && h.plan.isIdle(m[f.Attribute.Start():]) {
		p.keep(w)
		f.makeContent(p, h)
		return p.pen()
	}
	end := d.write(w, p, m)
	w.sheet[w.at] = h.separator[0]
	return end
}

const statusFlags, rmppActiveFlag = 0xffff, 1 << 16

func flagsOf(m *wholeMAD) uint32 {
	const statusAt, rmppFlagsAt = 4, 26
	return uint32(binary.LittleEndian.Uint16(m[statusAt:])) | uint32(m[rmppFlagsAt])<<16
}

// makeHeading is [Frame.what], and keeps a heading if the frame has one.
func (f *Frame) makeHeading(p *Printer, h *heading, header uint64) {
	m := f.MAD
	if m.Status() != 0 || m.IsTable() || m.RMPP().Active {
		f.what(p)
		return
	}
	start := len(p.buf)
	s := phrases{p: p, separator: afterTitle}
	f.title(p, decode.RMPP{})
	f.modifier(&s)
	*h = heading{attribute: f.Attribute, header: header, flagsMask: statusFlags, separator: s.separator, plan: p.plan(f.Attribute.Layout)}
	if class := m.Class(); !class.IsSMP() && class != decode.ClassPMA && class != decode.ClassCM {
		h.flagsMask |= rmppActiveFlag
	}
	h.flags = flagsOf((*wholeMAD)(m)) & h.flagsMask
	rest := h.text[1].set(h.text[0].set(p.buf[start:]))
	modifier := f.Attribute.ModifierLayout()
	if len(rest) > 0 || modifier != nil && slices.ContainsFunc(modifier.Fields(), mayShowName) {
		h.attribute = nil
	}
	f.makeContent(p, h)
}

// makeContent prints what follows a heading, and keeps a quicker way to it if there is one.
func (f *Frame) makeContent(p *Printer, h *heading) {
	p.frames.latest = nil
	f.content(&phrases{p: p, separator: h.separator})
	switch s := p.frames.latest; {
	case s != nil && h.plan.service == nil:
		h.content = s.direct(f.Attribute, (*wholeMAD)(f.MAD))
	case carriesNothing(f.MAD.Method()) && len(h.plan.selects) == 0 && !f.Attribute.View(f.MAD).IsRequest():
		h.content = noContent
	default:
		return
	}
	h.capabilities = f.Capabilities
	h.showsKeys = f.Style.ShowKeys
}
