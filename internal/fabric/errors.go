package fabric

import (
	"context"
	"errors"
	"slices"

	"madsh/internal/model/topology"
	"madsh/umad"
)

// Why counters are not even asked for: only SMPs cross a link that is not Active.
var (
	errNotActive      = errors.New("a port that is not Active cannot be asked for its counters")
	errLocalNotActive = errors.New("the local port is not Active, so it can send only SMPs: is a subnet manager running?")
)

// errorJob is one agent's share of a check of error counters.
type errorJob struct {
	faulty  []Reading
	checked int
}

// checkErrors finds the ports whose counters a plan objects to.
func (f *Fabric) checkErrors(ctx context.Context, pma *PMA, plan Plan, progress Progress) {
	// An end port whose PortInfo is missing is a problem already.
	ends := slices.DeleteFunc(f.switchesFirst(), func(end *topology.Port) bool {
		return !f.Info(end).Known() || end.Node.Type == topology.Switch && f.nodes[end.Node].switchInfo == nil
	})
	jobs := make([]errorJob, len(ends))
	failures := make([]error, len(ends))
	local := pma.client.Port().State
	progress.stage(ctx, "reading counters", len(ends), workersFor(pma.client), func(i int) {
		failures[i] = f.whyUncountable(ends[i], local)
		if failures[i] == nil {
			failures[i] = jobs[i].run(ctx, pma, plan, ends[i])
		}
	})
	for _, job := range jobs {
		f.Errors = append(f.Errors, job.faulty...)
		f.Checked += job.checked
	}
	f.listUncounted(ends, failures)
}

// switchesFirst lists the end ports. The switches have the most to say, so they start first.
func (f *Fabric) switchesFirst() []*topology.Port {
	return slices.SortedStableFunc(f.EndPorts(), func(a, b *topology.Port) int {
		return int(min(a.Number, 1)) - int(min(b.Number, 1))
	})
}

// whyUncountable returns why an end port must not be asked for its counters, or nil.
func (f *Fabric) whyUncountable(end *topology.Port, local umad.PortState) error {
	switch {
	case end.LID == 0:
		return errNoLID
	case local != umad.PortActive:
		return errLocalNotActive
	case !f.isActive(end):
		return errNotActive
	}
	return f.whyUnroutable(end)
}

// run asks a switch for its sums first: if those are clean, so is every port.
func (job *errorJob) run(ctx context.Context, pma *PMA, plan Plan, end *topology.Port) error {
	agent, err := pma.Agent(ctx, AgentOf(end))
	if err != nil {
		return err
	}
	want := ErrorCounters
	if plan.Saturated {
		// A counter of 64 bits does not fill in a lifetime.
		want |= AllCounters &^ agent.Wide
	}
	numbers := CountedPorts(end)
	if len(numbers) > 1 && agent.AllPortSelect() {
		sums, err := pma.Read(ctx, agent, AllPorts, want)
		if err == nil && !plan.objectsTo(&sums) {
			job.checked = len(numbers)
			return nil
		}
		if errors.Is(err, umad.ErrTimeout) {
			return err
		}
	}
	run := make([]Reading, len(numbers))
	for i, number := range numbers {
		run[i].Port = &end.Node.Ports[number]
	}
	pma.readRun(ctx, agent, nil, run, want, gmpsToOneNode)
	for i := range run {
		switch r := &run[i]; {
		case r.Err == nil:
			job.checked++
			if plan.objectsTo(&r.Counters) {
				job.faulty = append(job.faulty, *r)
			}
		case err == nil:
			err = r.Err
		}
	}
	return err
}

func (p Plan) objectsTo(counters *Counters) bool {
	return p.Errors.Exceeded(counters) != 0 || p.Saturated && p.Errors.saturated(counters) != 0
}

// listUncounted makes a problem of each end port's failure, and one of all that were not asked for one reason.
func (f *Fabric) listUncounted(ends []*topology.Port, failures []error) {
	var unasked []Problem
	for i, end := range ends {
		err := failures[i]
		if err == nil {
			continue
		}
		problem := Problem{Kind: Uncounted, Ports: []*topology.Port{end}, Route: f.Route(end).Route, Err: err}
		switch same := slices.IndexFunc(unasked, func(p Problem) bool { return errors.Is(err, p.Err) }); {
		case same >= 0:
			unasked[same].Ports = append(unasked[same].Ports, end)
		case wasNotAsked(err):
			unasked = append(unasked, problem)
		default:
			f.Problems = append(f.Problems, problem)
		}
	}
	f.Problems = append(f.Problems, unasked...)
}

// wasNotAsked knows the reasons that are findings of their own.
func wasNotAsked(err error) bool {
	return errors.Is(err, errNoLID) || errors.Is(err, errNotActive) || errors.Is(err, errLocalNotActive) ||
		errors.Is(err, errSharedLID)
}
