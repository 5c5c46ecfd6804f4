package replay

import (
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// question is one attribute of one node.
type question struct {
	node *model.Node
	key  model.Key
}

func (r request) questionAt(p *model.Port) question {
	return question{p.Owner(), p.Owner().Key(r.mad, p.Number)}
}

// isAboutFacts reports whether the request is a Get whose answer the model would keep.
func (r request) isAboutFacts() bool {
	m := r.mad
	namesNoPort := m.AttrID() == model.PortInfoID && m.Modifier()&^query.ExtendedSpeedsBit > model.AllPorts
	return m.Class().IsSMP() && m.Method() == decode.MethodGet && m.BaseVersion() == 1 && m.ClassVersion() == 1 &&
		!namesNoPort
}

// fromFacts answers an SMP Get as the node at which it arrives last did, by any route or LID.
func (c *Capture) fromFacts(r request) (_ outcome, found bool) {
	at := c.arrive(r)
	if at.port == nil {
		return outcome{}, at.silent
	}
	asked := r.questionAt(at.port)
	fact := asked.node.Fact(asked.key)
	// A recorded session may have been about the very difference between a node and the SA's copy.
	if !fact.Known() && fact.Refused == 0 || fact.FromSA && c.isSession {
		return outcome{}, c.unanswered[asked] || r.managerAt(at.port) == model.SMSilent
	}
	reply := r.mad.Reply(fact.Refused)
	clear(reply.Data())
	copy(reply.Data(), fact.Data)
	copy(reply.ReturnRoute(), at.entries)
	entry := uint64(at.port.Number)
	hasEntry := entry != 0 || at.port == r.localPort.origin
	if said, ok := r.localPort.entries[r.to.LID]; ok && r.mad.Class() == decode.ClassSMP {
		entry = uint64(said)
		hasEntry = true
	}
	switch {
	case !fact.Known() || !hasEntry || asked.node.IsAnonymous():
	case reply.AttrID() == model.NodeInfoID:
		smp.NodeInfo().View(reply).SetUint(smp.NodeInfo().LocalPortNum, entry)
	case reply.AttrID() == model.PortInfoID:
		smp.PortInfo().View(reply).SetUint(smp.PortInfo().LocalPortNum, entry)
	}
	return outcome{reply: reply, from: r.to}, true
}

// managerAt returns the state of the subnet manager that a request for SMInfo reaches, or "".
func (r request) managerAt(p *model.Port) string {
	if p == nil || !r.isAboutFacts() || r.mad.AttrID() != model.SMInfoID {
		return ""
	}
	if p.Node.Type == topology.Switch {
		p = p.Owner().Port(0)
	}
	return p.Manager()
}

// miss returns the error for a request that the capture cannot answer.
func (c *Capture) miss(r request) error {
	err := &missError{c, request{r.localPort, r.to, slices.Clone(r.mad)}}
	switch state := r.managerAt(c.arrive(r).port); state {
	case model.SMMaster, model.SMStandby, model.SMDiscovering:
		return query.UnrecordedSMInfo{State: state, Err: err}
	}
	return err
}

// noteEntry keeps the port by which a NodeInfo says that a LID reaches its node, which need not be the one that the
// forwarding tables lead to: ibsim's switches say 0.
func (l *loader) noteEntry(id historyID) {
	if !l.isSnapshot {
		return
	}
	r := l.requestOf(id)
	if reply := l.goodAnswer(id); reply != nil && r.mad.Class() == decode.ClassSMP {
		r.localPort.entries[r.to.LID] = model.Identify(reply.Data()).Entry
	}
}

// noteSilence keeps a directed Get that never got an answer, so that it gets none by another route either. A
// LID-routed one may time out because of its route, which says nothing about the node.
func (l *loader) noteSilence(id historyID) {
	r := l.requestOf(id)
	if r.mad.Class() != decode.ClassDirectedSMP || !r.isAboutFacts() {
		return
	}
	switch at := l.arrive(r); {
	case at.port != nil:
		l.unanswered[r.questionAt(at.port)] = true
	case at.exit != nil && r.mad.AttrID() == model.NodeInfoID:
		l.deadEnds[at.exit] = true
	}
}
