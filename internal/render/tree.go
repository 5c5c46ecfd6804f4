package render

import (
	"bytes"
	"madsh/decode"
)

const (
	indentStep = 2
	foldWidth  = 100
	// positionWidth fits the label of a list's element, such as "LID 1024 (node-0042 HCA-1)".
	positionWidth = 26
)

// Tree prints a view's fields one a line, aligned, from a column. Fields that
// a request did not ask about are left out, and a selector stands in the words
// of its field. With fold, zero and unsupported fields are only listed by name.
func (p *Printer) Tree(view decode.View, indent int, fold bool) {
	p.endTable()
	t := tree{p: p, fold: fold, column: indent + nameWidth(view.Fields()) + 2}
	t.fields(view.Fields(), view.Get, indent)
}

func nameWidth(fields []*decode.Field) int {
	width := 0
	for _, f := range fields {
		if !f.IsSelector() {
			width = max(width, len(f.Name()))
		}
		if f.Count() > 0 {
			width = max(width, indentStep+positionWidth)
		} else if f.Kind() == decode.KindGroup {
			width = max(width, indentStep+nameWidth(f.Members()))
		}
	}
	return width
}

type tree struct {
	p      *Printer
	fold   bool
	column int
	// gutter, if not nil, starts each line with its field's place and bytes.
	gutter *gutter
}

func (t *tree) fields(fields []*decode.Field, get func(*decode.Field) decode.Value, indent int) {
	var zero, unsupported []string
	for i, f := range fields {
		v := get(f)
		switch state := v.State(); {
		case t.leavesOut(fields, i, state, get):
		case t.fold && state == decode.Unsupported:
			unsupported = append(unsupported, f.Name())
		case t.fold && state == decode.Present && isDullZero(v):
			zero = append(zero, f.Name())
		default:
			t.field(v, state, indent)
		}
	}
	t.folded("zero", zero, indent)
	t.folded("unsupported", unsupported, indent)
}

// leavesOut reports whether one of the fields has no line of its own.
func (t *tree) leavesOut(fields []*decode.Field, i int, state decode.State, get func(*decode.Field) decode.Value) bool {
	return state == decode.Absent ||
		t.gutter == nil && (state == decode.NotAsked || fields[i].IsSelector() && get(fields[i+1]).State() == decode.Present)
}

func (t *tree) field(v decode.Value, state decode.State, indent int) {
	switch f := v.Field(); {
	case state == decode.Present && v.IsList():
		t.heading(f.Name(), indent)
		t.list(v, indent+indentStep)
	case state == decode.Present && f.Kind() == decode.KindGroup:
		t.heading(f.Name(), indent)
		t.fields(f.Members(), v.Member, indent+indentStep)
	default:
		t.gutter.field(t.p, v, v)
		t.label(f.Name(), indent)
		t.p.appendValue(v)
		t.p.endLine()
	}
}

// isDullZero reports whether a value is a zero that says nothing more in words.
func isDullZero(v decode.Value) bool {
	f := v.Field()
	if f.IsSecret() || !v.IsZero() || f.IsBrief() && f.Kind() != decode.KindCounter {
		return false
	}
	if v.IsList() || f.Kind() == decode.KindCounter {
		return true
	}
	words := v.AppendWords(nil)
	return len(words) == 0 || string(words) == "no" || bytes.HasPrefix(words, []byte("0 "))
}

func (t *tree) heading(name string, indent int) {
	t.gutter.blank(t.p)
	t.p.buf = append(appendSpaces(t.p.buf, indent), name...)
	t.p.endLine()
}

func (t *tree) label(name string, indent int) {
	start := len(t.p.buf) + indent
	t.p.buf = appendSpaces(t.p.buf, max(t.column, indent+len(name)+2))
	copy(t.p.buf[start:], name)
}

// list prints a list's elements, a run of equal ones on one line.
func (t *tree) list(v decode.Value, indent int) {
	label, first := v.Numbering()
	isByLID := label == "LID"
	all := t.p.elementsOf(&v)
	for i, count := 0, v.Field().Count(); i < count; {
		end := all.runEnd(i)
		if t.gutter != nil {
			t.gutter.field(t.p, v.Index(i), v.Index(end-1))
		}
		b := append(appendSpaces(t.p.buf, indent), label...)
		if label != "" {
			b = append(b, ' ')
		}
		b = appendPositions(b, first+i, first+end-1)
		if isByLID && end == i+1 {
			b = t.p.appendLIDName(b, decode.LID(first+i))
		}
		t.p.buf = appendSpaces(b, max(t.column-(len(b)-len(t.p.buf)), 2))
		all.print(t.p, i)
		t.p.endLine()
		i = end
	}
}

func (t *tree) folded(what string, fields []string, indent int) {
	for len(fields) > 0 {
		t.p.open(Faint)
		start := len(t.p.buf)
		t.label(what, indent)
		for first := true; len(fields) > 0 && (first || len(t.p.buf)-start+len(fields[0]) < foldWidth); first = false {
			t.p.buf = append(append(t.p.buf, fields[0]...), ", "...)
			fields = fields[1:]
		}
		t.p.buf = t.p.buf[:len(t.p.buf)-1]
		if len(fields) == 0 {
			t.p.buf = t.p.buf[:len(t.p.buf)-1]
		}
		t.p.close(Faint)
		t.p.endLine()
		what = ""
	}
}

// appendValue appends a value for people, a group's members on one line.
func (p *Printer) appendValue(v decode.Value) {
	f := v.Field()
	if f.Kind() == decode.KindGroup && !v.IsList() && v.State() == decode.Present {
		for i, member := range f.Members() {
			if i > 0 {
				p.buf = append(p.buf, ", "...)
			}
			p.buf = append(append(p.buf, member.Name()...), ' ')
			p.appendValue(v.Member(member))
		}
		return
	}
	if p.Color && v.IsSaturated() {
		p.open(Warning)
		defer p.close(Warning)
	}
	p.buf = p.appendNamed(p.buf, v)
}

// appendNamed appends a value's text, and a LID's name.
func (p *Printer) appendNamed(b []byte, v decode.Value) []byte {
	b = v.AppendText(b)
	if v.Field().Kind() == decode.KindLID && !v.IsList() {
		return p.appendLIDName(b, decode.LID(v.Uint()))
	}
	return b
}
