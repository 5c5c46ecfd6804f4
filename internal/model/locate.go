package model

import (
	"encoding/binary"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/smp"
)

// source is a file, or one port of a capture.
type source struct {
	name   string
	subnet *Subnet
	// origin is the port at which its directed routes start.
	origin *Port
	// others has the senders whose routes start elsewhere, as in a simulator's capture, by the top half of their TIDs.
	others map[uint32]*Port
	// isShared marks a tap that has shown programs on several nodes.
	isShared bool
	// self and manager are the addresses last seen as its own and as the SA's.
	self, manager decode.Address
}

func (t *Tracker) sourceOf(f *capture.Frame, create bool) *source {
	if t.source != nil && t.source.name == f.Port {
		return t.source
	}
	s := t.sources[f.Port]
	if s != nil || !create {
		return s
	}
	if len(t.sources) >= maxNodes {
		t.Full = true
		return nil
	}
	if t.sources == nil {
		t.sources = map[string]*source{}
		t.byGUID = map[decode.GUID][]*Node{}
		t.byPortGUID = map[decode.GUID]*Port{}
		t.pairs = map[decode.GUID]addressPair{}
	}
	s = &source{name: f.Port, subnet: t.subnetOf(f), others: map[uint32]*Port{}}
	t.sources[f.Port] = s
	return s
}

// Subnet returns the subnet in which a frame was captured, or nil if nothing is known of it.
func (t *Tracker) Subnet(f *capture.Frame) *Subnet {
	if s := t.sourceOf(f, false); s != nil {
		return s.subnet.current()
	}
	return nil
}

// Origin returns the port at which a frame's directed route starts, or nil if that is not known.
func (t *Tracker) Origin(f *capture.Frame) *Port {
	if s := t.sourceOf(f, false); s != nil {
		return t.originOf(s, f, false)
	}
	return nil
}

// Locate returns the port at which a request arrives, or from which a response comes. It is nil if that is not known.
func (t *Tracker) Locate(f *capture.Frame) *Port { return t.locate(t.asAskerSaw(f), false) }

// locate can create anonymous nodes for what is not known.
func (t *Tracker) locate(f *capture.Frame, create bool) *Port {
	s := t.sourceOf(f, false)
	if s == nil {
		return nil
	}
	if lid, isRouted := destinationLID(f); !isRouted {
		return t.atLID(s.subnet.current(), lid, create)
	}
	// A simulator's tap shows a manager's answer as sent, whichever port sent it.
	if m := f.MAD; m.AttrID() == SMInfoID && m.IsResponse() {
		if p := t.byPortGUID[decode.GUID(number(m.Data(), smp.SMInfo().GUID))]; p != nil && p.GUID != 0 {
			return p
		}
	}
	if endsAtOrigin(f) {
		return t.originOf(s, f, create)
	}
	exit := t.lastExit(s, f, create)
	if exit == nil {
		return nil
	}
	return t.cross(exit, f, len(f.MAD.Route())-1, create)
}

// The places of DrSLID and DrDLID, which give a directed route a LID-routed part at its start or its end.
const drSLID, drDLID = 32, 34

func lidAt(m decode.MAD, offset int) decode.LID {
	if len(m) < offset+2 {
		return 0
	}
	return decode.LID(binary.BigEndian.Uint16(m[offset:]))
}

// agentLID returns the LID that a request was sent to.
func agentLID(f *capture.Frame) decode.LID {
	if f.MAD.IsResponse() {
		return f.Src.LID
	}
	return f.Dst.LID
}

// destinationLID returns the LID at which a request ends, unless it ends at a directed route's last hop.
func destinationLID(f *capture.Frame) (lid decode.LID, isRouted bool) {
	m := f.MAD
	switch {
	case m.Class() != decode.ClassDirectedSMP:
		return agentLID(f), false
	case m.Route() == nil:
		return 0, false
	case isIncoming(f):
		return 0, true
	case lidAt(m, drDLID).IsUnicast():
		return lidAt(m, drDLID), false
	case lidAt(m, drSLID).IsUnicast() && len(m.Route()) == 0:
		return agentLID(f), false
	}
	return 0, true
}

// isIncoming is true of another port's request to the capturing one, and of its answer. Its route starts elsewhere.
func isIncoming(f *capture.Frame) bool {
	return f.Direction != 0 && f.MAD.IsResponse() == (f.Direction == decode.Sent)
}

func endsAtOrigin(f *capture.Frame) bool { return len(f.MAD.Route()) == 0 || isIncoming(f) }

func senderOf(m decode.MAD) uint32 { return uint32(m.TID() >> 32) }

func (t *Tracker) originOf(s *source, f *capture.Frame, create bool) *Port {
	if len(s.others) > 0 && !isIncoming(f) {
		if other := s.others[senderOf(f.MAD)]; other != nil {
			return other
		}
	}
	if s.origin == nil && create {
		s.origin = t.addNode(0, 0, 0)
	}
	return s.origin.current()
}

// lastExit returns the port by which a directed route makes its last hop.
func (t *Tracker) lastExit(s *source, f *capture.Frame, create bool) (exit *Port) {
	var at *Port
	if lidAt(f.MAD, drSLID).IsUnicast() {
		at = t.atLID(s.subnet.current(), agentLID(f), create)
	} else {
		at = t.originOf(s, f, create)
	}
	for hop, number := range f.MAD.Route() {
		if hop > 0 {
			at = t.cross(exit, f, hop-1, create)
		}
		// Only a switch passes an SMP on.
		if at == nil || number == 0 || hop > 0 && !at.node.isSwitch() && !at.node.IsAnonymous() {
			return nil
		}
		exit = at.node.Port(number)
		if exit == nil && create {
			exit = t.port(at.node, number)
		}
		if exit == nil {
			return nil
		}
	}
	return exit
}

// cross returns the port at which one hop of a route arrives. It creates only for an answer, which has come that way.
func (t *Tracker) cross(exit *Port, f *capture.Frame, hop int, create bool) *Port {
	if create {
		exit.heard()
	}
	if exit.beyond == nil && create {
		exit.beyond = t.addNode(0, 0, 0)
	}
	at := exit.Beyond()
	if at == nil || at.node.IsAnonymous() || !f.MAD.IsResponse() {
		return at
	}
	// An answer lists the ports by which its request entered. If they differ, it did not take the cables that we know.
	if back := f.MAD.ReturnRoute(); hop < len(back) && back[hop] != 0 && back[hop] != at.Number {
		return nil
	}
	return at
}
