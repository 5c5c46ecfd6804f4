package fabric

import (
	"slices"

	"madsh/internal/model/topology"
)

// Scope is the ports that a check is narrowed to. A nil Scope has every port. An end port
// whose agent only answers for others in the scope is there as false.
type Scope map[*topology.Port]bool

// ScopeOf returns some nodes' ports and the far ends of their cables, where a cable's faults show as often.
func ScopeOf(nodes []*topology.Node) Scope {
	var ports []*topology.Port
	for _, n := range nodes {
		ports = append(ports, n.AllPorts()...)
		for p := range n.Cabled() {
			ports = append(ports, p.Peer)
		}
	}
	return ScopeOfPorts(ports)
}

// ScopeOfPorts returns just some ports.
func ScopeOfPorts(ports []*topology.Port) Scope {
	s := Scope{}
	for _, p := range ports {
		s[p] = true
		if agent := p.EndPort(); !s[agent] {
			s[agent] = false
		}
	}
	return s
}

// Has reports whether a port is in the scope.
func (s Scope) Has(p *topology.Port) bool { return s == nil || s[p] }

func (s Scope) needs(p *topology.Port) bool {
	_, isThere := s[p]
	return s == nil || isThere
}

// Problems returns those that touch the scope or the fabric as a whole, and every silent node, since it
// may be one that a host's name or a pattern was meant to find.
func (s Scope) Problems(all []Problem) []Problem {
	return slices.DeleteFunc(slices.Clone(all), func(p Problem) bool {
		isOfAll := len(p.Ports) == 0 || p.Kind == Isolated || p.Kind == TooLarge || p.Kind == Silent
		return !isOfAll && !slices.ContainsFunc(p.Ports, s.needs)
	})
}

// Findings returns those in the scope, and those that can harm a node wherever they are.
func (s Scope) Findings(all []Finding) []Finding {
	ofOneLink := []string{
		"lossy", "not-active", "no-lid", "mtu-mismatch", "vl-mismatch", "slow-link", "error-counters", "saturated",
	}
	return slices.DeleteFunc(slices.Clone(all), func(f Finding) bool {
		return f.Port != nil && !s.needs(f.Port) && slices.Contains(ofOneLink, f.Kind)
	})
}
