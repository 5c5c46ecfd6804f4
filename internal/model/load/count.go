package load

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// destination is one LID of a host, which gets a share of what each other host sends.
type destination struct {
	port  *topology.Port
	lid   decode.LID
	share float64
	// planes are the senders that are this port, and so send nothing to it.
	planes []*topology.Port
}

// outcome is how a route from a switch ends.
type outcome uint8

const (
	unvisited outcome = iota
	visiting
	arrives
	broken
	unknown
)

// step is a switch's part in the routes to one destination.
type step struct {
	outcome outcome
	exit    uint8
	// hops counts the cables from here on.
	hops    int
	passing traffic
}

// group is the hosts of one switch that have one rate, and are all aggregation nodes or all not. They fare alike.
type group struct {
	at            *model.Switch
	rate          float64
	isAggregation bool
	hosts         []*topology.Port
	// sent is what each of them sends to all destinations, itself among them.
	sent traffic
}

// counter adds up a [Load].
type counter struct {
	Load
	*model.SwitchGraph
	state  *model.State
	groups []*group
	// direct are the hosts that are cabled to no switch.
	direct []*topology.Port
	// sent is by switch and port. A host's own is its group's, less what it would have sent toItself.
	sent     [][]traffic
	toItself map[*topology.Port]traffic
	sentBy   map[*topology.Port]traffic

	// steps is by switch, and order has the switches whose routes arrive, each after the one that it sends to.
	steps []step
	order []*model.Switch
}

func newCounter(s *model.State, hosts []*topology.Port) *counter {
	c := &counter{
		SwitchGraph: newGraph(s, hosts), state: s,
		toItself: map[*topology.Port]traffic{}, sentBy: map[*topology.Port]traffic{},
	}
	c.steps = make([]step, len(c.Switches))
	for _, v := range c.Switches {
		c.sent = append(c.sent, make([]traffic, len(v.Ports)))
		c.groups = append(c.groups, groupsAt(v)...)
	}
	for _, host := range hosts {
		if c.Of[host.Peer.Node] == nil {
			c.direct = append(c.direct, host)
		}
	}
	return c
}

func groupsAt(v *model.Switch) (groups []*group) {
	for _, host := range v.Hosts {
		i := slices.IndexFunc(groups, func(g *group) bool { return g.fits(host) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, &group{at: v, rate: host.DataRate(), isAggregation: host.Node.IsAggregationNode()})
		}
		groups[i].hosts = append(groups[i].hosts, host)
	}
	return groups
}

// fits reports whether a host belongs in the group.
func (g *group) fits(host *topology.Port) bool {
	return host.Peer.Node == g.at.Node && host.DataRate() == g.rate && host.Node.IsAggregationNode() == g.isAggregation
}

// add counts the routes from all hosts to one destination.
func (c *counter) add(to destination) {
	clear(c.steps)
	c.order = c.order[:0]
	rate := to.port.DataRate()
	for _, g := range c.groups {
		sources := len(g.hosts)
		for _, plane := range to.planes {
			if g.fits(plane) {
				sources--
			}
		}
		if sources == 0 {
			continue
		}
		first := c.follow(g.at, to)
		if first.outcome != arrives {
			other := slices.IndexFunc(g.hosts, func(host *topology.Port) bool { return !host.IsSamePort(to.port) })
			c.lose(first.outcome, sources, g.hosts[other], to)
			continue
		}
		one := traffic{destinations: 1, pairs: 1, offered: min(g.rate, rate) * to.share}
		g.sent.add(one)
		for _, plane := range to.planes {
			if g.fits(plane) {
				addAt(c.toItself, plane, one)
			}
		}
		first.passing.add(traffic{pairs: float64(sources), offered: one.offered * float64(sources)})
		c.arrive(first.hops+1, sources)
	}
	for _, v := range slices.Backward(c.order) {
		at := &c.steps[v.Index]
		at.passing.destinations = 1
		switch {
		case at.passing.pairs == 0: // only a broken route's other choices lead here
		case v.Groups.IsFollowed():
			c.spread(v, to)
		default:
			c.send(v, at.exit, at.passing)
		}
	}
	c.addDirect(to)
}

func (c *counter) send(v *model.Switch, exit uint8, sent traffic) {
	c.sent[v.Index][exit].add(sent)
	if next := v.Next[exit]; next != nil {
		c.steps[next.Index].passing.add(sent)
	}
}

// addDirect counts the hosts that are cabled back to back, and so reach only each other.
func (c *counter) addDirect(to destination) {
	for _, host := range c.direct {
		if to.port.IsSamePort(host.Peer) {
			addAt(c.sentBy, host, traffic{destinations: 1, pairs: 1, offered: host.DataRate() * to.share})
			c.arrive(1, 1)
		} else if !host.IsSamePort(to.port) {
			c.lose(broken, 1, host, to)
		}
	}
}

func addAt(sums map[*topology.Port]traffic, p *topology.Port, more traffic) {
	more.add(sums[p])
	sums[p] = more
}

// follow returns a switch's step towards a destination, and works out those after it that are not known yet.
func (c *counter) follow(v *model.Switch, to destination) *step {
	at := &c.steps[v.Index]
	if at.outcome != unvisited {
		return at
	}
	at.outcome = visiting
	exit, known := v.Table.Route(to.lid)
	at.exit = exit
	if !known {
		at.outcome = unknown
		return at
	}
	how, hops := c.leave(v, exit, to)
	if v.Groups.IsFollowed() {
		how, hops = c.followGroup(v, to, how, hops)
	}
	at.outcome = how
	at.hops = hops
	if at.outcome == arrives {
		c.order = append(c.order, v)
	}
	return at
}

// leave returns how a route ends that leaves a switch by a port, and how many cables it crosses.
func (c *counter) leave(v *model.Switch, exit uint8, to destination) (_ outcome, hops int) {
	next := v.Beyond(exit)
	if next == nil {
		return c.ending(v.Port(int(exit)), to), 1
	}
	rest := c.follow(next, to)
	if rest.outcome == visiting {
		return broken, 0 // a loop
	}
	return rest.outcome, rest.hops + 1
}

// ending judges a route that leaves by a port which leads to no further switch.
func (c *counter) ending(exit *topology.Port, to destination) outcome {
	switch {
	case exit == nil || exit.Number == 0:
		return broken
	case to.port.IsSamePort(exit.Peer):
		return arrives
	case exit.Peer == nil && mayCarry(c.state, exit):
		return unknown // the neighbour did not answer
	}
	return broken
}

func (c *counter) arrive(hops, pairs int) {
	for len(c.ByHops) <= hops {
		c.ByHops = append(c.ByHops, 0)
	}
	c.ByHops[hops] += pairs
}

func (c *counter) lose(how outcome, pairs int, from *topology.Port, to destination) {
	lost := &c.Broken
	if how == unknown {
		lost = &c.Unknown
	} else if from.Node.IsAggregationNode() || to.port.Node.IsAggregationNode() {
		lost = &c.Unrouted
	}
	if lost.Pairs == 0 {
		*lost = Lost{From: from, To: to.port, LID: to.lid}
	}
	lost.Pairs += pairs
}

func (c *counter) listLinks() {
	for _, v := range c.Switches {
		for p := range v.Cabled() {
			if sent := c.sent[v.Index][p.Number]; sent.pairs > 0 || v.Next[p.Number] != nil {
				c.Links = append(c.Links, sent.at(p))
			}
		}
	}
	for _, g := range c.groups {
		for _, host := range g.hosts {
			own := c.toItself[host]
			c.sentBy[host] = traffic{
				destinations: g.sent.destinations - own.destinations, pairs: g.sent.pairs - own.pairs,
				offered: g.sent.offered - own.offered,
			}
		}
		c.listHosts(g.hosts)
	}
	c.listHosts(c.direct)
}

func (c *counter) listHosts(hosts []*topology.Port) {
	for _, host := range hosts {
		if sent := c.sentBy[host]; sent.pairs > 0 {
			c.Links = append(c.Links, sent.at(host))
		}
	}
}
