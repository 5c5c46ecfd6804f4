// Package turns lets goroutines through a step one at a time, in the order of their numbers.
package turns

import (
	"sync"
	"sync/atomic"
	"time"
)

// longestWatch is about as long as a turn. Waking a thread can take as long again,
// so goroutines that slept at once would spend their time waking each other.
const longestWatch = 200 * time.Microsecond

// Step gives its first turn to number 0.
type Step struct {
	next    atomic.Int64
	mu      sync.Mutex
	changed sync.Cond
	left    map[int64]func()
}

// New returns a step.
func New() *Step {
	s := &Step{left: map[int64]func(){}}
	s.changed.L = &s.mu
	return s
}

// HasCome reports whether every lower number has passed.
func (s *Step) HasCome(number int) bool { return s.next.Load() >= int64(number) }

// Await returns once [Step.HasCome] is true.
func (s *Step) Await(number int) {
	for start := time.Now(); !s.HasCome(number); {
		if !s.HasCome(number-1) || time.Since(start) > longestWatch {
			s.sleep(number)
		}
	}
}

func (s *Step) sleep(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.HasCome(number) {
		s.changed.Wait()
	}
}

// Pass ends the present turn, and does any work that was left for those that follow.
func (s *Step) Pass() {
	for work := s.advance(); work != nil; work = s.advance() {
		work()
	}
}

func (s *Step) advance() (work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.next.Add(1)
	work = s.left[next]
	delete(s.left, next)
	s.changed.Broadcast()
	return work
}

// Leave has a number's turn taken for it, without waiting: work is done by whoever ends the turn before.
func (s *Step) Leave(number int, work func()) {
	s.mu.Lock()
	hasCome := s.HasCome(number)
	if !hasCome {
		s.left[int64(number)] = work
	}
	s.mu.Unlock()
	if hasCome {
		work()
		s.Pass()
	}
}
