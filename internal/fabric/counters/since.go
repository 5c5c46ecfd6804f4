package counters

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/model/topology"
)

// Doubts counts the ports of which a check against a baseline cannot say just what is new.
type Doubts struct {
	// Unsaved ports have a counter that the baseline lacks, all of whose count is taken to be new.
	Unsaved int
	// Stuck ports have a counter that was saturated already, and so shows nothing new.
	Stuck int
}

// sinceBaseline keeps a reading if it may be saved, and returns it with only what is new.
// A counter that was reset gives what it has counted since.
func (c *Check) sinceBaseline(r Reading) Reading {
	if r.Err != nil || !c.readsEveryPort() {
		return r
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.samples = append(c.samples, newSample(r))
	if c.Since == nil {
		return r
	}
	before := cmp.Or(c.Since.ledger.accounts[IDOf(r.Port)], &account{})
	change := difference(&before.Reading, &r)
	watched := c.Thresholds.Watched()
	var stuck CounterSet
	for counter := range change.Has.All() {
		r.Values[counter] = change.Values[counter]
		if r.Saturated.Has(counter) && change.Values[counter] == 0 {
			stuck |= counter.Set()
		}
	}
	r.Saturated &^= stuck
	r.Fell = change.Fell & watched
	if r.Has&watched&^change.Has != 0 {
		c.Doubts.Unsaved++
	}
	if stuck&watched != 0 {
		c.Doubts.Stuck++
	}
	return r
}

// readsEveryPort is true if a switch's sums will not do: they hide a reset, and cannot be saved.
func (c *Check) readsEveryPort() bool { return c.KeepsSamples || c.Since != nil }

// Samples returns every port's counters as they were read, for a check that KeepsSamples or has a baseline.
func (c *Check) Samples() []Sample { return c.samples }

func resetFinding(r *Reading, f fabric.Finding, namer fabric.Namer) fabric.Finding {
	f.Kind = "error-counters"
	f.Summary = namer.Port(r.Port) + " has had its counters reset"
	f.Evidence = strings.Join(r.Fell.Names(), ", ") + " fell since the baseline, so errors may have been missed"
	return f
}

// findingLine is what makes a finding the same as one of an earlier run.
type findingLine struct {
	Kind    string `json:"kind"`
	GUID    string `json:"guid,omitempty"`
	Port    uint8  `json:"port,omitempty"`
	Summary string `json:"summary"`
}

func (l *ledger) readFinding(text string) error {
	var line findingLine
	if err := json.Unmarshal([]byte(text), &line); err != nil {
		return err
	}
	if line.Kind == "" || line.Summary == "" {
		return errors.New("a finding lacks its kind or its summary")
	}
	l.findings = append(l.findings, line)
	return nil
}

func lineOf(kind, summary string, p *topology.Port) findingLine {
	line := findingLine{Kind: kind, Summary: summary}
	if p != nil {
		line.GUID = IDOf(p).GUID.String()
		line.Port = p.Number
	}
	return line
}

// setFindings leaves out those about counters, which are judged by their values.
func (l *ledger) setFindings(findings []fabric.Finding) {
	l.hasFindings = true
	l.findings = nil
	for _, f := range findings {
		if f.Kind != "error-counters" && f.Kind != "saturated" {
			l.findings = append(l.findings, lineOf(f.Kind, f.Summary, f.Port))
		}
	}
}

// SaveFindings replaces the findings that a baseline holds.
func SaveFindings(ctx context.Context, path string, findings []fabric.Finding, waiting func()) error {
	return edit(ctx, path, baselineFormat, waiting, func(l *ledger) error {
		l.setFindings(findings)
		return l.save(path)
	})
}

// NewBaseline makes a baseline of what was read from a snapshot.
func NewBaseline(path string, samples []Sample, findings []fabric.Finding) *Baseline {
	l := newLedger(baselineFormat)
	for i := range samples {
		l.account(IDOf(samples[i].Port)).merge(&samples[i].Reading)
	}
	l.setFindings(findings)
	return &Baseline{path, l}
}

// HasFindings reports whether the baseline says what doctor found, even if that was nothing.
func (b *Baseline) HasFindings() bool { return b.ledger.hasFindings }

// NewFindings returns the findings that the baseline lacks.
func (b *Baseline) NewFindings(findings []fabric.Finding) []fabric.Finding {
	known := map[findingLine]bool{}
	for _, line := range b.ledger.findings {
		line.Summary = topology.WithoutLabels(line.Summary)
		known[line] = true
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f fabric.Finding) bool {
		return known[lineOf(f.Kind, topology.WithoutLabels(f.Summary), f.Port)]
	})
}
