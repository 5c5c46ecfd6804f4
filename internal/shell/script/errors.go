package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"madsh/internal/shell"
)

// scriptError is an error with its file and line in front.
type scriptError struct {
	text  string
	cause error
}

func (e *scriptError) Error() string { return e.text }
func (e *scriptError) Unwrap() error { return e.cause }

// located gives an error its position in the script, and the calls that led there.
func located(err error) error {
	const maxCallers = 8
	switch failure := err.(type) { //nolint:errorlint // only the outermost error has no position yet
	case syntax.Error:
		return shell.Usagef("%s%s", failure, syntaxHint(failure.Msg))
	case resolve.ErrorList:
		return shell.Usagef("%w", failure[0])
	case *starlark.EvalError:
		var positions []string
		for i := range failure.CallStack {
			frame := failure.CallStack.At(i)
			if frame.Pos.Line > 0 && frame.Pos.Filename() != expressionFile && len(positions) <= maxCallers {
				// Repeated frames of a recursion are shown once.
				position := fmt.Sprintf("%s:%d", frame.Pos.Filename(), frame.Pos.Line)
				positions = slices.Compact(append(positions, position))
			}
		}
		if len(positions) == 0 {
			return err
		}
		// What failed inside pmap has its own position, which may be the same.
		message := strings.TrimPrefix(failure.Msg, positions[0]+": ") + runHint(failure.Msg)
		positions[0] += ": " + message
		return &scriptError{strings.Join(positions, "\n  called from "), err}
	}
	return err
}

func runHint(message string) string {
	switch name, _, _ := strings.Cut(message, ": "); {
	case name == "set" || name == "list":
		return "; the command is " + name + "_"
	case strings.HasPrefix(message, "unknown conversion %"):
		return `; for widths use fmt, as in fmt("%-8s", name)`
	case strings.HasSuffix(message, "stream has no len"):
		return "; list(stream) reads it all"
	}
	return ""
}

func syntaxHint(message string) string {
	switch {
	case strings.Contains(message, "load statement"):
		return "; the command is load_"
	case strings.Contains(message, "'$'"):
		return "; $ puts a value into a command, and Starlark needs only its name"
	case strings.Contains(message, "class"):
		return "; class is reserved, so write class_"
	case strings.Contains(message, "got try") || strings.Contains(message, "got except"):
		return "; there is no try: pass check=False to a command to get its failure as a value"
	case strings.Contains(message, "got import") || strings.Contains(message, "got from"):
		return `; there is no import: json, time and math are there already, and load("file.star", "name") reads a file`
	case strings.ContainsAny(message, "“”‘’"):
		return "; use straight quotes"
	}
	return ""
}

// TitleHint is what to say of a first line that fails and [MayBeTitle].
const TitleHint = "If this line is a title or a remark, start it with #."

// MayBeTitle reports whether a line reads as prose or as a rule under it, rather than as a command or a statement.
func MayBeTitle(line string) bool {
	name := leadingName(line)
	rest := strings.TrimSpace(line[len(name):])
	switch {
	case name == "":
		return !strings.HasPrefix(line, "--") || strings.HasPrefix(line, "---")
	case isAssignment(rest) || strings.HasPrefix(line[len(name):], "(") || strings.HasPrefix(line[len(name):], "."):
		return false
	}
	return !StartsBlock(line) && !strings.Contains(rest, "=")
}

// uncompiled explains the two usual reasons that a file is no Starlark: a line of the shell's, and a title.
func (e *Engine) uncompiled(err error, source string, firstLine int) error {
	var at syntax.Position
	if failure, ok := errors.AsType[syntax.Error](err); ok {
		at = failure.Pos
	} else if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		at = list[0].Pos
	}
	number := firstLine - 1
	begun := false
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		number++
		if number < int(at.Line) {
			// An error at a line's end is reported at the start of the next.
			if number < int(at.Line)-1 || at.Col > 1 || line == "" || line[0] == '#' || begun || !MayBeTitle(line) {
				begun = begun || line != "" && line[0] != '#'
				continue
			}
		}
		words := strings.Fields(line)
		if len(words) > 1 && !e.IsCode(line) {
			c, _, notFound := shell.Find(e.session.Commands, words)
			if notFound == nil && strings.HasPrefix(c.Name, words[0]) {
				return shell.Usagef("%w\nIn Starlark a command is a function, as in %s(...). "+
					"A file of commands is run with `madsh < FILE`.", located(err), functionName(c))
			}
		}
		if !begun && MayBeTitle(line) {
			return shell.Usagef("%w\n%s", located(err), TitleHint)
		}
		break
	}
	return err
}

func functionName(c *shell.Command) string {
	first, verb, _ := strings.Cut(c.Name, " ")
	return strings.TrimSuffix(identifier(first)+"."+verb, ".")
}
