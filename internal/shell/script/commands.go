package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"madsh/internal/shell"
)

// commandFunc is a command's first word: a function if that is a command, and
// a namespace of its verbs, so that `sniff` and `sniff start` can both be called.
type commandFunc struct {
	name    string
	command *shell.Command
	verbs   map[string]*commandFunc
}

// identifier is a name as Starlark can spell it, with _ after a reserved word.
func identifier(name string) string {
	name = strings.ReplaceAll(name, "-", "_")
	switch name {
	case "load", "class", "list", "set", "from", "in", "as", "if", "for", "with":
		return name + "_"
	}
	return name
}

func addCommands(names starlark.StringDict, commands []*shell.Command) {
	for _, c := range commands {
		first, verb, _ := strings.Cut(c.Name, " ")
		f, ok := names[identifier(first)].(*commandFunc)
		if !ok {
			f = &commandFunc{name: identifier(first), verbs: map[string]*commandFunc{}}
			names[f.name] = f
		}
		if verb == "" {
			f.command = c
		} else {
			f.verbs[verb] = &commandFunc{name: f.name + "." + verb, command: c}
		}
	}
}

func (f *commandFunc) Name() string          { return f.name }
func (f *commandFunc) String() string        { return "<command " + f.name + ">" }
func (f *commandFunc) Type() string          { return "command" }
func (f *commandFunc) Freeze()               {}
func (f *commandFunc) Truth() starlark.Bool  { return true }
func (f *commandFunc) Hash() (uint32, error) { return starlark.String(f.name).Hash() }
func (f *commandFunc) AttrNames() []string   { return slices.Sorted(maps.Keys(f.verbs)) }

func (f *commandFunc) Attr(name string) (starlark.Value, error) {
	if verb := f.verbs[name]; verb != nil {
		return verb, nil
	}
	return nil, nil
}

func (f *commandFunc) CallInternal(thread *starlark.Thread, args starlark.Tuple,
	kwargs []starlark.Tuple) (starlark.Value, error) {
	if f.command == nil {
		return nil, fmt.Errorf("call one of %s.%s", f.name, strings.Join(f.AttrNames(), ", "+f.name+"."))
	}
	j := jobOf(thread)
	kwargs, check := takeCheck(kwargs)
	if f.name == "compare" && len(args) == 2 && len(kwargs) == 0 {
		return j.compare(args[0], args[1], check)
	}
	if f.name == "resend" && len(args) > 0 {
		number, err := j.frameNumber(args[0])
		if err != nil {
			return nil, err
		}
		args = append(starlark.Tuple{number}, args[1:]...)
	}
	in, err := invocation(f.command, args, kwargs)
	switch {
	case err != nil:
		return nil, shell.Usagef("%s: %w", f.name, err)
	case len(in.Args) > 0 && (f.command.Name == "set" || f.command.Name == "use"):
		if err := j.checkAlone(f.name); err != nil {
			return nil, err
		}
	case f.command.Returns == shell.Stream && len(in.Flags["write"]) == 0:
		// With -w there is nothing to loop over, and the end of the script must not cut the file short.
		return j.newStream(thread, in, check)
	}
	results := &shell.Results{Notifier: j.out, Shape: f.command.Returns}
	j.waiting(func() { err = j.session.Run(j.ctx, in, results) })
	value := j.result(results)
	if err == nil || errors.Is(err, shell.ErrFault) {
		return value, nil
	}
	return j.failed(err, value, check)
}

// takeCheck removes the check= argument, which every command has.
func takeCheck(kwargs []starlark.Tuple) (_ []starlark.Tuple, check bool) {
	i := slices.IndexFunc(kwargs, func(pair starlark.Tuple) bool { return pair[0] == starlark.String("check") })
	if i < 0 {
		return kwargs, true
	}
	return slices.Concat(kwargs[:i], kwargs[i+1:]), bool(kwargs[i][1].Truth())
}

// failed stops the script, or with check off, gives it the failure as a value.
func (j *job) failed(err error, partial starlark.Value, check bool) (starlark.Value, error) {
	if check || j.ctx.Err() != nil || errors.Is(err, context.Canceled) || shell.IsQuit(err) {
		return nil, err
	}
	return &failure{err: err, partial: partial}, nil
}

// result gives a command's items the shape that its row of the table promises.
func (e *Engine) result(r *shell.Results) starlark.Value {
	switch {
	case r.Shape == shell.Nothing || r.Shape == shell.One && len(r.Items) == 0:
		return starlark.None
	case r.Shape == shell.One && len(r.Items) == 1:
		return e.newObject(r.Items[0])
	}
	return listOf(r.Items, e.newObject)
}
