package credit

import (
	"cmp"
	"iter"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// graph is the channel dependency graph, without VLs.
type graph struct {
	state    *model.State
	switches []*node
	channels []*channel
	// targets are all the LIDs of all hosts, with no From.
	targets []Flow
	// trees has the multicast flows that take each turn.
	trees map[turn][]witness
	// hasGroups says that the turns of adaptive routing have been added.
	hasGroups bool
	queue     []*node
}

// node is a switch.
type node struct {
	*model.Node
	table model.Forwarding
	// exits has, by port, the channel that leaves by it, or nil.
	exits   []*channel
	entries []*channel
	hosts   []*topology.Port

	// isUnread and lacksTree say that a unicast or a multicast entry is not known.
	isUnread, lacksTree bool
	// walk is the last target whose routes passed here. Exit and arrives are for that target.
	walk    int
	exit    *channel
	arrives bool

	// groups is nil until the graph has them. The rest is for the last target of [graph.findWays]: choices are the
	// ports that it may take, and ways those that lead to a switch from which it can arrive.
	groups                            *model.Adaptive
	choices, ways                     model.PortSet
	knowsTarget, canArrive, isReached bool
}

// channel is one direction of an active link between switches.
type channel struct {
	id       int32
	port     *topology.Port
	from, to *node
	// next has the ports by which this channel's packets go on to another switch.
	next model.PortSet
}

// turn is a dependency of one channel on the next.
type turn struct{ in, out *channel }

// witness is a flow that takes a turn, with the port by which it entered the switch before.
type witness struct {
	Flow
	entry *topology.Port
	sl    uint8
	// barred has a bit for each SL that may not use the groups which lead the flow here.
	barred uint16
}

func (t turn) add() { t.in.next.Add(t.out.port.Number) }

// newGraph takes aggregation nodes for hosts if it is asked to.
func newGraph(state *model.State, withAggregation bool) *graph {
	g := &graph{state: state, trees: map[turn][]witness{}}
	nodes := map[*topology.Node]*node{}
	for _, n := range state.Switches() {
		facts := state.Node(n)
		nodes[n] = &node{Node: facts, table: facts.Forwarding(), exits: make([]*channel, len(n.Ports))}
		g.switches = append(g.switches, nodes[n])
	}
	for _, sw := range g.switches {
		for port := range sw.Cabled() {
			info := state.Info(port)
			switch peer := port.Peer; {
			case info.Known() && info.State() != umad.PortActive:
			case nodes[peer.Node] != nil:
				c := &channel{id: int32(len(g.channels)), port: port, from: sw, to: nodes[peer.Node]}
				g.channels = append(g.channels, c)
				sw.exits[port.Number] = c
				c.to.entries = append(c.to.entries, c)
			case peer.LID != 0 && (withAggregation || !peer.Node.IsAggregationNode()):
				sw.hosts = append(sw.hosts, peer)
				for lid := range peer.AllLIDs() {
					g.targets = append(g.targets, Flow{To: peer, LID: lid})
				}
			}
		}
	}
	return g
}

// addRoutes adds the turns of every unicast route. It looks at each switch once for each destination.
func (g *graph) addRoutes() {
	for i, target := range g.targets {
		for _, sw := range g.switches {
			if len(sw.hosts) > 0 {
				sw.follow(target, i+1)
			}
		}
	}
}

// follow reports whether the route from this switch arrives, and adds its turns if so.
func (n *node) follow(target Flow, walk int) bool {
	if n.walk == walk {
		return n.arrives
	}
	n.walk = walk
	n.arrives = false
	n.exit = nil
	port, known := n.table.Route(target.LID)
	switch {
	case !known:
		n.isUnread = true
	case port == model.NoRoute || int(port) >= len(n.exits):
	case n.exits[port] == nil:
		n.arrives = target.To.IsSamePort(n.Ports[port].Peer)
	default:
		n.exit = n.exits[port]
		n.arrives = n.exit.to.follow(target, walk)
		if n.arrives && n.exit.to.exit != nil {
			turn{n.exit, n.exit.to.exit}.add()
		}
	}
	return n.arrives
}

func (c *channel) carries(lid decode.LID) bool {
	port, _ := c.from.table.Route(lid)
	return port == c.port.Number && port != model.NoRoute
}

// flows yields every flow that takes a turn, unicast first.
func (g *graph) flows(t turn) iter.Seq[witness] {
	return func(yield func(witness) bool) {
		for _, target := range g.targets {
			if g.hasGroups {
				if !g.adaptiveFlows(t, target, yield) {
					return
				}
				continue
			}
			if !t.in.carries(target.LID) || !t.out.carries(target.LID) || !g.arrives(t.out.to, target) {
				continue
			}
			if !t.in.from.senders(target, nil, yield) {
				return
			}
		}
		for _, w := range g.trees[t] {
			if !yield(w) {
				return
			}
		}
	}
}

func (g *graph) arrives(n *node, target Flow) bool {
	for range g.switches {
		port, _ := n.table.Route(target.LID)
		if port == model.NoRoute || int(port) >= len(n.exits) {
			return false
		}
		if n.exits[port] == nil {
			return target.To.IsSamePort(n.Ports[port].Peer)
		}
		n = n.exits[port].to
	}
	return false
}

// senders yields the flows to a target that pass this switch, whose own route must arrive. A nil entry means that the
// flows enter the turn's first switch here.
func (n *node) senders(target Flow, entry *topology.Port, yield func(witness) bool) bool {
	for _, host := range n.hosts {
		target.From = host
		if !yield(witness{Flow: target, entry: cmp.Or(entry, host.Peer), sl: Unknown}) {
			return false
		}
	}
	for _, c := range n.entries {
		if c.carries(target.LID) && !c.from.senders(target, cmp.Or(entry, c.port.Peer), yield) {
			return false
		}
	}
	return true
}
