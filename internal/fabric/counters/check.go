package counters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"madsh/internal/fabric"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Check finds the ports with an error counter above its threshold. Give its Read to a [fabric.Plan].
type Check struct {
	PMA        *PMA
	Thresholds *Thresholds
	// Saturated also finds the ports with any counter that has stopped at its maximum.
	Saturated bool
	// Scope leaves out the other ports of the agents that Read is called for.
	Scope fabric.Scope
	// Since, if not nil, makes the check one of what is new. KeepsSamples is for saving a baseline.
	Since        *Baseline
	KeepsSamples bool
	// Doubts is good once the sweep is over.
	Doubts Doubts

	mu      sync.Mutex
	samples []Sample
	faulty  []Reading
	checked int
}

// Read checks the ports of one agent. It asks a switch for its sums first: if those are clean, so is every port.
func (c *Check) Read(ctx context.Context, end *topology.Port) error {
	agent, err := c.PMA.Agent(ctx, AgentOf(end))
	if err != nil {
		return err
	}
	want := ErrorCounters
	if c.Saturated {
		// A counter of 64 bits does not fill in a lifetime.
		want |= AllCounters &^ agent.Wide
	}
	numbers := slices.DeleteFunc(countedPorts(end), func(n uint8) bool { return !c.Scope.Has(&end.Node.Ports[n]) })
	if len(numbers) > 1 && agent.AllPortSelect() && !c.readsEveryPort() {
		sums, err := c.PMA.Read(ctx, agent, AllPorts, want)
		if errors.Is(err, umad.ErrTimeout) {
			return err
		}
		if err == nil && !c.isFaulty(&sums) {
			c.record(len(numbers))
			return nil
		}
	}
	readings := make([]Reading, len(numbers))
	for i, number := range numbers {
		readings[i].Port = &end.Node.Ports[number]
	}
	c.PMA.readPorts(ctx, agent, readings, want, parallel.GMPsPerNode)
	for _, r := range readings {
		r = c.sinceBaseline(r)
		switch {
		case r.Err != nil:
			err = cmp.Or(err, r.Err)
		case c.isFaulty(&r.Counters) || r.Fell != 0:
			c.record(1, r)
		default:
			c.record(1)
		}
	}
	return err
}

func (c *Check) isFaulty(counters *Counters) bool {
	return c.Thresholds.Exceeded(counters) != 0 || c.Saturated && c.Thresholds.saturated(counters) != 0
}

func (c *Check) record(checked int, faulty ...Reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checked += checked
	c.faulty = append(c.faulty, faulty...)
}

// Result returns the faulty ports in order, and how many ports were checked.
func (c *Check) Result(namer fabric.Namer) (faulty []Reading, checked int) {
	slices.SortFunc(c.faulty, func(a, b Reading) int {
		return cmp.Or(namer.Compare(a.Port, b.Port), cmp.Compare(a.Port.EndPort().LID, b.Port.EndPort().LID))
	})
	return c.faulty, c.checked
}

// wireErrors are the counters that point at a cable or a port. The others also
// rise when a host reboots or the fabric is congested.
const wireErrors = 1<<SymbolErrorCounter | 1<<LinkErrorRecoveryCounter | 1<<PortRcvErrors |
	1<<LocalLinkIntegrityErrors | 1<<ExcessiveBufferOverrunErrors

// Findings describes the faulty ports for [fabric.Result.Findings].
func (c *Check) Findings(namer fabric.Namer) (findings []fabric.Finding) {
	faulty, _ := c.Result(namer)
	for _, r := range faulty {
		f := fabric.Finding{Severity: fabric.Minor, Port: r.Port}
		f.Command = fmt.Sprintf("counters %d %d", r.Port.EndPort().LID, r.Port.Number)
		if r.Fell != 0 {
			findings = append(findings, resetFinding(&r, f, namer))
		}
		if saturated := c.Thresholds.saturated(&r.Counters); saturated != 0 {
			f.Kind = "saturated"
			f.Summary = namer.Port(r.Port) + " has saturated counters"
			f.Evidence = fabric.List(saturated.Names(), strings.Clone) +
				" stopped at the maximum, and will count no more until reset"
			findings = append(findings, f)
		}
		exceeded := c.Thresholds.Exceeded(&r.Counters)
		if exceeded == 0 {
			continue
		}
		if exceeded&wireErrors != 0 {
			f.Severity = fabric.Warning
		}
		var counts []string
		for counter := range exceeded.All() {
			counts = append(counts, fmt.Sprintf("%s %d", counter, r.Values[counter]))
			f.Weight += float64(r.Values[counter])
		}
		f.Kind = "error-counters"
		f.Summary = namer.Port(r.Port) + " has counted errors"
		f.Evidence = strings.Join(counts, ", ")
		if c.Since != nil {
			f.Evidence += " since the baseline"
		}
		if r.Port.Peer != nil {
			f.Evidence += "; its cable leads to " + namer.Port(r.Port.Peer)
		}
		findings = append(findings, f)
	}
	return findings
}
