package demo

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

func answerVendorClassInfo(_ *Network, c call, answer record) decode.Status {
	fillClassPortInfo(answer, c, decode.Capabilities{})
	return 0
}

func answerGeneralInfo(_ *Network, c call, answer record) decode.Status {
	const hasAccessRegister = 1 << 20
	if c.isSet() {
		return decode.StatusUnsupportedAttribute
	}
	fillGeneral(answer, c.at.node)
	answer.set("CapabilityMask", hasAccessRegister)
	return 0
}

func (c call) asksGeneralInfo() bool {
	return c.mad.Class() == decode.ClassVendor && c.mad.AttrID() == model.GeneralInfoKey.Attr && !c.isSet() &&
		c.at.node.VendorID == model.MellanoxID && c.at.node.fastest > topology.DDR
}

// answerBareGeneralInfo is that of a node outside the nvidia scenarios, which offers no registers.
func answerBareGeneralInfo(_ *Network, c call, answer record) decode.Status {
	answer.set("DeviceID", uint64(c.at.node.DeviceID))
	return 0
}

// answerRegisterGet serves a register in blocks. No register can be written.
func answerRegisterGet(_ *Network, c call, answer record) decode.Status {
	if c.isSet() {
		return decode.StatusUnsupportedAttribute
	}
	held, status := readRegister(c)
	if status != 0 {
		return status
	}
	block := c.request().get("Block")
	start := int(block) * decode.RegisterBlockSize
	if start >= len(held) {
		return decode.StatusInvalidField
	}
	answer.set("Block", block)
	copy(answer.value("Data").Bytes(), held[start:])
	return 0
}

// answerRegisterSet serves a register in the older framing, which has a method and a status of its own.
func answerRegisterSet(_ *Network, c call, answer record) decode.Status {
	const noRegister, noMethod, badParameter = 4, 6, 7
	if !c.isSet() {
		return decode.StatusUnsupportedAttribute
	}
	copy(answer.Bytes(), c.request().Bytes())
	answer.set("OperationAnswered", 1)
	held, status := readRegister(c)
	switch {
	case status == decode.StatusUnsupportedRegister:
		answer.set("OperationStatus", noRegister)
	case !c.mad.IsRegisterQuery():
		answer.set("OperationStatus", noMethod)
	case status != 0:
		answer.set("OperationStatus", badParameter)
	default:
		copy(answer.value("Data").Bytes(), held)
	}
	return 0
}

// readRegister returns all the bytes of the register that a request names.
func readRegister(c call) ([]byte, decode.Status) {
	register, index := c.mad.Register()
	if register == nil {
		return nil, decode.StatusUnsupportedRegister
	}
	r := record{register.New()}
	// The index is in the first two words, and comes back.
	copy(r.Bytes()[:8], index.Bytes())
	if register.Field("LocalPort") != nil {
		return r.Bytes(), fillPortRegister(r, c.at.node)
	}
	clear(r.Bytes()[4:])
	return r.Bytes(), fillDeviceRegister(r, c.at.node)
}

const slowestFan = 4000

func fillDeviceRegister(r record, n *node) decode.Status {
	h := n.hardware
	name := r.Layout().Name()
	if !n.isSwitch() && slices.Contains([]string{"MFCR", "MFSM", "MFSL", "FORE", "MSPS"}, name) {
		return decode.StatusUnsupportedRegister
	}
	switch name {
	case "MGIR":
		fillGeneral(r, n)
		r.set("HwDevID", uint64(h.chipID))
	case "MSGI":
		r.setText("SerialNumber", h.serial)
		r.setText("PartNumber", h.part)
		r.setText("ProductRevision", "A5")
		r.setText("ProductName", h.name)
	case "MTCAP":
		r.set("SensorCount", 1)
		r.set("SensorMap", 1)
	case "MTMP":
		if r.get("SensorIndex") != 0 {
			return decode.StatusInvalidField
		}
		r.setSigned("Temperature", 8*h.celsius)
		r.setSigned("MaxTemperature", 8*(h.celsius+3))
		r.set("MTE", 1)
		r.set("TemperatureThresholdHi", 8*105)
		r.set("TemperatureThresholdLo", 8*95)
		r.setText("SensorName", "asic")
	case "MFCR":
		r.set("TachoActive", 1<<(h.fans+1)-2)
	case "FORE":
		var slow uint64
		for i, rpm := range h.rpm {
			if rpm < slowestFan {
				slow |= 2 << i
			}
		}
		r.set("FanUnderLimit", slow)
	case "MFSM", "MFSL":
		return fillFan(r, h)
	case "MVCAP":
		for sensor := range h.rails {
			r.set("SensorMap", r.get("SensorMap")|1<<sensor)
		}
	case "MVCR":
		return fillRail(r, h)
	case "PMAOS":
		p := n.port(int(r.get("Module")) + 1)
		if p == nil {
			return decode.StatusInvalidField
		}
		r.set("ModuleStatus", upOrDown(p.hasModule()))
	case "MSPS":
		// What its words mean is not published, so these are made up.
		r.value("PSU0").SetBytes([]byte{0, 0, 0, 0xa})
		r.value("PSU1").SetBytes([]byte{0, 0, 0, 0xb})
	default:
		return decode.StatusUnsupportedRegister
	}
	return 0
}

func fillFan(r record, h *hardware) decode.Status {
	fan := int(r.get("Tacho"))
	switch {
	case fan < 1 || fan > h.fans:
		return decode.StatusInvalidField
	case r.Layout().Name() == "MFSM":
		r.set("RPM", h.rpm[fan-1])
	default:
		r.set("TachMin", slowestFan)
		r.set("TachMax", 25000)
	}
	return 0
}

func fillRail(r record, h *hardware) decode.Status {
	sensor, exists := h.rails[r.get("SensorIndex")]
	if !exists {
		return decode.StatusInvalidField
	}
	r.set("VoltCap", 1)
	r.set("CurrCap", min(sensor.amperes, 1))
	r.set("VoltageSensorValue", sensor.volts)
	r.set("CurrentSensorValue", sensor.amperes)
	r.setText("SensorName", sensor.name)
	return 0
}

// fillGeneral fills what GeneralInfo and MGIR share.
func fillGeneral(r record, n *node) {
	h := n.hardware
	r.set("DeviceID", uint64(n.DeviceID))
	r.set("Uptime", uint64(uptime.Seconds()))
	r.set("Year", 0x2024)
	r.set("Month", 0x11)
	r.set("Day", 0x18)
	r.setText("PSID", h.psid)
	for i, part := range []string{"ExtendedMajor", "ExtendedMinor", "ExtendedSubMinor"} {
		r.set(part, h.firmware[i])
	}
}

func (r record) setText(name, text string) { r.value(name).SetBytes([]byte(text)) }

func (r record) setSigned(name string, n float64) { r.set(name, uint64(int64(n))) }

// answerConfigSpace has as much of a chip as the vendor's tools look at before they read a register: its ID, and
// a mailbox that answers their question about capabilities.
func answerConfigSpace(_ *Network, c call, answer record) decode.Status {
	h := c.at.node.hardware
	modifier := c.modifier()
	words := int(modifier.get("Words"))
	data := answer.value("Data")
	if modifier.get("Mode") != 0 || words > data.Field().Count() {
		return decode.StatusInvalidField
	}
	address := uint32(modifier.get("AddressHigh")<<16 | modifier.get("AddressLow"))
	for i := range words {
		if c.isSet() {
			h.write(address+4*uint32(i), uint32(c.request().value("Data").Index(i).Wire()))
		}
		data.Index(i).SetUint(uint64(h.read(address + 4*uint32(i))))
	}
	return 0
}

const (
	chipIDAt  = 0xf0014
	mailboxAt = 0x2000
	controlAt = mailboxAt + 0x3fc
)

func (h *hardware) read(address uint32) uint32 {
	const mailboxVersion = 1 << 24
	switch address {
	case chipIDAt:
		return h.chipID
	case h.commandAt:
		return mailboxVersion | mailboxAt
	}
	return h.memory[address]
}

// write keeps only what goes to the mailbox, so every lock reads as free.
func (h *hardware) write(address, word uint32) {
	const busy, statusMask, badOpcode, queryCapabilities, allowsAllRegisters = 1, 0xff00, 0x0100, 0x8400, 1 << 29
	if address < mailboxAt || address > controlAt {
		return
	}
	if h.memory == nil {
		h.memory = map[uint32]uint32{}
	}
	if address == controlAt && word&busy != 0 {
		word &^= busy | statusMask
		if word>>16 == queryCapabilities {
			h.memory[mailboxAt] = allowsAllRegisters
		} else {
			word |= badOpcode
		}
	}
	h.memory[address] = word
}
