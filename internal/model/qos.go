package model

import (
	"fmt"

	"madsh/internal/model/smp"
)

const (
	// SLCount is how many service levels there are.
	SLCount = 16
	// DropVL is the VL of subnet management. A data packet that is mapped to it is dropped.
	DropVL = 15
)

// SLToVL is an SL to VL mapping table: the VL of each SL.
type SLToVL [SLCount]uint8

// SLToVLKey returns the key of the table for packets that enter by one port and leave by another. Only a switch has
// a table for each input.
func (n *Node) SLToVLKey(in, out uint8) Key {
	if !n.isSwitch() {
		in = 0
	}
	return SMPKey(SLToVLID, out, uint32(in))
}

// ParseSLToVL reads a SLtoVLMappingTable attribute. It is false if the data is too short to be one.
func ParseSLToVL(data []byte) (table SLToVL, ok bool) {
	if len(data) < SLCount/2 {
		return table, false
	}
	for i, pair := range data[:SLCount/2] {
		table[2*i] = pair >> 4
		table[2*i+1] = pair & 0xf
	}
	return table, true
}

// SLToVL returns the table for packets that enter by one port and leave by another. An adapter ignores the input.
func (n *Node) SLToVL(in, out uint8) (_ SLToVL, known bool) {
	return ParseSLToVL(n.Fact(n.SLToVLKey(in, out)).Data)
}

// VL returns the VL on which an SL leaves by a port. The packet is dropped if that is [DropVL], or is not below the
// port's [PortInfo.OperationalVLs].
func (n *Node) VL(in, out, sl uint8) (vl uint8, known bool) {
	table, known := n.SLToVL(in, out)
	return table[sl%SLCount], known
}

// OperationalVLs returns how many data VLs the port runs, or 0 if that is not known.
func (p *PortInfo) OperationalVLs() uint8 { return countVLs(p.Field(smp.PortInfo().OperationalVLs)) }

// VLCap returns how many data VLs the port supports, or 0 if that is not known.
func (p *PortInfo) VLCap() uint8 { return countVLs(p.Field(smp.PortInfo().VLCap)) }

func countVLs(code uint64) uint8 {
	const maxCode = 5
	if code == 0 || code > maxCode {
		return 0
	}
	return min(uint8(1)<<(code-1), DropVL)
}

// Drops reports whether the port discards the data packets that are mapped to a VL.
func (p *PortInfo) Drops(vl uint8) bool {
	return vl == DropVL || p.OperationalVLs() != 0 && vl >= p.OperationalVLs()
}

// WhyDropped describes a VL that the port drops.
func (p *PortInfo) WhyDropped(vl uint8) string {
	if vl == DropVL {
		return "VL 15, which carries no data"
	}
	return fmt.Sprintf("VL %d, but the port runs only %s", vl, p.View().Get(smp.PortInfo().OperationalVLs))
}

// MapsSLs is false for a port that supports one VL, and whose end port does not claim an SL to VL table.
// Every SL then leaves on VL 0.
func (p *PortInfo) MapsSLs() bool { return p.VLCap() != 1 || p.ClaimsSLMapping() }

// ClaimsSLMapping reports whether the end port has the capability IsSLMappingSupported.
func (p *PortInfo) ClaimsSLMapping() bool {
	const isSLMappingSupported = 1 << 6
	return p.have.Mask&isSLMappingSupported != 0
}
