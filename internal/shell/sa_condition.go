package shell

import (
	"context"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
)

var selectorWords = []struct {
	words string
	code  uint64
}{{"exactly", decode.SelectExactly}, {"more than", decode.SelectMoreThan}, {"less than", decode.SelectLessThan}}

func (c *Call) addCondition(ctx context.Context, q query.SA, term Term, isWrite bool) error {
	if strings.EqualFold(term.Name, "mod") {
		modifier, err := termNumber(term, 32)
		q.MAD.SetModifier(uint32(modifier))
		return err
	}
	if layout := q.Attr.ModifierLayout(); layout != nil && layout.Field(term.Name) != nil {
		if term.Op != '=' {
			return Usagef("%s is a part of the modifier, so it takes only =", term.Name)
		}
		return c.store(ctx, q.Attr.Modifier(q.MAD).Get(layout.Field(term.Name)), term.Value)
	}
	f, err := findField(q.Attr, term.Name)
	if err != nil {
		return err
	}
	selector := f.Selector()
	switch {
	case f.Mask() == 0 && !isWrite:
		return Usagef("%s has no bit in the component mask of %s, so the SA cannot match on it: `help %[2]s` shows the fields that have one", f.Name(), q.Attr.Name())
	case term.Op != '=' && selector == nil:
		return Usagef("%s has no selector, so it takes only =", f.Name())
	case strings.HasPrefix(term.Value, "="):
		return Usagef("the SA knows only more than, less than and exactly: use %s%c with the next value", f.Name(), term.Op)
	case selector != nil && q.MAD.ComponentMask()&f.Mask() != 0:
		return Usagef("%s is given twice, and a request has room for one condition on it", f.Name())
	}
	if selector != nil {
		code, amount := splitSelector(term)
		// A selector that was named by itself stands.
		if q.MAD.ComponentMask()&selector.Mask() == 0 {
			q.Where(selector, code)
		}
		term.Value = amount
		if code == decode.SelectBest {
			q.Field(f.Field)
			return nil
		}
	}
	if !isWrite {
		q.Imply(f.Field)
	}
	value, err := f.in(q.Attr.Over(q.MAD[q.Attr.Start():]))
	if err != nil {
		return err
	}
	q.Ask(value)
	return c.store(ctx, value, term.Value)
}

// splitSelector reads the selector from a term's operator, or from the words
// that madsh prints, as in MTU="more than 1024 bytes".
func splitSelector(term Term) (code uint64, amount string) {
	switch {
	case term.Op == '>':
		return decode.SelectMoreThan, term.Value
	case term.Op == '<':
		return decode.SelectLessThan, term.Value
	case text.SameName(term.Value, "best") || text.SameName(term.Value, "best available"):
		return decode.SelectBest, ""
	}
	for _, s := range selectorWords {
		if amount, found := strings.CutPrefix(term.Value, s.words); found {
			return s.code, strings.TrimSpace(amount)
		}
	}
	return decode.SelectExactly, term.Value
}

// conditions says in words what a request asks for.
func (c *Call) conditions(q query.SA) string {
	view := c.Reveal(q.Attr.View(q.MAD))
	var parts []string
	for _, f := range q.Attr.Leaves() {
		if value := view.Get(f); value.State() == decode.Present && !f.IsSelector() && (view.IsRequest() || !value.IsZero()) {
			parts = append(parts, f.Name()+" "+value.String())
		}
	}
	if len(parts) == 0 {
		return "any values"
	}
	return strings.Join(parts, ", ")
}
