package ibsim

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/test/simtest"
	"madsh/umad"
)

type recording struct {
	mu      sync.Mutex
	packets []decode.Packet
}

func (r *recording) add(p decode.Packet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packets = append(r.packets, p)
}

// take returns the packets of a class, and forgets all.
func (r *recording) take(class decode.Class) []decode.Packet {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := slices.DeleteFunc(r.packets, func(p decode.Packet) bool { return p.MAD.Class() != class })
	r.packets = nil
	return taken
}

func tapOn(tb testing.TB, sim *simtest.Sim, options Options) (simtest.Socket, *Server) {
	tb.Helper()
	socket := sim.Named(simtest.UniqueName())
	server, err := Tap(socket.Name, sim.Name, options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { server.Close() })
	return socket, server
}

func TestTapShowsEachMADOnce(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	var seen recording
	tap, server := tapOn(t, sim, Options{Observe: seen.add})
	if err := sim.StartSM(tap.At("sm-host")); err != nil {
		t.Fatal(err)
	}
	if n := len(seen.take(decode.ClassDirectedSMP)); n < 200 {
		t.Errorf("OpenSM brought the subnet up with %d SMPs", n)
	}

	// With OpenSM tapped, a query shows the same whether or not its sender is.
	for name, socket := range map[string]simtest.Socket{"tapped": tap, "direct": sim.Socket} {
		if out := simtest.Output(t, socket.At("host-a").Diag("saquery", "-t", "60000", "--src-to-dst", "22:24")); !strings.Contains(out, "fe80::2:c903:0:31") {
			t.Errorf("%s: saquery printed\n%s", name, out)
		}
		paths := slices.DeleteFunc(seen.take(decode.ClassSA), func(p decode.Packet) bool { return p.MAD.AttrID() != 0x35 })
		if len(paths) != 2 {
			t.Fatalf("%s: %d PathRecord MADs, want 2", name, len(paths))
		}
		request, reply := paths[0], paths[1]
		if request.Src.LID != 22 || request.Dst.LID != 3 || reply.Src != request.Dst || reply.Dst != request.Src || reply.MAD.TID() != request.MAD.TID() {
			t.Errorf("%s: request %v to %v, %v; reply %v to %v, %v", name, request.Src, request.Dst, request.MAD.TID(), reply.Src, reply.Dst, reply.MAD.TID())
		}
		if rmpp := reply.MAD.RMPP(); rmpp.Version != 1 || !rmpp.First || !rmpp.Last || rmpp.Length != 20+64 {
			t.Errorf("%s: the one record's RMPP header is %+v", name, rmpp)
		}
	}

	transport := dial(t, tap.Name, "host-b")
	ask(t, transport, nodeInfoAt(99, 1))
	if smps := seen.take(decode.ClassSMP); len(smps) != 1 || smps[0].Src.LID != 24 {
		t.Errorf("an unroutable request shows as %+v", smps)
	}
	ask(t, transport, tableOf(3, attrNodeRecord, 0))
	if rmpp := seen.take(decode.ClassSA)[1].MAD.RMPP(); !rmpp.Active || rmpp.Version != 0 {
		t.Errorf("a cut table's RMPP header is %+v", rmpp)
	}

	server.Close()
	wantClients(t, sim, 0)
}

func TestTapSaysWhereARouteStarts(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	var seen recording
	tap, _ := tapOn(t, sim, Options{Observe: seen.add})
	for _, step := range [][2]string{{"host-a", ""}, {"host-b", "H-0002c90300000030"}, {"host-a", ""}} {
		host, node := step[0], step[1]
		ask(t, dial(t, tap.Name, host), nodeInfoAt(decode.PermissiveLID, 1))
		if smps := seen.take(decode.ClassDirectedSMP); len(smps) != 2 || smps[0].Port != node || smps[1].Port != node {
			t.Errorf("%s: %+v", host, smps)
		}
	}
}

func TestTapKeepsATrapRepressWithItsTrap(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	var seen recording
	tap, _ := tapOn(t, sim, Options{Observe: seen.add})
	dial(t, tap.Name, "host-a") // so that the next slot is not 0
	sm, repress := dial(t, tap.Name, "sm-host"), nodeInfoAt(1, 7)
	repress.MAD.SetMethod(decode.MethodTrapRepress)
	send(t, sm, repress)
	var shown []decode.Packet
	if err := sim.Simulator().Await("the TrapRepress", func() bool { shown = seen.take(decode.ClassSMP); return len(shown) > 0 }); err != nil {
		t.Fatal(err)
	}
	if tid := shown[0].MAD.TID(); tid != 7 {
		t.Errorf("its TID is %v", tid)
	}
}

func TestTapFreesAKilledClientsSlot(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	tap, _ := tapOn(t, sim, Options{})
	for range 2 * slots {
		l, err := newLink(tap.Name)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := l.attach(hello{}); err != nil {
			t.Fatal(err)
		}
		l.ctl.close()
		l.data.close()
	}
	if err := sim.Simulator().Await("free slots", func() bool { n, _ := sim.Clients(); return n == 0 }); err != nil {
		t.Error(err)
	}
}

func TestTapRefusals(t *testing.T) {
	_, err := Tap(simtest.UniqueName(), simtest.UniqueName(), Options{})
	wantError(t, err, "no ibsim is running")

	sim := simtest.Start(t, simtest.Options{NoSM: true})
	_, err = Tap(sim.Name, sim.Name, Options{})
	wantError(t, err, "a socket name of its own")
	tap, server := tapOn(t, sim, Options{})
	_, err = Tap(tap.Name, sim.Name, Options{})
	wantError(t, err, "is taken")
	_, err = DialHost(tap.Name, "host-z")
	wantError(t, err, `no node "host-z"`)

	sim.KillSimulator()
	<-server.Done()
	wantError(t, server.Close(), "has gone away")
}

// Load can only make a reply later, so only the order and the least time are checked.
func TestTapDelaysAndHolds(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	const delay, hold = 20 * time.Millisecond, 60 * time.Millisecond
	tap, _ := tapOn(t, sim, Options{Delay: delay, HoldFailures: hold})
	transport := dial(t, tap.Name, "host-a")

	start := time.Now()
	for tid := range decode.TID(100) {
		send(t, transport, nodeInfoAt(decode.PermissiveLID, tid))
	}
	for tid := range uint32(100) {
		if got := uint32(recv(t, transport).MAD.TID()); got != tid || time.Since(start) < delay {
			t.Fatalf("reply %d has TID %d, after %v", tid, got, time.Since(start))
		}
	}
	start = time.Now()
	if reply := ask(t, transport, nodeInfoAt(99, 1)); !errors.Is(reply.Err, umad.ErrTimeout) || time.Since(start) < hold {
		t.Errorf("error %v after %v", reply.Err, time.Since(start))
	}
}

func TestTapLosesReplies(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	tap, _ := tapOn(t, sim, Options{Loss: 0.1})
	transport := dial(t, tap.Name, "host-a")
	const count = 1000
	for tid := range decode.TID(count) {
		send(t, transport, nodeInfoAt(decode.PermissiveLID, tid))
	}
	send(t, transport, nodeInfoAt(99, count)) // A failure is never lost, and so marks the end.
	answered := 0
	for recv(t, transport).Err == nil {
		answered++
	}
	if answered < 860 || answered > 940 {
		t.Errorf("%d of %d were answered", answered, count)
	}

	// ibnetdiscover waits for ever unless it is told of each loss.
	tap, _ = tapOn(t, sim, Options{Loss: 1, HoldFailures: time.Millisecond})
	if _, stderr, _ := simtest.Run(t, tap.Diag("ibnetdiscover")); !strings.Contains(stderr, "Failed to resolve self") {
		t.Errorf("ibnetdiscover said: %s", stderr)
	}
}

// With the delay, ns/op times the window is the round trip.
func BenchmarkTap(b *testing.B) {
	sim := simtest.Start(b, simtest.Options{NoSM: true})
	direct, _ := tapOn(b, sim, Options{})
	delayed, _ := tapOn(b, sim, Options{Delay: time.Millisecond})
	b.Run("window=32", func(b *testing.B) { benchmarkWindow(b, direct.Name, 32) })
	b.Run("delay=1ms/window=1", func(b *testing.B) { benchmarkWindow(b, delayed.Name, 1) })
	b.Run("delay=1ms/window=32", func(b *testing.B) { benchmarkWindow(b, delayed.Name, 32) })
}
