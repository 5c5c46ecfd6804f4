package script

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"

	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

// failure is what a command returns with check=False instead of stopping the script.
type failure struct {
	opaque
	err     error
	partial starlark.Value
}

func (f *failure) Type() string         { return "failure" }
func (f *failure) Truth() starlark.Bool { return false }
func (f *failure) String() string       { return "failed: " + f.err.Error() }

func (f *failure) MarshalJSON() ([]byte, error) {
	return render.AppendJSON(nil, render.Object{render.Key("error", render.String(f.err.Error()))}), nil
}

func (f *failure) AttrNames() []string {
	return []string{"error", "exit_status", "partial", "status", "timeout"}
}

func (f *failure) Attr(name string) (starlark.Value, error) {
	switch name {
	case "error":
		return starlark.String(f.err.Error()), nil
	case "exit_status":
		return starlark.MakeInt(shell.StatusOf(f.err)), nil
	case "partial":
		return f.partial, nil
	case "status":
		return starlark.MakeInt(int(query.StatusOf(f.err))), nil
	case "timeout":
		return starlark.Bool(errors.Is(f.err, umad.ErrTimeout)), nil
	}
	return nil, starlark.NoSuchAttrError(fmt.Sprintf("there is no .%s, because the command failed: %v", name, f.err))
}
