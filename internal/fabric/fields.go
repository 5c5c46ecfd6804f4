package fabric

import (
	"sync"

	"madsh/decode"
)

// smpFields are the attributes and fields that sweeps read by SMP.
type smpFields struct {
	nodeInfo, nodeDescription, switchInfo, portInfo, vendorPortInfo, smInfo, forwarding *decode.Attribute

	nodeType, numPorts, systemGUID, nodeGUID, portGUID, deviceID, vendorID, entry *decode.Field
	nodeString, enhancedPort0, forwardingTop, forwardingCap                       *decode.Field

	lid, lmc, masterLID, capabilities, capabilities2, state, physicalState, mtu, mtuCap, virtualLanes *decode.Field
	active, enabled, supported                                                                        linkFields

	smActivity, smPriority, smState *decode.Field
}

// linkFields hold a port's active, its enabled or its supported widths and speeds.
type linkFields struct{ width, speed, extended, extended2, vendor *decode.Field }

var smp = sync.OnceValue(func() *smpFields {
	attribute := func(name string) *decode.Attribute { return decode.MustAttribute(decode.ClassSMP, name) }
	node := attribute("NodeInfo")
	description := attribute("NodeDescription")
	sw := attribute("SwitchInfo")
	port := attribute("PortInfo")
	vendor := attribute("MlnxExtPortInfo")
	sm := attribute("SMInfo")
	link := func(which string) linkFields {
		return linkFields{
			port.MustField("LinkWidth" + which), port.MustField("LinkSpeed" + which), port.MustField("LinkSpeedExt" + which),
			port.MustField("LinkSpeedExt" + which + "2"), vendor.MustField("LinkSpeed" + which),
		}
	}
	return &smpFields{
		nodeInfo: node, nodeDescription: description, switchInfo: sw, portInfo: port, vendorPortInfo: vendor,
		smInfo: sm, forwarding: attribute("LinearForwardingTable"),

		nodeType: node.MustField("NodeType"), numPorts: node.MustField("NumPorts"), systemGUID: node.MustField("SystemImageGUID"),
		nodeGUID: node.MustField("NodeGUID"), portGUID: node.MustField("PortGUID"), deviceID: node.MustField("DeviceID"),
		vendorID: node.MustField("VendorID"), entry: node.MustField("LocalPortNum"),
		nodeString: description.MustField("NodeString"), enhancedPort0: sw.MustField("EnhancedPort0"),
		forwardingTop: sw.MustField("LinearFDBTop"), forwardingCap: sw.MustField("LinearFDBCap"),

		lid: port.MustField("LID"), lmc: port.MustField("LMC"), masterLID: port.MustField("MasterSMLID"),
		capabilities: port.MustField("CapabilityMask"), capabilities2: port.MustField("CapabilityMask2"),
		state: port.MustField("PortState"), physicalState: port.MustField("PortPhysicalState"),
		mtu: port.MustField("NeighborMTU"), mtuCap: port.MustField("MTUCap"), virtualLanes: port.MustField("OperationalVLs"),
		active: link("Active"), enabled: link("Enabled"), supported: link("Supported"),

		smActivity: sm.MustField("ActCount"), smPriority: sm.MustField("Priority"), smState: sm.MustField("SMState"),
	}
})
