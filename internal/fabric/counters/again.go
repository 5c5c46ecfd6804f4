package counters

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// ReadAgain waits for an interval, reads the error counters of some samples' ports again, and sets each sample's
// Change. A port that fails this time keeps its first reading, and has no Change. It sorts the samples by agent.
func (p *PMA) ReadAgain(ctx context.Context, samples []Sample, interval time.Duration) error {
	select {
	case <-time.After(interval):
	case <-ctx.Done():
		return ctx.Err()
	}
	slices.SortStableFunc(samples, func(a, b Sample) int {
		return cmp.Compare(a.Port.EndPort().LID, b.Port.EndPort().LID)
	})
	readings := make([]Reading, len(samples))
	for i := range samples {
		readings[i].Port = samples[i].Port
	}
	if err := p.Sweep(ctx, readings, ErrorCounters); err != nil {
		return err
	}
	for i, later := range readings {
		if later.Err == nil {
			change := difference(&samples[i].Reading, &later)
			samples[i] = newSample(later)
			samples[i].Change = change
		}
	}
	return nil
}
