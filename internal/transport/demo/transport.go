package demo

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"madsh/decode"
	"madsh/internal/transport/inbox"
	"madsh/umad"
)

// Transport is a [umad.Listener] on one port of the fabric.
type Transport struct {
	fabric *Network
	port   *port
	id     uint32
	*inbox.Inbox
}

// listener is a transport's claim on a class's requests.
type listener struct {
	transport *Transport
	class     decode.Class
	oui       uint32
	methods   []decode.Method
}

// Attach opens a port, as -C and -P choose one. The node goes by its
// description or GUID, and "" is the local node; port 0 is its first active port.
func (f *Network) Attach(node string, port int) (*Transport, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p, err := f.findLocalPort(node, port)
	if err != nil {
		return nil, err
	}
	f.lastTransport++
	t := &Transport{fabric: f, port: p, id: f.lastTransport, Inbox: inbox.New()}
	f.transports[t.id] = t
	f.flapLater()
	return t, nil
}

// Port describes the port as it is now.
func (t *Transport) Port() umad.Port {
	t.fabric.mu.Lock()
	defer t.fabric.mu.Unlock()
	return t.port.describe()
}

// Send puts a message on the fabric. A request that cannot be delivered, or
// whose answer cannot return, comes back at once with [umad.ErrTimeout].
func (t *Transport) Send(m umad.Message) error {
	if len(m.MAD) < decode.HeaderSize {
		return fmt.Errorf("a MAD of %d bytes is shorter than its header", len(m.MAD))
	}
	// The wire pads a short MAD.
	padded := make(decode.MAD, max(len(m.MAD), decode.Size))
	copy(padded, m.MAD)
	if m.MAD.IsResponse() && m.MAD.RMPP().Active {
		padded = padded[:len(m.MAD)] // a table ends where its records do
	}
	m.MAD = padded

	f := t.fabric
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.transports[t.id] == nil {
		return os.ErrClosed
	}
	if m.MAD.IsResponse() {
		f.passResponse(t, m)
	} else {
		f.passRequest(t, m)
		f.settle()
	}
	return nil
}

func (t *Transport) deliver(m umad.Message) {
	_ = t.Deliver(m) // to a closed port it is lost, as on a wire
}

// Listen claims a class's requests to the port, ahead of the fabric's own
// agents. Of SMPs, a listener gets only those that are meant for a subnet manager.
func (t *Transport) Listen(class decode.Class, oui uint32, methods ...decode.Method) error {
	t.fabric.mu.Lock()
	defer t.fabric.mu.Unlock()
	for _, method := range methods {
		if t.port.listenerFor(class, oui, method) != nil {
			return errors.New("another program on " + t.port.describe().Name() + " already answers these requests")
		}
	}
	t.port.listeners = append(t.port.listeners, listener{t, class, oui, slices.Clone(methods)})
	return nil
}

// listenerFor compares the OUI only in the classes that have one.
func (p *port) listenerFor(class decode.Class, oui uint32, method decode.Method) *Transport {
	for _, l := range p.listeners {
		if l.class == class && (l.oui == oui || class < 0x30 || class > 0x4f) && slices.Contains(l.methods, method) {
			return l.transport
		}
	}
	return nil
}

// Close releases the port. The fabric lives on for its other transports.
func (t *Transport) Close() error {
	t.fabric.mu.Lock()
	delete(t.fabric.transports, t.id)
	t.port.listeners = slices.DeleteFunc(t.port.listeners, func(l listener) bool { return l.transport == t })
	t.fabric.mu.Unlock()

	return t.Inbox.Close()
}
