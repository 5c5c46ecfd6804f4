package script

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/transport/override"
)

// numbers is an int or a list of them.
type numbers[T int | uint32] []T

func (n *numbers[T]) Unpack(value starlark.Value) error {
	values := []starlark.Value{value}
	if list, ok := value.(starlark.Iterable); ok {
		values = slices.Collect(starlark.Elements(list))
	}
	if len(values) == 0 {
		return errors.New("the list is empty")
	}
	*n = make([]T, len(values))
	for i, value := range values {
		if err := starlark.AsInt(value, &(*n)[i]); err != nil {
			return err
		}
	}
	return nil
}

type delaySeconds struct{ seconds }

func (d *delaySeconds) Unpack(value starlark.Value) error {
	if err := d.seconds.Unpack(value); err != nil || d.seconds >= 0 && d.seconds <= 3600 {
		return err
	}
	return errors.New("want a time from 0 to 3600 seconds")
}

func builtinOverride(c call) (starlark.Value, error) {
	var node, class, method starlark.Value
	var result starlark.Value = starlark.None
	var delay delaySeconds
	rule := override.Rule{Catalog: c.session.Catalog}
	err := c.unpack("node", &node, "attr", &rule.Attribute, "result?", &result, "delay?", &delay,
		"method??", &method, "port??", (*numbers[int])(&rule.Ports), "mod??", (*numbers[uint32])(&rule.Modifiers),
		"times?", &rule.Times, "class_??", &class)
	if err != nil {
		return nil, err
	}
	if err := aim(&rule, node, class, method); err != nil {
		return nil, err
	}
	var fabric *shell.Fabric
	c.waiting(func() { fabric, err = c.session.Locate(c.ctx, c.session.Options.Location) })
	if err != nil {
		return nil, err
	}
	if fabric.Overrides == nil {
		return nil, shell.Usagef("override changes a made-up fabric: start madsh with --demo or --replay FILE")
	}
	r := c.newResponder(fmt.Sprintf("override of %s on %s", rule.Attribute, rule.Node))
	decide, err := r.decider(rule, result, delay.duration())
	if err != nil {
		return nil, err
	}
	rule.Decide = func(request override.Request) (override.Effect, error) {
		defer r.handled.Add(1)
		return decide(request)
	}
	if r.release, err = fabric.Overrides.Add(rule); err != nil {
		return nil, err
	}
	c.session.Jobs.Add(r)
	return r, nil
}

// aim says which requests a rule is for.
func aim(rule *override.Rule, node, class, method starlark.Value) (err error) {
	if rule.Node, err = spell(node, shell.Target, false); err != nil {
		return fmt.Errorf("the node %w", err)
	}
	if rule.Node == "" {
		return errors.New("override needs a node's name, GUID or LID")
	}
	if class != nil {
		if rule.Class, err = parseClass(class); err != nil {
			return err
		}
	}
	if method == nil {
		return nil
	}
	methods, err := parseMethods(method)
	if err != nil {
		return err
	}
	if len(methods) > 1 {
		return errors.New("override takes one method, or none for all of them")
	}
	rule.Method = methods[0]
	return nil
}

type decider func(override.Request) (override.Effect, error)

func (r *responder) decider(rule override.Rule, result starlark.Value, delay time.Duration) (decider, error) {
	if function, ok := result.(starlark.Callable); ok {
		return r.asking(function, delay), nil
	}
	effect, err := effectOf(result, delay)
	if err != nil {
		return nil, err
	}
	// A wrong field is reported now, and not at the first request.
	rule.Effect = effect
	return func(override.Request) (override.Effect, error) { return effect, nil }, rule.Check()
}

// asking lets a function decide. While that waits, the node answers for itself, so the function can query it.
func (r *responder) asking(function starlark.Callable, delay time.Duration) decider {
	running := false // only the thread whose turn it is touches it
	once := newBuiltin(function.Name(), func(c call) (starlark.Value, error) {
		if running {
			return starlark.None, nil
		}
		running = true
		defer func() { running = false }()
		return starlark.Call(c.thread, function, c.args, nil)
	})
	return func(request override.Request) (effect override.Effect, err error) {
		port := render.Object{render.Key("port", render.Int(request.Port))}
		err = r.ask(r.ctx, once, request.MAD, port, func(j *job, value starlark.Value) (err error) {
			switch value.(type) {
			case starlark.Bytes, *starlark.List, *object:
				effect.Delay = delay
				effect.Reply, err = j.response(request.MAD, value)
				return err
			}
			if effect, err = effectOf(value, delay); err != nil {
				return err
			}
			return effect.Check(request.Attribute)
		})
		if err != nil {
			r.fail(err)
		}
		return effect, err
	}
}

func effectOf(result starlark.Value, delay time.Duration) (override.Effect, error) {
	effect := override.Effect{Delay: delay}
	switch v := result.(type) {
	case starlark.NoneType:
	case starlark.Bool:
		effect.Silent = !bool(v)
	case starlark.Int:
		status, err := statusOf(v)
		return override.Effect{Delay: delay, Status: status}, err
	case *starlark.Dict:
		effect.Fields = map[string]string{}
		for _, pair := range v.Items() {
			word, err := spell(pair[1], shell.Word, true)
			if err != nil {
				return effect, fmt.Errorf("%s %w", plain(pair[0]), err)
			}
			effect.Fields[plain(pair[0])] = word
		}
	default:
		return effect, fmt.Errorf("got a %s, want a dict of fields, a status, False for silence or a function",
			result.Type())
	}
	return effect, nil
}
