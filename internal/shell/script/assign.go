package script

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"madsh/internal/shell"
)

var assignment = regexp.MustCompile(`^\s*([A-Za-z_][A-Za-z0-9_]*)\s*=\s*([A-Za-z][^\n]*)\n?$`)

// cutAssignment reads `name = COMMAND`. Where a line can be read both ways, it is Starlark unless Starlark could
// make no use of it: `x = links -a` would subtract from a function.
func (e *Engine) cutAssignment(source string) (name, command string, ok bool) {
	match := assignment.FindStringSubmatch(strings.ReplaceAll(source, " \\\n", " "))
	if match == nil {
		return "", "", false
	}
	name = match[1]
	command = match[2]
	words := strings.Fields(command)
	c, _, err := shell.Find(e.session.Commands, words)
	if errors.Is(err, shell.ErrNoCommand) {
		return "", "", false
	}
	if _, err := dialect.Parse("", source, 0); err != nil {
		return name, command, !IsOpen(source)
	}
	_, isCommand := e.globals[words[0]].(*commandFunc)
	isVariable := e.globals.Has(words[0]) && !isCommand
	switch {
	case c == nil || c.Returns == shell.Nothing:
		return "", "", false
	case len(words) == 1 || words[1][0] == '#':
		// `links = links` reads the fabric again each time.
		return name, command, !isVariable || name == words[0]
	}
	isLongFlag := strings.HasPrefix(words[1], "--")
	return name, command, isLongFlag || !isVariable && strings.ContainsRune("-/|>", rune(words[1][0]))
}

// assign runs a command and keeps its result, as far as it got, in a variable.
func (e *Engine) assign(ctx context.Context, name, command string) error {
	if _, err := dialect.Parse("", name+" = 0", 0); err != nil {
		return shell.Usagef("%s is a word of Starlark's: choose another name", name)
	}
	results, err := e.session.Keep(ctx, command)
	if errors.Is(err, shell.ErrFault) {
		err = nil
	}
	globals := e.promptGlobals()
	switch _, isCommand := globals[name].(*commandFunc); {
	case err == nil:
	case len(results.Items) > 0:
		results.Notice(name + " has what was read before the command ended")
	case globals.Has(name) && !isCommand:
		results.Notice(name + " keeps its old value")
		return err
	default:
		return err
	}
	globals[name] = e.result(results)
	return err
}
