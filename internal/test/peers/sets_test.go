//go:build linux

package peers

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/test/simtest"
)

// setsOf runs a client through a tap on a socket, and returns the Sets that it sent.
func setsOf(t *testing.T, on simtest.Socket, run func(tap simtest.Socket)) (sets []decode.MAD) {
	t.Helper()
	tap, file := on.Named(simtest.UniqueName()), filepath.Join(t.TempDir(), "sets.pcap")
	sniff := simtest.Background(t, on.Madsh(t, "--allow-write", "--show-keys", "sniff", "--tap", tap.Name, "-w", file))
	must(t, sniff.AwaitStderr("run a client as"))
	run(tap)
	sniff.Signal(os.Interrupt)
	sniff.Wait()
	source, err := capture.OpenFile(file)
	must(t, err)
	defer source.Close()
	for {
		var frame capture.Frame
		err := source.Next(&frame)
		if errors.Is(err, io.EOF) {
			return sets
		}
		must(t, err)
		if frame.MAD.Method() == decode.MethodSet {
			sets = append(sets, bytes.Clone(frame.MAD))
		}
	}
}

// sameSet compares madsh's Set with a peer's Set of the same attribute. Each runs on a fresh fabric.
// With keepsLID the port is an external one of a switch that has a LID, where madsh follows OpenSM
// and leaves the LIDs zero.
func sameSet(t *testing.T, start func() simtest.Socket, ours, theirs string, keepsLID bool) {
	t.Helper()
	our := setsOf(t, start(), func(tap simtest.Socket) {
		simtest.Output(t, tap.Madsh(t, strings.Fields("--allow-write "+ours)...))
	})
	their := setsOf(t, start(), func(tap simtest.Socket) { diagOutput(t, tap, theirs) })
	if len(our) != 1 || len(their) == 0 {
		t.Fatalf("%s sent %d Sets, and %s %d", ours, len(our), theirs, len(their))
	}
	a, b := our[0], their[0]
	if keepsLID {
		const lid, masterSMLID = 16, 18
		clear(b.Data()[lid : masterSMLID+2])
	}
	const carried = 160 // the preload library passes no more of the data
	size := min(len(a.Data()), carried)
	if a.AttrID() != b.AttrID() || a.Modifier() != b.Modifier() || !bytes.Equal(a.Data()[:size], b.Data()[:size]) {
		t.Errorf("%s sent modifier %#x\n%x\n%s sent modifier %#x\n%x",
			ours, a.Modifier(), a.Data(), theirs, b.Modifier(), b.Data())
	}
}

func TestSetsAreIbportstatesOnIbsim(t *testing.T) {
	for _, c := range []struct {
		ours, theirs string
		keepsLID     bool
	}{
		{"port disable 2 4", "ibportstate 2 4 disable", true},
		{"port reset 2 4", "ibportstate 2 4 reset", true},
		{"smp set PortInfo 2 port=4 LinkWidthEnabled=1X", "ibportstate 2 4 width 1", true},
		{"smp set PortInfo 24 port=1 M_KeyLeasePeriod=9", "ibportstate 24 1 mkeylease 9", false},
	} {
		sameSet(t, func() simtest.Socket { return simtest.Start(t, simtest.Options{}).Socket }, c.ours, c.theirs, c.keepsLID)
	}
}

// ibsim has no congestion control, so these run on the demo.
func TestSetsAreTheDiagsOnTheDemo(t *testing.T) {
	for _, c := range []struct{ scenario, ours, theirs string }{
		{"fat-tree", "port disable 11 3", "ibportstate 11 3 disable"},
		{"fat-tree", "smp set PortInfo 11 port=3 LinkSpeedExtEnabled=FDR,EDR", "ibportstate 11 3 espeed 3"},
		{"fat-tree", "smp set PortInfo 124 port=1 NeighborMTU=1024", "ibportstate 124 1 mtu 3"},
		{"fat-tree", "smp set MEPI 11 port=3 LinkSpeedEnabled=0", "ibportstate 11 3 fdr10 0"},
		{"no-sm", "port reset 0,1 4", "ibportstate -D 0,1 4 reset"},
		{"no-sm", "smp set PortInfo 0,1,4 port=1 OperationalVLs=VL0", "ibportstate -D 0,1,4 1 vls 1"},
		{"default", "cc set SS 2 Threshold=5 Marking_Rate=7", "ibccconfig SS 2 0x14 0 0 5 0 0 0:0 7"},
		{"default", "cc set SP 2 Element[3].Threshold=5", "ibccconfig SP 2 3 1 0 5 0 0"},
		{"default", "cc set CS 24 Entry[2].CCTI_Increase=4", "ibccconfig CS 24 0 4 0 4 0 0"},
		{"default", "cc set CK 24 CC_KeyLeasePeriod=60", "ibccconfig CK 24 0 0 60 0"},
		{"default", "cc set CT 24 Entry[0].CCT_Multiplier=9", "ibccconfig CT 24 0 0 0:9"},
		{"default", "pma set PortCounters 2 port=2 SymbolErrorCounter=0 PortXmitWait=0", "perfquery -R 2 2 0x10001"},
	} {
		start := func() simtest.Socket { return serve(t, "--demo="+c.scenario, "--allow-write").Socket }
		keepsLID := strings.HasPrefix(c.theirs, "ibportstate 11") && !strings.Contains(c.ours, "MEPI")
		sameSet(t, start, c.ours, c.theirs, keepsLID)
	}
}

func TestOnlyTheNamedFieldChangesOnIbsim(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	for _, port := range []string{"2 port=4", "2 port=0", "24"} {
		want := maps.Clone(queryRecord(t, sim.Socket, "smp get PortInfo "+port))
		want["HOQLife"] = "15"
		simtest.Output(t, sim.Madsh(t, strings.Fields("--allow-write smp set PortInfo "+port+" HOQLife=134ms")...))
		if got := queryRecord(t, sim.Socket, "smp get PortInfo "+port); !maps.Equal(got, want) {
			t.Errorf("%s is now\n%v, want\n%v", port, got, want)
		}
	}
}
