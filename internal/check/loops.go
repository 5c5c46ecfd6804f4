package check

import (
	"madsh/internal/fabric"
	"madsh/internal/model/credit"
	"madsh/internal/model/topology"
)

var creditLoops = Check{
	Name: "credit loops",
	Kinds: []Kind{
		{"credit-loop", "critical; warning if it needs multicast or adaptive routing; " +
			"minor if only possible, or by aggregation nodes",
			"routes between hosts make a cycle of links that wait for one another's buffers, and can deadlock"},
	},
	Needs: fabric.Tables{Groups: true},
	Lacks: (*Pass).lacksRoutes,
	Run:   (*Pass).checkCreditLoops,
}

func (p *Pass) checkCreditLoops() {
	p.readTrees()
	verdict := p.CreditLoops(p.Context, p.Client, p.Progress)
	if verdict.Outcome != credit.None {
		// Labels come first, since a second run of this check would ask the SA again.
		var ports []*topology.Port
		for _, turn := range verdict.Turns {
			ports = append(ports, turn.Out)
		}
		p.readLabels(ports)
		p.Report(p.CreditLoop(verdict))
	}
	p.LoopsNotChecked(verdict, p.NotChecked)
}
