// Package load works out what a fabric's forwarding tables do with the traffic between its hosts: how long the routes
// are, how many share each link, and whether a leaf uses its uplinks evenly. It works by destination, never by pair,
// so its time grows with hosts times switches.
package load

import (
	"slices"

	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Hosts returns the cabled ports of the adapters and routers for which keep is true. Those that can carry no traffic,
// having no LID or no Active link, are idle. A port with planes is one host, for which its first stands.
func Hosts(s *model.State, keep func(*topology.Port) bool) (hosts, idle []*topology.Port) {
	for _, n := range s.Nodes {
		if n.Type == topology.Switch {
			continue
		}
		for p := range n.Cabled() {
			switch {
			case !keep(p):
			case p.LID.IsUnicast() && mayCarry(s, p) && mayCarry(s, p.Peer):
				hosts = append(hosts, p)
			default:
				idle = append(idle, p)
			}
		}
	}
	return topology.WithoutFurtherPlanes(hosts), idle
}

// Senders returns the hosts' ports, with every plane that can carry traffic.
func Senders(s *model.State, hosts []*topology.Port) (senders []*topology.Port) {
	for _, host := range hosts {
		senders = append(senders, host)
		for _, plane := range host.Planes() {
			if plane != host && plane.Peer != nil && mayCarry(s, plane) && mayCarry(s, plane.Peer) {
				senders = append(senders, plane)
			}
		}
	}
	return senders
}

// mayCarry is false of a port that is known not to be Active.
func mayCarry(s *model.State, p *topology.Port) bool {
	info := s.Info(p)
	return !info.Known() || info.State() == umad.PortActive
}

// newGraph gives each switch the hosts in question, in their order.
func newGraph(s *model.State, hosts []*topology.Port) *model.SwitchGraph {
	g := model.NewSwitchGraph(s, func(p *topology.Port) bool {
		return p.Number == 0 || mayCarry(s, p) && (p.Peer == nil || mayCarry(s, p.Peer))
	})
	for _, v := range g.Switches {
		v.Hosts = nil
	}
	for _, host := range hosts {
		if v := g.Of[host.Peer.Node]; v != nil {
			v.Hosts = append(v.Hosts, host)
		}
	}
	return g
}

// distancesFrom returns, by index, how many cables each switch is from one, or -1.
func distancesFrom(g *model.SwitchGraph, from *model.Switch) []int16 {
	distances := slices.Repeat([]int16{-1}, len(g.Switches))
	distances[from.Index] = 0
	for queue := []*model.Switch{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].Next {
			if next != nil && distances[next.Index] < 0 {
				distances[next.Index] = distances[queue[0].Index] + 1
				queue = append(queue, next)
			}
		}
	}
	return distances
}
