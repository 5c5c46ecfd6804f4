package shell

import (
	"context"
	"errors"
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/export"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// backgroundSniff is what `sniff start` began.
type backgroundSniff struct {
	*sniffing
	own    ownMADs
	cancel context.CancelFunc
	done   chan struct{}
	// buffer is nil with -w. It has been told of counted losses.
	buffer   *capture.Buffer
	counting sync.Mutex
	counted  uint64
	// These are set before done is closed.
	err   error
	wrote *written // nil without -w
}

func backgroundWriteFlags() []Flag {
	flags := append(writeFlags(), rotateFlags()...)
	flags[0].Help = "write a capture instead of filling the buffer"
	return flags
}

func runSniffStart(ctx context.Context, c *Call) error {
	if c.bufferOff.Load() {
		return Usagef("sniff start fills the shell's buffer, so it is for the shell or a script; for a file, use `sniff -w FILE`")
	}
	if c.Given("write") && export.IsStdout(c.Text("write")) {
		return Usagef("sniff start -w needs a file, because the shell's results go to stdout")
	}
	if running := c.sniffer.Load(); running != nil && !running.hasEnded() {
		return Usagef("the session is sniffing already: `sniff stop` ends that")
	} else if running != nil {
		c.Notice("the last sniff had ended: %s", running.summary())
		c.notices(running.fileNotices())
		if running.err != nil {
			c.Notice("%v", running.err)
		}
	}
	s, err := c.startSniffing(ctx)
	if err != nil {
		return err
	}
	b := &backgroundSniff{sniffing: s, done: make(chan struct{})}
	run := b.fill
	where := "the buffer: `list` shows it, and"
	if c.Given("write") {
		w, err := c.createCapture(s.Pipeline, c.Text("write"), true)
		if err != nil {
			s.source.Close()
			return err
		}
		run = b.write(w)
		where = c.Text("write") + ":"
	} else {
		b.buffer = c.Buffer
	}
	// It outlives this command, and so must not use its context or its output.
	ctx, b.cancel = c.withDuration(context.Background())
	s.Notice = nil
	c.sniffer.Store(b)
	go func() {
		defer close(b.done)
		b.err = run(ctx)
	}()
	c.notices(s.source.Notices())
	c.Notice("sniffing into %s `sniff stop` ends it", where)
	return nil
}

func (b *backgroundSniff) fill(ctx context.Context) error {
	keeper := &transferKeeper{buffer: b.buffer, held: map[int][]*capture.Frame{}}
	b.Source = othersOnly{b.source, &b.own}
	b.Skipped = keeper.skip
	err := b.Run(ctx, pipeline.ConsumerFunc(keeper.take))
	b.countLoss()
	if err != nil {
		b.buffer.Fail(err)
	}
	return err
}

func (b *backgroundSniff) countLoss() {
	if b.buffer == nil {
		return
	}
	b.counting.Lock()
	defer b.counting.Unlock()
	if lost := b.source.Lost(); lost > b.counted {
		b.buffer.Lose(int(lost - b.counted))
		b.counted = lost
	}
}

func (b *backgroundSniff) write(w *export.Writer) func(context.Context) error {
	return func(ctx context.Context) error {
		defer w.Discard()
		b.Skipped = w.Skip
		readErr := b.Run(ctx, pipeline.ConsumerFunc(func(f *frame.Frame) error { return w.Write(f.Frame) }))
		if err := w.Close(); err != nil {
			return err
		}
		b.wrote = &written{w.Result()}
		return errors.Join(readErr, b.wrote.Gap)
	}
}

// fileNotices say what was written, if anything was.
func (b *backgroundSniff) fileNotices() []string {
	if b.wrote == nil {
		return nil
	}
	return append([]string{b.wrote.sentence()}, b.wrote.Notices...)
}

func (b *backgroundSniff) hasEnded() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// stopSniffer returns the sniff that it ended, or nil if there was none.
func (s *Session) stopSniffer() *backgroundSniff {
	b := s.sniffer.Load()
	if b != nil {
		b.cancel()
		<-b.done
		s.sniffer.Store(nil)
		s.notices(b.fileNotices())
	}
	return b
}

func (s *Session) closeSniffer() error {
	s.abandonSniffs()
	b := s.stopSniffer()
	if b == nil {
		return nil
	}
	s.Notice("sniff: %s", b.summary())
	return errors.Join(b.err, b.errIfLost())
}

func runSniffStop(_ context.Context, c *Call) error {
	b := c.stopSniffer()
	if b == nil {
		return Usagef("the session is not sniffing: `sniff start` begins")
	}
	return errors.Join(c.Emit(render.Result{
		Object: render.Object{
			render.Key("seen", render.Int(b.Seen)), render.Key("selected", render.Int(b.Selected)), render.Key("lost", render.Int(b.source.Lost())),
		},
		Print: func(p *render.Printer) { p.Line(render.Plain(b.summary())) },
	}), b.err, b.errIfLost())
}

// ownMADs knows the session's recent requests, which enter the buffer as they
// are sent. Only the low half of a TID is the session's; the kernel sets the rest.
type ownMADs struct {
	mu            sync.Mutex
	recent, older map[ownKey]struct{}
}

type ownKey struct {
	tid   uint32
	class decode.Class
}

func (o *ownMADs) add(m decode.MAD) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.recent == nil || len(o.recent) == bufferFrames {
		o.recent, o.older = map[ownKey]struct{}{}, o.recent
	}
	o.recent[ownKey{uint32(m.TID()), m.Class()}] = struct{}{}
}

func (o *ownMADs) has(m decode.MAD) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := ownKey{uint32(m.TID()), m.Class()}
	_, recent := o.recent[key]
	_, older := o.older[key]
	return recent || older
}

// othersOnly is a source without the session's own MADs.
type othersOnly struct {
	capture.Source
	own *ownMADs
}

func (s othersOnly) Next(f *capture.Frame) error {
	for {
		if err := s.Source.Next(f); err != nil || !s.own.has(f.MAD) {
			return err
		}
	}
}

// transferKeeper puts selected frames in the buffer. A filter sees a table's
// records on its last segment, so the earlier ones wait for its verdict.
type transferKeeper struct {
	buffer *capture.Buffer
	held   map[int][]*capture.Frame
	count  int
}

func (k *transferKeeper) skip(f *capture.Frame) error {
	if f.Transfer == 0 || f.MAD.RMPP().Type != decode.RMPPData {
		return nil
	}
	if k.count >= bufferFrames {
		k.buffer.Lose(k.count)
		clear(k.held)
		k.count = 0
	}
	if f.Message != nil {
		k.release(f.Transfer)
		return nil
	}
	k.held[f.Transfer] = append(k.held[f.Transfer], f.Clone())
	k.count = k.count + 1
	return nil
}

func (k *transferKeeper) release(transfer int) []*capture.Frame {
	frames := k.held[transfer]
	delete(k.held, transfer)
	k.count -= len(frames)
	return frames
}

func (k *transferKeeper) take(f *frame.Frame) error {
	for _, frame := range append(k.release(f.Transfer), f.Frame) {
		// The buffer numbers them, in one series with the session's own.
		k.buffer.AddFrame(&capture.Frame{Packet: frame.Packet, Record: frame.Record})
	}
	return nil
}
