package sniff

import (
	"context"
	"errors"
	"io"
	"time"

	"madsh/capture"
)

// followEvery is how often a buffer is looked at for more frames.
const followEvery = 50 * time.Millisecond

// Matching returns the sniff's source without the MADs that its Match leaves out, for a reader with a pipeline of its
// own. Match then sees no more of a frame than its packet.
func (s *Sniff) Matching() capture.Source { return matching{s.LiveSource, s.Match} }

// matching is a source without the frames that do not match. A nil match takes all.
type matching struct {
	capture.Source
	match func(*capture.Frame) bool
}

func (m matching) Next(f *capture.Frame) error {
	for {
		if err := m.Source.Next(f); err != nil || m.match == nil || m.match(f) {
			return err
		}
	}
}

// FillsBuffer reports whether the sniff is still adding to a buffer.
func (b *Background) FillsBuffer() bool { return b.buffer != nil && !b.HasEnded() }

// Follow returns a source of a snapshot of the sniff's buffer, and then of what enters it, until the sniff ends.
func (b *Background) Follow(held *capture.Snapshot) capture.Source {
	open, cancel := context.WithCancel(context.Background())
	return &follower{sniff: b, held: held, open: open, cancel: cancel}
}

type follower struct {
	sniff  *Background
	held   *capture.Snapshot
	open   context.Context
	cancel context.CancelFunc
	// last is the number of the last frame that was given, and isFinal says that held will not grow.
	last    int
	isFinal bool
}

func (t *follower) Next(f *capture.Frame) error {
	for t.open.Err() == nil {
		err := t.held.Next(f)
		switch {
		case err == nil:
			t.last = f.Number
			return nil
		case !errors.Is(err, io.EOF) || t.isFinal:
			return err
		}
		sleepUntil(t.open, time.Now().Add(followEvery))
		t.isFinal = t.sniff.HasEnded()
		t.held = t.sniff.buffer.Snapshot()
		t.held.SkipThrough(t.last)
		if t.held.Dropped() > 0 && t.held.First() > t.last+1 {
			return errors.New("MADs fell out of the buffer before they were read; `browse --sniff` needs no buffer")
		}
	}
	return io.EOF
}

func (t *follower) Close() error {
	t.cancel()
	return nil
}
