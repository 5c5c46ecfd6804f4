// Package topology models a fabric's nodes and cables, and reads and writes
// the files that describe them: the output of ibnetdiscover and iblinkinfo,
// OpenSM's subnet.lst, ibsim's net format and node name maps.
package topology

import (
	"iter"
	"slices"
	"strconv"

	"madsh/decode"
)

// Fabric is a set of nodes and the cables between their ports.
type Fabric struct {
	Nodes []*Node
	// Origin is the port from which the fabric was discovered.
	Origin *Port
	// Notices say what a file held that was not understood.
	Notices []string
	// Incomplete says that the file was written by a discovery that met problems.
	Incomplete bool
	// NoLMCs and NoNodeGUIDs say what the file's format lacks. A port's GUID then stands in for its node's.
	// See [Fabric.Borrow].
	NoLMCs, NoNodeGUIDs bool
}

// NodeType is coded as in NodeInfo.
type NodeType uint8

// The types of node.
const (
	Adapter NodeType = iota + 1
	Switch
	Router
)

func (t NodeType) String() string {
	if t < Adapter || t > Router {
		return "node type " + strconv.Itoa(int(t))
	}
	return [...]string{"adapter", "switch", "router"}[t-Adapter]
}

// Node is an adapter, a switch or a router.
type Node struct {
	GUID, SystemGUID decode.GUID
	// Description holds whatever bytes the node chose: escape it for output.
	Description   string
	VendorID      uint32
	DeviceID      uint16
	Type          NodeType
	EnhancedPort0 bool
	// Ports is indexed by port number. Only a switch uses port 0.
	Ports []Port
	// HasRunXDR is for a capture, whose ports have no Link until it has been read to the end.
	HasRunXDR bool
}

// Port is one port of a node. A switch's GUID, LID and LMC are those of its
// port 0 alone: see [Port.EndPort].
type Port struct {
	Node *Node
	// Peer is the other end of the cable, or nil.
	Peer *Port
	GUID decode.GUID
	// LID is zero until a subnet manager gives one.
	LID    decode.LID
	LMC    uint8
	Number uint8
	Link
	// Label is what a switch's front panel calls the port, or "". It ends in a question mark unless IsLabelSure.
	// WrongGuess is such a label that the sure one contradicts. Like Virtual, they are not in topology files.
	Label, WrongGuess string
	IsLabelSure       bool
	Virtual           []VirtualPort
}

// Add makes a node with ports numbered from 1, none of them cabled.
func (f *Fabric) Add(kind NodeType, guid decode.GUID, description string, ports uint8) *Node {
	n := &Node{Type: kind, GUID: guid, SystemGUID: guid, Description: description, Ports: make([]Port, int(ports)+1)}
	for i := range n.Ports {
		n.Ports[i] = Port{Node: n, Number: uint8(i)}
	}
	if kind == Switch {
		n.Ports[0].GUID = guid
	}
	f.Nodes = append(f.Nodes, n)
	return n
}

// Connect cables two ports together.
func Connect(a, b *Port, link Link) {
	a.Peer = b
	b.Peer = a
	a.Link = link
	b.Link = link
}

// Count returns the number of nodes of one type.
func (f *Fabric) Count(kind NodeType) int {
	count := 0
	for _, n := range f.Nodes {
		if n.Type == kind {
			count++
		}
	}
	return count
}

// Switches returns the switches, in the fabric's order.
func (f *Fabric) Switches() []*Node {
	return slices.DeleteFunc(slices.Clone(f.Nodes), func(n *Node) bool { return n.Type != Switch })
}

// PortsByGUID returns the ports whose GUIDs are known. Of several with one GUID, it has the last.
func (f *Fabric) PortsByGUID() map[decode.GUID]*Port {
	ports := map[decode.GUID]*Port{}
	for _, n := range f.Nodes {
		for i := range n.Ports {
			ports[n.Ports[i].GUID] = &n.Ports[i]
		}
	}
	delete(ports, 0)
	return ports
}

// Cables yields one end of each cable: a switch's if it has one, and otherwise
// the end that comes first in the fabric.
func (f *Fabric) Cables() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		done := make(map[*Node]bool, len(f.Nodes))
		for _, switches := range []bool{true, false} {
			for _, n := range f.Nodes {
				if (n.Type == Switch) != switches {
					continue
				}
				for p := range n.Cabled() {
					seen := done[p.Peer.Node] || p.Peer.Node == n && p.Peer.Number < p.Number
					if !seen && !yield(p) {
						return
					}
				}
				done[n] = true
			}
		}
	}
}

// NumPorts counts the node's ports, leaving out a switch's port 0.
func (n *Node) NumPorts() uint8 { return uint8(len(n.Ports) - 1) }

// Port returns a port by its number, or nil if the node has no such port.
func (n *Node) Port(number int) *Port {
	if number < 0 || number >= len(n.Ports) || number == 0 && n.Type != Switch {
		return nil
	}
	return &n.Ports[number]
}

// AllPorts lists the node's ports by number, from 0.
func (n *Node) AllPorts() []*Port {
	ports := make([]*Port, len(n.Ports))
	for number := range ports {
		ports[number] = &n.Ports[number]
	}
	return ports
}

// Cabled yields the ports that have a peer, in order.
func (n *Node) Cabled() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for i := range n.Ports {
			if n.Ports[i].Peer != nil && !yield(&n.Ports[i]) {
				return
			}
		}
	}
}

// EndPort returns the port that holds this one's address: port 0 on a switch,
// and elsewhere the port itself.
func (p *Port) EndPort() *Port {
	if p.Node.Type == Switch {
		return &p.Node.Ports[0]
	}
	return p
}

// HasLID reports whether a LID is in the range that the port's LID and LMC give it.
func (p *Port) HasLID(lid decode.LID) bool {
	return p.LID != 0 && lid >= p.LID && int(lid) < int(p.LID)+1<<p.LMC
}

// LIDs yields that range.
func (p *Port) LIDs() iter.Seq[decode.LID] {
	return func(yield func(decode.LID) bool) {
		for lid := p.LID; lid.IsUnicast() && p.HasLID(lid) && yield(lid); {
			lid++
		}
	}
}

// IsAggregationNode is true for the adapters inside a switch, which talk only along their own trees.
func (n *Node) IsAggregationNode() bool {
	const aggregationNode = 0xcf09
	return n.Type == Adapter && n.DeviceID == aggregationNode
}

// IsHost reports whether an end port has a LID, and is neither a switch's nor an aggregation node's.
func (p *Port) IsHost() bool {
	return p.Node.Type != Switch && !p.Node.IsAggregationNode() && p.LID != 0
}

// HasCage is false of the port that leads to a switch's own aggregation node, since that link has no cable.
func (p *Port) HasCage() bool { return p.Peer == nil || !p.Peer.Node.IsAggregationNode() }
