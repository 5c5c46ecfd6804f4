package shell

import (
	"context"
	"fmt"

	"madsh/internal/render"
)

// maxKept bounds the items that the shell keeps of its last command.
const maxKept = 200_000

// Results is a sink that keeps a command's items for a script.
type Results struct {
	render.Notifier
	Shape Shape
	Items []render.Item
	limit int // the most items to take, or 0
}

// Emit keeps an item, unless it is only for people.
func (r *Results) Emit(item render.Item) error {
	if r.limit > 0 && len(r.Items) == r.limit {
		return fmt.Errorf("a variable keeps at most %d results: narrow them with -Y, or loop over them in Starlark",
			r.limit)
	}
	if !render.IsNote(item) {
		r.Items = append(r.Items, item)
	}
	return nil
}

// Format returns [render.Values].
func (*Results) Format() render.Format { return render.Values }

// Flush does nothing.
func (*Results) Flush() error { return nil }

// Emit gives an item to the sink, and keeps it if it may become the shell's _.
func (c *Call) Emit(item render.Item) error {
	if c.listing == nil {
		c.keep(item)
	}
	return c.Sink.Emit(item)
}

func (c *Call) keep(item render.Item) {
	if c.kept != nil && len(c.kept.Items) == maxKept {
		c.KeepNothing()
	}
	if c.kept != nil {
		_ = c.kept.Emit(item) // it cannot fail
	}
}

// Output returns the call as a sink, whose items may become the shell's _ as with [Call.Emit].
func (c *Call) Output() render.Sink { return callSink{c.Sink, c} }

type callSink struct {
	render.Sink
	call *Call
}

func (s callSink) Emit(item render.Item) error { return s.call.Emit(item) }

// KeepNothing tells the shell not to keep the results as _, for a command that turns out to have no end.
func (c *Call) KeepNothing() {
	if c.kept != nil {
		*c.kept = Results{Shape: Nothing}
		c.kept = nil
	}
}

// AsList tells a script to expect a list, however many items there turn out to be.
func (c *Call) AsList() { c.Reshape(Many) }

// Reshape replaces the shape that the command's row promises.
func (c *Call) Reshape(shape Shape) {
	if results, ok := c.ownSink().(*Results); ok {
		results.Shape = shape
	}
	if c.kept != nil {
		c.kept.Shape = shape
	}
}

// TakeLast returns the results of the shell's last command, once, or nil.
func (s *Session) TakeLast() *Results {
	last := s.last
	s.last = nil
	return last
}

// Keep runs a typed command, and returns its results instead of printing them. After an error they are what came
// before it. A stream is read to its end, into a list.
func (s *Session) Keep(ctx context.Context, command string) (*Results, error) {
	results := &Results{Notifier: s.Notifier, limit: maxKept}
	r, err := cutRedirection(s.Commands, command)
	if r.Operator != "" {
		return results, Usagef("a result goes to a variable or through %s, not both", r.Operator)
	}
	if err != nil {
		return results, err
	}
	return results, s.executeText(ctx, command, func(ctx context.Context, in Invocation) error {
		results.Shape = in.Command.Returns
		if results.Shape == Nothing {
			return Usagef("%s has no result to keep", in.Command.Name)
		}
		return s.Run(ctx, in, results)
	})
}
