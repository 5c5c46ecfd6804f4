package replay

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/umad"
)

// unknownSMLID stands for the SA of a capture that has no LIDs.
const unknownSMLID decode.LID = 1

// portClues collects what the frames of a capture without notes show about its local port.
type portClues struct {
	// local, askers and managers count frames by LID.
	local, askers, managers map[decode.LID]int
}

func newPortClues() *portClues {
	return &portClues{local: map[decode.LID]int{}, askers: map[decode.LID]int{}, managers: map[decode.LID]int{}}
}

// guessLocalPort returns the port that a frame without notes belongs to. A capture of a simulator has directed
// routes from several ports, and only each sender's own NodeInfo tells them apart. It returns nil for the request
// for that NodeInfo, since the port is not known until the answer.
func (l *loader) guessLocalPort(f *capture.Frame) *localPort {
	withClues := func(name string) *localPort {
		v := l.localPortOf(name)
		if l.portClues[v] == nil {
			l.portClues[v] = newPortClues()
		}
		return v
	}
	v := withClues(f.Port)
	m := f.Message
	w := l.portClues[v]
	if m.Class() != decode.ClassDirectedSMP {
		before := w.size()
		w.see(f)
		l.indexBytes += (w.size() - before) * entryCost
		return v
	}
	if m.AttrID() == model.NodeInfoID && len(m.Route()) == 0 && isPurelyDirected(m) && !m.IsResponse() {
		return nil
	}
	own, _ := l.tracker.Source(f.Port)
	origin := l.tracker.Origin(f)
	if origin == own {
		return v
	}
	other := withClues(fmt.Sprintf("%s/%d", origin.Node.GUID, origin.Number))
	other.source = f.Port
	other.origin = origin
	return other
}

func (w *portClues) size() int { return len(w.local) + len(w.askers) + len(w.managers) }

func (w *portClues) see(f *capture.Frame) {
	asker := f.Src.LID
	agent := f.Dst.LID
	if f.IsResponse() {
		asker, agent = agent, asker
	}
	switch f.Direction {
	case decode.Sent:
		w.local[f.Src.LID]++
	case decode.Received:
		w.local[f.Dst.LID]++
	}
	isReport := f.MAD.Method() == decode.MethodReport || f.MAD.Method() == decode.MethodReportResp
	if f.MAD.Class() == decode.ClassSA && !isReport && (agent != 0 || !f.Dst.GID.IsZero()) {
		w.managers[cmp.Or(agent, unknownSMLID)]++
	}
	w.askers[asker]++
}

func commonest(counts map[decode.LID]int) (best decode.LID) {
	for lid, count := range counts {
		if lid.IsUnicast() && (best == 0 || count > counts[best] || count == counts[best] && lid < best) {
			best = lid
		}
	}
	return best
}

// inferPort describes the port at which a capture without notes was made. It uses the port's own PortInfo and
// NodeInfo if they were captured, and otherwise assumes that it sent the most requests.
func (c *Capture) inferPort(v *localPort, w *portClues) umad.Port {
	port := umad.Port{
		Adapter: text.Printable(cmp.Or(v.seenAs, "capture")), Number: 1,
		State: umad.PortActive, PhysicalState: "LinkUp", Rate: "unknown",
	}
	if slash := strings.LastIndexByte(port.Adapter, '/'); slash > 0 {
		if n, err := strconv.ParseUint(port.Adapter[slash+1:], 10, 8); err == nil {
			port.Adapter = port.Adapter[:slash]
			port.Number = int(n)
		}
	}
	prefix := uint64(smp.LinkLocalPrefix)
	guid := decode.GUID(0)
	own := v.origin
	if info := v.ownInfo(); info.Known() {
		fields := smp.PortInfo()
		port.LID = decode.LID(info.Field(fields.LID))
		port.LMC = uint8(info.Field(fields.LMC))
		port.SMLID = decode.LID(info.Field(fields.MasterSMLID))
		port.SMSL = uint8(info.Field(fields.MasterSMSL))
		prefix = cmp.Or(info.Field(fields.GIDPrefix), prefix)
		// A switch's port 0 need not keep a state.
		if own.Node.Type == topology.Adapter {
			port.State = info.State()
			port.PhysicalState = info.Physical().String()
		}
	}
	port.LID = cmp.Or(port.LID, commonest(w.local), commonest(w.askers))
	port.SMLID = cmp.Or(commonest(w.managers), port.SMLID)
	if own != nil && !own.Owner().IsAnonymous() {
		port.NodeGUID = own.Node.GUID
		guid = own.GUID
		if v.seenAs == "" {
			port.Number = int(own.Number)
		}
	} else if record, found := c.recordWith(nodeRecordID, "LID", port.LID); found {
		port.NodeGUID = decode.GUID(query.Value(record, "NodeGUID").Uint())
		guid = decode.GUID(query.Value(record, "PortGUID").Uint())
	}
	port.GID = decode.NewGID(prefix, guid)
	for _, end := range [...]string{"S", "D"} {
		if path, found := c.recordWith(pathRecordID, end+"LID", port.LID); found && port.GID.GUID() == 0 {
			port.GID = path.Get(path.Layout().MustField(end + "GID")).GID()
		}
	}
	return port
}

// ownInfo returns the local port's PortInfo, which may be unknown.
func (v *localPort) ownInfo() *model.PortInfo {
	if v.origin == nil {
		return new(model.PortInfo)
	}
	return v.origin.Owner().PortInfo(v.origin.Number)
}

func (c *Capture) recordWith(id decode.AttrID, name string, lid decode.LID) (decode.View, bool) {
	if kept := c.records[id]; kept != nil && lid != 0 {
		field := kept.attr.MustField(name)
		for record := range kept.all {
			if decode.LID(record.Uint(field)) == lid {
				return record, true
			}
		}
	}
	return decode.View{}, false
}
