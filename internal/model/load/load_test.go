package load

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

var edr = topology.Link{Width: 4, Speed: topology.EDR}

// rig is a tree of two levels, whose LIDs fit in one block.
type rig struct {
	*model.State
	leaves, spines []*topology.Node
	hosts          []*topology.Port
	// tables are the switches' own, so a change takes effect.
	tables map[*topology.Node][]byte
}

// firstUplink is a leaf's port to the first spine. Its hosts are on the ports below.
const firstUplink = 9

// newTree has leaves with some numbers of hosts, and routes them evenly.
func newTree(spines, cablesEach int, hosts ...int) *rig {
	r := &rig{State: model.NewState(&topology.Fabric{}), tables: map[*topology.Node][]byte{}}
	for range spines {
		r.spines = append(r.spines, r.addSwitch())
	}
	for i, count := range hosts {
		leaf := r.addSwitch()
		r.leaves = append(r.leaves, leaf)
		for up := range spines * cablesEach {
			down := 1 + i*cablesEach + up%cablesEach
			topology.Connect(leaf.Port(firstUplink+up), r.spines[up/cablesEach].Port(down), edr)
		}
		for number := 1; number <= count; number++ {
			host := r.Fabric.Add(topology.Adapter, decode.GUID(len(r.Nodes)+1), "", 1).Port(1)
			host.LID = decode.LID(len(r.hosts) + 1)
			topology.Connect(leaf.Port(number), host, edr)
			r.hosts = append(r.hosts, host)
			for _, spine := range r.spines {
				r.tables[spine][host.LID] = uint8(1 + i*cablesEach + number%cablesEach)
			}
		}
	}
	for _, leaf := range r.leaves {
		r.route(leaf, func(host *topology.Port) int { return int(host.LID) % (spines * cablesEach) })
	}
	return r
}

func (r *rig) addSwitch() *topology.Node {
	n := r.Fabric.Add(topology.Switch, decode.GUID(len(r.Nodes)+1), "", 24)
	r.tables[n] = bytes.Repeat([]byte{model.NoRoute}, model.LIDsInBlock)
	r.Node(n).Learn(model.SMPKey(model.ForwardingID, 0, 0), model.Fact{Data: r.tables[n]})
	return n
}

func (r *rig) forget(n *topology.Node) {
	r.Node(n).Learn(model.SMPKey(model.ForwardingID, 0, 0), model.Fact{})
}

func (r *rig) route(leaf *topology.Node, uplink func(host *topology.Port) int) {
	for _, host := range r.hosts {
		r.tables[leaf][host.LID] = uint8(firstUplink + uplink(host))
		if host.Peer.Node == leaf {
			r.tables[leaf][host.LID] = host.Peer.Number
		}
	}
}

// walk follows one pair, and returns the ports that it leaves by if it arrives.
func (r *rig) walk(from, to *topology.Port) (exits []*topology.Port, how outcome) {
	for out := from; out != nil && len(exits) <= len(r.Nodes); {
		exits = append(exits, out)
		switch {
		case out.Peer == to:
			return exits, arrives
		case out.Number != 0 && out.Peer == nil:
			return nil, unknown
		case out.Peer == nil || out.Peer.Node.Type != topology.Switch:
			return nil, broken
		}
		exit, known := r.Node(out.Peer.Node).Route(to.LID)
		if !known {
			return nil, unknown
		}
		out = out.Peer.Node.Port(int(exit))
	}
	return nil, broken
}

func TestCountEqualsAWalkOfEveryPair(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newTree(1+random.IntN(3), 1+random.IntN(2), 1+random.IntN(8), 1+random.IntN(8), random.IntN(8))
		for range random.IntN(20) {
			n := append(r.leaves, r.spines...)[random.IntN(len(r.leaves)+len(r.spines))]
			r.tables[n][1+random.IntN(len(r.hosts))] = uint8(random.IntN(14))
		}
		if seed%7 == 0 {
			r.forget(r.spines[0])
		}
		r.hosts[random.IntN(len(r.hosts))].Node.DeviceID = 0xcf09
		r.hosts[random.IntN(len(r.hosts))].Width = 1

		want := map[string]int{}
		offered := map[*topology.Port]float64{}
		for _, to := range r.hosts {
			seen := map[*topology.Port]bool{}
			for _, from := range r.hosts {
				exits, how := r.walk(from, to)
				switch {
				case from == to:
					continue
				case how == arrives:
					want[fmt.Sprint("hops ", len(exits))]++
				case how == unknown:
					want["unknown"]++
				case from.Node.IsAggregationNode() || to.Node.IsAggregationNode():
					want["unrouted"]++
				default:
					want["broken"]++
				}
				for _, p := range exits {
					want[fmt.Sprint("pairs ", p.Node.GUID, p.Number)]++
					offered[p] += min(from.DataRate(), to.DataRate()) / float64(len(r.hosts)-1)
					if !seen[p] {
						want[fmt.Sprint("destinations ", p.Node.GUID, p.Number)]++
					}
					seen[p] = true
				}
			}
		}

		l := Count(r.State, r.hosts, false)
		got := map[string]int{"unknown": l.Unknown.Pairs, "unrouted": l.Unrouted.Pairs, "broken": l.Broken.Pairs}
		for hops, pairs := range l.ByHops {
			got[fmt.Sprint("hops ", hops)] = pairs
		}
		for _, link := range l.Links {
			p := link.Port
			got[fmt.Sprint("pairs ", p.Node.GUID, p.Number)] = link.Pairs
			got[fmt.Sprint("destinations ", p.Node.GUID, p.Number)] = link.Destinations
			if load := offered[p] / p.DataRate(); math.Abs(load-link.Oversubscription) > 0.001 {
				t.Errorf("seed %d: a load of %v, want %v", seed, link.Oversubscription, load)
			}
		}
		maps.DeleteFunc(got, func(_ string, count int) bool { return count == 0 })
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: got %v\nwant %v", seed, got, want)
		}
	}
}

func TestEachLIDOfAnLMCCountsOnRequest(t *testing.T) {
	r := newTree(1, 1, 2)
	for i, host := range r.hosts {
		host.LID = decode.LID(4 + 2*i)
		host.LMC = 1
		copy(r.tables[r.leaves[0]][host.LID:], []byte{host.Peer.Number, host.Peer.Number})
	}
	for allLIDs, pairs := range map[bool]int{false: 2, true: 4} {
		if l := Count(r.State, r.hosts, allLIDs); l.Arriving() != pairs || l.Links[0].Oversubscription != 1 {
			t.Errorf("all LIDs %v: %+v", allLIDs, l)
		}
	}
}

func TestImbalances(t *testing.T) {
	first := func(*topology.Port) int { return 0 }
	everywhere := func(r *rig, uplink func(*topology.Port) int) {
		for _, leaf := range r.leaves {
			r.route(leaf, uplink)
		}
	}
	for _, test := range []struct {
		name   string
		rig    *rig
		change func(*rig)
		want   string
	}{
		{"even", newTree(4, 2, 8, 8, 8, 8), func(*rig) {}, ""},
		{"fewer hosts than uplinks", newTree(4, 2, 1, 1, 1), func(*rig) {}, ""},
		{"one leaf", newTree(4, 1, 8, 8, 8), func(r *rig) { r.route(r.leaves[1], first) }, "16/16 on 1/4 false;"},
		{"one of two", newTree(2, 1, 8, 7), func(r *rig) { r.route(r.leaves[0], first) }, "7/7 on 1/2 false;"},
		{"two of eight", newTree(8, 1, 8, 8, 8), func(r *rig) {
			r.route(r.leaves[0], func(host *topology.Port) int { return int(host.LID % 2) })
		}, "16/16 on 2/8 false;"},
		{"a slow uplink is no equal", newTree(2, 1, 8, 8), func(r *rig) {
			r.route(r.leaves[0], first)
			r.leaves[0].Port(firstUplink + 1).Width = 1
		}, ""},
		{"one root", newTree(4, 1, 8, 8), func(r *rig) { everywhere(r, first) }, "8/8 on 1/4 true;8/8 on 1/4 true;"},
		{"idle parallel cables", newTree(2, 2, 8, 8), func(r *rig) { everywhere(r, first) },
			"8/8 on 1/4 false;8/8 on 1/4 false;"},
		{"uplinks kept for missing hosts", newTree(4, 1, 8, 1, 1, 1, 1), func(r *rig) {
			everywhere(r, func(host *topology.Port) int { return int(host.Peer.Number-1) % 4 })
		}, "4/4 on 1/4 true;"},
		{"unknown", newTree(4, 1, 8, 8), func(r *rig) { r.forget(r.leaves[0]) }, "unknown"},
	} {
		test.change(test.rig)
		found, unknown := Imbalances(test.rig.State)
		got := ""
		for _, i := range found {
			got += fmt.Sprintf("%d/%d on %d/%d %v;", i.Carried, i.Remote, len(i.Busy), i.Uplinks, i.MayBeDesign)
		}
		if len(unknown) > 0 {
			got += "unknown"
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
