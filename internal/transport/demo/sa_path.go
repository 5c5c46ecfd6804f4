package demo

import (
	"math"
	"slices"

	"madsh/decode"
	"madsh/internal/model/smp"
)

// findPaths works out each path from the forwarding tables.
func (f *Network) findPaths(q *query) decode.Status {
	for _, name := range []string{"MTU", "Rate"} {
		if _, known := q.want.magnitude(name); q.want.selects(name) && !known {
			return decode.StatusRequestInvalid
		}
	}
	if halves := q.mad.ComponentMask() & 3; halves == 1 || halves == 2 { // of ServiceID
		return decode.StatusInsufficientComponents
	}
	if q.want.asks("DGID") && q.want.gid("DGID")[0] == 0xff {
		f.findMulticastPath(q)
		return 0
	}
	sources, agree := f.pathEnds(q, "SGID", "SLID")
	destinations, alsoAgree := f.pathEnds(q, "DGID", "DLID")
	switch {
	case !agree || !alsoAgree:
		return decode.StatusRequestInvalid
	case q.table.IsTable() && len(sources)*len(destinations)*q.stride > maxTableBytes:
		return decode.StatusNoResources
	}
	for _, to := range destinations {
		for _, from := range sources {
			f.addPaths(q, from, to)
			if q.isFull() || q.count > 0 && !q.table.IsTable() {
				return 0
			}
		}
	}
	return 0
}

// pathEnds returns the ports that a request allows at one end, and whether its GID and LID agree.
func (f *Network) pathEnds(q *query, gidField, lidField string) (ends []*port, agree bool) {
	var named []*port
	if q.want.asks(gidField) {
		named = append(named, f.portWithGID(q.want.gid(gidField)))
	}
	if q.want.asks(lidField) {
		named = append(named, f.routes.owner(decode.LID(q.want.get(lidField))))
	}
	switch {
	case named == nil:
		ends = slices.Clone(f.ends)
	case slices.Contains(named, nil):
	case named[0] != named[len(named)-1]:
		return nil, false
	default:
		ends = named[:1]
	}
	return slices.DeleteFunc(ends, func(p *port) bool { return !q.sees(p) || p.LID == 0 }), true
}

func (f *Network) portWithGID(gid decode.GID) *port {
	for _, p := range f.ends {
		if p.known && p.GUID == gid.GUID() && (gid.Prefix() == p.prefix || gid.Prefix() == smp.LinkLocalPrefix) {
			return p
		}
	}
	return nil
}

// addPaths adds the paths between two ports' LIDs. Pairs with the same LID offset come first.
func (f *Network) addPaths(q *query, from, to *port) {
	lids := func(p *port, field string) (first decode.LID, count decode.LID) {
		if q.want.asks(field) {
			return decode.LID(q.want.get(field)), 1
		}
		return p.LID, 1 << p.LMC
	}
	slid, slids := lids(from, "SLID")
	dlid, dlids := lids(to, "DLID")
	most := math.MaxInt
	if !q.table.IsTable() {
		most = 1
	} else if q.want.asks("NumbPath") {
		most = int(q.want.get("NumbPath"))
	}
	before := q.count
	for _, preference := range []uint64{0, 2} {
		for i := range slids {
			for j := range dlids {
				if (i == j) != (preference == 0) || q.count-before >= most {
					continue
				}
				if path, found := f.path(q, from, to, slid+i, dlid+j); found {
					path.set("Preference", preference)
					q.add(path)
				}
			}
		}
	}
}

// limits returns the MTU and rate of the route to a LID, and whether there is one.
func (f *Network) limits(from, to *port, lid decode.LID) (size mtu, rate float64, routed bool) {
	size = min(from.mtuCap, to.mtuCap)
	rate = min(from.NominalRate(), to.NominalRate())
	at := f.routes.follow(from, lid, func(out *port) bool {
		size = min(size, out.mtuCap, out.peer.mtuCap)
		rate = min(rate, out.NominalRate())
		return out.isUp()
	})
	return size, rate, at != nil
}

func (f *Network) path(q *query, from, to *port, slid, dlid decode.LID) (record, bool) {
	size, rate, routed := f.limits(from, to, dlid)
	_, _, reversible := f.limits(to, from, slid)
	key := from.sharedKey(to)
	if q.want.asks("P_Key") {
		key = decode.PKey(q.want.get("P_Key"))
		shared := func(own decode.PKey) bool { return own|smp.FullMember == key|smp.FullMember && to.admits(own) }
		if !slices.ContainsFunc(from.pkeys, shared) {
			key = 0
		}
	}
	if !routed || key == 0 || !reversible && q.want.asks("Reversible") && q.want.get("Reversible") != 0 {
		return record{}, false
	}
	path := q.blank()
	path.setGID("SGID", from.gid())
	path.setGID("DGID", to.gid())
	path.set("SLID", uint64(slid))
	path.set("DLID", uint64(dlid))
	path.set("P_Key", uint64(key))
	path.setFlag("Reversible", reversible)
	if q.want.asks("SL") {
		path.copyFrom(q.want, "SL")
	}
	path.setExactly("MTU", uint64(size))
	path.setRate(rate)
	path.setExactly("PacketLifeTime", subnetTimeout)
	if from == to {
		path.setExactly("PacketLifeTime", 0)
	}
	// OpenSM lowers an MTU or a lifetime to an exact requested value, but not a rate.
	return path, path.lowerTo(q.want, "MTU", true) && path.lowerTo(q.want, "Rate", false) &&
		path.lowerTo(q.want, "PacketLifeTime", true)
}

func (r record) magnitude(name string) (float64, bool) {
	return r.value(name).Field().Magnitude(r.get(name))
}

// selects reports whether a request has both a field and its selector.
func (r record) selects(name string) bool { return r.asks(name) && r.asks(name+"Selector") }

func (r record) setExactly(name string, code uint64) {
	field := r.value(name).Field()
	r.SetUint(field, code)
	r.SetUint(field.Selector(), decode.SelectExactly)
}

// setGreatest stores the greatest quantity that passes a test, and reports whether any does.
func (r record) setGreatest(name string, passes func(amount float64) bool) bool {
	var best decode.Choice
	for _, choice := range r.value(name).Field().Choices() {
		if choice.Magnitude > best.Magnitude && passes(choice.Magnitude) {
			best = choice
		}
	}
	r.setExactly(name, best.Code)
	return best.Magnitude > 0
}

func (r record) setRate(gbps float64) {
	r.setGreatest("Rate", func(rate float64) bool { return rate <= gbps })
}

// lowerTo brings what a route offers down to what a request selects, and reports whether it can.
func (r record) lowerTo(want record, name string, lowersExactly bool) bool {
	if !want.selects(name) {
		return true
	}
	offered, _ := r.magnitude(name)
	requested, _ := want.magnitude(name)
	switch want.get(name + "Selector") {
	case decode.SelectMoreThan:
		return offered > requested
	case decode.SelectLessThan:
		return r.setGreatest(name, func(amount float64) bool { return amount < requested && amount <= offered })
	case decode.SelectExactly:
		r.setExactly(name, want.get(name))
		return offered == requested || lowersExactly && offered > requested
	}
	return true
}

func (f *Network) findMulticastPath(q *query) {
	g := f.groupWith(q.want.gid("DGID"))
	if g == nil || q.want.asks("DLID") && q.want.get("DLID") != g.get("MLID") {
		return
	}
	if q.want.asks("SGID") || q.want.asks("SLID") {
		if sources, _ := f.pathEnds(q, "SGID", "SLID"); len(sources) == 0 || g.member(sources[0]) == nil {
			return
		}
	}
	path := q.want.clone()
	path.set("DLID", g.get("MLID"))
	path.set("NumbPath", 1)
	path.copyFrom(g.record, "TClass", "P_Key", "SL", "FlowLabel", "HopLimit",
		"MTUSelector", "MTU", "RateSelector", "Rate", "PacketLifeTimeSelector", "PacketLifeTime")
	q.add(path)
}
