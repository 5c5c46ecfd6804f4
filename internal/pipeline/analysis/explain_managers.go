package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/render/frame"
)

const (
	maxManagers = 256
	// handoverTime is how long after a handover both managers may be in Standby.
	handoverTime = time.Second
)

// managers has what the subnet managers have done.
type managers struct {
	all         []*manager
	successions []*succession
	// moves are the changes of ports' MasterSMLID, by the old LID and the new.
	moves map[[2]decode.LID]*incident
}

// manager is one subnet manager. Its numbers are frames.
type manager struct {
	*site
	source string
	state  string
	// becameMaster is when it last did, and leftMaster when it then ceased to be. stopped is 0 while it runs.
	becameMaster, leftMaster, stopped int
	// lastRead is its last SMInfo, which gave priority.
	lastRead int
	priority uint64
	// service is when it did not serve, and unserved has the requests that it then left unanswered.
	service  presence
	unserved incident
	restarts incident
}

// succession is one manager's following another as the master. Its numbers are frames of the last time.
type succession struct {
	incident
	from, to *manager
	handover model.Moment
	// byPriority are the SMInfos that show the new one's priority to be higher.
	byPriority []int
	priorities [2]uint64
	tookOver   int
	// stopped and cutOff show why the old one is gone.
	stopped, cutOff int
	// standby has each one's first answer as a standby, well after the handover.
	standby [2]int
	// rival is a claim of the old one to be the master still.
	rival int
}

// managerAt finds or adds a manager. It is nil at the limit.
func (v *Explain) managerAt(s *site, source string) *manager {
	if s.manager != nil {
		return s.manager
	}
	sms := &v.fabric.sms
	for _, m := range sms.all {
		isSame := m.lid == s.lid && s.lid != 0 || m.port.GUID == s.port.GUID && s.port.GUID != 0
		if isSame && m.port.Node.GUID == 0 && v.subnetOf(m.source) == v.subnetOf(source) {
			m.site = s // the model has since identified it
			s.manager = m
			return m
		}
	}
	if len(sms.all) == maxManagers {
		v.unfollowed++
		return nil
	}
	s.manager = &manager{site: s, source: source}
	sms.all = append(sms.all, s.manager)
	return s.manager
}

// lastMaster returns the manager in another's subnet, or that one, which was the last to become the master.
func (v *Explain) lastMaster(near *manager) (last *manager) {
	subnet := v.subnetOf(near.source)
	for _, m := range v.fabric.sms.all {
		if m.becameMaster > 0 && (last == nil || m.becameMaster > last.becameMaster) && v.subnetOf(m.source) == subnet {
			last = m
		}
	}
	return last
}

func (v *Explain) takeManagerChange(c *model.Change, f *frame.Frame) {
	if c.What != "state" {
		return
	}
	m := v.managerAt(v.siteAt(c.Port, c.LID), f.Port)
	if m == nil {
		return
	}
	now := c.Seen.Frame
	v.fabric.hasNews = true
	wasRunning := m.state != "" && m.state != model.SMAbsent && m.state != model.SMStarted
	if m.state == model.SMMaster {
		m.leftMaster = now
		m.service.leave(&m.unserved)
		m.unserved.isSelected = m.unserved.isSelected || v.wasSelected(now)
	}
	m.state = c.After
	switch {
	case c.After == model.SMAbsent:
		m.stopped = now
	case c.After == model.SMStarted && wasRunning || m.stopped != 0:
		// One that starts again after another took over has been told of.
		if m.becameMaster == 0 || v.lastMaster(m) == m || wasRunning {
			m.restarts.add(now)
			m.restarts.show(cmp.Or(m.stopped, now))
			m.restarts.isSelected = m.restarts.isSelected || v.wasSelected(now, m.stopped)
		}
		m.stopped = 0
	}
	if c.After == model.SMMaster {
		v.takeMaster(m, now, f.Request)
	}
}

func (v *Explain) takeMaster(m *manager, now, asked int) {
	old := v.lastMaster(m)
	m.becameMaster = now
	m.leftMaster = 0
	m.service.comeBack(now)
	var s *succession
	for _, each := range v.fabric.sms.successions {
		if each.to == m && each.tookOver == 0 {
			s = each // a handover
		}
	}
	if s == nil && old != nil && old != m {
		s = v.newSuccession(old, m)
	}
	if s == nil {
		return
	}
	old = s.from
	s.tookOver = now
	s.show(now)
	s.isSelected = s.isSelected || v.wasSelected(now)
	s.stopped = old.stopped
	if outage := old.current(); outage != nil {
		s.cutOff = outage.last
	}
	// Two that were asked at once were masters at once.
	if old.state == model.SMMaster && s.handover.Frame == 0 && asked != 0 && asked < old.lastRead {
		s.rival = old.lastRead
	}
	old.service.leave(&old.unserved)
}

func (v *Explain) newSuccession(from, to *manager) *succession {
	sms := &v.fabric.sms
	i := slices.IndexFunc(sms.successions, func(s *succession) bool { return s.from == from && s.to == to })
	if i < 0 {
		i = len(sms.successions)
		sms.successions = append(sms.successions, new(succession))
	}
	s := sms.successions[i]
	*s = succession{incident: s.incident, from: from, to: to}
	s.count++
	return s
}

// noteSMInfo reads what the model's changes leave out: a handover, and a state that is given again.
func (v *Explain) noteSMInfo(f *frame.Frame, from, to *peer) {
	const handOver = 1
	if len(f.MAD) < decode.Size || f.Duplicate || f.Retry != 0 || f.MAD.Status() != 0 {
		return
	}
	fields := smp.SMInfo()
	info := fields.View(f.MAD)
	guid := decode.GUID(info.Uint(fields.GUID))
	var m *manager
	for _, each := range v.fabric.sms.all {
		if each.port.GUID == guid && guid != 0 && v.subnetOf(each.source) == v.subnetOf(f.Port) {
			m = each
			m.lastRead = f.Number
			m.priority = info.Uint(fields.Priority)
		}
	}
	switch {
	case f.MAD.Method() == decode.MethodSet && f.MAD.Modifier() == handOver:
		sender := v.model.Origin(f.Frame)
		if f.MAD.Class() != decode.ClassDirectedSMP {
			sender = v.model.Subnet(f.Frame).Port(f.Src.LID)
		}
		if m == nil {
			m = v.managerAt(v.siteOfPeer(sender, from), f.Port)
		}
		v.takeHandover(f, m, v.managerAt(v.siteOfPeer(v.model.Locate(f.Frame), to), f.Port))
	case m != nil && f.IsResponse():
		v.confirmState(f, m)
	}
}

// siteOfPeer returns the site of a model's port, or if that is nil one that stands for an address.
func (v *Explain) siteOfPeer(p *model.Port, address *peer) *site {
	if p != nil {
		end := endOf(p.Port)
		return v.siteAt(end, end.LID)
	}
	h := v.history.of(address)
	if h.standIn == nil {
		h.standIn = &site{port: &new(topology.Fabric).Add(0, 0, "", 0).Ports[0], lid: address.lid}
		h.standIn.knownAs = address.name(v.Names)
	}
	return h.standIn
}

func (v *Explain) takeHandover(f *frame.Frame, from, to *manager) {
	if from == nil || to == nil {
		return
	}
	s := v.newSuccession(from, to)
	s.handover = model.Moment{Frame: f.Number, Time: f.Time}
	s.show(f.Number)
	s.isSelected = s.isSelected || v.wasSelected(f.Number)
	if from.lastRead != 0 && to.lastRead != 0 && to.priority > from.priority {
		s.byPriority = []int{to.lastRead, from.lastRead}
		s.priorities = [2]uint64{from.priority, to.priority}
	}
	if to.state == model.SMMaster {
		s.tookOver = to.becameMaster
	}
	v.fabric.hasNews = true
}

func (v *Explain) confirmState(f *frame.Frame, m *manager) {
	for _, s := range v.fabric.sms.successions {
		end := slices.Index([]*manager{s.from, s.to}, m)
		isSettled := s.handover.Frame == 0 || f.Time.Sub(s.handover.Time) >= handoverTime
		switch {
		case end < 0 || !isSettled:
		case m.state == model.SMStandby && s.tookOver == 0 && s.standby[end] == 0:
			s.standby[end] = f.Number
			v.fabric.hasNews = true
		case end == 0 && m.state == model.SMMaster && s.to.state == model.SMMaster && s.rival == 0 &&
			s.tookOver > m.becameMaster && f.Request > s.tookOver:
			s.rival = f.Number
			m.service.absences = nil
			v.fabric.hasNews = true
		}
	}
}

func (v *Explain) takeMove(c *model.Change) {
	before, _ := strconv.ParseUint(c.Before, 0, 16)
	after, _ := strconv.ParseUint(c.After, 0, 16)
	lids := [2]decode.LID{decode.LID(before), decode.LID(after)}
	moves := v.fabric.sms.moves
	if !lids[0].IsUnicast() || !lids[1].IsUnicast() || !v.wasSelected(c.Seen.Frame) {
		return
	}
	if moves[lids] == nil {
		if len(moves) == maxManagers {
			v.unfollowed++
			return
		}
		moves[lids] = &incident{isSelected: true}
		v.fabric.hasNews = true
	}
	moves[lids].add(c.Seen.Frame)
}
