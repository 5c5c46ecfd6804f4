package render

import (
	"bytes"

	"madsh/decode"
)

const (
	// Indent is the spaces that each level of a tree adds.
	Indent    = 2
	foldWidth = 100
	// positionWidth fits the label of a list's element, such as "LID 1024 (node-0042 HCA-1)".
	positionWidth = 26
)

// Tree prints a view's fields one a line, aligned, from a column. Fields that
// a request did not ask about are left out, and a selector stands in the words
// of its field. With fold, zero and unsupported fields are only listed by name.
func (p *Printer) Tree(view decode.View, indent int, fold bool) {
	p.EndTable()
	t := Tree{Printer: p, fold: fold, Column: indent + NameWidth(view.Fields()) + 2}
	t.Fields(view.Fields(), view.Get, indent)
}

// NameWidth returns the width of the widest label that some fields have in a tree.
func NameWidth(fields []*decode.Field) int {
	width := 0
	for _, f := range fields {
		if !f.IsSelector() {
			width = max(width, len(f.Name()))
		}
		if f.Count() > 0 {
			width = max(width, Indent+positionWidth)
		} else if f.Kind() == decode.KindGroup {
			width = max(width, Indent+NameWidth(f.Members()))
		}
	}
	return width
}

// Tree prints fields one a line, with their values in a column.
type Tree struct {
	Printer *Printer
	Column  int
	// Gutter, if not nil, starts each line.
	Gutter Gutter
	fold   bool
}

// Gutter prints the left margin of a [Tree], such as each field's offset and bytes.
type Gutter interface {
	// Field prints the margin of a field, or of a list's elements from first to last.
	Field(first, last decode.Value)
	// Blank prints the margin of a line that has no value.
	Blank()
}

// Fields prints fields, whose values get returns.
func (t *Tree) Fields(fields []*decode.Field, get func(*decode.Field) decode.Value, indent int) {
	var zero, unsupported []string
	for i, f := range fields {
		v := get(f)
		switch state := v.State(); {
		case t.Omits(fields, i, state, get):
		case t.fold && state == decode.Unsupported:
			unsupported = append(unsupported, f.Name())
		case t.fold && state == decode.Present && isPlainZero(v):
			zero = append(zero, f.Name())
		default:
			t.Field(v, state, indent)
		}
	}
	t.folded("zero", zero, indent)
	t.folded("unsupported", unsupported, indent)
}

// Omits reports whether one of the fields has no line of its own.
func (t *Tree) Omits(fields []*decode.Field, i int, state decode.State, get func(*decode.Field) decode.Value) bool {
	if t.Gutter != nil {
		return state == decode.Absent
	}
	return state == decode.Absent || state == decode.NotAsked ||
		fields[i].IsSelector() && get(fields[i+1]).State() == decode.Present
}

// Field prints a value, on several lines if it is a list or a group.
func (t *Tree) Field(v decode.Value, state decode.State, indent int) {
	switch f := v.Field(); {
	case state == decode.Present && v.IsList():
		t.Heading(f.Name(), indent)
		t.list(v, indent+Indent)
	case state == decode.Present && f.Kind() == decode.KindGroup:
		t.Heading(f.Name(), indent)
		t.Fields(f.Members(), v.Member, indent+Indent)
	default:
		if t.Gutter != nil {
			t.Gutter.Field(v, v)
		}
		t.Label(f.Name(), indent)
		t.Printer.AddValue(v)
		t.Printer.EndLine()
	}
}

// isPlainZero reports whether a value is a zero that says nothing more in words.
func isPlainZero(v decode.Value) bool {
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

// Heading prints a name on a line of its own.
func (t *Tree) Heading(name string, indent int) {
	if t.Gutter != nil {
		t.Gutter.Blank()
	}
	t.Printer.Buf = append(AppendSpaces(t.Printer.Buf, indent), name...)
	t.Printer.EndLine()
}

// Label starts a line with a name, padded to the column.
func (t *Tree) Label(name string, indent int) {
	start := len(t.Printer.Buf) + indent
	t.Printer.Buf = AppendSpaces(t.Printer.Buf, max(t.Column, indent+len(name)+2))
	copy(t.Printer.Buf[start:], name)
}

// folded lists fields by name, on as many lines as they need.
func (t *Tree) folded(label string, fields []string, indent int) {
	p := t.Printer
	width := foldWidth
	if p.Width > 0 {
		width = min(width, p.Width)
	}
	for len(fields) > 0 {
		p.StartStyle(Faint)
		start := len(p.Buf)
		t.Label(label, indent)
		p.Buf = append(p.Buf, fields[0]...)
		for fields = fields[1:]; len(fields) > 0; fields = fields[1:] {
			p.Buf = append(p.Buf, ',')
			if len(p.Buf)-start+1+len(fields[0]) >= width {
				break
			}
			p.Buf = append(append(p.Buf, ' '), fields[0]...)
		}
		p.EndStyle(Faint)
		p.EndLine()
		label = ""
	}
}

// AddValue adds a value for people, a group's members on one line.
func (p *Printer) AddValue(v decode.Value) {
	f := v.Field()
	if f.Kind() == decode.KindGroup && !v.IsList() && v.State() == decode.Present {
		for i, member := range f.Members() {
			if i > 0 {
				p.Buf = append(p.Buf, ", "...)
			}
			p.Buf = append(append(p.Buf, member.Name()...), ' ')
			p.AddValue(v.Member(member))
		}
		return
	}
	if p.Color && v.IsSaturated() {
		p.StartStyle(Warning)
		defer p.EndStyle(Warning)
	}
	p.Buf = p.appendNamed(p.Buf, v)
}

// appendNamed appends a value's text, and a LID's name.
func (p *Printer) appendNamed(b []byte, v decode.Value) []byte {
	b = v.AppendText(b)
	if v.Field().Kind() == decode.KindLID && !v.IsList() {
		return p.AppendLIDName(b, decode.LID(v.Uint()))
	}
	return b
}
