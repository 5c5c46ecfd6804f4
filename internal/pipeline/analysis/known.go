package analysis

import (
	"sync"

	"madsh/decode"
	"madsh/internal/model/smp"
)

// These are the fields that are read from many frames, and so are found once.

var pathRecord = smp.Handles[struct {
	*decode.Attribute
	SLID, DLID, SGID, DGID, MTU, Rate *decode.Field
}](decode.ClassSA, "PathRecord")

var memberRecord = smp.Handles[struct {
	*decode.Attribute
	MGID, PortGID *decode.Field
}](decode.ClassSA, "MCMemberRecord")

var nodeRecord = smp.Handles[struct {
	*decode.Attribute
	LID, NodeInfo, NodeType, NodeGUID, PortGUID *decode.Field
}](decode.ClassSA, "NodeRecord")

var portRecord = smp.Handles[struct {
	*decode.Attribute
	PortInfo *decode.Field
}](decode.ClassSA, "PortInfoRecord")

var connectRequest = smp.Handles[struct {
	*decode.Attribute
	PathPacketPayloadMTU, PrimaryPacketRate *decode.Field
}](decode.ClassCM, "REQ")

// identities are the components that an SA must return as they were asked for.
var identities = sync.OnceValue(func() map[*decode.Attribute][]*decode.Field {
	path := pathRecord()
	return map[*decode.Attribute][]*decode.Field{
		path.Attribute:           {path.DLID, path.SLID, path.DGID, path.SGID},
		memberRecord().Attribute: {memberRecord().MGID},
		nodeRecord().Attribute:   {nodeRecord().NodeGUID, nodeRecord().PortGUID},
	}
})
