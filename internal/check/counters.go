package check

import (
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/model/topology"
)

var errorCounters = Check{
	Name: "error counters",
	Kinds: []Kind{
		{"error-counters", "warning or minor", "a counter is above its threshold. It is minor if a reboot or " +
			"congestion also increases that counter. PortXmitWait is checked only if you give it a threshold"},
		{"saturated", "minor", "a counter has stopped at its maximum, and the port has no wider one"},
	},
	Lacks: (*Pass).lacksLIDs,
	Run:   (*Pass).checkCounters,
}

func (p *Pass) checkCounters() {
	if p.Counters != nil {
		for _, f := range p.Counters(p.Namer) {
			p.Report(f)
		}
	}
	var unasked, unrecorded []*topology.Port
	for _, problem := range p.Problems {
		switch {
		case problem.Kind != fabric.Uncounted:
		case problem.IsUnrecorded():
			unrecorded = append(unrecorded, problem.Ports...)
		case problem.WasNotAsked():
			unasked = append(unasked, problem.Ports...)
		}
	}
	ends := len(slices.Collect(p.EndPorts()))
	lacks := func(ports []*topology.Port, why string) {
		switch {
		case len(ports) >= ends:
			p.cannotJudge(why)
		case len(ports) > 0:
			p.NotChecked("the counters of "+fabric.List(ports, p.End), why)
		}
	}
	lacks(unrecorded, "not recorded")
	lacks(unasked, "they cannot be reached by LID")
}
