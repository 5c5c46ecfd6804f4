package model

import (
	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// PortInfo is a port's PortInfo, with what else it takes to read its speeds.
// The zero PortInfo is one that was not read, whose getters give zero.
type PortInfo struct {
	data, vendor []byte
	// have comes from the end port, because a switch's external ports have zero masks.
	have capabilities
}

// capabilities are an end port's masks, and which speed fields they make valid.
type capabilities struct {
	decode.Capabilities
	extended, extended2 bool
}

// PhysicalState is coded as PortInfo's PortPhysicalState.
type PhysicalState uint8

// The physical states that madsh acts on.
const (
	Asleep   PhysicalState = 1
	Polling  PhysicalState = 2
	Disabled PhysicalState = 3
	LinkUp   PhysicalState = 5
)

func (s PhysicalState) String() string {
	for _, choice := range smp.PortInfo().PortPhysicalState.Choices() {
		if s != 0 && choice.Code == uint64(s) {
			return choice.Words
		}
	}
	return "unknown"
}

// Abilities are the widths and speeds that a port supports, or has enabled.
type Abilities struct {
	// Widths is a mask for [topology.WidestOf].
	Widths uint8
	Speeds topology.SpeedCodes
}

// And returns what two ports have in common.
func (a Abilities) And(b Abilities) Abilities {
	return Abilities{a.Widths & b.Widths, a.Speeds.And(b.Speeds)}
}

// Best returns the greatest width and speed.
func (a Abilities) Best() topology.Link {
	return topology.Link{Width: topology.WidestOf(a.Widths), Speed: a.Speeds.Fastest()}
}

// NewPortInfo joins a port's PortInfo with its end port's and with its MlnxExtPortInfo. Any of them may be nil.
func NewPortInfo(own, end, vendor []byte) *PortInfo {
	return &PortInfo{data: own, vendor: vendor, have: capabilitiesIn(end)}
}

// Updated returns the port with a later PortInfo, and the same capabilities and MlnxExtPortInfo.
func (i *PortInfo) Updated(own []byte) *PortInfo {
	return &PortInfo{data: own, vendor: i.vendor, have: i.have}
}

// Field returns a field that no capability governs.
func (i *PortInfo) Field(f *decode.Field) uint64 { return number(i.data, f) }

// Known reports whether the port answered.
func (i *PortInfo) Known() bool { return i.data != nil }

// View returns the attribute, with the capabilities that apply to the port.
func (i *PortInfo) View() decode.View {
	return smp.PortInfo().Over(i.data).WithCapabilities(i.have.Capabilities)
}

// State returns the logical state.
func (i *PortInfo) State() umad.PortState { return umad.PortState(i.Field(smp.PortInfo().PortState)) }

// Physical returns the physical state.
func (i *PortInfo) Physical() PhysicalState {
	return PhysicalState(i.Field(smp.PortInfo().PortPhysicalState))
}

// IsUp reports whether the port has a link that can carry SMPs. Nothing else in
// the PortInfo of a port that is down need be valid.
func (i *PortInfo) IsUp() bool {
	physical := i.Physical()
	return physical == LinkUp || physical > LinkUp && i.State() > umad.PortDown
}

// IsDown reports whether the port is known to have no link.
func (i *PortInfo) IsDown() bool { return i.Known() && !i.IsUp() }

// SetLIDOf gives an end port the LID and LMC in its PortInfo, unless it has no LID yet.
func (i *PortInfo) SetLIDOf(end *topology.Port) {
	if lid := decode.LID(i.Field(smp.PortInfo().LID)); lid.IsUnicast() {
		end.LID = lid
		end.LMC = uint8(i.Field(smp.PortInfo().LMC))
	}
}

// isSM is the capability of a port on which a subnet manager runs.
const isSM = 2

// IsSM reports whether a subnet manager runs on an end port.
func (i *PortInfo) IsSM() bool { return i.Field(smp.PortInfo().CapabilityMask)&isSM != 0 }

// MTU returns the link's MTU in bytes, as the subnet manager set it.
func (i *PortInfo) MTU() int { return i.bytes(smp.PortInfo().NeighborMTU) }

// MTUCap returns the largest MTU that the port supports, in bytes.
func (i *PortInfo) MTUCap() int { return i.bytes(smp.PortInfo().MTUCap) }

func (i *PortInfo) bytes(f *decode.Field) int {
	size, _ := f.Magnitude(i.Field(f))
	return int(size)
}

// Link returns the active width and speed, or zero for a port that is down.
func (i *PortInfo) Link() topology.Link {
	if !i.IsUp() {
		return topology.Link{}
	}
	return i.abilities(smp.PortInfo().Active).Best()
}

// Enabled returns what the port may train to.
func (i *PortInfo) Enabled() Abilities {
	enabled := i.abilities(smp.PortInfo().Enabled)
	const extendedSpeedsOff = 30
	if enabled.Speeds.Ext == extendedSpeedsOff {
		enabled.Speeds.Ext = 0
	}
	return enabled.And(i.abilities(smp.PortInfo().Supported))
}

// Supported returns what the port's hardware can do. ibsim's ports claim every
// width and speed, as no hardware does, so for them it is what is enabled, and 4X if they run at 1X.
func (i *PortInfo) Supported() Abilities {
	const everyWidth = 0x1f
	supported := i.abilities(smp.PortInfo().Supported)
	if supported.Widths == everyWidth {
		supported = i.Enabled()
		if i.Link().Width == 1 {
			supported.Widths |= topology.Width(4).Code()
		}
	}
	return supported
}

func (i *PortInfo) abilities(f smp.LinkFields) Abilities {
	speeds := topology.SpeedCodes{Base: uint8(i.Field(f.Speed)), Vendor: uint8(number(i.vendor, f.VendorSpeed))}
	if i.have.extended {
		speeds.Ext = uint8(i.Field(f.SpeedExt))
	}
	if i.have.extended2 {
		speeds.Ext2 = uint8(i.Field(f.SpeedExt2))
	}
	return Abilities{uint8(i.Field(f.Width)), speeds}
}

// capabilitiesIn reads an end port's PortInfo. If that is unknown, an extended speed is believed where one is given.
func capabilitiesIn(end []byte) (have capabilities) {
	if end == nil {
		return capabilities{extended: true, extended2: true}
	}
	f := smp.PortInfo()
	have.Mask = uint32(number(end, f.CapabilityMask))
	if have.Mask == 0 {
		return have
	}
	view := f.Over(end)
	have.Mask2 = uint32(view.Uint(f.CapabilityMask2))
	have.extended = view.Get(f.Active.SpeedExt).State() == decode.Present
	have.extended2 = view.Get(f.Active.SpeedExt2).State() == decode.Present
	return have
}
