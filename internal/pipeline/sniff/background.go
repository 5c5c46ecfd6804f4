package sniff

import (
	"context"
	"errors"
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/export"
	"madsh/internal/pipeline/recent"
	"madsh/internal/render/frame"
)

// maxPending bounds the segments that wait for the end of a transfer, and the session's own requests.
const maxPending = 100_000

// Background is a sniff that runs while other commands do.
type Background struct {
	*Sniff
	cancel context.CancelFunc
	done   chan struct{}
	// own has the session's recent requests, which enter the buffer as they are sent.
	own     recent.Map[ownKey, bool]
	ownLock sync.Mutex
	// buffer is nil if the sniff writes a file. counted is how many losses have been reported to it.
	buffer   *capture.Buffer
	counting sync.Mutex
	counted  uint64
	// Err, and Wrote if a file was written, may be read once the sniff has ended.
	Err   error
	Wrote *export.Result
}

// StartBackground reads the sniff into a file, or if that is nil into a buffer, until ctx ends. Stop calls cancel.
func (s *Sniff) StartBackground(
	ctx context.Context, cancel context.CancelFunc, file *export.Writer, buffer *capture.Buffer,
) *Background {
	b := &Background{Sniff: s, cancel: cancel, done: make(chan struct{})}
	b.Notice = nil // it outlives the command that would print them
	if file == nil {
		b.buffer = buffer
	}
	go func() {
		defer close(b.done)
		if file == nil {
			b.Err = b.fill(ctx)
		} else {
			b.Err = b.write(ctx, file)
		}
	}()
	return b
}

func (b *Background) fill(ctx context.Context) error {
	filler := &bufferFiller{buffer: b.buffer, pending: map[int][]*capture.Frame{}}
	b.Source = matching{b.LiveSource, b.isForeign}
	b.Skipped = filler.skip
	err := b.Run(ctx, pipeline.ConsumerFunc(filler.take))
	b.CountLoss()
	if err != nil {
		b.buffer.Fail(err)
	}
	return err
}

func (b *Background) write(ctx context.Context, w *export.Writer) error {
	defer w.Discard()
	b.Skipped = w.Skip
	readErr := b.Run(ctx, pipeline.ConsumerFunc(func(f *frame.Frame) error { return w.Write(f.Frame) }))
	if err := w.Close(); err != nil {
		return err
	}
	b.Wrote = new(w.Result())
	return errors.Join(readErr, b.Wrote.Gap)
}

// CountLoss tells the buffer what the source has lost since the last call.
func (b *Background) CountLoss() {
	b.counting.Lock()
	defer b.counting.Unlock()
	if lost := b.Lost(); lost > b.counted && b.buffer != nil {
		b.buffer.Lose(int(lost - b.counted))
		b.counted = lost
	}
}

// HasEnded reports whether the sniff has ended, by itself or by Stop.
func (b *Background) HasEnded() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// Stop ends the sniff, and waits until it has read what was captured.
func (b *Background) Stop() {
	b.cancel()
	<-b.done
}

// ownKey identifies a transaction. Only the low half of a TID is the session's; the kernel sets the rest.
type ownKey struct {
	tid   uint32
	class decode.Class
}

// Ignore keeps a transaction of the session's own out of the buffer, which has it already.
func (b *Background) Ignore(m decode.MAD) {
	b.ownLock.Lock()
	defer b.ownLock.Unlock()
	b.own.Set(ownKey{uint32(m.TID()), m.Class()}, true, maxPending)
}

func (b *Background) isForeign(f *capture.Frame) bool {
	b.ownLock.Lock()
	defer b.ownLock.Unlock()
	return !b.own.Get(ownKey{uint32(f.MAD.TID()), f.MAD.Class()})
}

// bufferFiller puts selected frames in the buffer. A filter sees a table's
// records on its last segment, so the earlier ones wait until it has.
type bufferFiller struct {
	buffer  *capture.Buffer
	pending map[int][]*capture.Frame
	count   int
}

func (b *bufferFiller) skip(f *capture.Frame) error {
	if f.Transfer == 0 || f.MAD.RMPP().Type != decode.RMPPData {
		return nil
	}
	if b.count >= maxPending {
		b.buffer.Lose(b.count)
		clear(b.pending)
		b.count = 0
	}
	if f.Message != nil {
		b.release(f.Transfer)
		return nil
	}
	b.pending[f.Transfer] = append(b.pending[f.Transfer], f.Clone())
	b.count++
	return nil
}

func (b *bufferFiller) release(transfer int) []*capture.Frame {
	frames := b.pending[transfer]
	delete(b.pending, transfer)
	b.count -= len(frames)
	return frames
}

func (b *bufferFiller) take(f *frame.Frame) error {
	for _, frame := range append(b.release(f.Transfer), f.Frame) {
		// The buffer numbers them, in one series with the session's own.
		b.buffer.AddFrame(&capture.Frame{Packet: frame.Packet, Record: frame.Record})
	}
	return nil
}
