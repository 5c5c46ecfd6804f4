package override

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Transport is a port of a fabric in memory.
type Transport interface {
	umad.Transport
	// Destination returns the port by which a request would enter its node, or nil if that is not known. It fills in a
	// directed route's return path, and changes nothing else.
	Destination(m umad.Message) (at *topology.Port, isLost bool)
	// Deliver queues messages for Recv.
	Deliver(messages ...umad.Message) error
	Behind() bool
}

// arrival is a padded copy of a request, and where it ends.
type arrival struct {
	umad.Message
	at     *topology.Port
	isLost bool
}

func newArrival(m umad.Message) arrival {
	a := arrival{Message: m}
	a.MAD = make(decode.MAD, max(len(m.MAD), decode.Size))
	copy(a.MAD, m.MAD)
	return a
}

// Describe says what a request asks about, where its node is not known. The result has its own copy of the MAD.
func Describe(m umad.Message) Request { return newArrival(m).request(decode.Builtin()) }

func arrive(t Transport, m umad.Message) arrival {
	a := newArrival(m)
	a.at, a.isLost = t.Destination(a.Message)
	return a
}

func (a arrival) request(catalog *decode.Catalog) Request {
	r := Request{MAD: a.MAD, To: a.Peer, Attribute: catalog.Of(a.MAD)}
	if a.at != nil {
		r.Node = a.at.Node
		r.Port = int(a.at.Number)
	}
	if r.Attribute == nil {
		return r
	}
	modifier := r.Attribute.ModifierLayout()
	if field := r.Attribute.Field("PortSelect"); field != nil {
		r.Port = int(r.Attribute.View(a.MAD).Uint(field))
	} else if modifier != nil && modifier.Field("Port") != nil {
		// To an adapter, port 0 is the one that is asked.
		named := int(r.Attribute.Modifier(a.MAD).Uint(modifier.Field("Port")))
		if named != 0 || r.Node == nil || r.Node.Type == topology.Switch {
			r.Port = named
		}
	}
	return r
}

// Wrap applies the table to a transport's requests. The result is a [umad.Listener] if the transport is one.
func (t *Table) Wrap(inner Transport) umad.Transport {
	w := &wrapped{Transport: inner, table: t, pending: map[uint32]pending{}}
	if listener, ok := inner.(umad.Listener); ok {
		return wrappedListener{w, listener}
	}
	return w
}

type wrapped struct {
	Transport
	table *Table

	mu sync.Mutex
	// pending has the effects that wait for the node's own answer, by the low half of the TID.
	pending map[uint32]pending
}

// RecordedPort passes on what a replay knows.
func (w *wrapped) RecordedPort(node decode.GUID, number uint8) *topology.Port {
	if replay, ok := w.Transport.(topology.Recording); ok {
		return replay.RecordedPort(node, number)
	}
	return nil
}

type pending struct {
	Effect
	attribute *decode.Attribute
}

type wrappedListener struct {
	*wrapped
	listener umad.Listener
}

func (w wrappedListener) Listen(class decode.Class, oui uint32, methods ...decode.Method) error {
	return w.listener.Listen(class, oui, methods...)
}

func (w *wrapped) Send(m umad.Message) error {
	if len(m.MAD) < decode.HeaderSize {
		return w.Transport.Send(m)
	}
	if w.table.Observe != nil {
		w.table.Observe(arrive(w.Transport, m).request(decode.Builtin()))
	}
	if w.table.isEmpty() || m.MAD.IsResponse() || m.MAD.Method() == decode.MethodSend {
		return w.Transport.Send(m)
	}
	a := arrive(w.Transport, m)
	if a.isLost {
		return w.Transport.Send(m)
	}
	rule, r := w.table.take(a)
	if rule == nil {
		return w.Transport.Send(m)
	}
	effect, err := rule.effectOn(r)
	if err != nil {
		return fmt.Errorf("the override failed: %w", err)
	}
	answer := umad.Message{Peer: m.Peer, SL: m.SL, PKeyIndex: m.PKeyIndex}
	switch {
	case effect.Silent:
		answer.MAD = slices.Clone(m.MAD[:decode.HeaderSize])
		answer.Err = umad.ErrTimeout
	case effect.Status != 0:
		answer.MAD = a.MAD.Reply(effect.Status)
	case effect.Reply != nil:
		answer.MAD = slices.Clone(effect.Reply)
		answer.MAD.SetTID(m.MAD.TID())
	default:
		return w.pass(m, pending{effect, r.Attribute})
	}
	if effect.Delay > 0 {
		w.deliverAfter(effect.Delay, answer)
		return nil
	}
	return w.Deliver(answer)
}

func (e *entry) effectOn(r Request) (Effect, error) {
	if e.Decide == nil {
		// Another class may have an attribute of this name, with other fields.
		return e.Effect, e.Effect.Check(r.Attribute)
	}
	effect, err := e.Decide(r)
	if err != nil {
		return effect, err
	}
	return effect, effect.Check(r.Attribute)
}

// pass sends a request on to its node, and leaves the effect for Recv.
func (w *wrapped) pass(m umad.Message, effect pending) error {
	tid := uint32(m.MAD.TID())
	w.mu.Lock()
	w.pending[tid] = effect
	w.mu.Unlock()
	err := w.Transport.Send(m)
	if err != nil {
		w.takePending(tid)
	}
	return err
}

func (w *wrapped) takePending(tid uint32) pending {
	w.mu.Lock()
	defer w.mu.Unlock()
	effect := w.pending[tid]
	delete(w.pending, tid)
	return effect
}

func (w *wrapped) Recv() (umad.Message, error) {
	for {
		m, err := w.Transport.Recv()
		if err != nil || len(m.MAD) < decode.HeaderSize || m.Err == nil && !m.MAD.IsResponse() {
			return m, err
		}
		effect := w.takePending(uint32(m.MAD.TID()))
		if !m.MAD.IsResponse() {
			return m, nil
		}
		effect.edit(effect.attribute, m.MAD)
		if effect.Delay == 0 {
			return m, nil
		}
		w.deliverAfter(effect.Delay, m)
	}
}

func (w *wrapped) deliverAfter(delay time.Duration, m umad.Message) {
	time.AfterFunc(delay, func() { _ = w.Deliver(m) }) // To a closed port it is lost, as on a wire.
}
