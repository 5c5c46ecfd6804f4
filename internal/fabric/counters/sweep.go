package counters

import (
	"cmp"
	"context"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model/topology"
)

// Reading is one port's counters, or why they could not be read.
type Reading struct {
	Port *topology.Port
	Counters
	// Time is when the answer came.
	Time time.Time
	Err  error
	// Fell are the counters that were reset since the baseline of a [Check].
	Fell CounterSet
	// unroutable is why the port must not be asked.
	unroutable error
}

// Readings lists every port of a fabric that has counters, for [PMA.Sweep].
func Readings(found *fabric.Result) (readings []Reading) {
	for end := range found.EndPorts() {
		for _, number := range countedPorts(end) {
			readings = append(readings, Reading{Port: &end.Node.Ports[number], unroutable: found.RouteError(end)})
		}
	}
	return readings
}

// Runs splits a slice wherever the key changes.
func Runs[T any, K comparable](items []T, key func(*T) K) (all [][]T) {
	start := 0
	for i := range items {
		if i+1 == len(items) || key(&items[i+1]) != key(&items[i]) {
			all = append(all, items[start:i+1])
			start = i + 1
		}
	}
	return all
}

// Sweep reads the wanted counters of many ports at once, into the readings,
// which name the ports and can be used again for the next sweep. An agent that
// falls silent fails the rest of its ports at once. The error is the local
// port's or the context's.
func (p *PMA) Sweep(ctx context.Context, readings []Reading, want CounterSet) error {
	// A job is the ports of one agent. The longest go first, so that the
	// sweep does not end with one switch and an idle window.
	jobs := Runs(readings, func(r *Reading) *topology.Port { return r.Port.EndPort() })
	slices.SortStableFunc(jobs, func(a, b []Reading) int { return len(b) - len(a) })
	workers := parallel.Workers(p.client)
	parallel.Each(ctx, len(jobs), workers, func(i int) {
		job := jobs[i]
		var agent Agent
		err := job[0].unroutable
		if err == nil {
			agent, err = p.Agent(ctx, AgentOf(job[0].Port))
		}
		if err == nil {
			p.readPorts(ctx, agent, job, want, min(max(workers/len(jobs), 1), parallel.GMPsPerNode))
			return
		}
		for i, r := range job {
			job[i] = Reading{Port: r.Port, Time: time.Now(), Err: err, unroutable: r.unroutable}
		}
	})
	return cmp.Or(ctx.Err(), p.client.Err())
}

func (p *PMA) readPorts(ctx context.Context, agent Agent, readings []Reading, want CounterSet, workers int) {
	var breaker parallel.Breaker
	parallel.Each(ctx, len(readings), workers, func(i int) {
		r := &readings[i]
		r.Counters = Counters{}
		r.Err = breaker.Do(func() (err error) {
			r.Counters, err = p.Read(ctx, agent, r.Port.Number, want)
			return err
		})
		r.Time = time.Now()
	})
}

// ReadAll sends every query of counters that an end port's agent takes, so that a snapshot records the answers.
func (p *PMA) ReadAll(ctx context.Context, end *topology.Port) error {
	agent, err := p.Agent(ctx, AgentOf(end))
	if err != nil {
		return fabric.UnlessFinal(err)
	}
	numbers := countedPorts(end)
	if agent.AllPortSelect() {
		numbers = append(numbers, AllPorts)
	}
	attrs := []*decode.Attribute{layouts().narrow}
	if agent.Wide != 0 {
		attrs = append(attrs, layouts().wide)
	}
	return parallel.Ask(ctx, len(numbers)*len(attrs), parallel.GMPsPerNode, func(i int) error {
		_, err := p.get(ctx, agent.Dest, attrs[i%len(attrs)], numbers[i/len(attrs)])
		return fabric.UnlessFinal(err)
	})
}

// countedPorts lists the ports whose counters an end port's agent keeps: an
// adapter's own, or a switch's outer ports and an enhanced port 0.
func countedPorts(end *topology.Port) []uint8 {
	if end.Node.Type != topology.Switch {
		return []uint8{end.Number}
	}
	var numbers []uint8
	for _, p := range end.Node.Ports {
		if p.Number > 0 || end.Node.EnhancedPort0 {
			numbers = append(numbers, p.Number)
		}
	}
	return numbers
}

// ReadAgain waits for an interval, reads the error counters of some samples' ports again, and sets each sample's
// Change. A port that fails this time keeps its first reading, and has no Change. It sorts the samples by agent.
func (p *PMA) ReadAgain(ctx context.Context, samples []Sample, interval time.Duration) error {
	if !parallel.Sleep(ctx, interval) {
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
