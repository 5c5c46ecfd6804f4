package pipeline

import (
	"context"
	"errors"

	"madsh/internal/render/frame"
)

// runIndexed is [Pipeline.Run] for frames that need no reading, pairing or selecting.
func (r *run) runIndexed(ctx context.Context) error {
	err := r.Indexed(ctx, func(f *frame.Frame) error {
		f.Style = &r.Style
		if r.Style.Clock == frame.Delta {
			r.setElapsed(f)
		}
		return r.deliver(f)
	})
	if errors.Is(err, ErrEnough) {
		err = nil
	}
	return r.finish(err)
}
