package fabric

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/text"
	"madsh/umad"
)

// AllPorts, as a port's number, asks a node for the sums over its ports.
const AllPorts = 255

// ErrNoAllPortSelect means that a node does not offer [AllPorts]. Read each of its ports instead.
var ErrNoAllPortSelect = counters.ErrNoAllPortSelect

// Counter is one of a port's counters, from PortCountersExtended if the port has it there, or else from PortCounters.
type Counter struct {
	// Name is the field's, such as "PortXmitData" or "SymbolErrorCounter".
	Name string
	// Value is in bytes for PortXmitData and PortRcvData, which the wire has in words of four bytes. Counters do not
	// wrap, so one that has fallen was reset.
	Value uint64
	// Wide marks a counter of 64 bits. The others have 32 or fewer.
	Wide bool
	// Saturated marks a counter that has stopped at its maximum. Value is then a lower bound, and gives no rate.
	Saturated bool
}

// Reading is one port's counters at one time.
type Reading struct {
	Port *Port
	Time time.Time
	// Counters has those that the port supports, errors first. It is empty if Err says why they could not be read.
	Counters []Counter
	Err      error
}

// Counter finds a counter by its name. The error is the reading's, or wraps [errors.ErrUnsupported] if the port
// lacks the counter, or says that no counter has the name.
func (r Reading) Counter(name string) (Counter, error) {
	wanted, exists := counters.CounterNamed(name)
	if !exists {
		return Counter{}, fmt.Errorf("no counter is named %q%s", name, text.Hint(name, counters.AllCounters.Names()))
	}
	if r.Err != nil {
		return Counter{}, r.Err
	}
	for _, c := range r.Counters {
		if c.Name == wanted.String() {
			return c, nil
		}
	}
	return Counter{}, fmt.Errorf("%s of %s: %w", wanted, r.Port, errors.ErrUnsupported)
}

// ReadCounters reads some ports of one node. With no numbers, it reads all of a switch's, or the adapter's port that
// the target means. It reads no links, so each [Port] has only its node, number and address.
//
// If some of the ports fail, the error names them, and the readings of the others are good.
func ReadCounters(ctx context.Context, client *umad.Client, target Target, ports ...uint8) ([]Reading, error) {
	pma := counters.NewPMA(client)
	chosen, err := counters.Select(ctx, pma, client, fabric.Namer{}, target.dest(), counters.Choice{Numbers: ports})
	if err != nil {
		return nil, err
	}
	samples, err := counters.NewAgents(pma, chosen.Ports).Read(ctx, counters.AllCounters)
	if err != nil {
		return nil, err
	}
	n := copyNode(chosen.Node)
	failures := chosen.Missing
	var readings []Reading
	for _, s := range samples {
		p := n.Port(s.Port.Number)
		if s.Port.Number == AllPorts {
			p = copyPort(s.Port, n)
		}
		readings = append(readings, copyReading(s.Reading, p))
		if s.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p, s.Err))
		}
	}
	return readings, errors.Join(failures...)
}

// Sweep is [Discover], and then reads the counters of every port that has them, many at once. A port that fails has
// [Reading.Err]. Ports that share a LID or a GUID could be taken for each other, so they have no reading, and are
// among the problems.
func Sweep(ctx context.Context, client *umad.Client) (*Fabric, []Reading, error) {
	found, err := fabric.Survey(ctx, client, fabric.Plan{Routes: true}, nil)
	if err != nil {
		return nil, nil, err
	}
	f, copies := copyFabric(found)
	const byGUID = true
	agents, clashes := counters.AllAgents(counters.NewPMA(client), found, byGUID, fabric.Namer{})
	if joined, ok := clashes.(interface{ Unwrap() []error }); ok {
		f.Problems = append(f.Problems, joined.Unwrap()...)
	}
	samples, err := agents.Read(ctx, counters.AllCounters)
	if err != nil {
		return nil, nil, err
	}
	readings := make([]Reading, len(samples))
	for i, s := range samples {
		readings[i] = copyReading(s.Reading, copies[s.Port])
	}
	return f, readings, nil
}

func copyReading(original counters.Reading, p *Port) Reading {
	r := Reading{Port: p, Time: original.Time, Err: original.Err}
	for which := range original.Has.All() {
		c := Counter{
			Name: which.String(), Value: original.Values[which],
			Wide: original.Wide.Has(which), Saturated: original.Saturated.Has(which),
		}
		switch {
		case !counters.Data.Has(which):
		case c.Value > math.MaxUint64/counters.WordSize:
			c.Value = math.MaxUint64
			c.Saturated = true
		default:
			c.Value *= counters.WordSize
		}
		r.Counters = append(r.Counters, c)
	}
	return r
}
