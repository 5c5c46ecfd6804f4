package credit

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// The ports of a ring's switches. Hosts follow the chord.
const right, left, chord, firstHost = 1, 2, 3, 4

// rig is a ring of switches with hosts, and its own [Source].
type rig struct {
	*model.State
	switches []*topology.Node
	hosts    []*topology.Port

	sl            func(Flow) uint8
	vl            func(in, out *topology.Port, sl uint8) uint8
	err           error
	paths, tables int
}

func newRing(size, hostsEach int) *rig {
	f := &topology.Fabric{}
	r := &rig{State: model.NewState(f)}
	r.sl = func(Flow) uint8 { return 0 }
	r.vl = func(_, _ *topology.Port, sl uint8) uint8 { return sl }
	for i := range size {
		sw := f.Add(topology.Switch, decode.GUID(len(f.Nodes)+1), fmt.Sprint("sw", i), uint8(chord+hostsEach))
		r.switches = append(r.switches, sw)
		for j := range hostsEach {
			host := f.Add(topology.Adapter, decode.GUID(len(f.Nodes)+1), "", 1).Port(1)
			r.hosts = append(r.hosts, host)
			host.LID = decode.LID(2 * len(r.hosts))
			topology.Connect(host, sw.Port(firstHost+j), topology.Link{})
		}
	}
	for i, sw := range r.switches {
		topology.Connect(sw.Port(right), r.switches[(i+1)%size].Port(left), topology.Link{})
	}
	return r
}

// route fills the forwarding tables. A host's own switch needs no choice.
func (r *rig) route(exit func(at, to int, lid decode.LID) uint8) *rig {
	for at, sw := range r.switches {
		table := bytes.Repeat([]byte{model.NoRoute}, (2*len(r.hosts)/64+2)*64)
		for _, host := range r.hosts {
			for lid := range host.LIDs() {
				table[lid] = host.Peer.Number
				if host.Peer.Node != sw {
					table[lid] = exit(at, slices.Index(r.switches, host.Peer.Node), lid)
				}
			}
		}
		for i := range len(table) / 64 {
			r.Node(sw).Learn(model.SMPKey(model.ForwardingID, 0, uint32(i)), model.Fact{Data: table[i*64:][:64]})
		}
	}
	return r
}

func clockwise(int, int, decode.LID) uint8 { return right }

// alongLine never uses the cable from the last switch to the first.
func alongLine(at, to int, _ decode.LID) uint8 {
	if to > at {
		return right
	}
	return left
}

func (r *rig) PathSLs(flows []Flow) (levels []uint8, _ error) {
	if r.err != nil {
		return nil, r.err
	}
	r.paths += len(flows)
	for _, flow := range flows {
		levels = append(levels, r.sl(flow))
	}
	return levels, nil
}

func (r *rig) ReadSLToVL(turns []Turn) {
	for _, t := range turns {
		if r.vl == nil {
			return
		}
		r.tables++
		table := make([]byte, 8)
		for i := range uint8(8) {
			table[i] = r.vl(t.In, t.Out, 2*i)<<4 | r.vl(t.In, t.Out, 2*i+1)
		}
		n := r.Node(t.In.Node)
		n.Learn(n.SLToVLKey(t.In.Number, t.Out.Number), model.Fact{Data: table})
	}
}

func (r *rig) want(t *testing.T, outcome Outcome, why string) Verdict {
	t.Helper()
	v := Find(r.State, r)
	if v.Outcome != outcome || !strings.Contains(v.Why, why) {
		t.Fatalf("got %v (%s), want %v (%s)", v.Outcome, v.Why, outcome, why)
	}
	return v
}

func TestRoutesWithoutACycleAskNothing(t *testing.T) {
	r := newRing(5, 2).route(alongLine)
	if v := r.want(t, None, ""); v.NeedsVLs || r.paths+r.tables != 0 {
		t.Errorf("%+v after %d paths and %d tables", v, r.paths, r.tables)
	}
}

func TestOneSLTakesAtMostOnePathATurn(t *testing.T) {
	r := newRing(5, 20).route(clockwise)
	if v := r.want(t, Confirmed, ""); len(v.Turns) != 5 || r.paths > 5 {
		t.Errorf("%d turns after %d paths", len(v.Turns), r.paths)
	}
}

func TestEveryLIDOfAHostCounts(t *testing.T) {
	r := newRing(5, 1)
	for _, host := range r.hosts {
		host.LMC = 1
	}
	r.route(func(at, to int, lid decode.LID) uint8 {
		if lid%2 == 1 {
			return right
		}
		return alongLine(at, to, lid)
	}).want(t, Confirmed, "")
}

func TestALoopThatNeedsAggregationNodesIsToldApart(t *testing.T) {
	r := newRing(5, 1).route(clockwise)
	for _, host := range r.hosts[1:] {
		host.Node.DeviceID = 0xcf09
	}
	if v := r.want(t, Confirmed, ""); !v.Aggregation {
		t.Errorf("%+v", v)
	}
}

func TestACycleOfAggregationNodesThatIsNotSettledIsOnlyADoubt(t *testing.T) {
	for hostsEach, isSettled := range map[int]bool{4: true, 40: false} {
		r := newRing(4, hostsEach).route(clockwise)
		r.sl = func(f Flow) uint8 { return uint8(slices.Index(r.switches, f.From.Peer.Node)) }
		for _, host := range r.hosts[1:] {
			host.Node.DeviceID = 0xcf09
		}
		v := r.want(t, None, "")
		if (v.AggregationDoubt == "") != isSettled || !v.NeedsVLs || r.paths > maxAggregationPaths {
			t.Errorf("%+v after %d paths", v, r.paths)
		}
	}
}

func TestWhatIsUnknownMakesALoopOnlyPossible(t *testing.T) {
	r := newRing(5, 2).route(clockwise)
	r.err = errors.New("no SA")
	if v := r.want(t, Possible, "no SA"); len(v.Turns) != 5 {
		t.Errorf("%d turns", len(v.Turns))
	}
	r.err = nil
	r.vl = nil
	r.want(t, Possible, "SL to VL")
	r.sl = func(Flow) uint8 { return Unknown }
	r.want(t, Possible, "no path")
}

func TestPortsWithOneVLNeedNoSA(t *testing.T) {
	r := newRing(5, 2).route(clockwise)
	r.err = errors.New("no SA")
	info := smp.PortInfo().Over(make([]byte, 64))
	info.SetUint(smp.PortInfo().PortState, 4)
	info.SetUint(smp.PortInfo().OperationalVLs, 1)
	for _, sw := range r.switches {
		r.Node(sw).Learn(model.SMPKey(model.PortInfoID, right, 0), model.Fact{Data: info.Bytes()})
	}
	r.want(t, Confirmed, "")
}

func TestTheBudgetIsKept(t *testing.T) {
	for hostsEach, outcome := range map[int]Outcome{4: None, 40: None, 100: Possible} {
		r := newRing(4, hostsEach).route(clockwise)
		r.sl = func(f Flow) uint8 { return uint8(slices.Index(r.switches, f.From.Peer.Node)) }
		if v := r.want(t, outcome, ""); !v.NeedsVLs || v.Paths != r.paths || r.paths > MaxPaths {
			t.Errorf("%+v after %d paths", v, r.paths)
		}
	}
}

func TestUnreadTablesAreNamed(t *testing.T) {
	r := newRing(5, 1).route(clockwise)
	r.Node(r.switches[2]).Learn(model.SMPKey(model.ForwardingID, 0, 0), model.Fact{})
	if v := r.want(t, None, ""); !slices.Equal(v.Unread, r.switches[2:3]) {
		t.Errorf("unread: %v", v.Unread)
	}
}

// The unicast routes leave out the cable from the last switch to the first, and the tree crosses it.
func TestALoopThatNeedsMulticast(t *testing.T) {
	for sl, outcome := range map[uint8]Outcome{0: Confirmed, 1: None, Unknown: Possible} {
		r := newRing(5, 1).route(alongLine)
		info := smp.SwitchInfo().Over(make([]byte, 64))
		info.SetUint(smp.SwitchInfo().MulticastFDBCap, 32)
		const both = 1<<left | 1<<right
		for i, mask := range []byte{both, 1 << left, 0, 1 << right, both} {
			block := make([]byte, 64)
			block[1] = mask | 1<<firstHost
			r.Node(r.switches[i]).Learn(model.SMPKey(model.SwitchInfoID, 0, 0), model.Fact{Data: info.Bytes()})
			r.Node(r.switches[i]).Learn(model.SMPKey(model.MulticastID, 0, 0), model.Fact{Data: block})
		}
		if sl != Unknown {
			attr := decode.MustAttribute(decode.ClassSA, "MCMemberRecord")
			record := attr.Over(make([]byte, attr.Size()))
			record.SetUint(attr.MustField("MLID"), model.FirstMLID)
			record.SetUint(attr.MustField("SL"), uint64(sl))
			r.Groups.Add(record.Bytes(), 0)
		}
		if v := r.want(t, outcome, ""); v.Multicast != (outcome != None) {
			t.Errorf("SL %d: %+v", sl, v)
		}
	}
}

type buffer struct {
	port *topology.Port
	vl   uint8
}

// buffersOf follows one flow between switches. It returns nil if the flow does not arrive.
func (r *rig) buffersOf(f Flow) (buffers []buffer) {
	for in := f.From.Peer; len(buffers) <= len(r.switches); {
		exit, _ := r.Node(in.Node).Route(f.LID)
		out := in.Node.Port(int(exit))
		if out.Peer == f.To {
			return buffers
		}
		buffers = append(buffers, buffer{out, r.vl(in, out, r.sl(f))})
		in = out.Peer
	}
	return nil
}

// hasLoopByPairs follows every pair, and then removes buffers that wait for nothing until none can be removed.
func (r *rig) hasLoopByPairs() bool {
	waits := map[buffer][]buffer{}
	for _, from := range r.hosts {
		for _, to := range r.hosts {
			buffers := r.buffersOf(Flow{from, to, to.LID})
			for i := 1; i < len(buffers); i++ {
				waits[buffers[i-1]] = append(waits[buffers[i-1]], buffers[i])
			}
		}
	}
	for range len(waits) {
		for b, others := range waits {
			if !slices.ContainsFunc(others, func(other buffer) bool { return waits[other] != nil }) {
				delete(waits, b)
			}
		}
	}
	return len(waits) > 0
}

func randomRig(random *rand.Rand) *rig {
	size := 4 + 2*random.IntN(3)
	r := newRing(size, 1+random.IntN(2))
	for i, sw := range r.switches[:size/2] {
		topology.Connect(sw.Port(chord), r.switches[i+size/2].Port(chord), topology.Link{})
	}
	r.route(func(int, int, decode.LID) uint8 { return uint8(1 + random.IntN(chord)) })
	levels := map[Flow]uint8{}
	count := 1 + random.IntN(6)
	for _, from := range r.hosts {
		for _, to := range r.hosts {
			levels[Flow{from, to, to.LID}] = uint8(random.IntN(count))
		}
	}
	r.sl = func(f Flow) uint8 { return levels[f] }
	shift := uint8(random.IntN(2))
	r.vl = func(in, out *topology.Port, sl uint8) uint8 { return (sl + shift*(in.Number+out.Number)) % 8 }
	return r
}

func TestVerdictsEqualASearchByPairs(t *testing.T) {
	var confirmed, brokenByVLs int
	for seed := range uint64(500) {
		r := randomRig(rand.New(rand.NewPCG(seed, 0)))
		v := Find(r.State, r)
		if v.Outcome == Possible || (v.Outcome == Confirmed) != r.hasLoopByPairs() {
			t.Fatalf("seed %d: %v", seed, v.Outcome)
		}
		for i, turn := range v.Turns {
			next := v.Turns[(i+1)%len(v.Turns)]
			buffers := r.buffersOf(next.Flow)
			at := slices.Index(buffers, buffer{turn.Out, turn.VL})
			if at < 0 || turn.Out.Peer != next.In || buffers[at+1] != (buffer{next.Out, next.VL}) {
				t.Fatalf("seed %d: the flow of turn %d does not take it", seed, i+1)
			}
		}
		if v.Outcome == Confirmed {
			confirmed++
		} else if v.NeedsVLs {
			brokenByVLs++
		}
	}
	if confirmed < 50 || brokenByVLs < 50 {
		t.Errorf("only %d loops, and %d cycles that VLs break", confirmed, brokenByVLs)
	}
}

func TestTheShortestCycleIsChosen(t *testing.T) {
	d := digraph{{1}, {2}, {3}, {0, 4}, {5}, {3}}
	if got := d.cycle(true); !slices.Equal(got, []int32{3, 4, 5}) {
		t.Errorf("got %v", got)
	}
}
