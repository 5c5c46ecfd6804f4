package fabric

import (
	"context"
	"sync/atomic"

	"madsh/internal/fabric/parallel"
)

// Progress is told how far a sweep has come, from many goroutines at once. It may be nil.
type Progress func(stage string, done, total int)

func (p Progress) report(stage string, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

// stage is [parallel.Each] with a report after each job. It returns each job's error.
func (p Progress) stage(ctx context.Context, name string, count, workers int, do func(job int) error) []error {
	failures := make([]error, count)
	var done atomic.Int64
	p.report(name, 0, count)
	parallel.Each(ctx, count, workers, func(job int) {
		failures[job] = do(job)
		p.report(name, int(done.Add(1)), count)
	})
	return failures
}
