package shell

import (
	"sync/atomic"

	"madsh/capture"
	"madsh/internal/render"
)

// foregroundSniff is the source of a running `sniff`. Other goroutines can ask
// how it is getting on, because its own may be stuck on output that nobody reads.
type foregroundSniff struct {
	capture.LiveSource
	// announce says that it is listening. That waits until all is ready to read
	// it, since scripts take those words as their cue.
	announce func()
	read     atomic.Int64
	closing  atomic.Int32 // calls of Close that are under way
	moved    atomic.Bool
}

func (s *foregroundSniff) Next(f *capture.Frame) error {
	s.announce()
	err := s.LiveSource.Next(f)
	if err == nil {
		s.read.Add(1)
	}
	s.moved.Store(true)
	return err
}

func (s *foregroundSniff) Close() error {
	s.closing.Add(1)
	defer s.closing.Add(-1)
	defer s.moved.Store(true)
	return s.LiveSource.Close()
}

// SniffIsDraining reports whether a sniff has got on since the last call, or is
// waiting for the kernel to let go of its probes.
func (s *Session) SniffIsDraining() (draining bool) {
	for key := range s.sniffs.Range {
		sniff := key.(*foregroundSniff)
		draining = sniff.closing.Load() > 0 || sniff.moved.Swap(false) || draining
	}
	return draining
}

// abandonSniffs gives the count of each sniff that will never give its own.
// What it had yet to read is lost too.
func (s *Session) abandonSniffs() {
	for key := range s.sniffs.Range {
		if _, uncounted := s.sniffs.LoadAndDelete(key); !uncounted {
			continue
		}
		sniff := key.(*foregroundSniff)
		_ = sniff.Close() // the exit status is a failure already
		lost := sniff.Lost()
		for f := new(capture.Frame); sniff.LiveSource.Next(f) == nil; {
			lost++
		}
		s.Notice("%s seen, %s lost; the last that were seen may be missing from the output",
			render.Count(int(sniff.read.Load()), "MAD"), render.Grouped(lost))
	}
}
