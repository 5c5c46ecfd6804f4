// Package fabric looks at a whole live fabric by SMPs: it discovers the nodes and
// cables by directed route, reads their tables, and finds what is wrong. Anything
// about counters belongs in package counters, and a query to one node in package query.
package fabric

import (
	"iter"
	"slices"
	"sync/atomic"

	"madsh/decode"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Result is what a discovery found. Its nodes are in the order of their GUIDs.
type Result struct {
	*model.State
	// Problems say what is missing or cannot be trusted.
	Problems []Problem

	// Managers are set if the plan asked for them, masters first.
	Managers []Manager
	// Unroutable is from [AskEverything], in the order of the LIDs.
	Unroutable []Unroutable
	// VirtualUnread are the end ports that may have virtual ports which are not known.
	VirtualUnread []*topology.Port

	nodes       map[*topology.Node]*node
	groupsTried bool
}

// node is a node with how discovery reaches it, and how far it has been read.
type node struct {
	*topology.Node
	facts *model.Node
	ports []port // indexed as Ports is
	// parent is the switch through which the route comes, or nil.
	parent *node
	route  decode.Route
	// oldRoute is the one that was given up for losing SMPs, if any.
	oldRoute decode.Route
	// askedBlocks are those of its forwarding table that [Plan.Forwarding] has asked for.
	askedBlocks []uint32
	// failure is why something of the node has not been read.
	failure error
	// hardwareErr is why some of its registers have not been read.
	hardwareErr error
	// agent is nil until the node has been asked for a register.
	agent *hardware.Agent
	// losses counts the SMPs to or through the node that needed another try.
	losses atomic.Int32
	// routeReads stops the route guard from asking a silent switch for block after block.
	routeReads parallel.Breaker
	// queued means that the node waits to be read, and retried that it has had its second try.
	queued, retried bool
}

type port struct {
	// route enters an adapter by this port, once reached is set.
	route                                 decode.Route
	reached, probed, reprobed, vendorRead bool
	// isListed says that a problem names the end port as not read in full.
	isListed bool
	// unroutable is why an end port must not be asked by its LID.
	unroutable error
}

// learn keeps a copy of an attribute that is not a table.
func (n *node) learn(attr decode.AttrID, port uint8, view decode.View) {
	n.facts.Learn(model.SMPKey(attr, port, 0), factOf(view))
}

func factOf(view decode.View) model.Fact { return model.Fact{Data: slices.Clone(view.Bytes())} }

// data returns an attribute that is not a table, or nil if it has not been read.
func (n *node) data(attr decode.AttrID, port uint8) []byte {
	return n.facts.Fact(model.SMPKey(attr, port, 0)).Data
}

// Route returns the directed route for SMPs about a port.
func (f *Result) Route(p *topology.Port) query.Dest { return f.nodes[p.Node].dest(p.Number) }

func (n *node) dest(number uint8) query.Dest {
	if n.Type != topology.Switch && n.ports[number].reached {
		return query.Dest{Route: n.ports[number].route, Node: n.GUID}
	}
	return query.Dest{Route: n.route, Node: n.GUID}
}

// EndPorts yields the ports that can have a LID: each switch's port 0, and the
// ports by which other nodes were reached.
func (f *Result) EndPorts() iter.Seq[*topology.Port] {
	return func(yield func(*topology.Port) bool) {
		for _, n := range f.Nodes {
			for i, p := range f.nodes[n].ports {
				if (p.reached || i == 0 && n.Type == topology.Switch) && !yield(&n.Ports[i]) {
					return
				}
			}
		}
	}
}

// IsActive reports whether packets other than SMPs can reach an end port. A
// switch's port 0 need not keep a state, so its other ports decide.
func (f *Result) IsActive(end *topology.Port) bool {
	if end.Node.Type != topology.Switch {
		return f.Info(end).State() == umad.PortActive
	}
	isUp := false
	for i := range end.Node.NumPorts() {
		info := f.Info(&end.Node.Ports[i+1])
		if info.State() == umad.PortActive {
			return true
		}
		isUp = isUp || info.IsUp()
	}
	return !isUp
}

// Targets lists the end ports as a resolver wants them, each with its route.
func (f *Result) Targets() []query.EndPort {
	var targets []query.EndPort
	for p := range f.EndPorts() {
		targets = append(targets, query.EndPort{
			Dest: f.Route(p), GUID: p.GUID, Number: p.Number, Description: p.Node.Description, Virtual: p.Virtual,
		})
	}
	return targets
}
