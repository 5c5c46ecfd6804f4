package check

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// target returns a port's route as commands take it.
func (p *Pass) target(port *topology.Port) string { return target(p.Route(port).Route) }

// target formats a route as commands take it.
func target(route decode.Route) string {
	if len(route) == 0 {
		return "dr:0"
	}
	return route.String()
}

func (p *Pass) showPort(port *topology.Port) string {
	return fmt.Sprintf("smp get PortInfo %s port=%d", p.target(port), port.Number)
}

// location says where a port is, for when its name or address may mislead.
func (p *Pass) location(port *topology.Port) string {
	if port.Peer != nil {
		return p.Node(port.Node) + " on " + p.Port(port.Peer)
	}
	return p.Node(port.Node) + " at route " + p.Route(port).Route.String()
}
