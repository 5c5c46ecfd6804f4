package ibsim_test

import (
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"madsh/fixtures"
	"madsh/internal/test/simtest"
	server "madsh/internal/transport/ibsim"
	"madsh/umad"
	"madsh/umad/fabric"
	"madsh/umad/ibsim"
)

func serve() (socket string, stop func()) {
	socket = simtest.UniqueName()
	attach := func(string) (umad.Transport, error) { return fixtures.Transport(fixtures.TwoPorts, fixtures.Faults{}) }
	s, err := server.Serve(socket, server.Fabric{Attach: attach, Refuse: server.RefuseWrites(false)}, server.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return socket, func() { s.Close() }
}

func TestNoSimulator(t *testing.T) {
	name := simtest.UniqueName()
	if transport, err := ibsim.Dial(name, ""); transport != nil || err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v, %v", transport, err)
	}
}

func TestSweepOfIbsim(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	transport, err := ibsim.Dial(sim.Name, "host-c")
	if err != nil {
		t.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{Timeout: 10 * time.Second})
	defer client.Close()
	found, readings, err := fabric.Sweep(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	p := found.Local
	got := fmt.Sprintln(len(found.Nodes), found.Problems, p, p.LID, p.State, p.Lanes, p.Speed, p.Gbps, p.Peer)
	if want := "6 [] host-c port 1 25 Active 1 SDR 2.5 switch-2 port 2\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if len(readings) < 2*8+5 {
		t.Errorf("only %d ports were read", len(readings))
	}
	for _, r := range readings {
		if _, err := r.Counter("PortXmitData"); err != nil {
			t.Errorf("%s: %v", r.Port, err)
		}
	}
}
