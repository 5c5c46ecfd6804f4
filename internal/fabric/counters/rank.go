package counters

import (
	"slices"
)

// rankGroups are the counters that share a unit, in the order in which they
// count. PortXmitWait is in ticks, which would drown any number of errors.
var rankGroups = [...]CounterSet{
	Faults,
	1 << PortXmitWait,
	Data,
	TrafficCounters &^ Data,
}

// Top returns the n samples in which the wanted counters are highest, or have
// risen most, the highest first. With every counter wanted, it goes by data.
// Unranked counts the ports left out in which one of them has missed counts, so
// that they may belong among the n.
func Top(samples []*Sample, want CounterSet, n int) (top []*Sample, unranked int) {
	if want == AllCounters {
		want = Data
	}
	ranks := make(map[*Sample][]uint64, len(samples))
	for _, s := range samples {
		ranks[s] = s.rank(want)
	}
	top = slices.Clone(samples)
	slices.SortStableFunc(top, func(a, b *Sample) int { return slices.Compare(ranks[b], ranks[a]) })
	n = min(n, len(top))
	for _, s := range top[n:] {
		if _, low := s.rankedValues(); low&want != 0 {
			unranked++
		}
	}
	return top[:n], unranked
}

func (s *Sample) rankedValues() (values *[NumCounters]uint64, lowerBound CounterSet) {
	if s.Change != nil {
		return &s.Change.Values, s.Change.LowerBound
	}
	return &s.Values, s.LowerBound
}

// rank adds errors up, and of traffic takes the greater direction. Among equals,
// a port whose true counts may be greater comes first.
func (s *Sample) rank(want CounterSet) []uint64 {
	values, low := s.rankedValues()
	rank := make([]uint64, len(rankGroups)+1)
	for i, group := range rankGroups {
		for counter := range (group & want).All() {
			if ErrorCounters.Has(counter) {
				add(&rank[i], values[counter])
			} else {
				rank[i] = max(rank[i], values[counter])
			}
		}
	}
	if low&want != 0 {
		rank[len(rankGroups)] = 1
	}
	return rank
}
