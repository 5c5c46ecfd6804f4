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
	text   snippet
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

// whatQuickly is [Frame.what] for a MAD that is all of its message, and no table or refusal. It is false for others.
func (f *Frame) whatQuickly(p *Printer) bool {
	c, m := p.frames, f.MAD
	if c == nil || !c.usesStencils || f.Attribute == nil || len(m) != decode.Size || len(f.Message) != decode.Size ||
		&f.Message[0] != &m[0] || m.Status() != 0 || m.IsTable() || m.RMPP().Active {
		return false
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	header := uint64(binary.LittleEndian.Uint32(m)) | uint64(m.Modifier())<<32
	h := &c.headings[(header^uint64(m.AttrID())<<20)*goldenRatio>>(64-headingBits)]
	if h.attribute == f.Attribute && h.header == header {
		p.buf = h.text.appendTo(p.buf)
	} else {
		f.makeHeading(p, h, header)
	}
	if d, whole := h.content, (*wholeMAD)(m); d != nil && h.capabilities == f.Capabilities && h.showsKeys == f.Style.ShowKeys && d.fits(whole) &&
		(!d.isOfCounts || !h.plan.isIdle(m[f.Attribute.Start():])) {
		start := len(p.buf)
		if p.buf = d.appendTo(p.buf, p, whole); len(p.buf) > start {
			p.buf[start] = h.separator[0]
		}
	} else {
		f.makeContent(p, h)
	}
	return true
}

// makeHeading prints a heading the plain way, and keeps it.
func (f *Frame) makeHeading(p *Printer, h *heading, header uint64) {
	start, s := len(p.buf), phrases{p: p, separator: afterTitle}
	f.title(p, decode.RMPP{})
	f.modifier(&s)
	*h = heading{attribute: f.Attribute, header: header, text: h.text, separator: s.separator, plan: p.plan(f.Attribute.Layout)}
	h.text.set(p.buf[start:])
	if modifier := f.Attribute.ModifierLayout(); modifier != nil && slices.ContainsFunc(modifier.Fields(), mayShowName) {
		h.attribute = nil
	}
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
	h.capabilities, h.showsKeys = f.Capabilities, f.Style.ShowKeys
}
