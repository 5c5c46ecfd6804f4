package analysis

import (
	"fmt"
	"hash/maphash"
	"strconv"
	"time"

	"madsh/decode"
	"madsh/internal/model/refusal"
	"madsh/internal/model/topology"
	"madsh/internal/render/frame"
)

// absenceLasts is how long before or after a refusal the SA's "no records" says anything about it.
const absenceLasts = time.Minute

// sighting is the frame that showed something.
type sighting struct {
	frame int
	time  time.Time
	// asker is who was told. The SA hides what is outside the asker's partitions.
	asker decode.LID
}

func sightingOf(f *frame.Frame) sighting { return sighting{f.Number, f.Time, f.Dst.LID} }

func (s sighting) isTo(answer *frame.Frame) bool { return s.asker == answer.Dst.LID }

func (s sighting) source() string { return "frame " + strconv.Itoa(s.frame) }

func (s sighting) isNear(f *frame.Frame) bool { return f.Time.Sub(s.time).Abs() <= absenceLasts }

// groupSighting is the SA's last word on a multicast group.
type groupSighting struct {
	sighting
	// record is nil if the SA had none.
	record []byte
	// isJoin is true if the record answers a join, which may have created the group.
	isJoin bool
}

type linkSighting struct {
	sighting
	link refusal.Port
}

// portAddress is a port as a request names it: by its LID or by its GUID.
type portAddress struct {
	lid  decode.LID
	guid decode.GUID
}

// saEvidence is what the capture has shown that bears on the SA's refusals.
type saEvidence struct {
	groups   map[decode.GID]groupSighting
	links    map[decode.LID]linkSighting
	lids     map[decode.GUID]decode.LID
	absent   map[portAddress]sighting
	switches map[portAddress]bool
	// states has the last SMInfo from each LID that said something other than Master.
	states map[decode.LID]stateSighting
	seed   maphash.Seed
}

type stateSighting struct {
	sighting
	state string
}

func newSAEvidence() saEvidence {
	return saEvidence{
		groups: map[decode.GID]groupSighting{}, links: map[decode.LID]linkSighting{},
		lids: map[decode.GUID]decode.LID{}, absent: map[portAddress]sighting{},
		states: map[decode.LID]stateSighting{}, switches: map[portAddress]bool{}, seed: maphash.MakeSeed(),
	}
}

// learnFromSA notes what an answer of the SA says of groups and ports, and of those that it does not have.
func (v *Explain) learnFromSA(f *frame.Frame) {
	status := f.MAD.Status()
	if f.Attribute != memberRecord().Attribute && f.Attribute != nodeRecord().Attribute ||
		status != 0 && status != decode.StatusNoRecords {
		return
	}
	records := f.Attribute.Records(f.Message)
	if status != 0 || records.Len() == 0 {
		if f.Err == nil && len(f.Asked) >= decode.Size && f.Asked.AttrID() == f.MAD.AttrID() {
			v.learnAbsence(f)
		}
		return
	}
	if f.Attribute == nodeRecord().Attribute {
		v.storms.noteSurvey(f, records.Len())
	}
	for i := range records.Len() {
		if f.Attribute == nodeRecord().Attribute {
			v.learnNodeRecord(records.At(i))
		} else {
			v.learnGroup(f, records.At(i))
		}
	}
}

func (v *Explain) learnNodeRecord(record decode.View) {
	lid := decode.LID(record.Uint(nodeRecord().LID))
	guid := decode.GUID(record.Uint(nodeRecord().PortGUID))
	delete(v.sa.absent, portAddress{lid: lid})
	delete(v.sa.absent, portAddress{guid: guid})
	if len(v.sa.lids) < maxRemembered {
		v.sa.lids[guid] = lid
		isSwitch := topology.NodeType(record.Uint(nodeRecord().NodeType)) == topology.Switch
		v.sa.switches[portAddress{lid: lid}] = isSwitch
		v.sa.switches[portAddress{guid: guid}] = isSwitch
	}
}

// isBetweenSwitches reports whether a request is for a path from one switch to another.
// Routing engines such as ftree and updn leave some of those out, since no data takes them.
func (v *Explain) isBetweenSwitches(request *frame.Frame) bool {
	path := pathRecord()
	if request.Attribute != path.Attribute {
		return false
	}
	asked := path.View(request.MAD)
	isSwitch := func(a portAddress) bool {
		return a.lid != 0 && v.sa.switches[portAddress{lid: a.lid}] ||
			a.guid != 0 && v.sa.switches[portAddress{guid: a.guid}]
	}
	return isSwitch(askedPort(asked, path.SLID, path.SGID)) && isSwitch(askedPort(asked, path.DLID, path.DGID))
}

func (v *Explain) learnGroup(f *frame.Frame, record decode.View) {
	mgid := record.Get(memberRecord().MGID).GID()
	if f.MAD.Method() == decode.MethodDeleteResp {
		// A group goes with its last member, unless the SM made it.
		if broadcast, _ := refusal.BroadcastGroup(mgid); broadcast != mgid {
			delete(v.sa.groups, mgid)
		}
		return
	}
	old, isKnown := v.sa.groups[mgid]
	if len(record.Bytes()) >= memberRecord().Size() && (isKnown || v.hasRoom(len(v.sa.groups))) {
		isJoin := f.Asked == nil || f.Asked.Method() == decode.MethodSet || old.isJoin
		v.sa.groups[mgid] = groupSighting{sightingOf(f), append(old.record[:0], record.Bytes()...), isJoin}
	}
}

// learnAbsence notes a query by one name alone that found nothing.
func (v *Explain) learnAbsence(f *frame.Frame) {
	asked := f.Attribute.View(f.Asked)
	switch mask := f.Asked.ComponentMask(); {
	case f.Attribute == memberRecord().Attribute:
		if mask == memberRecord().MGID.Mask() && v.hasRoom(len(v.sa.groups)) {
			v.sa.groups[asked.Get(memberRecord().MGID).GID()] = groupSighting{sighting: sightingOf(f)}
		}
	case len(v.sa.absent) >= maxRemembered:
	case mask == nodeRecord().LID.Mask():
		v.sa.absent[portAddress{lid: decode.LID(asked.Uint(nodeRecord().LID))}] = sightingOf(f)
	case mask == nodeRecord().PortGUID.Mask():
		v.sa.absent[portAddress{guid: decode.GUID(asked.Uint(nodeRecord().PortGUID))}] = sightingOf(f)
	}
}

func (v *Explain) learnSMState(f *frame.Frame) {
	state := fieldText(f, "SMState")
	if state == "Master" || !f.Src.LID.IsUnicast() || f.MAD.Class() == decode.ClassDirectedSMP {
		delete(v.sa.states, f.Src.LID)
	} else {
		v.sa.states[f.Src.LID] = stateSighting{sightingOf(f), state}
	}
}

// groupAt is what is known of a group at the time of a refusal.
func (v *Explain) groupAt(mgid decode.GID, refused *frame.Frame) refusal.Group {
	seen, ok := v.sa.groups[mgid]
	isLater := seen.frame > refused.Number
	switch {
	case !ok, isLater && (seen.isJoin || !seen.isNear(refused)),
		seen.record == nil && (!seen.isNear(refused) || !seen.isTo(refused)):
		return refusal.Group{}
	case seen.record == nil:
		return refusal.Group{IsAbsent: true, Source: seen.source()}
	}
	member := memberRecord().Attribute
	answer := member.NewMAD(decode.MethodGetResp, 0)
	copy(answer[member.Start():], seen.record)
	record := member.View(answer)
	return refusal.Group{Record: record, Exists: true, IsVisible: seen.isTo(refused), Source: seen.source()}
}

// portAt is what is known of a port at the time of a refusal.
func (v *Explain) portAt(a portAddress, refused *frame.Frame) refusal.Port {
	applies := func(s sighting) bool { return s.isNear(refused) && s.isTo(refused) }
	if seen, ok := v.sa.absent[portAddress{lid: a.lid}]; ok && a.lid != 0 && applies(seen) {
		return refusal.Port{Name: "LID " + a.lid.String(), IsAbsent: true, Source: seen.source()}
	}
	if seen, ok := v.sa.absent[portAddress{guid: a.guid}]; ok && a.guid != 0 && applies(seen) {
		return refusal.Port{Name: "GUID " + a.guid.String(), IsAbsent: true, Source: seen.source()}
	}
	if a.lid == 0 {
		a.lid = v.sa.lids[a.guid]
	}
	seen, ok := v.sa.links[a.lid]
	if !ok || seen.frame > refused.Number && !seen.isNear(refused) {
		return refusal.Port{}
	}
	port := seen.link
	port.Name = v.lidInSentence(a.lid)
	port.Source = seen.source()
	return port
}

// gather fills in the parts of a refusal's evidence that are still unknown.
func (v *Explain) gather(e *refusal.Evidence, t *transaction) {
	var mgid decode.GID
	var source, destination portAddress
	isOwn := false
	switch t.request.Attribute {
	case memberRecord().Attribute:
		asked := memberRecord().View(t.request.MAD)
		mgid = asked.Get(memberRecord().MGID).GID()
		// A port that the capture does not place is taken for the requester's, and named by that LID.
		lid, isPlaced := v.sa.lids[asked.Get(memberRecord().PortGID).GID().GUID()]
		if !isPlaced {
			lid = t.requester.lid
		}
		source.lid = lid
		isOwn = isPlaced && lid == t.requester.lid
	case pathRecord().Attribute:
		asked := pathRecord().View(t.request.MAD)
		mgid = asked.Get(pathRecord().DGID).GID()
		source = askedPort(asked, pathRecord().SLID, pathRecord().SGID)
		destination = askedPort(asked, pathRecord().DLID, pathRecord().DGID)
	}
	if e.Group.Source == "" {
		e.Group = v.groupAt(mgid, t.response)
	}
	if broadcast, isIPoIB := refusal.BroadcastGroup(mgid); isIPoIB && e.Broadcast.Source == "" {
		e.Broadcast = v.groupAt(broadcast, t.response)
	}
	if e.Port.Source == "" {
		e.Port = v.portAt(source, t.response)
	}
	e.Port.IsOwn = isOwn
	if e.Destination.Source == "" {
		e.Destination = v.portAt(destination, t.response)
	}
}

func askedPort(asked decode.View, lid, gid *decode.Field) (a portAddress) {
	if asked.Get(lid).State() == decode.Present {
		a.lid = decode.LID(asked.Uint(lid))
	}
	if asked.Get(gid).State() == decode.Present {
		a.guid = asked.Get(gid).GID().GUID()
	}
	return a
}

// refusalKey is what makes two refusals the same finding.
type refusalKey struct {
	status decode.Status
	method decode.Method
	row    int
	mgid   decode.GID
}

// checkSARefusal records a refusal that OpenSM's rules cover, and reports whether they do.
// An empty table comes with the status "no records".
func (v *Explain) checkSARefusal(t *transaction, status decode.Status) bool {
	if t.class() != decode.ClassSA || len(t.request.MAD) < decode.Size {
		return false
	}
	if status == decode.StatusNoRecords && v.isBetweenSwitches(t.request) {
		return true
	}
	var evidence refusal.Evidence
	v.gather(&evidence, t)
	verdict := refusal.Explain(t.request.MAD, status, evidence)
	if verdict.Cause == "" && verdict.Possible == nil {
		return false
	}
	key := findingKey{kind: kindError, about: topicOf(t.request.MAD)}
	same := refusalKey{status: t.status(), method: t.request.MAD.Method(), row: verdict.Row}
	if t.request.Attribute == memberRecord().Attribute && same.method == decode.MethodSet {
		key.kind = kindJoin
		if status != decode.StatusNoResources { // that is the same for every new group
			same.mgid = memberRecord().View(t.request.MAD).Get(memberRecord().MGID).GID()
		}
	}
	key.a = maphash.Comparable(v.sa.seed, same)
	v.record(key, func(v *Explain, f *finding) (summary, cause string) {
		if verdict.Cause == "" { // the frames after the refusal may show it
			v.gather(&evidence, f.sample)
			verdict = refusal.Explain(f.sample.request.MAD, status, evidence)
		}
		return v.summarizeSARefusal(f), verdict.String()
	}, t, t.response.Number)
	return true
}

func (v *Explain) summarizeSARefusal(f *finding) string {
	t := f.sample
	switch {
	case f.kind == kindJoin:
		group := "the multicast group "
		if t.status() == decode.StatusNoResources && f.count > 1 {
			group = "multicast groups such as "
		}
		return fmt.Sprintf("the SA refused to let %s join %s%s: %s%s", f.requesters.inSentence(v.Names),
			group, fieldText(t.request, "MGID"), statusWords(t.status(), decode.ClassSA), times(f.count))
	case t.status() == 0:
		return fmt.Sprintf("the SA at %s has no path for %s%s%s", f.responders.inSentence(v.Names),
			f.requesters.inSentence(v.Names), v.about(t.request), times(f.count))
	}
	return v.summarizeError(f)
}
