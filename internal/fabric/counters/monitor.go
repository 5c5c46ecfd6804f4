package counters

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/umad"
)

const (
	// QueriesPerSecond is the most queries of counters that a [Monitor] sends.
	QueriesPerSecond = 2000
	// surveySMPsPerSecond is the average for the SMPs with which it finds the ports again.
	surveySMPsPerSecond = 500
	monitorWindow       = 16

	// The ports are found again after these times, for what nobody reports: a repaired route, say.
	surveyEvery, surveyFailingEvery = 5 * time.Minute, 30 * time.Second
)

// Round is one reading of all of a monitor's ports. Nothing in it changes afterwards.
type Round struct {
	// Number counts from 1. The first round has no rates.
	Number int
	// Tracks are in the order of the ports' names, and then come the ports that are no longer found.
	Tracks []*Track
	Found  *fabric.Result
	// Began is when the first query was sent, and Period the time from then to the next round.
	Began  time.Time
	Period time.Duration
	// Took is the time to the last answer.
	Took time.Duration
	// Queries is how many were sent since the last round.
	Queries int
	// IsRationed says that [QueriesPerSecond] is most of why the period is longer than the interval.
	IsRationed bool
	// Gaps says why ports may be missing.
	Gaps error
}

// Monitor reads a fabric's counters round after round, and keeps each port's history.
type Monitor struct {
	client   *umad.Client
	pma      *PMA
	namer    fabric.Namer
	interval time.Duration
	// only has the GUIDs of the nodes whose cables are watched, or is empty for all.
	only map[decode.GUID]bool

	queries, smps atomic.Int64
	changed       chan struct{}

	found   *fabric.Result
	links   []link
	gaps    error
	history history
	// silent are the ports that timed out. They are asked on the side, so that the others need not wait.
	silent map[PortID]error
	// late will have their readings, or is nil if none is being asked.
	late chan []Reading
}

// NewMonitor watches both ends of some nodes' cables, or with none the whole fabric. The discovery needs
// [fabric.Plan.Routes]. The monitor changes the client's options, so it needs a client of its own.
func NewMonitor(
	client *umad.Client, found *fabric.Result, only []*topology.Node, namer fabric.Namer, interval time.Duration,
) *Monitor {
	m := &Monitor{
		client: client, pma: NewPMA(client), namer: namer, interval: interval,
		only: map[decode.GUID]bool{}, changed: make(chan struct{}, 1), silent: map[PortID]error{},
	}
	for _, n := range only {
		m.only[n.GUID] = true
	}
	options := client.Options()
	options.Window = min(options.Window, monitorWindow)
	options.PerSecond = QueriesPerSecond
	client.SetOptions(options)
	query.Observe(client, func(p decode.Packet) {
		switch {
		case p.MAD.IsResponse():
		case p.MAD.Class().IsSMP():
			m.smps.Add(1)
		case p.MAD.Class() == decode.ClassPMA:
			m.queries.Add(1)
		}
	})
	m.adopt(found)
	return m
}

// FabricChanged has the ports found again, as soon as that does not crowd the fabric. Any goroutine may call it.
func (m *Monitor) FabricChanged() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Queries returns how many have been sent in the present round. Any goroutine may call it.
func (m *Monitor) Queries() int { return int(m.queries.Load()) }

// Run gives each round to a function until the context ends, which is no error, or the local port fails.
func (m *Monitor) Run(ctx context.Context, publish func(*Round)) error {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	surveys := make(chan survey)
	var isFailing atomic.Bool
	background.Go(func() { m.keepSurveying(ctx, surveys, &isFailing) })
	for number := 1; ; number++ {
		select {
		case s := <-surveys:
			m.take(s)
		default:
		}
		round, err := m.read(ctx, &background)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		round.Number = number
		isFailing.Store(slices.ContainsFunc(round.Tracks, (*Track).isFailing))
		if slices.ContainsFunc(round.Tracks, func(t *Track) bool { return t.mayBeOther }) {
			m.FabricChanged()
		}
		publish(round)
		next := round.Began.Add(round.Period)
		if number == 1 {
			next = time.Now().Add(m.interval) // there are no rates until the second round
		}
		if !parallel.Sleep(ctx, time.Until(next)) {
			return nil
		}
	}
}

// isFailing is false for a port that has left, since the link that brings it back is reported.
func (t *Track) isFailing() bool { return t.Err != nil && !errors.Is(t.Err, errAbsent) }

func (m *Monitor) read(ctx context.Context, background *sync.WaitGroup) (*Round, error) {
	round := &Round{Found: m.found, Began: time.Now(), Gaps: m.gaps}
	m.takeBackAnswering()
	var prompt, slow []Reading
	for _, l := range m.links {
		if m.silent[IDOf(l.Port)] != nil {
			slow = append(slow, *l.Reading)
		} else {
			prompt = append(prompt, *l.Reading)
		}
	}
	if m.late == nil && slow != nil {
		done := make(chan []Reading, 1)
		m.late = done
		background.Go(func() {
			_ = m.pma.Sweep(ctx, slow, AllCounters) // a failure of the local port shows in the other sweep too
			done <- slow
		})
	}
	if err := m.pma.Sweep(ctx, prompt, AllCounters); err != nil {
		return nil, err
	}
	samples := make([]Sample, len(m.links))
	for i, l := range m.links {
		r := *l.Reading
		r.Err = m.silent[IDOf(r.Port)]
		if r.Err == nil {
			r = prompt[0]
			prompt = prompt[1:]
		}
		if r.Err == nil {
			round.Took = max(round.Took, r.Time.Sub(round.Began))
		} else if errors.Is(r.Err, umad.ErrTimeout) {
			m.silent[IDOf(r.Port)] = r.Err
		}
		samples[i] = l.sample(r)
	}
	round.Tracks = m.history.add(samples)
	round.Queries = int(m.queries.Swap(0))
	ration := time.Duration(round.Queries) * time.Second / QueriesPerSecond
	// Agents that are slow to answer get as long to rest as they have held the round up.
	rest := max(round.Took-ration, 0)
	round.Period = max(m.interval, ration, round.Took+rest)
	round.IsRationed = ration > m.interval && ration > 2*rest
	return round, nil
}

// takeBackAnswering returns to the rounds the silent ports that have answered on the side.
func (m *Monitor) takeBackAnswering() {
	select {
	case readings := <-m.late:
		m.late = nil
		for _, r := range readings {
			if !errors.Is(r.Err, umad.ErrTimeout) {
				delete(m.silent, IDOf(r.Port))
			}
		}
	default:
	}
}

type survey struct {
	found *fabric.Result
	err   error
}

// keepSurveying finds the ports again when that is due, and then rests for as long as the SMPs call for.
func (m *Monitor) keepSurveying(ctx context.Context, surveys chan<- survey, isFailing *atomic.Bool) {
	last := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.changed:
		case <-time.After(surveyFailingEvery):
			if !isFailing.Load() && time.Since(last) < surveyEvery {
				continue
			}
		}
		before := m.smps.Load()
		found, err := fabric.Survey(ctx, m.client, fabric.Plan{Routes: true}, nil)
		last = time.Now()
		select {
		case <-ctx.Done():
			return
		case surveys <- survey{found, err}:
		}
		parallel.Sleep(ctx, time.Duration(m.smps.Load()-before)*time.Second/surveySMPsPerSecond)
	}
}

func (m *Monitor) take(s survey) {
	if s.err != nil {
		m.gaps = errors.Join(errors.New("the ports are as they were found before"), s.err)
		return
	}
	s.found.Teach(m.namer.Names)
	m.adopt(s.found)
	m.history.forgetDisplaced(s.found)
}

func (m *Monitor) adopt(found *fabric.Result) {
	agents, gaps := AllAgents(m.pma, found, true, m.namer)
	m.found = found
	m.gaps = gaps
	isChosen := func(p *topology.Port) bool { return len(m.only) == 0 || p != nil && m.only[p.Node.GUID] }
	m.links = slices.DeleteFunc(agents.links, func(l link) bool {
		// A port that has lost its cable to a chosen node is the one that can say why.
		return !isChosen(l.Port) && !isChosen(l.Port.Peer) && m.history.last[IDOf(l.Port)] == nil
	})
}
