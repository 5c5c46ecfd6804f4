package sniff

import (
	"context"
	"errors"
	"time"

	"madsh/capture"
	"madsh/decode"
)

// Source is a kind of live source.
type Source int

// The kinds of source.
const (
	Kernel    Source = iota // this host's adapters
	Interface               // RoCE on an Ethernet interface
	Tap                     // the clients of a simulated fabric
	Demo                    // the demo's made-up application
)

// ChooseSource returns the source for a session's fabric ("", "demo", "sim" or "replay") and the flags that were given.
func ChooseSource(fabric string, hasInterface, hasTap, headersOnly bool) (Source, error) {
	switch {
	case hasTap && hasInterface:
		return 0, errors.New("-i and --tap are two sources: choose one")
	case headersOnly && (hasTap || hasInterface || fabric != ""):
		return 0, errors.New("--headers-only applies only to the kernel's MADs")
	case hasInterface:
		return Interface, nil
	case hasTap && fabric == "":
		return 0, errors.New("--tap stands between ibsim and its clients: start madsh with --sim")
	case hasTap:
		return Tap, nil
	case fabric == "":
		return Kernel, nil
	case fabric == "demo":
		return Demo, nil
	case fabric == "sim":
		return 0, errors.New("ibsim shows no client another's MADs: use `sniff --tap NAME`, " +
			"and run the programs to watch with IBSIM_SOCKNAME=NAME")
	}
	return 0, errors.New("a replayed capture has no traffic of its own: `decode FILE` shows it, " +
		"and `sniff --tap NAME` shows what clients ask of it")
}

// Server is a simulated fabric that is offered to clients.
type Server interface {
	Done() <-chan struct{}
	Close() error
}

// OpenTap returns a source of the MADs that a server observes. The source ends when the server does.
func OpenTap(
	options capture.LiveOptions, start func(observe func(decode.Packet)) (Server, error), notices ...string,
) (capture.LiveSource, error) {
	q := newQueue(options, notices...)
	server, err := start(q.add)
	if err != nil {
		return nil, err
	}
	q.stop = server.Close
	go func() {
		<-server.Done()
		_ = q.Close()
	}()
	return q, nil
}

// Host makes up one connection's packets for each round, with times from now on.
type Host interface {
	Traffic(round int) ([]decode.Packet, error)
	Close() error
}

// OpenDemo returns a source that plays a round of a host's traffic once a second. It takes over closing the host.
func OpenDemo(options capture.LiveOptions, host Host, notice string) (capture.LiveSource, error) {
	packets, err := host.Traffic(0)
	if err != nil {
		_ = host.Close()
		return nil, err
	}
	playing, stop := context.WithCancel(context.Background())
	q := newQueue(options, notice)
	q.stop = func() error {
		stop()
		return host.Close()
	}
	// The connection is set up at once, so that even the shortest sniff has it.
	began := packets[0].Time
	for len(packets) > 0 && packets[0].Time.Sub(began) < 10*time.Millisecond {
		q.add(packets[0])
		packets = packets[1:]
	}
	go func() {
		for round := 1; ; round++ {
			for _, p := range packets {
				if !sleepUntil(playing, p.Time) {
					return
				}
				q.add(p)
			}
			if !sleepUntil(playing, began.Add(time.Second)) {
				return
			}
			// If a Set has cut the host off, it is silent until another Set reconnects it.
			began = time.Now()
			packets, _ = host.Traffic(round)
		}
	}()
	return q, nil
}

// sleepUntil returns false if the context ends first.
func sleepUntil(ctx context.Context, when time.Time) bool {
	select {
	case <-time.After(time.Until(when)):
		return true
	case <-ctx.Done():
		return false
	}
}
