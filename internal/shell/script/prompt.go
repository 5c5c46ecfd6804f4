package script

import (
	"context"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"madsh/internal/render"
	"madsh/internal/shell"
)

// IsCode reports whether a typed line is Starlark rather than a command. What
// is neither counts as a command, whose error suggests the right word.
func (e *Engine) IsCode(line string) bool {
	line = strings.TrimSpace(line)
	name := leadingName(line)
	rest := strings.TrimLeft(line[len(name):], " \t")
	spaced := len(name)+len(rest) < len(line)
	switch {
	case line == "" || line[0] == '#' || line[0] == '?' || line[0] == '!' || strings.HasPrefix(line, "--"):
		return false
	case line[0] == '/' || strings.HasPrefix(line, "./") || strings.HasPrefix(line, "../"):
		return false
	case strings.HasSuffix(strings.Fields(line)[0], ".star") && !e.globals.Has(name):
		return false
	case name == "" || name[0] <= '9' || StartsBlock(line) || name == "not" || name == "lambda":
		return true
	case isAssignment(rest) || rest != "" && !spaced && rest[0] != '-' && strings.ContainsRune("([.,", rune(rest[0])):
		return true
	case slices.ContainsFunc(e.session.Commands, func(c *shell.Command) bool {
		return strings.EqualFold(leadingName(c.Name), name)
	}):
		return false
	}
	return e.globals.Has(name) || name == "_" || name == "True" || name == "False" || name == "None"
}

func isAssignment(rest string) bool {
	operator := strings.TrimLeft(rest, "+-*/%|&^")
	return strings.HasPrefix(operator, "=") && len(rest)-len(operator) <= 2
}

// promptGlobals holds the built-in names too, since that is all that a chunk sees.
func (e *Engine) promptGlobals() starlark.StringDict {
	if e.globals == nil {
		e.globals = starlark.StringDict{}
	}
	for name, value := range e.predeclared(nil) {
		// A command may have been defined since, and may be one more verb of an old one.
		if _, isCommand := e.globals[name].(*commandFunc); isCommand || !e.globals.Has(name) {
			e.globals[name] = value
		}
	}
	if last := e.session.TakeLast(); last != nil {
		e.globals["_"] = e.result(last)
	} else if !e.globals.Has("_") {
		e.globals["_"] = starlark.None
	}
	return e.globals
}

// Eval runs a statement or a block, and prints the value of an expression.
// Its errors count lines from firstLine.
func (e *Engine) Eval(ctx context.Context, source string, firstLine int) error {
	const name = "<stdin>"
	if variable, command, ok := e.cutAssignment(source); ok {
		return e.assign(ctx, variable, command)
	}
	if err := checkNesting(name, source); err != nil {
		return err
	}
	return e.session.WithOutput(func(out render.Sink) error {
		return e.do(ctx, out, func(j *job, thread *starlark.Thread) error {
			portion := syntax.FilePortion{Content: []byte(source), FirstLine: int32(firstLine), FirstCol: 1}
			file, err := dialect.Parse(name, portion, 0)
			if err != nil && strings.Count(source, "\n") > 1 {
				return e.uncompiled(err, source, firstLine)
			} else if err != nil || len(file.Stmts) == 0 {
				return err
			}
			letTimesSubtract(file)
			globals := e.promptGlobals()
			expression, ok := file.Stmts[0].(*syntax.ExprStmt)
			if !ok || len(file.Stmts) > 1 {
				return starlark.ExecREPLChunk(file, thread, globals)
			}
			value, err := starlark.EvalExprOptions(dialect, thread, expression.X, globals)
			if err != nil || value == starlark.None {
				return err
			}
			globals["_"] = value
			return j.show(value, true)
		})
	})
}

// Startup runs the user's start-up file, whose globals become the prompt's.
func (e *Engine) Startup(ctx context.Context, path string) error {
	return e.session.WithOutput(func(out render.Sink) error {
		return e.do(ctx, out, func(j *job, thread *starlark.Thread) (err error) {
			e.globals, err = j.exec(thread, path)
			return err
		})
	})
}

// Complete completes a line of Starlark, or the command whose result it keeps.
func (e *Engine) Complete(before string) shell.Completion {
	if match := assignment.FindStringSubmatch(before); match != nil && strings.Contains(match[2], " ") {
		_, _, isCommand := e.cutAssignment(before + "x")
		if _, isValue := e.CompleteValue(before); isCommand && !isValue {
			return e.session.Complete(context.Background(), match[2])
		}
	}
	return e.completeCode(before)
}

// completeCode offers names, and after a dot, the attributes of a variable. It runs no code.
func (e *Engine) completeCode(before string) shell.Completion {
	start := strings.LastIndexFunc(before, endsDottedName) + 1
	parts := strings.Split(before[start:], ".")
	completion := shell.Completion{Typed: parts[len(parts)-1], Quoted: true}
	globals := e.promptGlobals()
	names := append(globals.Keys(), starlark.Universe.Keys()...)
	var value starlark.HasAttrs
	for i, part := range parts[:len(parts)-1] {
		next := globals[part]
		if i > 0 {
			next, _ = value.Attr(part) // nil on an error, which offers nothing
		}
		var ok bool
		if value, ok = next.(starlark.HasAttrs); !ok {
			return completion
		}
		names = value.AttrNames()
	}
	for _, name := range names {
		if strings.HasPrefix(name, completion.Typed) && name != operandName {
			completion.Candidates = append(completion.Candidates, name)
		}
	}
	slices.Sort(completion.Candidates)
	return completion
}
