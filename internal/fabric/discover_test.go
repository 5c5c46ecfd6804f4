package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

var qdr = topology.Link{Width: 4, Speed: topology.QDR}

// sketch builds a topology from words such as "h1/1-s1/3". A name's first letter
// gives its type: h, s or r. The first node is the local one.
func sketch(cables string) *topology.Fabric {
	f, nodes := &topology.Fabric{}, map[string]*topology.Node{}
	end := func(text string) *topology.Port {
		name, number, _ := strings.Cut(text, "/")
		if nodes[name] == nil {
			kind, ports := topology.Switch, uint8(8)
			if name[0] != 's' {
				kind, ports = map[byte]topology.NodeType{'h': topology.Adapter, 'r': topology.Router}[name[0]], 2
			}
			nodes[name] = f.Add(kind, decode.GUID(0x1000*(len(nodes)+1)), name, ports)
		}
		return nodes[name].Port(int(number[0] - '0'))
	}
	for cable := range strings.FieldsSeq(cables) {
		a, b, _ := strings.Cut(cable, "-")
		near := end(a)
		topology.Connect(near, end(b), qdr)
		if f.Origin == nil {
			f.Origin = near.EndPort()
		}
	}
	return f
}

func TestOddCabling(t *testing.T) {
	for name, cables := range map[string]string{
		"back to back":             "h1/1-h2/2",
		"loopback":                 "h1/1-h1/2",
		"a local switch":           "s1/1-h1/1 s1/2-s2/2 s2/1-h2/1",
		"the local second port":    "h1/2-s1/1 h1/1-s2/1 s1/8-s2/8",
		"a second port, further":   "h1/1-s1/1 h2/1-s1/2 s1/8-s2/7 s2/8-s3/7 h2/2-s3/1",
		"a self-cabled switch":     "h1/1-s1/1 s1/2-s1/3 s1/4-s2/4 s2/5-s2/6",
		"a router":                 "h1/1-s1/1 r1/2-s1/2",
		"a ring of an odd length":  "h1/1-s1/1 s1/8-s2/7 s2/8-s3/7 s3/8-s4/7 s4/8-s5/7 s5/8-s1/7",
		"cables within one tier":   "h1/1-s1/1 s1/2-s2/1 s1/3-s3/1 s1/4-s4/1 s2/2-s3/2 s3/3-s4/3 s2/4-s4/4 s3/5-s4/5 s2/6-h2/1 s2/7-h3/1",
		"parallel cables, crossed": "h1/1-s1/1 s1/5-s2/8 s1/6-s2/7 s1/7-s2/6 s1/8-s2/5",
	} {
		t.Run(name, func(t *testing.T) {
			want := sketch(cables)
			onTopology(t, want, func(r rig) {
				f := r.checkup()
				r.whole(f, want)
				r.equal("findings", r.faults(f), nil)
				for p := range f.EndPorts() {
					if !f.Info(p).Known() || p.LID == 0 || p.GUID == 0 {
						t.Errorf("%s was not read", Namer{}.Port(p))
					}
				}
			})
		})
	}
}

// sent records the requests that a rig's client makes from now on.
func (r rig) sent() func() []decode.MAD {
	var mu sync.Mutex
	var requests []decode.MAD
	options := r.client.Options()
	options.Observe = func(p decode.Packet) {
		mu.Lock()
		defer mu.Unlock()
		if p.Direction == decode.Sent {
			requests = append(requests, slices.Clone(p.MAD))
		}
	}
	r.client.SetOptions(options)
	return func() []decode.MAD {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
}

func TestEachCableIsProbedOnce(t *testing.T) {
	tree := fabrictest.FatTree(2, 4)
	onTopology(t, tree, func(r rig) {
		sent := r.sent()
		r.whole(r.discover(), tree)
		probes := slices.DeleteFunc(sent(), func(m decode.MAD) bool { return m.AttrID() != smp.NodeInfo().ID() })
		if want := len(fabrictest.Cables(tree)) + 1; len(probes) != want {
			t.Errorf("%d NodeInfo requests, want %d: one a cable, and the local node's", len(probes), want)
		}
	})
}

func TestTheOrderOfRepliesChangesNoRequestToANode(t *testing.T) {
	var first []string
	for seed := range uint64(5) {
		onTopology(t, fabrictest.FatTree(2, 4), func(r rig) {
			r.demo.SetFaults(demo.Faults{Reorder: 1, Seed: seed})
			sent := r.sent()
			f := r.checkup()
			var lines []string
			for _, m := range sent() {
				// Whether the SA is asked for links depends on the round trip.
				if m.Class() != decode.ClassSA {
					lines = append(lines, fmt.Sprint(m.Class(), m.AttrID(), m.Modifier(), m.Route()))
				}
			}
			slices.Sort(lines)
			lines = append(lines, fabrictest.Text(f.Fabric))
			if first == nil {
				first = lines
			}
			r.equal("requests and topology", lines, first)
		})
	}
}

func TestTheWindowBacksOffWhenSwitchesDropSMPs(t *testing.T) {
	tree := fabrictest.FatTree(4, 8)
	onTopology(t, tree, func(r rig) {
		// Every directed route passes the local leaf, which holds only twelve.
		const queue = 12
		r.demo.SetFaults(demo.Faults{Delay: time.Millisecond, TransitQueue: queue, Silent: true})
		r.whole(r.discover(), tree)
		stats := r.demo.Stats()
		// With no backing off, most of a window of 128 would be dropped each time round.
		if stats.Overflows == 0 || stats.Overflows > stats.Requests/10 || stats.PeakInFlight > 2*queue {
			t.Errorf("%+v", stats)
		}
	})
}

func without(f *topology.Fabric, gone ...string) []string {
	return slices.DeleteFunc(fabrictest.Cables(f), func(cable string) bool {
		return slices.ContainsFunc(gone, func(name string) bool { return strings.Contains(cable, name) })
	})
}

func TestADeadLeafIsNamedAndCostsUnderTwoSeconds(t *testing.T) {
	tree := fabrictest.FatTree(2, 18)
	// With the shorter round trip the SA is not asked, so the leaf's cables are probed blind.
	for leaf, delay := range map[string]time.Duration{"1-7": 100 * time.Microsecond, "2-18": time.Millisecond} {
		onTopology(t, tree, func(r rig) {
			r.demo.SetFaults(demo.Faults{Delay: delay, Silent: true})
			start := time.Now()
			lid := portOf(r.survey(Plan{Counters: askAgents(r.client)}), "leaf-"+leaf, 0).LID
			healthy := time.Since(start)

			r.demo.Node("leaf-" + leaf).SetDead(true)
			start = time.Now()
			r = r.at("", 0)
			f := r.survey(Plan{Counters: askAgents(r.client)})
			if longer := time.Since(start) - healthy; longer > 2*time.Second {
				t.Errorf("it took %s longer", longer)
			}
			r.equal("cables", fabrictest.Cables(f.Fabric), without(tree, "leaf-"+leaf+"/"))
			r.equal("problems", problems(f), []string{fmt.Sprintf("leaf-%s (LID %d) does not answer", leaf, lid)})
			if cables := len(f.Problems[0].Ports); cables != 18 {
				t.Errorf("it has %d cables", cables)
			}
		})
	}
}

func TestASlowSAStillNamesADeadNode(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		r.demo.Node("leaf-3").SetDead(true)
		r.demo.SetFaults(demo.Faults{Delay: 3 * saTimeout})
		r.equal("problems", problems(r.discover()), []string{"leaf-3 (LID 13) does not answer"})
	})
}

func TestWithNoSMASilentNeighbourIsNamedByItsPort(t *testing.T) {
	onScenario(t, "no-sm", func(r rig) {
		r.demo.Node("sm-host").SetDead(true)
		f := r.discover()
		r.equal("problems", problems(f), []string{"the neighbour of switch port 5 does not answer"})
		if route := f.Problems[0].Route.String(); route != "0,1,5" || len(f.Nodes) != 3 {
			t.Errorf("route %s, %d nodes", route, len(f.Nodes))
		}
	})
}

// through chooses the SMPs whose routes start with some ports.
func through(ports ...uint8) func(umad.Message) bool {
	return func(m umad.Message) bool {
		route := m.MAD.Route()
		return len(route) >= len(ports) && slices.Equal(route[:len(ports)], ports)
	}
}

func TestALossySwitchIsNamedAndRoutedRound(t *testing.T) {
	tree := fabrictest.FatTree(2, 8)
	for seed := range uint64(5) {
		onTopology(t, tree, func(r rig) {
			r.demo.SetFaults(demo.Faults{Loss: 0.25, Only: through(1, 9), Seed: seed, Silent: true})
			f := r.discover()
			spine := portOf(f, "spine-1-1", 0)
			if want := (Namer{}).End(spine) + " loses management packets"; !slices.Contains(problems(f), want) || len(f.Nodes) < len(tree.Nodes)-4 {
				t.Errorf("%d of %d nodes; problems: %q", len(f.Nodes), len(tree.Nodes), problems(f))
			}
			// Only the cores above it have no other way in at their distance.
			for _, n := range f.Nodes {
				if strings.HasPrefix(n.Description, "leaf") && f.nodes[n].isBehind(f.nodes[spine.Node]) {
					t.Errorf("%s is reached through the lossy spine", n.Description)
				}
			}
		})
	}
}

func TestOneBadCableIsNotADeadSwitch(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		r.demo.SetFaults(demo.Faults{Loss: 1, Only: through(1, 7, 3)})
		f := r.discover()
		// The leaf's own probe, from the other end, finds the cable.
		r.equal("problems", problems(f), nil)
		if len(fabrictest.Cables(f.Fabric)) != 20 {
			t.Error(fabrictest.Cables(f.Fabric))
		}
		r.demo.SetFaults(demo.Faults{Loss: 1, Only: func(m umad.Message) bool { return through(1, 7, 3)(m) || through(1, 8, 3, 7)(m) }})
		r.equal("problems", problems(r.discover()), []string{
			"leaf-3 (LID 13) answers, but not by way of spine-1 (LID 1) port 3", "spine-1 (LID 1) answers, but not by way of leaf-3 (LID 13) port 7",
		})
	})
}

func TestASwitchThatFallsSilentIsGivenUp(t *testing.T) {
	tree := fabrictest.FatTree(1, 18)
	onTopology(t, tree, func(r rig) {
		r.demo.SetFaults(demo.Faults{Loss: 1, Silent: true, Only: func(m umad.Message) bool {
			route := m.MAD.Route()
			return len(route) == 3 && route[2] == 5 && m.MAD.AttrID() != smp.NodeInfo().ID()
		}})
		start := time.Now()
		f := r.discover()
		// Its 39 attributes would take a minute.
		if took := time.Since(start); took > 15*time.Second {
			t.Errorf("it took %s", took)
		}
		guid := fabrictest.Named(tree, "leaf-1-5").GUID
		r.equal("problems", problems(f), []string{guid.String() + " could not be read in full"})
		if want := len(tree.Nodes) - 18; len(f.Nodes) != want {
			t.Errorf("%d nodes, want %d", len(f.Nodes), want)
		}
	})
}

func TestASlowNeighbourIsStillFound(t *testing.T) {
	want := sketch("h1/1-s1/1 s1/2-s2/1 s2/2-h2/1")
	onTopology(t, want, func(r rig) {
		r.demo.SetFaults(demo.Faults{Delay: 800 * time.Millisecond})
		r.whole(r.discover(), want)
	})
}

func TestTwinsAreToldApart(t *testing.T) {
	for name, test := range map[string]struct{ cables, twin, of string }{
		"adapters":                    {"h1/1-s1/1 h2/1-s1/2 h3/1-s1/3", "h3", "h2"},
		"an adapter and the local":    {"h1/1-s1/1 h2/1-s1/2", "h2", "h1"},
		"an adapter and a switch":     {"h1/1-s1/1 h2/1-s1/2", "h2", "s1"},
		"leaves cabled alike":         {"h1/1-s1/1 s1/7-s8/1 s1/8-s9/1 s2/7-s8/2 s2/8-s9/2 s3/7-s8/3 s3/8-s9/3 h2/1-s2/1 h3/1-s3/2", "s3", "s2"},
		"switches on different ports": {"h1/1-s1/1 s1/2-s2/4 s1/3-s3/5 h2/1-s2/1 h3/1-s3/2", "s3", "s2"},
		"switches in a row":           {"h1/1-s1/1 s1/8-s2/7 s2/8-s3/7 s3/8-s4/7 h2/1-s4/1", "s4", "s2"},
		"neighbours":                  {"h1/1-s1/1 s1/8-s2/7 h2/1-s2/1", "s2", "s1"},
		"one behind the other's port": {"h1/1-s1/1 s1/2-s2/4 s1/3-s3/5 s2/5-s4/1 s4/2-h2/1", "s3", "s2"},
	} {
		t.Run(name, func(t *testing.T) {
			want := sketch(test.cables)
			onTopology(t, want, func(r rig) {
				guid := fabrictest.Named(want, test.of).GUID
				r.demo.Node(test.twin).SetGUID(guid)
				for _, bothWays := range []bool{false, true} {
					if !bothWays && name == "one behind the other's port" {
						continue // nothing clashes until the cable is probed from its other end
					}
					f := r.survey(Plan{BothWays: bothWays})
					r.equal("cables", fabrictest.Cables(f.Fabric), fabrictest.Cables(want))
					r.equal("problems", problems(f), []string{"2 nodes have the GUID " + guid.String()})
				}
			})
		})
	}
}

func TestSpeedsThatPortInfoAloneMisreads(t *testing.T) {
	want := sketch("h1/1-s1/1 h2/1-s1/2 h3/1-s1/3 h4/1-s1/4 h5/1-s1/5 h6/1-s1/6 h7/1-s1/7")
	links := []topology.Link{{Width: 4, Speed: topology.FDR10}, qdr, {Width: 4, Speed: topology.FDR}, {Width: 2, Speed: topology.HDR},
		{Width: 12, Speed: topology.DDR}, {Width: 4, Speed: topology.NDR}, {Width: 1, Speed: topology.XDR}}
	sw := fabrictest.Named(want, "s1")
	sw.VendorID, sw.DeviceID = 0x2c9, 0xc738
	for i, link := range links {
		p := sw.Port(i + 1)
		p.Peer.Node.VendorID, p.Peer.Node.DeviceID = 0x2c9, 0x1003
		topology.Connect(p, p.Peer, link)
	}
	onTopology(t, want, func(r rig) {
		f := r.discover()
		r.whole(f, want)
		for i, link := range links {
			p := portOf(f, "s1", i+1)
			alone, err := ReadPort(r.Context(), r.client, f.Route(p), p.Number)
			if err != nil || alone.Link() != link || f.Info(p).Link() != link || f.Info(p.Peer).Link() != link {
				t.Errorf("port %d: %v alone, %v and %v in the sweep, want %v; %v", p.Number, alone.Link(), f.Info(p).Link(), f.Info(p.Peer).Link(), link, err)
			}
			if mask := f.Info(p).Field(smp.PortInfo().CapabilityMask); mask != 0 {
				t.Errorf("port %d has a CapabilityMask of its own, so port 0's was not needed", p.Number)
			}
		}
	})
}

func TestAnotherMakersDeviceIsNotSentMellanoxsAttribute(t *testing.T) {
	want := sketch("h1/1-s1/1")
	for _, n := range want.Nodes {
		n.VendorID, n.DeviceID = 0x66a, 0xe000
	}
	onTopology(t, want, func(r rig) {
		sent := r.sent()
		r.discover()
		if slices.ContainsFunc(sent(), func(m decode.MAD) bool { return m.AttrID() == model.VendorPortInfoID }) {
			t.Error("it was")
		}
	})
}

func TestSplitPortsAndAggregationNodes(t *testing.T) {
	want := &topology.Fabric{}
	sw := want.Add(topology.Switch, 0x100, "split", 129)
	for number := 1; number <= 129; number++ {
		host := want.Add(topology.Adapter, decode.GUID(0x1000+0x10*number), fmt.Sprint("h", number), 1)
		topology.Connect(sw.Port(number), host.Port(1), topology.Link{Width: 2, Speed: topology.NDR})
	}
	want.Origin, sw.Port(129).Peer.Node.DeviceID = sw.Port(128).Peer, 0xcf09
	onTopology(t, want, func(r rig) { r.whole(r.discover(), want) })
}

func TestAChainLongerThanADirectedRoute(t *testing.T) {
	cables := "h1/1-s0/1"
	for i := range 70 {
		cables += fmt.Sprintf(" s%d/8-s%d/7", i, i+1)
	}
	onTopology(t, sketch(cables), func(r rig) {
		f := r.discover()
		if len(f.Nodes) != 1+decode.MaxHops || len(f.Problems) != 1 || !errors.Is(f.Problems[0].Err, errTooFar) {
			t.Errorf("%d nodes; problems: %q", len(f.Nodes), problems(f))
		}
	})
}

func TestInterruptionEndsASurveyAtOnce(t *testing.T) {
	onTopology(t, fabrictest.FatTree(2, 4), func(r rig) {
		r.demo.SetFaults(demo.Faults{Delay: time.Millisecond, Loss: 0.05, Silent: true})
		for after := time.Millisecond; after < 3*time.Second; after *= 2 {
			ctx, cancel := context.WithTimeout(r.Context(), after)
			start := time.Now()
			_, err := Survey(ctx, r.client, Checkup(askAgents(r.client)), nil)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != after {
				t.Errorf("after %s: %v at %s", after, err, time.Since(start))
			}
		}
	})
}

// failing is a transport that can send only so many requests.
type failing struct {
	umad.Transport
	left atomic.Int32
}

var errGone = errors.New("the simulator has gone")

func (f *failing) Send(m umad.Message) error {
	if f.left.Add(-1) < 0 {
		return errGone
	}
	return f.Transport.Send(m)
}

func TestAPortThatCannotSendIsNotTheFabricsFault(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		r.checkup()
		all := r.demo.Stats().Requests
		for left := 0; left < all; left += 7 {
			transport, _ := r.demo.Attach("", 0)
			broken := &failing{Transport: transport}
			broken.left.Store(int32(left))
			client := umad.NewClient(broken, umad.Options{})
			if _, err := Survey(r.Context(), client, Checkup(askAgents(client)), nil); !errors.Is(err, errGone) {
				t.Errorf("after %d of %d requests: %v", left, all, err)
			}
			client.Close()
		}
	})
}

func TestAPortThatStopsWorkingIsAnError(t *testing.T) {
	onTopology(t, fabrictest.FatTree(2, 4), func(r rig) {
		r.demo.SetFaults(demo.Faults{Delay: time.Millisecond})
		time.AfterFunc(20*time.Millisecond, func() { r.client.Close() })
		if _, err := Discover(r.Context(), r.client, nil); err == nil {
			t.Error("no error")
		}
	})
}
