package replay

import (
	"cmp"
	"encoding/binary"
	"iter"
	"sync"

	"madsh/decode"
)

const (
	nodeInfoID       decode.AttrID = 0x0011
	portInfoID       decode.AttrID = 0x0015
	vendorPortInfoID decode.AttrID = 0xff90
	// extendedSpeedsBit in PortInfo's modifier says only what the asker understands.
	extendedSpeedsBit = 1 << 31
)

type smpFields struct {
	nodeType, nodeGUID, portGUID, entry *decode.Field
	lid, lmc, cameIn                    *decode.Field
	nodeInfo, portInfo                  *decode.Attribute
}

var smp = sync.OnceValue(func() smpFields {
	n := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	p := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	return smpFields{
		n.MustField("NodeType"), n.MustField("NodeGUID"), n.MustField("PortGUID"), n.MustField("LocalPortNum"),
		p.MustField("LID"), p.MustField("LMC"), p.MustField("LocalPortNum"), n, p,
	}
})

// layout is the nodes and cables that directed routes have shown.
type layout struct {
	origin   arrival
	switches map[decode.GUID]*node
	byLID    map[decode.LID]arrival
	// bases gives a port's first LID for each of its others.
	bases map[decode.LID]decode.LID
}

// node is a switch, or one port of an adapter. That is known by its cable, so
// two adapters with one GUID stay two.
type node struct {
	id       uint32
	isSwitch bool
	portGUID decode.GUID
	// port is the one that has the LID.
	port  uint8
	peers map[uint8]arrival
}

// arrival is where a MAD comes to: a node and a port, silence, or, if zero, somewhere unknown.
type arrival struct {
	node     *node
	entry    uint8
	hasEntry bool
	silent   bool
}

func (l *layout) follow(route decode.Route) arrival {
	at := l.origin
	for i, port := range route {
		if at.node == nil {
			break
		}
		if i > 0 && !at.node.isSwitch {
			return arrival{silent: true} // an adapter passes nothing on
		}
		at = at.node.peers[port]
	}
	return at
}

func (r request) arrival() arrival {
	switch {
	case r.mad.Class() == decode.ClassDirectedSMP && isPurelyDirected(r.mad):
		return r.vantage.follow(r.mad.Route())
	case r.mad.Class() == decode.ClassDirectedSMP || r.to.QP > 1:
		return arrival{}
	}
	return r.vantage.byLID[r.to.LID]
}

// asking gives the requests for one attribute, of one of the two classes of SMP, while there is memory left.
func (l *loader) asking(class decode.Class, id decode.AttrID) iter.Seq2[scriptID, request] {
	return func(yield func(scriptID, request) bool) {
		for _, s := range l.byAttribute[attribute{decode.ClassSMP, id}] {
			r := l.requestOf(s)
			if r.mad.Class() == class && (class != decode.ClassDirectedSMP || isPurelyDirected(r.mad)) && (l.isFull() || !yield(s, r)) {
				return
			}
		}
	}
}

// mapCables follows the NodeInfo that each route brought, shortest first.
func (l *loader) mapCables() {
	var byHops [decode.MaxHops + 1][]scriptID
	for s, r := range l.asking(decode.ClassDirectedSMP, nodeInfoID) {
		hops := len(r.mad.Route())
		byHops[hops] = append(byHops[hops], s)
	}
	for _, probes := range byHops {
		for i := 0; i < len(probes) && !l.isFull(); i++ {
			l.mapCable(probes[i])
		}
	}
}

func (l *loader) mapCable(s scriptID) {
	const typeSwitch = 2
	r := l.requestOf(s)
	reply := l.goodAnswer(s)
	f := smp()
	v := r.vantage
	route := r.mad.Route()
	var from *node
	var exit uint8
	if len(route) > 0 {
		from = v.follow(route[:len(route)-1]).node
		exit = route[len(route)-1]
		if from == nil || from.peers[exit].node != nil {
			return
		}
	}
	if reply == nil {
		if from != nil && !l.scripts[s].heard {
			l.held += entryCost
			from.peers[exit] = arrival{silent: true}
		}
		return
	}
	info := f.nodeInfo.View(reply)
	guid := decode.GUID(info.Uint(f.nodeGUID))
	entry := uint8(info.Uint(f.entry))
	isSwitch := info.Uint(f.nodeType) == typeSwitch
	n := v.switches[guid]
	if n == nil || !isSwitch {
		l.held += nodeCost
		n = &node{id: uint32(s), isSwitch: isSwitch, portGUID: decode.GUID(info.Uint(f.portGUID)), port: entry, peers: map[uint8]arrival{}}
	}
	if isSwitch {
		if v.switches == nil {
			v.switches = map[decode.GUID]*node{}
		}
		n.port, v.switches[guid] = 0, n
	}
	here := arrival{node: n, entry: entry, hasEntry: true}
	if from == nil {
		v.origin = here
		return
	}
	l.held += 2 * entryCost
	from.peers[exit] = here
	if n.peers[entry].node == nil {
		n.peers[entry] = arrival{node: from, entry: exit, hasEntry: true}
	}
}

// mapLIDs finds each LID's port from PortInfo. A NodeInfo that was asked for at
// the LID settles which of two claimants is reached, and by which port.
func (l *loader) mapLIDs() {
	type claim struct {
		frame int32
		base  decode.LID
		lmc   uint8
		*vantage
	}
	f := smp()
	claims := map[*node]claim{}
	for s, r := range l.asking(decode.ClassDirectedSMP, portInfoID) {
		reply := l.goodAnswer(s)
		n := r.arrival().node
		frame := l.tries[l.scripts[s].answer].frame
		if reply == nil || n == nil {
			continue
		}
		if port, info := uint8(reply.Modifier()), f.portInfo.View(reply); (port == 0 || port == n.port) && frame > claims[n].frame {
			claims[n] = claim{frame, decode.LID(info.Uint(f.lid)), uint8(info.Uint(f.lmc)), r.vantage}
		}
	}
	type address struct {
		*vantage
		decode.LID
	}
	claimants := map[address][]*node{}
	for n, claim := range claims {
		l.held += 3 * entryCost << claim.lmc
		if l.isFull() {
			return
		}
		v := claim.vantage
		base := claim.base
		if v.byLID == nil {
			v.byLID = map[decode.LID]arrival{}
			v.bases = map[decode.LID]decode.LID{}
		}
		for lid := base; lid.IsUnicast() && lid-base < 1<<claim.lmc; lid++ {
			claimants[address{v, lid}] = append(claimants[address{v, lid}], n)
			v.byLID[lid] = (arrival{node: n, entry: n.port, hasEntry: !n.isSwitch})
			if len(claimants[address{v, lid}]) > 1 {
				v.byLID[lid] = arrival{}
			}
			if lid != base {
				v.bases[lid] = base
			}
		}
	}
	for s, r := range l.asking(decode.ClassSMP, nodeInfoID) {
		v := r.vantage
		reply := l.goodAnswer(s)
		if l.isSnapshot && v.byLID != nil && !l.scripts[s].heard {
			v.byLID[r.to.LID] = arrival{silent: true}
		}
		if reply == nil {
			continue
		}
		info := f.nodeInfo.View(reply)
		delete(v.byLID, r.to.LID)
		for _, n := range claimants[address{v, r.to.LID}] {
			if n.portGUID == decode.GUID(info.Uint(f.portGUID)) {
				v.byLID[r.to.LID] = arrival{node: n, entry: uint8(info.Uint(f.entry)), hasEntry: true}
			}
		}
	}
}

// keyAt is what a Get asks of a node, however it gets there. A Set gives the
// same, as its answer is what a Get would then return.
func (r request) keyAt(n *node) digest {
	be := binary.BigEndian
	m := r.mad
	b := be.AppendUint32(make([]byte, 0, 64), n.id)
	if !m.Class().IsSMP() {
		return digestOf(appendQuestion(append(b, byte(m.Class())), m))
	}
	modifier := m.Modifier()
	if m.AttrID() == portInfoID {
		modifier &^= extendedSpeedsBit
	}
	if modifier == 0 && (m.AttrID() == portInfoID || m.AttrID() == vendorPortInfoID) {
		modifier = uint32(n.port)
	}
	b = append(b, byte(decode.ClassSMP), m.BaseVersion(), m.ClassVersion())
	return digestOf(be.AppendUint32(be.AppendUint16(b, uint16(m.AttrID())), modifier))
}

func (l *loader) noteWhatWasSaid(id scriptID) {
	s := &l.scripts[id]
	r := l.requestOf(id)
	isState := r.mad.Method() == decode.MethodGet || r.mad.Method() == decode.MethodSet && r.mad.Class().IsSMP() && l.goodAnswer(id) != nil
	n := r.arrival().node
	// Silence by LID may be the route's fault and not the node's.
	isSilent := !s.heard && r.mad.Class() == decode.ClassDirectedSMP
	if n == nil || !isState || r.mad.Class() == decode.ClassSA || s.answer == 0 && !isSilent {
		return
	}
	key := r.keyAt(n)
	t := cmp.Or(s.answer, s.first)
	if old := l.said[key]; old == 0 || !isSilent && (l.tries[old].reply == 0 || l.tries[t].frame > l.tries[old].frame) {
		l.said[key] = t
	}
}

// fromNode answers a Get with what its node said by another route or LID.
func (c *Capture) fromNode(r request) (_ outcome, found bool) {
	at := r.arrival()
	if at.silent || at.node == nil || r.mad.Method() != decode.MethodGet {
		return outcome{}, at.silent
	}
	t := c.said[r.keyAt(at.node)]
	said := c.outcomeOf(t)
	if said.reply == nil || !r.mad.Class().IsSMP() {
		return said, t != 0
	}
	reply := r.mad.Reply(said.reply.Status())
	f := smp()
	copy(reply.Data(), said.reply.Data())
	switch {
	case !at.hasEntry || reply.Status() != 0:
	case reply.AttrID() == nodeInfoID:
		f.nodeInfo.View(reply).SetUint(f.entry, uint64(at.entry))
	case reply.AttrID() == portInfoID:
		f.portInfo.View(reply).SetUint(f.cameIn, uint64(at.entry))
	}
	route := reply.Route()
	back := reply.ReturnRoute()
	for i := range back {
		back[i] = r.vantage.follow(route[:i+1]).entry
	}
	return outcome{reply: reply}, true
}
