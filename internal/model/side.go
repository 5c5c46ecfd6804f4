package model

import "madsh/internal/model/topology"

// Side is one of the two fabrics of a [Diff].
type Side struct {
	*State
	// History is set for a capture.
	History *History
	// IsLive marks a sweep, which was asked only for what the other side has. Its Unasked ports have a link whose
	// far end is unknown, and not just silent.
	IsLive  bool
	Unasked map[*topology.Port]bool
}

// IsTopology reports whether the side is a topology file, which has all its nodes and cables but no attributes.
func (s *Side) IsTopology() bool { return s.History == nil && !s.IsLive }

// isExplored reports whether it is known what is cabled to a port, if anything. A silent peer counts as none.
func (s *Side) isExplored(p *topology.Port) bool {
	switch {
	case p.Peer != nil || s.IsTopology():
		return true
	case s.IsLive:
		return s.Info(p).Known() && !s.Unasked[p]
	}
	tracked := s.Node(p.Node).Port(p.Number)
	return tracked != nil && (tracked.PassesNothing() || tracked.isCut)
}

// isWhole reports whether the side can have no other nodes. A port with no link sees nothing of the fabric.
func (s *Side) isWhole() bool {
	hasCable := s.IsTopology()
	for _, n := range s.Nodes {
		for i := range n.NumPorts() {
			p := &n.Ports[i+1]
			hasCable = hasCable || p.Peer != nil
			if n.Type == topology.Switch && !s.isExplored(p) {
				return false
			}
		}
	}
	return hasCable
}

// Silent returns the ports of a capture that have a link, through which a probe got no answer.
func (s *Side) Silent() (ports []*topology.Port) {
	for _, n := range s.Nodes {
		for _, p := range s.Node(n).ports {
			if p != nil && p.Silent != 0 && p.Peer == nil && p.stage != down {
				ports = append(ports, p.Port)
			}
		}
	}
	return ports
}
