package fabric

import (
	"context"
	"time"

	"madsh/internal/model/topology"
)

// Reading is one port's counters, or why they could not be read.
type Reading struct {
	Port *topology.Port
	Counters
	// Time is when the answer came.
	Time time.Time
	Err  error
	// unroutable is why the port is not to be asked.
	unroutable error
}

// Sweep reads the wanted counters of many ports at once, into the readings,
// which name the ports and can be used again for the next sweep. An agent that
// falls silent fails the rest of its ports at once. The error is the local
// port's or the context's.
func (p *PMA) Sweep(ctx context.Context, readings []Reading, want CounterSet) error {
	// A job is a run of ports of one agent. The longest go first, so that the
	// sweep does not end with one switch and an idle window.
	var long, short [][]Reading
	for rest := readings; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Port.EndPort() == rest[0].Port.EndPort() {
			n++
		}
		if n > 1 {
			long = append(long, rest[:n])
		} else {
			short = append(short, rest[:n])
		}
		rest = rest[n:]
	}
	jobs := append(long, short...)
	workers := workersFor(p.client)
	each(ctx, len(jobs), workers, func(i int) {
		var agent Agent
		err := jobs[i][0].unroutable
		if err == nil {
			agent, err = p.Agent(ctx, AgentOf(jobs[i][0].Port))
		}
		p.readRun(ctx, agent, err, jobs[i], want, min(max(workers/len(jobs), 1), gmpsToOneNode))
	})
	return stopped(ctx, p.client)
}

// gmpsToOneNode is the client's own limit.
const gmpsToOneNode = 4

// readRun reads ports of one agent, or fails them all with the reason why the agent is not known.
func (p *PMA) readRun(ctx context.Context, agent Agent, unknown error, run []Reading, want CounterSet, workers int) {
	var patience patience
	each(ctx, len(run), workers, func(i int) {
		r := &run[i]
		r.Counters = (Counters{})
		r.Err = unknown
		if unknown == nil {
			r.Err = patience.ask(func() (err error) {
				r.Counters, err = p.Read(ctx, agent, r.Port.Number, want)
				return err
			})
		}
		r.Time = time.Now()
	})
}

// Readings lists the fabric's ports for [PMA.Sweep]: those with a link and each
// enhanced port 0, and with down, the switches' other ports too.
func (f *Fabric) Readings(down bool) []Reading {
	count := 0
	visit := func(take func(*topology.Port)) {
		for end := range f.EndPorts() {
			for _, number := range CountedPorts(end) {
				if p := &end.Node.Ports[number]; down || p == end || p.Peer != nil || f.Info(p).IsUp() {
					take(p)
				}
			}
		}
	}
	visit(func(*topology.Port) { count++ })
	readings := make([]Reading, 0, count)
	visit(func(p *topology.Port) {
		readings = append(readings, Reading{Port: p, unroutable: f.whyUnroutable(p.EndPort())})
	})
	return readings
}
