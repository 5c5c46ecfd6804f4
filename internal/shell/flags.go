package shell

import (
	"cmp"
	"strings"
	"time"

	"madsh/internal/text"
)

// A typed flag is declared once, as a variable. The command's row lists it with [Flags] and the command reads it
// with Get, so a misspelt flag does not compile. A flag that the row lacks reads as zero, which lets commands share
// code without sharing all of its flags.
type (
	// SwitchFlag is a flag that is on or off.
	SwitchFlag Flag
	// NumberFlag is a flag that takes a whole number.
	NumberFlag Flag
	// DurationFlag is a flag that takes a time.
	DurationFlag Flag
	// TextFlag is a flag that takes text. Its Kind is [Word] unless another is given.
	TextFlag Flag
)

// AnyFlag is a flag of any type.
type AnyFlag interface {
	// Flag returns the flag as the table holds it.
	Flag() Flag
	// Given reports whether the flag was given at all.
	Given(*Call) bool
}

// Flags lists flags for a command's row.
func Flags(flags ...AnyFlag) []Flag {
	list := make([]Flag, len(flags))
	for i, f := range flags {
		list[i] = f.Flag()
	}
	return list
}

func (f Flag) withKind(kind Kind) Flag {
	f.Kind = kind
	return f
}

func (f SwitchFlag) Flag() Flag   { return Flag(f).withKind(Switch) }
func (f NumberFlag) Flag() Flag   { return Flag(f).withKind(Number) }
func (f DurationFlag) Flag() Flag { return Flag(f).withKind(Duration) }
func (f TextFlag) Flag() Flag     { return Flag(f).withKind(cmp.Or(f.Kind, Word)) }

func (f Flag) Given(c *Call) bool         { return len(c.Flags[f.Name]) > 0 }
func (f SwitchFlag) Given(c *Call) bool   { return Flag(f).Given(c) }
func (f NumberFlag) Given(c *Call) bool   { return Flag(f).Given(c) }
func (f DurationFlag) Given(c *Call) bool { return Flag(f).Given(c) }
func (f TextFlag) Given(c *Call) bool     { return Flag(f).Given(c) }

// Text returns the flag's last value as it was typed, or the default in the command's row.
func (f Flag) Text(c *Call) string {
	if values := c.Flags[f.Name]; len(values) > 0 {
		return values[len(values)-1]
	}
	if inRow := c.Command.Flag(f.Name); inRow != nil {
		return inRow.Default
	}
	return ""
}

// Get reports whether the switch is on.
func (f SwitchFlag) Get(c *Call) bool {
	on, _ := parseSwitch(Flag(f).Text(c))
	return on
}

// Get returns the number.
func (f NumberFlag) Get(c *Call) int {
	n, _ := text.ParseUint(Flag(f).Text(c))
	return int(n)
}

// Get returns the time.
func (f DurationFlag) Get(c *Call) time.Duration {
	d, _ := parseDuration(Flag(f).Text(c))
	return d
}

// Get returns the last value.
func (f TextFlag) Get(c *Call) string { return Flag(f).Text(c) }

// Values returns each value of a repeated flag, as it was typed.
func (f TextFlag) Values(c *Call) []string { return c.Flags[f.Name] }

// List returns all of the values, or the default, split at commas and spaces.
func (f TextFlag) List(c *Call) []string {
	joined := f.Get(c)
	if f.Given(c) {
		joined = strings.Join(f.Values(c), ",")
	}
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
}
