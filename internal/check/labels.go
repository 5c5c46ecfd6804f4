package check

import (
	"slices"
	"strings"

	"madsh/internal/model/topology"
)

// runWithLabels runs a check again if its findings named ports whose labels were not yet read. Labels cost a switch
// more Gets than all its sensors do, so they are read only where there is something to report.
func (p *Pass) runWithLabels(c *Check) {
	earlier := len(p.verdict.Findings)
	c.Run(p)
	var named []*topology.Port
	for _, f := range p.Scope.Findings(p.verdict.Findings[earlier:]) {
		if f.Port != nil && strings.Contains(f.Summary+f.Evidence, "port") {
			named = append(named, f.Port, f.Port.Peer)
		}
	}
	if p.readLabels(named) {
		p.verdict.Findings = p.verdict.Findings[:earlier]
		c.Run(p)
	}
}

// readLabels labels all the ports of some ports' switches, since a finding may name several. It reports whether that
// gave any. A pass that skips every check of registers reads none.
func (p *Pass) readLabels(named []*topology.Port) bool {
	if !slices.ContainsFunc([]string{"high-ber", "hot", "slow-fan", "mixed-firmware"}, p.Wants) {
		return false
	}
	var ports []*topology.Port
	seen := map[*topology.Node]bool{}
	for _, port := range named {
		if port == nil || seen[port.Node] {
			continue
		}
		seen[port.Node] = true
		for i := range port.Node.NumPorts() {
			if other := &port.Node.Ports[i+1]; !other.IsLabelSure {
				ports = append(ports, other)
			}
		}
	}
	p.ReadPanelLabels(p.Context, p.Client, ports, p.Progress)
	return slices.ContainsFunc(ports, func(port *topology.Port) bool { return port.IsLabelSure })
}
