// Package fabric looks at a whole live fabric by SMPs: it discovers the nodes and
// cables by directed route, reads their tables, and finds what is wrong. Anything
// about counters belongs in package counters, and a query to one node in package query.
package fabric

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model/names"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Result is what a discovery found. Its nodes are in the order of their GUIDs.
type Result struct {
	*topology.Fabric
	// Problems say what is missing or cannot be trusted.
	Problems []Problem

	// Managers are set if the plan asked for them, masters first.
	Managers []Manager
	// Unroutable is from [AskEverything], in the order of the LIDs.
	Unroutable []Unroutable

	nodes map[*topology.Node]*node
}

// node is what discovery knows of a node beyond the topology.
type node struct {
	*topology.Node
	ports []port // indexed as Ports is
	// parent is the switch through which the route comes, or nil.
	parent *node
	route  decode.Route
	// oldRoute is the one that was given up for losing SMPs, if any.
	oldRoute   decode.Route
	switchInfo []byte
	forwarding forwardingTable
	described  bool
	// failure is why something of the node has not been read.
	failure error
	// losses counts the SMPs to or through the node that needed another try.
	losses atomic.Int32
	// routeReads stops the route guard from asking a silent switch for block after block.
	routeReads parallel.Breaker
	// queued means that the node waits to be read, and retried that it has had its second try.
	queued, retried bool
}

type port struct {
	info PortInfo
	// route enters an adapter by this port, once reached is set.
	route                                 decode.Route
	reached, probed, reprobed, vendorRead bool
	// unroutable is why an end port must not be asked by its LID.
	unroutable error
}

// Info returns a port's PortInfo. Every port of a switch has one, and of other
// nodes the ports that are cabled to this fabric.
func (f *Result) Info(p *topology.Port) *PortInfo { return &f.nodes[p.Node].ports[p.Number].info }

// SwitchInfo returns a switch's SwitchInfo, whose view is empty if it was not read.
func (f *Result) SwitchInfo(n *topology.Node) decode.View {
	return smp.SwitchInfo().Over(f.nodes[n].switchInfo)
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

// isActive reports whether packets other than SMPs can reach an end port. A
// switch's port 0 need not keep a state, so its other ports decide.
func (f *Result) isActive(end *topology.Port) bool {
	if end.Node.Type != topology.Switch {
		return f.Info(end).State() == umad.PortActive
	}
	outer := f.nodes[end.Node].ports[1:]
	return slices.ContainsFunc(outer, func(p port) bool { return p.info.State() == umad.PortActive }) ||
		!slices.ContainsFunc(outer, func(p port) bool { return p.info.IsUp() })
}

// Targets lists the end ports as a resolver wants them, each with its route.
func (f *Result) Targets() []query.EndPort {
	var targets []query.EndPort
	for p := range f.EndPorts() {
		targets = append(targets, query.EndPort{
			Dest: f.Route(p), GUID: p.GUID, Number: p.Number, Description: p.Node.Description,
		})
	}
	return targets
}

// Teach adds the name of every node, port and LID to a directory.
func (f *Result) Teach(directory *names.Directory) {
	for p := range f.EndPorts() {
		if f.nodes[p.Node].described {
			directory.AddNode(p.Node.GUID, p.Node.Description)
		}
		directory.AddPort(p.Node.GUID, p.GUID, p.LID, p.LMC)
	}
}

// finish puts the nodes in order, and gives each cable the link that its ends report.
func (f *Result) finish() {
	slices.SortStableFunc(f.Nodes, func(a, b *topology.Node) int { return cmp.Compare(a.GUID, b.GUID) })
	for _, n := range f.Nodes {
		for p := range n.Cabled() {
			own := f.Info(p).Link()
			other := f.Info(p.Peer).Link()
			p.Link = topology.Link{Width: cmp.Or(own.Width, other.Width), Speed: cmp.Or(own.Speed, other.Speed)}
		}
	}
}
