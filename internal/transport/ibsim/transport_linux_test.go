package ibsim

import (
	"encoding/binary"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/test/simtest"
	"madsh/umad"
)

const (
	attrNodeInfo   = 0x11
	attrNodeRecord = 0x11
	attrLinkRecord = 0x20
)

func dial(tb testing.TB, name, host string) umad.Transport {
	tb.Helper()
	transport, err := DialHost(name, host)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { transport.Close() })
	return transport
}

func nodeInfoAt(lid decode.LID, tid decode.TID) umad.Message {
	mad := decode.NewMAD(decode.ClassSMP, decode.MethodGet, attrNodeInfo, 0)
	if lid == decode.PermissiveLID {
		mad.SetRoute(nil)
	}
	mad.SetTID(tid)
	return umad.Message{Peer: decode.Address{LID: lid}, MAD: mad, Timeout: time.Second}
}

// tableOf asks for all records, or if lid is not 0 for those whose first field is it.
func tableOf(sm decode.LID, attr decode.AttrID, lid decode.LID) umad.Message {
	mad := decode.NewMAD(decode.ClassSA, decode.MethodGetTable, attr, 0)
	if lid != 0 {
		mad.SetComponentMask(1)
		binary.BigEndian.PutUint16(mad.Data(), uint16(lid))
	}
	return umad.Message{Peer: decode.Address{LID: sm, QP: 1}, MAD: mad, Timeout: time.Second}
}

func send(tb testing.TB, transport umad.Transport, request umad.Message) {
	tb.Helper()
	if err := transport.Send(request); err != nil {
		tb.Fatal(err)
	}
}

func recv(tb testing.TB, transport umad.Transport) umad.Message {
	tb.Helper()
	reply, err := transport.Recv()
	if err != nil {
		tb.Fatal(err)
	}
	return reply
}

func ask(tb testing.TB, transport umad.Transport, request umad.Message) umad.Message {
	tb.Helper()
	send(tb, transport, request)
	return recv(tb, transport)
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want one with %q", err, words)
	}
}

func wantClients(t *testing.T, sim *simtest.Sim, want int) {
	t.Helper()
	if got, err := sim.Clients(); got != want || err != nil {
		t.Errorf("ibsim has %d clients (%v), want %d", got, err, want)
	}
}

func TestOnOpenSM(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host"})
	transport := dial(t, sim.Name, "host-a")

	port := transport.Port()
	if port.Name() != "ibsim0/1" || port.LID != 22 || port.SMLID != 3 || port.State != umad.PortActive || port.PhysicalState != "LinkUp" ||
		port.Rate != "40 Gb/sec (4X QDR)" || port.GID.String() != "fe80::2:c903:0:21" || port.PKeys[0] != decode.DefaultPKey {
		t.Errorf("port %+v", port)
	}
	if port := dial(t, sim.Name, "").Port(); port.Number != 0 || port.LID != 1 || port.GID.GUID() != 0x2c90200400000 {
		t.Errorf("a switch's port: %+v", port)
	}

	reply := ask(t, transport, nodeInfoAt(24, 7))
	if guid := binary.BigEndian.Uint64(reply.MAD.Data()[12:]); reply.Err != nil || reply.Peer.LID != 24 || uint32(reply.MAD.TID()) != 7 || guid != 0x2c90300000030 {
		t.Errorf("NodeInfo: %+v", reply)
	}
	reply = ask(t, transport, nodeInfoAt(99, 8))
	if !errors.Is(reply.Err, umad.ErrTimeout) || reply.Peer.LID != 99 || uint32(reply.MAD.TID()) != 8 {
		t.Errorf("no route: %+v", reply)
	}

	for _, table := range []struct {
		name  string
		attr  decode.AttrID
		lid   decode.LID
		bytes int
		cut   bool
	}{
		{"one node", attrNodeRecord, 24, 112, false},
		{"all nodes", attrNodeRecord, 0, 200, true},
		{"all links", attrLinkRecord, 0, 14 * 8, false},
	} {
		reply = ask(t, transport, tableOf(3, table.attr, table.lid))
		if len(reply.MAD.Data()) != table.bytes || errors.Is(reply.Err, umad.ErrIncomplete) != table.cut {
			t.Errorf("%s: %d bytes, error %v", table.name, len(reply.MAD.Data()), reply.Err)
		}
	}

	wantError(t, transport.Send(umad.Message{MAD: decode.NewMAD(decode.ClassCC, decode.MethodGet, 0x11, 0)}), "does not simulate class CC")
}

func TestSegmentedTable(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{Segments: true})
	reply := ask(t, dial(t, sim.Name, "host-b"), tableOf(1, attrNodeRecord, 0))
	if len(reply.MAD.Data()) != 7*112 || reply.Err != nil || !strings.Contains(string(reply.MAD), "host-c") {
		t.Errorf("%d bytes, error %v", len(reply.MAD.Data()), reply.Err)
	}
}

func TestRefusals(t *testing.T) {
	_, err := DialHost(simtest.UniqueName(), "")
	wantError(t, err, "no ibsim is running")
	_, err = DialHost(strings.Repeat("x", 200), "")
	wantError(t, err, "cannot be an ibsim socket name")
	_, err = DialHost("x", strings.Repeat("h", 32))
	wantError(t, err, "longer than the 31 bytes")

	sim := simtest.Start(t, simtest.Options{NoSM: true})
	_, err = DialHost(sim.Name, "host-z")
	wantError(t, err, `no node "host-z"`)
	wantClients(t, sim, 0)

	var last umad.Transport
	for range slots {
		last = dial(t, sim.Name, "host-a")
	}
	_, err = DialHost(sim.Name, "host-a")
	wantError(t, err, "no free slot")
	last.Close()
	wantClients(t, sim, slots-1)
	if _, err := last.Recv(); err == nil {
		t.Error("Recv works after Close")
	}
	if last.Send(nodeInfoAt(decode.PermissiveLID, 1)) == nil {
		t.Error("Send works after Close")
	}
	wantClients(t, sim, slots-1)
}

// ibsim exits if it reads a connect from a client that has left.
func TestStoppedSimulatorSurvivesOurGivingUp(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	sim.Simulator().Pause()
	usual := stallTimeout
	stallTimeout = 100 * time.Millisecond
	_, err := DialHost(sim.Name, "")
	stallTimeout = usual
	wantError(t, err, "has read nothing")
	sim.Simulator().Signal(syscall.SIGCONT)
	dial(t, sim.Name, "")
	wantClients(t, sim, 1)
}

func TestSimulatorVanishesAndReturns(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	transport := dial(t, sim.Name, "host-a")
	request := nodeInfoAt(decode.PermissiveLID, 1)
	for _, sendsWhileAway := range []int{2, 0} {
		sim.KillSimulator()
		for range sendsWhileAway {
			wantError(t, transport.Send(request), "has gone away")
		}
		if err := sim.StartSimulator(); err != nil {
			t.Fatal(err)
		}
		if reply := ask(t, transport, request); reply.Err != nil {
			t.Error(reply.Err)
		}
		wantClients(t, sim, 1)
	}

	// Port may be the first to notice.
	sim.KillSimulator()
	if err := sim.StartSimulator(); err != nil {
		t.Fatal(err)
	}
	if err := sim.Simulator().Await("a client", func() bool { transport.Port(); n, _ := sim.Clients(); return n == 1 }); err != nil {
		t.Fatal(err)
	}
	if reply := ask(t, transport, request); reply.Err != nil {
		t.Error(reply.Err)
	}
}

func TestSlotGivenAwayOnTheConsole(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	first := dial(t, sim.Name, "host-a")
	sim.Plant(t, "X 0")
	dial(t, sim.Name, "host-b")
	reply := ask(t, first, nodeInfoAt(decode.PermissiveLID, 1))
	if guid := binary.BigEndian.Uint64(reply.MAD.Data()[12:]); guid != 0x2c90300000020 {
		t.Errorf("the local node is %#x", guid)
	}
	wantClients(t, sim, 2)
}

// The caller reads nothing until it has sent everything, and half the requests
// are ones that ibsim drops in silence.
func TestBurstLosesNothing(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	transport := dial(t, sim.Name, "")
	silent := nodeInfoAt(decode.PermissiveLID, 0)
	silent.MAD[6] = 1 // the hop pointer
	const count = 1000
	for tid := range decode.TID(count) {
		send(t, transport, nodeInfoAt(decode.PermissiveLID, tid))
		send(t, transport, silent)
	}
	for tid := range uint32(count) {
		if got := uint32(recv(t, transport).MAD.TID()); got != tid {
			t.Fatalf("reply %d has TID %d", tid, got)
		}
	}
}

// A link whose pump never runs stands for a process that was suspended.
func TestSuspendedClientDoesNotStallOthers(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	l, err := newLink(sim.Name)
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	if _, err := l.attach(hello{}); err != nil {
		t.Fatal(err)
	}
	request := nodeInfoAt(decode.PermissiveLID, 1)
	var p packet
	p.fill(request.Peer, request.Peer, request.MAD)
	usual := stallTimeout
	stallTimeout = 100 * time.Millisecond
	for err == nil {
		err = l.send(&p)
	}
	stallTimeout = usual
	if reply := ask(t, dial(t, sim.Name, ""), request); reply.Err != nil {
		t.Error(reply.Err)
	}
}

func benchmarkWindow(b *testing.B, name string, window int) {
	transport := dial(b, name, "")
	request := nodeInfoAt(decode.PermissiveLID, 1)
	for range window {
		send(b, transport, request)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := transport.Recv(); err != nil || transport.Send(request) != nil {
			b.Fatal("the transport failed")
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "MADs/s")
}

func BenchmarkTransport(b *testing.B) {
	sim := simtest.Start(b, simtest.Options{NoSM: true})
	b.Run("window=1", func(b *testing.B) { benchmarkWindow(b, sim.Name, 1) })
	b.Run("window=32", func(b *testing.B) { benchmarkWindow(b, sim.Name, 32) })
	b.Run("dial", func(b *testing.B) {
		for b.Loop() {
			dial(b, sim.Name, "").Close()
		}
	})
}
