package model

import (
	"fmt"
	"slices"
	"strconv"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
)

// Subnet is a space of LIDs. Each file or port of a capture has its own, until a port's GUID is seen in two.
type Subnet struct {
	byLID  map[decode.LID]*Port
	joined *Subnet
	// names follows byLID. It is nil if the tracker has no Names.
	names *names.Directory
}

func (s *Subnet) current() *Subnet {
	for s != nil && s.joined != nil {
		s = s.joined
	}
	return s
}

// Port returns the end port that last had a LID, or nil.
func (s *Subnet) Port(lid decode.LID) *Port {
	if s == nil {
		return nil
	}
	p := s.current().byLID[lid].current()
	if p == nil {
		return nil
	}
	return p.end()
}

func (t *Tracker) subnet() *Subnet { return t.source.subnet.current() }

func (t *Tracker) atLID(s *Subnet, lid decode.LID, create bool) *Port {
	p := s.Port(lid)
	if p != nil || !create || !lid.IsUnicast() {
		return p
	}
	p = t.addNode(0, 0, 0)
	if p != nil {
		p.LID = lid
		s.byLID[lid] = p
	}
	return p
}

// join records that an end port is in the present frame's subnet.
func (t *Tracker) join(end *Port) {
	if t.Names != nil && end.named != end.GUID {
		end.named = end.GUID
		t.Names.AddPort(end.node.GUID, end.GUID, 0, 0)
	}
	other := end.subnet
	end.subnet = t.subnet()
	t.joinSubnet(other)
}

// joinSubnet makes a subnet, which may be nil, one with the present frame's.
func (t *Tracker) joinSubnet(other *Subnet) {
	from := t.subnet()
	to := other.current()
	if to == nil || to == from {
		return
	}
	if len(from.byLID) > len(to.byLID) {
		from, to = to, from
	}
	ports := from.byLID
	from.byLID = nil
	from.joined = to
	to.names.Join(from.names)
	for lid, p := range ports {
		p = p.current()
		other := to.Port(lid)
		switch {
		case other == nil:
			to.byLID[lid] = p
		case p.node.IsAnonymous():
			t.merge(p.node, other)
		case other.node.IsAnonymous():
			t.merge(other.node, p)
		}
		to.nameLID(lid)
	}
}

// assignLID gives an end port the LID and LMC that its PortInfo or the SA's record has.
func (t *Tracker) assignLID(end *Port, lid decode.LID, lmc uint8) {
	s := t.subnet()
	if !lid.IsUnicast() {
		lid = 0
	}
	if lid == 0 && end.node.IsAnonymous() {
		return // the LID at which it has answered is all that is known of it
	}
	if end.LID == lid && end.LMC == lmc && (lid == 0 || s.Port(lid) == end && end.lastLID == lid) {
		return
	}
	for old := range end.LIDs() {
		if isKept := lid != 0 && old >= lid && int(old) < int(lid)+1<<lmc; !isKept && s.Port(old) == end {
			delete(s.byLID, old)
			s.nameLID(old)
			t.moves++
		}
	}
	end.LID = lid
	end.LMC = lmc
	if lid == 0 {
		return
	}
	// The plane that was first to change has told of it for the whole port.
	isTold := slices.ContainsFunc(end.Planes(), func(p *topology.Port) bool {
		return p != end.Port && p.LID == lid && p.LMC == lmc
	})
	if end.lastLID != 0 && (end.lastLID != lid || end.lastLMC != lmc) && !isTold {
		t.report(Change{
			Kind: LID, Port: end.Port, OfNode: end.Number == 0,
			Before: LIDRange(end.lastLID, end.lastLMC), After: LIDRange(lid, lmc),
			Setup: !end.isConfigured() && !end.node.everActive,
		})
	}
	end.lastLID = lid
	end.lastLMC = lmc
	for each := range end.LIDs() {
		t.claimLID(end, each)
	}
}

// claimLID makes a LID lead to an end port. It returns the other port that it led to, if that was identified.
func (t *Tracker) claimLID(end *Port, lid decode.LID) (other *Port) {
	s := t.subnet()
	other = s.Port(lid)
	s.byLID[lid] = end
	s.nameLID(lid)
	// Speeds may not be known yet, so a shared GUID is enough to make planes here.
	if other == nil || other == end.current() || other.node == end.node && other.GUID == end.GUID {
		return nil
	}
	if other.node.IsAnonymous() {
		t.merge(other.node, end)
		return nil
	}
	t.moves++
	return other
}

// answersAt records that a port has answered at a LID, which need not be its first.
func (t *Tracker) answersAt(end *Port, lid decode.LID) {
	if !lid.IsUnicast() {
		return
	}
	if end.LID == 0 {
		end.LID = lid
	}
	other := t.claimLID(end, lid)
	if other == nil {
		return
	}
	t.report(Change{Kind: LIDOwner, Port: end.Port, Peer: other.Port, LID: lid, What: "LID " + LIDRange(lid, 0)})
	// A port that gave this LID in its own PortInfo may have it still: the two are then duplicates.
	if other.LID == lid && !other.hasGivenPortInfo() {
		other.LID = 0
	}
}

// LIDRange returns the LIDs that a base and an LMC give, in words.
func LIDRange(lid decode.LID, lmc uint8) string {
	switch {
	case lid == 0:
		return "none"
	case lmc == 0:
		return strconv.Itoa(int(lid))
	}
	return fmt.Sprintf("%d-%d", lid, int(lid)+1<<lmc-1)
}
