package ibsim

import (
	"encoding/binary"
	"fmt"

	"madsh/decode"
	"madsh/umad"
)

// adapterName is what ibsim's preload library calls its one adapter.
const adapterName = "ibsim0"

// describePort reads the attributes that the control socket gives. It goes by
// offset, as the preload library does, since every start-up pays for it.
func describePort(nodeInfo, portInfo, pkeys []byte, isIbsim bool) umad.Port {
	port := umad.Port{
		Adapter:       adapterName,
		Number:        int(portInfo[28]),
		State:         umad.PortState(portInfo[32] & 0xf),
		PhysicalState: physicalStates[portInfo[33]>>4],
		Rate:          describeRate(portInfo),
		LID:           decode.LID(binary.BigEndian.Uint16(portInfo[16:])),
		LMC:           portInfo[34] & 7,
		SMLID:         decode.LID(binary.BigEndian.Uint16(portInfo[18:])),
		SMSL:          portInfo[36] & 0xf,
		NodeGUID:      decode.GUID(binary.BigEndian.Uint64(nodeInfo[12:])),
	}
	guid := decode.GUID(binary.BigEndian.Uint64(nodeInfo[20:]))
	if isIbsim {
		// ibsim works a port's GUID out for each SMP, and not for this NodeInfo.
		guid = port.NodeGUID + decode.GUID(port.Number)
	}
	port.GID = decode.NewGID(binary.BigEndian.Uint64(portInfo[8:]), guid)
	for i := 0; i < len(pkeys); i += 2 {
		port.PKeys = append(port.PKeys, decode.PKey(binary.BigEndian.Uint16(pkeys[i:])))
	}
	return port
}

var physicalStates = [16]string{
	1: "Sleep", 2: "Polling", 3: "Disabled", 4: "PortConfigurationTraining", 5: "LinkUp", 6: "LinkErrorRecovery", 7: "Phy Test",
}

type laneSpeed struct {
	name string
	gbps float64
}

var (
	laneCounts     = [32]int{1: 1, 2: 4, 4: 8, 8: 12, 16: 2}
	baseSpeeds     = [16]laneSpeed{1: {"SDR", 2.5}, 2: {"DDR", 5}, 4: {"QDR", 10}}
	extendedSpeeds = [16]laneSpeed{1: {"FDR", 14}, 2: {"EDR", 25}, 4: {"HDR", 50}, 8: {"NDR", 100}}
)

// describeRate words a link's rate as the kernel's sysfs does.
func describeRate(portInfo []byte) string {
	const hasExtendedSpeeds = 1 << 14
	lanes := laneCounts[portInfo[31]&0x1f]
	speed := baseSpeeds[portInfo[35]>>4]
	if extended := extendedSpeeds[portInfo[62]>>4]; extended.name != "" && binary.BigEndian.Uint32(portInfo[20:])&hasExtendedSpeeds != 0 {
		speed = extended
	}
	if lanes == 0 || speed.name == "" {
		return ""
	}
	return fmt.Sprintf("%g Gb/sec (%dX %s)", float64(lanes)*speed.gbps, lanes, speed.name)
}
