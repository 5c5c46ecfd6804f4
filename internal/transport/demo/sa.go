package demo

import (
	"slices"

	"madsh/decode"
)

const (
	// defaultSMKey is OpenSM's.
	defaultSMKey = 1
	// maxTableBytes bounds one answer, as an SA's memory does.
	maxTableBytes = 32 << 20
	maxServices   = 10_000
)

// query is an SA request, and the records found for it so far.
type query struct {
	call
	want    record
	trusted bool
	// table is the answer's headers and then its records.
	table  decode.MAD
	stride int
	count  int
}

// answerSA is the subnet administrator. Where the specification leaves a
// choice, it makes OpenSM's.
func (f *Network) answerSA(c call) decode.MAD {
	key := c.mad.Key()
	if c.at.end().manager.state != master || key != 0 && key != f.smKey {
		return nil
	}
	c.mad.SetKey(0)
	if c.attribute == nil {
		return c.mad.Reply(unknownStatus(c.mad))
	}
	q := &query{call: c, want: c.request(), trusted: key == f.smKey, stride: (c.attribute.Size() + 7) &^ 7}
	q.table = c.mad.Reply(0)[:c.attribute.Start()]
	status := f.serve(q)
	single := !q.table.IsTable()
	switch {
	case status != 0:
	case single && q.count == 0:
		status = decode.StatusNoRecords
	case single && q.count > 1:
		status = decode.StatusTooManyRecords
	case q.isFull() && !single:
		status = decode.StatusNoResources
	}
	if status != 0 {
		return c.mad.Reply(status)
	}
	q.table.SetRMPP(decode.RMPP{})
	q.table.SetRecordStride(min(q.count, 1) * q.stride)
	if single {
		return append(q.table, make([]byte, max(0, decode.Size-len(q.table)))...)
	}
	// The kernel hands over a table under its first segment's header.
	const room, saHeader = 200, 20
	data := q.count * q.stride
	segments := max(1, (data+room-1)/room)
	q.table.SetRMPP(decode.RMPP{
		Version: 1, Type: decode.RMPPData, Active: true, First: true, Last: segments == 1,
		Segment: 1, Length: uint32(data + segments*saHeader),
	})
	return q.table
}

func (f *Network) serve(q *query) decode.Status {
	name := q.attribute.Name()
	method := q.mad.Method()
	reads := method == decode.MethodGet || method == decode.MethodGetTable
	switch {
	case name == "ClassPortInfo" && method == decode.MethodGet:
		const multicastAndMaskMatch, ratesAndMask2Match = 0x2200, 0x2b4c0
		info := q.blank()
		fillClassPortInfo(info, q.call, decode.Capabilities{Mask: multicastAndMaskMatch, Mask2: ratesAndMask2Match})
		q.add(info)
	case name == "PathRecord" && reads:
		return f.findPaths(q)
	case name == "MultiPathRecord":
		return f.findMultiPaths(q)
	case name == "MCMemberRecord" && reads:
		f.findMembers(q)
	case name == "MCMemberRecord" && method == decode.MethodSet:
		return f.join(q)
	case name == "MCMemberRecord" && method == decode.MethodDelete:
		return f.leave(q)
	case name == "ServiceRecord" && reads:
		f.findServices(q)
	case name == "ServiceRecord" && (method == decode.MethodSet || method == decode.MethodDelete):
		return f.changeService(q)
	case name == "InformInfo" && method == decode.MethodSet:
		return f.subscribe(q)
	case name == "InformInfoRecord" && reads:
		f.findSubscriptions(q)
	case reads:
		return f.findSubnetRecords(q)
	default:
		return decode.StatusUnsupportedAttribute
	}
	return 0
}

func (q *query) blank() record { return record{q.attribute.New()} }

// ignore takes conditions out of the request, as OpenSM does not apply them.
func (q *query) ignore(names ...string) {
	mask := q.mad.ComponentMask()
	for _, name := range names {
		mask &^= q.attribute.MustField(name).Mask()
	}
	q.mad = slices.Clone(q.mad)
	q.mad.SetComponentMask(mask)
	q.want = q.request()
}

// isFull reports whether the search for records can stop.
func (q *query) isFull() bool {
	return len(q.table) > maxTableBytes || q.count > 1 && !q.table.IsTable()
}

func (q *query) add(r record) {
	if !q.isFull() {
		q.table = append(append(q.table, r.Bytes()...), make([]byte, q.stride-len(r.Bytes()))...)
		q.count++
	}
}

// offer adds a record if it is one that the request asks for.
func (q *query) offer(r record) {
	if q.want.Matches(r.View) {
		q.add(r)
	}
}

// sees reports whether the requester may see a port: they must share a partition.
func (q *query) sees(p *port) bool { return p.known && (p == q.from || q.from.sharedKey(p) != 0) }

func (f *Network) findServices(q *query) {
	q.ignore("ServiceLease")
	for _, service := range f.services {
		if !q.want.Matches(service.View) {
			continue
		}
		if !q.trusted {
			service = service.clone()
			service.value("ServiceKey").SetBytes(make([]byte, 16))
		}
		q.add(service)
	}
}

// changeService sets or deletes a record. Its ID, GID and partition identify it.
func (f *Network) changeService(q *query) decode.Status {
	if !q.want.asks("ServiceID") || !q.want.asks("ServiceGID") {
		return decode.StatusRequestInvalid
	}
	given := q.want.clone()
	i := slices.IndexFunc(f.services, func(old record) bool {
		return old.get("ServiceID") == given.get("ServiceID") && old.gid("ServiceGID") == given.gid("ServiceGID") &&
			old.get("ServiceP_Key") == given.get("ServiceP_Key")
	})
	if i >= 0 {
		if !q.isSet() {
			q.add(f.services[i])
		}
		f.services = slices.Delete(f.services, i, i+1)
	}
	if !q.isSet() {
		return 0
	}
	if len(f.services) == maxServices {
		return decode.StatusNoResources
	}
	f.services = append(f.services, given)
	q.add(given)
	return 0
}

// SetSMKey replaces the key that makes a request to the SA a trusted one.
func (f *Network) SetSMKey(key uint64) { f.change(func() { f.smKey = key }) }
