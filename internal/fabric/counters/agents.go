package counters

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/umad"
)

// Agents reads and clears ports' counters through their performance agents.
type Agents struct {
	Client *umad.Client
	PMA    *fabric.PMA
	// Readings name the ports, with each node's together.
	Readings []fabric.Reading

	// links, once they are known, and displaced, after a recheck, are indexed as Readings is.
	links     []link
	displaced []error
}

// Read returns a sample of each port. One that could not be read has Err.
func (a *Agents) Read(ctx context.Context, want fabric.CounterSet) ([]Sample, error) {
	if err := a.PMA.Sweep(ctx, a.Readings, want); err != nil {
		return nil, err
	}
	samples := make([]Sample, len(a.Readings))
	for i := range a.Readings {
		r := &a.Readings[i]
		if a.displaced != nil && a.displaced[i] != nil {
			r.Counters = fabric.Counters{}
			r.Err = a.displaced[i]
		}
		samples[i] = newSample(*r)
		if a.links != nil && hasLink(r.Port) {
			samples[i].setLink(&a.links[i].info)
		}
	}
	return samples, nil
}

// Reset clears counters, narrow and wide, of each port that was read, so that
// no count is lost unseen. It sets the Err of a sample whose port fails.
func (a *Agents) Reset(ctx context.Context, samples []Sample, which fabric.CounterSet) {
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
		agent, err := a.PMA.Agent(ctx, fabric.AgentOf(s.Port))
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
func (a *Agents) drain(ctx context.Context, s *Sample, which fabric.CounterSet) (*fabric.Reading, error) {
	agent, err := a.PMA.Agent(ctx, fabric.AgentOf(s.Port))
	if err != nil {
		return nil, err
	}
	last, err := a.PMA.Read(ctx, agent, s.Port.Number, s.Has)
	if err != nil {
		return nil, err
	}
	return &fabric.Reading{Counters: last, Time: time.Now()}, a.clear(ctx, agent, layouts().narrow, s.Port.Number, which)
}

// clear sends its Set once: a second, after a lost answer, would lose a timeout's worth of counts.
func (a *Agents) clear(ctx context.Context, agent fabric.Agent, attr *decode.Attribute, port uint8, which fabric.CounterSet) error {
	if which == 0 {
		return nil
	}
	if port == fabric.AllPorts && !agent.AllPortSelect() {
		return fabric.ErrNoAllPortSelect
	}
	m := attr.NewMAD(decode.MethodSet, 0)
	view := attr.View(m)
	view.SetUint(attr.MustField("PortSelect"), uint64(port))
	for _, name := range []string{"CounterSelect", "CounterSelect2"} {
		var mask uint64
		for _, bit := range attr.MustField(name).Choices() {
			if counter, ok := fabric.CounterNamed(bit.Words); ok && which.Has(counter) {
				mask |= bit.Code
			}
		}
		view.SetUint(attr.MustField(name), mask)
	}
	_, err := query.Send(ctx, a.Client, attr, agent.Request(m))
	return err
}

func (a *Agents) each(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(a.Client.Options().Window)
	for i := range count {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // no job returns an error
}

type counterLayouts struct {
	narrow, wide *decode.Attribute
	// most is where each narrow counter stops, or 0 if there is no narrow one.
	most [fabric.NumCounters]uint64
}

var layouts = sync.OnceValue(func() *counterLayouts {
	l := &counterLayouts{narrow: decode.MustAttribute(decode.ClassPMA, "PortCounters"), wide: decode.MustAttribute(decode.ClassPMA, "PortCountersExtended")}
	for counter := range fabric.AllCounters.All() {
		if f := l.narrow.Field(counter.String()); f != nil {
			l.most[counter] = 1<<f.Width() - 1
		}
	}
	return l
})
