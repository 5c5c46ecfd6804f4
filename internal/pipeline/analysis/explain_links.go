package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
)

const (
	// flapping is how often a link must go down to be flapping. Replugging a cable does it once.
	flapping = 2
	// namedNodes is how many nodes or ports a sentence names.
	namedNodes = 8
)

// links has the links that have gone down or come up.
type links struct {
	all []*link
	// version counts the changes of cables.
	version int
	// lost has the end ports that were ever out of reach, by GUID.
	lost map[decode.GUID]*site
}

// link is a cable's history. port is at a switch if either end is, and peer may be nil.
type link struct {
	port, peer *site
	outages    []*outage
	// earlier sums up the outages past the limit, and arrival is its coming up without one.
	earlier, arrival incident
	// cutOff are the nodes that its last outage put out of reach, the nearest first.
	cutOff []*site
}

// outage is one time that a link was down.
type outage struct {
	incident
	// back is the frame that showed it up again, disabled one that showed a port of it disabled,
	// and reset a Set that took it down.
	back, disabled, reset int
	seenAt                time.Time
	// lostSwitch is the switch that went out of reach with it, or nil.
	lostSwitch *site
}

func (l *link) lastOutage() *outage {
	if l == nil || len(l.outages) == 0 {
		return nil
	}
	return l.outages[len(l.outages)-1]
}

func (l *link) ends() []*site {
	if l.peer == nil {
		return []*site{l.port}
	}
	return []*site{l.port, l.peer}
}

func (v *Explain) takeLinkChange(c *model.Change) {
	v.fabric.links.version++
	if c.Setup && v.fabric.sites[c.Port] == nil && v.fabric.sites[c.Peer] == nil {
		return
	}
	port := v.siteAt(c.Port, c.LID)
	peer := v.siteAt(c.Peer, c.PeerLID)
	v.fabric.hasNews = v.fabric.hasNews || !c.Setup
	if hung := v.hungEnd(port, peer); hung != nil && c.Kind != model.NodeNew {
		v.claimTraps(c, &hung.incident)
		return
	}
	switch c.Kind {
	case model.LinkLost:
		v.linkDown(c, v.linkAt(port, peer))
	case model.LinkBounced:
		v.linkDown(c, v.linkAt(port, peer))
		v.linkUp(c, port, peer)
		for _, end := range port.link.ends() {
			v.checkBouncedSwitch(end, c.Seen.Time)
		}
	case model.LinkNew:
		v.linkUp(c, port, peer)
	case model.NodeLost:
		v.nodeLost(port, peer)
	default:
		port.comeBack(c.Seen.Frame)
	}
}

func (v *Explain) linkAt(port, peer *site) *link {
	l := port.link
	if l == nil || l.port != port && l.port != peer && peer != nil {
		l = &link{port: port}
		v.fabric.links.all = append(v.fabric.links.all, l)
		port.link = l
	}
	if peer != nil && l.port == port {
		l.peer = peer
		peer.link = l
	}
	return l
}

func (v *Explain) linkDown(c *model.Change, l *link) {
	o := &outage{seenAt: c.Seen.Time}
	o.add(c.Seen.Frame)
	v.claimTraps(c, &o.incident)
	o.isSelected = v.wasSelected(c.Seen.Frame, c.Trap.Frame)
	for _, end := range l.ends() {
		end.leave(&o.incident)
		o.disabled = max(o.disabled, end.disabledAt)
		if end.resetAt == c.Seen.Frame {
			o.reset = end.resetBy
		}
		o.isSelected = o.isSelected || end.wasSelected
		if !end.isSwitch() && end.port.GUID != 0 {
			v.fabric.links.lost[end.port.GUID] = end
		}
	}
	if len(l.outages) == maxAbsences {
		l.earlier.absorb(&l.outages[0].incident)
		l.outages = slices.Delete(l.outages, 0, 1)
	}
	l.outages = append(l.outages, o)
	l.cutOff = nil
}

func (v *Explain) linkUp(c *model.Change, port, peer *site) {
	port.comeBack(c.Seen.Frame)
	if peer != nil {
		peer.comeBack(c.Seen.Frame)
	}
	if c.Setup {
		return
	}
	l := v.linkAt(port, peer)
	if o := l.lastOutage(); o != nil {
		o.back = c.Seen.Frame
		v.claimTraps(c, &o.incident)
		return
	}
	// That a link comes up is told only to explain a trap.
	if c.Trap.Frame != 0 {
		l.arrival.add(c.Seen.Frame)
		l.arrival.isSelected = v.wasSelected(c.Seen.Frame, c.Trap.Frame)
		v.claimTraps(c, &l.arrival)
	}
}

// nodeLost is given a node that is out of reach, and the port whose link's loss did that.
func (v *Explain) nodeLost(node, near *site) {
	if near == nil || near.link.lastOutage() == nil {
		return
	}
	l := near.link
	o := l.lastOutage()
	node.leave(&o.incident)
	o.isSelected = o.isSelected || node.wasSelected
	v.fabric.links.lost[node.port.GUID] = node
	l.cutOff = append(l.cutOff, node)
	if !node.isSwitch() || len(l.cutOff) > 1 {
		return
	}
	o.lostSwitch = node
	// A link that was down while the switch still answered is another fault.
	for i := range node.port.Node.Ports {
		if s := v.fabric.sites[&node.port.Node.Ports[i]]; s != nil {
			if other := s.link.lastOutage(); other != nil && other.back == 0 && other.last > node.lastAsked {
				other.lostSwitch = node
			}
		}
	}
}

// checkBouncedSwitch finds a switch that was away between two sweeps: every link of it has just been down.
func (v *Explain) checkBouncedSwitch(end *site, now time.Time) {
	if !end.isSwitch() {
		return
	}
	var outages []*outage
	neighbours := map[*topology.Node]bool{}
	for p := range end.port.Node.Cabled() {
		o := v.siteOf(p).link.lastOutage()
		if o == nil || o.lostSwitch != nil || o.back != o.last || now.Sub(o.seenAt).Abs() > model.HoldTime {
			return
		}
		outages = append(outages, o)
		neighbours[p.Peer.Node] = true
	}
	if len(neighbours) < 2 { // it may as well be the one neighbour that was away
		return
	}
	for _, o := range outages {
		o.lostSwitch = v.siteAt(endOf(end.port), end.lid)
	}
}

// takeDisabling may come before the link is seen to be down, or after.
func (v *Explain) takeDisabling(c *model.Change) {
	s := v.siteOf(c.Port)
	s.disabledAt = c.Seen.Frame
	if o := s.link.lastOutage(); o != nil && o.last == c.Seen.Frame {
		o.disabled = c.Seen.Frame
	}
}

// linkGroup is links that are told as one finding.
type linkGroup struct {
	incident
	at    *site
	links []*link
	// outages has the last outage of each link.
	outages []*outage
}

func (g *linkGroup) take(l *link, o *outage) {
	g.absorb(&o.incident)
	if last := len(g.links) - 1; last >= 0 && g.links[last] == l {
		g.outages[last] = o
		return
	}
	g.links = append(g.links, l)
	g.outages = append(g.outages, o)
}

// linkGroups are by the node, or the port, that they are about.
type linkGroups map[*topology.Port]*linkGroup

func (gs linkGroups) of(key *topology.Port, at *site) *linkGroup {
	if gs[key] == nil {
		gs[key] = &linkGroup{at: at}
	}
	return gs[key]
}

// linkReports sorts the outages: those that went with a switch, those of a link that flaps, and the rest by switch.
func (v *Explain) linkReports() (reports []report) {
	switches := v.lostSwitches()
	singles := linkGroups{}
	arrivals := linkGroups{}
	for _, l := range v.fabric.links.all {
		own := &linkGroup{at: l.port}
		own.absorb(&l.earlier)
		for _, o := range l.outages {
			if o.lostSwitch == nil || switches[o.lostSwitch.port] == nil {
				own.take(l, o)
			}
		}
		node := endOf(l.port.port)
		switch {
		case len(own.links) > 0 && own.count >= flapping:
			own.absorb(&incident{symptoms: l.arrival.symptoms})
			reports = append(reports, v.reportFlapping(own))
			continue
		case len(own.links) > 0 && own.isSelected:
			singles.of(node, l.port).take(l, own.outages[0])
		}
		if l.arrival.count > 0 && l.arrival.isSelected {
			arrivals.of(node, l.port).take(l, &outage{incident: l.arrival})
		}
	}
	for _, g := range switches {
		reports = append(reports, v.reportLostSwitch(g))
	}
	for _, g := range singles {
		reports = append(reports, v.reportLinksDown(g))
	}
	for _, g := range arrivals {
		reports = append(reports, v.reportAt(kindTrap, g.at, &g.incident, v.portsInSentence(g)+" came up",
			possibly("the log of the node at the other end", "a node was started", "a cable was plugged in",
				"a port was enabled")))
	}
	return reports
}

func (v *Explain) lostSwitches() linkGroups {
	switches := linkGroups{}
	for _, l := range v.fabric.links.all {
		for _, o := range l.outages {
			if o.lostSwitch != nil {
				switches.of(o.lostSwitch.port, o.lostSwitch).take(l, o)
			}
		}
	}
	// If a switch's only link is lost again and again, that is the link's flapping.
	for port, g := range switches {
		if len(g.links) == 1 && g.count >= flapping {
			delete(switches, port)
		}
	}
	return switches
}

// portsInSentence names ports of one node, such as "ports 1 and 2 of LID 3 (leaf2), to node09 and node10,".
func (v *Explain) portsInSentence(g *linkGroup) string {
	sorted := slices.SortedFunc(slices.Values(g.links), func(a, b *link) int {
		return cmp.Compare(a.port.port.Number, b.port.port.Number)
	})
	var numbers, peers []string
	for _, l := range sorted {
		numbers = append(numbers, l.port.port.ShortName())
		switch {
		case l.peer == nil:
		case l.peer.isSwitch():
			peers = append(peers, v.nodeInList(l.peer)+" "+l.peer.port.Name())
		default:
			peers = append(peers, v.nodeInList(l.peer))
		}
	}
	words := plural(len(numbers), "port ", "ports ") + text.And(numbers...) + " of " + v.nodeInSentence(g.at)
	if len(peers) == 0 {
		return words
	}
	if unknown := len(numbers) - len(peers); unknown > 0 {
		peers = append(peers, render.Grouped(unknown)+" that the capture does not show")
	}
	return words + ", to " + someOf(peers) + ","
}

func (v *Explain) nodesInSentence(nodes []*site) string {
	return fmt.Sprintf("%s (%s)", render.Count(len(nodes), "node"), someOf(text.Each(nodes, v.nodeInList)))
}

// someOf lists the first few.
func someOf(all []string) string {
	if len(all) > namedNodes+1 {
		all = append(all[:namedNodes:namedNodes], render.Grouped(len(all)-namedNodes)+" more")
	}
	return text.And(all...)
}

// state says how the capture leaves the group's links.
func (g *linkGroup) state() string {
	back := 0
	last := 0
	for _, o := range g.outages {
		if o.back != 0 {
			back++
			last = max(last, o.back)
		}
	}
	switch back {
	case 0:
		return "; not seen up again"
	case len(g.outages):
		return fmt.Sprintf("; up again by frame %d", last)
	}
	return fmt.Sprintf("; %d of %d links up again by frame %d", back, len(g.outages), last)
}

// whyDown is the cause of outages that a program brought about, or "".
func (v *Explain) whyDown(outages []*outage) string {
	var disabled, reset []int
	for _, o := range outages {
		if o.disabled != 0 {
			disabled = append(disabled, o.disabled)
		} else if o.reset != 0 {
			reset = append(reset, o.reset)
		}
	}
	cite := func(frames []int) string { return v.cite(frames[:min(len(frames), keptFrames)]...) }
	each := plural(len(outages), "", "each time, ")
	switch len(outages) {
	case len(disabled):
		return fmt.Sprintf("%sthe port was disabled (%s)", each, cite(disabled))
	case len(reset):
		return fmt.Sprintf("%sa Set of PortInfo took the link down (%s), as a subnet manager does to change a link's "+
			"MTU or lanes, and as `ibportstate` can", each, cite(reset))
	}
	return ""
}

func (v *Explain) reportFlapping(g *linkGroup) report {
	l := g.links[0]
	summary := fmt.Sprintf("%s went down %s times%s", v.portsInSentence(g), render.Grouped(g.count), g.state())
	if len(l.cutOff) > 0 && l.cutOff[0].isSwitch() {
		summary += "; that cuts off " + v.nodesInSentence(l.cutOff)
	}
	cause := v.whyDown(l.outages)
	if cause == "" {
		cause = possibly(fmt.Sprintf("symbol errors and link recoveries in `counters %s %d` point to the cable, "+
			"and the other node's log shows its restarts", g.at.target(), g.at.port.Number),
			"a bad cable, connector or transceiver", "the node at the other end keeps restarting")
	}
	return v.reportAt(kindFlapping, g.at, &g.incident, summary, cause)
}

func (v *Explain) reportLinksDown(g *linkGroup) report {
	summary := v.portsInSentence(g) + plural(g.count, " went down", " each went down once") + g.state()
	cause := v.whyDown(g.outages)
	if cause == "" {
		port := "all"
		if g.count == 1 {
			port = strconv.Itoa(int(g.at.port.Number))
		}
		causes := []string{"a cable was pulled or has failed", "the port at the other end was disabled or reset"}
		if slices.ContainsFunc(g.links, func(l *link) bool { return l.peer == nil || !l.peer.isSwitch() }) {
			causes = append([]string{"the node at the other end was switched off or restarted"}, causes...)
		}
		cause = possibly(fmt.Sprintf("the other node's log; errors in `counters %s %s` point to a cable",
			g.at.target(), port), causes...)
	}
	return v.reportAt(kindLinkDown, g.at, &g.incident, summary, cause)
}

func (v *Explain) reportLostSwitch(g *linkGroup) report {
	var ends []string
	var behind []*site
	for _, l := range g.links {
		near := l.port
		if near.port.Node == g.at.port.Node && l.peer != nil {
			near = l.peer
		}
		ends = append(ends, v.nodeInList(near)+" "+near.port.Name())
		if len(l.cutOff) > len(behind) && l.cutOff[0] == g.at {
			behind = l.cutOff[1:]
		}
	}
	summary := fmt.Sprintf("the switch %s went out of reach: %s from %s went down%s", v.nodeInSentence(g.at),
		plural(len(ends), "the link", "the links"), someOf(ends), times(g.count/len(g.links)))
	if len(behind) > 0 {
		summary += ", which cut off " + v.nodesInSentence(behind)
	}
	cause := v.whyDown(g.outages)
	if cause == "" {
		cause = possibly("the switch's own log and its uptime", "the switch lost power or restarted",
			plural(len(ends), "its only cable was pulled or has failed", "all those cables were pulled"))
	}
	return v.reportAt(kindSwitchLost, g.at, &g.incident, summary+g.state(), cause)
}
