package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

var routes = Check{
	Name: "routes between hosts",
	Kinds: []Kind{
		{"broken-route", "critical; warning for a dead port in an adaptive routing group",
			"a forwarding table has no entry for a LID, or sends it to a dead end, to the wrong node or round a loop"},
	},
	Lacks: (*Pass).lacksRoutes,
	Run:   (*Pass).checkRoutes,
}

// routeFault is how a route ends badly.
type routeFault uint8

const (
	faultNoEntry routeFault = iota
	faultDeadEnd
	faultMisdelivered
	faultLoop
)

// breakage is one switch's fault, with all the routes that meet it.
type breakage struct {
	at    *model.Switch
	fault routeFault
}

type brokenRoutes struct {
	breakage
	destinations []destination
	// source, exit and cycle describe the first of the routes.
	source *topology.Port
	exit   uint8
	cycle  []*model.Switch
}

type destination struct {
	port *topology.Port
	lid  decode.LID
}

// routeCheck follows the forwarding tables, a destination at a time, and looks at each switch once for each.
type routeCheck struct {
	*Pass
	graph *model.SwitchGraph
	// unknown has, by index, the switches whose tables lack an entry that a route needs.
	unknown map[int]bool
	// isAdaptive follows every choice of adaptive routing, and notes only the faults that no static route meets.
	isAdaptive bool
	broken     []*brokenRoutes
	known      map[breakage]*brokenRoutes

	// The rest is about the route being followed. marks are by switch, and path leads to the present one.
	from  *topology.Port
	to    destination
	marks []switchMark
	path  []*model.Switch
}

type switchMark struct{ isSeen, isOnPath, isStatic bool }

// start is a switch at which routes begin, and a port whose packets enter there.
type start struct {
	at   *model.Switch
	port *topology.Port
}

// checkRoutes follows every route from a host to a host, and those from the local
// port to the switches. Fat-tree and up/down routing leave others out on purpose.
func (p *Pass) checkRoutes() {
	isActive := func(port *topology.Port) bool { return p.Info(port).State() == umad.PortActive }
	c := &routeCheck{Pass: p, graph: model.NewSwitchGraph(p.State, isActive), unknown: map[int]bool{}}
	c.marks = make([]switchMark, len(c.graph.Switches))
	hosts, local := c.starts()
	for _, broken := range c.followAll(hosts, local) {
		p.Report(c.finding(broken))
	}
	c.isAdaptive = slices.ContainsFunc(c.graph.Switches, func(sw *model.Switch) bool { return sw.Groups.IsFollowed() })
	if c.isAdaptive {
		for _, broken := range c.followAll(hosts, nil) {
			p.Report(c.groupFinding(broken))
		}
	}
	if len(c.unknown) > 0 {
		name := func(index int) string { return p.Node(c.graph.Switches[index].Node) }
		p.NotChecked("some routes through "+fabric.List(slices.Sorted(maps.Keys(c.unknown)), name),
			"their forwarding tables are not known in full")
	}
}

// starts returns one host of each switch that has any, and the local port.
func (c *routeCheck) starts() (hosts, local []start) {
	for _, sw := range c.graph.Switches {
		if entry := c.Origin.Peer; entry != nil && entry.Node == sw.Node && sw.Live.Has(entry.Number) {
			local = []start{{sw, c.Origin}}
			hosts = append(hosts, local...)
		} else if len(sw.Hosts) > 0 {
			hosts = append(hosts, start{sw, sw.Hosts[0]})
		}
		if c.Origin.Node == sw.Node && c.Origin.LID != 0 && c.IsActive(c.Origin) {
			local = []start{{sw, c.Origin}}
		}
	}
	// The local port's own routes are the easiest to look into.
	if i := slices.IndexFunc(hosts, func(s start) bool { return s.port == c.Origin }); i > 0 {
		hosts[0], hosts[i] = hosts[i], hosts[0]
	}
	return hosts, local
}

// followAll is given where the routes to hosts start, and where those to switches and aggregation nodes do.
func (c *routeCheck) followAll(toHosts, toOthers []start) []*brokenRoutes {
	c.broken = nil
	c.known = map[breakage]*brokenRoutes{}
	owners := c.lidOwners()
	isIdle := func(port *topology.Port) bool { return !c.IsActive(port) }
	for _, port := range topology.WithoutFurtherPlanes(slices.DeleteFunc(slices.Collect(c.EndPorts()), isIdle)) {
		from := toHosts
		if port.Node.Type == topology.Switch || port.Node.IsAggregationNode() {
			from = toOthers
		}
		for lid := range port.AllLIDs() {
			if len(owners[lid]) == 1 {
				c.follow(from, destination{port, lid})
			}
		}
	}
	return c.broken
}

func (c *routeCheck) follow(from []start, to destination) {
	c.to = to
	clear(c.marks)
	if c.isAdaptive {
		c.markStatic(from)
	}
	for _, s := range from {
		c.from = s.port
		c.visit(s.at)
	}
}

func (c *routeCheck) visit(at *model.Switch) {
	mark := &c.marks[at.Index]
	if mark.isSeen {
		return
	}
	mark.isSeen = true
	exit, known := at.Table.Route(c.to.lid)
	if !known {
		c.unknown[at.Index] = true
		return
	}
	mark.isOnPath = true
	c.path = append(c.path, at)
	c.take(at, exit, mark.isStatic)
	if c.isAdaptive {
		for port := range at.Groups.Others(c.to.lid, exit).All() {
			c.take(at, port, false)
		}
	}
	c.path = c.path[:len(c.path)-1]
	mark.isOnPath = false
}

// take follows one port. isStatic says that a static route, whose faults have been reported, takes it too.
func (c *routeCheck) take(at *model.Switch, exit uint8, isStatic bool) {
	switch next := at.Beyond(exit); {
	case next == nil:
		if fault, bad := c.ending(at, exit, c.to.port); bad && !isStatic {
			c.note(breakage{at, fault}, exit, nil)
		}
	case c.marks[next.Index].isOnPath:
		if cycle := c.path[slices.Index(c.path, next):]; !isStatic || !c.isStaticCycle(cycle) {
			first := slices.MinFunc(cycle, func(a, b *model.Switch) int { return cmp.Compare(a.Index, b.Index) })
			c.note(breakage{first, faultLoop}, 0, cycle)
		}
	default:
		c.visit(next)
	}
}

// ending judges a route that goes to no further switch.
func (c *routeCheck) ending(at *model.Switch, exit uint8, to *topology.Port) (_ routeFault, bad bool) {
	port := at.Port(int(exit))
	switch {
	case exit == model.NoRoute:
		return faultNoEntry, true
	case port == nil:
		return faultDeadEnd, true
	case exit == 0:
		return faultMisdelivered, port != to
	case c.Info(port).State() != umad.PortActive:
		return faultDeadEnd, c.Info(port).Known()
	}
	// With no peer, the neighbour is silent, which is a finding of its own.
	return faultMisdelivered, port.Peer != nil && !to.IsSamePort(port.Peer)
}

// note lists a destination once, however many of a switch's ports fail it alike.
func (c *routeCheck) note(b breakage, exit uint8, cycle []*model.Switch) {
	broken := c.known[b]
	if broken == nil {
		broken = &brokenRoutes{breakage: b, source: c.from, exit: exit, cycle: slices.Clone(cycle)}
		c.known[b] = broken
		c.broken = append(c.broken, broken)
	} else if broken.destinations[len(broken.destinations)-1] == c.to {
		return
	}
	broken.destinations = append(broken.destinations, c.to)
}

func (c *routeCheck) finding(b *brokenRoutes) fabric.Finding {
	at := &b.at.Ports[0]
	first := b.destinations[0]
	targets := fabric.List(b.destinations, func(d destination) string {
		return fmt.Sprintf("%s (LID %d)", c.Node(d.port.Node), d.lid)
	})
	f := fabric.Finding{Severity: fabric.Critical, Kind: "broken-route", Port: at}
	f.Command = fmt.Sprintf("trace %d %d", b.source.LID, first.lid)
	if b.source.Planes() != nil {
		// A trace from the host may start on another plane.
		f.Command = fmt.Sprintf("trace %d %d", b.source.Peer.EndPort().LID, first.lid)
	}
	exit := at.Node.Port(int(b.exit))
	sends := fmt.Sprintf("it sends LID %d to %s, which ", first.lid, at.Node.ExitName(b.exit))
	switch b.fault {
	case faultNoEntry:
		f.Summary = c.End(at) + " has no route to " + targets
		f.Evidence = fmt.Sprintf("its forwarding table has no entry for LID %d", first.lid)
	case faultLoop:
		cycle := fabric.List(b.cycle, func(sw *model.Switch) string { return c.End(&sw.Ports[0]) })
		f.Summary = "packets for " + targets + " go round in a loop"
		f.Evidence = fmt.Sprintf("LID %d is passed between %s", first.lid, cycle)
	case faultDeadEnd:
		f.Summary = c.End(at) + " routes " + targets + " to a dead end"
		f.Evidence = sends + "it does not have"
		if exit != nil {
			f.Evidence = sends + "is in state " + c.Info(exit).State().String()
		}
	case faultMisdelivered:
		f.Summary = c.End(at) + " delivers packets for " + targets + " to the wrong node"
		f.Evidence = sends + "is itself"
		if b.exit != 0 {
			f.Evidence = sends + "leads to " + c.Port(exit.Peer)
		}
	}
	return f
}
