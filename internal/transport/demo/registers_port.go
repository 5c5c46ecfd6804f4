package demo

import (
	"fmt"
	"math"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// registerPort returns the port that a register's index names, or nil.
// A switch's chip has numbers of its own, with gaps: port 1 is its local port 3, port 2 is 5, and so on.
func registerPort(r record, n *node) *port {
	number := int(r.get("LocalPort"))
	if r.Layout().Field("LpMsb") != nil {
		number += int(r.get("LpMsb")) << 8
	}
	byInfiniBand := r.Layout().Field("PNAT") != nil && r.get("PNAT") == 1
	if n.isSwitch() && !byInfiniBand {
		if number%2 == 0 {
			return nil
		}
		number /= 2
	}
	if number == 0 {
		return nil
	}
	return n.port(number)
}

func fillPortRegister(r record, n *node) decode.Status {
	p := registerPort(r, n)
	if p == nil {
		return decode.StatusInvalidField
	}
	switch r.Layout().Name() {
	case "PDDR":
		return fillDiagnostics(r, p)
	case "PPCNT":
		fillPhysicalCounters(r, p)
	case "PLIB":
		r.set("IBPort", uint64(p.Number))
	case "PLLP":
		if !p.node.isSwitch() {
			return decode.StatusUnsupportedRegister
		}
		cage, inCage := p.place()
		r.set("LabelPort", cage)
		r.set("IpilStat", 1)
		r.set("IpilNum", inCage)
	case "PAOS":
		r.set("AdminStatus", upOrDown(!p.disabled))
		r.set("OperStatus", upOrDown(p.isUp()))
	case "PMLP":
		r.set("LaneCount", 4)
		for lane := range 4 {
			r.value("LaneModuleMapping").Index(lane).SetUint(uint64(lane)<<16 | uint64(p.Number-1))
		}
	case "PTYS":
		r.setRates("IBLinkWidthCapability", "IBProtoCapability", p.supported.Best(), true)
		r.setRates("IBLinkWidthAdmin", "IBProtoAdmin", p.enabled.Best(), true)
		if p.isUp() {
			r.setRates("IBLinkWidthOper", "IBProtoOper", p.Link, false)
		}
	case "SLTP":
		const sevenNanometres = 4
		r.set("SerDesVersion", sevenNanometres)
	default:
		return decode.StatusUnsupportedRegister
	}
	return 0
}

func upOrDown(isUp bool) uint64 {
	if isUp {
		return 1
	}
	return 2
}

// setRates sets the bits of a width and a speed, or those of all up to them.
func (r record) setRates(widthName, speedName string, link topology.Link, withLower bool) {
	if link.Width == 0 || link.Speed == 0 {
		return
	}
	width := uint64(link.Width)
	speed := uint64(1) << (link.Speed - topology.SDR)
	if withLower {
		width |= width - 1
		speed |= speed - 1
	}
	r.set(widthName, width)
	r.set(speedName, speed)
}

func fillDiagnostics(r record, p *port) decode.Status {
	const operation, troubleshooting, phy, module, linkDown, linkUp, moduleFlags = 0, 1, 2, 3, 6, 8, 9
	switch r.get("PageSelect") {
	case operation:
		fillOperation(r, p)
	case troubleshooting:
		opcode, message := p.trouble()
		r.set("MonitorOpcode", opcode)
		r.setText("StatusMessage", message)
	case module:
		fillModule(r, p)
	case linkDown:
		r.set("DownBlame", p.cage().down.blame)
		r.set("LocalReasonOpcode", p.cage().down.reason)
		if p.peer != nil && p.isUp() { // The peer tells its reason as the link comes up.
			r.set("RemoteReasonOpcode", p.peer.cage().down.reason)
		}
	case phy, linkUp, moduleFlags: // These are not modelled, and read as zero.
	default:
		return decode.StatusInvalidField
	}
	return 0
}

func fillOperation(r record, p *port) {
	const infiniBand, negotiated, fec = 1, 4, 14
	const polling, active, phyLinkUp, phyPolling = 2, 3, 7, 8
	r.set("ProtoActive", infiniBand)
	r.setRates("PhyManagerLinkWidthEnabled", "PhyManagerLinkProtoEnabled", p.enabled.Best(), true)
	r.setRates("CoreToPhyLinkWidthEnabled", "CoreToPhyLinkProtoEnabled", p.enabled.Best(), true)
	if p.hasModule() {
		r.setRates("CableLinkWidthCap", "CableLinkSpeedCap", p.cable.Best(), true)
	}
	if p.isUp() {
		r.set("NegModeActive", negotiated)
		r.set("PhyMngrFsmState", active)
		r.set("IbPhyFsmState", phyLinkUp)
		r.set("PhyFECActive", fec)
		r.setRates("PhyWidthActive", "PhySpeedActive", p.Link, false)
	} else if !p.disabled {
		r.set("PhyMngrFsmState", polling)
		r.set("IbPhyFsmState", phyPolling)
	}
}

func (p *port) trouble() (opcode uint64, message string) {
	switch {
	case !p.hasModule():
		return 1024, "No cable is plugged in"
	case p.disabled:
		return 1, "The port is disabled"
	case !p.isUp():
		return 57, "There is no signal"
	case p.cage().effectiveBER > 1e-12:
		return 15, "The signal is poor"
	}
	return 0, "Nothing is wrong"
}

func fillModule(r record, p *port) {
	const activeCable, passiveCopper, unplugged, nvidia, osfp, inMetres, ready = 1, 3, 4, 3, 8, 1 << 6, 3
	if !p.hasModule() {
		r.set("CableType", unplugged)
		return
	}
	c := p.cage()
	padded := func(name, text string) { r.setText(name, fmt.Sprintf("%-16s", text)) }
	r.set("CableVendor", nvidia)
	r.set("CableIdentifier", osfp)
	r.set("ModuleSt", ready)
	padded("VendorName", "NVIDIA")
	padded("VendorSN", c.serial)
	r.setText("VendorRev", "\x00\x00A2")
	r.setText("DateCode", "24022600")
	if !c.isOptical {
		r.set("CableType", passiveCopper)
		r.set("CableTechnology", 0x0a)
		r.set("CableLength", 15) // tenths of a metre
		padded("VendorPN", "MCP4Y10-N01A")
		return
	}
	r.set("CableType", activeCable)
	r.set("CableLength", inMetres|10)
	padded("VendorPN", "MFA7U10-N010")
	r.set("Wavelength", 850)
	r.setSigned("ModuleTemperature", 256*c.celsius)
	r.setSigned("TemperatureHighTh", 256*80)
	r.setSigned("TemperatureLowTh", 256*-10)
	r.set("Voltage", 32750)
	r.set("VoltageHighTh", 35000)
	r.set("VoltageLowTh", 31000)
	fillLight(r, p)
}

func fillLight(r record, p *port) {
	power := func(microwatts float64) uint64 {
		if r.get("ModuleInfoExt") == 1 {
			return uint64(microwatts)
		}
		return uint64(int64(math.Round(10 * math.Log10(microwatts/1000))))
	}
	for lane := range 4 {
		r.value("RxPower").Index(lane).SetUint(power(1150 + 25*float64(lane)))
		r.value("TxPower").Index(lane).SetUint(power(1400 + 10*float64(lane+int(p.Number))))
		r.value("TxBias").Index(lane).SetUint(4250)
	}
	for _, way := range []string{"Rx", "Tx"} {
		r.set(way+"PowerHighTh", power(3981))
		r.set(way+"PowerLowTh", power(200))
	}
}

// fillPhysicalCounters leaves the other groups zero.
func fillPhysicalCounters(r record, p *port) {
	const physical, statistics = 0x12, 0x16
	c := p.cage()
	bits := p.bitsReceived()
	if !p.isUp() {
		bits = 0
	}
	switch r.get("Grp") {
	case physical:
		r.set("SymbolErrors", uint64(bits*c.symbolBER))
		r.set("LinkDownEvents", c.downs)
		if c.down.reason == downByErrors {
			r.set("UnintentionalLinkDownEvents", c.downs)
		} else {
			r.set("IntentionalLinkDownEvents", c.downs)
		}
	case statistics:
		r.set("PhyReceivedBits", uint64(bits))
		r.set("PhySymbolErrors", uint64(bits*c.symbolBER))
		r.set("PhyCorrectedBits", uint64(bits*max(c.rawBER-c.effectiveBER, 0)))
		r.set("PhyEffectiveErrors", uint64(bits*c.effectiveBER))
		for lane := range min(int(p.Width), 8) {
			r.value("PhyRawErrors").Index(lane).SetUint(uint64(bits * c.rawBER / float64(p.Width)))
		}
		rates := map[string]float64{"Raw": c.rawBER, "Effective": c.effectiveBER, "Symbol": c.symbolBER}
		for name, rate := range rates {
			coefficient, magnitude := splitRate(rate)
			r.set(name+"BERCoef", coefficient)
			r.set(name+"BERMagnitude", magnitude)
		}
	default:
		return
	}
	r.set("TimeSinceLastClear", uint64(uptime.Milliseconds()))
}
