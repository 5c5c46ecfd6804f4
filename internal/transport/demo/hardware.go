package demo

import (
	"fmt"
	"math"
	"time"

	"madsh/decode"
)

// product is a model of NVIDIA device.
type product struct {
	name, part, psid string
	firmware         [3]uint64
	// chipID and commandAt are where the vendor's tools start in configuration space.
	chipID, commandAt uint32
	fans              int
	// rails is indexed by sensor.
	rails map[uint64]rail
}

// rail is a sensor's name and readings, in hundredths. One with no current does not measure it.
type rail struct {
	name           string
	volts, amperes uint64
}

var (
	connectX7 = product{
		name: "ConnectX-7", part: "MCX75310AAS-NEAT", psid: "MT_0000000838", firmware: [3]uint64{28, 43, 2026},
		chipID: 0x218, rails: map[uint64]rail{0: {"PCIE_12V", 1208, 145}, 1: {"PCIE_3V3", 331, 62}},
	}
	quantum2 = product{
		name: "Quantum-2", part: "MQM9790-NS2F", psid: "MT_0000000579", firmware: [3]uint64{31, 2014, 2084},
		chipID: 0x257, commandAt: 0x100000, fans: 6,
		rails: map[uint64]rail{0: {"12V_IN", 1204, 6150}, 1: {"VCORE", 78, 68125}, 33: {"3V3", 330, 0}},
	}
)

// hardware is what a node's registers tell.
type hardware struct {
	product
	serial  string
	celsius float64
	// rpm holds the fans' speeds, from tachometer 1.
	rpm []uint64
	// cages is indexed by port.
	cages []cage
	// memory is the configuration space that has been written.
	memory map[uint32]uint32
}

// cage is one end of a cable.
type cage struct {
	serial    string
	isOptical bool
	celsius   float64
	// The bit error rates are before FEC, after it, and after retransmission too.
	rawBER, effectiveBER, symbolBER float64
	// down is why the link last went down, and downs how often it has.
	down  linkDown
	downs uint64
}

// linkDown is coded as on PDDR's page of that name.
type linkDown struct{ blame, reason uint64 }

const (
	blameThisEnd  = 1
	blameOtherEnd = 2

	downByErrors       = 2
	downByCommand      = 17
	downByPeerRetrain  = 21
	downByUnplugging   = 23
	downByPeerDisabled = 33
)

// fitHardware gives each node its registers, and each link a cable: copper to a host, optical between switches.
func fitHardware(f *Network) {
	for i, n := range f.nodes {
		h := &hardware{product: connectX7, celsius: 48 + float64(i%7), cages: make([]cage, len(n.ports))}
		if n.isSwitch() {
			h.product = quantum2
		}
		h.serial = fmt.Sprintf("MT2410X%05d", n.endPorts()[0].LID)
		for fan := range uint64(h.fans) {
			h.rpm = append(h.rpm, 9000+120*fan)
		}
		n.hardware = h
		n.offer(decode.ClassVendor, "ClassPortInfo", answerVendorClassInfo)
		n.offer(decode.ClassVendor, "GeneralInfo", answerGeneralInfo)
		n.offer(decode.ClassVendor, "AccessRegisterGMP", answerRegisterGet)
		n.offer(decode.ClassVendor, "AccessRegister", answerRegisterSet)
		n.offer(decode.ClassSMP, "AccessRegister", answerRegisterSet)
		n.offer(decode.ClassVendor, "ConfigSpaceAccess", answerConfigSpace)
	}
	cables := 0
	for _, n := range f.nodes {
		for _, p := range n.ports {
			if p.peer == nil || p.cage().serial != "" {
				continue
			}
			cables++
			for side, end := range []*port{p, p.peer} {
				*end.cage() = cage{
					serial: fmt.Sprintf("MT2409VS%05d", cables), isOptical: n.isSwitch() && p.peer.node.isSwitch(),
					celsius: 41.5 + float64(cables%5+side), rawBER: float64(1+(cables+4*side)%9) * 1e-9,
				}
			}
		}
	}
}

func spoilHardware(f *Network) {
	f.Node("node-05").SetFirmware(28, 39, 1002)
	f.Node("leaf-3").SetTemperature(108).StopFan(4)
	f.Node("leaf-4").Port(8).SetModuleTemperature(83.5)
	f.Node("node-08").Port(1).SetErrorRates(4e-4, 3e-9, 2e-10)
	flapped := f.Node("node-11").Port(1).port
	flapped.noteDown(linkDown{blameThisEnd, downByErrors})
	flapped.peer.noteDown(linkDown{blameOtherEnd, downByPeerRetrain})
}

func (p *port) cage() *cage { return &p.node.hardware.cages[p.Number] }

func (p *port) hasModule() bool { return p.peer != nil && !p.unplugged }

// whyDown is the reason that the port gives for a link that is going down now.
func (p *port) whyDown() linkDown {
	switch {
	case p.unplugged:
		return linkDown{blameThisEnd, downByUnplugging}
	case p.disabled:
		return linkDown{blameThisEnd, downByCommand}
	case p.peer.disabled:
		return linkDown{blameOtherEnd, downByPeerDisabled}
	}
	return linkDown{blameOtherEnd, downByPeerRetrain}
}

func (p *port) noteDown(why linkDown) {
	if p.node.hardware != nil {
		p.cage().down = why
		p.cage().downs++
	}
}

// uptime is fixed, so that two runs read the same counts.
const uptime = 36 * time.Hour

// bitsReceived is what the error rates are rates of.
func (p *port) bitsReceived() float64 { return p.NominalRate() * 1e9 * uptime.Seconds() }

// splitRate returns the c and m of c × 10^-m. A device that has seen no error gives the smallest rate that it can.
func splitRate(rate float64) (coefficient, magnitude uint64) {
	if rate <= 0 {
		return 15, 255
	}
	exponent := math.Floor(math.Log10(rate * 1.05))
	return uint64(math.Round(rate / math.Pow(10, exponent))), uint64(-exponent)
}

// The methods below are for nodes of the nvidia scenarios, and panic on others.

// SetFirmware replaces the version of the node's firmware.
func (n Node) SetFirmware(major, minor, subMinor uint64) Node {
	return n.change(func(n *node) { n.hardware.firmware = [3]uint64{major, minor, subMinor} })
}

// SetTemperature sets the chip's temperature. Its warning threshold is 105.
func (n Node) SetTemperature(celsius float64) Node {
	return n.change(func(n *node) { n.hardware.celsius = celsius })
}

// StopFan stops one of a switch's fans, which count from 1.
func (n Node) StopFan(fan int) Node { return n.change(func(n *node) { n.hardware.rpm[fan-1] = 0 }) }

// SetModuleTemperature sets the temperature at this end of an optical cable. Its alarm threshold is 80.
func (p Port) SetModuleTemperature(celsius float64) Port {
	return p.change(func(p *port) { p.cage().celsius = celsius })
}

// SetErrorRates sets the bit error rates that this end receives at. Registers keep one digit of each.
func (p Port) SetErrorRates(raw, effective, symbol float64) Port {
	return p.change(func(p *port) {
		c := p.cage()
		c.rawBER = raw
		c.effectiveBER = effective
		c.symbolBER = symbol
	})
}
