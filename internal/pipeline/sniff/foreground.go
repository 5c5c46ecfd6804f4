package sniff

import (
	"sync"
	"sync/atomic"

	"madsh/capture"
)

// Foreground is the source of a sniff that a command waits for. Other goroutines can ask
// about its progress, because its own may be stuck on output that nobody reads.
type Foreground struct {
	capture.LiveSource
	// announce says that it is listening. That waits until all is ready to read
	// it, since scripts wait for that notice before they start traffic.
	announce   func()
	read       atomic.Int64
	closing    atomic.Int32 // calls of Close that are under way
	progressed atomic.Bool
}

// InForeground makes the sniff's progress visible. It calls announce just before its first read.
func (s *Sniff) InForeground(announce func()) *Foreground {
	source := &Foreground{LiveSource: s.LiveSource, announce: sync.OnceFunc(announce)}
	s.Source = source
	return source
}

// Next implements [capture.Source].
func (s *Foreground) Next(f *capture.Frame) error {
	s.announce()
	err := s.LiveSource.Next(f)
	if err == nil {
		s.read.Add(1)
	}
	s.progressed.Store(true)
	return err
}

// Close implements [capture.Source].
func (s *Foreground) Close() error {
	s.closing.Add(1)
	defer s.closing.Add(-1)
	defer s.progressed.Store(true)
	return s.LiveSource.Close()
}

// IsDraining reports whether the sniff has made progress since the last call, or is waiting for its probes to detach.
func (s *Foreground) IsDraining() bool { return s.closing.Load() > 0 || s.progressed.Swap(false) }

// Abandon closes a sniff that is stuck, and returns its counts. What it had yet to read is lost too.
func (s *Foreground) Abandon() (seen int, lost uint64) {
	_ = s.Close() // the exit status is a failure already
	lost = s.Lost()
	for f := new(capture.Frame); s.LiveSource.Next(f) == nil; {
		lost++
	}
	return int(s.read.Load()), lost
}
