package fabric

import (
	"context"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// PortInfo is a port's PortInfo, with what else it takes to read its speeds.
// The zero PortInfo is one that was not read, whose getters give zero.
type PortInfo struct {
	data   [64]byte
	vendor [16]byte // the start of MlnxExtPortInfo
	// have comes from the end port, because a switch's external ports have zero masks.
	have capabilities
	read bool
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

func (i *PortInfo) store(view decode.View) {
	copy(i.data[:], view.Bytes())
	i.read = true
}

func (i *PortInfo) field(f *decode.Field) uint64 {
	n, _ := f.Uint(i.data[:])
	return n
}

// Known reports whether the port answered.
func (i *PortInfo) Known() bool { return i.read }

// View returns the attribute, with the capabilities that apply to the port.
func (i *PortInfo) View() decode.View {
	return smp.PortInfo().Over(i.data[:]).WithCapabilities(i.have.Capabilities)
}

// State returns the logical state.
func (i *PortInfo) State() umad.PortState { return umad.PortState(i.field(smp.PortInfo().PortState)) }

// Physical returns the physical state.
func (i *PortInfo) Physical() PhysicalState {
	return PhysicalState(i.field(smp.PortInfo().PortPhysicalState))
}

// IsUp reports whether the port has a link that can carry SMPs. Nothing else in
// the PortInfo of a port that is down need be valid.
func (i *PortInfo) IsUp() bool {
	physical := i.Physical()
	return physical == LinkUp || physical > LinkUp && i.State() > umad.PortDown
}

// IsSM reports whether a subnet manager runs on an end port.
func (i *PortInfo) IsSM() bool { return i.field(smp.PortInfo().CapabilityMask)&2 != 0 }

// MTU returns the link's MTU in bytes, as the subnet manager set it.
func (i *PortInfo) MTU() int { return i.bytes(smp.PortInfo().NeighborMTU) }

// MTUCap returns the largest MTU that the port supports, in bytes.
func (i *PortInfo) MTUCap() int { return i.bytes(smp.PortInfo().MTUCap) }

func (i *PortInfo) bytes(f *decode.Field) int {
	size, _ := f.Magnitude(i.field(f))
	return int(size)
}

// Link returns the active width and speed, or zero for a port that is down.
func (i *PortInfo) Link() topology.Link {
	if !i.IsUp() {
		return topology.Link{}
	}
	return i.abilities(smp.PortInfo().Active, fields().vendorActive).Best()
}

// Enabled returns what the port may train to.
func (i *PortInfo) Enabled() Abilities {
	enabled := i.abilities(smp.PortInfo().Enabled, fields().vendorEnabled)
	const extendedSpeedsOff = 30
	if enabled.Speeds.Ext == extendedSpeedsOff {
		enabled.Speeds.Ext = 0
	}
	return enabled.And(i.abilities(smp.PortInfo().Supported, fields().vendorSupported))
}

// Supported returns what the port's hardware can do. ibsim's ports claim every
// width and speed, as no hardware does, so for them it is what is enabled, and 4X if they run at 1X.
func (i *PortInfo) Supported() Abilities {
	const everyWidth = 0x1f
	supported := i.abilities(smp.PortInfo().Supported, fields().vendorSupported)
	if supported.Widths == everyWidth {
		supported = i.Enabled()
		if i.Link().Width == 1 {
			supported.Widths |= topology.Width(4).Code()
		}
	}
	return supported
}

func (i *PortInfo) abilities(f smp.LinkFields, vendorSpeed *decode.Field) Abilities {
	vendor, _ := vendorSpeed.Uint(i.vendor[:])
	speeds := topology.SpeedCodes{Base: uint8(i.field(f.Speed)), Vendor: uint8(vendor)}
	if i.have.extended {
		speeds.Ext = uint8(i.field(f.SpeedExt))
	}
	if i.have.extended2 {
		speeds.Ext2 = uint8(i.field(f.SpeedExt2))
	}
	return Abilities{uint8(i.field(f.Width)), speeds}
}

func (i *PortInfo) ownCapabilities() (have capabilities) {
	have.Mask = uint32(i.field(smp.PortInfo().CapabilityMask))
	if have.Mask == 0 {
		return have
	}
	view := smp.PortInfo().Over(i.data[:])
	active := smp.PortInfo().Active
	have.Mask2 = uint32(view.Uint(smp.PortInfo().CapabilityMask2))
	have.extended = view.Get(active.SpeedExt).State() == decode.Present
	have.extended2 = view.Get(active.SpeedExt2).State() == decode.Present
	return have
}

// modifierFor returns PortInfo's modifier for a port whose end port this is.
func (i *PortInfo) modifierFor(number uint8) uint32 {
	return query.PortModifier(number, decode.Capabilities{Mask: uint32(i.field(smp.PortInfo().CapabilityMask))})
}

// mayBeFDR10 reports whether only the vendor's attribute can tell the port's speed.
func (i *PortInfo) mayBeFDR10(vendorID uint32, deviceID uint16) bool {
	return hasVendorPortInfo(vendorID, deviceID) && i.Link().Speed == topology.QDR
}

// hasVendorPortInfo is true for devices from ConnectX-3 and SwitchX on. To another
// maker's device, the attribute's number could mean anything.
func hasVendorPortInfo(vendorID uint32, deviceID uint16) bool {
	const mellanox, bull = 0x0002c9, 0x00119f
	switch vendorID {
	case bull:
		return deviceID>>8 == 0x1b
	case mellanox, 0:
		return deviceID >= 0x1003 && deviceID <= 0x10ff || deviceID>>4 == 0xa2d || deviceID >= 0xc738
	}
	return false
}

// ReadPort reads one port of the node at a destination, with no discovery.
func ReadPort(ctx context.Context, c *umad.Client, d query.Dest, number uint8) (*PortInfo, error) {
	info := &PortInfo{}
	view, err := query.Get(ctx, c, d, smp.NodeInfo().Attribute, 0)
	if err != nil {
		return info, err
	}
	id := identify(view)
	var end PortInfo
	if id.kind == topology.Switch && number != 0 {
		if view, err = query.Get(ctx, c, d, smp.PortInfo().Attribute, 0); err != nil {
			return info, err
		}
		end.store(view)
		if view, err = query.Get(ctx, c, d, smp.PortInfo().Attribute, end.modifierFor(number)); err != nil {
			return info, err
		}
		info.store(view)
	} else {
		port, err := query.GetPortInfo(ctx, c, d, number)
		if err != nil {
			return info, err
		}
		info.store(smp.PortInfo().View(port.Answer))
		end = *info
	}
	info.have = end.ownCapabilities()
	if info.mayBeFDR10(id.vendorID, id.deviceID) {
		view, err = query.Get(ctx, c, d, fields().vendorPortInfo, uint32(number))
		if err != nil && query.StatusOf(err) == 0 {
			return &PortInfo{}, err
		}
		copy(info.vendor[:], view.Bytes())
	}
	return info, nil
}

// Reread brings a port's PortInfo up to date with one SMP, and keeps what else
// was learnt about its speeds. A port that does not answer becomes unknown.
func (i *PortInfo) Reread(ctx context.Context, c *umad.Client, d query.Dest, number uint8) error {
	view, err := query.Get(ctx, c, d, smp.PortInfo().Attribute, uint32(number))
	if err != nil {
		*i = PortInfo{}
		return err
	}
	i.store(view)
	return nil
}
