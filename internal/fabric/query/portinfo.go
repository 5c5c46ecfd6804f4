package query

import (
	"context"
	"time"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// ExtendedSpeedsBit in PortInfo's modifier says that the asker understands FDR and faster links.
const ExtendedSpeedsBit = 1 << 31

// PortModifier returns PortInfo's modifier for a port whose end port has some
// capabilities. An older device would take bit 31 for part of the port number.
func PortModifier(port uint8, have decode.Capabilities) uint32 {
	const isExtendedSpeedsSupported = 1 << 14
	if have.Mask&isExtendedSpeedsSupported != 0 {
		return uint32(port) | ExtendedSpeedsBit
	}
	return uint32(port)
}

// PortInfo is a node's answer about one of its ports.
type PortInfo struct {
	// Latency is the round trip of the answer.
	Latency time.Duration
	Answer  decode.MAD
	// End is the PortInfo that has the port's capabilities and key: its own, or a switch's port 0's.
	End decode.View
	// EndErr is why port 0 could not be read. End is then all zeros.
	EndErr error
	// IsExternal is true of a switch's ports other than 0.
	IsExternal bool
}

// Capabilities returns what the port supports.
func (p PortInfo) Capabilities() decode.Capabilities {
	return decode.Capabilities{
		Mask:  uint32(p.End.Uint(smp.PortInfo().CapabilityMask)),
		Mask2: uint32(p.End.Uint(smp.PortInfo().CapabilityMask2)),
	}
}

// GetPortInfo reads a port as OpenSM does: first plainly, and again with
// [ExtendedSpeedsBit] if the port turns out to have extended speeds.
func GetPortInfo(ctx context.Context, c *umad.Client, d Dest, port uint8) (PortInfo, error) {
	attr := smp.PortInfo().Attribute
	first, err := c.Do(ctx, d.Request(attr.NewMAD(decode.MethodGet, uint32(port))))
	if err != nil {
		return PortInfo{}, err
	}
	info := PortInfo{Answer: first.MAD, End: attr.View(first.MAD), Latency: first.Latency}
	if port != 0 && info.Capabilities().Mask == 0 {
		info.IsExternal = true
		info.End, info.EndErr = Get(ctx, c, d, attr, 0)
	}
	modifier := PortModifier(port, info.Capabilities())
	if modifier == uint32(port) {
		return info, nil
	}
	second, err := c.Do(ctx, d.Request(attr.NewMAD(decode.MethodGet, modifier)))
	if err == nil {
		info.Answer = second.MAD
		info.Latency = second.Latency
	} else if StatusOf(err) == 0 {
		return PortInfo{}, err
	}
	return info, nil
}
