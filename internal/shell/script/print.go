package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"madsh/internal/render"
	"madsh/internal/text"
)

// plain is a value as print shows it: a string has no quotes.
func plain(value starlark.Value) string {
	if text, ok := value.(starlark.String); ok {
		return string(text)
	}
	return value.String()
}

// words joins a call's arguments as print does.
func (c call) words() (string, error) {
	separator := " "
	err := starlark.UnpackArgs(c.name, nil, c.kwargs, "sep?", &separator)
	return strings.Join(text.Each(c.args, plain), separator), err
}

func builtinPrint(c call) (starlark.Value, error) {
	if len(c.args) == 1 && len(c.kwargs) == 0 {
		return nil, c.show(c.args[0], false)
	}
	text, err := c.words()
	if err != nil {
		return nil, err
	}
	return nil, c.printText(text)
}

func builtinNotice(c call) (starlark.Value, error) {
	text, err := c.words()
	if err == nil {
		c.out.Notice(text)
	}
	return nil, err
}

// printText writes a script's own text in any format. It keeps newlines and
// tabs, and escapes all else that a terminal would act on.
func (j *job) printText(str string) error {
	cells := text.Each(strings.Split(str, "\t"), render.PrintableLines)
	_, err := fmt.Fprintln(j.session.Stdout, strings.Join(cells, "\t"))
	return err
}

func itemOf(value starlark.Value) render.Item {
	if o, ok := value.(*object); ok {
		return o.item
	}
	return nil
}

// show prints results as the shell does, and anything else as text. With quote,
// a string keeps its quotes, as at the prompt.
func (j *job) show(value starlark.Value, quote bool) error {
	values := slices.Values([]starlark.Value{value})
	list, isList := value.(*starlark.List)
	switch s, isStream := value.(*stream); {
	case isStream:
		values = starlark.Elements(s)
	case isList && list.Len() > 0 && !slices.ContainsFunc(slices.Collect(list.Elements()), isPlain):
		values = list.Elements()
	case isPlain(value) && quote:
		return j.printText(value.String())
	case isPlain(value):
		return j.printText(plain(value))
	}
	for value := range values {
		if err := j.out.Emit(itemOf(value)); err != nil {
			return err
		}
	}
	return j.out.Flush()
}

func builtinFmt(c call) (starlark.Value, error) {
	if len(c.args) == 0 || len(c.kwargs) > 0 {
		return nil, fmt.Errorf(`fmt takes a format and its values, as in fmt("%%-8s %%04x", name, n)`)
	}
	values := make([]any, len(c.args)-1)
	for i, value := range c.args[1:] {
		values[i] = formatted{value}
	}
	return starlark.String(fmt.Sprintf(plain(c.args[0]), values...)), nil
}

// formatted lets any value take any verb that makes sense for it.
type formatted struct{ starlark.Value }

func (f formatted) Format(state fmt.State, verb rune) {
	n, isInt := f.Value.(starlark.Int)
	x, isNumber := starlark.AsFloat(f.Value)
	switch {
	case isInt && strings.ContainsRune("dxXob", verb):
		n.BigInt().Format(state, verb)
	case isNumber && strings.ContainsRune("efg", verb):
		fmt.Fprintf(state, fmt.FormatString(state, verb), x)
	default:
		fmt.Fprintf(state, fmt.FormatString(state, 's'), plain(f.Value))
	}
}

func builtinTable(c call) (starlark.Value, error) {
	var rows, header starlark.Iterable
	if err := c.unpack("rows", &rows, "header?", &header); err != nil {
		return nil, err
	}
	var columns []string
	if header != nil {
		columns = text.Each(slices.Collect(starlark.Elements(header)), plain)
	}
	for value := range starlark.Elements(rows) {
		row, err := newRow(value, columns)
		if err == nil {
			err = c.out.Emit(row)
		}
		if err != nil {
			return nil, err
		}
		columns = row.columns
	}
	return nil, c.out.Flush()
}

// row is one line of a script's table, and one object in JSON and CSV.
type row struct {
	columns []string
	cells   []starlark.Value
}

// newRow takes a list's elements in order, and a dictionary's or a record's by the columns' names.
func newRow(value starlark.Value, columns []string) (row, error) {
	r := row{columns: columns}
	switch v := value.(type) {
	case starlark.Mapping:
		if dict, ok := v.(*starlark.Dict); ok && columns == nil {
			r.columns = text.Each(dict.Keys(), plain)
		} else if m, ok := v.(mapping); ok && columns == nil {
			r.columns = m.keys()
		}
		for _, column := range r.columns {
			cell, found, _ := v.Get(starlark.String(column)) // a string key cannot fail
			if !found {
				cell = starlark.None
			}
			r.cells = append(r.cells, cell)
		}
	case starlark.Iterable:
		r.cells = slices.Collect(starlark.Elements(v))
		if columns != nil && len(r.cells) != len(columns) {
			return r, fmt.Errorf("a row has %d cells, and the header %d", len(r.cells), len(columns))
		}
	default:
		return r, fmt.Errorf("a row is a list, a dict or a record, not a %s", value.Type())
	}
	return r, nil
}

func (r row) Data() render.Object {
	object := make(render.Object, len(r.cells))
	for i, cell := range r.cells {
		object[i] = render.Key(fmt.Sprint(i+1), rendered(cell, 0))
		if r.columns != nil {
			object[i].Key = r.columns[i]
		}
	}
	return object
}

func (r row) Text(p *render.Printer) {
	if r.columns != nil {
		p.Header(r.columns...)
	}
	spans := make([]render.Span, len(r.cells))
	for i, cell := range r.cells {
		if _, isNumber := starlark.AsFloat(cell); isNumber {
			spans[i] = render.Plain(cell.String()).Right()
		} else if cell != starlark.None {
			spans[i] = render.Plain(plain(cell))
		}
	}
	p.Row(spans...)
}

// rendered converts a script's value. The depth ends a list that holds itself.
func rendered(value starlark.Value, depth int) render.Value {
	const deepest = 8
	switch v := value.(type) {
	case starlark.NoneType:
		return render.Null{}
	case starlark.Bool:
		return render.Bool(v)
	case starlark.Float:
		return render.Float(v)
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return render.Int(n)
		} else if n, ok := v.Uint64(); ok {
			return render.Uint(n)
		}
	case *object:
		return v.members()
	case *starlark.Dict:
		object := render.Object{}
		for key, element := range v.Entries() {
			if depth < deepest {
				object = append(object, render.Key(plain(key), rendered(element, depth+1)))
			}
		}
		return object
	case *starlark.List, starlark.Tuple:
		list := render.List{}
		for element := range starlark.Elements(v.(starlark.Iterable)) {
			if depth < deepest {
				list = append(list, rendered(element, depth+1))
			}
		}
		return list
	}
	return render.String(plain(value))
}

// isPlain reports whether a value is not a command's result.
func isPlain(v starlark.Value) bool { return itemOf(v) == nil }
