package filter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/render"
)

// Listing selects, sorts and picks the columns of a command's rows, by their JSON keys.
// It is not safe for concurrent use.
type Listing struct {
	filters, fields, sortKeys []string
	options                   Options
	keys                      *keyIndex
	scope                     scope

	// These are compiled again for each batch, whose rows may bring new keys.
	holds   predicate
	columns [][]*operand
	order   []sortKey
	nodes   []string
}

type sortKey struct {
	operands   []*operand
	descending bool
}

// NewListing takes filters that must all hold, the keys to show, and those to sort by. A sort key with a minus
// sign before it is descending. It checks what it can before any key is known.
func NewListing(filters, fields, sortKeys []string, options Options) (*Listing, error) {
	l := &Listing{
		filters: filters, sortKeys: sortKeys, options: options.withDefaults(),
		keys: &keyIndex{byPath: map[string]*operand{}},
	}
	for _, name := range fields {
		if !slices.Contains(l.fields, name) {
			l.fields = append(l.fields, name)
		}
	}
	l.scope.options = &l.options
	return l, l.compile(&fieldIndex{listing: l.keys, takesAnyName: true})
}

// Declare adds keys that no row need have. A dot leads into an object.
func (l *Listing) Declare(keys ...string) {
	for _, key := range keys {
		l.keys.key(strings.Split(key, "."))
	}
}

// DeclareChoices gives all the values of some keys, by their last names. A comparison with another is an error.
func (l *Listing) DeclareChoices(choices map[string][]string) { l.keys.choices = choices }

// DeclareLayout adds the fields of an attribute that the rows will have.
func (l *Listing) DeclareLayout(layout *decode.Layout) {
	l.keys.learnLayout([]string{"fields"}, layout)
}

// HasKeys reports whether any key is known, so that a misspelt one would be noticed.
func (l *Listing) HasKeys() bool { return len(l.keys.operands) > 0 }

// Nodes returns the names that the filters use in place of LIDs and GUIDs.
func (l *Listing) Nodes() []string { return slices.Compact(slices.Sorted(slices.Values(l.nodes))) }

// Apply returns the rows that are selected, in order and with only the keys that were asked for, and their
// positions among the items. It fails if a key is in none of the rows so far, and was not declared.
func (l *Listing) Apply(items []render.Item) (_ []render.Item, positions []int, _ error) {
	rows := make([]render.Object, len(items))
	for i, item := range items {
		rows[i] = item.Data()
		l.keys.learn(make([]string, 0, 4), rows[i])
	}
	if !l.HasKeys() {
		return nil, nil, nil
	}
	l.keys.rows = rows
	if err := l.compile(&fieldIndex{listing: l.keys}); err != nil {
		return nil, nil, err
	}
	var chosen []sortedRow
	for i, row := range rows {
		l.scope.row = row
		if l.holds(&l.scope) {
			chosen = append(chosen, sortedRow{i, l.sortValues()})
		}
	}
	slices.SortStableFunc(chosen, l.compareRows)
	result := make([]render.Item, len(chosen))
	for i, row := range chosen {
		result[i] = items[row.index]
		positions = append(positions, row.index)
		if l.fields != nil {
			l.scope.row = rows[row.index]
			result[i] = l.pick()
		}
	}
	return result, positions, nil
}

func (l *Listing) compile(index *fieldIndex) error {
	var all []predicate
	l.nodes = nil
	for _, text := range l.filters {
		c := &compiler{Options: l.options, text: text, fields: index}
		parts, err := c.parse()
		if err != nil {
			return fmt.Errorf("-Y: %w", err)
		}
		all = append(all, conjoin(parts).holds)
		l.nodes = append(l.nodes, c.nodes...)
	}
	l.holds = allOf(all)
	l.columns = nil
	for _, name := range l.fields {
		found := index.find(name)
		if found == nil {
			return errors.New("--fields: " + oneLine(index.unknown(name)))
		}
		l.columns = append(l.columns, found)
	}
	l.order = nil
	for _, key := range l.sortKeys {
		name, descending := strings.CutPrefix(key, "-")
		found := index.find(name)
		if found == nil {
			return errors.New("--sort: " + oneLine(index.unknown(name)))
		}
		if !l.options.ShowKeys && slices.ContainsFunc(found, (*operand).isSecret) {
			return fmt.Errorf("--sort: %s is a key: rows are sorted by it only with --show-keys", oneLine(name))
		}
		l.order = append(l.order, sortKey{found, descending})
	}
	return nil
}

type sortedRow struct {
	index  int
	values []sortValue
}

// sortValue is a key's first value in a row. Its operand is nil if there is none.
type sortValue struct {
	operand *operand
	datum
}

func (l *Listing) sortValues() []sortValue {
	values := make([]sortValue, len(l.order))
	for i, key := range l.order {
		for _, o := range key.operands {
			if o.anyValue(&l.scope, always) {
				values[i] = sortValue{o, l.scope.datum}
				break
			}
		}
	}
	return values
}

// compareRows puts a row that lacks a value last, in either direction.
func (l *Listing) compareRows(a, b sortedRow) int {
	for i, key := range l.order {
		x := &a.values[i]
		y := &b.values[i]
		switch {
		case x.operand == nil && y.operand == nil:
			continue
		case x.operand == nil:
			return 1
		case y.operand == nil:
			return -1
		}
		order := compareData(x.operand, &x.datum, y.operand, &y.datum)
		if x.operand.field != nil && y.operand.field != nil && x.operand.kind == kindNumber {
			first, _ := x.operand.field.Magnitude(x.number)
			second, _ := y.operand.field.Magnitude(y.number)
			order = cmp.Or(cmp.Compare(first, second), order)
		}
		if key.descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// pick returns the columns of the scope's row. An attribute's fields are shown as a capture's columns are.
func (l *Listing) pick() render.Item {
	c := &Columns{options: l.options, scope: l.scope}
	object := make(render.Object, len(l.fields))
	text := textRow{l.fields, make([]render.Span, len(l.fields))}
	for i, name := range l.fields {
		var values render.List
		var words []string
		for _, o := range l.columns[i] {
			o.anyValue(&c.scope, func(*scope) bool {
				values = append(values, c.cell(o, strings.HasPrefix(name, "meaning.")))
				words = append(words, cellText(c.cell(o, true)))
				return false
			})
		}
		object[i] = render.Key(name, l.shaped(name, values))
		// A list of objects has values only under their keys.
		if list, is := object[i].Value.(render.List); is && words == nil {
			for _, element := range list {
				words = append(words, cellText(element))
			}
		}
		text.cells[i] = cellOf(words)
	}
	return render.Result{Object: object, Print: text.Text}
}

// shaped keeps a row's list a list, however short it is.
func (l *Listing) shaped(name string, values render.List) render.Value {
	for _, m := range l.scope.row {
		if list, is := m.Value.(render.List); is && m.Key == name {
			return list
		}
	}
	return oneOrList(values)
}

func (c *Columns) cell(o *operand, inWords bool) render.Value {
	switch {
	case o.field == nil && o.path != nil:
		return c.scope.datum.cell
	case inWords:
		return render.String(c.words(o))
	}
	return c.wire(o)
}

func cellText(value render.Value) string {
	if text, is := value.(render.String); is {
		return string(text)
	}
	return strings.Trim(string(render.AppendJSON(nil, value)), `"`)
}
