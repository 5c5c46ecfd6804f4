package replay

import (
	"slices"

	"madsh/decode"
)

const (
	nodeRecordID   decode.AttrID = 0x0011
	pathRecordID   decode.AttrID = 0x0035
	memberRecordID decode.AttrID = 0x0038
)

// identities lists, for each kind of record, the sets of components that identify one record. A later record
// replaces an earlier one that agrees with it in the first set.
var identities = map[string][][]string{
	"NodeRecord":                  {{"LID"}, {"PortGUID"}, {"NodeGUID", "LocalPortNum"}},
	"PortInfoRecord":              {{"EndportLID", "PortNum"}},
	"LinkRecord":                  {{"FromLID", "FromPort"}},
	"SwitchInfoRecord":            {{"LID"}},
	"SMInfoRecord":                {{"LID"}},
	"LinearForwardingTableRecord": {{"LID", "BlockNum"}},
	"MCMemberRecord":              {{"MGID", "PortGID"}},
}

// records holds the SA's records of one attribute.
type records struct {
	attr *decode.Attribute
	// unique has the mask of each identity, and names the fields of the first.
	unique []uint64
	names  []*decode.Field

	// data has the records end to end, and offsets says where each is, by its identity.
	data    []byte
	offsets map[digest]int
	// tables are the answers that are known to be whole, by their mask and then their conditions.
	tables map[uint64]map[digest]table
}

type table struct {
	attempt  attemptID
	modifier uint32
}

func newRecords(attr *decode.Attribute) *records {
	r := &records{attr: attr, offsets: map[digest]int{}, tables: map[uint64]map[digest]table{}}
	for i, names := range identities[attr.Name()] {
		r.unique = append(r.unique, 0)
		for _, name := range names {
			r.unique[i] |= attr.MustField(name).Mask()
			if i == 0 {
				r.names = append(r.names, attr.MustField(name))
			}
		}
	}
	return r
}

// keepRecords stores the records in an SA's reply. The attempt is 0 if the request was not captured.
func (l *loader) keepRecords(t attemptID, reply decode.MAD) {
	attr := decode.Builtin().Of(reply)
	status := reply.Status()
	isRecord := attr != nil && attr.View(attr.NewMAD(decode.MethodGet, 0)).IsRequest()
	showsState := reply.Method() != decode.MethodDeleteResp && reply.Method() != decode.MethodReportResp
	if !isRecord || !showsState || status != 0 && status != decode.StatusNoRecords {
		return
	}
	kept := l.records[attr.ID()]
	if kept == nil {
		kept = newRecords(attr)
		l.records[attr.ID()] = kept
	}
	found := attr.Records(reply)
	for i := 0; i < found.Len() && !l.isFull(); i++ {
		// Skip records that are too short to hold their attribute.
		record := found.At(i)
		if len(record.Bytes()) >= min(attr.Size(), decode.Size-attr.Start()) && kept.add(record) {
			// The data grows by copying.
			l.indexBytes += 2*attr.Size() + entryCost
		}
	}
	if t == 0 || l.failures[t].cut != "" || !reply.IsTable() {
		return
	}
	asked := l.requestOf(l.attempts[t].history).mad
	mask := asked.ComponentMask()
	if asked.Method() == decode.MethodGetTable && asked.AttrID() == attr.ID() && kept.pathLimit(asked) == 0 {
		if kept.tables[mask] == nil {
			kept.tables[mask] = map[digest]table{}
			l.indexBytes += nodeCost
		}
		kept.tables[mask][digestOf(appendConditions(nil, attr, asked))] = table{t, asked.Modifier()}
		l.indexBytes += entryCost
	}
}

// add reports whether the record is new, and does not replace another.
func (r *records) add(record decode.View) bool {
	var name []byte
	for _, f := range r.names {
		name = appendValue(name, record.Get(f))
	}
	if r.names == nil {
		name = record.Bytes()[:min(len(record.Bytes()), r.attr.Size())]
	}
	at, known := r.offsets[digestOf(name)]
	if !known {
		at = len(r.data)
		r.offsets[digestOf(name)] = at
		r.data = append(r.data, make([]byte, r.attr.Size())...)
	}
	copy(r.data[at:at+r.attr.Size()], record.Bytes())
	return !known
}

func (r *records) all(yield func(decode.View) bool) {
	for data := range slices.Chunk(r.data, r.attr.Size()) {
		if !yield(r.attr.Over(data)) {
			return
		}
	}
}

// pathLimit is the NumbPath of a request for PathRecords, and otherwise zero.
func (r *records) pathLimit(asked decode.MAD) int {
	if r.attr.ID() != pathRecordID {
		return 0
	}
	return int(r.attr.View(asked).Uint(r.attr.MustField("NumbPath")))
}

func (r *records) maskOf(names ...string) (mask uint64) {
	for _, name := range names {
		mask |= r.attr.MustField(name).Mask()
	}
	return mask
}

// covering returns the latest whole table that must hold all that a request asks for.
func (r *records) covering(asked decode.MAD) (best table) {
	have := asked.ComponentMask()
	narrowed := slices.Clone(asked)
	// The SA makes these records to fit the request, so a wider one does not show them all.
	var tailored uint64
	switch r.attr.ID() {
	case pathRecordID:
		tailored = ^r.maskOf("SLID", "DLID", "SGID", "DGID", "NumbPath", "Reversible")
	case memberRecordID:
		tailored = r.maskOf("PortGID", "JoinState")
	}
	for _, f := range r.attr.Leaves() {
		if f.IsSelector() {
			tailored |= f.Mask()
		}
	}
	for mask, tables := range r.tables {
		if mask&^have != 0 || have&^mask&tailored != 0 {
			continue
		}
		narrowed.SetComponentMask(mask)
		t, found := tables[digestOf(appendConditions(nil, r.attr, narrowed))]
		if found && t.attempt > best.attempt && (mask == 0 || t.modifier == asked.Modifier()) {
			best = t
		}
	}
	return best
}

// search returns the records that satisfy a request, and whether they are certainly all that the SA had.
func (c *Capture) search(r *records, asked decode.MAD) (found []decode.View, isWhole bool) {
	want := r.attr.View(asked)
	if reply := c.outcomeOf(r.covering(asked).attempt).reply; reply != nil {
		all := r.attr.Records(reply)
		for i := range all.Len() {
			if want.Matches(all.At(i)) {
				found = append(found, all.At(i))
			}
		}
		// A table of paths may leave out a port's further LIDs.
		isWhole = len(found) > 0 || r.attr.ID() != pathRecordID
	}
	if !isWhole {
		for record := range r.all {
			if want.Matches(record) {
				found = append(found, record)
			}
		}
		isAsked := func(mask uint64) bool { return mask&^asked.ComponentMask() == 0 }
		isWhole = len(found) == 1 && slices.ContainsFunc(r.unique, isAsked)
	}
	if limit := r.pathLimit(asked); limit > 0 && len(found) >= limit && r.namesBothEnds(asked) {
		return found[:limit], true
	}
	return found, isWhole
}

func (r *records) namesBothEnds(asked decode.MAD) bool {
	mask := asked.ComponentMask()
	return r.attr.ID() == pathRecordID && mask&r.maskOf("SLID", "SGID") != 0 && mask&r.maskOf("DLID", "DGID") != 0
}

// fromRecords answers an SA query from the records that other queries brought.
func (p *Player) fromRecords(r request) (_ outcome, found bool) {
	asked := r.mad
	kept := p.records[r.mad.AttrID()]
	isGet := asked.Method() == decode.MethodGet
	if kept == nil || !isGet && asked.Method() != decode.MethodGetTable || !kept.attr.View(asked).IsRequest() ||
		decode.Builtin().Of(asked) != kept.attr || r.to.LID != p.portAt(r.localPort).SMLID {
		return outcome{}, false
	}
	if kept.attr.ID() == nodeRecordID {
		// Any of a port's LIDs finds its record, which carries the first.
		asked = slices.Clone(asked)
		lid := kept.attr.View(asked).Get(kept.names[0])
		if base := uint64(r.localPort.baseOf(decode.LID(lid.Uint()))); base != lid.Uint() {
			lid.SetUint(base)
		}
	}
	matches, isWhole := p.search(kept, asked)
	if len(matches) == 0 && !isWhole && p.isSnapshot && kept.namesBothEnds(asked) {
		matches, isWhole = p.computePath(r, kept)
		if isWhole && p.Notify != nil {
			p.told.Do(func() { p.Notify(workedOut) })
		}
	}
	switch {
	case len(matches) == 0 && !isWhole:
		return outcome{}, false
	case !isGet:
		o := outcome{reply: tableOf(r.mad, kept.attr, matches)}
		if !isWhole {
			o.cut = partialError(p.name)
		}
		return o, true
	case len(matches) == 0:
		return outcome{reply: r.mad.Reply(decode.StatusNoRecords)}, true
	case len(matches) > 1 && !kept.namesBothEnds(asked):
		return outcome{reply: r.mad.Reply(decode.StatusTooManyRecords)}, true
	}
	reply := r.mad.Reply(0)
	reply.SetKey(0)
	reply.SetRecordStride(kept.attr.Size())
	clear(reply.Data())
	copy(reply.Data(), matches[0].Bytes())
	return outcome{reply: reply}, true
}

func tableOf(asked decode.MAD, attr *decode.Attribute, found []decode.View) decode.MAD {
	reply := asked.Reply(0)[:attr.Start()]
	reply.SetKey(0)
	reply.SetRecordStride(attr.Size())
	for _, record := range found {
		data := record.Bytes()[:min(len(record.Bytes()), attr.Size())]
		reply = append(append(reply, data...), make([]byte, reply.RecordStride()-len(data))...)
	}
	reply.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true})
	reply.SetRMPP(reply.Segments()[0].RMPP())
	return reply
}
