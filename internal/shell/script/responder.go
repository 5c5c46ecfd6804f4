package script

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/render"
	"madsh/internal/shell/commands"
)

// responder is what answer and override return. It works in the background until it is stopped or the session
// ends, so that it outlives a line at the prompt.
type responder struct {
	opaque
	name string
	// owner is the job that made it, and that its failure stops.
	owner  *job
	ctx    context.Context
	cancel context.CancelFunc
	// handled counts its requests, and release undoes it.
	handled atomic.Int64
	release func()
	once    sync.Once
}

func (j *job) newResponder(name string) *responder {
	r := &responder{name: name, owner: j}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(j.ctx))
	return r
}

// Stop makes it a job of the session.
func (r *responder) Stop() error {
	r.once.Do(func() {
		r.cancel()
		r.release()
		r.owner.session.Jobs.Remove(r)
	})
	return nil
}

// fail stops the responder, and the script that made it if that still runs.
func (r *responder) fail(err error) {
	if r.ctx.Err() != nil {
		return
	}
	if r.owner.ctx.Err() == nil {
		r.owner.abort(err)
	} else {
		r.owner.session.Notice("%s has stopped: %v", r.name, err)
	}
	_ = r.Stop()
}

// ask calls a script's function with a request, as a job of its own, and gives use the result.
func (r *responder) ask(ctx context.Context, function starlark.Callable, request decode.MAD, more render.Object,
	use func(*job, starlark.Value) error) error {
	return r.owner.do(ctx, r.owner.out, func(j *job, thread *starlark.Thread) error {
		record := j.newObject(commands.Decoded(j.session, request))
		record.data = append(record.members(), more...)
		value, err := starlark.Call(thread, function, starlark.Tuple{record}, nil)
		if err != nil {
			return err
		}
		if err := use(j, value); err != nil {
			return fmt.Errorf("the result of %s: %w", function.Name(), err)
		}
		return nil
	})
}

func (r *responder) Type() string        { return "responder" }
func (r *responder) String() string      { return "<" + r.name + ">" }
func (r *responder) AttrNames() []string { return []string{"count", "stop", "wait"} }

func (r *responder) Attr(name string) (starlark.Value, error) {
	switch name {
	case "count":
		return starlark.MakeInt64(r.handled.Load()), nil
	case "stop":
		return newBuiltin(name, r.stop), nil
	case "wait":
		return newBuiltin(name, r.wait), nil
	}
	return nil, nil
}

func (r *responder) stop(c call) (starlark.Value, error) {
	if err := c.unpack(); err != nil {
		return nil, err
	}
	c.waiting(func() { _ = r.Stop() })
	return nil, nil
}

// wait lasts until the responder stops, or has handled so many requests. Ctrl-C stops the responder too.
func (r *responder) wait(c call) (starlark.Value, error) {
	count := 0
	if err := c.unpack("count?", &count); err != nil {
		return nil, err
	}
	_ = c.out.Flush() // a failure shows at the next print
	c.waiting(func() {
		for r.ctx.Err() == nil && (count <= 0 || int(r.handled.Load()) < count) {
			if !parallel.Sleep(c.ctx, 20*time.Millisecond) {
				_ = r.Stop()
			}
		}
	})
	return nil, c.ctx.Err()
}
