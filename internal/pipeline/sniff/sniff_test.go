package sniff

import (
	"context"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
)

func packet(class decode.Class, id decode.AttrID, tid decode.TID) decode.Packet {
	m := decode.NewMAD(class, decode.MethodGet, id, 0)
	m.SetTID(tid)
	return decode.Packet{MAD: m}
}

func idleQueue(options capture.LiveOptions) *queue {
	q := newQueue(options)
	q.stop = func() error { return nil }
	return q
}

func TestTheSessionsOwnMADsStayOutOfTheBuffer(t *testing.T) {
	q := idleQueue(capture.LiveOptions{})
	buffer := capture.NewBuffer(10)
	ctx, cancel := context.WithCancel(t.Context())
	b := New(&pipeline.Pipeline{Catalog: decode.Builtin()}, q).StartBackground(ctx, cancel, nil, buffer)
	b.Ignore(packet(decode.ClassSA, 0x35, 7).MAD)
	q.add(packet(decode.ClassSA, 0x35, 0xabc<<32|7)) // the kernel sets the high half
	q.add(packet(decode.ClassSA, 0x35, 8))
	q.add(packet(decode.ClassPMA, 0x12, 7))
	b.Stop()
	if got := b.Summary(); got != "2 MADs seen, 0 lost" || buffer.Snapshot().Len() != 2 || b.Err != nil {
		t.Errorf("%s, %d in the buffer, error %v", got, buffer.Snapshot().Len(), b.Err)
	}
}

func TestAnAttributesNameSelectsItsClassToo(t *testing.T) {
	options, exact, err := Selection{Attributes: []string{"PortInfo"}}.Resolve(decode.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(options.Classes, []decode.Class{0x01, 0x81}) ||
		!slices.Equal(options.Attributes, []decode.AttrID{0x15}) {
		t.Errorf("the options are %+v", options)
	}
	if !exact(packet(decode.ClassDirectedSMP, 0x15, 1).MAD) || exact(packet(decode.ClassCM, 0x15, 1).MAD) {
		t.Error("PortInfo is not told from a DREQ, which has the same ID")
	}
	_, _, err = Selection{GMP: true, Attributes: []string{"PortInfo"}}.Resolve(decode.Builtin())
	if err == nil || !strings.Contains(err.Error(), "the other flags leave out") {
		t.Errorf("--gmp --attr PortInfo: %v", err)
	}
}

func TestTheSourceFollowsTheFabric(t *testing.T) {
	const refused = Source(-1)
	for _, c := range []struct {
		fabric               string
		hasInterface, hasTap bool
		want                 Source
	}{
		{"", false, false, Kernel}, {"", true, false, Interface}, {"", false, true, refused},
		{"demo", false, false, Demo}, {"demo", true, true, refused},
		{"sim", false, true, Tap}, {"sim", false, false, refused}, {"replay", false, false, refused},
	} {
		got, err := ChooseSource(c.fabric, c.hasInterface, c.hasTap, false)
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}
