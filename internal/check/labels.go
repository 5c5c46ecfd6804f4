package check

import (
	"slices"

	"madsh/internal/model/topology"
)

// runWithLabels reads labels only where a check has findings, since they cost a switch more Gets than all its sensors
// do. If that gives new labels, the check runs again to word its findings with them.
func (p *Pass) runWithLabels(c *Check) {
	earlier := p.verdict
	c.Run(p)
	var ports []*topology.Port
	for _, f := range p.Scope.Findings(p.verdict.Findings[len(earlier.Findings):]) {
		ports = append(ports, f.Port)
	}
	if p.readLabels(ports) {
		p.verdict = earlier
		c.Run(p)
	}
}

// readLabels reports whether any label is new. A pass that skips every check of registers reads none.
func (p *Pass) readLabels(ports []*topology.Port) bool {
	return slices.ContainsFunc([]string{"high-ber", "hot", "slow-fan", "mixed-firmware"}, p.Wants) &&
		p.ReadLabelsAround(p.Context, p.Client, ports, p.Progress)
}
