package capture

import "time"

// clock is a capture's time, by which an answer or a segment is waited for.
type clock struct {
	now     time.Time
	timeout time.Duration
	// isLive is true if the capture's time is the wall's.
	isLive bool
	// stalled is how long, by the wall's clock, the source has kept the stream waiting.
	stalled time.Duration
}

// isOver reports whether a wait has run out.
func (c *clock) isOver(since time.Time) bool { return c.now.Sub(since) >= c.timeout }

// usesTimeouts reports whether the reader cannot be kept waiting until the capture's end.
func (c *clock) usesTimeouts() bool { return c.isLive || c.stalled >= c.timeout }
