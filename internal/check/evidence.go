package check

import "madsh/internal/model/topology"

// These say why a check has nothing at all to judge, or return "". With no evidence it finds nothing, and a verdict
// that listed it as checked would mislead.

func (p *Pass) lacksPortInfo() string {
	for end := range p.EndPorts() {
		if p.Info(end).Known() {
			return ""
		}
	}
	return "no port's PortInfo is known"
}

func (p *Pass) lacksLinks() string {
	for port := range p.Cables() {
		if p.Info(port).Known() && p.Info(port.Peer).Known() {
			return ""
		}
	}
	return "no link is known with the PortInfo of both its ends"
}

func (p *Pass) lacksLIDs() string {
	for end := range p.EndPorts() {
		if end.LID != 0 {
			return ""
		}
	}
	return "no port is known to have a LID"
}

func (p *Pass) lacksRoutes() string {
	if why := p.lacksLIDs(); why != "" || p.Count(topology.Switch) == 0 {
		return why
	}
	for _, n := range p.Switches() {
		table := p.Result.Node(n).Forwarding()
		for end := range p.EndPorts() {
			if _, known := table.Route(end.LID); known && end.LID != 0 && p.IsActive(end) {
				return ""
			}
		}
	}
	return "no route to an Active port is known"
}
