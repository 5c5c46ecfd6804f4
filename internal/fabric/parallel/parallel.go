// Package parallel holds what every sweep needs to send many requests at once:
// a bounded loop, a pause, and a circuit breaker for an agent that has stopped answering.
package parallel

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"madsh/umad"
)

// The client's own limits on the requests to one node. More workers would only wait.
const (
	SMPsPerNode = 2
	GMPsPerNode = 4
)

// Each runs jobs 0 to count-1, at most limit at a time. It starts none once the context has ended.
func Each(ctx context.Context, count, limit int, do func(job int)) {
	// A worker takes many jobs, since growing a new goroutine's stack costs more than a replayed request does.
	var group errgroup.Group
	var taken atomic.Int64
	for range min(count, limit) {
		group.Go(func() error {
			for ctx.Err() == nil {
				job := int(taken.Add(1)) - 1
				if job >= count {
					break
				}
				do(job)
			}
			return nil
		})
	}
	_ = group.Wait() // no job returns an error
}

// Try is [Each] for jobs that can fail. It returns the error of each.
func Try(ctx context.Context, count, limit int, do func(job int) error) []error {
	failures := make([]error, count)
	Each(ctx, count, limit, func(job int) { failures[job] = do(job) })
	return failures
}

// Ask is [Each] for the requests to one agent, behind a [Breaker]. It returns the first failure.
func Ask(ctx context.Context, count, limit int, request func(job int) error) error {
	var breaker Breaker
	Each(ctx, count, limit, func(job int) {
		_ = breaker.Do(func() error { return request(job) })
	})
	return breaker.Err()
}

// Workers returns enough workers to fill a client's window.
func Workers(c *umad.Client) int { return min(c.Options().Window, 512) }

// Breaker gives up on an agent that has stopped answering, so that it costs a
// few timeouts and not one for each of its ports. It is safe for concurrent use.
type Breaker struct {
	timeouts atomic.Int32 // in a row
	failure  atomic.Pointer[error]
}

const maxTimeouts = 2

// Do runs a request, unless the agent has been given up.
func (b *Breaker) Do(request func() error) error {
	if b.timeouts.Load() >= maxTimeouts {
		return b.Err()
	}
	err := request()
	if err != nil {
		b.failure.CompareAndSwap(nil, new(err))
	}
	if errors.Is(err, umad.ErrTimeout) {
		b.timeouts.Add(1)
	} else {
		b.timeouts.Store(0)
	}
	return err
}

// Err returns the first failure.
func (b *Breaker) Err() error {
	if err := b.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Sleep reports whether the whole time passed before the context ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
