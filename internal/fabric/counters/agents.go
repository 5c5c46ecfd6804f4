package counters

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Agents reads and clears ports' counters through their performance agents.
type Agents struct {
	Client *umad.Client
	PMA    *PMA
	// Readings name the ports, with each node's together.
	Readings []Reading

	// links has one for each of the readings.
	links []link
}

func newAgents(pma *PMA, readings []Reading) *Agents {
	a := &Agents{Client: pma.client, PMA: pma, Readings: readings, links: make([]link, len(readings))}
	for i := range readings {
		a.links[i].Reading = &readings[i]
	}
	return a
}

// NewAgents returns a reader of some ports, which has each node's together.
func NewAgents(pma *PMA, ports []*topology.Port) *Agents {
	readings := make([]Reading, len(ports))
	for i, p := range ports {
		readings[i].Port = p
	}
	return newAgents(pma, readings)
}

// AllAgents returns a reader of a whole fabric, with the links' states that discovery found.
// The error names the ports that it leaves out, those that share a LID or, with byGUID, a GUID.
func AllAgents(pma *PMA, found *fabric.Result, byGUID bool, namer fabric.Namer) (*Agents, error) {
	readings, clashes := unambiguous(Readings(found), byGUID, namer)
	slices.SortStableFunc(readings, func(a, b Reading) int { return namer.Compare(a.Port, b.Port) })
	a := newAgents(pma, readings)
	for i, r := range readings {
		if hasLink(r.Port) {
			a.links[i].info = *found.Info(r.Port)
			a.links[i].dest = found.Route(r.Port)
		}
	}
	return a, clashes
}

// Read returns a sample of each port. One that could not be read has Err.
func (a *Agents) Read(ctx context.Context, want CounterSet) ([]Sample, error) {
	if err := a.PMA.Sweep(ctx, a.Readings, want); err != nil {
		return nil, err
	}
	samples := make([]Sample, len(a.links))
	for i, l := range a.links {
		if l.displaced != nil {
			l.Counters = Counters{}
			l.Err = l.displaced
		}
		samples[i] = l.sample(*l.Reading)
	}
	return samples, nil
}

// Reset clears counters, narrow and wide, of each port that was read, so that
// no count is lost unseen. It sets the Err of a sample whose port fails.
func (a *Agents) Reset(ctx context.Context, samples []Sample, which CounterSet) {
	a.each(len(samples), func(i int) {
		s := &samples[i]
		if s.Err != nil {
			s.Err = fmt.Errorf("not reset, because it could not be read first: %w", s.Err)
			return
		}
		if which&s.Has == 0 {
			s.Err = errors.New("not reset, because it has no such counter")
			return
		}
		agent, err := a.PMA.Agent(ctx, AgentOf(s.Port))
		if err == nil {
			err = a.clear(ctx, agent, layouts().narrow, s.Port.Number, which&agent.Narrow)
		}
		if err == nil {
			err = a.clear(ctx, agent, layouts().wide, s.Port.Number, which&s.Wide)
		}
		if err != nil {
			s.Err = fmt.Errorf("the reset failed, or was made only in part: %w", err)
		}
	})
}

// drain reads a port once more and clears narrow counters at once, so that as
// little as can be is lost in between. With no reading, nothing was cleared.
func (a *Agents) drain(ctx context.Context, s *Sample, which CounterSet) (*Reading, error) {
	agent, err := a.PMA.Agent(ctx, AgentOf(s.Port))
	if err != nil {
		return nil, err
	}
	last, err := a.PMA.Read(ctx, agent, s.Port.Number, s.Has)
	if err != nil {
		return nil, err
	}
	return &Reading{Counters: last, Time: time.Now()}, a.clear(ctx, agent, layouts().narrow, s.Port.Number, which)
}

// clear sends its Set once: a second, after a lost answer, would lose a timeout's worth of counts.
func (a *Agents) clear(ctx context.Context, agent Agent, attr *decode.Attribute, port uint8, which CounterSet) error {
	if which == 0 {
		return nil
	}
	if port == AllPorts && !agent.AllPortSelect() {
		return ErrNoAllPortSelect
	}
	m := attr.NewMAD(decode.MethodSet, 0)
	view := attr.View(m)
	view.SetUint(attr.MustField("PortSelect"), uint64(port))
	for _, name := range []string{"CounterSelect", "CounterSelect2"} {
		var mask uint64
		for _, bit := range attr.MustField(name).Choices() {
			if counter, ok := CounterNamed(bit.Words); ok && which.Has(counter) {
				mask |= bit.Code
			}
		}
		view.SetUint(attr.MustField(name), mask)
	}
	_, err := query.Send(ctx, a.Client, attr, agent.Request(m))
	return err
}

// each runs every job even after the context has ended, so that each one records its own failure.
func (a *Agents) each(count int, do func(i int)) {
	parallel.Each(context.Background(), count, parallel.Workers(a.Client), do)
}
