package ibsim

import (
	"fmt"
	"sync/atomic"
	"time"

	"madsh/decode"
)

// Tap offers a running simulator under another socket name. Each client of the
// tap takes one of the simulator's slots, and the tap itself takes none. The
// simulator's name is resolved by [SocketName].
func Tap(name, simulator string, options Options) (*Server, error) {
	r := relay(SocketName(simulator))
	if name == string(r) {
		return nil, fmt.Errorf("the tap needs a socket name of its own, and %q is the simulator's", name)
	}
	l, err := newLink(string(r))
	if err != nil {
		return nil, err
	}
	defer l.close()
	if err := l.probe(); err != nil {
		return nil, err
	}
	return newServer(name, r, options)
}

// relay is the backend that leads to the simulator of this name.
type relay string

func (r relay) check() error {
	if !isBound(serverControlName(string(r))) {
		return fmt.Errorf("ibsim on socket %q has gone away", string(r))
	}
	return nil
}

func (r relay) attach(h hello, deliver func(*packet)) (attachment, hello, error) {
	l, err := newLink(string(r))
	if err != nil {
		return nil, hello{}, err
	}
	reply, err := l.attach(h)
	if err != nil {
		l.close()
		return nil, hello{}, err
	}
	go l.receiveLoop(deliver)
	return &relayed{link: l, slot: decode.TID(reply.id), stampsTIDs: reply.mark != serverMark}, reply, nil
}

type relayed struct {
	link       *link
	slot       decode.TID
	stampsTIDs bool
	isSM       atomic.Bool
	lid        decode.LID
	lidTime    time.Time
}

func (r *relayed) control(c *control) error {
	if c.operation() == opSetIsSM {
		r.isSM.Store(native.Uint32(c.data()) != 0)
	}
	return r.link.ask(c)
}

func (r *relayed) stamp(p *packet) {
	mad := p.mad()
	// ibsim stamps a TrapRepress too, by mistake: that would separate it from its trap.
	if r.stampsTIDs && len(mad) >= decode.HeaderSize && !mad.IsResponse() {
		mad.SetTID(mad.TID()&(1<<slotShift-1) | r.slot<<slotShift)
	}
	if mad.Class() == decode.ClassDirectedSMP {
		// The client's next SMP may well be the one that sets its LID.
		if mad.Method() == decode.MethodSet {
			r.lidTime = time.Time{}
		}
		return
	}
	if p.src().LID == 0 {
		if c := newControl(opPort); time.Since(r.lidTime) > time.Second && r.link.ask(c) == nil {
			r.lid = decode.LID(native.Uint16(c.data()))
			r.lidTime = time.Now()
		}
		p.setSourceLID(r.lid)
	}
}

func (r *relayed) send(p *packet) error { return r.link.send(p) }

func (r *relayed) close() {
	// ibsim does the same for an SM that it finds dead.
	if r.isSM.Load() {
		_ = r.link.ask(newControl(opSetIsSM))
	}
	r.link.close()
}
