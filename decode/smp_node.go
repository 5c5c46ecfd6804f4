package decode

import "sync"

func smpNodeAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassSMP, 0x0010, nodeDescription()).aka("ND", "NodeDesc").about("a node's name"),
		attribute(ClassSMP, 0x0011, nodeInfo()).aka("NI").
			about("what a node is, and the port by which the query entered"),
		attribute(ClassSMP, 0x0020, smInfo()).aka("SMI").about("a subnet manager's state and priority").modifiedBy(
			row("Control", 0, 32,
				enum(names{1: "Handover", 2: "Acknowledge", 3: "Disable", 4: "Standby", 5: "Discover"}))),
		attribute(ClassSMP, 0x0030, layout("VendorDiag", 64,
			row("NextIndex", 0, 16, asNumber).brief(),
			row("DiagData", 32, 480, asBytes),
		)).about("a vendor's own diagnostic data").modifiedBy(row("Index", 16, 16, asNumber)),
		attribute(ClassSMP, 0x0031, ledInfo()).aka("LED").about("the light by which a node is found in its rack"),
	}
}

var nodeDescription = sync.OnceValue(func() *Layout {
	return layout("NodeDescription", 64,
		row("NodeString", 0, 512, asText).brief(),
	)
})

var asNodeType = enum(names{1: "CA", 2: "Switch", 3: "Router"})

var nodeInfo = sync.OnceValue(func() *Layout {
	return layout("NodeInfo", 40,
		row("BaseVersion", 0, 8, asNumber),
		row("ClassVersion", 8, 8, asNumber),
		row("NodeType", 16, 8, asNodeType).brief(),
		row("NumPorts", 24, 8, asNumber).brief(),
		row("SystemImageGUID", 32, 64, asGUID),
		row("NodeGUID", 96, 64, asGUID).brief(),
		row("PortGUID", 160, 64, asGUID),
		row("PartitionCap", 224, 16, asNumber),
		row("DeviceID", 240, 16, asHex),
		row("Revision", 256, 32, asHex),
		row("LocalPortNum", 288, 8, asNumber).brief(),
		row("VendorID", 296, 24, asHex),
	)
})

var smInfo = sync.OnceValue(func() *Layout {
	return layout("SMInfo", 21,
		row("GUID", 0, 64, asGUID).brief(),
		row("SM_Key", 64, 64, asID).secret(),
		row("ActCount", 128, 32, asNumber),
		row("Priority", 160, 4, asNumber).brief(),
		row("SMState", 164, 4, enum(names{0: "NotActive", 1: "Discovering", 2: "Standby", 3: "Master"})).brief(),
	)
})

func ledInfo() *Layout {
	return layout("LedInfo", 4, row("LedMask", 0, 1, enum(names{0: "off", 1: "on"})).brief())
}
