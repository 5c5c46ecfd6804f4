package model

import (
	"madsh/decode"
	"madsh/internal/model/topology"
)

// SwitchGraph is a fabric's switches with their tables, linked so that following a route needs no map.
type SwitchGraph struct {
	Switches []*Switch
	// Of is nil for a node that is no switch.
	Of map[*topology.Node]*Switch
}

// Switch is a vertex of a [SwitchGraph].
type Switch struct {
	*topology.Node
	// Index is its place in the graph's Switches.
	Index  int
	Table  Forwarding
	Groups *Adaptive
	// Live has the ports that can carry packets, and Next has, by port, the switch that a live one leads to.
	Live PortSet
	Next []*Switch
	// Hosts are the ports at which routes through it start: live, with a LID, and not an aggregation node's.
	Hosts []*topology.Port
}

// NewSwitchGraph is told which of a switch's ports can carry packets.
func NewSwitchGraph(s *State, isLive func(*topology.Port) bool) *SwitchGraph {
	g := &SwitchGraph{Of: map[*topology.Node]*Switch{}}
	for i, n := range s.Switches() {
		g.Of[n] = &Switch{Node: n, Index: i, Table: s.Node(n).Forwarding(), Groups: s.Node(n).Adaptive()}
		g.Switches = append(g.Switches, g.Of[n])
	}
	for _, sw := range g.Switches {
		sw.Next = make([]*Switch, len(sw.Ports))
		for i := range sw.Ports {
			p := &sw.Ports[i]
			if !isLive(p) {
				continue
			}
			sw.Live.Add(p.Number)
			switch {
			case p.Peer == nil:
			case p.Peer.IsHost():
				sw.Hosts = append(sw.Hosts, p.Peer)
			default:
				sw.Next[i] = g.Of[p.Peer.Node]
			}
		}
	}
	return g
}

// Beyond returns the switch that a port leads to, or nil.
func (sw *Switch) Beyond(port uint8) *Switch {
	if int(port) >= len(sw.Next) {
		return nil
	}
	return sw.Next[port]
}

// NextHop returns the switch to which the linear table sends a LID, or nil.
func (sw *Switch) NextHop(lid decode.LID) *Switch {
	exit, _ := sw.Table.Route(lid)
	return sw.Beyond(exit)
}
