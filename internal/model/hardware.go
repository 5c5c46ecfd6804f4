package model

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
)

// This file says what NVIDIA's registers mean. Text that is not known is empty, and a number is nil.

// OffersRegisters reports whether the node has said that a Get reads its registers.
func (n *Node) OffersRegisters() bool {
	const accessRegister = 1 << 20
	return n.register(GeneralInfoKey).get("CapabilityMask").Uint()&accessRegister != 0
}

// Firmware is what a node runs. The PSID names the board that it was built for.
type Firmware struct {
	Version, PSID string
	Frame         int
}

// Known reports whether the version is known.
func (f Firmware) Known() bool { return f.Version != "" }

// Firmware comes from MGIR, or from GeneralInfo, which older devices have too.
func (n *Node) Firmware() Firmware {
	for _, key := range []Key{FirmwareKey, GeneralInfoKey} {
		r := n.register(key)
		for _, prefix := range []string{"Extended", ""} {
			if major := r.get(prefix + "Major").Uint(); major != 0 {
				version := fmt.Sprintf("%d.%d.%04d", major, r.get(prefix+"Minor").Uint(), r.get(prefix+"SubMinor").Uint())
				return Firmware{Version: version, PSID: r.text("PSID"), Frame: n.Fact(key).Frame}
			}
		}
	}
	return Firmware{}
}

// System is what is on a node's label.
type System struct{ Product, Part, Serial, Revision string }

// System comes from MSGI.
func (n *Node) System() System {
	r := n.register(SystemKey)
	return System{r.text("ProductName"), r.text("PartNumber"), r.text("SerialNumber"), r.text("ProductRevision")}
}

// Temperature is a sensor's reading and its own high threshold, in °C.
type Temperature struct{ Now, Limit *float64 }

// CanJudge reports whether both are known.
func (t Temperature) CanJudge() bool { return t.Now != nil && t.Limit != nil }

// IsHot reports whether the reading is known to have reached the threshold.
func (t Temperature) IsHot() bool { return t.CanJudge() && *t.Now >= *t.Limit }

// Temperature is that of the hottest place on the node's chip.
func (n *Node) Temperature() Temperature {
	r := n.register(TemperatureKey)
	return Temperature{r.degrees("Temperature", 8), r.degrees("TemperatureThresholdHi", 8)}
}

// Fan is one tachometer.
type Fan struct {
	Number int
	RPM    *float64
	// IsSlow is the switch's own word that the fan is under its low limit, or nil.
	IsSlow *bool
}

// Fans returns nil if it is not known which fans the node has.
func (n *Node) Fans() []Fan {
	active := n.register(FanListKey).get("TachoActive")
	if active.State() != decode.Present {
		return nil
	}
	slow := n.register(FanAlarmKey).get("FanUnderLimit")
	fans := []Fan{}
	for number := range active.Field().Width() {
		if active.Uint()>>number&1 == 0 {
			continue
		}
		fan := Fan{Number: number}
		if rpm := n.register(fanKey(number)).get("RPM"); rpm.State() == decode.Present {
			fan.RPM = new(float64(rpm.Uint()))
		}
		if slow.State() == decode.Present {
			fan.IsSlow = new(slow.Uint()>>number&1 != 0)
		}
		fans = append(fans, fan)
	}
	return fans
}

// SlowFans returns the numbers of the fans that the switch finds too slow, and whether it has said.
func (n *Node) SlowFans() (numbers []uint8, known bool) {
	fans := n.Fans()
	for _, fan := range fans {
		if fan.IsSlow == nil {
			return nil, false
		}
		if *fan.IsSlow {
			numbers = append(numbers, uint8(fan.Number))
		}
	}
	return numbers, fans != nil
}

// FanKeys returns the keys of the speeds of the fans that the node is known to have.
func (n *Node) FanKeys() (keys []Key) {
	for _, fan := range n.Fans() {
		keys = append(keys, fanKey(fan.Number))
	}
	return keys
}

// PowerSupply has the first word of a supply's status. No open table says what its bits mean.
type PowerSupply struct {
	Number int
	Status uint32
}

// PowerSupplies returns both of a switch's bays, or nil if the register is unknown or all zero, which says nothing.
func (n *Node) PowerSupplies() (supplies []PowerSupply) {
	r := n.register(PowerKey)
	if len(bytes.Trim(r.Bytes(), "\x00")) == 0 {
		return nil
	}
	for number, name := range []string{"PSU0", "PSU1"} {
		if status := r.get(name); status.State() == decode.Present {
			supplies = append(supplies, PowerSupply{number, binary.BigEndian.Uint32(status.Bytes())})
		}
	}
	return supplies
}

// Rail is one sensor of a node's supply rails. One rail may feed another, so their watts have no sum.
type Rail struct {
	Number                int
	Name                  string
	Volts, Amperes, Watts *float64
}

// Rails returns nil if it is not known which sensors the node has.
func (n *Node) Rails() []Rail {
	listed := n.register(RailListKey).get("SensorMap")
	if listed.State() != decode.Present {
		return nil
	}
	rails := []Rail{}
	for number := range listed.Field().Width() {
		if listed.Uint()>>number&1 != 0 {
			rails = append(rails, n.rail(number))
		}
	}
	return rails
}

// RailKeys returns the keys of the sensors that the node is known to have.
func (n *Node) RailKeys() (keys []Key) {
	for _, rail := range n.Rails() {
		keys = append(keys, railKey(rail.Number))
	}
	return keys
}

func (n *Node) rail(number int) Rail {
	r := n.register(railKey(number))
	// Older firmware does not say what a sensor measures. Then a zero may only mean that it does not.
	saysWhat := r.get("VoltCap").Uint()|r.get("CurrCap").Uint()|r.get("PwrCap").Uint() != 0
	reading := func(name, capability string, steps float64) *float64 {
		value := r.get(name)
		isMeasured := r.get(capability).Uint() != 0 || !saysWhat && value.Uint() != 0
		if !isMeasured || value.State() != decode.Present {
			return nil
		}
		return new(float64(value.Uint()) / steps)
	}
	rail := Rail{
		Number: number, Name: r.text("SensorName"), Volts: reading("VoltageSensorValue", "VoltCap", 100),
		Amperes: reading("CurrentSensorValue", "CurrCap", 100),
	}
	if r.get("PwrCap").Uint() != 0 {
		rail.Watts = reading("PowerSensorValue", "PwrCap", 10)
	} else if rail.Volts != nil && rail.Amperes != nil {
		rail.Watts = new(math.Round(*rail.Volts**rail.Amperes*100) / 100)
	}
	return rail
}

// Module is what is plugged into a port: one end of a cable, or a transceiver.
type Module struct {
	Type, Vendor, Part, Serial, Revision string
	IsUnplugged                          bool
	// Length is in metres.
	Length      *float64
	Temperature Temperature
	// RxPower and TxPower are in dBm, for each of the module's lanes. They are nil if it measures no light.
	RxPower, TxPower []float64
	Frame            int
}

// String identifies the module.
func (m *Module) String() string {
	if m.IsUnplugged {
		return "unplugged"
	}
	if words := strings.Fields(m.Vendor + " " + m.Part + " " + m.Serial); len(words) > 0 {
		return strings.Join(words, " ")
	}
	return "unidentified"
}

// moduleLanes are by the module's form, where it has more or fewer than four.
var moduleLanes = map[uint64]int{2: 1, 3: 1, 5: 2, 6: 8, 8: 8, 10: 2}

// Module returns nil if a port's module is not known.
func (n *Node) Module(port uint8) *Module {
	const unplugged = 4
	fact := n.HardwareFact(ModuleKey(port))
	r := over(pddr, fact)
	if r.get("VendorSN").State() != decode.Present {
		return nil
	}
	m := &Module{Type: r.get("CableType").String(), IsUnplugged: r.get("CableType").Uint() == unplugged, Frame: fact.Frame}
	if m.IsUnplugged {
		return m
	}
	m.Vendor = r.text("VendorName")
	m.Part = r.text("VendorPN")
	m.Serial = r.text("VendorSN")
	m.Revision = r.text("VendorRev")
	m.Length = r.length()
	m.Temperature = Temperature{r.degrees("ModuleTemperature", 256), r.degrees("TemperatureHighTh", 256)}
	m.RxPower, m.TxPower = r.light()
	return m
}

// length is nil for a transceiver, which cannot know its fibre's.
func (r register) length() *float64 {
	code := r.get("CableLength").Uint()
	decimetres := code * 10
	if isCMIS := slices.Contains([]uint64{5, 6, 7, 8, 10}, r.get("CableIdentifier").Uint()); isCMIS {
		decimetres = code & 0x3f * []uint64{1, 10, 100, 1000}[code>>6]
	}
	if decimetres == 0 {
		return nil
	}
	return new(float64(decimetres) / 10)
}

// noLight is the dBm of a lane that measures nothing, as mlxlink prints it.
const noLight = -40

// light takes the unit from the thresholds, since older firmware answers in dBm whatever is asked for. No module has
// a high threshold above 40 dBm or below 40 µW, and one without thresholds measures nothing.
func (r register) light() (rx, tx []float64) {
	isMicrowatts := int16(r.get("RxPowerHighTh").Uint()) > 40
	if !isMicrowatts && int16(r.get("RxPowerLowTh").Uint()) >= 0 {
		return nil, nil
	}
	code := func(name string, lane int) uint64 { return r.get(name).Index(lane).Wire() }
	dBm := func(code uint64) float64 {
		switch {
		case !isMicrowatts:
			return float64(int16(code))
		case code == 0:
			return noLight
		}
		return math.Round(10*math.Log10(float64(code)/1000)*1000) / 1000
	}
	lanes, isListed := moduleLanes[r.get("CableIdentifier").Uint()]
	// A module of eight lanes may be built with four.
	isUsed := func(lane int) bool { return code("RxPower", lane)|code("TxPower", lane) != 0 }
	if !isListed || lanes == 8 && !slices.ContainsFunc([]int{4, 5, 6, 7}, isUsed) {
		lanes = 4
	}
	for lane := range lanes {
		rx = append(rx, dBm(code("RxPower", lane)))
		tx = append(tx, dBm(code("TxPower", lane)))
	}
	return rx, tx
}

// BER is a bit error rate.
type BER float64

// String writes a rate as in 3e-9.
func (b *BER) String() string {
	switch {
	case b == nil:
		return "unknown"
	case *b == 0:
		return "0"
	}
	return strings.Replace(strconv.FormatFloat(float64(*b), 'e', -1, 64), "e-0", "e-", 1)
}

// ErrorRates are a receiver's, since its counters were cleared: before forward error correction, after it, and after
// retransmission too.
type ErrorRates struct{ Raw, Effective, Symbol *BER }

// ErrorRates come from PPCNT.
func (n *Node) ErrorRates(port uint8) ErrorRates {
	r := n.register(ErrorRatesKey(port))
	return ErrorRates{r.rate("RawBER"), r.rate("EffectiveBER"), r.rate("SymbolBER")}
}

// rate is nil where a device leaves the fields zero, as it does for a rate that it does not keep.
func (r register) rate(name string) *BER {
	coefficient := r.get(name + "Coef").Uint()
	magnitude := r.get(name + "Magnitude").Uint()
	if magnitude == math.MaxUint8 {
		return new(BER(0)) // 15e-255 is how a device says that it has counted no error
	}
	// Parsing rounds once, so 1e-12 equals the threshold that is written so.
	rate, err := strconv.ParseFloat(fmt.Sprintf("%de-%d", coefficient, magnitude), 64)
	if err != nil || magnitude == 0 {
		return nil
	}
	return new(BER(rate))
}

// LinkDown is why a link last went down, as each end saw it, and whose receiver caused it.
type LinkDown struct {
	Reason, PeerReason, Blame string
	HasHappened               bool
}

// LinkDown comes from PDDR.
func (n *Node) LinkDown(port uint8) LinkDown {
	r := n.register(LinkDownKey(port))
	local := r.get("LocalReasonOpcode")
	remote := r.get("RemoteReasonOpcode")
	if remote.State() != decode.Present {
		return LinkDown{}
	}
	down := LinkDown{Reason: local.String(), PeerReason: remote.String(), HasHappened: local.Uint()|remote.Uint() != 0}
	if blame := r.get("DownBlame"); blame.Uint() != 0 {
		down.Blame = blame.String()
	}
	return down
}

// ShowsCable reports whether a port's registers show that it has a cable or a link, or had a link.
func (n *Node) ShowsCable(port uint8) bool {
	module := n.Module(port)
	return module != nil && !module.IsUnplugged || n.LinkDown(port).HasHappened || n.ErrorRates(port).Raw != nil
}

func (r register) text(name string) string {
	if value := r.get(name); value.State() == decode.Present {
		return value.Text()
	}
	return ""
}

// degrees is nil for zero, which is what a device with no such sensor or threshold gives.
func (r register) degrees(name string, steps float64) *float64 {
	code := r.get(name).Uint()
	if code == 0 {
		return nil
	}
	return new(float64(int16(code)) / steps)
}
