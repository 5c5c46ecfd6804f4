package analysis

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	// exactSamples is how many latencies are kept as they are, before they go into buckets.
	exactSamples = 1024
	// fineBits gives 64 buckets to each doubling, so that a percentile is within 1%.
	fineBits = 6
)

// latencies gives percentiles in bounded memory.
type latencies struct {
	count   int
	slowest time.Duration
	exact   []time.Duration
	buckets []uint32
}

func (l *latencies) add(d time.Duration) {
	l.count++
	l.slowest = max(l.slowest, d)
	if l.count <= exactSamples {
		l.exact = append(l.exact, d)
		return
	}
	for _, earlier := range l.exact {
		l.bucket(earlier)
	}
	l.exact = nil
	l.bucket(d)
}

func (l *latencies) bucket(d time.Duration) {
	d = min(d, time.Hour)
	shift := max(0, bits.Len64(uint64(d))-fineBits-1)
	i := shift<<fineBits + int(d>>shift)
	if i >= len(l.buckets) {
		l.buckets = append(l.buckets, make([]uint32, i+1-len(l.buckets))...)
	}
	l.buckets[i]++
}

// percentile returns the smallest latency that the given percentage of samples do not exceed.
func (l *latencies) percentile(percent float64) time.Duration {
	rank := int(math.Ceil(percent * float64(l.count) / 100))
	if rank >= l.count {
		return l.slowest
	}
	if l.exact != nil {
		slices.Sort(l.exact)
		return l.exact[max(rank-1, 0)]
	}
	for i, n := range l.buckets {
		rank -= int(n)
		if rank <= 0 {
			shift := max(0, i>>fineBits-1)
			return min(time.Duration(i-shift<<fineBits)<<shift+1<<shift/2, l.slowest)
		}
	}
	return l.slowest
}
