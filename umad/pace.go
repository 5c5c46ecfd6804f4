package umad

import (
	"context"
	"sync"
	"time"
)

// paceSlack is how far a pacer may catch up after a pause, so that a few requests go at once.
const paceSlack = 50 * time.Millisecond

// pacer spreads sends evenly over time.
type pacer struct {
	mu   sync.Mutex
	next time.Time
}

// wait returns when it is a send's turn. A rate of 0 is no limit.
func (p *pacer) wait(ctx context.Context, perSecond int) error {
	if perSecond <= 0 {
		return nil
	}
	return sleep(ctx, time.Until(p.reserve(time.Second/time.Duration(perSecond))))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pacer) reserve(gap time.Duration) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if earliest := time.Now().Add(-paceSlack); p.next.Before(earliest) {
		p.next = earliest
	}
	p.next = p.next.Add(gap)
	return p.next
}
