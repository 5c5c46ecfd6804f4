package multicast

import (
	"encoding/binary"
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

// triangle is switches a, b and c. Port 1 of each has its host, port 2 leads to the next switch's port 3, and port 20
// has a second host.
type triangle struct {
	*model.State
	nodes map[string]*topology.Node
}

func newTriangle(entries map[string][]int) triangle {
	f := &topology.Fabric{}
	r := triangle{State: model.NewState(f), nodes: map[string]*topology.Node{}}
	add := func(kind topology.NodeType, name string, ports uint8) *topology.Node {
		n := f.Add(kind, decode.GUID(len(f.Nodes)+1), name, ports)
		n.Ports[1].GUID = n.GUID
		r.nodes[name] = n
		return n
	}
	for _, name := range []string{"a", "b", "c"} {
		sw := add(topology.Switch, name, 20)
		topology.Connect(sw.Port(1), add(topology.Adapter, name+"1", 1).Port(1), topology.Link{})
		topology.Connect(sw.Port(20), add(topology.Adapter, name+"2", 1).Port(1), topology.Link{})
		r.setTop(name, 0)
		for position := range 2 {
			var mask uint16
			for _, port := range entries[name] {
				if port/16 == position {
					mask |= 1 << (port % 16)
				}
			}
			block := make([]byte, 64)
			binary.BigEndian.PutUint16(block, mask)
			key := model.SMPKey(model.MulticastID, 0, uint32(position)<<model.PositionShift)
			r.Node(sw).Learn(key, model.Fact{Data: block})
		}
	}
	for _, pair := range []string{"ab", "bc", "ca"} {
		topology.Connect(r.nodes[pair[:1]].Port(2), r.nodes[pair[1:]].Port(3), topology.Link{})
	}
	return r
}

func (r triangle) setTop(name string, top uint16) {
	info := make([]byte, 64)
	binary.BigEndian.PutUint16(info[smp.SwitchInfo().MulticastFDBCap.Offset()/8:], 32)
	binary.BigEndian.PutUint16(info[smp.SwitchInfo().MulticastFDBTop.Offset()/8:], top)
	r.Node(r.nodes[name]).Learn(model.SMPKey(model.SwitchInfoID, 0, 0), model.Fact{Data: info})
}

// join makes a group on the first MLID. A name that ends in ! only sends, and one that is no node's is an alias.
func (r triangle) join(names string) {
	if r.ByMGID == nil {
		r.ByMGID = map[decode.GID]*model.Group{}
	}
	r.MembersListed = true
	g := &model.Group{MGID: decode.GID{0xff, 15: byte(len(r.ByMGID))}, MLID: model.FirstMLID,
		Members: map[decode.GUID]model.Member{}}
	r.ByMGID[g.MGID] = g
	for name := range strings.FieldsSeq(names) {
		member := model.Member{JoinState: fullMember}
		if strings.HasSuffix(name, "!") {
			member.JoinState = sendOnlyFullMember
		}
		guid := decode.GUID(0x999)
		if n := r.nodes[strings.TrimSuffix(name, "!")]; n != nil {
			guid = n.GUID
		}
		g.Members[guid] = member
	}
}

func (r triangle) faults() string {
	var words []string
	for _, t := range Trees(r.State) {
		for i, ports := range [][]*topology.Port{t.Loop, t.Deaf, t.Mute, t.Down, t.Stray} {
			for _, p := range ports {
				kind := []string{"loop", "deaf", "mute", "down", "stray"}[i]
				words = append(words, fmt.Sprintf("%s:%s/%d", kind, p.Node.Description, p.Number))
			}
		}
	}
	return strings.Join(words, " ")
}

func TestTrees(t *testing.T) {
	type entries = map[string][]int
	sound := entries{"a": {1, 2}, "b": {1, 20, 3}}
	for _, c := range []struct {
		name    string
		entries entries
		groups  []string
		change  func(triangle)
		want    string
	}{
		{name: "sound", entries: sound, groups: []string{"a1 b1 b2"}},
		{name: "sound, by its ends", entries: sound},
		{name: "one member needs no tree", groups: []string{"a1"}},
		{name: "two members need one", groups: []string{"a1 b1"}, want: "deaf:a1/1 deaf:b1/1"},
		{name: "a switch is a member", entries: entries{"a": {1, 2}, "b": {0, 3}}, groups: []string{"a1 b"}},
		{name: "a switch is left out", entries: entries{"a": {1, 20}}, groups: []string{"a1 a2 a"}, want: "deaf:a/0"},
		{name: "a sender's branch runs one way", entries: entries{"a": {2}, "b": {1}}, groups: []string{"a1! b1"}},
		{name: "a sender is in the tree", entries: sound, groups: []string{"a1! b1 b2"}},
		{name: "a sender is not", entries: entries{"b": {1, 20}}, groups: []string{"a1! b1 b2"}, want: "mute:a1/1"},
		{name: "groups share the MLID", entries: sound, groups: []string{"a1 b1", "b2"}},
		{name: "an alias may be at any end", entries: sound, groups: []string{"a1 b1 alias"}},
		{name: "a host is no member", entries: sound, groups: []string{"a1 b1"}, want: "stray:b/20"},
		{name: "a dead end", entries: entries{"a": {1, 2, 3}, "b": {1, 3}, "c": {2}}, want: "stray:a/3"},
		{name: "an old entry that nothing reaches", entries: entries{"a": {1, 2}, "b": {1, 3}, "c": {2, 3}}},
		{name: "pieces", entries: entries{"a": {1}, "b": {1, 20}}, want: "deaf:a1/1"},
		{name: "no way back", entries: entries{"a": {1, 20, 2}, "b": {1}}, want: "mute:b1/1"},
		{name: "a loop", entries: entries{"a": {1, 2, 3}, "b": {1, 2, 3}, "c": {2, 3}},
			want: "loop:a/2 loop:b/2 loop:c/2"},
		{name: "a loop that runs one way", entries: entries{"a": {1, 2}, "b": {1, 2}, "c": {2}},
			want: "loop:a/2 loop:b/2 loop:c/2"},
		{name: "above the top", entries: sound, groups: []string{"a1 b1 b2"},
			change: func(r triangle) { r.setTop("a", 0xbfff) }, want: "deaf:a1/1"},
		{name: "a link is down", entries: sound, groups: []string{"a1 b1 b2"},
			change: func(r triangle) {
				r.Node(r.nodes["a"]).Learn(model.SMPKey(model.PortInfoID, 2, 0), model.Fact{Data: make([]byte, 64)})
			}, want: "deaf:a1/1 down:a/2 down:b/3"},
		{name: "an unread switch is no fault", entries: sound, groups: []string{"a1 b1 b2"},
			change: func(r triangle) {
				r.Node(r.nodes["b"]).Learn(model.SMPKey(model.MulticastID, 0, 0), model.Fact{})
			}},
	} {
		r := newTriangle(c.entries)
		for _, members := range c.groups {
			r.join(members)
		}
		if c.change != nil {
			c.change(r)
		}
		if got := r.faults(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// deliveries forwards one packet as switches do, and counts each host's copies. It gives up on one that circles.
func deliveries(entries map[string][]int, from *topology.Port) map[string]int {
	copies := map[string]int{}
	var forward func(in *topology.Port, hops int)
	forward = func(in *topology.Port, hops int) {
		copies[in.Node.Description]++
		for _, out := range entries[in.Node.Description] {
			if out != int(in.Number) && hops < 6 {
				forward(in.Node.Port(out).Peer, hops+1)
			}
		}
	}
	forward(from.Peer, 0)
	return copies
}

func TestVerdictsAgreeWithForwardingEveryPacket(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	hosts := []string{"a1", "b1", "c1"}
	for range 2000 {
		entries := map[string][]int{}
		for _, name := range []string{"a", "b", "c"} {
			entries[name] = slices.DeleteFunc([]int{1, 2, 3}, func(int) bool { return random.IntN(4) == 0 })
		}
		r := newTriangle(entries)
		r.join(strings.Join(hosts, " "))
		var isLost, isCopied bool
		for _, from := range hosts {
			copies := deliveries(entries, r.nodes[from].Port(1))
			for _, to := range hosts {
				isLost = isLost || to != from && copies[to] == 0
				isCopied = isCopied || copies[to[:1]] > 1
			}
		}
		tree := Trees(r.State)[0]
		if isLost != (len(tree.Deaf)+len(tree.Mute) > 0) || isCopied != (tree.Loop != nil) {
			t.Fatalf("%v: lost %t, copied %t, but the faults are %q", entries, isLost, isCopied, r.faults())
		}
	}
}

func TestMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"ff12:401b:8001::ffff:ffff": "IPoIB broadcast", "ff12:401b:ffff::fb": "IPv4 224.0.0.251",
		"ff12:401b:ffff::fff:fffa": "IPv4 239.255.255.250", "ff12:601b:ffff::1": "IPv6 all nodes",
		"ff12:601b:ffff::1:ff10:21": "IPv6 solicited node 10:0021", "ff12:601b:ffff::16": "IPv6 group ::16",
		"ff12:a01b:fe80::1": "chosen by the SA", "ff0e::1": "",
	} {
		mgid, err := decode.ParseGID(text)
		if got := Meaning(mgid); err != nil || got != want {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
