package counters

import (
	"madsh/umad"
)

// NeedsClearing reports whether a narrow traffic counter has stopped, so that only a clear makes it count again.
func (s Sample) NeedsClearing() bool { return s.Saturated&^s.Wide&TrafficCounters != 0 }

// RisingErrors returns the error counters that are not zero, and those of them that rose since the earlier sample.
// PortXmitWait measures congestion, and is not among them. A nil sample has none.
func (s *Sample) RisingErrors() (counted, rising CounterSet) {
	if s == nil {
		return 0, 0
	}
	counted = new(Thresholds).Exceeded(&s.Counters) & Faults
	for counter := range counted.All() {
		if s.Change != nil && s.Change.Values[counter] > 0 {
			rising |= counter.Set()
		}
	}
	return counted, rising
}

// WaitRate returns PortXmitWait in ticks a second. That of a nil sample is not known.
func (s *Sample) WaitRate() (rate float64, known bool) {
	if s == nil || s.Change == nil {
		return 0, false
	}
	return s.Change.Rate(PortXmitWait)
}

// IsDown reports whether the port is known to have no link.
func (s *Sample) IsDown() bool { return s.State == umad.PortDown }

func (s *Sample) isUp() bool { return s.State > umad.PortDown }

// IsSpare reports whether a port is down with nothing to tell: it has no errors,
// has counted nothing, and was not up when it was seen before.
func (s *Sample) IsSpare() bool {
	if !s.IsDown() {
		return false
	}
	for counter := range (s.Has & ErrorCounters).All() {
		if s.Values[counter] > 0 {
			return false
		}
	}
	return s.Change == nil || !s.Change.wasUp && s.Change.Values == [NumCounters]uint64{}
}
