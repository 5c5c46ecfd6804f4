package check

import (
	"fmt"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/model/topology"
)

var answers = Check{
	Name: "nodes that do not answer",
	Kinds: []Kind{
		{"local-down", "critical", "the local port has no link, so nothing else could be checked"},
		{"unreachable", "critical", "a link is up, but the node at its far end does not answer"},
		{"lossy", "critical", "a node, or the cable into it, loses SMPs that are sent one at a time"},
		{"incomplete", "warning", "part of a node, or its counters, could not be read"},
	},
	Run: (*Pass).checkProblems,
}

func (p *Pass) checkProblems() {
	unrecorded := map[fabric.ProblemKind][]*topology.Port{}
	for _, problem := range p.Problems {
		if problem.Kind == fabric.NoRecords {
			p.NotChecked("the SA's "+problem.Records, problem.Err.Error())
			continue
		}
		if problem.IsKeyRefused() {
			continue
		}
		if problem.IsUnrecorded() {
			unrecorded[problem.Kind] = append(unrecorded[problem.Kind], problem.Ports...)
			continue
		}
		f := fabric.Finding{
			Severity: fabric.Critical, Kind: "unreachable", Command: "smp get NodeInfo " + target(problem.Route),
		}
		f.Summary, f.Evidence = problem.Describe(p.Namer)
		if len(problem.Ports) > 0 {
			f.Port = problem.Ports[0]
		}
		switch problem.Kind {
		case fabric.Lossy:
			f.Kind = "lossy"
		case fabric.Isolated:
			f.Kind = "local-down"
			f.Command = "ports"
		case fabric.Twins:
			f.Kind = "duplicate-guid"
		case fabric.Unread, fabric.Untested:
			f.Severity = fabric.Warning
			f.Kind = "incomplete"
		case fabric.TooLarge:
			f.Kind = "incomplete"
			f.Command = "discover"
		case fabric.Uncounted:
			if problem.WasNotAsked() {
				continue // the reason is a finding already
			}
			f.Severity = fabric.Warning
			f.Kind = "incomplete"
			f.Command = fmt.Sprintf("counters %d", f.Port.LID)
		}
		p.Report(f)
	}
	if ports := slices.Compact(unrecorded[fabric.Silent]); len(ports) > 0 {
		p.NotChecked("what is cabled to "+fabric.List(ports, p.Port), "not recorded")
	}
	if ports := slices.Compact(unrecorded[fabric.Unread]); len(ports) > 0 {
		p.NotChecked("some attributes or tables of "+fabric.List(ports, p.End), "not recorded")
	}
}
