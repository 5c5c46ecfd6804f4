package browse

import (
	"context"
	"sync/atomic"

	"madsh/capture"
	"madsh/internal/pipeline/index"
	"madsh/internal/render"
)

// Commands runs the shell's commands on the index's frames. All but CompletePath may be called from any goroutine.
type Commands interface {
	// Report runs explain, timeline or stats. It may ask for the frames more than once.
	Report(ctx context.Context, query Query, frames func() capture.Source, sink render.Sink) error
	// Compare compares the messages of the frames at two positions.
	Compare(ctx context.Context, before, after int, sink render.Sink) error
	// PlanExport says why a capture cannot be written as typed, and changes nothing.
	PlanExport(typed string) (Export, error)
	// CompletePath is as [screen.Input.Complete].
	CompletePath(before string) (typed string, candidates []string)
}

// Query is a command and its flags.
type Query struct {
	Command string
	// Filter is -Y, and All is --all.
	Filter string
	All    bool
}

// Export is a capture that is ready to be written.
type Export struct {
	Path string
	// Replaces is true if the path has a file already.
	Replaces bool
	// Write writes the frames that match, or with a nil match all of them.
	Write func(ctx context.Context, frames capture.Source, match func(*capture.Frame) bool, sink render.Sink) error
}

// maxItems is how many of a command's results are kept.
const maxItems = 20_000

// results is a sink that keeps a command's items and notices.
type results struct {
	items   []render.Item
	notices []string
	// dropped counts the items beyond maxItems.
	dropped int
}

func (r *results) Emit(item render.Item) error {
	if len(r.items) < maxItems {
		r.items = append(r.items, item)
	} else {
		r.dropped++
	}
	return nil
}

func (r *results) Flush() error          { return nil }
func (r *results) Format() render.Format { return render.Text }
func (r *results) Notice(text string)    { r.notices = append(r.notices, text) }
func (r *results) Progress(string)       {}

// job is a command that runs in the background.
type job struct {
	*browser
	cancel context.CancelFunc
	// total is how many frames it reads, once that is known, and read how many it has.
	total, read atomic.Int64
}

// startJob runs work, and then done on the screen's goroutine, also if it was cancelled.
func (b *browser) startJob(work func(context.Context, *job) error, done func(*job, error)) *job {
	ctx, cancel := context.WithCancel(b.ctx)
	j := &job{browser: b, cancel: cancel}
	b.screen.Go(func(screenCtx context.Context) error {
		defer cancel()
		defer context.AfterFunc(screenCtx, cancel)()
		err := work(ctx, j)
		b.screen.Post(func() { done(j, err) })
		return nil
	})
	return j
}

// awaitFrames waits for the whole of a capture whose end is known, and settles how many frames the job reads.
func (j *job) awaitFrames(ctx context.Context) error {
	if !j.Index.IsOpenEnded() {
		_ = j.Index.Wait(ctx) // the screen shows the index's error, and its frames are still good
	}
	j.total.Store(int64(j.Index.Len()))
	return ctx.Err()
}

// source returns the job's frames, and counts them as they are read.
func (j *job) source() capture.Source {
	j.read.Store(0)
	total := int(j.total.Load())
	return countedSource{j.Index.SourceOf(func(position int) bool { return position < total }), j}
}

// sourceOf is source for those of the job's frames that are selected.
func (j *job) sourceOf(selection *index.Selection) capture.Source {
	total := int(j.total.Swap(int64(selection.Len())))
	isChosen := func(position int) bool { return position < total && selection.Has(position) }
	return countedSource{j.Index.SourceOf(isChosen), j}
}

type countedSource struct {
	capture.Source
	job *job
}

func (s countedSource) Next(f *capture.Frame) error {
	const redrawEvery = 4096
	if s.job.read.Add(1)%redrawEvery == 0 {
		s.job.screen.Redraw()
	}
	return s.Source.Next(f)
}

// percent is the job's progress, after a space, or "" while it waits for the index.
func (j *job) percent() string {
	total := j.total.Load()
	if total == 0 {
		return ""
	}
	return percent(float64(j.read.Load()) / float64(total))
}
