package model

import (
	"encoding/binary"
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/model/smp"
)

// addresses is what a tracker remembers of the LIDs and GIDs that paths and connections give.
type addresses struct {
	// pairs has the last LID of each port's GUID.
	pairs map[decode.GUID]addressPair
	// moves counts the times that a port has lost a LID, each of which may outdate a pair.
	moves int
	// recent has the last frames, by their numbers.
	recent [1024]sighting
	// reply is the frame that [Tracker.asAskerSaw] last made.
	reply capture.Frame
}

// sighting is where a frame was captured.
type sighting struct {
	number int
	source *source
	isSent bool
}

type addressPair struct {
	subnet  *Subnet
	moves   int
	lid     decode.LID
	hasNode bool
}

// endFields are a LID and its GID.
type endFields struct{ lid, gid *decode.Field }

type addressFields struct {
	path, connect, accept   *decode.Attribute
	pathEnds, connectEnds   [2]endFields
	connectNode, acceptNode *decode.Field
}

var addressRows = sync.OnceValue(func() *addressFields {
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	connect := decode.MustAttribute(decode.ClassCM, "REQ")
	accept := decode.MustAttribute(decode.ClassCM, "REP")
	end := func(a *decode.Attribute, end string) endFields {
		return endFields{a.MustField(end + "LID"), a.MustField(end + "GID")}
	}
	return &addressFields{
		path: path, connect: connect, accept: accept,
		pathEnds:    [2]endFields{end(path, "S"), end(path, "D")},
		connectEnds: [2]endFields{end(connect, "PrimaryLocalPort"), end(connect, "PrimaryRemotePort")},
		connectNode: connect.MustField("LocalCAGUID"), acceptNode: accept.MustField("LocalCAGUID"),
	}
})

func (e endFields) lidIn(record []byte) decode.LID {
	return decode.LID(binary.BigEndian.Uint16(record[e.lid.Offset()/8:]))
}

func (e endFields) gidIn(record []byte) decode.GID { return decode.GID(record[e.gid.Offset()/8:]) }

// takeAddresses learns which LIDs and GIDs go together, and the parts that they play.
func (t *Tracker) takeAddresses(f *capture.Frame) {
	t.source = t.sourceOf(f, true)
	if t.source == nil {
		return
	}
	t.joinByFrame(f)
	switch f.Direction {
	case decode.Sent:
		t.takeRole(&t.source.self, &f.Src, names.Self)
	case decode.Received:
		t.takeRole(&t.source.self, &f.Dst, names.Self)
	}
	if f.Attribute == nil || len(f.MAD) < decode.Size || len(f.Message) < decode.HeaderSize || f.Duplicate {
		return
	}
	t.now = Moment{f.Number, f.Time}
	switch class := f.Attribute.Class(); class {
	case decode.ClassSA:
		t.takePaths(f)
	case decode.ClassCM:
		t.takeConnection(f)
	default:
		t.knowsPMAs = t.knowsPMAs || class == decode.ClassPMA && f.MAD.AttrID() == ClassPortInfoID
	}
}

// joinByFrame joins the subnets of two ports that saw one MAD, or a request and its answer. A directed route proves
// nothing: two subnet managers start their sweeps alike.
func (t *Tracker) joinByFrame(f *capture.Frame) {
	if len(t.sources) > 1 && f.MAD.Class() != decode.ClassDirectedSMP {
		if earlier := t.sightingOf(max(f.SameAs, f.Request)); earlier.source != nil {
			t.joinSubnet(earlier.source.subnet)
		}
	}
	t.recent[uint(f.Number)%uint(len(t.recent))] = sighting{f.Number, t.source, f.Direction == decode.Sent}
}

// sightingOf returns zero for a frame that is not recent.
func (t *Tracker) sightingOf(number int) sighting {
	if s := t.recent[uint(number)%uint(len(t.recent))]; s.number == number && number != 0 {
		return s
	}
	return sighting{}
}

// asAskerSaw returns a frame, but for one case. A simulator's tap shows a directed SMP from one of its programs to
// another as sent, and the answer as sent too. That answer comes from the route's end, and not from the tap's own node.
func (t *Tracker) asAskerSaw(f *capture.Frame) *capture.Frame {
	if f.Direction != decode.Sent || f.Request == 0 || f.MAD.Class() != decode.ClassDirectedSMP {
		return f
	}
	request := t.sightingOf(f.Request)
	if !request.isSent {
		return f
	}
	t.reply = *f
	t.reply.Direction = decode.Received
	t.reply.Port = request.source.name
	return &t.reply
}

// takeRole is given the address that last had the role, to which it nearly always is equal.
func (t *Tracker) takeRole(last, address *decode.Address, role names.Role) {
	if t.Names == nil || last.LID == address.LID && last.GID == address.GID {
		return
	}
	if address.LID.IsUnicast() || address.LID == 0 && address.GID[0] != 0xff {
		*last = *address
		t.subnet().names.AddRole(*address, role)
	}
}

func (t *Tracker) takePaths(f *capture.Frame) {
	m := f.Message
	switch {
	case m.Method() == decode.MethodReport || m.Method() == decode.MethodReportResp:
	case m.IsResponse():
		t.takeRole(&t.source.manager, &f.Src, names.SM)
	default:
		t.takeRole(&t.source.manager, &f.Dst, names.SM)
	}
	if !m.IsResponse() || m.Status() != 0 {
		return
	}
	switch k := addressRows(); {
	case f.Attribute != k.path:
	case m.IsTable():
		records := k.path.Records(m)
		for i := range records.Len() {
			t.takePath(k, records.At(i).Bytes())
		}
	default:
		t.takePath(k, m[min(k.path.Start(), len(m)):])
	}
}

func (t *Tracker) takePath(k *addressFields, record []byte) {
	if len(record) >= k.path.Size() {
		t.takeEnds(record, &k.pathEnds, 0, true)
	}
}

// takeEnds is given the GUID of the first end's node, or 0.
func (t *Tracker) takeEnds(record []byte, ends *[2]endFields, node decode.GUID, isFromSA bool) {
	near := ends[0].gidIn(record)
	far := ends[1].gidIn(record)
	// Between subnets, one of the LIDs is a router's.
	isRouted := near.Prefix() != far.Prefix() && !near.IsZero() && !far.IsZero() && far[0] != 0xff &&
		near.Prefix() != smp.LinkLocalPrefix && far.Prefix() != smp.LinkLocalPrefix
	if isRouted && ends[0].lidIn(record).IsUnicast() {
		return
	}
	t.takeAddress(ends[0].lidIn(record), near, node, isFromSA)
	t.takeAddress(ends[1].lidIn(record), far, 0, isFromSA)
}

func (t *Tracker) takeConnection(f *capture.Frame) {
	data := f.Message.Data()
	switch k := addressRows(); {
	case len(data) < f.Attribute.Size():
	case f.Attribute == k.connect:
		t.takeEnds(data, &k.connectEnds, decode.GUID(number(data, k.connectNode)), false)
	case f.Attribute != k.accept:
	case !f.Src.GID.IsZero():
		t.takeAddress(f.Src.LID, f.Src.GID, decode.GUID(number(data, k.acceptNode)), false)
	case t.Names != nil && t.isUnclaimed(f.Src.LID):
		t.subnet().names.AddOwner(f.Src.LID, decode.GUID(number(data, k.acceptNode)))
	}
}

func (t *Tracker) isUnclaimed(lid decode.LID) bool {
	holder := t.subnet().Port(lid)
	return holder == nil || holder.node.IsAnonymous()
}

// takeAddress records that a LID and a GID are one port's. The LID, and the GUID of the port's node, may be zero.
func (t *Tracker) takeAddress(lid decode.LID, gid decode.GID, node decode.GUID, isFromSA bool) {
	port := names.PortOf(gid)
	if !lid.IsUnicast() || port == 0 {
		if t.Names != nil && node != 0 {
			t.Names.AddAddress(0, gid, node)
		}
		return
	}
	if !t.isNewPair(port, lid, node != 0) {
		return
	}
	end := t.byPortGUID[port]
	if end != nil && !end.node.lost {
		t.takeKnownAddress(end, lid, isFromSA)
	}
	switch s := t.subnet(); {
	case s.names == nil || end != nil:
	case t.isUnclaimed(lid):
		s.names.AddAddress(lid, gid, node)
	default:
		s.names.AddAlias(lid, port)
	}
}

// isNewPair also joins two subnets in which a port has the same LID.
func (t *Tracker) isNewPair(port decode.GUID, lid decode.LID, hasNode bool) bool {
	old, isKnown := t.pairs[port]
	if old.lid == lid && old.subnet == t.subnet() && old.moves == t.moves && (old.hasNode || !hasNode) {
		return false
	}
	if !isKnown && len(t.pairs) >= maxNodes {
		t.Full = true
		return false
	}
	if old.lid == lid {
		t.joinSubnet(old.subnet)
	}
	t.pairs[port] = addressPair{t.subnet(), t.moves, lid, hasNode}
	return true
}

// takeKnownAddress gives a LID to a port, unless the port has said itself what it has. A connection may use an old
// path, so only the SA takes a LID from another port.
func (t *Tracker) takeKnownAddress(end *Port, lid decode.LID, isFromSA bool) {
	if end.HasLID(lid) || isFromSA {
		t.join(end)
	}
	if end.subnet.current() != t.subnet() || t.subnet().Port(lid) == end {
		return
	}
	if !end.hasGivenPortInfo() && (isFromSA || t.isUnclaimed(lid)) {
		t.answersAt(end, lid)
	}
}
