package render

import (
	"encoding/binary"
	"slices"

	"madsh/decode"
	"madsh/internal/stencilhook"
)

// heading is a frame's title and its modifier's phrases, which most frames share with many others.
type heading struct {
	attribute *decode.Attribute
	// header is the MAD's versions, class and method, then its modifier.
	header uint64
	text   []byte
	// separator is what comes before the next phrase.
	separator string
	plan      *plan
	// content is the stencil that last printed what follows, if that was all of it.
	content *stencil
	// isAll says that nothing follows, whatever the MAD holds.
	isAll bool
}

const headingBits = 9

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
		p.buf = append(p.buf, h.text...)
	} else {
		f.makeHeading(p, h, header)
	}
	if h.isAll {
		return true
	}
	c.view = f.Attribute.View(m)
	f.apply(&c.view)
	if s := h.content; s != nil && s.key.shape == stencilhook.ShapeOf(&c.view) && !h.plan.isIdle(c.view.Bytes()) {
		start := len(p.buf)
		if s.print(p, &c.view); len(p.buf) > start {
			p.buf[start] = h.separator[0]
		}
		return true
	}
	c.latest = nil
	if f.content(&phrases{p: p, separator: h.separator}); c.latest != nil && h.plan.service == nil {
		h.content = c.latest
	}
	return true
}

// makeHeading prints a heading the plain way, and keeps it.
func (f *Frame) makeHeading(p *Printer, h *heading, header uint64) {
	start, s := len(p.buf), phrases{p: p, separator: afterTitle}
	f.title(p, decode.RMPP{})
	f.modifier(&s)
	plan := p.plan(f.Attribute.Layout)
	*h = heading{attribute: f.Attribute, header: header, text: append(h.text[:0], p.buf[start:]...), separator: s.separator, plan: plan}
	h.isAll = carriesNothing(f.MAD.Method()) && len(plan.selects) == 0 && !f.Attribute.View(f.MAD).IsRequest()
	if modifier := f.Attribute.ModifierLayout(); modifier != nil && slices.ContainsFunc(modifier.Fields(), mayShowName) {
		h.attribute = nil
	}
}
