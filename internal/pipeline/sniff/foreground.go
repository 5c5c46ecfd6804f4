package sniff

import (
	"sync"
	"sync/atomic"

	"madsh/capture"
)

// watchedSource is the source of a running `sniff`. Other goroutines can ask
// about its progress, because its own may be stuck on output that nobody reads.
type watchedSource struct {
	capture.LiveSource
	// announce says that it is listening. That waits until all is ready to read
	// it, since scripts wait for that notice before they start traffic.
	announce   func()
	read       atomic.Int64
	closing    atomic.Int32 // calls of Close that are under way
	progressed atomic.Bool
}

func (s *watchedSource) Next(f *capture.Frame) error {
	s.announce()
	err := s.LiveSource.Next(f)
	if err == nil {
		s.read.Add(1)
	}
	s.progressed.Store(true)
	return err
}

func (s *watchedSource) Close() error {
	s.closing.Add(1)
	defer s.closing.Add(-1)
	defer s.progressed.Store(true)
	return s.LiveSource.Close()
}

// Foreground is the set of sniffs that commands are running. It is safe for concurrent use.
type Foreground struct {
	sources sync.Map // the keys are *watchedSource
}

// Add adds a sniff, which calls announce just before its first read.
// The function that it returns removes the sniff, and is false if Abandon has done so already.
func (g *Foreground) Add(s *Sniff, announce func()) (remove func() bool) {
	source := &watchedSource{LiveSource: s.LiveSource, announce: sync.OnceFunc(announce)}
	s.Source = source
	g.sources.Store(source, nil)
	return func() bool { return g.sources.CompareAndDelete(source, nil) }
}

// IsDraining reports whether a sniff has made progress since the last call, or is waiting for its probes to detach.
func (g *Foreground) IsDraining() (draining bool) {
	for key := range g.sources.Range {
		source := key.(*watchedSource)
		draining = source.closing.Load() > 0 || source.progressed.Swap(false) || draining
	}
	return draining
}

// Abandon closes each sniff, and reports its counts. What it had yet to read is lost too.
func (g *Foreground) Abandon(report func(seen int, lost uint64)) {
	for key := range g.sources.Range {
		if !g.sources.CompareAndDelete(key, nil) {
			continue
		}
		source := key.(*watchedSource)
		_ = source.Close() // the exit status is a failure already
		lost := source.Lost()
		for f := new(capture.Frame); source.LiveSource.Next(f) == nil; {
			lost++
		}
		report(int(source.read.Load()), lost)
	}
}
