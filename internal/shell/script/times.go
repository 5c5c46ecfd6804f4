package script

import (
	"time"

	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// operandName is no identifier, so a script can neither call nor replace it.
const operandName = "<operand of ->"

// letTimesSubtract passes both sides of each subtraction through [operand]. A result's time is a string, as in its
// JSON, and scripts slice, join and compare it as one. A type of its own could not do all that a string does.
func letTimesSubtract(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if minus, ok := node.(*syntax.BinaryExpr); ok && minus.Op == syntax.MINUS && !isConstant(minus.Y) {
			minus.X = asOperand(minus.X, minus.OpPos)
			minus.Y = asOperand(minus.Y, minus.OpPos)
		}
		return true
	})
}

func isConstant(x syntax.Expr) bool {
	literal, ok := x.(*syntax.Literal)
	return ok && literal.Token != syntax.STRING
}

func asOperand(x syntax.Expr, at syntax.Position) syntax.Expr {
	name := &syntax.Ident{NamePos: at, Name: operandName}
	return &syntax.CallExpr{Fn: name, Lparen: at, Args: []syntax.Expr{x}, Rparen: at}
}

// operand makes a time of a string that holds one, and leaves any other value as it is.
func operand(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	if str, ok := args[0].(starlark.String); ok {
		if t, err := time.Parse(time.RFC3339Nano, string(str)); err == nil {
			return startime.Time(t), nil
		}
	}
	return args[0], nil
}
