package query

import (
	"sync"

	"madsh/decode"
)

// The fields are looked up on first use, so that a command builds only the layouts that it needs.

type smpFields struct {
	nodeDescription, nodeInfo, portInfo, switchInfo *decode.Attribute

	nodeString                                                         *decode.Field
	nodeType, numPorts, nodeGUID, portGUID, localPortNum, partitionCap *decode.Field
	portLID, portPrefix, portCapability, portCapability2               *decode.Field
}

var smp = sync.OnceValue(func() *smpFields {
	attr := func(name string) *decode.Attribute { return decode.MustAttribute(decode.ClassSMP, name) }
	f := &smpFields{nodeDescription: attr("NodeDescription"), nodeInfo: attr("NodeInfo"), portInfo: attr("PortInfo"), switchInfo: attr("SwitchInfo")}
	node := f.nodeInfo.MustField
	port := f.portInfo.MustField
	f.nodeString = f.nodeDescription.MustField("NodeString")
	f.nodeType = node("NodeType")
	f.numPorts = node("NumPorts")
	f.partitionCap = node("PartitionCap")
	f.nodeGUID = node("NodeGUID")
	f.portGUID = node("PortGUID")
	f.localPortNum = node("LocalPortNum")
	f.portLID, f.portPrefix, f.portCapability, f.portCapability2 = port("LID"), port("GIDPrefix"), port("CapabilityMask"), port("CapabilityMask2")
	return f
})

type saFields struct {
	nodeRecord, pathRecord *decode.Attribute

	recordLID, recordNodeInfo, recordNodeGUID, recordPortGUID, recordPort, recordDescription *decode.Field
	pathDGID, pathSGID, pathDLID, pathSL, pathCount, pathSLID, pathReversible                *decode.Field
}

var sa = sync.OnceValue(func() *saFields {
	f := &saFields{nodeRecord: decode.MustAttribute(decode.ClassSA, "NodeRecord"), pathRecord: decode.MustAttribute(decode.ClassSA, "PathRecord")}
	node := f.nodeRecord.MustField
	path := f.pathRecord.MustField
	f.recordLID, f.recordNodeInfo, f.recordDescription = node("LID"), node("NodeInfo"), node("NodeString")
	f.recordNodeGUID = node("NodeGUID")
	f.recordPortGUID = node("PortGUID")
	f.recordPort = node("LocalPortNum")
	f.pathDGID = path("DGID")
	f.pathSGID = path("SGID")
	f.pathDLID = path("DLID")
	f.pathSL = path("SL")
	f.pathCount = path("NumbPath")
	f.pathSLID = path("SLID")
	f.pathReversible = path("Reversible")
	return f
})

const typeSwitch, typeRouter = 2, 3
