package ibsim

import (
	"cmp"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// kernelTimeout is how long to wait before telling a libibumad program that its request got no answer. Such a
// program relies on the kernel to report that, and may otherwise wait for ever.
const kernelTimeout = time.Second

// client is a program attached to a [Server].
type client struct {
	name   string
	socket *socket
	server *Server
	fabric attachment
	// node is where it is attached. Packets may come before that is known.
	node atomic.Pointer[string]
	// isMadsh marks a client that keeps its own timeouts.
	isMadsh bool
	// gone stops late replies from reaching the slot's next owner.
	gone atomic.Bool

	delayed *delayLine
	diceMu  sync.Mutex
	dice    *rand.Rand
}

func (c *client) nodeName() string {
	if name := c.node.Load(); name != nil {
		return *name
	}
	return ""
}

func (c *client) close() {
	c.gone.Store(true)
	if c.fabric != nil {
		c.fabric.close()
	}
	if c.delayed != nil {
		c.delayed.close()
	}
}

// deliver passes on a packet from the fabric, with the delay and loss that the options ask for.
func (c *client) deliver(p *packet) {
	hold := c.server.options.HoldFailures
	switch {
	case p.failed() && hold > 0:
		c.failAfter(hold, *p)
	case !p.failed() && !p.mad().IsResponse():
		c.write(p)
	case !p.failed() && c.loses():
		if !c.isMadsh && p.mad().RMPP().Segment <= 1 {
			c.failAfter(cmp.Or(hold, kernelTimeout), *p)
		}
	case c.delayed != nil:
		c.delayed.add(p)
	default:
		c.write(p)
	}
}

func (c *client) loses() bool {
	c.diceMu.Lock()
	defer c.diceMu.Unlock()
	return c.dice.Float64() < c.server.options.Loss
}

func (c *client) failAfter(wait time.Duration, p packet) {
	p.setFailed()
	time.AfterFunc(wait, func() { c.write(&p) })
}

func (c *client) write(p *packet) {
	if c.gone.Load() {
		return
	}
	if c.server.options.Observe != nil {
		c.server.observer.received(p, c.nodeName())
	}
	// The error is ignored: a dead client's slot is freed later, and a stopped client loses the packet.
	_ = c.socket.send(p[:], stallTimeout)
}
