package shell

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"madsh/internal/text"
)

// maxOperators bounds how often the start of a line is parsed to tell an operator from a condition.
const maxOperators = 64

// redirection is a typed line, cut where it leaves madsh. Each part is text as it was typed.
type redirection struct {
	// Command is madsh's part, the only one in which values may be substituted. It is empty after a !.
	Command string
	// Operator is "!", "|", ">", ">>", or "" if the line has none.
	Operator string
	// Rest is the system shell's command, or the file's name.
	Rest string
}

// cutRedirection finds a line's first !, |, > or >> that is not part of a condition, a filter, a quotation or a
// $(expression). It refuses a > that could be either. The operator and what follows are set even on an error.
func cutRedirection(commands []*Command, line string) (redirection, error) {
	if program, ok := strings.CutPrefix(strings.TrimSpace(line), "!"); ok {
		r := redirection{Operator: "!", Rest: program}
		return r, r.check()
	}
	masked, offsets := findOperators(line)
	for i, at := range offsets {
		if i == maxOperators {
			return redirection{}, Usagef("the line has more than the limit of %d unquoted | and >", maxOperators)
		}
		before := readBefore(commands, masked[:at])
		r := redirection{Command: line[:at], Operator: line[at : at+1]}
		if strings.HasPrefix(line[at:], ">>") {
			r.Operator = ">>"
		}
		r.Rest = line[at+len(r.Operator):]
		switch {
		case before.touches && (r.Operator != "|" || before.isFilter || before.isTerm):
			continue
		case r.Operator == ">" && before.isField:
			continue
		case r.Operator != "|" && before.mayCompare(r.Rest):
			return r, Usagef("this %s could be a comparison, so nothing was run: "+
				"quote a filter, as in -Y 'MTU > 1024', or start a file's name with ./", r.Operator)
		}
		return r, r.check()
	}
	return redirection{Command: line}, nil
}

func (r redirection) check() error {
	hasRest := strings.TrimSpace(r.Rest) != ""
	switch {
	case r.Operator != "!" && strings.TrimSpace(r.Command) == "":
		return Usagef("a command must come before %s", r.Operator)
	case !r.runsProgram():
		_, err := r.fileName()
		return err
	case !hasRest:
		return Usagef("a command for the system's shell must follow %s", r.Operator)
	}
	return nil
}

func (r redirection) runsProgram() bool { return r.Operator == "!" || r.Operator == "|" }

// fileName refuses what a system shell would have expanded, rather than write to a name that nobody meant.
func (r redirection) fileName() (string, error) {
	words, err := Split(r.Rest)
	switch {
	case err != nil:
		return "", err
	case len(words) != 1 || words[0] == "":
		return "", Usagef("%s takes one file's name, at the end of the line", r.Operator)
	case strings.ContainsAny(words[0], "$`*?&|<>;") || words[0] == "-",
		words[0][0] == '~' && !strings.HasPrefix(words[0], "~/"):
		return "", Usagef("%s takes a plain file's name, and expands nothing in it but ~/: "+
			"for more, use | cat %[1]s NAME", r.Operator)
	}
	return words[0], nil
}

// findOperators returns the offset of each unquoted | and >, leaving out ||, >= and the second of >>. In masked, each
// $(expression) is one word of the same length.
func findOperators(line string) (masked string, offsets []int) {
	mask := []byte(line)
	next := 0 // after the last operator of two characters
	for p := range pieces(line, true) {
		switch rest := line[p.start:]; {
		case p.kind == expressionPiece:
			copy(mask[p.start+1:], strings.Repeat("x", len(p.text)-1))
		case p.open != 0 || p.start < next:
		case strings.HasPrefix(rest, "||") || strings.HasPrefix(rest, ">="):
			next = p.start + 2
		case strings.HasPrefix(rest, ">>"):
			offsets = append(offsets, p.start)
			next = p.start + 2
		case p.text == "|" || p.text == ">":
			offsets = append(offsets, p.start)
		}
	}
	return string(mask), offsets
}

// wordBefore is what the word before a | or a > is to its command.
type wordBefore struct {
	touches  bool // no space follows it
	isName   bool // it is a bare name, without quotes
	isFilter bool // it is a filter flag's value
	isTerm   bool // it is name=value
	isField  bool // it can only be the start of a condition
}

// selectorFields are the fields that the SA can compare, which are never taken for a node's name before a >.
var selectorFields = []string{"MTU", "Rate", "PacketLifeTime"}

func readBefore(commands []*Command, left string) wordBefore {
	tokens, _ := tokenize(left)
	if len(tokens) == 0 {
		return wordBefore{}
	}
	last := tokens[len(tokens)-1]
	w := wordBefore{touches: last.End == len(left), isName: isName(left[last.Start:last.End])}
	line := innerLine(commands, left)
	command := line.Command
	if command == nil {
		return w
	}
	for _, flag := range command.Flags {
		values := line.Flags[flag.Name]
		if flag.Kind == Filter && len(values) > 0 && strings.HasSuffix(last.Text, values[len(values)-1]) {
			// The shell's own quotes end a filter.
			w.isFilter = strings.HasSuffix(left[:last.End], values[len(values)-1])
			w.isName = w.isFilter && isName(values[len(values)-1])
		}
	}
	// The rest of a filter that was typed without quotes reads as arguments.
	if slices.Contains(line.Args, "&&") || slices.Contains(line.Args, "||") {
		w.isFilter = true
	}
	if command.Terms == "" {
		return w
	}
	_, w.isTerm = CutTerm(last.Text)
	if n := len(line.Args); n > 0 && line.Args[n-1] == last.Text && isName(last.Text) {
		arg := command.ArgAt(n - 1)
		isSelector := slices.ContainsFunc(selectorFields, func(f string) bool { return text.SameName(f, last.Text) })
		w.isField = arg == nil || isSelector
	}
	return w
}

// parseLoosely parses as much of a command as it can. Its errors are reported when it is run.
func parseLoosely(commands []*Command, typed string) Line {
	words, _ := Split(typed)
	line, _ := Parse(commands, withoutProgramName(words))
	return line
}

// innerLine looks through a watch to the command that it repeats.
func innerLine(commands []*Command, typed string) Line {
	line := parseLoosely(commands, typed)
	if line.Command != nil && line.Command.Name == "watch" && len(line.Args) > 1 {
		line, _ = Parse(commands, line.Args[1:])
	}
	return line
}

// outputExtensions end names that no field has.
var outputExtensions = []string{".txt", ".log", ".out", ".json", ".jsonl", ".csv", ".pcap", ".pcapng"}

// mayCompare reports whether what follows a > could be the other side of a comparison.
func (w wordBefore) mayCompare(rest string) bool {
	tokens, _ := tokenize(rest)
	if len(tokens) == 0 || tokens[0].Text == "" {
		return false
	}
	name := tokens[0].Text
	if strings.Contains(name, "/") || slices.Contains(outputExtensions, filepath.Ext(name)) {
		return false
	}
	return unicode.IsDigit(rune(name[0])) || w.isFilter && w.isName
}
