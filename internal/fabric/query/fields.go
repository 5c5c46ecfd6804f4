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
	node, port := f.nodeInfo.MustField, f.portInfo.MustField
	f.nodeString = f.nodeDescription.MustField("NodeString")
	f.nodeType, f.numPorts, f.partitionCap = node("NodeType"), node("NumPorts"), node("PartitionCap")
	f.nodeGUID, f.portGUID, f.localPortNum = node("NodeGUID"), node("PortGUID"), node("LocalPortNum")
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
	node, path := f.nodeRecord.MustField, f.pathRecord.MustField
	f.recordLID, f.recordNodeInfo, f.recordDescription = node("LID"), node("NodeInfo"), node("NodeString")
	f.recordNodeGUID, f.recordPortGUID, f.recordPort = node("NodeGUID"), node("PortGUID"), node("LocalPortNum")
	f.pathDGID, f.pathSGID, f.pathDLID, f.pathSL, f.pathCount = path("DGID"), path("SGID"), path("DLID"), path("SL"), path("NumbPath")
	f.pathSLID, f.pathReversible = path("SLID"), path("Reversible")
	return f
})

const typeSwitch, typeRouter = 2, 3
