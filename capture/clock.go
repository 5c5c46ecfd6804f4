package capture

import "time"

// clock is a capture's time, by which an answer or a segment is waited for.
type clock struct {
	now      time.Time
	patience time.Duration
	// isLive is true if the capture's time is the wall's.
	isLive bool
	// stalled is how long, by the wall's clock, the source has kept the stream waiting.
	stalled time.Duration
}

// isOver reports whether a wait has run out.
func (c *clock) isOver(since time.Time) bool { return c.now.Sub(since) >= c.patience }

// isHurried reports whether the reader cannot be kept waiting until the capture's end.
func (c *clock) isHurried() bool { return c.isLive || c.stalled >= c.patience }
