package shell

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A value goes into a command as a parameter goes into an SQL statement. [Session.substitute] leaves a marker in
// its place, the line is split and parsed, and only then does [Line.bind] write the value where the marker ended up.
// So no value can change how a line is read.
const (
	markerStart = '⟦'
	markerEnd   = '⟧'
)

var marker = regexp.MustCompile(string(markerStart) + `[0-9]+` + string(markerEnd))

// Substitution is the value of a $ expression.
type Substitution struct {
	// Source is the expression as it was typed.
	Source string
	// Parts has one element, unless the value is a list.
	Parts  []Scalar
	IsList bool
}

// Scalar is text, or a whole number that is not negative.
type Scalar struct {
	Text     string
	Number   uint64
	IsNumber bool
	// IsWire marks a number read straight from a result, which is a code where the field is coded.
	IsWire bool
}

// substitutions holds a line's values by their markers.
type substitutions map[string]Substitution

type substitutionsKey struct{}

func substitutionsOf(ctx context.Context) substitutions {
	values, _ := ctx.Value(substitutionsKey{}).(substitutions)
	return values
}

// substitute evaluates each $name and $(expression) of a command, outside single quotes and comments. It returns the
// text to split, and the context that its words must be executed in.
func (s *Session) substitute(ctx context.Context, text string) (context.Context, string, error) {
	values := substitutions{}
	var marked strings.Builder
	mark := func(value Substitution) {
		name := string(markerStart) + strconv.Itoa(len(values)) + string(markerEnd)
		values[name] = value
		marked.WriteString(name)
	}
	for p := range pieces(text, true) {
		switch {
		case p.text == string(markerStart):
			mark(Substitution{Source: p.text, Parts: []Scalar{{Text: p.text}}})
		case p.kind == expressionPiece:
			value, err := s.evaluate(ctx, p.text)
			if err != nil {
				return ctx, "", err
			}
			mark(value)
		default:
			marked.WriteString(p.text)
		}
	}
	return context.WithValue(ctx, substitutionsKey{}, values), marked.String(), nil
}

func (s *Session) evaluate(ctx context.Context, text string) (Substitution, error) {
	if expressionLength(text) == 0 {
		return Substitution{}, Usagef("a bracket or a quote after $ is not closed; for a plain $, write \\$")
	}
	if s.Evaluate == nil {
		return Substitution{}, Usagef("this session has no variables; for a plain $, write \\$")
	}
	value, err := s.Evaluate(ctx, text[1:])
	value.Source = text
	if err != nil {
		return value, fmt.Errorf("%s: %w", value.Source, err)
	}
	return value, nil
}

// variable matches a name, or an attribute, after the $ or the dot.
var variable = regexp.MustCompile(`^[$.][A-Za-z_][A-Za-z0-9_]*`)

func startsExpression(text string) bool {
	return strings.HasPrefix(text, "$(") || strings.HasPrefix(text, "$") && variable.MatchString(text)
}

// expressionLength measures the $(expression), or the $name with its attributes and indexes, that text starts with.
// It returns 0 if there is none, or if it is not closed.
func expressionLength(text string) int {
	if !startsExpression(text) {
		return 0
	}
	if text[1] == '(' {
		return bracketEnd(text, 1)
	}
	end := len(variable.FindString(text))
	for end > 0 && end < len(text) {
		switch rest := text[end:]; {
		case rest[0] == '[':
			end = bracketEnd(text, end)
		case rest[0] == '.' && variable.MatchString(rest):
			end += len(variable.FindString(rest))
		default:
			return end
		}
	}
	return end
}

// bracketEnd returns the position after the bracket that closes the one at start, or 0.
func bracketEnd(text string, start int) int {
	depth := 0
	var quote byte
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// AsTyped puts the expressions back into text that has come from [Session.substitute], for people to read.
func AsTyped(ctx context.Context, text string) string {
	values := substitutionsOf(ctx)
	return marker.ReplaceAllStringFunc(text, func(name string) string {
		if value, ok := values[name]; ok {
			return value.Source
		}
		return name
	})
}

// typedError is an error of the parser's, which saw only markers.
type typedError struct {
	error
	text string
}

func (e typedError) Error() string { return e.text }
func (e typedError) Unwrap() error { return e.error }

func errorAsTyped(ctx context.Context, err error) error {
	if err == nil || len(substitutionsOf(ctx)) == 0 {
		return err
	}
	return typedError{err, AsTyped(ctx, err.Error())}
}
