package ibsim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"madsh/decode"
)

// Options say how a [Server] treats its clients.
type Options struct {
	// Delay is added to each reply. The delays of several replies overlap, as on a long cable.
	Delay time.Duration
	// Loss is the share of replies that are dropped, from 0 to 1, and Seed picks them.
	Loss float64
	Seed uint64
	// HoldFailures is how long a request that cannot be delivered takes to
	// fail. ibsim fails it at once, where a fabric makes the sender wait.
	HoldFailures time.Duration
	// Observe is called with each MAD once, in order. It must not block, and may keep the bytes.
	Observe func(decode.Packet)
	// Notify is called, from any goroutine, with problems that the protocol cannot report to a client.
	Notify func(string)
}

// Server offers ibsim's sockets to ibsim's clients.
type Server struct {
	name     string
	backend  backend
	options  Options
	ctl      *socket
	data     [slots]*socket
	observer observer

	mu      sync.Mutex
	clients [slots]*client
	err     error
	done    chan struct{}
	workers sync.WaitGroup
}

// backend is the fabric behind a server.
type backend interface {
	// attach joins a client to the fabric, which then gives it packets through deliver.
	attach(h hello, deliver func(*packet)) (attachment, hello, error)
	// check returns an error once the fabric has gone.
	check() error
}

// attachment is one client's connection to a backend.
type attachment interface {
	// control replaces a control message with its reply.
	control(*control) error
	// stamp fills in what the fabric will: the source LID, and the TID's top bits.
	stamp(*packet)
	send(*packet) error
	close()
}

func newServer(name string, b backend, options Options) (*Server, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	s := &Server{name: name, backend: b, options: options, done: make(chan struct{})}
	s.observer.observe = options.Observe
	// The control socket is bound last, because clients start as soon as it exists.
	var err error
	for slot := 0; slot < slots && err == nil; slot++ {
		s.data[slot], err = bindSocket(serverDataName(name, slot))
	}
	if err == nil {
		s.ctl, err = bindSocket(serverControlName(name))
	}
	if err != nil {
		s.closeSockets()
		if errors.Is(err, syscall.EADDRINUSE) {
			return nil, fmt.Errorf("socket name %q is taken by an ibsim or another madsh: choose another", name)
		}
		return nil, fmt.Errorf("cannot listen on socket %q: %w", name, err)
	}
	s.workers.Go(s.serveControl)
	s.workers.Go(s.watch)
	for slot, socket := range s.data {
		s.workers.Go(func() { socket.receiveLoop(func(p *packet) { s.forward(slot, p) }, func() {}) })
	}
	return s, nil
}

// Done is closed when the server stops, or the fabric behind it goes away.
func (s *Server) Done() <-chan struct{} { return s.done }

// Close detaches every client. It returns the error that stopped the server, if one did.
func (s *Server) Close() error {
	s.stop(nil)
	// Give a short-lived client time to finish, as when its answer is the MAD that ends a sniff.
	for end := time.Now().Add(linger); s.err == nil && s.hasClients() && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	s.closeSockets()
	s.workers.Wait()
	for slot := range slots {
		s.release(slot)
	}
	return s.err
}

const linger = 250 * time.Millisecond

func (s *Server) hasClients() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients != [slots]*client{}
}

func (s *Server) stop(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.done:
	default:
		s.err = err
		close(s.done)
	}
}

func (s *Server) closeSockets() {
	for _, socket := range append(s.data[:], s.ctl) {
		if socket != nil {
			socket.close()
		}
	}
}

func (s *Server) client(slot int) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients[slot]
}

func (s *Server) release(slot int) { s.releaseIf(slot, func(*client) bool { return true }) }

func (s *Server) releaseIf(slot int, shouldRelease func(*client) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.clients[slot]; c != nil && shouldRelease(c) {
		s.clients[slot] = nil
		c.close()
	}
}

// reap frees the slots of killed clients, which ibsim itself would keep for ever.
func (s *Server) reap() {
	for slot := range slots {
		s.releaseIf(slot, func(c *client) bool { return !isBound(c.name) })
	}
}

func (s *Server) watch() {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-s.done:
			return
		case <-ticker.C:
		}
		s.reap()
		if err := s.backend.check(); err != nil {
			s.stop(err)
		}
	}
}

func (s *Server) serveControl() {
	for {
		var c control
		n, from, err := s.ctl.receiveFrom(c[:])
		if err != nil {
			return
		}
		if n != len(c) || !c.isValid() {
			continue
		}
		if err := s.answer(&c); err != nil {
			if c.operation() == opConnect {
				s.options.Notify("refused a client: " + err.Error())
			}
			c.setOperation(opError)
		}
		_ = s.ctl.sendTo(c[:], from)
	}
}

func (s *Server) answer(c *control) error {
	if c.operation() == opConnect {
		return s.admit(c)
	}
	slot := c.slot()
	if slot < 0 || slot >= slots {
		return errRefused
	}
	if c.operation() == opDisconnect {
		s.release(slot)
		return nil
	}
	if client := s.client(slot); client != nil {
		return client.fabric.control(c)
	}
	return errRefused
}

func (s *Server) admit(request *control) error {
	s.reap()
	s.mu.Lock()
	slot := slices.Index(s.clients[:], nil)
	s.mu.Unlock()
	if slot < 0 {
		return fmt.Errorf("all %d slots are taken", slots)
	}
	h := request.hello()
	c := &client{name: clientDataName(s.name, h.id), socket: s.data[slot], server: s, isMadsh: h.mark == clientMark}
	if err := c.socket.connect(c.name); err != nil {
		return errors.New("it left before it was answered")
	}
	c.dice = rand.New(rand.NewPCG(s.options.Seed, uint64(slot)))
	if s.options.Delay > 0 {
		var err error
		if c.delayed, err = newDelayLine(s.options.Delay, c.write); err != nil {
			return err
		}
	}
	fabric, reply, err := s.backend.attach(h, c.deliver)
	if err != nil {
		c.close()
		return err
	}
	c.fabric = fabric
	reply.id = int32(slot)
	c.node.Store(&reply.host)
	request.setHello(reply)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients[slot] = c
	return nil
}

func (s *Server) forward(slot int, p *packet) {
	c := s.client(slot)
	if c == nil {
		return
	}
	if s.options.Observe != nil {
		c.fabric.stamp(p)
		s.observer.sent(p, c.nodeName())
	}
	if err := c.fabric.send(p); err != nil && !errors.Is(err, os.ErrClosed) && !p.mad().IsResponse() {
		p.setFailed()
		c.deliver(p)
	}
}
