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
	sm struct {
		*decode.Attribute
		guid, state *decode.Field
	}
	nodeRecord, portRecord     *decode.Attribute
	nodeInRecord, portInRecord *decode.Field
}

var known = sync.OnceValue(func() *knownFields {
	k := new(knownFields)
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	k.path.Attribute = path
	k.path.mtu = path.MustField("MTU")
	k.path.rate = path.MustField("Rate")
	k.path.slid = path.MustField("SLID")
	k.path.dlid = path.MustField("DLID")
	k.path.sgid = path.MustField("SGID")
	k.path.dgid = path.MustField("DGID")

	connect := decode.MustAttribute(decode.ClassCM, "REQ")
	k.connect.Attribute = connect
	k.connect.mtu = connect.MustField("PathPacketPayloadMTU")
	k.connect.rate = connect.MustField("PrimaryPacketRate")

	member := decode.MustAttribute(decode.ClassSA, "MCMemberRecord")
	k.member.Attribute = member
	k.member.mgid = member.MustField("MGID")
	k.member.mtu = member.MustField("MTU")
	k.member.rate = member.MustField("Rate")

	sm := decode.MustAttribute(decode.ClassSMP, "SMInfo")
	k.sm.Attribute = sm
	k.sm.guid = sm.MustField("GUID")
	k.sm.state = sm.MustField("SMState")

	k.nodeRecord = decode.MustAttribute(decode.ClassSA, "NodeRecord")
	k.portRecord = decode.MustAttribute(decode.ClassSA, "PortInfoRecord")
	k.nodeInRecord = k.nodeRecord.MustField("NodeInfo")
	k.portInRecord = k.portRecord.MustField("PortInfo")
	return k
})

func fields(a *decode.Attribute, names ...string) []*decode.Field {
	all := make([]*decode.Field, len(names))
	for i, name := range names {
		all[i] = a.MustField(name)
	}
	return all
}
