package capture

import "time"

// clock is a capture's time, by which an answer or a segment is waited for.
type clock struct {
	now      time.Time
	patience time.Duration
	// horizon is the last whole second in which a wait that has run out can have begun.
	horizon int64
}

func (c *clock) set(now time.Time) {
	c.now, c.horizon = now, now.Unix()-int64(uint64(c.patience)/uint64(time.Second))
}

// mayBeOver is asked for every frame, and nearly always saves asking [clock.isOver].
func (c *clock) mayBeOver(since *time.Time) bool { return since.Unix() <= c.horizon }

// isOver reports whether a wait has run out.
func (c *clock) isOver(since *time.Time) bool {
	return c.mayBeOver(since) && c.now.Sub(*since) >= c.patience
}
