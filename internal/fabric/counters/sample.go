// Package counters holds all code about ports' counters. It reads them from
// performance agents or sysfs, checks them against thresholds, clears them, and
// turns them into sums, differences, rates, 64-bit totals and Prometheus text.
// Whatever it cannot know exactly, it marks as a lower bound or leaves unknown.
package counters

import (
	"cmp"
	"math/bits"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// WordSize is the bytes in one count of a data counter.
const WordSize = 4

// Data are the counters that count words.
const Data = CounterSet(1<<PortXmitData | 1<<PortRcvData)

// Sample is one port's counters at one time, or a sum of several ports'.
type Sample struct {
	Reading
	// LowerBound are the counters whose true value may be greater.
	LowerBound CounterSet
	// Terms are the ports of a sum, whose Port is the first of them.
	Terms []uint8
	// State, Physical and Link are the link's, or zero if they were not read.
	State    umad.PortState
	Physical model.PhysicalState
	Link     topology.Link
	// Capacity is the bytes a second that the link carries each way, or 0 if that is not known.
	Capacity float64
	// Change is set once the sample has been compared with an earlier one.
	Change *Change
	// Gap names the counters that a comparison had to leave out.
	Gap error

	// misses counts, for a total, the readings before which counts were lost.
	misses       *[NumCounters]uint32
	widthUnknown bool
	fromSysfs    bool
}

func newSample(r Reading) Sample {
	return Sample{Reading: r, LowerBound: r.Saturated}
}

// DataBits returns the width of the port's data counters, or 0 if it is not known.
func (s *Sample) DataBits() int {
	switch {
	case s.Has&Data == 0 || s.widthUnknown:
		return 0
	case s.Has&Data&^s.Wide == 0:
		return 64
	}
	return 32
}

// PortID tells a port from all others, whatever LID it has today.
type PortID struct {
	GUID decode.GUID
	Port uint8
}

func (k PortID) compare(other PortID) int {
	return cmp.Or(cmp.Compare(k.GUID, other.GUID), cmp.Compare(k.Port, other.Port))
}

// IDOf returns a port's identity.
func IDOf(p *topology.Port) PortID { return PortID{cmp.Or(p.EndPort().GUID, p.Node.GUID), p.Number} }

// Change is how far counters have risen between two samples.
type Change struct {
	// Elapsed is the longest [Change.Span].
	Elapsed time.Duration
	Values  [NumCounters]uint64
	// Has are the counters that both samples have. Of those, LowerBound have
	// missed counts, and Fell were reset in between.
	Has, LowerBound, Fell CounterSet

	// A sum's terms were not read at the same instants, so its rates are its own.
	rates *[NumCounters]float64
	// spans is set if the counters were saved at different times.
	spans *[NumCounters]time.Duration
	// wasUp means that the port had a link at the baseline, or earlier in the watch.
	wasUp bool
}

// Span returns the time over which a counter's rise was counted.
func (c *Change) Span(counter Counter) time.Duration {
	if c.spans != nil {
		return c.spans[counter]
	}
	return c.Elapsed
}

// Shortest returns the shortest span.
func (c *Change) Shortest() time.Duration {
	shortest := c.Elapsed
	for counter := range c.Has.All() {
		shortest = min(shortest, c.Span(counter))
	}
	return shortest
}

// Rate returns a counter's rise a second. One that has missed counts has no known rate.
func (c *Change) Rate(counter Counter) (perSecond float64, known bool) {
	switch {
	case !(c.Has &^ c.LowerBound).Has(counter) || c.Span(counter) <= 0:
		return 0, false
	case c.rates != nil:
		return c.rates[counter], true
	}
	return float64(c.Values[counter]) / c.Span(counter).Seconds(), true
}

// Utilisation returns the share of the link that a data counter's rate takes, from 0 to 1.
func (s *Sample) Utilisation(counter Counter) (share float64, known bool) {
	words, known := s.Change.Rate(counter)
	if !known || s.Capacity == 0 {
		return 0, false
	}
	return words * WordSize / s.Capacity, true
}

// difference takes a fall for a reset, since counters stop and never wrap.
func difference(before, after *Reading) *Change {
	// sysfs gives a port's narrow error counters even if it has wide ones too.
	otherCounter := (before.Wide ^ after.Wide) & ErrorCounters
	c := &Change{Elapsed: after.Time.Sub(before.Time), Has: before.Has & after.Has &^ otherCounter}
	for counter := range c.Has.All() {
		c.Values[counter] = after.Values[counter]
		if after.Values[counter] < before.Values[counter] {
			c.Fell |= counter.Set()
		} else {
			c.Values[counter] -= before.Values[counter]
		}
	}
	c.LowerBound = c.Fell | after.Saturated&c.Has
	return c
}

// Meter compares each port's sample with its last. The zero Meter has seen none.
type Meter struct{ last map[PortID]mark }

type mark struct {
	Reading
	misses *[NumCounters]uint32
	wasUp  bool
}

// Measure sets the Change of each sample whose port has been read before.
func (m *Meter) Measure(samples []Sample) {
	if m.last == nil {
		m.last = make(map[PortID]mark, len(samples))
	}
	for i := range samples {
		s := &samples[i]
		if s.Err != nil {
			continue
		}
		last, wasRead := m.last[IDOf(s.Port)]
		// The mark has no Port, which would keep the whole of an old discovery.
		m.last[IDOf(s.Port)] = mark{Reading{Counters: s.Counters, Time: s.Time}, s.misses, last.wasUp || s.isUp()}
		if !wasRead {
			continue
		}
		s.Change = difference(&last.Reading, &s.Reading)
		s.Change.wasUp = last.wasUp
		for counter := range s.Change.Has.All() {
			if s.misses != nil && last.misses != nil && s.misses[counter] != last.misses[counter] {
				s.Change.LowerBound |= counter.Set()
			}
		}
	}
}

// add stops at the greatest value, and reports whether the sum is exact.
func add(sum *uint64, term uint64) (exact bool) {
	total, carry := bits.Add64(*sum, term, 0)
	*sum = total | -carry
	return carry == 0
}

// SumByNode returns one sum for each run of samples of one node. A sum is a
// lower bound if a term is one, could not be read, or lacks the counter.
func SumByNode(samples []Sample) (sums []Sample) {
	for _, terms := range Runs(samples, func(s *Sample) *topology.Node { return s.Port.Node }) {
		sums = append(sums, sum(terms))
	}
	return sums
}

// SumPlanes replaces the samples of each port's planes with their sum.
func SumPlanes(samples []Sample) (sums []Sample) {
	firstPlane := func(s *Sample) *topology.Port {
		if planes := s.Port.Planes(); planes != nil {
			return planes[0]
		}
		return s.Port
	}
	for _, terms := range Runs(samples, firstPlane) {
		if len(terms) == 1 {
			sums = append(sums, terms[0])
		} else {
			sums = append(sums, sum(terms))
		}
	}
	return sums
}

func sum(terms []Sample) Sample {
	total := Sample{Reading: Reading{Port: terms[0].Port, Err: terms[0].Err}}
	exact := AllCounters
	narrow := CounterSet(0)
	for i := range terms {
		term := &terms[i]
		if term.Err != nil {
			exact = 0
			continue
		}
		total.Err = nil
		total.Time = term.Time
		total.Terms = append(total.Terms, term.Port.Number)
		total.Has |= term.Has
		total.Saturated |= term.Saturated
		total.Capacity += term.Capacity
		exact &= term.Has &^ term.LowerBound
		narrow |= term.Has &^ term.Wide
		total.widthUnknown = total.widthUnknown || term.widthUnknown
		for counter := range term.Has.All() {
			if !add(&total.Values[counter], term.Values[counter]) {
				exact &^= counter.Set()
			}
		}
	}
	total.Wide = total.Has &^ narrow
	total.LowerBound = total.Has &^ exact
	total.Change = sumChanges(terms)
	return total
}

func sumChanges(terms []Sample) (total *Change) {
	exact := AllCounters
	for i := range terms {
		term := terms[i].Change
		if term == nil {
			exact = 0
			continue
		}
		if total == nil {
			total = &Change{rates: new([NumCounters]float64), spans: new([NumCounters]time.Duration)}
		}
		total.Elapsed = max(total.Elapsed, term.Elapsed)
		total.Has |= term.Has
		total.Fell |= term.Fell
		exact &= term.Has &^ term.LowerBound
		for counter := range term.Has.All() {
			total.spans[counter] = max(total.spans[counter], term.Span(counter))
			rate, _ := term.Rate(counter) // an unknown rate is of a lower bound, which the sum then is too
			total.rates[counter] += rate
			if !add(&total.Values[counter], term.Values[counter]) {
				exact &^= counter.Set()
			}
		}
	}
	if total != nil {
		total.LowerBound = total.Has &^ exact
	}
	return total
}
