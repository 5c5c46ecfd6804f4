// Package render turns what commands return into text, JSON or CSV. Whatever text it is given is
// escaped, so that it stays text in each of them. Here live the items, their values, tables, trees of fields
// and the sinks that take them. A captured MAD's text is in package frame.
package render

import "madsh/decode"

// Item is one result of a command: one line of JSON, one row of CSV, one value
// in a script.
type Item interface {
	// Data returns the item for programs. Items of one command should have the
	// same keys, with Null for what does not apply, so that CSV has one header.
	Data() Object
	// Text prints the item for people.
	Text(*Printer)
}

// Value is one of the types in this file.
type Value interface{ appendJSON(b []byte) []byte }

type (
	// Object is a JSON object that keeps its order.
	Object []Member
	// List is a JSON array.
	List []Value
	// Int is a signed number.
	Int int64
	// Uint is a number, exact to 64 bits.
	Uint uint64
	// Float is a measurement.
	Float float64
	// String is any text, however hostile.
	String string
	// Bool is true or false.
	Bool bool
	// Hex is a GUID or another 64-bit identifier: "0x…" in JSON and CSV, an integer in a script.
	Hex uint64
	// Null is a value that is unknown or does not apply.
	Null struct{}
	// Fields is a view's fields as they are on the wire.
	Fields struct{ decode.View }
	// Meaning is the words of those fields of a view that have any.
	Meaning struct{ decode.View }
)

// Member is one key of an [Object].
type Member struct {
	Key   string
	Value Value
}

// Key makes a [Member].
func Key(key string, value Value) Member { return Member{key, value} }

// ListOf makes a list with a value for each item. It is empty, and not null, if there are none.
func ListOf[T any, V Value](items []T, convert func(T) V) List {
	list := make(List, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// Strings makes a list of texts.
func Strings(texts []string) List { return ListOf(texts, func(s string) String { return String(s) }) }

// Ints makes a list of numbers.
func Ints[N ~int | ~uint8 | ~uint16](numbers []N) List {
	return ListOf(numbers, func(n N) Int { return Int(n) })
}

// NullUnless is a value if it is known and applies, and otherwise Null.
func NullUnless(applies bool, value Value) Value {
	if !applies {
		return Null{}
	}
	return value
}

// Optional is a text, or Null if it is empty.
func Optional(text string) Value { return NullUnless(text != "", String(text)) }

// Result makes an item of its two forms, for a result too small to need a type.
type Result struct {
	Object Object
	Print  func(*Printer)
}

// Data returns the object.
func (r Result) Data() Object { return r.Object }

// Text prints the result, if it has a form for people.
func (r Result) Text(p *Printer) {
	if r.Print != nil {
		r.Print(p)
	}
}
