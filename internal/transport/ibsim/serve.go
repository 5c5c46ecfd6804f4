package ibsim

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// Fabric is what [Serve] offers.
type Fabric struct {
	// Attach gives a client a transport of its own, at the node that its
	// SIM_HOST names, or at the default node if that is empty.
	Attach func(host string) (umad.Transport, error)
	// Refuse returns an error for a request that must not reach the fabric.
	Refuse func(decode.MAD) error
	// Unanswered, if set, is told of each request that the fabric had no answer for, with the cause if it is known.
	Unanswered func(request umad.Message, cause error)
}

// Serve offers a fabric to ibsim's clients under a socket name.
func Serve(name string, fabric Fabric, options Options) (*Server, error) {
	return newServer(name, &bridge{fabric, options.Notify}, options)
}

// SplitHost reads a client's SIM_HOST, which names a node (host-b) or a port (host-b/2). The port is 0 if none is
// named.
func SplitHost(host string) (node string, port int) {
	slash := strings.LastIndexByte(host, '/')
	if n, err := strconv.ParseUint(host[slash+1:], 10, 8); err == nil && slash > 0 {
		return host[:slash], int(n)
	}
	return host, 0
}

// RefuseWrites returns a Refuse function for [Serve], which passes reads, and passes writes only if they are allowed.
func RefuseWrites(allowed bool) func(decode.MAD) error {
	return func(m decode.MAD) error {
		if allowed || !umad.IsWrite(m) {
			return nil
		}
		return fmt.Errorf("refused a client's %s %s(%s): start madsh with --allow-write to pass it",
			m.Class(), m.Method(), attributeName(decode.Builtin(), m))
	}
}

// bridge is the backend that leads to a fabric's transports.
type bridge struct {
	Fabric
	notify func(string)
}

func (*bridge) check() error { return nil }

func (b *bridge) attach(h hello, deliver func(*packet)) (attachment, hello, error) {
	transport, err := b.Attach(h.host)
	if err != nil {
		return nil, hello{}, err
	}
	a := &bridged{
		bridge: b, transport: transport, deliver: deliver, isMadsh: h.mark == clientMark,
		pending: map[uint32]*request{}, notified: map[string]bool{},
	}
	go a.receive()
	h.mark = serverMark
	if h.host == "" {
		h.host = transport.Port().Adapter
	}
	return a, h, nil
}

type bridged struct {
	*bridge
	transport umad.Transport
	deliver   func(*packet)
	// isMadsh marks a client that reassembles tables and keeps its own timeouts.
	isMadsh bool
	// tables joins the segments of such a client's messages. Only send uses it.
	tables reassembler

	mu       sync.Mutex
	pending  map[uint32]*request
	lastTID  uint32
	notified map[string]bool
}

// request is a request in flight. It is sent under a TID of ours, because a transport keeps only a TID's low half,
// and a client uses the high half to tell its agents apart.
type request struct {
	packet
	timer *time.Timer
	// sendErr is why the fabric did not take the request.
	sendErr error
	// finish gets the reply, or nil if there is none.
	finish func(*umad.Message)
}

// maxWait is how long a request from madsh is remembered.
const maxWait = time.Minute

func (a *bridged) stamp(p *packet) {
	if p.src().LID == 0 {
		p.setSourceLID(a.transport.Port().LID)
	}
}

func (a *bridged) send(p *packet) error {
	m := umad.Message{Peer: p.dst(), MAD: p.padded()}
	if m.MAD.RMPP().Active {
		m.MAD = m.MAD[:max(len(p.mad()), m.MAD.Class().DataOffset())]
	}
	rmpp := m.MAD.RMPP()
	isOneOfSeveral := rmpp.Active && rmpp.Type == decode.RMPPData && (!rmpp.First || !rmpp.Last)
	if a.isMadsh && rmpp.Segment > 0 && (m.MAD.IsResponse() || isOneOfSeveral) {
		whole, isLast := a.tables.message(p)
		if !isLast {
			return nil
		}
		m.MAD = whole.MAD
	}
	if !m.MAD.Class().IsSMP() {
		m.QKey = decode.ManagementQKey
	}
	r := &request{packet: *p}
	a.stamp(&r.packet)
	takesAnswer := !m.MAD.IsResponse() && m.MAD.Method() != decode.MethodSend
	if err := a.Refuse(m.MAD); err != nil {
		a.notifyOnce(err.Error())
		if takesAnswer {
			a.reply(r, &umad.Message{Peer: m.Peer, MAD: m.MAD.Reply(decode.StatusUnsupportedAttribute)})
		}
		return nil
	}
	if !takesAnswer {
		return a.transport.Send(m)
	}
	m.Timeout = kernelTimeout
	if a.isMadsh {
		m.Timeout = maxWait
	}
	r.finish = func(reply *umad.Message) {
		if reply == nil && a.Unanswered != nil {
			a.Unanswered(umad.Message{Peer: r.dst(), MAD: r.padded()}, r.sendErr)
		} else if r.sendErr != nil {
			a.notifyOnce(r.sendErr.Error())
		}
		a.reply(r, reply)
	}
	a.start(r, m)
	return nil
}

func (a *bridged) start(r *request, m umad.Message) {
	a.mu.Lock()
	a.lastTID++
	tid := a.lastTID
	a.pending[tid] = r
	r.timer = time.AfterFunc(m.Timeout, func() { a.end(tid, nil) })
	a.mu.Unlock()
	m.MAD.SetTID(decode.TID(tid))
	if err := a.transport.Send(m); err != nil {
		a.mu.Lock()
		if a.pending[tid] == r {
			r.sendErr = err
		}
		a.mu.Unlock()
		a.end(tid, nil)
	}
}

func (a *bridged) end(tid uint32, reply *umad.Message) {
	a.mu.Lock()
	r := a.pending[tid]
	delete(a.pending, tid)
	a.mu.Unlock()
	if r != nil {
		r.timer.Stop()
		r.finish(reply)
	}
}

func (a *bridged) receive() {
	for {
		m, err := a.transport.Recv()
		switch {
		case err != nil:
			return
		case m.MAD.IsResponse():
			a.end(uint32(m.MAD.TID()), &m)
		case m.Err != nil:
			a.end(uint32(m.MAD.TID()), nil)
		default:
			a.passRequest(m)
		}
	}
}

func (a *bridged) passRequest(m umad.Message) {
	local := decode.Address{LID: a.transport.Port().LID, QP: managementQP(m.MAD.Class())}
	parts := []decode.MAD{m.MAD}
	if a.isMadsh && len(m.MAD) > decode.Size {
		parts = m.MAD.Segments()
	}
	for _, part := range parts {
		a.pass(m.Peer, local, part)
	}
}

func (a *bridged) reply(r *request, reply *umad.Message) {
	if reply == nil {
		r.setFailed()
		a.deliver(&r.packet)
		return
	}
	mad := reply.MAD
	mad.SetTID(r.mad().TID())
	switch {
	case !a.isMadsh:
		a.pass(reply.Peer, r.src(), a.fitToPreload(mad))
	case !mad.RMPP().Active && len(mad) <= decode.Size:
		a.pass(reply.Peer, r.src(), mad)
	default:
		segments := mad.Segments()
		if reply.Err != nil {
			// A status on the last segment says that the fabric had no more of the table.
			last := segments[len(segments)-1]
			header := last.RMPP()
			header.Status = statusIncomplete
			last.SetRMPP(header)
		}
		for _, segment := range segments {
			a.pass(reply.Peer, r.src(), segment)
		}
	}
}

func (a *bridged) pass(src, dst decode.Address, mad decode.MAD) {
	var p packet
	p.fill(src, dst, mad)
	a.deliver(&p)
}

// notifyOnce keeps a client that sweeps a fabric from filling the terminal.
func (a *bridged) notifyOnce(notice string) {
	const maxNotices = 10
	a.mu.Lock()
	fresh := !a.notified[notice] && len(a.notified) < maxNotices
	if fresh {
		a.notified[notice] = true
	}
	a.mu.Unlock()
	if fresh && a.notify != nil {
		a.notify(notice)
	}
}

func (a *bridged) close() {
	// Requests that are still pending end by their timers, and their results are dropped.
	_ = a.transport.Close()
}
