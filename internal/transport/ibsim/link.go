package ibsim

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// stallTimeout is how long a simulator may leave its sockets unread. It reads them between any two MADs, so only a
// stopped or hung one takes this long.
var stallTimeout = 3 * time.Second

// maxUnread stays below the 168 unread replies at which ibsim spins, and stalls
// all its clients.
const maxUnread = 160

// link is a client's pair of sockets, and the slot that it holds in a simulator.
type link struct {
	name      string
	id        int32
	ctl, data *socket

	ctlMu    sync.Mutex // guards the control socket and the two fields below
	slot     int
	attached bool

	sendMu sync.Mutex
	// unread is packets sent minus packets read. Some requests never come back,
	// so it is an upper bound, reset whenever both queues are found empty.
	unread  atomic.Int32
	drained chan struct{}
}

var linksMade atomic.Int32

// newLink binds a client's sockets. The first link of a process has its pid for
// an id, as ibsim's console expects; later ones count in the bits above any pid.
func newLink(name string) (*link, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	const pidBits, tries = 22, 512
	l := &link{name: name, drained: make(chan struct{}, 1)}
	var err error
	for range tries {
		l.id = int32(os.Getpid()) | (linksMade.Add(1)-1)&(tries-1)<<pidBits
		if err = l.bind(); err == nil {
			return l, nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return nil, fmt.Errorf("cannot make a socket for ibsim: %w", err)
}

func (l *link) bind() (err error) {
	if l.ctl, err = bindSocket(clientControlName(l.name, l.id)); err != nil {
		return err
	}
	if l.data, err = bindSocket(clientDataName(l.name, l.id)); err != nil {
		l.ctl.close()
	}
	return err
}

// errRefused is the only error that the protocol has. It carries no reason.
var errRefused = errors.New("ibsim refused")

// probe connects the control socket to the simulator, and checks that it is reading. ibsim exits if it reads a
// connect request from a client that has given up, so probe sends a single byte, which ibsim ignores.
func (l *link) probe() error {
	if err := l.ctl.connect(serverControlName(l.name)); err != nil {
		return fmt.Errorf("no ibsim is running on socket %q: start one with `ibsim -s TOPOLOGY` and let it load, "+
			"or name its socket with --sim=NAME or IBSIM_SOCKNAME", l.name)
	}
	if l.ctl.send([]byte{0}, stallTimeout) != nil || l.ctl.awaitRead(stallTimeout) != nil {
		return l.errStalled()
	}
	return nil
}

func (l *link) errStalled() error {
	return fmt.Errorf("ibsim on socket %q has read nothing for %v: it is stopped, or waits for a stopped client, "+
		"or was run without -s and waits for Start on its console", l.name, stallTimeout)
}

func (l *link) errGone() error {
	return fmt.Errorf("ibsim on socket %q has gone away: start it again and repeat the command", l.name)
}

// attach takes a slot, and returns the simulator's reply.
func (l *link) attach(h hello) (hello, error) {
	l.ctlMu.Lock()
	defer l.ctlMu.Unlock()
	l.attached = false
	if err := l.probe(); err != nil {
		return hello{}, err
	}
	reply, err := l.connect(h)
	if !errors.Is(err, errRefused) {
		return reply, err
	}
	// A refusal gives no reason. If the default node is accepted, the host name was the problem.
	if h.host != "" {
		if _, err := l.connect(hello{}); err == nil {
			l.detach()
			if h.isSM != 0 {
				return hello{}, fmt.Errorf("ibsim on socket %q has no node %q, or has an SM there already",
					l.name, h.host)
			}
			return hello{}, fmt.Errorf("ibsim on socket %q has no node %q (SIM_HOST): "+
				"give a node's quoted name or description from the topology file", l.name, h.host)
		}
	}
	return hello{}, fmt.Errorf("ibsim on socket %q has no free slot: it takes %d clients, "+
		"and a killed one keeps its slot; on its console, Attached lists them and X NUMBER frees one", l.name, slots)
}

func (l *link) connect(h hello) (hello, error) {
	// ibsim exits if it finds the data socket still tied to an earlier slot.
	l.data.disconnect()
	h.id = l.id
	c := newControl(opConnect)
	c.setHello(h)
	if err := l.exchange(c); err != nil {
		return hello{}, err
	}
	reply := c.hello()
	l.slot = int(reply.id)
	l.attached = true
	l.unread.Store(0)
	if l.data.connect(serverDataName(l.name, l.slot)) != nil {
		l.detach()
		return hello{}, l.errGone()
	}
	return reply, nil
}

// ask replaces each control message with its reply.
func (l *link) ask(requests ...*control) error {
	l.ctlMu.Lock()
	defer l.ctlMu.Unlock()
	if !l.attached {
		return l.errGone()
	}
	for _, c := range requests {
		c.setSlot(l.slot)
	}
	return l.exchange(requests...)
}

func (l *link) exchange(requests ...*control) error {
	for _, c := range requests {
		if err := l.ctl.send(c[:], stallTimeout); err != nil {
			return l.explain(err)
		}
	}
	for _, c := range requests {
		// Skip late replies to an exchange that timed out.
		asked := c.operation()
		for answered := false; !answered; {
			n, err := l.ctl.receive(c[:], stallTimeout)
			if err != nil {
				return l.explain(err)
			}
			if n == len(c) && c.operation() == opError {
				return errRefused
			}
			answered = n == len(c) && c.operation() == asked
		}
	}
	return nil
}

func (l *link) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) && isBound(serverControlName(l.name)) {
		return l.errStalled()
	}
	return l.errGone()
}

// detach gives the slot back. It need not wait: the simulator reads the request
// before any later client's connect.
func (l *link) detach() {
	if l.attached {
		l.attached = false
		c := newControl(opDisconnect)
		c.setSlot(l.slot)
		_ = l.ctl.send(c[:], stallTimeout)
	}
}

// close waits for the disconnect to be answered, because ibsim complains on its
// console if it cannot answer.
func (l *link) close() {
	l.ctlMu.Lock()
	defer l.ctlMu.Unlock()
	if l.attached {
		l.detach()
		_, _ = l.ctl.receive(new(control)[:], 250*time.Millisecond)
	}
	l.ctl.close()
	l.data.close()
}

// receiveLoop passes each packet that arrives to handle, until the link is closed.
func (l *link) receiveLoop(handle func(*packet)) {
	l.data.receiveLoop(func(p *packet) {
		if l.unread.Add(-1) < 0 {
			l.unread.Add(1)
		}
		handle(p)
	}, func() {
		select {
		case l.drained <- struct{}{}:
		default:
		}
	})
}

// send holds a packet back while its reply could overflow the simulator's queue.
func (l *link) send(p *packet) error {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	if l.unread.Load() >= maxUnread {
		for deadline := time.Now().Add(stallTimeout); !l.data.isIdle(); {
			if time.Now().After(deadline) {
				return os.ErrDeadlineExceeded
			}
			select {
			case <-l.drained:
			case <-time.After(time.Millisecond):
			}
		}
		l.unread.Store(0)
	}
	l.unread.Add(1)
	return l.data.send(p[:], stallTimeout)
}

// isReachable reports whether the link still leads to the simulator that gave it its slot. It finds out by sending
// a single byte, which the simulator ignores.
func (l *link) isReachable() bool {
	l.ctlMu.Lock()
	defer l.ctlMu.Unlock()
	if !l.attached {
		return false
	}
	err := l.ctl.send([]byte{0}, 0)
	l.attached = err == nil || errors.Is(err, os.ErrDeadlineExceeded)
	return l.attached
}
