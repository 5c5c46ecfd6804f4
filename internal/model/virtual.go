package model

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// The attributes of virtual ports.
const (
	VirtualizationInfoID decode.AttrID = 0xffb0
	VPortInfoID          decode.AttrID = 0xffb1
)

// VPortShift is where a modifier has a virtual port's index.
const VPortShift = 16

var (
	virtualizationFields = smp.Handles[struct {
		VirtualizationEnabled, VPortIndexTop *decode.Field
	}](decode.ClassSMP, "VirtualizationInfo")

	vportFields = smp.Handles[struct {
		VPortState, LIDRequired, VPortLID, VPortGUID *decode.Field
	}](decode.ClassSMP, "VPortInfo")
)

// HasVirtualization reports whether the port says that it answers the attributes of virtual ports.
func (i *PortInfo) HasVirtualization() bool {
	const isVirtualizationSupported = 1 << 2
	return i.have.Mask2&isVirtualizationSupported != 0
}

// TopVirtualPort returns the highest index in use that a VirtualizationInfo gives. Index 0 is the port itself.
func TopVirtualPort(info []byte) uint16 {
	if number(info, virtualizationFields().VirtualizationEnabled) == 0 {
		return 0
	}
	return uint16(number(info, virtualizationFields().VPortIndexTop))
}

// VirtualPortIn reads a VPortInfo. One that is down may still show the addresses that it last had.
func VirtualPortIn(info []byte, index uint16) (v topology.VirtualPort, isUp bool) {
	f := vportFields()
	v = topology.VirtualPort{Index: index, GUID: decode.GUID(number(info, f.VPortGUID))}
	if lid := decode.LID(number(info, f.VPortLID)); lid.IsUnicast() && number(info, f.LIDRequired) != 0 {
		v.LID = lid
	}
	return v, umad.PortState(number(info, f.VPortState)) > umad.PortDown
}

// maxVirtualPorts is how many of one port's virtual ports a tracker keeps.
const maxVirtualPorts = 1024

// takeVirtualPort makes a virtual port's GUID and LID lead to the end port that has it.
func (t *Tracker) takeVirtualPort(end *Port, key Key, info []byte) {
	v, isUp := VirtualPortIn(info, uint16(key.Index>>VPortShift))
	if v.Index == 0 {
		return
	}
	s := t.subnet()
	if i := slices.IndexFunc(end.Virtual, func(old topology.VirtualPort) bool { return old.Index == v.Index }); i >= 0 {
		old := end.Virtual[i]
		end.Virtual = slices.Delete(end.Virtual, i, i+1)
		if isKept := isUp && v.LID == old.LID; !isKept && !end.TakesLID(old.LID) && s.Port(old.LID) == end {
			delete(s.byLID, old.LID)
			s.nameLID(old.LID)
			t.moves++
		}
	}
	if !isUp {
		return
	}
	if len(end.Virtual) == maxVirtualPorts {
		t.Full = true
		return
	}
	end.Virtual = append(end.Virtual, v)
	if t.Names != nil && !end.node.IsAnonymous() {
		t.Names.AddPort(end.node.GUID, v.GUID, 0, 0)
	}
	if v.LID != 0 {
		t.claimLID(end, v.LID)
	}
}
