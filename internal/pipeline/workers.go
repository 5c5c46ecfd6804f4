package pipeline

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/render/frame"
)

const (
	// maxWorkers is as many as the sequential steps can keep busy.
	maxWorkers = 8
	// maxChosenBytes bounds the messages, and so the text, that wait in a worker.
	maxChosenBytes = 512 << 10
)

// pool prints a file on all cores. Each worker takes a batch through every step: reading, pairing, selecting,
// formatting and writing. Formatting runs in parallel, and each other step takes one batch at a time, in order.
type pool struct {
	*run
	ctx                context.Context
	failed             atomic.Bool
	stream             *capture.Stream
	printer            *printer
	selecting, writing *sequence
	// err belongs to the worker that is selecting.
	err error
}

func (r *run) printOnAllCores(ctx context.Context, stream *capture.Stream, printer *printer) error {
	p := &pool{run: r, ctx: ctx, stream: stream, printer: printer, selecting: newSequence(), writing: newSequence()}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		w := &worker{pool: p, writer: frame.NewWriter(printer.output, printer.names)}
		w.shown.Style = &r.Style
		workers.Go(w.work)
	}
	workers.Wait()
	r.consumer = printer
	return p.err
}

// sequence lets batches through a step one at a time, in the order of their numbers.
type sequence struct {
	changed *sync.Cond
	next    int
}

func newSequence() *sequence { return &sequence{changed: sync.NewCond(new(sync.Mutex))} }

// wait returns once every batch with a lower number is done.
func (s *sequence) wait(number int) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for s.next < number {
		s.changed.Wait()
	}
}

func (s *sequence) done() {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	s.next++
	s.changed.Broadcast()
}

// worker is one goroutine of a pool. It is the run's consumer while it selects.
type worker struct {
	*pool
	batch capture.Batch
	shown frame.Frame
	// chosen are the selected frames that wait to be formatted.
	chosen      []frame.Frame
	chosenBytes int
	writer      *frame.Writer
}

func (w *worker) work() {
	for more := true; more; {
		err := w.stream.NextBatch(&w.batch)
		// Pairing is the longest sequential step. The worker that waits for it can start on this core at once,
		// and would otherwise wait for a sleeping core to be woken.
		runtime.Gosched()
		w.selecting.wait(w.batch.Number())
		more = w.choose(err)
		w.selecting.done()
		// The output keeps its error for the printer's last flush.
		if w.Flush() != nil {
			w.failed.Store(true)
		}
		w.writing.done()
	}
}

// choose selects from the batch, which came with an error if it is the last. It is false when no more are wanted.
func (w *worker) choose(last error) bool {
	if w.err != nil || w.failed.Load() || w.ctx.Err() != nil {
		return false
	}
	w.consumer = w
	for f := range w.batch.Frames() {
		w.shown.Frame = f
		if w.err = w.process(&w.shown); w.err != nil {
			return false
		}
	}
	w.err = last
	return last == nil
}

// Take leaves a frame to be formatted after the batch has been selected. If too much would wait, as with a long
// table, it writes the frame at once and in pieces.
func (w *worker) Take(f *frame.Frame) error {
	w.chosenBytes += max(len(f.Message), decode.Size)
	if w.chosenBytes <= maxChosenBytes {
		w.chosen = append(w.chosen, *f)
		return nil
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return w.writer.Write(f)
}

// Flush formats the frames chosen so far, and writes them after those of all earlier batches.
func (w *worker) Flush() error {
	for i := range w.chosen {
		w.writer.Add(&w.chosen[i])
	}
	w.chosen = w.chosen[:0]
	w.chosenBytes = 0
	w.writing.wait(w.batch.Number())
	return w.writer.Commit()
}
