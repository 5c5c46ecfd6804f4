package pipeline

import (
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
)

// maxMoves is how often paths may give one LID to another port before they are no longer believed.
const maxMoves = 4

// addresses learns which LIDs and GIDs go together, and the parts that they play.
type addresses struct {
	names *names.Directory
	rows  *addressFields
	lids  []lidFacts
	gids  map[decode.GID]gidFacts
	// isFull is true once a GID has found no room.
	isFull bool
}

type lidFacts struct {
	port    decode.GUID
	hasNode bool
	moves   uint8
	roles   names.Role
}

type gidFacts struct {
	node  decode.GUID
	roles names.Role
}

type addressFields struct {
	path, connect, accept *decode.Attribute
	// Each pair is a LID and its GID.
	pathEnds, connectEnds   [2][2]*decode.Field
	connectNode, acceptNode *decode.Field
}

var addressRows = sync.OnceValue(func() *addressFields {
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	connect := decode.MustAttribute(decode.ClassCM, "REQ")
	accept := decode.MustAttribute(decode.ClassCM, "REP")
	pair := func(a *decode.Attribute, end string) [2]*decode.Field {
		return [2]*decode.Field{a.MustField(end + "LID"), a.MustField(end + "GID")}
	}
	return &addressFields{
		path: path, connect: connect, accept: accept,
		pathEnds:    [2][2]*decode.Field{pair(path, "S"), pair(path, "D")},
		connectEnds: [2][2]*decode.Field{pair(connect, "PrimaryLocalPort"), pair(connect, "PrimaryRemotePort")},
		connectNode: connect.MustField("LocalCAGUID"), acceptNode: accept.MustField("LocalCAGUID"),
	}
})

// learnSelf reads a frame whose direction is known.
func (a *addresses) learnSelf(f *capture.Frame) {
	switch {
	case a.names == nil:
	case f.Direction == decode.Sent:
		a.role(&f.Src, names.Self)
	case f.Direction == decode.Received:
		a.role(&f.Dst, names.Self)
	}
}

// learnSA reads a message of the SA.
func (a *addresses) learnSA(f *capture.Frame) {
	m := f.Message
	path := a.rows.path
	if a.names == nil {
		return
	}
	manager := &f.Dst
	if m.IsResponse() {
		manager = &f.Src
	}
	if m.Method() != decode.MethodReport && m.Method() != decode.MethodReportResp && !a.has(manager.LID, names.SM) {
		a.role(manager, names.SM)
	}
	switch {
	case f.Attribute != path || !isSuccess(m):
	case m.IsTable():
		a.addPaths(m)
	default:
		a.addPath(m[min(path.Start(), len(m)):])
	}
}

// learnCM reads a message of the CM.
func (a *addresses) learnCM(f *capture.Frame) {
	switch m, k := f.Message, a.rows; {
	case a.names == nil:
	case f.Attribute == k.connect:
		node, _ := k.connectNode.Uint(m.Data())
		a.add(endOf(m.Data(), k.connectEnds[0]), decode.GUID(node))
		a.add(endOf(m.Data(), k.connectEnds[1]), 0)
	case f.Attribute == k.accept:
		node, _ := k.acceptNode.Uint(m.Data())
		if f.Src.GID.IsZero() && f.Src.LID.IsUnicast() && a.lid(f.Src.LID).port != 0 {
			const linkLocal = 0xfe80 << 48
			a.add(decode.Address{LID: f.Src.LID, GID: decode.NewGID(linkLocal, a.lid(f.Src.LID).port)}, decode.GUID(node))
		} else {
			a.add(f.Src, decode.GUID(node))
		}
	}
}

func (a *addresses) addPaths(table decode.MAD) {
	for records, i := a.rows.path.Records(table), 0; i < records.Len(); i++ {
		a.addPath(records.At(i).Bytes())
	}
}

func (a *addresses) addPath(record []byte) {
	if len(record) < a.rows.path.Size() {
		return
	}
	for _, pair := range &a.rows.pathEnds {
		// Nearly every path repeats what is known.
		const prefixSize = 8
		if lid := lidIn(record, pair[0]); lid == 0 || int(lid) >= len(a.lids) || a.lids[lid].port != guidIn(record[prefixSize:], pair[1]) {
			a.add(endOf(record, pair), 0)
		}
	}
}

func endOf(record []byte, pair [2]*decode.Field) decode.Address {
	lid, _ := pair[0].Uint(record)
	return decode.Address{LID: decode.LID(lid), GID: decode.GID(record[pair[1].Offset()/8:])}
}

func (a *addresses) lid(lid decode.LID) *lidFacts {
	if int(lid) >= len(a.lids) {
		a.lids = append(a.lids, make([]lidFacts, int(lid)+1-len(a.lids))...)
	}
	return &a.lids[lid]
}

// setGID is false if there is nothing new, or no room for it.
func (a *addresses) setGID(gid decode.GID, facts gidFacts) bool {
	old, isKnown := a.gids[gid]
	if old == facts || gid.IsZero() {
		return false
	}
	if !isKnown && len(a.gids) >= maxPlaces {
		a.isFull = true
		return false
	}
	if a.gids == nil {
		a.gids = map[decode.GID]gidFacts{}
	}
	a.gids[gid] = facts
	return true
}

func (a *addresses) has(lid decode.LID, role names.Role) bool {
	return int(lid) < len(a.lids) && a.lids[lid].roles&role != 0
}

func (a *addresses) role(end *decode.Address, role names.Role) {
	if end.LID.IsUnicast() {
		if facts := a.lid(end.LID); facts.roles&role == 0 {
			facts.roles |= role
			a.names.AddRole(*end, role)
		}
	} else if end.LID == 0 && end.GID[0] != 0xff {
		if facts := a.gids[end.GID]; a.setGID(end.GID, gidFacts{facts.node, facts.roles | role}) {
			a.names.AddRole(*end, role)
		}
	}
}

func (a *addresses) add(end decode.Address, node decode.GUID) {
	if end.LID.IsUnicast() {
		facts := a.lid(end.LID)
		if facts.port == end.GID.GUID() && (facts.hasNode || node == 0) || facts.moves >= maxMoves || end.GID.IsZero() {
			return
		}
		facts.port = end.GID.GUID()
		facts.hasNode = node != 0
		facts.moves = facts.moves + 1
	} else if node == 0 || !a.setGID(end.GID, gidFacts{node, a.gids[end.GID].roles}) {
		return
	}
	a.names.AddAddress(end.LID, end.GID, node)
}
