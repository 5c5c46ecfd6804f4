package counters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// link is a port's latest reading, what SMPs last said of the port, and where they are sent.
type link struct {
	*Reading
	info model.PortInfo
	dest query.Dest
	// displaced is set if the last recheck found another port at its LID.
	displaced error
}

func hasLink(p *topology.Port) bool { return p.Number != 0 && p.Number != AllPorts }

// ReadLinks asks one node's ports for their states and rates. It stops at the
// first that does not say, and leaves the rest unknown.
func (a *Agents) ReadLinks(ctx context.Context) error {
	var first error
	silent := map[*topology.Node]bool{}
	for i := range a.links {
		l := &a.links[i]
		if !hasLink(l.Port) || silent[l.Port.Node] {
			continue
		}
		l.dest = AgentOf(l.Port)
		info, err := fabric.ReadPort(ctx, a.Client, l.dest, l.Port.Number)
		l.info = *info
		silent[l.Port.Node] = err != nil
		first = cmp.Or(first, err)
	}
	return first
}

// Recheck reads each link's state again, and asks who answers at each LID. It
// reports whether the fabric has changed, so that the ports must be found again.
// A port whose LID has passed to another fails its next reading.
func (a *Agents) Recheck(ctx context.Context) bool {
	jobs := Runs(a.links, func(l *link) *topology.Port { return l.Port.EndPort() })
	changed := make([]bool, len(jobs))
	a.each(len(jobs), func(i int) {
		moved := a.recheckLID(ctx, jobs[i])
		changed[i] = a.recheckLinks(ctx, jobs[i]) || moved
	})
	return slices.Contains(changed, true)
}

// recheckLID reports whether an end port's LID served in the last round, and no longer leads to it.
func (a *Agents) recheckLID(ctx context.Context, links []link) bool {
	port := links[0].Port.EndPort()
	if !port.LID.IsUnicast() {
		return false
	}
	// Where an M_Key has kept SMPs out, each further one would count as a violation.
	last := &links[len(links)-1]
	bySA := hasLink(last.Port) && !last.info.Known()
	info, err := readAttribute(ctx, a.Client, AgentOf(port), &bySA, "NodeInfo", "NodeRecord")
	var displaced error
	if guid := model.Identify(info.Bytes()).PortGUID; err == nil && guid != port.GUID {
		displaced = fmt.Errorf("its LID has passed to the port with GUID %s", guid)
	}
	for i := range links {
		links[i].displaced = displaced
	}
	// The reading that follows fails too, and says why, if the port is out of reach.
	return links[0].Err == nil && (displaced != nil || err != nil && !bySA)
}

// recheckLinks reports whether a link of one end port has changed, or can no longer be read.
func (a *Agents) recheckLinks(ctx context.Context, links []link) (changed bool) {
	for i := range links {
		l := &links[i]
		if !l.info.Known() {
			continue
		}
		before := l.info
		stranger := l.displaced != nil && l.dest.LID != 0
		if stranger || fabric.RereadPort(ctx, a.Client, l.dest, l.Port.Number, &l.info) != nil {
			for rest := i; rest < len(links); rest++ {
				links[rest].info = model.PortInfo{}
			}
			return true
		}
		changed = changed || l.info.State() != before.State() || l.info.Link() != before.Link()
	}
	return changed
}

// sample adds to a reading what its port's PortInfo says, which may be nothing.
func (l *link) sample(r Reading) Sample {
	s := newSample(r)
	s.State = l.info.State()
	s.Physical = l.info.Physical()
	s.setRate(l.info.Link())
	return s
}

func (s *Sample) setRate(link topology.Link) {
	s.Link = link
	s.Capacity = link.DataRate() * 1e9 / 8
}

var errAbsent = errors.New("it was there earlier in the watch, and is no longer found")

// Roster remembers the ports that a watch has seen. The zero Roster has seen none.
type Roster struct{ seen map[PortID]*topology.Port }

// Absent returns a failed sample for each port that was in an earlier round and is not in this one.
func (r *Roster) Absent(samples []Sample) (absent []Sample) {
	gone := r.seen
	r.seen = make(map[PortID]*topology.Port, len(samples))
	for i := range samples {
		k := IDOf(samples[i].Port)
		r.seen[k] = samples[i].Port
		delete(gone, k)
	}
	for _, k := range slices.SortedFunc(maps.Keys(gone), PortID.compare) {
		// A copy, so that the whole of an old discovery is not kept for the sake of one port.
		r.seen[k] = detached(gone[k], absent)
		absent = append(absent, Sample{Reading: Reading{Port: r.seen[k], Err: errAbsent}})
	}
	return absent
}

// detached returns a port with no cable and no LID, in the node of the last sample if that is its own.
func detached(p *topology.Port, earlier []Sample) *topology.Port {
	var n *topology.Node
	if last := len(earlier) - 1; last >= 0 && IDOf(earlier[last].Port).GUID == IDOf(p).GUID {
		n = earlier[last].Port.Node
	} else {
		n = new(topology.Fabric).Add(p.Node.Type, p.Node.GUID, p.Node.Description, p.Node.NumPorts())
	}
	port := &topology.Port{Node: n, Number: p.Number}
	if int(p.Number) < len(n.Ports) {
		port = &n.Ports[p.Number]
	}
	port.EndPort().GUID = p.EndPort().GUID
	return port
}
