package shell

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/render"
	"madsh/internal/text"
)

// Term is a name=value word. Op is '=', '<' or '>'.
type Term = request.Term

// Invocation is a command with its arguments, as parsed from a line or built by a script.
type Invocation struct {
	Command *Command
	Args    []string
	Terms   []Term
	// Flags has the values given for each flag, by its long name. A switch's is "true" or "false".
	Flags map[string][]string
}

// Call is a command being run.
type Call struct {
	*Session
	Invocation
	// Sink takes the results, notices and progress.
	render.Sink
	kept *Results
	// listing is the Sink too, while -Y, --fields or --sort apply to the rows.
	listing *listingSink
}

// Check refuses an invocation that does not fit its command, so that reading
// its flags and arguments cannot fail.
func (in *Invocation) Check() error {
	c := in.Command
	for i, arg := range c.Args {
		if i >= len(in.Args) && !arg.Optional {
			return Usagef("%s needs %s\nusage: %s", c.Name, arg.Name, c.Usage())
		}
	}
	for i, value := range in.Args {
		arg := c.ArgAt(i)
		if arg == nil {
			return in.surplus(value)
		}
		if err := CheckValue(arg.Name, arg.Kind, arg.Choices, value); err != nil {
			return err
		}
	}
	if len(in.Terms) > 0 && c.Terms == "" {
		return Usagef("%s takes no %s=\nusage: %s", c.Name, in.Terms[0].Name, c.Usage())
	}
	for i, term := range in.Terms {
		// Only the SA has no pair of names, such as port and Port, that differ in case alone.
		if slices.ContainsFunc(in.Terms[:i], func(t Term) bool {
			same := t.Name == term.Name || c.Class == decode.ClassSA && text.SameName(t.Name, term.Name)
			return same && t.Op == term.Op
		}) {
			return Usagef("%s is given twice, and a request has room for one value", term.Name)
		}
	}
	for name, values := range in.Flags {
		flag := c.Flag(name)
		if flag == nil {
			return Usagef("%s has no flag --%s", c.Name, name)
		}
		for _, value := range values {
			if err := CheckValue("--"+name, flag.Kind, flag.Choices, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Invocation) surplus(word string) error {
	c := in.Command
	hint := ""
	if _, err := text.ParseUint(word); err == nil && !looksLikeKey(word) && strings.Contains(c.Terms, "port=") {
		hint = "; for a port, write port=" + word
	} else if c.Terms != "" {
		hint = "; write name=value, and at a system shell put quotes round < and >"
	}
	if strings.HasPrefix(word, "–") || strings.HasPrefix(word, "—") {
		hint = "; a word processor has changed its dashes"
	}
	if looksLikeKey(word) {
		word = "a long number"
	} else {
		word = strconv.Quote(withoutKey(word))
	}
	return Usagef("%s does not expect %s%s\nusage: %s", c.Name, word, hint, c.Usage())
}

// CheckValue refuses a value that is not of its kind, or not one of the choices.
func CheckValue(name string, kind Kind, choices []string, value string) error {
	if len(choices) > 0 && !slices.Contains(choices, value) {
		return Usagef("%s cannot be %q: choose from %s%s",
			name, value, strings.Join(choices, ", "), text.Hint(value, choices))
	}
	switch kind {
	case Switch:
		if _, ok := parseSwitch(value); !ok {
			return Usagef("%s is on or off, not %q", name, value)
		}
	case Number:
		if n, err := text.ParseUint(value); err != nil || n > math.MaxInt {
			return Usagef("%s takes a whole number, not %q", name, value)
		}
	case Duration:
		if _, ok := parseDuration(value); !ok {
			return Usagef("%s takes a time such as 500ms, 10s or 5m, not %q", name, value)
		}
	}
	return nil
}

func parseSwitch(str string) (on, ok bool) {
	switch strings.ToLower(str) {
	case "true", "on", "yes", "1", "0x1":
		return true, true
	case "false", "off", "no", "0", "0x0":
		return false, true
	}
	return false, false
}

func parseDuration(value string) (time.Duration, bool) {
	if n, err := text.ParseUint(value); err == nil {
		value = strconv.FormatUint(n, 10)
	}
	d, err := time.ParseDuration(value)
	if err != nil {
		d, err = time.ParseDuration(value + "s")
	}
	return d, err == nil && d >= 0
}

// Arg returns a positional argument, or "" if it was left out.
func (in *Invocation) Arg(i int) string {
	if i >= len(in.Args) {
		return ""
	}
	return in.Args[i]
}

// DurationArg returns a positional argument of kind [Duration].
func (in *Invocation) DurationArg(i int) time.Duration {
	d, _ := parseDuration(in.Arg(i)) // it has been checked
	return d
}

// ForPeople reports whether the results become text, so that names are worth fetching.
func (c *Call) ForPeople() bool { return c.Format() == render.Text }

// IsPrinted reports whether the results are printed in some format, rather than kept by a script.
func (c *Call) IsPrinted() bool { return c.Format() != render.Values }

// Note emits text for people. Give the facts that it states, unless the rows carry them: see [render.Note.With].
func (c *Call) Note(print func(*render.Printer), facts ...render.Member) error {
	return c.Emit(render.Note(print).With(facts...))
}

// Notice tells the user something, after the results so far.
func (c *Call) Notice(format string, args ...any) {
	_ = c.ownSink().Flush() // a failed write shows again at the next Emit, or at the end
	c.Sink.Notice(fmt.Sprintf(format, args...))
}

// Notices gives each text as a notice.
func (c *Call) Notices(texts []string) {
	for _, notice := range texts {
		c.Notice("%s", notice)
	}
}

// Progress replaces the progress line. It may be called from any goroutine.
func (c *Call) Progress(line string) { c.Sink.Progress(line) }
