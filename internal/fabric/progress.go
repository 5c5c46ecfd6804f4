package fabric

import (
	"context"
	"sync/atomic"

	"madsh/internal/fabric/parallel"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Progress is told how far a sweep has come, from many goroutines at once. It may be nil.
type Progress func(stage string, done, total int)

func (p Progress) report(stage string, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

// stage is [parallel.Try] with a report after each job.
func (p Progress) stage(ctx context.Context, name string, count, workers int, do func(job int) error) []error {
	var done atomic.Int64
	p.report(name, 0, count)
	return parallel.Try(ctx, count, workers, func(job int) error {
		err := do(job)
		p.report(name, int(done.Add(1)), count)
		return err
	})
}

// askByModel is a stage of a sweep for attributes that a whole model of chip may ignore. It returns each port's error.
func askByModel(
	ctx context.Context, c *umad.Client, progress Progress, stage string,
	ends []*topology.Port, ask func(*topology.Port) error,
) []error {
	if len(ends) == 0 {
		return nil
	}
	var probes parallel.Probes[uint16]
	return progress.stage(ctx, stage, len(ends), parallel.Workers(c), func(i int) error {
		n := ends[i].Node
		return probes.Do(ctx, n.DeviceID, n.GUID, func() error { return ask(ends[i]) })
	})
}
