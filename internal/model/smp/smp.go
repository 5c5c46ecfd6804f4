// Package smp is the one place for handles to the fields of NodeInfo, NodeDescription, SwitchInfo, SMInfo and
// PortInfo, as in view.Uint(smp.PortInfo().LID). It also has constants for values in them and in MGIDs, and
// [Handles] for other attributes, but nothing that sends or interprets a MAD.
//
// The handles are looked up on first use, so that a command builds only the layouts that it needs.
package smp

import (
	"cmp"
	"reflect"
	"sync"

	"madsh/decode"
)

const (
	// LinkLocalPrefix is the GID prefix that every port has, beside its subnet's.
	LinkLocalPrefix = 0xfe80 << 48
	// FullMember is the membership bit of a P_Key.
	FullMember = 0x8000
)

// NodeInfoFields is the NodeInfo attribute and its fields.
type NodeInfoFields struct {
	*decode.Attribute
	NodeType, NumPorts, SystemImageGUID, NodeGUID, PortGUID *decode.Field
	PartitionCap, DeviceID, VendorID, LocalPortNum          *decode.Field
}

// NodeInfo returns NodeInfo's handles.
var NodeInfo = Handles[NodeInfoFields](decode.ClassSMP, "NodeInfo")

// NodeDescriptionFields is the NodeDescription attribute and its fields.
type NodeDescriptionFields struct {
	*decode.Attribute
	NodeString *decode.Field
}

// NodeDescription returns NodeDescription's handles.
var NodeDescription = Handles[NodeDescriptionFields](decode.ClassSMP, "NodeDescription")

// SwitchInfoFields is the SwitchInfo attribute and its fields.
type SwitchInfoFields struct {
	*decode.Attribute
	LinearFDBCap, LinearFDBTop, RandomFDBCap, MulticastFDBCap, MulticastFDBTop *decode.Field
	PartitionEnforcementCap, EnhancedPort0                                     *decode.Field
}

// SwitchInfo returns SwitchInfo's handles.
var SwitchInfo = Handles[SwitchInfoFields](decode.ClassSMP, "SwitchInfo")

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
var PortInfo = Handles[PortInfoFields](decode.ClassSMP, "PortInfo")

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
var SMInfo = Handles[SMInfoFields](decode.ClassSMP, "SMInfo")

// Handles returns a function that fills in a T on first use. Each of its handles is named as the field in the layout,
// unless a tag such as `field:"GIDEvent.GIDADDR"` gives the path.
func Handles[T any](class decode.Class, attribute string) func() *T {
	return sync.OnceValue(func() *T {
		a := decode.MustAttribute(class, attribute)
		all := new(T)
		for member, value := range reflect.ValueOf(all).Elem().Fields() {
			switch handle := value.Addr().Interface().(type) {
			case **decode.Attribute:
				*handle = a
			case **decode.Field:
				*handle = a.MustField(cmp.Or(member.Tag.Get("field"), member.Name))
			case *LinkFields:
				*handle = linkFields(a, member.Name)
			}
		}
		return all
	})
}
