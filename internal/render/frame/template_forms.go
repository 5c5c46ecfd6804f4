package frame

import (
	"net/netip"
	"slices"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

// record prints the builder's record just as it is printed without a template, and marks the holes.
func (b *builder) record() {
	plan := planFor(b.view.Layout())
	switch fields := b.view.Fields(); b.key.form {
	case formFields:
		b.wireMembers(fields)
	case formMeaning:
		for _, f := range fields {
			b.meaningMember(f)
		}
	case formTree:
		b.tree(&render.Tree{Printer: b.p.Printer, Column: b.key.column}, fields, 2*render.Indent)
	case formBrief:
		for _, f := range plan.brief {
			if f.Kind() == decode.KindCounter && f.Count() == 0 {
				b.hole(f, b.counterFiller(f))
			} else {
				b.phrase(f)
			}
		}
		if link := plan.link; link != nil {
			b.holeOver(link.state, func(p *printer, view *decode.View, _ *decode.Field) {
				(&phrases{p: p, separator: comma}).link(*view, link)
			}, slices.Concat([]*decode.Field{link.state}, link.width, link.speeds))
		}
	case formComponents:
		for i, f := range plan.components {
			if plan.isShown(i, b.view.ComponentMask()) {
				b.phrase(f)
			}
		}
	case formSelects:
		for _, f := range plan.selects {
			b.phrase(f)
		}
	}
}

func (b *builder) wireMembers(fields []*decode.Field) {
	for _, f := range fields {
		v := b.view.Get(f)
		if !isCacheable(f) {
			b.alwaysFill(f, func(p *printer, view *decode.View, f *decode.Field) {
				p.Buf = render.AppendWireMember(p.Buf, view.Get(f))
			})
			continue
		}
		if !v.IsOnWire() {
			continue
		}
		b.p.Buf = render.AppendFieldKey(b.p.Buf, f)
		switch isSingle := !v.IsList() && !f.IsSecret(); {
		case isSingle && f.Kind() == decode.KindGroup:
			b.fixed("{")
			b.wireMembers(f.Members())
			b.p.Buf = text.CloseJSON(b.p.Buf, '}')
		case isSingle && f.Kind() <= decode.KindLID:
			b.hole(f, fillDecimal)
		case isSingle && (f.Kind() == decode.KindGUID || f.Kind() == decode.KindID):
			b.fixed(`"`)
			b.hole(f, fillHex)
			b.fixed(`"`)
		case isSingle && b.hasGID(f):
			b.fixed(`"`)
			b.hole(f, fillGID)
			b.fixed(`"`)
		default:
			b.hole(f, func(p *printer, view *decode.View, f *decode.Field) {
				p.Buf = view.Get(f).AppendJSON(p.Buf)
			})
		}
		b.fixed(",")
	}
}

// meaningMember watches only the fields that can have words. A group of GUIDs and one type is then seldom filled.
func (b *builder) meaningMember(f *decode.Field) {
	if !isCacheable(f) {
		b.alwaysFill(f, fillMeaning)
		return
	}
	b.holeOver(f, fillMeaning, slices.DeleteFunc(leaves([]*decode.Field{f}), isWordless))
}

// isWordless reports whether a field has no words but its state's.
func isWordless(f *decode.Field) bool {
	return f.Kind() != decode.KindGroup && f.Kind() != decode.KindFlags && len(f.Choices()) == 0 &&
		f.Rules().Formula.Name == ""
}

// hasGID reports whether the field is one GID, which [fillGID] can print.
func (b *builder) hasGID(f *decode.Field) bool {
	return f.Kind() == decode.KindGID && f.Count() == 0 && !f.IsSecret() &&
		f.Width() == 128 && f.Offset()%8 == 0 && b.view.Get(f).State() == decode.Present
}

// isLID reports whether the field is one LID, which is printed with a name that may change, and has no words.
func isLID(f *decode.Field) bool {
	return f.Kind() == decode.KindLID && f.Count() == 0 && !f.IsSecret() && f.Width() <= 16 &&
		len(f.Choices()) == 0
}

// mayShowName reports whether a field's text may hold a node's name, or a position that its own bits do not give.
func mayShowName(f *decode.Field) bool {
	return f.Kind() == decode.KindLID || f.Count() > 0 || f.Kind() == decode.KindGroup
}

func (b *builder) tree(t *render.Tree, fields []*decode.Field, indent int) {
	for i, f := range fields {
		state := b.view.Get(f).State()
		isPlainGroup := f.Kind() == decode.KindGroup && len(f.Members()) > 0 && isCacheable(f.Members()[0])
		switch {
		case isPlainGroup && state == decode.Present:
			t.Heading(f.Name(), indent)
			b.tree(t, f.Members(), indent+render.Indent)
		case !isCacheable(f) || f.IsSelector() && !isCacheable(fields[i+1]) || mayShowName(f) && !isLID(f):
			b.alwaysFill(f, func(_ *printer, view *decode.View, f *decode.Field) {
				v := view.Get(f)
				if !t.Omits(fields, i, v.State(), view.Get) {
					t.Field(v, v.State(), indent)
				}
			})
		case !t.Omits(fields, i, state, b.view.Get):
			t.Label(f.Name(), indent)
			switch {
			case isLID(f) && state == decode.Present:
				b.alwaysFill(f, fillLID)
			case b.hasGID(f):
				b.hole(f, fillGID)
			case state == decode.Present && (f.Kind() == decode.KindGUID || !b.p.Color) && f.Kind() != decode.KindLID:
				b.hole(f, textFiller(f))
			case f.Kind() != decode.KindLID && !b.p.Color:
				b.hole(f, fillText)
			default:
				b.hole(f, func(p *printer, view *decode.View, f *decode.Field) { p.AddValue(view.Get(f)) })
			}
			b.fixed("\n")
		}
	}
}

// phrase prints a field's phrase, after a comma, if the field is present.
func (b *builder) phrase(f *decode.Field) {
	switch {
	case !isCacheable(f) || mayShowName(f) && !isLID(f):
		b.alwaysFill(f, fillPhrase)
	case b.view.Get(f).State() == decode.Present:
		b.fixed(comma + f.Name() + " ")
		switch {
		case isLID(f):
			b.alwaysFill(f, fillShortLID)
		case b.hasGID(f):
			b.hole(f, fillGID)
		case f.Kind() <= decode.KindEnum && !b.p.Color || f.Kind() == decode.KindGUID:
			b.hole(f, textFiller(f))
		default:
			b.hole(f, func(p *printer, view *decode.View, f *decode.Field) { p.addBriefly(view.Get(f)) })
		}
	}
}

func fillPhrase(p *printer, view *decode.View, f *decode.Field) {
	if v := view.Get(f); v.State() == decode.Present {
		(&phrases{p: p, separator: comma}).field(v)
	}
}

// counterFiller returns a filler that prints a counter's phrase unless it is zero.
func (b *builder) counterFiller(f *decode.Field) filler {
	isPlain := isCacheable(f) && f.IsPlainNumber() && b.view.Get(f).State() == decode.Present && !b.p.Color
	label := comma + f.Name() + " "
	return func(p *printer, view *decode.View, f *decode.Field) {
		switch n, _ := f.Uint(view.Bytes()); {
		case n == 0:
		case isPlain:
			p.Buf = f.AppendNumber(append(p.Buf, label...), n)
		default:
			fillPhrase(p, view, f)
		}
	}
}

func fillMeaning(p *printer, view *decode.View, f *decode.Field) {
	p.Buf = render.AppendMeaningMember(p.Buf, view.Get(f))
}

func fillText(p *printer, view *decode.View, f *decode.Field) { p.Buf = view.Get(f).AppendText(p.Buf) }

// textFiller returns [fillText], or a faster equivalent, for a field that is present.
func textFiller(f *decode.Field) filler {
	if !f.IsPlainNumber() {
		return fillText
	}
	return func(p *printer, view *decode.View, f *decode.Field) {
		n, _ := f.Uint(view.Bytes())
		p.Buf = f.AppendNumber(p.Buf, n)
	}
}

func fillDecimal(p *printer, view *decode.View, f *decode.Field) {
	n, _ := f.Uint(view.Bytes())
	p.Buf = appendUint(p.Buf, n)
}

func fillHex(p *printer, view *decode.View, f *decode.Field) {
	n, _ := f.Uint(view.Bytes())
	p.Buf = appendHex(p.Buf, n, (f.Width()+3)/4)
}

func fillGID(p *printer, view *decode.View, f *decode.Field) {
	p.Buf = netip.AddrFrom16([16]byte(view.Bytes()[f.Offset()/8:])).AppendTo(p.Buf)
}

func fillLID(p *printer, view *decode.View, f *decode.Field) {
	n, _ := f.Uint(view.Bytes())
	if lid := decode.LID(n); lid.IsUnicast() {
		p.Buf = p.AppendLIDName(appendUint(p.Buf, lid), lid)
	} else {
		p.Buf = p.appendLID(p.Buf, lid)
	}
}

func fillShortLID(p *printer, view *decode.View, f *decode.Field) {
	lid, _ := f.Uint(view.Bytes())
	p.Buf = p.appendLID(p.Buf, decode.LID(lid))
}
