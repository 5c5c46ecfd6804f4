package textdump

import "time"

// logClock gives a year to times that have none.
type logClock struct {
	// written is a time after the log began, and now is that of its latest line.
	written, now time.Time
}

// set takes a stamp such as "Jan 05 10:00:01", in the local time zone.
func (c *logClock) set(stamp string, microseconds int) {
	const day = 24 * time.Hour
	t, err := time.Parse(time.Stamp, stamp)
	if err != nil {
		return
	}
	in := func(year int) time.Time {
		return time.Date(year, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), microseconds*1000, time.Local)
	}
	if c.now.IsZero() {
		// The extra day allows for another time zone, and the check of the day for 29 February.
		year := c.written.Year() + 1
		for in(year).After(c.written.Add(day)) || in(year).Day() != t.Day() {
			year--
		}
		c.now = in(year)
		return
	}
	// Time steps back a little between threads, and by some weeks if rotated logs are joined out of order.
	const maxStepBack = 90 * day
	year := c.now.Year()
	next := in(year)
	switch {
	case c.now.Sub(next) > maxStepBack:
		next = in(year + 1)
	case next.Sub(c.now) > 365*day-maxStepBack:
		next = in(year - 1)
	}
	c.now = next
}
