package demo

import (
	"cmp"
	"sync"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// PortInfo's capability bits.
const (
	isSM              = 1 << 1
	hasSLMapping      = 1 << 6
	hasLED            = 1 << 9
	hasSystemGUID     = 1 << 11
	hasExtendedSpeeds = 1 << 14
	hasMask2          = 1 << 15
	hasCM             = 1 << 16
	hasVendorClasses  = 1 << 20
	hasReregistration = 1 << 25

	hasPortInfoExtended = 1 << 1
	hasWidth2X          = 1 << 4
	hasHDR              = 1 << 5
	hasNDR              = 1 << 10
	hasExtendedSpeeds2  = 1 << 11
	hasXDR              = 1 << 12
)

// capabilitiesBySpeed is what each generation of device adds.
var capabilitiesBySpeed = [topology.XDR + 1]decode.Capabilities{
	topology.SDR: {Mask: hasSLMapping | hasLED | hasSystemGUID | hasVendorClasses},
	topology.FDR: {Mask: hasExtendedSpeeds},
	topology.EDR: {Mask: hasMask2, Mask2: hasPortInfoExtended},
	topology.HDR: {Mask2: hasWidth2X | hasHDR},
	topology.NDR: {Mask2: hasNDR},
	topology.XDR: {Mask2: hasExtendedSpeeds2 | hasXDR},
}

func (n *node) hasExtendedPortInfo() bool { return n.fastest >= topology.EDR }

func (p *port) capabilities() (have decode.Capabilities) {
	for _, added := range capabilitiesBySpeed[:p.node.fastest+1] {
		have.Mask |= added.Mask
		have.Mask2 |= added.Mask2
	}
	if !p.node.isSwitch() {
		have.Mask |= hasCM | hasReregistration
	}
	if p.node.offers("HierarchyInfo") {
		have.Mask |= hasHierarchy
	}
	if p.node.offers("VirtualizationInfo") {
		have.Mask2 |= hasVirtualization
	}
	if p.manager != nil || p.listenerFor(decode.ClassSA, 0, decode.MethodGet) != nil {
		have.Mask |= isSM
	}
	return have
}

const subnetTimeout = 18

// defaultSettings is a port as OpenSM's defaults leave it.
var defaultSettings = sync.OnceValue(func() record {
	info := newRecord(decode.ClassSMP, "PortInfo")
	for name, value := range map[string]uint64{
		"LinkDownDefaultState": uint64(model.Polling), "VLCap": 4, "HOQLife": 18, "OperationalVLs": 4,
		"VLArbitrationHighCap": 8, "VLArbitrationLowCap": 8, "SubnetTimeOut": subnetTimeout,
		"RespTimeValue": 16, "LocalPhyErrors": 8, "OverrunErrors": 8,
	} {
		info.set(name, value)
	}
	return info
})

// ownSettings returns settings that may be changed.
func (p *port) ownSettings() record {
	if p.settings == nil {
		p.settings = new(defaultSettings().clone())
	}
	return *p.settings
}

func (p *port) violate(counter string) {
	settings := p.ownSettings()
	settings.set(counter, min(settings.get(counter)+1, 0xffff))
}

func (p *port) matchesKey(m decode.MAD) bool {
	return p.settings == nil || p.settings.get("M_Key") == 0 || p.settings.get("M_Key") == m.Key()
}

// acceptsKey makes the M_Key check. Protection levels 0 and 1 let anybody read.
func (p *port) acceptsKey(c call) bool {
	if p.matchesKey(c.mad) || !c.isSet() && p.settings.get("M_KeyProtectBits") < 2 {
		return true
	}
	p.violate("M_KeyViolations")
	return false
}

// infoPort returns the port that a modifier names, or nil. On an adapter, 0 is the port by which the SMP came in.
func (c call) infoPort() *port {
	number := int(c.modifier().get("Port"))
	if number == 0 {
		return c.at.end()
	}
	return c.at.node.port(number)
}

func (f *Network) answerPortInfo(c call, answer record) decode.Status {
	p := c.infoPort()
	knowsExtendedSpeeds := c.modifier().get("SMSupportsExtendedSpeeds") != 0
	// A device from before FDR takes that bit for part of the port number.
	if p == nil || knowsExtendedSpeeds && p.node.fastest < topology.FDR {
		return decode.StatusInvalidField
	}
	set := c.request().clone()
	if !knowsExtendedSpeeds {
		set.set("LinkSpeedExtEnabled", 0)
		set.set("LinkSpeedExtEnabled2", 0)
	}
	if c.isSet() && !p.accepts(set) {
		return decode.StatusInvalidField
	}
	matched := c.at.end().matchesKey(c.mad)
	if c.isSet() {
		f.setPortInfo(p, set)
	}
	p.fillInfo(answer, c.at)
	if !matched && c.at.end().settings.get("M_KeyProtectBits") == 1 {
		answer.set("M_Key", 0)
	}
	return 0
}

func (p *port) fillInfo(info record, at *port) {
	copy(info.Bytes(), cmp.Or(p.settings, new(defaultSettings())).Bytes())
	// A switch's other ports leave these to port 0.
	if p.isEnd() {
		have := p.capabilities()
		info.set("GIDPrefix", p.prefix)
		info.set("LID", uint64(p.LID))
		info.set("LMC", uint64(p.LMC))
		info.set("MasterSMLID", uint64(p.smLID))
		info.set("CapabilityMask", uint64(have.Mask))
		info.set("CapabilityMask2", uint64(have.Mask2))
		info.set("GUIDCap", guidCap)
	}
	info.set("LocalPortNum", uint64(at.Number))
	info.set("PortState", uint64(p.state))
	info.set("PortPhysicalState", uint64(p.physicalState()))
	info.set("MTUCap", uint64(p.mtuCap))
	info.set("NeighborMTU", uint64(p.neighborMTU))
	info.set("LinkWidthSupported", uint64(p.supported.Widths))
	info.set("LinkWidthEnabled", uint64(p.enabled.Widths))
	info.set("LinkWidthActive", uint64(p.Width.Code()))
	active := p.activeSpeeds()
	info.set("LinkSpeedSupported", uint64(p.supported.Speeds.Base))
	info.set("LinkSpeedEnabled", uint64(p.enabled.Speeds.Base))
	info.set("LinkSpeedActive", uint64(active.Base))
	if p.node.fastest >= topology.FDR {
		info.set("LinkSpeedExtSupported", uint64(p.supported.Speeds.Ext))
		info.set("LinkSpeedExtEnabled", uint64(p.enabled.Speeds.Ext))
		info.set("LinkSpeedExtActive", uint64(active.Ext))
	}
	if p.node.fastest >= topology.XDR {
		info.set("LinkSpeedExtSupported2", uint64(p.supported.Speeds.Ext2))
		info.set("LinkSpeedExtEnabled2", uint64(p.enabled.Speeds.Ext2))
		info.set("LinkSpeedExtActive2", uint64(active.Ext2))
	}
}

// activeSpeeds shows any speed above QDR as QDR too, as devices do for older software.
func (p *port) activeSpeeds() topology.SpeedCodes {
	if !p.isUp() {
		return topology.SDR.Codes()
	}
	return p.Speed.Codes().Or(min(p.Speed, topology.QDR).Codes())
}

// enabledBy reads the masks that a Set asks for: zero is no change, and all is whatever is supported.
func enabledBy(requested uint64, all, enabled, supported uint8) uint8 {
	switch uint8(requested) {
	case 0:
		return enabled
	case all:
		return supported
	}
	return uint8(requested)
}

func (p *port) enabledBy(set record) model.Abilities {
	const noExtendedSpeeds = 30
	now := p.enabled
	can := p.supported
	now.Widths = enabledBy(set.get("LinkWidthEnabled"), 255, now.Widths, can.Widths)
	now.Speeds.Base = enabledBy(set.get("LinkSpeedEnabled"), 15, now.Speeds.Base, can.Speeds.Base)
	now.Speeds.Ext2 = enabledBy(set.get("LinkSpeedExtEnabled2"), 7, now.Speeds.Ext2, can.Speeds.Ext2)
	now.Speeds.Ext = enabledBy(set.get("LinkSpeedExtEnabled"), 31, now.Speeds.Ext, can.Speeds.Ext)
	if now.Speeds.Ext == noExtendedSpeeds {
		now.Speeds.Ext = 0
		now.Speeds.Ext2 = 0
	}
	return now
}

// accepts reports whether a Set asks only for what the port can do.
func (p *port) accepts(set record) bool {
	state := umad.PortState(set.get("PortState"))
	physical := model.PhysicalState(set.get("PortPhysicalState"))
	size := mtu(set.get("NeighborMTU"))
	enabled := p.enabledBy(set)
	switch {
	case state == umad.PortInit, state > umad.PortActive,
		state > umad.PortInit && state != p.state+1 && state != p.state:
		return false
	case physical > model.Disabled, p.Number == 0 && physical != 0:
		return false
	case physical != 0 && state > umad.PortDown, set.get("LinkDownDefaultState") > uint64(model.Polling), size == 0:
		return false
	case p.isEnd() && (!decode.LID(set.get("LID")).IsUnicast() || !decode.LID(set.get("MasterSMLID")).IsUnicast()):
		return false
	}
	return size <= p.mtuCap && enabled.And(p.supported) == enabled &&
		set.get("OperationalVLs") <= defaultSettings().get("VLCap")
}

func (f *Network) setPortInfo(p *port, set record) {
	settings := p.ownSettings()
	settings.copyFrom(set, "VLHighLimit", "VLStallCount", "HOQLife", "LocalPhyErrors", "OverrunErrors", "InitTypeReply")
	for _, name := range []string{"LinkDownDefaultState", "OperationalVLs"} {
		settings.set(name, cmp.Or(set.get(name), settings.get(name)))
	}
	if p.isEnd() {
		settings.copyFrom(set, "M_Key", "M_KeyLeasePeriod", "M_KeyProtectBits", "MasterSMSL", "SubnetTimeOut")
		for _, counter := range []string{"M_KeyViolations", "P_KeyViolations", "Q_KeyViolations"} {
			if set.get(counter) == 0 {
				settings.set(counter, 0)
			}
		}
		p.prefix = set.get("GIDPrefix")
		p.smLID = decode.LID(set.get("MasterSMLID"))
		p.LID = decode.LID(set.get("LID"))
		p.LMC = uint8(set.get("LMC"))
	} else {
		settings.copyFrom(set, "PartitionEnforcementInbound", "PartitionEnforcementOutbound")
	}
	p.enabled = p.enabledBy(set)
	p.neighborMTU = mtu(set.get("NeighborMTU"))
	state := umad.PortState(set.get("PortState"))
	physical := model.PhysicalState(set.get("PortPhysicalState"))
	switch {
	case physical != 0:
		p.disabled = physical == model.Disabled || physical == model.Asleep
		f.bounce(p)
	case state == umad.PortDown:
		f.bounce(p)
	case state != 0:
		p.state = state
	}
}

func answerExtendedPortInfo(c call, answer record) decode.Status {
	p := c.infoPort()
	if p == nil {
		return decode.StatusInvalidField
	}
	if c.attribute.Name() == "PortInfoExtended" {
		const fecModeSupported, reedSolomon = 1, 2
		answer.set("CapabilityMask", fecModeSupported)
		if p.isUp() && p.Speed >= topology.EDR {
			answer.set("FECModeActive", reedSolomon)
		}
		return 0
	}
	if c.isSet() && c.request().get("StateChangeEnable")&1 != 0 {
		p.enabled.Speeds.Vendor = uint8(c.request().get("LinkSpeedEnabled")) & p.supported.Speeds.Vendor
	}
	answer.set("LinkSpeedSupported", uint64(p.supported.Speeds.Vendor))
	answer.set("LinkSpeedEnabled", uint64(p.enabled.Speeds.Vendor))
	answer.set("LinkSpeedActive", uint64(p.activeSpeeds().Vendor))
	return 0
}
