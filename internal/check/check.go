// Package check is the table of doctor's checks. A check is a function of the fabric model, so it runs alike on a
// live fabric, a snapshot and a subnet manager's capture. It reports findings, and what it could not judge.
//
// An algorithm that a command also uses belongs under internal/model, and the sending of MADs under internal/fabric.
package check

import (
	"cmp"
	"context"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Check is one row of the table.
type Check struct {
	// Name is what a verdict says was checked.
	Name  string
	Kinds []Kind
	// Needs are read before Run is called.
	Needs fabric.Tables
	// Lacks, if set, says why there is nothing at all to judge, or returns "".
	Lacks func(*Pass) string
	Run   func(*Pass)
}

// Kind is a kind of finding, with its words for the manual.
type Kind struct{ Name, Severity, Means string }

// Gap is something that was not checked, or only in part.
type Gap struct{ What, Why string }

// Verdict is the findings, worst first, with what they rest on.
type Verdict struct {
	Findings   []fabric.Finding
	Checked    []string
	NotChecked []Gap
}

// Pass is one run of the checks over a fabric that was surveyed by [fabric.Checkup].
type Pass struct {
	*fabric.Result
	fabric.Namer
	Context  context.Context
	Client   *umad.Client
	Progress fabric.Progress
	// Counters, if set, returns the findings about the counters that the survey read.
	Counters func(fabric.Namer) []fabric.Finding
	// Skip has the kinds that are not wanted. A check whose kinds are all skipped reads nothing.
	Skip []string
	// AllQoS reads the QoS tables of every route, however many there are.
	AllQoS bool
	// Scope narrows the reading of registers.
	Scope fabric.Scope

	running *Check
	verdict Verdict
}

// Node returns a node's name. Its facts are p.Result.Node(n).
func (p *Pass) Node(n *topology.Node) string { return p.Namer.Node(n) }

// Wants reports whether a kind of finding is wanted.
func (p *Pass) Wants(kind string) bool { return !slices.Contains(p.Skip, kind) }

// Report adds a finding.
func (p *Pass) Report(f fabric.Finding) {
	if p.Wants(f.Kind) {
		p.verdict.Findings = append(p.verdict.Findings, f)
	}
}

// NotChecked says what could not be judged.
func (p *Pass) NotChecked(what, why string) {
	if gap := (Gap{what, why}); !slices.Contains(p.verdict.NotChecked, gap) {
		p.verdict.NotChecked = append(p.verdict.NotChecked, gap)
	}
}

// cannotJudge says why the running check has nothing at all to judge.
func (p *Pass) cannotJudge(why string) { p.NotChecked(p.running.Name, why) }

// Read adds tables to the model.
func (p *Pass) Read(tables fabric.Tables) { p.Result.Read(p.Context, p.Client, tables, p.Progress) }

// Run runs every check. If the context ends first, there is no verdict.
func (p *Pass) Run() (Verdict, error) {
	p.verdict = Verdict{}
	isIsolated := slices.ContainsFunc(p.Problems, func(p fabric.Problem) bool { return p.Kind == fabric.Isolated })
	if isIsolated {
		p.NotChecked("the fabric", "the local port has no link")
	} else {
		for _, c := range Table() {
			if c != &answers && c != &refusedKeys {
				p.run(c)
			}
		}
	}
	// These come last, as the others' reading may meet more nodes that do not answer.
	p.run(&answers)
	p.run(&refusedKeys)
	p.sayAdaptive()
	p.rank()
	return p.verdict, cmp.Or(p.Context.Err(), p.Client.Err())
}

func (p *Pass) run(c *Check) {
	p.running = c
	if !slices.ContainsFunc(c.Kinds, func(k Kind) bool { return p.Wants(k.Name) }) {
		p.cannotJudge("skipped")
		return
	}
	p.Read(c.Needs)
	if c.Lacks != nil {
		if why := c.Lacks(p); why != "" {
			p.cannotJudge(why)
		}
	}
	p.runWithLabels(c)
	// A check that could judge nothing says so under its own name.
	if !slices.ContainsFunc(p.verdict.NotChecked, func(gap Gap) bool { return gap.What == c.Name }) {
		p.verdict.Checked = append(p.verdict.Checked, c.Name)
	}
}

func (p *Pass) rank() {
	kinds := KindNames()
	slices.SortStableFunc(p.verdict.Findings, func(a, b fabric.Finding) int {
		order := cmp.Or(cmp.Compare(a.Severity, b.Severity),
			cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)), cmp.Compare(b.Weight, a.Weight))
		if order != 0 || a.Port == nil || b.Port == nil {
			return order
		}
		return p.Compare(a.Port, b.Port)
	})
}
