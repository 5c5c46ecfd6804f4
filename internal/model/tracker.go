package model

import (
	"bytes"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// These limits bound a tracker's memory, whatever a capture claims. A subnet has at most 49,151 LIDs.
const (
	maxNodes = 1 << 17
	maxPorts = 1 << 19
	maxFacts = 1 << 22
)

// Tracker follows a fabric through the frames of a capture. The zero Tracker is ready for the first.
type Tracker struct {
	// Tables keeps every attribute. Without it, only what names a node and decodes its answers is kept.
	Tables bool
	// Changed, if not nil, is told of each change. One that needs later frames to be understood, such as a link
	// that has come up to an unknown peer, comes up to [HoldTime] late.
	Changed func(Change)
	// Names, if not nil, is told what each node is called and which LIDs it has. See [Tracker.NamesOf].
	Names *names.Directory

	// Sweeps counts the discoveries that have begun, each with a NodeInfo of the asker's own node.
	Sweeps int
	// Full is set once something has been left out at a limit.
	Full bool

	sources map[string]*source
	// source is that of the frame being taken, now is the frame, and asked is the number of its request, or 0.
	source *source
	now    Moment
	asked  int
	// isSMSweep says that the last discovery is known to be a subnet manager's.
	isSMSweep bool

	nodes      []*Node
	byGUID     map[decode.GUID][]*Node
	byPortGUID map[decode.GUID]*Port
	groups     Groups
	held       []*heldChange
	count      struct{ nodes, ports, facts int }

	addresses
	// namesGiven is the version that Names had before the first frame.
	namesGiven uint64
	knowsPMAs  bool
}

// Take learns from the next frame. To notice a node that has stopped answering, it needs
// [capture.Frame.Unanswered].
func (t *Tracker) Take(f *capture.Frame) {
	f = t.asAskerSaw(f)
	t.takeAddresses(f)
	if t.takeHardware(f) {
		return
	}
	m := f.MAD
	class := m.Class()
	if !class.IsSMP() && class != decode.ClassSA && class != decode.ClassPMA || m.BaseVersion() != 1 || f.Duplicate {
		return
	}
	t.now = Moment{f.Number, f.Time}
	t.asked = f.Request
	t.release(false)
	switch isWhole := len(m) >= decode.Size; {
	case t.source == nil:
	case class == decode.ClassSA:
		t.takeSA(f)
	case f.Log.NoData:
		if f.Outcome() == capture.Unanswered {
			t.takeSilence(f)
		}
	case f.Err != nil && isWhole:
		// It is damaged.
	case m.Method() == decode.MethodGetResp && isWhole:
		t.takeAnswer(f)
	case class.IsSMP() && f.IsRequest():
		t.takeRequest(f)
	}
}

// Finish reports the changes that were waiting for later frames.
func (t *Tracker) Finish() { t.release(true) }

// State returns the fabric as the frames so far leave it: the nodes whose GUIDs are known, without those that were
// lost. It shares the tracker's nodes, so it is good until the next frame.
func (t *Tracker) State() *State {
	s := NewState(&topology.Fabric{Incomplete: t.Full})
	s.Groups = t.groups
	s.sources = t.sources
	for _, n := range t.nodes {
		if !n.lost {
			s.Nodes = append(s.Nodes, n.Node)
			s.nodes[n.Node] = n
		}
	}
	s.Settle()
	return s
}

func (t *Tracker) takeRequest(f *capture.Frame) {
	m := f.MAD
	isWhole := len(m) >= decode.Size
	if isWhole && f.Retry == 0 && m.Method() == decode.MethodTrap && m.AttrID() == NoticeID {
		t.takeTrap(m.Data())
	}
	if isWhole && f.Retry == 0 && m.Method() == decode.MethodSet && m.AttrID() == SMInfoID {
		t.takeManager(nil, m.Data()) // a Set carries its sender's SMInfo
	}
	if f.Outcome() == capture.Unanswered {
		t.takeSilence(f)
	}
}

// takeAnswer reads what a node says of itself. The answer to a Set is what a Get would then give.
func (t *Tracker) takeAnswer(f *capture.Frame) {
	m := f.MAD
	key := keyOf(m)
	status := m.Status()
	isRefusal := status != 0 && f.Asked.Method() == decode.MethodGet &&
		status&(decode.StatusBusy|decode.StatusRedirect) == 0
	if status != 0 && !isRefusal || !t.Tables && !isBasic(key) {
		return
	}
	var at *Port
	if key.is(NodeInfoID) && status == 0 {
		at = t.identify(f)
	} else {
		at = t.locate(f, true)
	}
	if at == nil {
		return
	}
	at.node.answered = t.now.Time
	if isOpenSMStart(f) {
		t.takeStart(f)
	}
	if isRefusal {
		t.learn(at, key, Fact{Frame: f.Number, Refused: status})
		return
	}
	data := m.Data()
	if f.Attribute != nil {
		data = data[:min(len(data), f.Attribute.Size())]
	}
	if key.is(SMInfoID) {
		t.takeManager(at, data)
		return
	}
	old, isNew := t.learn(at, key, Fact{Data: data, Frame: f.Number})
	if isNew {
		t.compareReadings(at, f, old)
	}
	t.takeAdaptive(at, f, key)
	if key.is(PortInfoID) && t.Tables && f.Asked.Method() == decode.MethodSet {
		t.takeFollower(f, at, old)
	}
}

func isBasic(key Key) bool {
	if key.Class == decode.ClassPMA {
		return key.Attr == ClassPortInfoID
	}
	return key.Attr == NodeInfoID || key.Attr == NodeDescriptionID || key.Attr == PortInfoID || key.Attr == VPortInfoID
}

// learn records a fact that came from the node at a port, and draws the conclusions. It copies the fact's bytes.
// It returns the fact that was replaced, and whether the value differs.
func (t *Tracker) learn(at *Port, key Key, fact Fact) (old Fact, isNew bool) {
	n := at.node
	key = n.adjust(key, at.Number)
	p := at.end()
	if key.Port != AllPorts {
		p = t.port(n, key.Port)
	}
	old = n.Fact(key)
	if p == nil || old.Known() && (!fact.Known() || fact.FromSA && !old.FromSA) {
		return old, false
	}
	isNew = !bytes.Equal(old.Data, fact.Data)
	if isNew {
		fact.Data = bytes.Clone(fact.Data)
	} else {
		fact.Data = old.Data
	}
	isRepeat := !t.Tables && !isNew && fact.Known() && fact.FromSA == old.FromSA
	if !isRepeat && !t.store(n, key, fact) || !fact.Known() {
		return old, false
	}
	// A port that is not Active is still being set up. That is judged before this fact can make it Active.
	isSetup := !p.isConfigured()
	switch {
	case key.is(PortInfoID):
		t.takePortInfo(p, p == at.end(), fact, isNew)
	case key.is(NodeDescriptionID) && isNew:
		t.rename(at.end(), fact.Data)
	case key.is(VPortInfoID):
		t.takeVirtualPort(at.end(), key, fact.Data)
	case key.is(HierarchyInfoID):
		t.takeLabel(n, key, fact.Data)
	case key.isPanel():
		t.takePanel(n, key)
	case key.is(SwitchInfoID):
		n.EnhancedPort0 = number(fact.Data, smp.SwitchInfo().EnhancedPort0) != 0
	}
	if isNew && old.Known() && t.Changed != nil {
		for _, change := range Compare(p.Port, key, old.Data, fact.Data) {
			isAboutLink := key.is(PortInfoID) && p.Number != 0 && (p.stage == down || isDown(old.Data))
			change.Setup = !isAboutLink && (isSetup || !p.isConfigured())
			t.report(change)
		}
	}
	return old, isNew
}

func (t *Tracker) store(n *Node, key Key, fact Fact) bool {
	before := len(n.facts)
	if _, isKnown := n.facts[key]; !isKnown && t.count.facts >= maxFacts {
		t.Full = true
		return false
	}
	n.Learn(key, fact)
	t.count.facts += len(n.facts) - before
	return true
}

func (t *Tracker) forget(n *Node, key Key) {
	before := len(n.facts)
	delete(n.facts, key)
	t.count.facts -= before - len(n.facts)
}

func (t *Tracker) rename(end *Port, description []byte) {
	f := smp.NodeDescription()
	n := end.node
	before := n.Description
	n.Description = f.Over(description).Get(f.NodeString).Text()
	t.nameNode(end)
	if before != "" && before != n.Description {
		t.report(Change{Kind: Name, Port: end.Port, OfNode: true, Before: before, After: n.Description})
	}
}

// takePortInfo is given a port's PortInfo. isReached says that it is the end port at which the request arrived: an
// adapter's other ports may be in other subnets.
func (t *Tracker) takePortInfo(p *Port, isReached bool, fact Fact, isNew bool) {
	info := PortInfo{data: fact.Data}
	if isReached && (p.Number == 0 || info.IsUp()) {
		f := smp.PortInfo()
		t.assignLID(p, decode.LID(info.Field(f.LID)), uint8(info.Field(f.LMC)))
		t.takeIsSM(p, info.IsSM())
	}
	if p.Number != 0 && (!fact.FromSA || !p.wasRead) {
		p.wasRead = p.wasRead || !fact.FromSA
		t.takeLinkState(p, &info, isNew)
	}
}

// report passes on a change that the present frame shows.
func (t *Tracker) report(c Change) {
	if t.Changed != nil {
		t.Changed(t.stamp(c))
	}
}

func (t *Tracker) stamp(c Change) Change {
	if c.Seen.Frame == 0 {
		c.Seen = t.now
	}
	if c.LID == 0 {
		c.LID = lidOf(c.Port)
	}
	c.PeerLID = lidOf(c.Peer)
	c.BySM = t.isSMSweep
	return c
}

func lidOf(p *topology.Port) decode.LID {
	switch {
	case p == nil:
		return 0
	case p.Node.Type == 0:
		return p.Node.Ports[0].LID
	}
	return p.EndPort().LID
}
