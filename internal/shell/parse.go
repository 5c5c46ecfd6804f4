package shell

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"madsh/internal/text"
)

// Line is a parsed command line.
type Line struct {
	Invocation
	// SessionFlags holds the session's flags, from before or after the command, in order.
	SessionFlags []Setting
}

// Setting is one session flag and its value.
type Setting struct{ Name, Value string }

// Parse reads session flags, a command and its arguments. Command is nil if
// there is none.
func Parse(commands []*Command, words []string) (Line, error) {
	line := Line{Invocation: Invocation{Flags: map[string][]string{}}}
	words, err := line.parseFlags(words, false)
	if errors.Is(err, pflag.ErrHelp) {
		words = []string{"help"}
		err = nil
	}
	if err != nil || len(words) == 0 {
		return line, err
	}
	if isScript(words[0]) {
		words = append([]string{"run"}, words...)
	}
	if words[0] == "?" {
		words = append([]string{"help"}, words[1:]...)
	}
	first := words[0]
	if line.Command, words, err = Find(commands, words); err != nil {
		if n := len(line.SessionFlags); n > 0 && line.SessionFlags[n-1].Value == bare && errors.Is(err, ErrNoCommand) {
			flag := line.SessionFlags[n-1].Name
			err = Usagef("%w\nIf it belongs to --%s, write --%[2]s=%s", err, flag, withoutKey(first))
		}
		return line, err
	}
	words, err = line.parseFlags(words, !line.Command.Verbatim)
	if errors.Is(err, pflag.ErrHelp) {
		return Parse(commands, append([]string{"help"}, strings.Fields(line.Command.Name)...))
	}
	if line.Command.Terms == "" {
		line.Args = words
		return line, err
	}
	for _, word := range joinTerms(words) {
		if term, ok := CutTerm(word); ok {
			line.Terms = append(line.Terms, term)
		} else {
			line.Args = append(line.Args, word)
		}
	}
	return line, err
}

// isScript tells a path, as the kernel gives for a #! file, from a command's
// name. A bare word is never looked for in the current directory.
func isScript(word string) bool {
	return strings.ContainsRune(word, '/') || strings.HasSuffix(word, ".star")
}

// Find returns the command that the first one or two words name, and the rest.
func Find(commands []*Command, words []string) (*Command, []string, error) {
	var short *Command
	var firstWords, verbs []string
	for _, c := range commands {
		first, verb, _ := strings.Cut(c.Name, " ")
		firstWords = append(firstWords, first)
		switch {
		case !strings.EqualFold(first, words[0]):
		case verb == "":
			short = c
		case len(words) > 1 && strings.EqualFold(verb, words[1]):
			return c, words[2:], nil
		default:
			verbs = append(verbs, verb)
		}
	}
	switch {
	case short != nil:
		return short, words[1:], nil
	case len(verbs) > 0 && len(words) > 1 && (words[1] == "-h" || words[1] == "--help"):
		return Find(commands, []string{"help", words[0]})
	case len(verbs) > 0:
		hint := ""
		if len(words) > 1 {
			hint = text.Hint(words[1], verbs)
		}
		return nil, nil, Usagef("%s is followed by one of: %s%s", words[0], strings.Join(verbs, ", "), hint)
	}
	// Only the name: what follows an "=" could be a key.
	word, _, _ := strings.Cut(words[0], "=")
	hint := cmp.Or(text.Hint(word, firstWords), ": `help` lists them")
	if ours, ok := diags[word]; ok {
		hint = ": its work is done by `" + ours + "`"
	}
	return nil, nil, Usagef("%w %q%s", ErrNoCommand, withoutKey(word), hint)
}

// ErrNoCommand means that a line's first word names no command.
var ErrNoCommand = errors.New("no command is named")

// diags maps the tools of infiniband-diags to the commands that do their work.
var diags = map[string]string{
	"smpquery": "smp get", "saquery": "sa table", "perfquery": "counters", "ibnetdiscover": "discover",
	"iblinkinfo": "links", "ibqueryerrors": "errors", "ibtracert": "trace", "ibroute": "routes",
	"ibstat": "ports", "ibping": "ping", "sminfo": "sm", "ibdump": "sniff",
}

// refuseSequence keeps "; next command" from being taken for arguments.
func (l *Line) refuseSequence() error {
	joins := func(word string) bool { return word == "&&" || word == "||" || strings.HasSuffix(word, ";") }
	if !l.Command.Verbatim && slices.ContainsFunc(l.Args, joins) {
		return Usagef("this shell has no ;, && or || between commands: give each its own line, and quote a filter")
	}
	return nil
}

// collector is a pflag value that only keeps what it is given.
type collector func(value string)

func (c collector) Set(value string) error { c(value); return nil }
func (collector) String() string           { return "" }
func (collector) Type() string             { return "" }

func (l *Line) parseFlags(words []string, interspersed bool) ([]string, error) {
	if !slices.ContainsFunc(words, func(word string) bool { return len(word) > 1 && word[0] == '-' }) {
		return words, nil
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SetInterspersed(interspersed)
	var spellings []string
	define := func(f Flag, keep collector) {
		if set.Lookup(f.Name) != nil {
			return
		}
		if f.Short != "" && set.ShorthandLookup(f.Short) != nil {
			f.Short = ""
		}
		flag := set.VarPF(keep, f.Name, f.Short, "")
		flag.NoOptDefVal = f.Bare
		if f.Kind == Switch {
			flag.NoOptDefVal = "true"
		}
		spellings = append(spellings, "--"+f.Name)
	}
	if l.Command != nil {
		for _, f := range l.Command.Flags {
			define(f, func(value string) { l.Flags[f.Name] = append(l.Flags[f.Name], value) })
		}
	}
	for _, option := range sessionOptions {
		define(option.Flag, func(value string) { l.SessionFlags = append(l.SessionFlags, Setting{option.Name, value}) })
	}
	err := set.Parse(words)
	if err == nil || errors.Is(err, pflag.ErrHelp) {
		return set.Args(), err
	}
	return nil, l.flagError(err, spellings)
}

func (l *Line) flagError(err error, spellings []string) error {
	who := "madsh"
	topic := "options"
	if l.Command != nil {
		who = l.Command.Name
		topic = l.Command.Name
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if syntax, bad := errors.AsType[*pflag.InvalidSyntaxError](err); bad {
		return Usagef("%s is not a flag; see `help %s`", withoutKey(syntax.GetSpecifiedFlag()), topic)
	}
	if !ok {
		return Usagef("%w; see `help %s`", err, topic)
	}
	name := "--" + withoutKey(unknown.GetSpecifiedName())
	if unknown.GetSpecifiedShortnames() != "" {
		name = name[1:]
	} else if hint := text.Hint(name, spellings); hint != "" {
		return Usagef("%s has no flag %s%s", who, name, hint)
	}
	return Usagef("%s has no flag %s: `help %s` lists them", who, name, topic)
}
