package pipeline

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/turns"
	"madsh/internal/render/frame"
)

const (
	// mostWorkers is as many as the steps that go in order can keep busy.
	mostWorkers = 8
	// mostChosenBytes bounds the messages, and so the text, that wait in a worker.
	mostChosenBytes = 512 << 10
	// mostPacedBytes is the text past which a batch grows no longer, since that would cost more memory than it saves time.
	mostPacedBytes = 256 << 10
	// mostAsideBytes bounds the text that all the workers together leave for others to write.
	mostAsideBytes = 4 << 20
)

// crew prints a file on all cores. Each worker takes a batch through every step:
// reading, pairing, selecting, formatting and writing. Workers take turns at all
// but formatting. Handing frames from core to core would cost more than it saves.
type crew struct {
	*run
	ctx                context.Context
	failed             atomic.Bool
	stream             *capture.Stream
	printer            *printer
	selecting, writing *turns.Step
	working            sync.WaitGroup
	cores              int
	// These belong to whoever has the turn at selecting.
	workers int
	err     error
}

func (r *run) printOnAllCores(ctx context.Context, stream *capture.Stream, p *printer) error {
	c := &crew{run: r, ctx: ctx, stream: stream, printer: p, selecting: turns.New(), writing: turns.New()}
	c.workers = 1
	c.cores = min(runtime.GOMAXPROCS(0), mostWorkers)
	defer putOffFirstCollection()()
	c.work()
	c.working.Wait()
	r.consumer = p
	return c.err
}

func (c *crew) work() {
	w := &worker{crew: c, writer: frame.NewWriter(c.printer.output, c.printer.names), style: c.Style}
	for more := true; more; {
		err := c.stream.NextBatch(&w.batch)
		wasEarly := !c.selecting.HasCome(w.batch.Number())
		c.selecting.Await(w.batch.Number())
		more = w.choose(err)
		c.selecting.Pass()
		w.format()
		w.batch.Pace(wasEarly && w.writer.Len() < mostPacedBytes)
		w.print()
	}
}

// worker is one goroutine of a crew, and the consumer while it has the turn at selecting.
type worker struct {
	*crew
	batch capture.Batch
	// chosen[formatted:count] wait to be formatted. The next is the one being selected.
	chosen           []frame.Frame
	formatted, count int
	chosenBytes      int
	writer           *frame.Writer
	// asideUntil is the batch after the last whose text was set aside.
	asideUntil int
	style      frame.Style
}

// choose selects from the batch, which came with an error if it is the last. It is false when no more are wanted.
func (w *worker) choose(last error) bool {
	if w.err != nil || w.failed.Load() || w.ctx.Err() != nil {
		return false
	}
	w.consumer = w
	for f := range w.batch.Frames() {
		var err error
		if w.selects(f) {
			err = w.keep(f)
		} else {
			err = w.skip(f)
		}
		if err != nil {
			w.err = err
			return false
		}
	}
	w.err = last
	if last == nil && w.workers < w.cores {
		w.workers++
		w.working.Go(w.work)
	}
	return last == nil
}

// keep leaves a frame to be formatted once the turn has passed on, unless too much would wait.
func (w *worker) keep(f *capture.Frame) error {
	if w.count == len(w.chosen) {
		w.chosen = append(w.chosen, frame.Frame{Style: &w.style})
	}
	shown := &w.chosen[w.count]
	shown.Frame = f
	w.describe(shown)
	if size := w.chosenBytes + max(len(f.Message), decode.Size); size <= mostChosenBytes {
		w.count = w.count + 1
		w.chosenBytes = size
	} else if err := w.Flush(); err != nil {
		return err
	} else if err := w.writer.Write(shown); err != nil {
		return err
	}
	w.countTaken(f)
	return nil
}

func (w *worker) format() {
	for ; w.formatted < w.count; w.formatted++ {
		w.writer.Add(&w.chosen[w.formatted])
	}
	w.chosenBytes = 0
}

// Flush writes the frames chosen so far, after those of all earlier batches.
func (w *worker) Flush() error {
	w.format()
	w.writing.Await(w.batch.Number())
	return w.writer.Commit()
}

// print ends the work on a batch that has been formatted. Cores differ in speed, so the text may be left for a slower worker to write.
func (w *worker) print() {
	w.formatted = 0
	w.count = 0
	commit := w.writer.Commit
	number := w.batch.Number()
	if w.writer.Len() > mostAsideBytes/w.cores {
		w.writing.Await(number)
	} else if w.writing.Await(w.asideUntil); !w.writing.HasCome(number) {
		commit = w.writer.SetAside()
		w.asideUntil = number + 1
	}
	w.writing.Leave(number, func() {
		// The output keeps its error for the printer's last flush.
		if commit() != nil {
			w.failed.Store(true)
		}
	})
}
