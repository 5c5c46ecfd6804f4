package replay

import (
	"cmp"
	"encoding/binary"
	"iter"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

const (
	nodeInfoID       decode.AttrID = 0x0011
	portInfoID       decode.AttrID = 0x0015
	vendorPortInfoID decode.AttrID = 0xff90
	// extendedSpeedsBit in PortInfo's modifier says only what the asker understands.
	extendedSpeedsBit = 1 << 31
)

// cabling is the nodes and cables that directed routes have shown.
type cabling struct {
	origin   arrival
	switches map[decode.GUID]*node
	byLID    map[decode.LID]arrival
	// bases gives a port's first LID for each of its others.
	bases map[decode.LID]decode.LID
}

// node is a switch, or one port of an adapter. An adapter's port is identified by its cable, so that two adapters
// with the same GUID stay separate.
type node struct {
	id       uint32
	isSwitch bool
	portGUID decode.GUID
	// port is the one that has the LID.
	port  uint8
	peers map[uint8]arrival
}

// arrival is where a MAD arrives: at a node by a port, or where nothing answers. The zero value is unknown.
type arrival struct {
	node     *node
	entry    uint8
	hasEntry bool
	silent   bool
}

func (l *cabling) follow(route decode.Route) arrival {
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
		return r.localPort.follow(r.mad.Route())
	case r.mad.Class() == decode.ClassDirectedSMP || r.to.QP > 1:
		return arrival{}
	}
	return r.localPort.byLID[r.to.LID]
}

// requestsFor yields the requests for one attribute in one of the two SMP classes. It stops at the memory limit.
func (l *loader) requestsFor(class decode.Class, id decode.AttrID) iter.Seq2[historyID, request] {
	return func(yield func(historyID, request) bool) {
		for _, s := range l.byAttribute[attribute{decode.ClassSMP, id}] {
			r := l.requestOf(s)
			isWanted := r.mad.Class() == class && (class != decode.ClassDirectedSMP || isPurelyDirected(r.mad))
			if isWanted && (l.isFull() || !yield(s, r)) {
				return
			}
		}
	}
}

// mapCables follows the NodeInfo that each route brought, shortest first.
func (l *loader) mapCables() {
	var byHops [decode.MaxHops + 1][]historyID
	for s, r := range l.requestsFor(decode.ClassDirectedSMP, nodeInfoID) {
		hops := len(r.mad.Route())
		byHops[hops] = append(byHops[hops], s)
	}
	for _, probes := range byHops {
		for i := 0; i < len(probes) && !l.isFull(); i++ {
			l.mapCable(probes[i])
		}
	}
}

func (l *loader) mapCable(s historyID) {
	r := l.requestOf(s)
	reply := l.goodAnswer(s)
	f := smp.NodeInfo()
	v := r.localPort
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
		if from != nil && !l.histories[s].hasResult {
			l.indexBytes += entryCost
			from.peers[exit] = arrival{silent: true}
		}
		return
	}
	info := f.View(reply)
	guid := decode.GUID(info.Uint(f.NodeGUID))
	entry := uint8(info.Uint(f.LocalPortNum))
	isSwitch := topology.NodeType(info.Uint(f.NodeType)) == topology.Switch
	n := v.switches[guid]
	if n == nil || !isSwitch {
		l.indexBytes += nodeCost
		n = &node{id: uint32(s), isSwitch: isSwitch, port: entry, peers: map[uint8]arrival{}}
		n.portGUID = decode.GUID(info.Uint(f.PortGUID))
	}
	if isSwitch {
		n.port = 0
		v.switches[guid] = n
	}
	here := arrival{node: n, entry: entry, hasEntry: true}
	if from == nil {
		v.origin = here
		return
	}
	l.indexBytes += 2 * entryCost
	from.peers[exit] = here
	if n.peers[entry].node == nil {
		n.peers[entry] = arrival{node: from, entry: exit, hasEntry: true}
	}
}

// mapLIDs finds each LID's port from PortInfo. If two ports claim a LID, a NodeInfo that was sent to the LID shows
// which of them is reached, and by which port.
func (l *loader) mapLIDs() {
	type claim struct {
		frame int32
		base  decode.LID
		lmc   uint8
		*localPort
	}
	f := smp.PortInfo()
	claims := map[*node]claim{}
	for s, r := range l.requestsFor(decode.ClassDirectedSMP, portInfoID) {
		reply := l.goodAnswer(s)
		n := r.arrival().node
		frame := l.attempts[l.histories[s].answer].frame
		if reply == nil || n == nil {
			continue
		}
		if port := uint8(reply.Modifier()); (port == 0 || port == n.port) && frame > claims[n].frame {
			info := f.View(reply)
			claims[n] = claim{frame, decode.LID(info.Uint(f.LID)), uint8(info.Uint(f.LMC)), r.localPort}
		}
	}
	type address struct {
		*localPort
		decode.LID
	}
	claimants := map[address][]*node{}
	for n, claim := range claims {
		l.indexBytes += 3 * entryCost << claim.lmc
		if l.isFull() {
			return
		}
		v := claim.localPort
		base := claim.base
		for lid := base; lid.IsUnicast() && lid-base < 1<<claim.lmc; lid++ {
			claimants[address{v, lid}] = append(claimants[address{v, lid}], n)
			v.byLID[lid] = arrival{node: n, entry: n.port, hasEntry: !n.isSwitch}
			if len(claimants[address{v, lid}]) > 1 {
				v.byLID[lid] = arrival{}
			}
			if lid != base {
				v.bases[lid] = base
			}
		}
	}
	for s, r := range l.requestsFor(decode.ClassSMP, nodeInfoID) {
		v := r.localPort
		reply := l.goodAnswer(s)
		if l.isSnapshot && len(v.byLID) > 0 && !l.histories[s].hasResult {
			v.byLID[r.to.LID] = arrival{silent: true}
		}
		if reply == nil {
			continue
		}
		f := smp.NodeInfo()
		info := f.View(reply)
		delete(v.byLID, r.to.LID)
		for _, n := range claimants[address{v, r.to.LID}] {
			if n.portGUID == decode.GUID(info.Uint(f.PortGUID)) {
				v.byLID[r.to.LID] = arrival{node: n, entry: uint8(info.Uint(f.LocalPortNum)), hasEntry: true}
			}
		}
	}
}

// keyAt identifies a Get at a node, whichever route or LID it takes. A Set has the same key, since its answer is
// what a Get would then return.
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

func (l *loader) noteWhatWasSaid(id historyID) {
	s := &l.histories[id]
	r := l.requestOf(id)
	isAcceptedSet := r.mad.Method() == decode.MethodSet && r.mad.Class().IsSMP() && l.goodAnswer(id) != nil
	isState := r.mad.Method() == decode.MethodGet || isAcceptedSet
	n := r.arrival().node
	// A LID-routed request may time out because of its route, so that says nothing about the node.
	isSilent := !s.hasResult && r.mad.Class() == decode.ClassDirectedSMP
	if n == nil || !isState || r.mad.Class() == decode.ClassSA || s.answer == 0 && !isSilent {
		return
	}
	key := r.keyAt(n)
	t := cmp.Or(s.answer, s.first)
	old := l.lastAnswers[key]
	if old == 0 || !isSilent && (l.attempts[old].reply == 0 || l.attempts[t].frame > l.attempts[old].frame) {
		l.lastAnswers[key] = t
	}
}

// fromNode answers a Get with its node's answer by another route or LID.
func (c *Capture) fromNode(r request) (_ outcome, found bool) {
	at := r.arrival()
	if at.silent || at.node == nil || r.mad.Method() != decode.MethodGet {
		return outcome{}, at.silent
	}
	t := c.lastAnswers[r.keyAt(at.node)]
	last := c.outcomeOf(t)
	if last.reply == nil || !r.mad.Class().IsSMP() {
		return last, t != 0
	}
	reply := r.mad.Reply(last.reply.Status())
	copy(reply.Data(), last.reply.Data())
	switch {
	case !at.hasEntry || reply.Status() != 0:
	case reply.AttrID() == nodeInfoID:
		smp.NodeInfo().View(reply).SetUint(smp.NodeInfo().LocalPortNum, uint64(at.entry))
	case reply.AttrID() == portInfoID:
		smp.PortInfo().View(reply).SetUint(smp.PortInfo().LocalPortNum, uint64(at.entry))
	}
	route := reply.Route()
	back := reply.ReturnRoute()
	for i := range back {
		back[i] = r.localPort.follow(route[:i+1]).entry
	}
	return outcome{reply: reply}, true
}
