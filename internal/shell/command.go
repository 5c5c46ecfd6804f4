// Package shell is the session that madsh's commands run in: its options, its fabric and its recording. It also
// says what a command is, and parses and completes command lines. The commands themselves are in package commands,
// which this package must not import.
package shell

import (
	"context"
	"slices"
	"strings"

	"madsh/decode"
)

// Command is one row of the table.
type Command struct {
	// Name is one word, or two, as in "smp get".
	Name    string
	Group   Group
	Summary string
	// Help is paragraphs for `help NAME`, already wrapped.
	Help string
	// Examples are command lines. Those that start with "!" cannot run on the
	// demo fabric as they stand; the tests run the rest.
	Examples []string

	Args  []Arg
	Flags []Flag
	// Terms, if set, lets the command take name=value words. It is how usage
	// shows them, such as "[port=N] [Field=value...]".
	Terms string
	// Class is the class whose attributes an [Attribute] argument names.
	Class decode.Class
	// Verbatim takes every word after the first argument as it is, for a script.
	Verbatim bool
	// Next, if set, tells completion what the next argument is, where that depends on those before it.
	Next func(s *Session, args []string) Arg
	// MoreTerms, if set, gives completion more names for name=value words. The attribute may be nil.
	MoreTerms func(*decode.Attribute) []string

	// Lists gives the command -Y, --fields and --sort, over the JSON keys of its rows.
	Lists bool
	// Keys are the JSON keys that are right even if no row has them. A command that may list nothing needs
	// them, so that a misspelt key is still an error.
	Keys []string
	// HasOnlyKeys says that no row has a key outside Keys, so a misspelt one is refused before anything is sent.
	HasOnlyKeys bool
	// Choices has all the values of each key that is an enumeration.
	Choices map[string][]string

	Returns Shape
	Run     func(context.Context, *Call) error
}

// Group is a heading in the list of commands.
type Group string

// The groups, in the order of [Groups].
const (
	Queries  Group = "Queries"
	Captures Group = "Captures"
	Problems Group = "Diagnosis"
	Sweeps   Group = "The whole fabric"
	Shell    Group = "The shell"
	Defined  Group = "Defined by scripts"
)

// Groups lists the headings in order.
var Groups = []Group{Queries, Captures, Problems, Sweeps, Shell, Defined}

// Shape is what a command's items are to a script.
type Shape uint8

// The shapes.
const (
	Many    Shape = iota // a list
	One                  // the item itself, or a list if there are several
	Stream               // an iterator, because there may be very many, or no end
	Nothing              // None
)

// Kind is what an argument or a flag's value is, for checks and completion.
type Kind uint8

// The kinds.
const (
	Switch      Kind = iota // a flag with no value
	Word                    // any text, or one of Choices
	Number                  // a whole number, not negative
	Duration                // such as 1s or 500ms; a bare number is seconds
	File                    // a path
	Target                  // a LID, GUID, GID, route or name
	Attribute               // an attribute's name
	Filter                  // a filter expression
	FieldList               // field names between commas
	CommandLine             // the words of another command
)

// Arg is a positional argument.
type Arg struct {
	Name               string
	Kind               Kind
	Optional, Repeated bool
	Choices            []string
	// Suggest, if set, gives completion more words than Kind and Choices do.
	Suggest func(*Session) []string
	// Output marks a [File] that is replaced. Any other is taken to be read, and is never written over.
	Output bool
}

// Flag is an option of one command. Its name hides a session flag's.
type Flag struct {
	Name, Short string
	Kind        Kind
	// Value is what usage calls the flag's value, such as FILE.
	Value   string
	Help    string
	Default string
	Choices []string
	// Items are the words that a list between commas may have.
	Items []string
	// Bare, if set, is the value of the flag given alone; another needs "=".
	Bare string
	// Output is as in [Arg].
	Output bool
}

// Usage returns the command's name and arguments, without its flags.
func (c *Command) Usage() string {
	words := []string{c.Name}
	for _, arg := range c.Args {
		word := arg.Name
		if arg.Repeated {
			word += "..."
		}
		if arg.Optional {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	if c.Terms != "" {
		words = append(words, c.Terms)
	}
	return strings.Join(words, " ")
}

// RunsOthers reports whether the command runs other commands, as a script does.
func (c *Command) RunsOthers() bool { return c.Verbatim || c.Group == Defined }

// Flag returns the command's flag with a long or short name, or nil.
func (c *Command) Flag(name string) *Flag {
	i := slices.IndexFunc(c.Flags, func(f Flag) bool { return f.isNamed(name) })
	if i < 0 {
		return nil
	}
	return &c.Flags[i]
}

// ArgAt returns the argument at a position, or nil if the command takes none there.
func (c *Command) ArgAt(position int) *Arg {
	switch last := len(c.Args) - 1; {
	case position <= last:
		return &c.Args[position]
	case last >= 0 && c.Args[last].Repeated:
		return &c.Args[last]
	}
	return nil
}

func (f *Flag) isNamed(name string) bool { return f.Name == name || f.Short != "" && f.Short == name }

// Spelling returns the flag as help shows it, such as "-c, --count N".
func (f *Flag) Spelling() string {
	text := "--" + f.Name
	if f.Short != "" {
		text = "-" + f.Short + ", " + text
	}
	switch {
	case f.Bare != "":
		text += "[=" + f.Value + "]"
	case f.Kind != Switch:
		text += " " + f.Value
	}
	return text
}

// Description returns the flag's help, with its choices and its default.
func (f *Flag) Description() string {
	text := f.Help
	if slices.ContainsFunc(f.Choices, func(choice string) bool { return !strings.Contains(text, choice) }) {
		text += " (" + strings.Join(f.Choices, ", ") + ")"
	}
	if f.Default != "" {
		text += "; default " + f.Default
	}
	return text
}
