package analysis

import (
	"sync"

	"madsh/decode"
)

// knownFields are the rows that are read from many frames, and so are found once.
type knownFields struct {
	path struct {
		*decode.Attribute
		slid, dlid, sgid, dgid, mtu, rate *decode.Field
	}
	connect struct {
		*decode.Attribute
		mtu, rate *decode.Field
	}
	member struct {
		*decode.Attribute
		mgid, mtu, rate *decode.Field
	}
	port struct {
		*decode.Attribute
		lid, smLID, capabilities, state, mtu, width *decode.Field
		// speeds has the newest first.
		speeds, violations [3]*decode.Field
	}
	node struct {
		*decode.Attribute
		kind, portGUID *decode.Field
	}
	sm struct {
		*decode.Attribute
		guid, state *decode.Field
	}
	nodeRecord, portRecord         *decode.Attribute
	nodeInRecord, portInRecord     *decode.Field
	portCounters, extendedCounters *decode.Attribute
	narrowWatched, wideWatched     []*decode.Field
}

var known = sync.OnceValue(func() *knownFields {
	k := new(knownFields)
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	k.path.Attribute, k.path.mtu, k.path.rate = path, path.MustField("MTU"), path.MustField("Rate")
	k.path.slid, k.path.dlid, k.path.sgid, k.path.dgid = path.MustField("SLID"), path.MustField("DLID"), path.MustField("SGID"), path.MustField("DGID")

	connect := decode.MustAttribute(decode.ClassCM, "REQ")
	k.connect.Attribute, k.connect.mtu, k.connect.rate = connect, connect.MustField("PathPacketPayloadMTU"), connect.MustField("PrimaryPacketRate")

	member := decode.MustAttribute(decode.ClassSA, "MCMemberRecord")
	k.member.Attribute, k.member.mgid, k.member.mtu, k.member.rate = member, member.MustField("MGID"), member.MustField("MTU"), member.MustField("Rate")

	port := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	k.port.Attribute, k.port.lid, k.port.smLID = port, port.MustField("LID"), port.MustField("MasterSMLID")
	k.port.capabilities, k.port.state = port.MustField("CapabilityMask"), port.MustField("PortState")
	k.port.mtu, k.port.width = port.MustField("MTUCap"), port.MustField("LinkWidthActive")
	k.port.speeds = [3]*decode.Field(fields(port, "LinkSpeedExtActive2", "LinkSpeedExtActive", "LinkSpeedActive"))
	k.port.violations = [3]*decode.Field(fields(port, "M_KeyViolations", "P_KeyViolations", "Q_KeyViolations"))

	node := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	k.node.Attribute, k.node.kind, k.node.portGUID = node, node.MustField("NodeType"), node.MustField("PortGUID")

	sm := decode.MustAttribute(decode.ClassSMP, "SMInfo")
	k.sm.Attribute, k.sm.guid, k.sm.state = sm, sm.MustField("GUID"), sm.MustField("SMState")

	k.nodeRecord, k.portRecord = decode.MustAttribute(decode.ClassSA, "NodeRecord"), decode.MustAttribute(decode.ClassSA, "PortInfoRecord")
	k.nodeInRecord, k.portInRecord = k.nodeRecord.MustField("NodeInfo"), k.portRecord.MustField("PortInfo")

	k.portCounters = decode.MustAttribute(decode.ClassPMA, "PortCounters")
	k.extendedCounters = decode.MustAttribute(decode.ClassPMA, "PortCountersExtended")
	k.narrowWatched = fields(k.portCounters, "PortXmitPkts", "SymbolErrorCounter", "LinkDownedCounter", "PortRcvErrors", "PortXmitData")
	k.wideWatched = fields(k.extendedCounters, "PortXmitPkts", "PortXmitData", "PortRcvData")
	return k
})

func fields(a *decode.Attribute, names ...string) []*decode.Field {
	all := make([]*decode.Field, len(names))
	for i, name := range names {
		all[i] = a.MustField(name)
	}
	return all
}
