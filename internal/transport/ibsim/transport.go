package ibsim

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/transport/inbox"
	"madsh/umad"
)

// Dial attaches to a running simulator, at the node that SIM_HOST names or else
// at its default one. The socket's name is resolved by [SocketName].
//
// The transport outlives the simulator: while that is gone Send fails, and once
// it is back Send attaches again.
func Dial(sockname string) (umad.Transport, error) {
	return DialHost(sockname, os.Getenv("SIM_HOST"))
}

// DialHost is [Dial] at a node given by its name or description.
func DialHost(sockname, host string) (umad.Transport, error) {
	if len(host) > maxHost {
		return nil, fmt.Errorf("SIM_HOST %q is longer than the %d bytes that ibsim takes: "+
			"use the node's name from the topology file, such as H-0002c9030000a620", host, maxHost)
	}
	l, err := newLink(SocketName(sockname))
	if err != nil {
		return nil, err
	}
	t := &transport{link: l, host: host, reportQP: newReportQP(), inbox: inbox.New()}
	if err := t.attach(); err != nil {
		l.close()
		return nil, err
	}
	go l.receiveLoop(t.accept)
	return t, nil
}

type transport struct {
	link *link
	host string
	// isIbsim is false when the other end is a fabric that madsh serves.
	isIbsim atomic.Bool

	// isMadsh has a flag for each slot, as of that slot's last request.
	isMadsh [slots]atomic.Bool

	reportQP     decode.QPN
	wantsReports atomic.Bool
	claims       sync.Map // its keys are of type claim

	portMu   sync.Mutex // also held while attaching
	port     umad.Port
	portTime time.Time
	isSM     bool

	tables reassembler // used only by the receive loop
	inbox  *inbox.Inbox
}

func (t *transport) attach() error {
	reply, err := t.link.attach(hello{host: t.host, qp: uint32(t.reportQP), mark: clientMark})
	if err != nil {
		return err
	}
	t.isIbsim.Store(reply.mark != serverMark)
	return errors.Join(t.readPort(), t.registerAgain())
}

func (t *transport) readPort() error {
	nodeInfo := newControl(opNodeInfo)
	portInfo := newControl(opPortInfo)
	pkeys := newControl(opPKeys)
	err := t.link.ask(nodeInfo, portInfo, pkeys)
	if err == nil {
		t.port = describePort(nodeInfo.data(), portInfo.data(), pkeys.data(), t.isIbsim.Load())
	}
	t.portTime = time.Now()
	return err
}

// Port reads the port again at most once a second, so that a new SM is found.
func (t *transport) Port() umad.Port {
	t.portMu.Lock()
	defer t.portMu.Unlock()
	if time.Since(t.portTime) > time.Second && t.readPort() != nil && !t.link.isReachable() {
		// If the simulator is still away, the next Send says so.
		_ = t.attach()
	}
	return t.port
}

func (t *transport) Send(m umad.Message) error {
	if m.MAD.IsResponse() && m.MAD.RMPP().Active && m.MAD.RMPP().Segment == 0 {
		return t.sendLongResponse(m)
	}
	class := m.MAD.Class()
	if len(m.MAD) > decode.Size {
		return t.sendSegments(m)
	}
	if t.isIbsim.Load() && isMistaken(class) {
		return fmt.Errorf("ibsim does not simulate class %s, and would take the MAD for an SMP or a PMA query; "+
			"nothing was sent", class)
	}
	if gid := m.Peer.GID; !gid.IsZero() && gid.Prefix() != t.Port().GID.Prefix() {
		return fmt.Errorf("ibsim carries no global header, so the router would answer in place of %s; "+
			"nothing was sent", gid)
	}
	var p packet
	p.fillFrom(m)
	t.redirectReports(&p, m)
	copy(p.padding(), clientMark)
	switch err := t.link.send(&p); {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return t.link.explain(err)
	}
	return t.sendAnew(&p)
}

func (t *transport) askerIsMadsh(m decode.MAD) *atomic.Bool {
	return &t.isMadsh[m.TID()>>slotShift%slots]
}

// sendLongResponse sends an RMPP response. One that fits in a packet goes as OpenSM's do, left for a kernel to
// segment. So does the start of any for a C program, whose preload library hangs or crashes on more packets.
func (t *transport) sendLongResponse(m umad.Message) error {
	parts := m.MAD.Segments()
	if len(m.MAD) < decode.Size || t.isIbsim.Load() && !t.askerIsMadsh(m.MAD).Load() {
		parts = parts[:1]
		parts[0].SetRMPP(decode.RMPP{Active: true})
		parts[0] = parts[0][:min(max(len(m.MAD), m.MAD.Class().DataOffset()), decode.Size)]
	}
	for _, part := range parts {
		var p packet
		m.MAD = part
		p.fillFrom(m)
		if err := t.link.send(&p); err != nil {
			return t.link.explain(err)
		}
	}
	return nil
}

// sendSegments waits for no ACK, since ibsim's sockets are ordered and nothing on them sends one.
func (t *transport) sendSegments(m umad.Message) error {
	if !m.MAD.RMPP().Active {
		return fmt.Errorf("cannot send %d bytes as one MAD: more than %d need RMPP", len(m.MAD), decode.Size)
	}
	for _, segment := range m.MAD.Segments() {
		m.MAD = segment
		if err := t.Send(m); err != nil {
			return err
		}
	}
	return nil
}

// isMistaken reports whether ibsim, which looks at a class's low four bits
// only, would act on the class as on another.
func isMistaken(class decode.Class) bool {
	seen := class & 0xf
	return seen == decode.ClassSMP && !class.IsSMP() || seen == decode.ClassPMA && class != decode.ClassPMA
}

// sendAnew takes a new slot for a packet that the old one refused, because the
// simulator has restarted or has given the slot away.
func (t *transport) sendAnew(p *packet) error {
	t.portMu.Lock()
	defer t.portMu.Unlock()
	// Another goroutine may just have attached.
	if t.link.send(p) == nil {
		return nil
	}
	if !isBound(serverControlName(t.link.name)) {
		return t.link.errGone()
	}
	if err := t.attach(); err != nil {
		return err
	}
	if err := t.link.send(p); err != nil {
		return t.link.explain(err)
	}
	return nil
}

func (t *transport) accept(p *packet) {
	if !p.mad().IsResponse() && !p.failed() {
		t.askerIsMadsh(p.mad()).Store(string(p.padding()) == clientMark)
	}
	if m, ok := t.tables.message(p); ok && !t.refuseUnclaimed(m) {
		_ = t.inbox.Deliver(m) // it fails only after Close
	}
}

func (t *transport) Recv() (umad.Message, error) { return t.inbox.Recv() }

func (t *transport) Close() error {
	defer t.link.close()
	return t.inbox.Close()
}
