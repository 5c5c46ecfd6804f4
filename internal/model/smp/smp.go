// Package smp is the one place for handles to the fields of NodeInfo, NodeDescription, SwitchInfo, SMInfo and
// PortInfo, as in view.Uint(smp.PortInfo().LID). It holds nothing that sends or interprets a MAD.
//
// The handles are looked up on first use, so that a command builds only the layouts that it needs.
package smp

import (
	"sync"

	"madsh/decode"
)

// NodeInfoFields is the NodeInfo attribute and its fields.
type NodeInfoFields struct {
	*decode.Attribute
	NodeType, NumPorts, SystemImageGUID, NodeGUID, PortGUID *decode.Field
	PartitionCap, DeviceID, VendorID, LocalPortNum          *decode.Field
}

// NodeInfo returns NodeInfo's handles.
var NodeInfo = sync.OnceValue(func() *NodeInfoFields {
	a := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	return &NodeInfoFields{
		Attribute:       a,
		NodeType:        a.MustField("NodeType"),
		NumPorts:        a.MustField("NumPorts"),
		SystemImageGUID: a.MustField("SystemImageGUID"),
		NodeGUID:        a.MustField("NodeGUID"),
		PortGUID:        a.MustField("PortGUID"),
		PartitionCap:    a.MustField("PartitionCap"),
		DeviceID:        a.MustField("DeviceID"),
		VendorID:        a.MustField("VendorID"),
		LocalPortNum:    a.MustField("LocalPortNum"),
	}
})

// NodeDescriptionFields is the NodeDescription attribute and its fields.
type NodeDescriptionFields struct {
	*decode.Attribute
	NodeString *decode.Field
}

// NodeDescription returns NodeDescription's handles.
var NodeDescription = sync.OnceValue(func() *NodeDescriptionFields {
	a := decode.MustAttribute(decode.ClassSMP, "NodeDescription")
	return &NodeDescriptionFields{
		Attribute:  a,
		NodeString: a.MustField("NodeString"),
	}
})

// SwitchInfoFields is the SwitchInfo attribute and its fields.
type SwitchInfoFields struct {
	*decode.Attribute
	LinearFDBCap, LinearFDBTop, RandomFDBCap, MulticastFDBCap, MulticastFDBTop *decode.Field
	PartitionEnforcementCap, EnhancedPort0                                     *decode.Field
}

// SwitchInfo returns SwitchInfo's handles.
var SwitchInfo = sync.OnceValue(func() *SwitchInfoFields {
	a := decode.MustAttribute(decode.ClassSMP, "SwitchInfo")
	return &SwitchInfoFields{
		Attribute:               a,
		LinearFDBCap:            a.MustField("LinearFDBCap"),
		LinearFDBTop:            a.MustField("LinearFDBTop"),
		RandomFDBCap:            a.MustField("RandomFDBCap"),
		MulticastFDBCap:         a.MustField("MulticastFDBCap"),
		MulticastFDBTop:         a.MustField("MulticastFDBTop"),
		PartitionEnforcementCap: a.MustField("PartitionEnforcementCap"),
		EnhancedPort0:           a.MustField("EnhancedPort0"),
	}
})

// PortInfoFields is the PortInfo attribute and its fields.
type PortInfoFields struct {
	*decode.Attribute
	GIDPrefix, LID, LMC, MasterSMLID, CapabilityMask, CapabilityMask2, LocalPortNum *decode.Field
	PortState, PortPhysicalState, NeighborMTU, MTUCap, OperationalVLs               *decode.Field
	GUIDCap, VLArbitrationLowCap, VLArbitrationHighCap                              *decode.Field
	VLCap, VLHighLimit, MasterSMSL                                                  *decode.Field
	Active, Enabled, Supported                                                      LinkFields
}

// PortInfo returns PortInfo's handles.
var PortInfo = sync.OnceValue(func() *PortInfoFields {
	a := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	return &PortInfoFields{
		Attribute:            a,
		GIDPrefix:            a.MustField("GIDPrefix"),
		LID:                  a.MustField("LID"),
		LMC:                  a.MustField("LMC"),
		MasterSMLID:          a.MustField("MasterSMLID"),
		CapabilityMask:       a.MustField("CapabilityMask"),
		CapabilityMask2:      a.MustField("CapabilityMask2"),
		LocalPortNum:         a.MustField("LocalPortNum"),
		PortState:            a.MustField("PortState"),
		PortPhysicalState:    a.MustField("PortPhysicalState"),
		NeighborMTU:          a.MustField("NeighborMTU"),
		MTUCap:               a.MustField("MTUCap"),
		OperationalVLs:       a.MustField("OperationalVLs"),
		GUIDCap:              a.MustField("GUIDCap"),
		VLArbitrationLowCap:  a.MustField("VLArbitrationLowCap"),
		VLArbitrationHighCap: a.MustField("VLArbitrationHighCap"),
		VLCap:                a.MustField("VLCap"),
		VLHighLimit:          a.MustField("VLHighLimit"),
		MasterSMSL:           a.MustField("MasterSMSL"),
		Active:               linkFields(a, "Active"),
		Enabled:              linkFields(a, "Enabled"),
		Supported:            linkFields(a, "Supported"),
	}
})

// LinkFields are a port's active, enabled or supported widths and speeds.
type LinkFields struct {
	Width, Speed, SpeedExt, SpeedExt2 *decode.Field
	// VendorSpeed is a field of MlnxExtPortInfo.
	VendorSpeed *decode.Field
}

func linkFields(a *decode.Attribute, which string) LinkFields {
	return LinkFields{
		Width:     a.MustField("LinkWidth" + which),
		Speed:     a.MustField("LinkSpeed" + which),
		SpeedExt:  a.MustField("LinkSpeedExt" + which),
		SpeedExt2: a.MustField("LinkSpeedExt" + which + "2"),

		VendorSpeed: decode.MustAttribute(decode.ClassSMP, "MlnxExtPortInfo").MustField("LinkSpeed" + which),
	}
}

// SMInfoFields is the SMInfo attribute and its fields.
type SMInfoFields struct {
	*decode.Attribute
	GUID, ActCount, Priority, SMState *decode.Field
}

// SMInfo returns SMInfo's handles.
var SMInfo = sync.OnceValue(func() *SMInfoFields {
	a := decode.MustAttribute(decode.ClassSMP, "SMInfo")
	return &SMInfoFields{
		Attribute: a,
		GUID:      a.MustField("GUID"),
		ActCount:  a.MustField("ActCount"),
		Priority:  a.MustField("Priority"),
		SMState:   a.MustField("SMState"),
	}
})
