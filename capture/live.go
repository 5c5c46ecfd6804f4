package capture

import (
	"fmt"
	"sync"
	"sync/atomic"

	"madsh/capture/internal/live"
	"madsh/decode"
)

// LiveOptions narrows a live source. Classes and attributes are tested in the
// kernel, so a MAD that is not wanted costs little.
type LiveOptions struct {
	// Adapter and Port, unless empty or zero, are the only ones listened to. They apply to [OpenKernel].
	Adapter string
	Port    int
	// Classes and Attributes, unless empty, are the only ones wanted. Each may have up to 100.
	Classes    []decode.Class
	Attributes []decode.AttrID
	// NoSMPs leaves out subnet management, routed either way.
	NoSMPs bool
	// HeadersOnly makes [OpenKernel] use trace events even where eBPF would work.
	HeadersOnly bool
}

func (o LiveOptions) selection() (live.Selection, error) {
	const limit = 100
	s := live.Selection{Classes: o.Classes, Attributes: o.Attributes}
	if o.NoSMPs {
		s.Except = []decode.Class{decode.ClassSMP, decode.ClassDirectedSMP}
	}
	if len(s.Classes) > limit || len(s.Attributes) > limit {
		return s, fmt.Errorf("a live capture can select at most %d classes and %[1]d attributes", limit)
	}
	return s, nil
}

// LiveSource is a source that must keep up with its traffic. Once it is closed,
// nothing of it is left in the kernel; Next then gives what had been captured,
// and io.EOF.
type LiveSource interface {
	Source
	// Lost counts the MADs that came faster than they were read. It may be called at any time.
	Lost() uint64
	// Notices says first what is listened to, then anything that will not be seen, with the remedy.
	Notices() []string
}

// OpenKernel captures the MADs that this host sends and receives, from kernel
// clients and processes alike. It uses eBPF, which needs CAP_BPF and
// CAP_PERFMON, and tracefs too if ib_core has no BTF. Failing that it uses trace
// events, whose MADs end with the common header, as does any MAD that cannot be
// verified without BTF. A sent frame whose destination could not be learnt has a zero LID and GID.
func OpenKernel(options LiveOptions) (LiveSource, error) {
	selection, err := options.selection()
	if err != nil {
		return nil, err
	}
	return openKernel(options, selection)
}

// OpenInterface captures the RoCE MADs that cross an Ethernet interface, or
// with the name "any", all of them. It needs CAP_NET_RAW.
func OpenInterface(name string, options LiveOptions) (LiveSource, error) {
	selection, err := options.selection()
	if err != nil {
		return nil, err
	}
	return openInterface(name, selection)
}

// A liveSource makes a source of a feed, which can be freed only when nobody is reading it.
type liveSource[T any] struct {
	feed live.Feed[T]
	// convert fills in a frame, and reports whether the item is wanted.
	convert func(*T, *Frame) bool
	notices []string
	// unfollowed is kept by convert, where that takes packets apart.
	unfollowed atomic.Int64
	// unverified is kept by convert too, where MADs are checked.
	unverified atomic.Int64

	reading  sync.Mutex // held by Next while it waits
	item     T
	count    int
	leftover []Frame // what was queued when the feed was freed
	ended    error

	closing  sync.Once
	closeErr error

	counting sync.Mutex
	freed    bool
	lost     uint64
}

func (s *liveSource[T]) Notices() []string { return s.notices }

// Unfollowed is as [File.Unfollowed].
func (s *liveSource[T]) Unfollowed() int { return int(s.unfollowed.Load()) }

// Unverified counts the MADs that were cut to their header, because their bytes could not be verified.
func (s *liveSource[T]) Unverified() int { return int(s.unverified.Load()) }

func (s *liveSource[T]) Next(f *Frame) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	if len(s.leftover) > 0 {
		*f = s.leftover[0]
		s.leftover = s.leftover[1:]
		return nil
	}
	return s.read(f)
}

func (s *liveSource[T]) read(f *Frame) error {
	for s.ended == nil {
		s.ended = s.feed.Read(&s.item)
		if s.ended == nil && s.convert(&s.item, f) {
			s.count++
			f.Number = s.count
			return nil
		}
	}
	return s.ended
}

func (s *liveSource[T]) Close() error {
	s.closing.Do(func() {
		s.feed.Stop()
		s.reading.Lock()
		defer s.reading.Unlock()
		for f := (Frame{}); s.read(&f) == nil; f = (Frame{}) {
			s.leftover = append(s.leftover, *f.Clone())
		}
		s.counting.Lock()
		defer s.counting.Unlock()
		s.lost = s.feed.Lost()
		s.freed = true
		s.closeErr = s.feed.Close()
	})
	return s.closeErr
}

func (s *liveSource[T]) Lost() uint64 {
	s.counting.Lock()
	defer s.counting.Unlock()
	if s.freed {
		return s.lost
	}
	return s.feed.Lost()
}
