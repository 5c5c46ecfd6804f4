package fabric

import (
	"context"
	"errors"
	"slices"

	"madsh/internal/fabric/parallel"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Why counters are not even asked for: only SMPs cross a link that is not Active.
var (
	errNotActive      = errors.New("a port that is not Active cannot be asked for its counters")
	errLocalNotActive = errors.New("the local port is not Active, so it can send only SMPs: " +
		"is a subnet manager running?")
)

// ErrNoLID is why a port's counters cannot be read before a subnet manager has run.
var ErrNoLID = errors.New("a port with no LID cannot be asked for its counters: is a subnet manager running?")

// ReadCounters does what [Plan.Counters] does, for a scope that is known only after a survey. It checks each route
// just before it is used, so that no port waits for another's check.
func (f *Result) ReadCounters(ctx context.Context, c *umad.Client, read CounterReader, scope Scope, progress Progress) {
	// An end port whose PortInfo is missing is a problem already.
	ends := slices.DeleteFunc(f.switchesFirst(), func(end *topology.Port) bool {
		return !scope.needs(end) || !f.Info(end).Known() ||
			end.Node.Type == topology.Switch && f.Node(end.Node).SwitchInfo().Bytes() == nil
	})
	guard := f.newRouteGuard(c)
	local := c.Port().State
	failures := progress.stage(ctx, "reading counters", len(ends), parallel.Workers(c), func(i int) error {
		if err := f.skipReason(ends[i], local); err != nil {
			return err
		}
		if err := guard.check(ctx, ends[i]); err != nil {
			return err
		}
		return read(ctx, ends[i])
	})
	f.listUncounted(ends, failures)
}

// switchesFirst lists the end ports. Switches take longest to read, so they start first.
func (f *Result) switchesFirst() []*topology.Port {
	return slices.SortedStableFunc(f.EndPorts(), func(a, b *topology.Port) int {
		return int(min(a.Number, 1)) - int(min(b.Number, 1))
	})
}

// skipReason returns why an end port must not be asked for its counters, or nil.
func (f *Result) skipReason(end *topology.Port, local umad.PortState) error {
	switch {
	case end.LID == 0:
		return ErrNoLID
	case local != umad.PortActive:
		return errLocalNotActive
	case !f.IsActive(end):
		return errNotActive
	}
	return nil
}

// listUncounted adds a problem for each failure. Ports that were skipped for the same reason share one.
func (f *Result) listUncounted(ends []*topology.Port, failures []error) {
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

// wasNotAsked is true for the reasons that get a finding of their own.
func wasNotAsked(err error) bool {
	return errors.Is(err, ErrNoLID) || errors.Is(err, errNotActive) || errors.Is(err, errLocalNotActive) ||
		errors.Is(err, errSharedLID)
}

// WasNotAsked reports whether a port was left alone, for a reason that is a finding of its own.
func (p Problem) WasNotAsked() bool { return wasNotAsked(p.Err) }
