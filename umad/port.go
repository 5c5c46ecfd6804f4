package umad

import (
	"slices"
	"strconv"

	"madsh/decode"
)

// PortState is a port's logical state, coded as in PortInfo.
type PortState uint8

// The states of a port.
const (
	PortDown PortState = iota + 1
	PortInit
	PortArmed
	PortActive
)

func (s PortState) String() string {
	if s < PortDown || s > PortActive {
		return "state " + strconv.Itoa(int(s))
	}
	return [...]string{"Down", "Init", "Armed", "Active"}[s-PortDown]
}

// Port describes a port of a local adapter.
type Port struct {
	Adapter string
	Number  int
	// Ethernet marks a RoCE port, which has no LID, SM or QP 0.
	Ethernet bool
	// SMPOnly marks a port of an SMI device, which carries the SMPs of one plane
	// of another adapter's port, as on XDR hosts.
	SMPOnly bool
	// ListensAsSM marks a port of ibsim, which gets requests only by claiming to have a subnet manager.
	ListensAsSM bool
	// NeedsGRH marks an open port that has turned out to send nothing without a global route header.
	NeedsGRH bool
	// ReportsTimeouts marks an open port of the kernel, which holds a request until it
	// gives back the answer or [ErrTimeout].
	ReportsTimeouts bool
	State           PortState
	// PhysicalState and Rate are in words, such as "LinkUp" and "100 Gb/sec (4X EDR)".
	PhysicalState, Rate string
	LID                 decode.LID
	LMC                 uint8
	SMLID               decode.LID
	SMSL                uint8
	NodeGUID            decode.GUID
	// GID is the subnet prefix and the port's GUID.
	GID   decode.GID
	PKeys []decode.PKey
}

// Name returns the adapter and the port's number, such as mlx5_0/1.
func (p Port) Name() string { return p.Adapter + "/" + strconv.Itoa(p.Number) }

// pkeyIndex finds a partition in the port's table, as a full member if it can.
func (p Port) pkeyIndex(pkey decode.PKey) (index uint16, found bool) {
	const fullMember = 0x8000
	at := slices.Index(p.PKeys, pkey|fullMember)
	if at < 0 {
		at = slices.Index(p.PKeys, pkey&^fullMember)
	}
	return uint16(max(at, 0)), at >= 0
}
