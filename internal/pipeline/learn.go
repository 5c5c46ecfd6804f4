package pipeline

import (
	"encoding/binary"
	"slices"
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
)

// learner gathers the names and capabilities that a capture's responses tell.
type learner struct {
	names *names.Directory
	places
	// latest is the far end of the frame that was last learnt from, if that was looked up.
	latest *place
	rows   *knownFields
	// news are the places of which the directory has not been told.
	news []*place
	// addresses are learnt from other MADs than places are.
	addresses addresses
	kinds     []*decode.Capabilities
	knowsPMAs bool
}

func newLearner(directory *names.Directory) learner {
	return learner{names: directory, rows: known(), addresses: addresses{names: directory, rows: addressRows()}}
}

type knownFields struct {
	nodeInfo, description, portInfo, nodeRecord, pmaClass            *decode.Attribute
	nodeType, nodeGUID, portGUID, localPort, lid, lmc, text          *decode.Field
	recordLID, recordInfo, recordDescription, pmaMask, pmaSecondMask *decode.Field
}

var known = sync.OnceValue(func() *knownFields {
	k := &knownFields{
		nodeInfo: decode.MustAttribute(decode.ClassSMP, "NodeInfo"), description: decode.MustAttribute(decode.ClassSMP, "NodeDescription"),
		portInfo: decode.MustAttribute(decode.ClassSMP, "PortInfo"), nodeRecord: decode.MustAttribute(decode.ClassSA, "NodeRecord"),
		pmaClass: decode.MustAttribute(decode.ClassPMA, "ClassPortInfo"),
	}
	k.nodeType, k.nodeGUID = k.nodeInfo.MustField("NodeType"), k.nodeInfo.MustField("NodeGUID")
	k.portGUID, k.localPort = k.nodeInfo.MustField("PortGUID"), k.nodeInfo.MustField("LocalPortNum")
	k.lid, k.lmc, k.text = k.portInfo.MustField("LID"), k.portInfo.MustField("LMC"), k.description.Fields()[0]
	k.recordLID, k.recordInfo = k.nodeRecord.MustField("LID"), k.nodeRecord.MustField("NodeInfo")
	k.recordDescription = k.nodeRecord.MustField("NodeDescription")
	k.pmaMask, k.pmaSecondMask = k.pmaClass.MustField("CapabilityMask"), k.pmaClass.MustField("CapabilityMask2")
	return k
})

func (l *learner) learn(f *capture.Frame) {
	l.latest = nil
	if f.Direction != 0 {
		l.addresses.learnSelf(f)
	}
	m := f.Message
	k := l.rows
	if f.Attribute == nil || len(f.MAD) < decode.Size || len(m) < decode.HeaderSize {
		return
	}
	switch a := f.Attribute; {
	case a.Class() == decode.ClassSA:
		l.addresses.learnSA(f)
		if a == k.nodeRecord && isSuccess(m) {
			l.nodeRecords(m)
		}
	case a.Class() == decode.ClassCM:
		l.addresses.learnCM(f)
	case (a == k.portInfo || a == k.nodeInfo || a == k.description || a == k.pmaClass) && isSuccess(m):
		l.answer(f)
	}
}

func isSuccess(m decode.MAD) bool { return m.IsResponse() && m.Status() == 0 }

func (l *learner) nodeRecords(m decode.MAD) {
	k := l.rows
	records := k.nodeRecord.Records(m)
	for i := range records.Len() {
		record := records.At(i).Bytes()
		if p := l.atLID(decode.LID(number(record, k.recordLID)), true); p != nil && len(record) >= k.nodeRecord.Size() {
			l.nodeInfo(p, record[k.recordInfo.Offset()/8:])
			l.description(p, record[k.recordDescription.Offset()/8:])
		}
	}
	l.commit()
}

// answer reads what a node says of itself.
func (l *learner) answer(f *capture.Frame) {
	p := l.farEnd(f, true)
	l.latest = p
	if p == nil {
		return
	}
	switch k, data := l.rows, f.Message[f.Attribute.Start():]; f.Attribute {
	case k.nodeInfo:
		l.nodeInfo(p, data)
	case k.description:
		l.description(p, data)
	case k.portInfo:
		l.portInfo(p, data, uint8(f.MAD.Modifier()), f.MAD.Class() == decode.ClassDirectedSMP)
	default:
		l.knowsPMAs = true
		l.remember(&p.pma, decode.Capabilities{Mask: uint32(number(data, k.pmaMask)), Mask2: uint32(number(data, k.pmaSecondMask))})
	}
	if len(l.news) > 0 {
		l.commit()
	}
}

// number reads a field that no capability or variant governs.
func number(data []byte, f *decode.Field) uint64 {
	n, _ := f.Uint(data)
	return n
}

// lidIn, guidIn and byteIn are quicker, for a field that is whole and starts a byte.
func lidIn(data []byte, f *decode.Field) decode.LID {
	return decode.LID(binary.BigEndian.Uint16(data[uint(f.Offset())/8:]))
}

func guidIn(data []byte, f *decode.Field) decode.GUID {
	return decode.GUID(binary.BigEndian.Uint64(data[uint(f.Offset())/8:]))
}

func byteIn(data []byte, f *decode.Field) uint8 { return data[uint(f.Offset())/8] }

// remember shares capabilities that are alike. A fabric has few kinds, which then stay in the processor's cache.
func (l *learner) remember(slot **decode.Capabilities, have decode.Capabilities) {
	const mostKinds = 64
	if *slot != nil && **slot == have {
		return
	}
	if i := slices.IndexFunc(l.kinds, func(kind *decode.Capabilities) bool { return *kind == have }); i >= 0 {
		*slot = l.kinds[i]
	} else if *slot = new(have); len(l.kinds) < mostKinds {
		l.kinds = append(l.kinds, *slot)
	}
}

func (l *learner) nodeInfo(p *place, data []byte) {
	const switchNode = 2
	k := l.rows
	node := guidIn(data, k.nodeGUID)
	port := guidIn(data, k.portGUID)
	// Storing what is already there would take the place out of the other cores' caches.
	if isSwitch, localPort := byteIn(data, k.nodeType) == switchNode, byteIn(data, k.localPort); isSwitch != p.isSwitch || localPort != p.localPort {
		p.isSwitch = isSwitch
		p.localPort = localPort
	}
	if node == p.node && port == p.port {
		return
	}
	if p.node != 0 && node != p.node {
		// Another node has taken the place.
		p.description = ""
		p.smp = nil
		p.pma = nil
		if l.atLID(p.lid, false) != p {
			p.lid = 0
		}
	}
	p.node = node
	p.port = port
	l.tell(p)
}

func (l *learner) description(p *place, data []byte) {
	view := l.rows.description.Over(data)
	raw := view.Bytes()
	if n := len(p.description); n <= len(raw) && string(raw[:n]) == p.description && (n == len(raw) || raw[n] == 0) {
		return
	}
	p.description = view.Get(l.rows.text).Text()
	l.tell(p)
}

func (l *learner) portInfo(p *place, data []byte, port uint8, isRouted bool) {
	// A switch's LID and capabilities are its port 0's. On an adapter, 0 means the port that was reached.
	if port != 0 && (p.node == 0 || p.isSwitch || port != p.localPort) {
		return
	}
	if have, declared := l.rows.portInfo.Over(data).DeclaredCapabilities(); declared {
		l.remember(&p.smp, have)
	}
	lid := lidIn(data, l.rows.lid)
	lmc := uint8(number(data, l.rows.lmc))
	if !isRouted || !lid.IsUnicast() || lid == p.lid && lmc == p.lmc {
		return
	}
	p.lid = lid
	p.lmc = lmc
	l.atLID(lid, true).smp = p.smp
	l.tell(p)
}

func (l *learner) tell(p *place) {
	if l.names != nil && (len(l.news) == 0 || l.news[len(l.news)-1] != p) {
		l.news = append(l.news, p)
	}
}

// commit gives the news to the directory.
func (l *learner) commit() {
	for _, p := range l.news {
		switch {
		case p.node != 0 && p.description != "":
			l.names.AddNode(p.node, p.description)
			fallthrough
		case p.node != 0:
			l.names.AddPort(p.node, p.port, p.lid, p.lmc)
		case p.description != "":
			l.names.AddLID(p.lid, p.description)
		}
		p.name = l.names.GUID(p.node)
		if p.name == "" {
			p.name = p.description
		}
	}
	l.news = l.news[:0]
}

// describe returns the name at the end of a frame's route, and its sender's capabilities.
func (l *learner) describe(f *capture.Frame) (node string, have *decode.Capabilities) {
	m := f.MAD
	isPMA := m.Class() == decode.ClassPMA
	isPortInfo := f.Attribute == l.rows.portInfo
	mayHaveCapabilities := m.IsResponse() && (isPortInfo || isPMA && l.knowsPMAs)
	if m.Class() != decode.ClassDirectedSMP && !mayHaveCapabilities {
		return "", nil
	}
	p := l.latest
	if p == nil {
		p = l.farEnd(f, false)
	}
	switch {
	case p == nil:
		return "", nil
	case isPMA:
		have = p.pma
	case isPortInfo && m.IsResponse() && p.smp != nil:
		if _, declared := f.Attribute.View(m).DeclaredCapabilities(); !declared {
			have = p.smp
		}
	}
	return p.name, have
}
