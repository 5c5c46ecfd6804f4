package analysis

import (
	"cmp"
	"slices"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline/recent"
	"madsh/internal/render/frame"
)

// fabric is what explain makes of the model's changes. The model has the state, and this has the faults.
type fabric struct {
	// changes are those of the frame that the model has taken and the view has not.
	changes []model.Change
	// names are those of the last frame's subnet.
	names *names.Directory
	// hung are the ports whose links were reset because they did not answer.
	hung  []*silence
	sites map[*topology.Port]*site
	links links
	sms   managers
	keys  keyFaults
	// selected says which frames the filter selected. It is nil if there is no filter.
	selected *recent.Frames
	// hasNews says that a live view may have more to report, and toldAt is when it last looked.
	hasNews bool
	toldAt  time.Time
	// told has the count at which a live view last emitted each report.
	told map[reportKey]int
}

// reportKey tells the fabric's reports apart: each is about a port, a succession, or a change of MasterSMLID.
type reportKey struct {
	kind       kind
	at         *site
	succession *succession
	lids       [2]decode.LID
}

// site is a port of the model, with what has happened there.
type site struct {
	port *topology.Port
	presence
	// lid and knownAs are what the port had at its last change.
	lid     decode.LID
	knownAs string
	// lastAnswer is the frame of an end port's last answer, and lastTried that of the last NodeInfo request to it.
	lastAnswer, lastTried int
	wasSelected           bool
	link                  *link
	manager               *manager
	// disabledAt is the frame that showed the port to be disabled, if it still is.
	disabledAt int
	// resetBy is the last Set that took its link down, and resetAt the answer.
	resetBy, resetAt int
	// linkTraps has the link state traps of a switch that nothing explains.
	linkTraps *finding
	// silence is set once it has left a probe unanswered until a link to it was reset.
	silence *silence
	rises   []rise
}

func (v *Explain) siteOf(p *topology.Port) *site {
	s := v.fabric.sites[p]
	if s == nil && p != nil {
		s = &site{port: p}
		v.fabric.sites[p] = s
	}
	return s
}

// siteAt also notes the port's present LID.
func (v *Explain) siteAt(p *topology.Port, lid decode.LID) *site {
	s := v.siteOf(p)
	if s != nil && lid != 0 {
		s.lid = lid
		if p.Node.GUID == 0 {
			s.knownAs = cmp.Or(v.fabric.names, v.Names).LID(lid)
		}
	}
	return s
}

// endOf returns the port that has a port's address.
func endOf(p *topology.Port) *topology.Port {
	if p.Node.Type == 0 {
		return &p.Node.Ports[0]
	}
	return p.EndPort()
}

func (s *site) isSwitch() bool { return s.port.Node.Type == topology.Switch }

func (v *Explain) nameOf(s *site) string {
	n := s.port.Node
	if n.GUID == 0 {
		return cmp.Or(n.Description, s.knownAs)
	}
	return cmp.Or(v.Names.GUID(n.GUID), n.Description, n.GUID.String())
}

// nodeInSentence is a port's node, such as "LID 3 (leaf2)".
func (v *Explain) nodeInSentence(s *site) string {
	if s.lid == 0 {
		return cmp.Or(v.nameOf(s), "a node that the capture does not identify")
	}
	return "LID " + withName(s.lid.String(), v.nameOf(s))
}

// nodeInList is shorter: a node's name, or failing that its LID.
func (v *Explain) nodeInList(s *site) string { return cmp.Or(v.nameOf(s), v.nodeInSentence(s)) }

func (v *Explain) portInSentence(s *site) string {
	if s.port.Number == 0 {
		return v.nodeInSentence(s)
	}
	return s.port.Name() + " of " + v.nodeInSentence(s)
}

// target is how a command would name the port's node.
func (s *site) target() string {
	if s.lid == 0 {
		return "TARGET"
	}
	return s.lid.String()
}

// wasSelected reports whether the filter selected any of some recent frames.
func (v *Explain) wasSelected(frames ...int) bool {
	selected := v.fabric.selected
	return selected == nil || slices.ContainsFunc(frames, func(n int) bool { return n > 0 && selected.Has(n) })
}

// followFabric is given every frame, after the model.
func (v *Explain) followFabric(f *frame.Frame, from, to *peer, selected bool) {
	isResponse := f.IsResponse()
	v.fabric.names = f.Names
	if v.fabric.selected != nil {
		v.fabric.selected.Set(f.Number, selected || isResponse && v.wasSelected(f.Request))
	}
	v.noteReset(f, from, to)
	v.noteLinkReset(f)
	v.takeChanges(f, from, to)
	class := f.MAD.Class()
	switch {
	case isResponse:
		v.noteAnswer(f, from, selected)
	case class.IsSMP() && f.IsRequest():
		v.noteSMP(f, to)
	}
	if class.IsSMP() && f.MAD.AttrID() == model.SMInfoID {
		v.noteSMInfo(f, from, to)
	}
}

// takeChanges is given the frame that the model has just taken, or noFrame at the end.
func (v *Explain) takeChanges(f *frame.Frame, from, to *peer) {
	for i := range v.fabric.changes {
		c := &v.fabric.changes[i]
		switch c.Kind {
		case model.LinkLost, model.LinkBounced, model.LinkNew, model.NodeLost, model.NodeNew:
			v.takeLinkChange(c)
		case model.SM:
			v.takeManagerChange(c, f)
		case model.Setting:
			v.takeSetting(c)
		case model.Counter, model.CounterReset, model.LIDOwner:
			if c.Seen.Frame == f.Number && v.wasSelected(f.Number) {
				v.takeReading(c, singleFrame(f, to, from))
			}
		default:
		}
	}
	clear(v.fabric.changes)
	v.fabric.changes = v.fabric.changes[:0]
}

func (v *Explain) takeSetting(c *model.Change) {
	switch {
	case c.What == "PortPhysicalState" && c.After == model.Disabled.String():
		v.takeDisabling(c)
	case c.What == "PortPhysicalState":
		v.siteOf(c.Port).disabledAt = 0
	case c.What == "MasterSMLID" && !c.Setup:
		v.takeMove(c)
	}
}

// subnetOf returns the subnet of a capture's file or port, as it is known by now.
func (v *Explain) subnetOf(source string) *model.Subnet {
	return v.model.Subnet(&capture.Frame{Packet: decode.Packet{Port: source}})
}

// fabricReports tells the faults of links, switches and subnet managers, as they are understood so far.
func (v *Explain) fabricReports(isFinal bool) (news []report) {
	reports := v.linkReports()
	for _, s := range v.fabric.hung {
		reports = append(reports, v.reportSilence(s))
	}
	for _, r := range append(reports, v.managerReports(isFinal)...) {
		told, wasTold := v.fabric.told[r.reportKey]
		if !r.isSelected || wasTold && (!isFinal || told == r.count) {
			continue
		}
		if !wasTold {
			v.Found++
		}
		v.fabric.told[r.reportKey] = r.count
		news = append(news, r)
	}
	return news
}

// liveReports returns what is new. When much has gone wrong it looks less often, so as to keep up.
func (v *Explain) liveReports(now time.Time) []report {
	const few = 64
	faults := len(v.fabric.links.all)
	if !v.fabric.hasNews || faults > few && now.Sub(v.fabric.toldAt) < time.Duration(faults)*time.Millisecond {
		return nil
	}
	v.fabric.hasNews = false
	v.fabric.toldAt = now
	return v.fabricReports(false)
}

// reportAt makes a report of an incident at a port. The cause must be the last that was worded.
func (v *Explain) reportAt(k kind, at *site, i *incident, summary, cause string) report {
	r := v.newReport(k, i, summary, cause)
	r.at = at
	r.name = v.nameOf(at)
	if at.lid != 0 {
		r.address = at.lid.String()
	}
	return r
}
