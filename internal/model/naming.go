package model

import (
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
)

// subnetOf returns the subnet of a capture's port that is seen for the first time.
func (t *Tracker) subnetOf(f *capture.Frame) *Subnet {
	if tap := t.tapOf(f); tap != nil {
		tap.isShared = true
		return tap.subnet
	}
	s := &Subnet{byLID: map[decode.LID]*Port{}}
	if t.Names == nil {
		return s
	}
	s.names = t.Names.Foreseen(f.Port)
	switch {
	case s.names != nil:
	case len(t.sources) == 0:
		t.Names.ForgetSubnets()
		t.namesGiven = t.Names.Version()
		s.names = t.Names
	default:
		s.names = t.Names.NewSubnet(t.namesGiven)
	}
	return s
}

// tapOf returns the rest of a simulator's capture, or nil. A tap names a port only for a directed route, after the
// node at which it starts. Among several files, "FILE:" goes before that, and an adapter's port has a slash.
func (t *Tracker) tapOf(f *capture.Frame) *source {
	if f.MAD.Class() != decode.ClassDirectedSMP {
		return nil
	}
	colon := strings.LastIndexByte(f.Port, ':')
	if strings.Contains(f.Port[colon+1:], "/") {
		return nil
	}
	return t.sources[f.Port[:max(colon, 0)]]
}

// NamesOf returns the names of the subnet in which a frame was captured.
func (t *Tracker) NamesOf(f *capture.Frame) *names.Directory {
	if s := t.Subnet(f); s != nil {
		return s.names
	}
	return t.Names
}

// RewindNames makes the names that a whole capture has given good for reading it again, from its first frame.
func (t *Tracker) RewindNames() {
	byPort := map[string]*names.Directory{}
	for port, s := range t.sources {
		byPort[port] = s.subnet.current().names
	}
	t.Names.Rewind(byPort)
}

// RouteEnd returns the port at the far end of a frame's directed route. It is zero if that is not known.
func (t *Tracker) RouteEnd(f *capture.Frame) names.End {
	if f.MAD.Class() != decode.ClassDirectedSMP || f.MAD.BaseVersion() != 1 {
		return names.End{}
	}
	if s := t.sourceOf(f, false); s != nil && s.isShared && isIncoming(t.asAskerSaw(f)) {
		return names.End{} // a tap does not say which of its nodes was asked
	}
	at := t.Locate(f)
	if at == nil {
		return names.End{}
	}
	end := at.end()
	return names.End{Node: end.node.GUID, Port: end.GUID, LID: end.LID, LMC: end.LMC, Description: end.node.Description}
}

// nameLID tells the subnet's names who has a LID.
func (s *Subnet) nameLID(lid decode.LID) {
	switch end := s.Port(lid); {
	case s.names == nil:
	case end == nil:
		s.names.ReleaseLID(lid)
	case !end.node.IsAnonymous():
		s.names.AddPortAt(end.node.GUID, end.GUID, lid, lid == end.LID || end.LID == 0)
	case end.node.Description != "":
		s.names.AddLID(lid, end.node.Description)
	}
}

// nameNode passes on a node's new description.
func (t *Tracker) nameNode(end *Port) {
	switch {
	case t.Names == nil || end.node.Description == "":
	case end.node.IsAnonymous():
		for lid := range end.LIDs() {
			if t.subnet().Port(lid) == end {
				t.subnet().nameLID(lid)
			}
		}
	default:
		t.Names.AddNode(end.node.GUID, end.node.Description)
	}
}
