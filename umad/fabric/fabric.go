// Package fabric asks a fabric what the shell asks: which port a name means, how the nodes are cabled, and what their
// ports have counted. It works on any [umad.Client], and only reads, even if the client may write.
package fabric

import (
	"context"
	"fmt"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/umad"
)

// Fabric is what one discovery found.
type Fabric struct {
	// Nodes are in the order of their GUIDs.
	Nodes []*Node
	// Local is the client's own port.
	Local *Port
	// Problems say what could not be read or cannot be trusted. If there are any, nodes and cables may be missing.
	Problems []error
}

// Node is an adapter, a switch or a router.
type Node struct {
	GUID, SystemGUID decode.GUID
	// Description holds whatever bytes the node chose: escape it for output, or use [Node.String].
	Description string
	Type        NodeType
	VendorID    uint32
	DeviceID    uint16
	// Ports are in the order of their numbers, from 0 on a switch and from 1 elsewhere. [Node.Port] finds one.
	Ports []*Port
}

// NodeType is coded as in NodeInfo.
type NodeType uint8

// The types of node.
const (
	Adapter NodeType = iota + 1
	Switch
	Router
)

func (t NodeType) String() string { return topology.NodeType(t).String() }

// Port is one port of a node. What was not read is zero, as is all but the number of an adapter's port that has no
// link to this fabric.
type Port struct {
	Node   *Node
	Number uint8
	// GUID, LID and LMC are the port's address, which all the ports of a switch share.
	GUID decode.GUID
	LID  decode.LID
	LMC  uint8

	State umad.PortState
	// Peer is the other end of the cable. It is nil if there is no link, or if the far end did not answer.
	Peer *Port
	// Lanes and Speed are the link's, such as 4 and "EDR".
	Lanes int
	Speed string
	// Gbps is the rate by which the link is known, such as 56 for 4X FDR.
	Gbps float64
}

// Port returns a port by its number, or nil if the node has no such port.
func (n *Node) Port(number uint8) *Port {
	for _, p := range n.Ports {
		if p.Number == number {
			return p
		}
	}
	return nil
}

// String returns the node's description on one line, with control characters escaped, or else its GUID.
func (n *Node) String() string {
	return text.Printable(fabric.Namer{}.Node(&topology.Node{GUID: n.GUID, Description: n.Description}))
}

// String returns words such as "leaf-1 port 3".
func (p *Port) String() string { return fmt.Sprintf("%s port %d", p.Node, p.Number) }

// Discover finds the nodes and cables by directed route, so it needs no subnet manager. What does not answer is
// listed in [Fabric.Problems]. An error means that the local port failed, or that the context ended.
func Discover(ctx context.Context, client *umad.Client) (*Fabric, error) {
	found, err := fabric.Discover(ctx, client, nil)
	if err != nil {
		return nil, err
	}
	f, _ := copyFabric(found)
	return f, nil
}
