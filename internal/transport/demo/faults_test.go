package demo

import (
	"errors"
	"slices"
	"testing"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// burst sends NodeInfo requests along a route all at once, and returns the first so many messages that come back.
func burst(t *testing.T, f *Network, faults Faults, requests, replies int, route ...uint8) []umad.Message {
	t.Helper()
	f.SetFaults(faults)
	transport, _ := f.Attach("", 0)
	defer transport.Close()
	for i := range requests {
		m := compose(t, decode.ClassSMP, get, "NodeInfo", 0)
		m.SetRoute(route)
		m.SetTID(decode.TID(i))
		if err := transport.Send(umad.Message{Peer: decode.Address{LID: decode.PermissiveLID}, MAD: m, Timeout: 20 * time.Millisecond}); err != nil {
			t.Fatal(err)
		}
	}
	messages := make([]umad.Message, replies)
	for i := range messages {
		messages[i], _ = transport.Recv()
	}
	return messages
}

func countOf(messages []umad.Message, is func(umad.Message) bool) int {
	return len(slices.DeleteFunc(slices.Clone(messages), func(m umad.Message) bool { return !is(m) }))
}

func isTimeout(m umad.Message) bool { return errors.Is(m.Err, umad.ErrTimeout) }

func TestFaultsHappenAsOftenAsAsked(t *testing.T) {
	for name, c := range map[string]struct {
		faults Faults
		is     func(umad.Message) bool
	}{
		"loss":  {Faults{Loss: 0.3}, isTimeout},
		"busy":  {Faults{Busy: 0.3}, func(m umad.Message) bool { return m.MAD.Status() == decode.StatusBusy }},
		"short": {Faults{Short: 0.3}, func(m umad.Message) bool { return len(m.MAD) < 64+40 }},
		"wrong": {Faults{WrongAttribute: 0.3}, func(m umad.Message) bool { return m.MAD.AttrID() != 0x11 }},
	} {
		f := open(t, "")
		first, second := countOf(burst(t, f, c.faults, 2000, 2000, 1), c.is), countOf(burst(t, f, c.faults, 2000, 2000, 1), c.is)
		if first < 540 || first > 660 || second != first {
			t.Errorf("%s: %d of 2000, and %d with the same seed", name, first, second)
		}
	}
}

func TestLateRepeatedAndSilent(t *testing.T) {
	f := open(t, "")
	first := func(m umad.Message) bool { return m.MAD.TID() == 0 }
	if got := countOf(burst(t, f, Faults{Duplicate: 1}, 2, 4, 1), first); got != 2 {
		t.Errorf("%d copies", got)
	}
	started := time.Now()
	if late := burst(t, f, Faults{Late: 1}, 1, 1, 1)[0]; time.Since(started) < 20*time.Millisecond || late.Err != nil {
		t.Errorf("a late answer came after %s, with error %v", time.Since(started), late.Err)
	}
	if got := burst(t, f, Faults{Loss: 1, Silent: true, Only: first}, 2, 1, 1)[0]; first(got) {
		t.Errorf("a silent loss was reported: %v", got.Err)
	}
	if slices.IsSortedFunc(burst(t, f, Faults{Reorder: 0.5}, 200, 200, 1), func(a, b umad.Message) int { return int(a.MAD.TID()) - int(b.MAD.TID()) }) {
		t.Error("nothing was reordered")
	}
}

func TestSwitchesDropWhatTheyCannotQueue(t *testing.T) {
	for name, c := range map[string]struct {
		faults        Faults
		route         []uint8
		dropped, peak int
	}{
		"no limit":        {Faults{}, []uint8{1}, 0, 10},
		"to the switch":   {Faults{Queue: 4}, []uint8{1}, 6, 5},
		"past the switch": {Faults{Queue: 4}, []uint8{1, 4}, 0, 0},
		"in transit":      {Faults{TransitQueue: 3}, []uint8{1, 4}, 7, 0},
	} {
		f := open(t, "")
		c.faults.Delay = time.Hour
		burst(t, f, c.faults, 10, 0, c.route...)
		if stats, peak := f.Stats(), f.Node("switch").PeakSMPs(); stats.Overflows != c.dropped || stats.PeakInFlight != 10 || peak != c.peak {
			t.Errorf("%s: %+v, and a peak of %d at the switch", name, stats, peak)
		}
	}
}

// FuzzSend puts any bytes to any LID, and then reads all that they may have changed.
func FuzzSend(f *testing.F) {
	for _, attribute := range decode.Builtin().Attributes() {
		for _, method := range []decode.Method{get, set} {
			f.Add([]byte(attribute.NewMAD(method, 1)), uint8(2))
			f.Add([]byte(attribute.NewMAD(method, 0)), uint8(3))
		}
	}
	f.Fuzz(func(t *testing.T, mad []byte, lid uint8) {
		fabric := open(t, "")
		transport, _ := fabric.Attach("", 0)
		for _, m := range []decode.MAD{
			mad, compose(t, decode.ClassSMP, get, "MulticastForwardingTable", 0), compose(t, decode.ClassSA, getTable, "PathRecord", 0),
		} {
			if err := transport.Send(umad.Message{Peer: decode.Address{LID: decode.LID(lid)}, MAD: m, Timeout: time.Second}); err != nil || m.IsResponse() {
				continue
			}
			if reply, _ := transport.Recv(); reply.MAD.TID() != m.TID() || reply.Err == nil && reply.MAD.Method() != m.Method().Response() {
				t.Errorf("%x was answered with %x", m, reply.MAD)
			}
		}
	})
}
