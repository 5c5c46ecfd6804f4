package listen

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/turns"
)

const (
	// mostWorkers is as many as the steps that go in order can keep busy.
	mostWorkers = 8
	// mostChosenBytes bounds the messages, and so the text, that wait in a worker.
	mostChosenBytes = 512 << 10
	// ballast is memory that is never touched. It puts the next collection off until a small heap
	// has taken in a fabric's names: busy workers leave a collection no core, and it slows their stores.
	ballast = 8 << 20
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
	// These belong to whoever has the turn at selecting.
	workers int
	err     error
}

func (r *run) printOnAllCores(ctx context.Context, stream *capture.Stream, p *printer) error {
	c := &crew{run: r, ctx: ctx, stream: stream, printer: p, workers: 1, selecting: turns.New(), writing: turns.New()}
	defer runtime.KeepAlive(make([]byte, ballast))
	c.work()
	c.working.Wait()
	r.consumer = p
	return c.err
}

func (c *crew) work() {
	w := &worker{crew: c, writer: c.printer.output.NewFrameWriter(c.printer.names), style: c.Style}
	w.frame.Style = &w.style
	for more := true; more; {
		err := c.stream.NextBatch(&w.batch)
		c.selecting.Await(w.batch.Number())
		more = w.choose(err)
		c.selecting.Pass()
		w.print()
	}
}

// worker is one goroutine of a crew, and the consumer while it has the turn at selecting.
type worker struct {
	*crew
	batch       capture.Batch
	chosen      []render.Frame
	chosenBytes int
	writer      *render.FrameWriter
	// asideUntil is the batch after the last whose text was set aside.
	asideUntil int
	frame      render.Frame
	style      render.FrameStyle
}

// choose selects from the batch, which came with an error if it is the last. It is false when no more are wanted.
func (w *worker) choose(last error) bool {
	if w.err != nil || w.failed.Load() || w.ctx.Err() != nil {
		return false
	}
	w.consumer = w
	keep := w.keep
	for f := range w.batch.Frames() {
		w.frame.Frame = f
		if err := w.process(&w.frame, keep); err != nil {
			w.err = err
			return false
		}
	}
	if w.err = last; last == nil && w.workers < min(runtime.GOMAXPROCS(0), mostWorkers) {
		w.workers++
		w.working.Go(w.work)
	}
	return last == nil
}

// keep leaves a frame to be formatted once the turn has passed on, unless too much would wait.
func (w *worker) keep(f *render.Frame) error {
	size := max(len(f.Message), decode.Size)
	if w.chosenBytes+size <= mostChosenBytes {
		w.chosen = append(w.chosen, *f)
		w.chosenBytes += size
		return nil
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return w.writer.Write(f)
}

func (w *worker) format() {
	for i := range w.chosen {
		w.writer.Add(&w.chosen[i])
	}
	w.chosen, w.chosenBytes = w.chosen[:0], 0
}

// Flush writes the frames chosen so far, after those of all earlier batches.
func (w *worker) Flush() error {
	w.format()
	w.writing.Await(w.batch.Number())
	return w.writer.Commit()
}

// print ends the work on a batch. Cores differ in speed, so the text may be left for a slower worker to write.
func (w *worker) print() {
	w.format()
	commit, number := w.writer.Commit, w.batch.Number()
	if w.writing.Await(w.asideUntil); !w.writing.HasCome(number) {
		commit, w.asideUntil = w.writer.SetAside(), number+1
	}
	w.writing.Leave(number, func() {
		// The output keeps its error for the printer's last flush.
		if commit() != nil {
			w.failed.Store(true)
		}
	})
}
