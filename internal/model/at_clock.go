package model

import "time"

// IsClock reports whether the moment is a time of day, with or without a date.
func (a At) IsClock() bool { return a.isClock }

// CompareClock returns -1, 0 or 1 for a time before, within or after the last digit of a time of day. With no date,
// the day is that of start, or the next if the time would then be over 12 hours before start.
func (a At) CompareClock(when, start time.Time) int {
	from := a.timeIn(start)
	if earlier := from.AddDate(0, 0, -1); !a.hasDate && start.Sub(earlier) < 12*time.Hour {
		from = earlier
	}
	switch {
	case when.Before(from):
		return -1
	case when.Before(from.Add(a.step)):
		return 0
	}
	return 1
}
