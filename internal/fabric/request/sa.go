package request

import (
	"context"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
)

var selectorWords = map[string]uint64{
	"exactly": decode.SelectExactly, "more than": decode.SelectMoreThan, "less than": decode.SelectLessThan,
}

// readMethods has the records that only a method of their own can fetch.
var readMethods = map[string]decode.Method{
	"MultiPathRecord": decode.MethodGetMulti,
	"TraceRecord":     decode.MethodGetTraceTable,
}

// SA makes a request to the SA with one condition for each term.
func (b Builder) SA(ctx context.Context, attr *decode.Attribute, method decode.Method, terms []Term) (query.SA, error) {
	isWrite := method == decode.MethodSet || method == decode.MethodDelete
	if special, ok := readMethods[attr.Name()]; ok && !isWrite {
		method = special
	}
	if method == decode.MethodGetTraceTable {
		attr = decode.MustAttribute(decode.ClassSA, "PathRecord")
	}
	q := query.NewSA(attr, method)
	for _, term := range terms {
		if err := b.addCondition(ctx, q, term, isWrite); err != nil {
			return q, err
		}
	}
	return q, nil
}

func (b Builder) addCondition(ctx context.Context, q query.SA, term Term, isWrite bool) error {
	if strings.EqualFold(term.Name, "mod") {
		modifier, err := term.number(32)
		q.MAD.SetModifier(uint32(modifier))
		return err
	}
	if layout := q.Attr.ModifierLayout(); layout != nil && layout.Field(term.Name) != nil {
		if term.Op != '=' {
			return query.Refusef("%s is a part of the modifier, so it takes only =", term.Name)
		}
		return b.Store(ctx, q.Attr.Modifier(q.MAD).Get(layout.Field(term.Name)), term.Value)
	}
	f, err := FindField(q.Attr, term.Name)
	if err != nil {
		return err
	}
	selector := f.Selector()
	switch {
	case f.Mask() == 0 && !isWrite:
		return query.Refusef("%s has no bit in the component mask of %s, so the SA cannot match on it: "+
			"`help %[2]s` shows the fields that have one", f.Name(), q.Attr.Name())
	case term.Op != '=' && selector == nil:
		return query.Refusef("%s has no selector, so it takes only =", f.Name())
	case strings.HasPrefix(term.Value, "="):
		return query.Refusef("the SA knows only more than, less than and exactly: use %s%c with the next value",
			f.Name(), term.Op)
	case selector != nil && q.MAD.ComponentMask()&f.Mask() != 0:
		return query.Refusef("%s is given twice, and a request has room for one condition on it", f.Name())
	}
	if selector != nil {
		code, amount := splitSelector(term)
		// A selector that has a term of its own is kept.
		if q.MAD.ComponentMask()&selector.Mask() == 0 {
			q.Field(selector).SetUint(code)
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
	value, err := f.In(q.Attr.Over(q.MAD[q.Attr.Start():]))
	if err != nil {
		return err
	}
	q.Ask(value)
	return b.Store(ctx, value, term.Value)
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
	for words, code := range selectorWords {
		if amount, found := strings.CutPrefix(term.Value, words); found {
			return code, strings.TrimSpace(amount)
		}
	}
	return decode.SelectExactly, term.Value
}

// Conditions says in words what a request asks for.
func (b Builder) Conditions(q query.SA) string {
	view := b.Reveal(q.Attr.View(q.MAD))
	var parts []string
	for _, f := range q.Attr.Leaves() {
		value := view.Get(f)
		if value.State() == decode.Present && !f.IsSelector() && (view.IsRequest() || !value.IsZero()) {
			parts = append(parts, f.Name()+" "+value.String())
		}
	}
	if len(parts) == 0 {
		return "any values"
	}
	return strings.Join(parts, ", ")
}
