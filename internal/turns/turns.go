// Package turns lets goroutines through a step one at a time, in the order of their numbers.
package turns

import (
	"sync"
	"sync/atomic"
	"time"
)

// longestSpin is about as long as a turn. Waking a thread can take as long again,
// so goroutines that slept at once would spend their time waking each other.
const longestSpin = 200 * time.Microsecond

// Step gives its first turn to number 0.
type Step struct {
	next    atomic.Int64
	mu      sync.Mutex
	changed sync.Cond
	// The padding keeps a goroutine that watches next from slowing the one whose turn it is.
	_ [64]byte
}

// New returns a step.
func New() *Step {
	s := new(Step)
	s.changed.L = &s.mu
	return s
}

// Await returns once every lower number has passed. It may be called again during the turn.
func (s *Step) Await(number int) {
	turn := int64(number)
	for start := time.Now(); time.Since(start) < longestSpin; {
		if s.next.Load() != turn-1 {
			break
		}
	}
	if s.next.Load() == turn {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.next.Load() != turn {
		s.changed.Wait()
	}
}

// Pass ends the present turn.
func (s *Step) Pass() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next.Add(1)
	s.changed.Broadcast()
}
