package route

import (
	"context"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWalker(t *testing.T, f *demo.Network) *Walker {
	client := umad.NewClient(must(f.Attach("", 0)), umad.Options{AllowWrite: true, Retries: 1})
	t.Cleanup(func() { _ = client.Close() })
	return &Walker{Client: client, Namer: fabric.Namer{Names: names.New(nil)}, Discover: func(ctx context.Context) (*fabric.Result, error) { return fabric.Discover(ctx, client, nil) }}
}

func (w *Walker) at(t *testing.T, lid decode.LID) *topology.Port {
	return must(w.Locate(t.Context(), query.Dest{LID: lid}))
}

func TestEachWayToBreakARoute(t *testing.T) {
	// The route from LID 22 to 24 crosses edge-1, old-core and edge-2.
	for words, test := range map[string]struct {
		plant func(*demo.Network)
		fault Fault
		hops  int
	}{
		"has no forwarding entry":      {func(f *demo.Network) { f.Node("old-core").SetRoute(24, model.NoRoute) }, NoEntry, 3},
		"back to edge-1":               {func(f *demo.Network) { f.Node("old-core").SetRoute(24, 7) }, Loop, 3},
		"port 3, which is down":        {func(f *demo.Network) { f.Node("old-core").SetRoute(24, 3) }, Down, 3},
		"port 144, which it does not":  {func(f *demo.Network) { f.Node("old-core").SetRoute(24, 0x90) }, Down, 3},
		"keeps LID 24 for itself":      {func(f *demo.Network) { f.Node("old-core").SetRoute(24, 0) }, WrongEnd, 3},
		"ends at sm-host":              {func(f *demo.Network) { f.Node("edge-1").SetRoute(24, 2) }, WrongEnd, 2},
		"ends at host-a":               {func(f *demo.Network) { f.Node("edge-1").SetRoute(24, 1) }, WrongEnd, 2},
		"behind edge-2 (LID 5) port 1": {func(f *demo.Network) { f.Node("host-b").SetDead(true) }, NoAnswer, 4},
	} {
		f := must(demo.Open("slow-path"))
		test.plant(f)
		w := newWalker(t, f)
		trace := w.Unicast(t.Context(), w.at(t, 22), query.Dest{LID: 24})
		last := trace.Hops[len(trace.Hops)-1]
		if trace.End != nil || len(trace.Hops) != test.hops || last.Fault != test.fault || !strings.Contains(trace.Err().Error(), words) {
			t.Errorf("%s: hop %d is %q: %v", words, last.Number, last.Fault, trace.Err())
		}
	}
}

func TestAHealthyTraceDiscoversNothing(t *testing.T) {
	w := newWalker(t, must(demo.Open("fat-tree")))
	w.Discover = nil
	if trace := w.Unicast(t.Context(), w.at(t, 124), query.Dest{LID: 111}); trace.Err() != nil || trace.End.Node.Description != "node-05" {
		t.Errorf("%v, at %v", trace.Err(), trace.End)
	}
}

func TestOnALossyFabricATraceIsRightOrMarked(t *testing.T) {
	whole := 0
	for seed := range uint64(40) {
		f := must(demo.Open("slow-path"))
		w := newWalker(t, f)
		start := w.at(t, 22)
		f.SetFaults(demo.Faults{Loss: 0.1, Duplicate: 0.1, Seed: seed})
		trace := w.Unicast(t.Context(), start, query.Dest{LID: 24})
		if trace.Err() != nil {
			if fault := trace.Hops[len(trace.Hops)-1].Fault; fault != NoAnswer {
				t.Errorf("seed %d: a lost SMP was taken for %q", seed, fault)
			}
		} else if whole++; len(trace.Hops) != 4 || trace.Slowest().Number != 3 || trace.Hops[1].MTU != 1024 {
			t.Errorf("seed %d: %+v", seed, trace.Hops)
		}
	}
	if whole == 0 || whole == 40 {
		t.Errorf("%d of 40 traces were whole, so one case was not tried", whole)
	}
}

func setMulticast(t *testing.T, w *Walker, sw decode.LID, modifier uint32, data ...byte) {
	m := smpAttribute("MulticastForwardingTable").NewMAD(decode.MethodSet, modifier)
	copy(m.Data(), data)
	must(w.Client.Do(t.Context(), query.Dest{LID: sw}.Request(m)))
}

func TestAMulticastLoopEndsOnlyItsOwnBranch(t *testing.T) {
	w := newWalker(t, must(demo.Open("fat-tree")))
	setMulticast(t, w, 11, 0, 0x01, 0x86) // leaf-1: both spines, and two hosts
	setMulticast(t, w, 12, 0, 0x01, 0x84) // leaf-2: both spines, and node-05
	setMulticast(t, w, 2, 0, 0x00, 0x06)  // spine-2: both leaves
	tree := w.Multicast(t.Context(), w.at(t, 102), model.FirstMLID)
	if !slices.ContainsFunc(tree.Hops, func(h Hop) bool { return h.Fault == Loop }) || tree.Branch(w.at(t, 124)) == nil {
		t.Errorf("got %v", tree.Err())
	}
}

func TestMulticastPortsPastTheFirstSixteen(t *testing.T) {
	var cabling topology.Fabric
	sw, host := cabling.Add(topology.Switch, 0x100, "big", 40), cabling.Add(topology.Adapter, 0x200, "host", 1)
	topology.Connect(sw.Port(33), host.Port(1), topology.Link{Width: 4, Speed: topology.HDR})
	sw.Ports[0].LID, host.Ports[1].LID, cabling.Origin = 1, 200, host.Port(1)
	w := newWalker(t, must(demo.New(&cabling)))
	setMulticast(t, w, 1, 0, 0x80, 0x00)
	setMulticast(t, w, 1, 2<<model.PositionShift, 0x01, 0x02)
	entries := must(w.Entries(t.Context(), w.at(t, 1).Node, LIDs{2, decode.PermissiveLID}))
	if len(entries) != 2 || entries[0].LID != 200 || !slices.Equal(entries[0].Ports, []uint8{33}) || !slices.Equal(entries[1].Ports, []uint8{15, 33, 40}) {
		t.Errorf("got %v", entries)
	}
}
