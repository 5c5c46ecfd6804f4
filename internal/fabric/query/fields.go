package query

import (
	"sync"

	"madsh/decode"
)

// The fields are looked up on first use, so that a command builds only the layouts that it needs.

type saFields struct {
	nodeRecord, pathRecord *decode.Attribute

	recordLID, recordNodeInfo, recordNodeGUID, recordPortGUID, recordPort, recordDescription *decode.Field
	pathDGID, pathSGID, pathDLID, pathSL, pathCount, pathSLID, pathReversible                *decode.Field
}

var sa = sync.OnceValue(func() *saFields {
	f := &saFields{
		nodeRecord: decode.MustAttribute(decode.ClassSA, "NodeRecord"),
		pathRecord: decode.MustAttribute(decode.ClassSA, "PathRecord"),
	}
	node := f.nodeRecord.MustField
	path := f.pathRecord.MustField
	f.recordLID = node("LID")
	f.recordNodeInfo = node("NodeInfo")
	f.recordDescription = node("NodeString")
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
