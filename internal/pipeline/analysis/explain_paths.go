package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"madsh/decode"
	"madsh/internal/model/refusal"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// limits is the MTU in bytes and the rate in Gb/s of a port or a path. Zero is unknown.
type limits struct{ mtu, rate float32 }

// measure is MTU or rate: a quantity by which paths and connections are compared.
type measure struct {
	kind       kind
	name, unit string
	of         func(limits) float32
}

var measures = [2]measure{
	{kindLowMTU, "MTU", "bytes", func(a limits) float32 { return a.mtu }},
	{kindLowRate, "rate", "Gb/s", func(a limits) float32 { return a.rate }},
}

// level is the paths, or the connections, that have one MTU or one rate.
type level struct {
	*finding
	amount float32
	// ends are the first one's, and shared says which of those all the others have too.
	ends   [2]decode.Address
	shared [2]bool
	// asked is true if every request chose the value.
	asked bool
}

type levelKey struct {
	isConnection bool
	measure      int
	amount       float32
}

// paths is what is known of ports, and the levels of the paths between them.
type paths struct {
	ports    [1 << 16]limits // by LID
	switches map[decode.GUID]bool
	// counted has a hash of each path that has been counted, so that a path asked for often counts once.
	counted [1 << 15]uint64
	levels  map[levelKey]*level
}

func magnitude(view decode.View, f *decode.Field) float32 {
	amount, _ := f.Magnitude(view.Uint(f))
	return float32(amount)
}

// learn notes what a response says of ports and groups.
func (v *Explain) learn(f *frame.Frame) {
	if f.Attribute == nil || f.Message == nil {
		return
	}
	v.learnFromSA(f)
	if f.MAD.Status() != 0 {
		return
	}
	switch f.Attribute {
	case smp.PortInfo().Attribute:
		v.learnPort(f, smp.PortInfo().View(f.Message))
	case smp.NodeInfo().Attribute:
		v.learnNode(smp.NodeInfo().View(f.Message))
	case smp.SMInfo().Attribute:
		v.learnSMState(f)
	case portRecord().Attribute:
		for _, record := range portRecord().Records(f.Message).All() {
			v.learnPort(f, record.Get(portRecord().PortInfo).View())
		}
	case nodeRecord().Attribute:
		for _, record := range nodeRecord().Records(f.Message).All() {
			v.learnNode(record.Get(nodeRecord().NodeInfo).View())
		}
	}
}

// hasRoom reports whether a table of this size can learn one more record, and counts that if not.
func (v *Explain) hasRoom(size int) bool {
	if size >= maxRecords {
		v.unrecorded++
	}
	return size < maxRecords
}

func (v *Explain) learnNode(info decode.View) {
	p := &v.paths
	guid := decode.GUID(info.Uint(smp.NodeInfo().PortGUID))
	isSwitch := topology.NodeType(info.Uint(smp.NodeInfo().NodeType)) == topology.Switch
	if isSwitch && !p.switches[guid] && v.hasRoom(len(p.switches)) {
		p.switches[guid] = true
	}
}

func (v *Explain) learnPort(f *frame.Frame, info decode.View) {
	const initState = 2
	port := smp.PortInfo()
	// A switch's outer ports have no capabilities, and their LID is not their own.
	if info.Uint(port.CapabilityMask) == 0 || info.Uint(port.PortState) < initState {
		return
	}
	lid := decode.LID(info.Uint(port.LID))
	for _, speed := range []*decode.Field{port.Active.SpeedExt2, port.Active.SpeedExt, port.Active.Speed} {
		if lane := magnitude(info, speed); lane != 0 && lid.IsUnicast() {
			v.sa.links[lid] = linkSighting{sightingOf(f), refusal.LinkOf(info)}
			v.paths.ports[lid] = limits{magnitude(info, port.MTUCap), lane * magnitude(info, port.Active.Width)}
			return
		}
	}
}

func (v *Explain) checkPaths(t *transaction) {
	path := pathRecord()
	if t.response.Attribute != path.Attribute {
		return
	}
	var asked [2]bool
	if t.request.Attribute == path.Attribute {
		mask := t.request.MAD.ComponentMask()
		asked = [2]bool{mask&path.MTU.Mask() != 0, mask&path.Rate.Mask() != 0}
	}
	for _, r := range path.Records(t.response.Message).All() {
		from := addressIn(r.Bytes(), path.SLID, path.SGID)
		to := addressIn(r.Bytes(), path.DLID, path.DGID)
		// Skip paths that are slow by nature (to a switch's own port or a multicast group) or cross no link.
		if from != to && !to.LID.IsMulticast() && !v.paths.switches[from.GID.GUID()] &&
			!v.paths.switches[to.GID.GUID()] {
			v.count(t, t.response, [2]decode.Address{from, to},
				limits{magnitude(r, path.MTU), magnitude(r, path.Rate)}, asked)
		}
	}
}

// addressIn reads one end of a PathRecord, of which a part may have been snapped.
func addressIn(record []byte, lid, gid *decode.Field) (a decode.Address) {
	n, _ := lid.Uint(record)
	if at := gid.Offset() / 8; at+len(a.GID) <= len(record) {
		a.GID = decode.GID(record[at:])
	}
	a.LID = decode.LID(n)
	return a
}

func (v *Explain) connectionAsked(t *transaction) {
	req := connectRequest()
	if t.request.Attribute == req.Attribute {
		r := req.View(t.request.MAD)
		v.count(t, t.request, [2]decode.Address{t.request.Src, t.request.Dst},
			limits{magnitude(r, req.PathPacketPayloadMTU), magnitude(r, req.PrimaryPacketRate)}, [2]bool{})
	}
}

// count adds a path or a connection to the levels of its MTU and its rate.
func (v *Explain) count(t *transaction, shown *frame.Frame, ends [2]decode.Address, has limits, asked [2]bool) {
	p := &v.paths
	isConnection := shown == t.request
	if !isConnection {
		const prime = 0x9e3779b97f4a7c15
		packed := uint64(ends[0].LID)<<48 | uint64(ends[1].LID)<<32 | uint64(has.mtu)<<16 | uint64(has.rate)
		hash := (packed*prime ^ uint64(ends[1].GID.GUID())) * prime
		slot := &p.counted[hash>>49]
		if *slot == hash {
			return
		}
		*slot = hash
	}
	for i, m := range measures {
		key := levelKey{isConnection, i, m.of(has)}
		if key.amount == 0 {
			continue
		}
		l := p.levels[key]
		if l == nil {
			l = &level{
				finding: &finding{findingKey: findingKey{kind: m.kind}}, amount: key.amount, ends: ends,
				shared: [2]bool{true, true}, asked: true,
			}
			p.levels[key] = l
		}
		l.count++
		l.last = max(l.last, shown.Number)
		l.asked = l.asked && asked[i]
		if len(l.frames) < keptFrames && !slices.Contains(l.frames, shown.Number) {
			l.frames = append(l.frames, shown.Number)
		}
		for side, end := range l.ends {
			l.shared[side] = l.shared[side] && (end == ends[0] || end == ends[1])
		}
	}
}

// checkLevels finds the levels that are below the commonest, or below what their ends can do.
func (v *Explain) checkLevels() {
	keys := slices.SortedFunc(maps.Keys(v.paths.levels), func(a, b levelKey) int {
		return cmp.Or(v.paths.levels[b].count-v.paths.levels[a].count, cmp.Compare(b.amount, a.amount))
	})
	for i, key := range keys {
		l := v.paths.levels[key]
		m := measures[key.measure]
		// The capture may have shown only afterwards that a port is a switch's.
		if l.shared[0] && v.paths.switches[l.ends[0].GID.GUID()] ||
			l.shared[1] && v.paths.switches[l.ends[1].GID.GUID()] {
			continue
		}
		sameMeasure := func(k levelKey) bool { return k.isConnection == key.isConnection && k.measure == key.measure }
		usual := v.paths.levels[keys[slices.IndexFunc(keys, sameMeasure)]]
		// A slow link may hold most of a small capture's paths, so a level above it counts if it is not rare.
		for _, other := range keys {
			o := v.paths.levels[other]
			if sameMeasure(other) && o.amount > usual.amount && 3*o.count >= l.count && l.count <= 3 {
				usual = o
			}
		}
		from := m.of(v.paths.ports[l.ends[0].LID])
		to := m.of(v.paths.ports[l.ends[1].LID])
		// The rate codes for FDR10 and FDR are near their links' rates, and not equal to them.
		if usual.amount > l.amount || 0.7*min(from, to) > l.amount && !l.asked {
			slices.Sort(l.frames)
			l.a = uint64(i)
			l.describe = func(v *Explain, _ *finding) (summary, cause string) { return v.describeLow(key, l, usual) }
			v.findings[l.findingKey] = l.finding
		}
	}
}

func (v *Explain) addressInSentence(a decode.Address) string {
	if a.LID != 0 {
		return v.lidInSentence(a.LID)
	}
	return withName(gidText(a.GID), v.Names.GID(a.GID))
}

func (v *Explain) describeLow(key levelKey, l, usual *level) (summary, cause string) {
	m := measures[key.measure]
	noun := "path"
	ends := l.ends
	if key.isConnection {
		noun = "connection"
	}
	which := fmt.Sprintf("from %s to %s", v.addressInSentence(ends[0]), v.addressInSentence(ends[1]))
	summary = fmt.Sprintf("the %s %s has", noun, which)
	if l.count > 1 {
		summary = fmt.Sprintf("%s, the first %s, have", render.Count(l.count, noun), which)
	}
	summary += fmt.Sprintf(" %s %g %s", m.name, l.amount, m.unit)
	if usual.amount > l.amount {
		summary += fmt.Sprintf(", where %s %s %g",
			render.Count(usual.count, "other"), plural(usual.count, "has", "have"), usual.amount)
	}
	from := m.of(v.paths.ports[ends[0].LID])
	to := m.of(v.paths.ports[ends[1].LID])
	next := fmt.Sprintf("; `path %d %d` names the hop", ends[0].LID, ends[1].LID)
	switch {
	case l.asked:
		return summary, "the request asked for that " + m.name + "; `transactions` shows its components"
	case min(from, to) > l.amount:
		return summary + fmt.Sprintf(", though both ends can do %g", min(from, to)),
			"a link or a switch between them can do no more, or the SM's partition or QoS policy limits it" + next
	case from == l.amount || to == l.amount:
		slowEnd := ends[slices.Index([]float32{from, to}, l.amount)]
		return summary, "the port at " + v.lidInSentence(slowEnd.LID) + " runs no higher" + next
	case l.count > 1 && l.shared[0] != l.shared[1] && ends[0].LID != 0:
		return summary, "each has " + v.addressInSentence(ends[slices.Index(l.shared[:], true)]) +
			" at one end, which points to that port or its link" + next
	case ends[0].LID == 0:
		return summary, "on RoCE these follow the network interface: compare its MTU and speed with the other hosts'"
	}
	return summary,
		"a link on the way has trained narrow or slow, or a port on it is older, or the SM's policy limits it" + next
}
