package events_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/events"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// rig watches a demo fabric on synctest's clock.
type rig struct {
	*testing.T
	*demo.Network
	seen   chan string
	status chan events.Status
}

func newRig(t *testing.T) *rig {
	network, err := demo.Open("fat-tree")
	if err != nil {
		t.Fatal(err)
	}
	return &rig{t, network, make(chan string, 1000), make(chan events.Status, 1000)}
}

func (r *rig) client(options umad.Options) *umad.Client {
	transport, err := r.Attach("node-02", 1)
	if err != nil {
		r.Fatal(err)
	}
	client := umad.NewClient(transport, options)
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) options(interval time.Duration) events.Options {
	return events.Options{
		Interval: interval, Names: names.New(nil), Status: func(s events.Status) { r.status <- s },
		Changed: func(changes []model.Change) error {
			for _, c := range changes {
				if !c.Setup {
					r.seen <- fmt.Sprintf("%s %s/%d", c.Kind, c.Port.Node.Description, c.Port.Number)
				}
			}
			return nil
		},
	}
}

func (r *rig) watch(options umad.Options, interval time.Duration) events.Status {
	client := r.client(options)
	ended := make(chan error)
	go func() { ended <- events.Watch(r.Context(), client, r.options(interval)) }()
	r.Cleanup(func() {
		if err := <-ended; err != nil {
			r.Error(err)
		}
	})
	return <-r.status
}

func (r *rig) expect(within time.Duration, change string) {
	r.Helper()
	for timeout := time.After(within); ; {
		select {
		case got := <-r.seen:
			if got == change {
				return
			}
		case <-timeout:
			r.Fatalf("no %q within %v", change, within)
		}
	}
}

func TestTrapsShowChangesWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		if status := r.watch(umad.Options{AllowWrite: true}, time.Hour); status.Err != nil {
			t.Fatal(status.Err)
		}
		// The route to leaf-4 is by the first of these.
		r.Node("spine-1").Port(4).SetUnplugged(true)
		r.expect(time.Second, "link-lost spine-1/4")
		r.Node("spine-2").Port(4).SetUnplugged(true)
		r.expect(time.Second, "node-lost node-11/1")
		r.Node("spine-2").Port(4).SetUnplugged(false)
		r.expect(time.Second, "node-new node-11/1")
	})
}

func TestSweepsMakeUpForMissingTraps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		status := r.watch(umad.Options{AllowWrite: true}, time.Second)
		r.Node("node-05").SetDead(true)
		r.expect(status.Pause+time.Second, "silent leaf-2/2")
	})
}

func TestPollingWritesNothingAndKeepsToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		sent := make(chan bool, 100_000)
		status := r.watch(umad.Options{Observe: func(p decode.Packet) {
			if p.Direction == decode.Sent && umad.IsWrite(p.MAD) {
				t.Errorf("sent %v", p.MAD)
			} else if p.Direction == decode.Sent {
				sent <- true
			}
		}}, time.Millisecond)
		if !errors.Is(status.Err, umad.ErrWriteRefused) {
			t.Errorf("the reason for polling is %v", status.Err)
		}
		r.Node("leaf-3").Port(1).SetUnplugged(true)
		r.expect(time.Second, "link-lost leaf-3/1")
		before := len(sent)
		time.Sleep(4 * time.Second)
		if count := len(sent) - before; count > 4*500+status.SMPs {
			t.Errorf("sent %d MADs in 4 s", count)
		}
	})
}

func TestAFailedOutputUnsubscribes(t *testing.T) {
	r := newRig(t)
	client := r.client(umad.Options{AllowWrite: true})
	subscriptions := func() int {
		a := decode.MustAttribute(decode.ClassSA, "InformInfoRecord")
		resp, err := client.Do(context.Background(), umad.Request{MAD: a.NewMAD(decode.MethodGetTable, 0)})
		if err != nil {
			t.Fatal(err)
		}
		return a.Records(resp.MAD).Len()
	}
	full := errors.New("the disk is full")
	var during int
	options := r.options(time.Hour)
	options.Changed = func([]model.Change) error {
		during = subscriptions()
		return full
	}
	err := events.Watch(t.Context(), client, options)
	if after := subscriptions(); !errors.Is(err, full) || during == 0 || after != 0 {
		t.Errorf("error %v, with %d subscriptions and then %d", err, during, after)
	}
}
