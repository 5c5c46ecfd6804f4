package ping

import (
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPinger(t *testing.T, f *demo.Network, lid decode.LID) *Pinger {
	client := umad.NewClient(must(f.Attach("", 0)), umad.Options{Retries: 3})
	t.Cleanup(func() { _ = client.Close() })
	return &Pinger{Client: client, Dest: query.Dest{LID: lid}}
}

func TestALostPingIsCountedAndNotRetried(t *testing.T) {
	f := must(demo.Open(""))
	sent := 0
	f.SetFaults(demo.Faults{Loss: 1, Only: func(umad.Message) bool {
		sent++
		return sent == 2
	}})
	p := newPinger(t, f, 24)
	for i, want := range []string{"", "lost", "", ""} {
		if reply := must(p.Ping(t.Context())); reply.Failure.Kind != want || reply.Sequence != i+1 {
			t.Errorf("ping %d: %+v", i+1, reply)
		}
	}
	if sent != 4 || p.LossPercent() != 25 || p.Min > p.Mean() || p.Mean() > p.Max || p.Err() == nil {
		t.Errorf("%d MADs were sent, and the totals are %+v", sent, p)
	}
}

func TestSilenceIsExplained(t *testing.T) {
	isPing := func(m umad.Message) bool { return m.MAD.Class() == decode.ClassPing }
	for _, c := range []struct {
		lid         decode.LID
		lose        func(umad.Message) bool
		kind, cause string
	}{
		{24, isPing, "not_served", "nobody serves ping"},
		{2, isPing, "not_served", "a switch does not serve"},
		{24, func(m umad.Message) bool { return !m.MAD.Class().IsSMP() }, "blocked", "only SMPs"},
		{24, func(m umad.Message) bool { return m.Peer.LID == 24 }, "no_route", "not even an SMP"},
		{999, isPing, "no_route", "no such LID"},
	} {
		f := must(demo.Open(""))
		f.SetFaults(demo.Faults{Loss: 1, Only: c.lose})
		got := must(newPinger(t, f, c.lid).Ping(t.Context())).Failure
		if got.Kind != c.kind || !strings.Contains(got.Cause, c.cause) {
			t.Errorf("LID %d: got %+v, want %s: %s", c.lid, got, c.kind, c.cause)
		}
	}
}

func TestTheServerAnswersWithItsName(t *testing.T) {
	f := must(demo.Open(""))
	client := umad.NewClient(must(f.Attach("sm-host", 0)), umad.Options{})
	senders := make(chan decode.LID, 1)
	var server Server
	if err := server.Listen(client, "ours.(none)", func(from decode.LID) { senders <- from }); err != nil {
		t.Fatal(err)
	}
	p := newPinger(t, f, client.Port().LID)
	if reply := must(p.Ping(t.Context())); reply.Host != "ours" || <-senders != p.Client.Port().LID {
		t.Errorf("the reply is %+v", reply)
	}
	if err := server.Stop(); err != nil || client.Err() == nil {
		t.Errorf("the port is still open after Stop: %v", err)
	}
}
