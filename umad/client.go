package umad

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"madsh/decode"
)

// What a zero in [Options] stands for.
const (
	defaultTimeout = time.Second
	defaultWindow  = 128
	// MLNX_OFED allows a port 128 SMPs in flight, and the subnet manager needs its share.
	defaultSMPWindow = 32
)

// Options are a client's rules. The zero value sends each request once, waits
// a second, and refuses writes.
type Options struct {
	// Timeout is the wait for one answer. An SA table gets five times as long.
	Timeout time.Duration
	// Retries is how many more times a read is sent when no answer comes.
	Retries int
	// Window is the most requests in flight. The client starts well below it,
	// grows while answers come and shrinks on a timeout.
	Window int
	// SMPWindow is the most SMPs among them, 32 by default. An SMP that has timed out or
	// was cancelled counts until the kernel has given it back.
	SMPWindow int
	// SMPQuota, if set, makes SMPWindow count the SMPs of other clients too. Give one to all the clients of a port.
	SMPQuota *SMPQuota
	// PerSecond, if not zero, spreads the sends: at most so many SMPs a second, and as many other MADs.
	PerSecond int

	// The keys for SMPs, SA requests and congestion control. Zero leaves the
	// key that a request has.
	MKey, SMKey, CCKey uint64
	// The same for counters, and for NVIDIA's classes 0x0a, 0x0b and 0x0c.
	PMKey, VSKey, AMKey, N2NKey uint64
	// PortKeys, if set, comes before those keys, which then serve the ports that it lacks.
	PortKeys PortKeys
	// SMPGuard, if set, has a say in each send of an SMP, except a read that keeps its own key or TID.
	SMPGuard SMPGuard
	// AllowStandIns lets a request carry a [decode.StandIn] as a key. It is for
	// a transport that replays a capture: a fabric would take it for a real key.
	AllowStandIns bool
	// PKeyIndex chooses the partition of MADs other than SMPs. If it is nil,
	// the client finds the default partition in the port's table.
	PKeyIndex *uint16

	// AllowWrite permits every request that could change the fabric.
	AllowWrite bool
	// Confirm, if set, is asked about each change that AllowWrite does not permit.
	Confirm func(ctx context.Context, change string) bool
	// Recheck, if set, is called once Confirm has said yes, which may have taken long. Its error stops the change.
	Recheck func(ctx context.Context) error

	// WrongSAKey, if set, is called once for each SMKey that proves wrong, since
	// a caller that can do without the SA may pass over [ErrSAKeyWrong].
	WrongSAKey func()
	// SASilent, if set, is called when an optional request first has to do without the SA, and when the SA is back.
	SASilent func(sm decode.LID, silent bool)
	// Waiting, if set, is called a few times a second while a request has waited for over a second.
	// Neither it nor SASilent may use the client.
	Waiting func(Wait)

	// Observe, if set, sees every MAD sent and received. It is called from many
	// goroutines, and must not keep the packet's bytes.
	Observe func(decode.Packet)
}

// Client puts requests on a transport and matches the answers to them. It is
// safe for concurrent use, which is how many requests come to be in flight.
type Client struct {
	transport          Transport
	options            atomic.Pointer[Options]
	window             window
	smpPacer, gmpPacer pacer
	ownQuota           SMPQuota // used if the options have none
	lastTID            atomic.Uint32
	// wrongSAKey is the last key that the SA was found to refuse.
	wrongSAKey atomic.Uint64
	sa         saHealth
	waits      waits
	gids       gidCache

	mu        sync.Mutex
	waiting   map[uint32]*attempt // by the TID's low bits, which transports leave alone; nil once stopped
	abandoned []*abandonedSMP
	// receivers has a nil for a request that is still claimed, and no longer answered.
	receivers map[claim]func(Message)

	stopped chan struct{}
	err     error // why the transport stopped; set before stopped is closed
}

// NewClient takes over a transport, which [Client.Close] closes.
func NewClient(transport Transport, options Options) *Client {
	c := &Client{
		transport: transport, waiting: map[uint32]*attempt{}, receivers: map[claim]func(Message){},
		stopped: make(chan struct{}),
	}
	// A simulator's slot can still be sent the late answers of its last user.
	c.lastTID.Store(rand.Uint32() >> 1)
	c.SetOptions(options)
	go c.receive()
	return c
}

// SetOptions replaces the client's rules for the requests that follow.
func (c *Client) SetOptions(options Options) {
	if options.Timeout <= 0 {
		options.Timeout = defaultTimeout
	}
	if options.Window <= 0 {
		options.Window = defaultWindow
	}
	if options.SMPWindow <= 0 {
		options.SMPWindow = defaultSMPWindow
	}
	c.options.Store(&options)
	c.window.setLimit(options.Window)
}

// Options returns the client's rules, with the defaults filled in.
func (c *Client) Options() Options { return *c.options.Load() }

// Transport returns what the client was made with. Only the client may send on it or receive from it.
func (c *Client) Transport() Transport { return c.transport }

// Port describes the local port.
func (c *Client) Port() Port { return c.transport.Port() }

// Err returns why the transport stopped, or nil while it works.
func (c *Client) Err() error {
	select {
	case <-c.stopped:
		return c.err
	default:
		return nil
	}
}

// Close closes the transport, which fails the requests in flight.
func (c *Client) Close() error {
	err := c.transport.Close()
	<-c.stopped
	return err
}

func (c *Client) receive() {
	for {
		m, err := c.transport.Recv()
		if err != nil {
			c.stop(fmt.Errorf("the local port stopped working: %w", err))
			return
		}
		switch {
		case errors.Is(m.Err, ErrTimeout):
			c.deliver(m)
		case len(m.MAD) < decode.HeaderSize:
			// Too short to say what it answers.
		case m.MAD.IsResponse():
			// The transport's own bits go, so that the answer has its request's TID.
			m.MAD.SetTID(decode.TID(uint32(m.MAD.TID())))
			c.observe(m, decode.Received)
			c.deliver(m)
		default:
			c.observe(m, decode.Received)
			c.answer(m)
		}
	}
}

// stop fails the attempts that wait, and all later ones.
func (c *Client) stop(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	close(c.stopped)
	for _, a := range c.waiting {
		a.answer = Message{Err: err}
		a.ended <- struct{}{}
	}
	c.waiting = nil
	for len(c.abandoned) > 0 {
		c.releaseAbandoned(func(*abandonedSMP) bool { return true })
	}
}

// deliver hands a message to the attempt that waits for it. A late or repeated
// one finds none.
func (c *Client) deliver(m Message) {
	tid := uint32(m.MAD.TID())
	c.mu.Lock()
	defer c.mu.Unlock()
	isSMP := m.MAD.Class().IsSMP()
	wasAbandoned := isSMP && c.releaseAbandoned(func(smp *abandonedSMP) bool { return smp.tid == tid })
	a := c.waiting[tid]
	if a == nil {
		return
	}
	if isSMP && !wasAbandoned {
		a.returned = true
	}
	if fault := mismatch(a.request, m); fault != "" {
		a.ignored = fault
		return
	}
	delete(c.waiting, tid)
	a.answer = m
	a.arrived = time.Now()
	a.ended <- struct{}{}
}

func (c *Client) send(m Message) error {
	// Observed first, or the answer could be seen before its request.
	c.observe(m, decode.Sent)
	return c.transport.Send(m)
}

func (c *Client) observe(m Message, direction decode.Direction) {
	if observe := c.options.Load().Observe; observe != nil {
		observe(m.Packet(c.Port(), direction))
	}
}

// Packet returns the message as a capture at the local port would show it now. The two share their bytes.
func (m Message) Packet(port Port, direction decode.Direction) decode.Packet {
	local := decode.Address{LID: port.LID, QP: 1}
	if m.MAD.Class().IsSMP() {
		local.QP = 0
	}
	if m.MAD.Class() == decode.ClassDirectedSMP {
		local.LID = decode.PermissiveLID
		m.Peer.LID = decode.PermissiveLID
	}
	if !m.Peer.GID.IsZero() {
		local.GID = port.GID
	}
	p := decode.Packet{
		Time: time.Now(), Src: local, Dst: m.Peer, SL: m.SL, Direction: direction,
		PKey: decode.DefaultPKey, QKey: m.QKey, Port: port.Name(), MAD: m.MAD,
	}
	if local.QP != 0 && int(m.PKeyIndex) < len(port.PKeys) {
		p.PKey = port.PKeys[m.PKeyIndex]
	}
	if direction == decode.Received {
		p.Src, p.Dst = p.Dst, p.Src
		if local.QP != 0 {
			p.QKey = decode.ManagementQKey
		}
	}
	return p
}
