package render

import (
	"slices"

	"madsh/decode"
	"madsh/internal/digits"
	"madsh/internal/stencilhook"
)

// form prints the cutter's record as the plain way would, and says where the holes are.
func (c *cutter) form(plan *plan) {
	switch fields := c.view.Fields(); c.key.form {
	case formFields:
		c.wireMembers(fields)
	case formMeaning:
		for _, f := range fields {
			if kind := f.Kind(); isSteady(f) && len(f.Choices()) == 0 && (kind == decode.KindLID || kind == decode.KindGUID || kind == decode.KindGID) {
				fillMeaning(c.p, c.view, f) // these have no words but their state's
			} else {
				c.hole(f, fillMeaning)
			}
		}
	case formTree:
		c.tree(&tree{p: c.p, column: c.key.column}, fields, 2*indentStep)
	case formBrief:
		for _, f := range plan.brief {
			switch {
			case f.Kind() != decode.KindCounter || f.Count() > 0:
				c.phrase(f)
			case isSteady(f) && c.view.Get(f).State() == decode.Present && !c.p.Color:
				c.hole(f, fillPhraseUnlessZero)
				c.quicken(quickCount, comma+f.Name()+" ")
			default:
				c.hole(f, fillPhraseUnlessZero)
			}
		}
		if link := plan.link; link != nil {
			c.hole(link.state, func(p *Printer, view *decode.View, _ *decode.Field) {
				(&phrases{p: p, separator: comma}).link(*view, link)
			}, slices.Concat(link.width, link.speeds)...)
		}
	case formComponents:
		for i, f := range plan.components {
			if plan.isShown(i, c.p.frames.mask) {
				c.phrase(f)
			}
		}
	case formSelects:
		for _, f := range plan.selects {
			c.phrase(f)
		}
	}
}

func (c *cutter) wireMembers(fields []*decode.Field) {
	for _, f := range fields {
		v := c.view.Get(f)
		if !isSteady(f) {
			c.open(f, func(p *Printer, view *decode.View, f *decode.Field) {
				p.buf = appendWireMember(p.buf, view.Get(f), len(view.Bytes())*8)
			})
			continue
		}
		if !OnWire(v, len(c.view.Bytes())*8) {
			continue
		}
		c.p.buf = appendFieldKey(c.p.buf, f)
		switch isBare := !v.IsList() && !f.IsSecret(); {
		case isBare && f.Kind() == decode.KindGroup:
			c.fixed("{")
			c.wireMembers(f.Members())
			c.p.buf = closeJSON(c.p.buf, '}')
		case isBare && f.Kind() <= decode.KindLID:
			c.hole(f, fillDecimal)
		case isBare && (f.Kind() == decode.KindGUID || f.Kind() == decode.KindID):
			c.fixed(`"`)
			c.hole(f, fillHex)
			c.fixed(`"`)
		case isBare && c.hasGID(f):
			c.fixed(`"`)
			c.hole(f, fillGID)
			c.fixed(`"`)
		default:
			c.hole(f, func(p *Printer, view *decode.View, f *decode.Field) {
				p.buf = appendWireValue(p.buf, view.Get(f), len(view.Bytes())*8)
			})
		}
		c.fixed(",")
	}
}

// hasGID reports whether the field is one GID, which [fillGID] can print.
func (c *cutter) hasGID(f *decode.Field) bool {
	return f.Kind() == decode.KindGID && f.Count() == 0 && !f.IsSecret() && f.Width() == 128 && f.Offset()%8 == 0 &&
		c.view.Get(f).State() == decode.Present
}

// isLID reports whether the field is one LID, which is printed with a name that may change, and has no words.
func isLID(f *decode.Field) bool {
	return f.Kind() == decode.KindLID && f.Count() == 0 && !f.IsSecret() && f.Width() <= 16 && len(f.Choices()) == 0
}

// mayShowName reports whether a field's text may hold a node's name, or a position that its own bits do not give.
func mayShowName(f *decode.Field) bool {
	return f.Kind() == decode.KindLID || f.Count() > 0 || f.Kind() == decode.KindGroup
}

func (c *cutter) tree(t *tree, fields []*decode.Field, indent int) {
	for i, f := range fields {
		state := c.view.Get(f).State()
		isPlainGroup := f.Kind() == decode.KindGroup && len(f.Members()) > 0 && isSteady(f.Members()[0])
		switch {
		case isPlainGroup && state == decode.Present:
			t.heading(f.Name(), indent)
			c.tree(t, f.Members(), indent+indentStep)
		case !isSteady(f) || f.IsSelector() && !isSteady(fields[i+1]) || mayShowName(f) && !isLID(f):
			column := t.column
			c.open(f, func(p *Printer, view *decode.View, f *decode.Field) {
				v := view.Get(f)
				if t, state := (tree{p: p, column: column}), v.State(); !t.leavesOut(fields, i, state, view.Get) {
					t.field(v, state, indent)
				}
			})
		case !t.leavesOut(fields, i, state, c.view.Get):
			switch t.label(f.Name(), indent); {
			case isLID(f) && state == decode.Present:
				c.open(f, fillLID)
			case c.hasGID(f):
				c.hole(f, fillGID)
			case state == decode.Present && (f.Kind() == decode.KindGUID || !c.p.Color) && f.Kind() != decode.KindLID:
				c.hole(f, textFiller(f))
			case f.Kind() != decode.KindLID && !c.p.Color:
				c.hole(f, fillText)
			default:
				c.hole(f, func(p *Printer, view *decode.View, f *decode.Field) { p.appendValue(view.Get(f)) })
			}
			c.fixed("\n")
		}
	}
}

// phrase prints a field's phrase, after a comma, if the field is present.
func (c *cutter) phrase(f *decode.Field) {
	switch {
	case !isSteady(f) || mayShowName(f) && !isLID(f):
		c.open(f, fillPhrase)
	case c.view.Get(f).State() == decode.Present:
		switch c.fixed(comma + f.Name() + " "); {
		case isLID(f):
			c.open(f, fillShortLID)
			c.quicken(quickLID, "")
		case c.hasGID(f):
			c.hole(f, fillGID)
			c.quicken(quickGID, "")
		case f.Kind() <= decode.KindEnum && !c.p.Color || f.Kind() == decode.KindGUID:
			c.hole(f, textFiller(f))
			c.quicken(quickNumber, "")
		default:
			c.hole(f, func(p *Printer, view *decode.View, f *decode.Field) { p.appendBriefly(view.Get(f)) })
		}
	}
}

func fillPhrase(p *Printer, view *decode.View, f *decode.Field) {
	if v := view.Get(f); v.State() == decode.Present {
		(&phrases{p: p, separator: comma}).field(v)
	}
}

func fillPhraseUnlessZero(p *Printer, view *decode.View, f *decode.Field) {
	if !view.Get(f).IsZero() {
		fillPhrase(p, view, f)
	}
}

func fillMeaning(p *Printer, view *decode.View, f *decode.Field) {
	p.buf = appendMeaningMember(p.buf, view.Get(f))
}

func fillText(p *Printer, view *decode.View, f *decode.Field) { p.buf = view.Get(f).AppendText(p.buf) }

// textFiller returns [fillText], or a quicker way to the same for a field that is present.
func textFiller(f *decode.Field) filler {
	text := stencilhook.NumberText(f)
	if text == nil {
		return fillText
	}
	return func(p *Printer, view *decode.View, f *decode.Field) {
		n, _ := f.Uint(view.Bytes())
		p.buf = text(p.buf, n)
	}
}

func fillDecimal(p *Printer, view *decode.View, f *decode.Field) {
	n, _ := f.Uint(view.Bytes())
	p.buf = digits.Decimal(p.buf, n)
}

func fillHex(p *Printer, view *decode.View, f *decode.Field) {
	n, _ := f.Uint(view.Bytes())
	p.buf = appendHex(p.buf, n, (f.Width()+3)/4)
}

func fillGID(p *Printer, view *decode.View, f *decode.Field) {
	p.buf = digits.IPv6(p.buf, (*[16]byte)(view.Bytes()[f.Offset()/8:]))
}

func fillLID(p *Printer, view *decode.View, f *decode.Field) {
	if lid, _ := f.Uint(view.Bytes()); lid == 0 {
		p.buf = append(p.buf, '0')
	} else if !p.namedLID(decode.LID(lid)).isCut {
		p.buf = p.appendLID(p.buf, decode.LID(lid))
	} else {
		p.appendValue(view.Get(f))
	}
}

func fillShortLID(p *Printer, view *decode.View, f *decode.Field) {
	lid, _ := f.Uint(view.Bytes())
	p.buf = p.appendLID(p.buf, decode.LID(lid))
}
