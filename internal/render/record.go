package render

import (
	"slices"
	"time"

	"madsh/decode"
)

// Record is one attribute that a query returned.
type Record struct {
	View decode.View
	// Where says whose it is, such as "of LID 22 (host-a), port 1", and About
	// says the same to programs.
	Where string
	About Object
	// Columns, if set, makes the text one line of a table.
	Columns []*decode.Field
	// Full gives each zero field its own line in the tree.
	Full bool
	// TID and Latency are those of the answer that held the record. Only scripts see them.
	TID     decode.TID
	Latency time.Duration
}

// Data returns the attribute's name, its fields and their meaning.
func (r Record) Data() Object {
	object := append(Object{{"attr", String(r.View.Layout().Name())}}, r.About...)
	return append(object, Member{"fields", Fields{r.View}}, Member{"meaning", Meaning{r.View}})
}

// Text prints the record as a tree, or as a row of its brief fields.
func (r Record) Text(p *Printer) {
	if len(r.Columns) > 0 {
		r.row(p)
		return
	}
	p.Gap()
	title := []Span{Plain(r.View.Layout().Name()).As(Strong)}
	if r.Where != "" {
		title = append(title, Plain(" "+r.Where))
	}
	p.Line(title...)
	p.Tree(r.View, Indent, !r.Full)
}

// Columns returns the brief fields that say something in at least one record, and as many others as
// it takes to give different records different rows. It is nil for records that hold a list, which
// no row can sum up.
func Columns(records []decode.View) []*decode.Field {
	leaves := records[0].Layout().Leaves()
	if slices.ContainsFunc(leaves, isInList) {
		return nil
	}
	shown := map[*decode.Field]bool{}
	rows := rowGroups{records}
	for _, f := range leaves {
		if slices.ContainsFunc(records, func(r decode.View) bool { return needsColumn(r.Get(f)) }) {
			shown[f] = true
			rows.split(f)
		}
	}
	for _, f := range leaves {
		// A selector is printed with its field.
		if !shown[f] && !f.IsSelector() {
			shown[f] = rows.split(f)
		}
	}
	return slices.DeleteFunc(slices.Clone(leaves), func(f *decode.Field) bool { return !shown[f] })
}

func isInList(f *decode.Field) bool {
	return f.Count() > 0 || f.Parent() != nil && f.Parent().Count() > 0
}

func needsColumn(v decode.Value) bool {
	f := v.Field()
	if f.Name() == "PortGID" { // makes a multicast group's record a member's
		return !v.IsZero()
	}
	return f.IsBrief() && v.State() == decode.Present && (f.Requires() == "" || !v.IsZero())
}

// rowGroups are the sets of records whose rows are still the same.
type rowGroups [][]decode.View

// split adds a column, and reports whether it tells any records apart.
func (r *rowGroups) split(f *decode.Field) (differs bool) {
	var next [][]decode.View
	for _, group := range *r {
		byText := map[string][]decode.View{}
		for _, record := range group {
			text := record.Get(f).String()
			byText[text] = append(byText[text], record)
		}
		differs = differs || len(byText) > 1
		for _, alike := range byText {
			if len(alike) > 1 {
				next = append(next, alike)
			}
		}
	}
	*r = next
	return differs
}

func (r Record) row(p *Printer) {
	titles := make([]string, len(r.Columns))
	cells := make([]Span, len(r.Columns))
	// A record that has the node's name needs none beside its LID.
	named := r.View.Layout().Name() == "NodeRecord" && !p.Names.HasMap()
	for i, f := range r.Columns {
		titles[i] = f.Name()
		if named {
			cells[i] = Plain(r.View.Get(f).String())
		} else {
			cells[i] = Plain(string(p.appendNamed(nil, r.View.Get(f))))
		}
	}
	p.Header(titles...)
	p.Row(cells...)
}
