package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"madsh/capture"
	"madsh/internal/model"
)

// ReadSide returns the fabric as the input leaves it at a moment, for [model.Diff]. If the input is damaged, the
// side is what came before the damage, and doubt says so.
func (in *Input) ReadSide(ctx context.Context, at model.At) (side *model.Side, doubt, err error) {
	options := capture.Options{Unanswered: true, LookAhead: true, Timeout: time.Minute, Preview: in.again(ctx)}
	stream := capture.NewStream(in.Source, options)
	defer stream.Release()
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	history := model.NewHistory()
	tracker := model.Tracker{Tables: true, Changed: history.Add}
	cutoff := model.Cutoff{At: at}
	for f := new(capture.Frame); doubt == nil && !cutoff.IsFound(); {
		doubt = stream.Next(f)
		if doubt == nil && !cutoff.IsPast(f.Number, f.Time) {
			tracker.Take(f)
		}
	}
	if errors.Is(doubt, io.EOF) {
		doubt = nil
	}
	tracker.Finish()
	side = &model.Side{State: tracker.State(), History: history}
	return side, errors.Join(doubt, in.Err()), cmp.Or(ctx.Err(), cutoff.Err())
}
