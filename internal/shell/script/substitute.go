package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	startime "go.starlark.net/lib/time"
	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"madsh/internal/render"
	"madsh/internal/shell"
)

// expressionFile is what Starlark takes for the file of an expression in a command.
const expressionFile = "$"

// evaluate gives the value of the expression after a $ in a command.
func (e *Engine) evaluate(ctx context.Context, source string) (result shell.Substitution, _ error) {
	if err := checkNesting(expressionFile, source); err != nil {
		return result, err
	}
	err := e.session.WithOutput(func(out render.Sink) error {
		return e.do(ctx, out, func(_ *job, thread *starlark.Thread) error {
			expression, err := dialect.ParseExpr(expressionFile, source, 0)
			if err != nil {
				return expressionError(err, source)
			}
			letTimesSubtract(expression)
			value, isField, err := evalField(thread, expression, e.promptGlobals())
			if err != nil {
				return expressionError(err, source)
			}
			if value == starlark.String("hidden") && strings.Contains(strings.ToLower(source), "key") {
				return shell.Usagef("the key is hidden: read it with --show-keys")
			}
			result, err = substitution(value)
			for i := range result.Parts {
				result.Parts[i].IsWire = isField
			}
			return err
		})
	})
	return result, err
}

// evalField evaluates an expression, and reports whether its last step reads a field of a result.
func evalField(thread *starlark.Thread, expression syntax.Expr, globals starlark.StringDict) (
	_ starlark.Value, isField bool, _ error) {
	var owner *syntax.Expr
	switch last := expression.(type) {
	case *syntax.ParenExpr:
		return evalField(thread, last.X, globals)
	case *syntax.DotExpr:
		owner = &last.X
	case *syntax.IndexExpr:
		owner = &last.X
	}
	if owner != nil {
		// The owner may be a query, so it is evaluated once and passed on under a name that nobody can type.
		value, isInField, err := evalField(thread, *owner, globals)
		if err != nil {
			return nil, false, err
		}
		_, isResult := value.(mapping)
		isField = isResult || isInField
		globals = maps.Clone(globals)
		globals["$"] = value
		*owner = &syntax.Ident{NamePos: syntax.Start(*owner), Name: "$"}
	}
	value, err := starlark.EvalExprOptions(dialect, thread, expression, globals)
	return value, isField, err
}

// expressionError leaves out the position, since the caller quotes the expression.
func expressionError(err error, source string) error {
	if failure, ok := errors.AsType[syntax.Error](err); ok && failure.Pos.Filename() == expressionFile {
		return shell.Usagef("%s", failure.Msg)
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok && list[0].Pos.Filename() == expressionFile {
		if source == leadingName(source) && source == strings.ToUpper(source) {
			return shell.Usagef(`%s; for the environment's, write $(env(%q))`, list[0].Msg, source)
		}
		return shell.Usagef("%s", list[0].Msg)
	}
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if ok && len(failure.CallStack) == 1 {
		return shell.Usagef("%s", failure.Msg)
	}
	// A function that the expression called keeps its position, and a command its exit status.
	return err
}

func substitution(value starlark.Value) (shell.Substitution, error) {
	var result shell.Substitution
	values := []starlark.Value{value}
	switch value.(type) {
	case *starlark.List, starlark.Tuple, *starlark.Set:
		result.IsList = true
		values = slices.Collect(starlark.Elements(value.(starlark.Iterable)))
	}
	if len(values) == 0 {
		return result, shell.Usagef("the list is empty")
	}
	for _, value := range values {
		part, err := scalar(value)
		if err != nil && result.IsList {
			return result, shell.Usagef("an element of the list %w", err)
		} else if err != nil {
			return result, shell.Usagef("it %w", err)
		}
		result.Parts = append(result.Parts, part)
	}
	return result, nil
}

func scalar(value starlark.Value) (shell.Scalar, error) {
	switch v := value.(type) {
	case starlark.NoneType:
		return shell.Scalar{}, errors.New("is None")
	case *failure:
		return shell.Scalar{}, fmt.Errorf("is a failure: %s", v.err.Error())
	case mapping:
		return shell.Scalar{}, errors.New("is a whole result: choose one of its fields")
	case *starlark.List, starlark.Tuple:
		return shell.Scalar{}, errors.New("is a list too: give a flat list")
	case startime.Time:
		return shell.Scalar{Text: time.Time(v).UTC().Format(time.RFC3339Nano)}, nil
	case starlark.Int:
		if n, fits := v.Uint64(); fits {
			return shell.Scalar{Number: n, IsNumber: true}, nil
		}
	}
	word, err := spell(value, shell.Word, false)
	return shell.Scalar{Text: word}, err
}

// CompleteValue completes the $name or $name.field that a command ends with, if it does.
func (e *Engine) CompleteValue(before string) (_ shell.Completion, ok bool) {
	start := strings.LastIndexByte(before, '$')
	typed := strings.TrimPrefix(before[start+1:], "(")
	if start < 0 || strings.ContainsFunc(typed, endsDottedName) {
		return shell.Completion{}, false
	}
	return e.completeCode(typed), true
}
