package model_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
)

// sweeper makes the frames of discoveries of a topology, and keeps the changes that they show.
type sweeper struct {
	model.Tracker
	fabric *topology.Fabric
	// hung nodes do not answer, and ports in init have bounced.
	hung    map[*topology.Node]bool
	init    map[*topology.Port]bool
	frame   capture.Frame
	changes []string
}

// newSweeper has hosts a and b on switch s1, and c on s2, which s1 reaches by port 3.
func newSweeper() *sweeper {
	f := new(topology.Fabric)
	for i, name := range []string{"s1", "s2"} {
		f.Add(topology.Switch, decode.GUID(0x100+i), name, 4)
	}
	for i, name := range []string{"a", "b", "c"} {
		f.Add(topology.Adapter, decode.GUID(0x200+i), name, 1)
	}
	s := &sweeper{fabric: f, hung: map[*topology.Node]bool{}, init: map[*topology.Port]bool{}}
	s.plug("s1", 1, "a", 1)
	s.plug("s1", 2, "b", 1)
	s.plug("s1", 3, "s2", 3)
	s.plug("s2", 1, "c", 1)
	s.Tables = true
	s.Changed = func(c model.Change) {
		if !c.Setup {
			s.changes = append(s.changes, string(c.Kind)+" "+portName(c.Port)+" "+portName(c.Peer))
		}
	}
	return s
}

func (s *sweeper) port(node string, number int) *topology.Port {
	return fabrictest.Named(s.fabric, node).Port(number)
}

func (s *sweeper) plug(a string, aPort int, b string, bPort int) {
	topology.Connect(s.port(a, aPort), s.port(b, bPort), topology.Link{Width: 4})
}

func (s *sweeper) unplug(node string, number int) {
	p := s.port(node, number)
	p.Peer.Peer = nil
	p.Peer = nil
}

func (s *sweeper) take(m decode.MAD, unanswered bool) {
	s.frame = capture.Frame{Number: s.frame.Number + 1, Packet: s.frame.Packet, Unanswered: unanswered, Message: m}
	s.frame.MAD = m
	s.frame.Attribute = decode.Builtin().Of(m)
	s.Take(&s.frame)
}

func (s *sweeper) answer(attr *decode.Attribute, route decode.Route, modifier uint8, fill func(decode.View)) {
	m := attr.NewMAD(decode.MethodGet, uint32(modifier))
	m.SetRoute(route)
	m = m.Reply(0)
	fill(attr.View(m))
	s.take(m, false)
}

func (s *sweeper) visit(at *topology.Port, route decode.Route, seen map[*topology.Node]bool) {
	n := at.Node
	info := smp.NodeInfo()
	if s.hung[n] {
		probe := info.NewMAD(decode.MethodGet, 0)
		probe.SetRoute(route)
		s.take(probe, true)
		return
	}
	s.answer(info.Attribute, route, 0, func(v decode.View) {
		v.SetUint(info.NodeType, uint64(n.Type))
		v.SetUint(info.NumPorts, uint64(n.NumPorts()))
		v.SetUint(info.NodeGUID, uint64(n.GUID))
		v.SetUint(info.PortGUID, uint64(n.GUID))
		v.SetUint(info.LocalPortNum, uint64(at.Number))
	})
	if seen[n] {
		return
	}
	seen[n] = true
	s.answer(smp.NodeDescription().Attribute, route, 0, func(v decode.View) { copy(v.Bytes(), n.Description) })
	for number := range n.NumPorts() {
		s.answer(smp.PortInfo().Attribute, route, number+1, func(v decode.View) { s.describe(&n.Ports[number+1], v) })
	}
	for p := range n.Cabled() {
		if p != at || len(route) == 0 {
			s.visit(p.Peer, route.Then(p.Number), seen)
		}
	}
}

func (s *sweeper) describe(p *topology.Port, v decode.View) {
	const down, initialize, active = 1, 2, 4
	f := smp.PortInfo()
	v.SetUint(f.PortState, down)
	v.SetUint(f.PortPhysicalState, uint64(model.Polling))
	if p.Peer != nil {
		v.SetUint(f.PortState, active)
		v.SetUint(f.PortPhysicalState, uint64(model.LinkUp))
		v.SetUint(f.Active.Width, uint64(p.Width.Code()))
	}
	if s.init[p] || s.init[p.Peer] {
		v.SetUint(f.PortState, initialize)
	}
}

func (s *sweeper) sweep(t *testing.T, want ...string) {
	t.Helper()
	s.changes = nil
	s.frame.Time = s.frame.Time.Add(time.Minute)
	s.visit(s.port("a", 1), decode.Route{}, map[*topology.Node]bool{})
	s.Finish()
	clear(s.init)
	if !slices.Equal(s.changes, want) {
		t.Errorf("got %q\nwant %q", s.changes, want)
	}
}

func TestAHungSwitchIsLostWithItsHosts(t *testing.T) {
	s := newSweeper()
	s.sweep(t)
	s.hung[s.port("s2", 1).Node] = true
	s.sweep(t, "silent s1/3 s2/3", "node-lost s2/0 s1/3", "node-lost c/1 s1/3")
	s.sweep(t)
	clear(s.hung)
	s.sweep(t, "link-new s1/3 s2/3", "node-new s2/0 s1/3", "node-new c/1 s2/1")
}

func TestOneLostProbeLosesNothing(t *testing.T) {
	s := newSweeper()
	s.sweep(t)
	s.hung[s.port("b", 1).Node] = true
	s.visit(s.port("b", 1), decode.Route{1, 2}, nil)
	clear(s.hung)
	s.visit(s.port("b", 1), decode.Route{1, 2}, map[*topology.Node]bool{})
	s.Finish()
	if len(s.changes) > 0 {
		t.Errorf("got %q", s.changes)
	}
}

func TestALinkThatBouncesIsReportedOnceWithItsNewRate(t *testing.T) {
	s := newSweeper()
	s.sweep(t)
	topology.Connect(s.port("s1", 2), s.port("b", 1), topology.Link{Width: 1})
	s.init[s.port("s1", 2)] = true
	s.sweep(t, "link-bounced s1/2 b/1", "rate s1/2 b/1")
	s.sweep(t)
}

func TestAHostThatMovesIsStillOneNode(t *testing.T) {
	s := newSweeper()
	s.sweep(t)
	s.unplug("c", 1)
	s.plug("s1", 4, "c", 1)
	s.sweep(t, "link-lost s2/1 c/1", "node-lost c/1 s2/1", "link-new s1/4 c/1", "node-new c/1 s1/4")
	s.unplug("b", 1)
	s.unplug("c", 1)
	s.plug("s1", 2, "c", 1)
	s.plug("s1", 4, "b", 1)
	s.init[s.port("s1", 2)] = true
	s.init[s.port("s1", 4)] = true
	s.sweep(t, "link-lost s1/2 b/1", "link-lost s1/4 c/1", "link-new s1/2 c/1", "node-lost b/1 s1/2",
		"link-new s1/4 b/1", "node-new b/1 s1/4")
	if got := len(s.State().Nodes); got != 5 {
		t.Errorf("%d nodes, want 5", got)
	}
}

func TestTwoHostsWithOneGUIDStayTwo(t *testing.T) {
	s := newSweeper()
	s.port("c", 1).Node.GUID = s.port("b", 1).Node.GUID
	s.sweep(t)
	s.sweep(t)
	if got := len(s.State().Nodes); got != 5 {
		t.Errorf("%d nodes, want 5", got)
	}
}

func TestASwitchIsNotLostWhileAnUnseenCableMayReachIt(t *testing.T) {
	s := newSweeper()
	s.plug("s1", 4, "s2", 4)
	isSeen := map[*topology.Node]bool{}
	for _, n := range s.fabric.Nodes {
		isSeen[n] = true
	}
	s.visit(s.port("a", 1), decode.Route{}, isSeen)
	s.visit(s.port("s1", 1), decode.Route{1}, isSeen)
	s.visit(s.port("s2", 3), decode.Route{1, 3}, isSeen)
	s.unplug("s1", 3)
	s.answer(smp.PortInfo().Attribute, decode.Route{1}, 3, func(v decode.View) { s.describe(s.port("s1", 3), v) })
	if want := []string{"link-lost /3 /3"}; !slices.Equal(s.changes, want) {
		t.Errorf("got %q, want %q", s.changes, want)
	}
}

func TestAFloodOfNodesStopsAtTheLimit(t *testing.T) {
	s := newSweeper()
	n := new(topology.Fabric).Add(topology.Switch, 1, "", 254)
	for n.GUID = 1; n.GUID < 3000; n.GUID++ {
		s.visit(&n.Ports[1], decode.Route{}, map[*topology.Node]bool{n: true})
	}
	if state := s.State(); !s.Full || !state.Incomplete || len(state.Nodes) > 2100 {
		t.Errorf("it kept %d nodes; full: %v", len(state.Nodes), s.Full)
	}
}

// FuzzTracker plays a few nodes that contradict each other in every way, eight bytes a frame.
func FuzzTracker(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x01\x01\x01\x01\x00\x01\x01\x00\x02\x02\x01\x01\x01\x01\x01\x00\x02\x01\x00\x01"))
	f.Fuzz(playFrames)
}

func TestContradictionsLeaveAConsistentState(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	script := make([]byte, 8*150)
	for range 2000 {
		_, _ = random.Read(script)
		playFrames(t, script)
	}
}

func playFrames(t *testing.T, script []byte) {
	s := newSweeper()
	node := smp.NodeInfo()
	port := smp.PortInfo()
	for b := range slices.Chunk(script[:len(script)&^7], 8) {
		attr := []*decode.Attribute{node.Attribute, port.Attribute}[b[0]&1]
		m := attr.NewMAD(decode.MethodGet, uint32(b[4]%4))
		if b[0]&6 != 0 {
			m.SetRoute(decode.Route{b[2]%3 + 1, b[2]/3%3 + 1, b[3]%3 + 1}[:b[1]%4])
		}
		s.frame.Port = []string{"", "", "", "other"}[b[1]>>6]
		s.frame.Src.LID = decode.LID(b[3] % 4)
		s.frame.Time = s.frame.Time.Add(time.Duration(b[7]%3) * time.Second)
		if b[0]>>5 == 0 {
			s.take(m, true)
			continue
		}
		m = m.Reply(0)
		if v := attr.View(m); attr == node.Attribute {
			v.SetUint(node.NodeType, uint64(1+b[5]%6&1))
			v.SetUint(node.NumPorts, 3)
			v.SetUint(node.NodeGUID, uint64(b[5]%6))
			v.SetUint(node.PortGUID, uint64(b[5]%6))
			v.SetUint(node.LocalPortNum, uint64(b[6]%4))
		} else {
			v.SetUint(port.LID, uint64(b[5]%4))
			v.SetUint(port.PortState, uint64(b[6]%4+1))
			v.SetUint(port.PortPhysicalState, uint64(2+3*min(b[6]%4, 1)))
		}
		s.take(m, false)
	}
	s.Finish()
	state := s.State()
	for _, n := range state.Nodes {
		for p := range n.Cabled() {
			if p.Peer.Peer != p || !slices.Contains(state.Nodes, p.Peer.Node) {
				t.Fatalf("the cable of %v port %d has no other end", n.GUID, p.Number)
			}
		}
	}
}
