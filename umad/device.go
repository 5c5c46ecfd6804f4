package umad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"syscall"
	"time"

	"madsh/decode"
)

// A charDevice is an open /dev/infiniband/umadN. Each read or write is one
// header and one message.
type charDevice interface {
	io.ReadWriteCloser
	// register creates an agent, and fills in its id.
	register(*registration) error
}

// registration is the kernel's struct ib_user_mad_reg_req2.
type registration struct {
	id           agentID
	qp           decode.QPN
	class        decode.Class
	classVersion uint8
	_            uint16
	_            uint32 // flags
	methods      [2]uint64
	oui          uint32
	rmppVersion  uint8
	_            [3]uint8
}

// An agentID names one of a device's registrations.
type agentID uint32

// Offsets in the kernel's struct ib_user_mad_hdr. The QP, Q_Key and LID are
// big-endian, and the rest is in the host's order.
const (
	headerAgent     = 0
	headerStatus    = 4
	headerTimeout   = 8
	headerRetries   = 12
	headerLength    = 16
	headerQP        = 20
	headerQKey      = 24
	headerLID       = 28
	headerSL        = 30
	headerHasGRH    = 32
	headerGIDIndex  = 33
	headerHopLimit  = 34
	headerGID       = 36
	headerPKeyIndex = 56
	headerSize      = 64
)

// A device is one umad device and the agents registered on it.
type device struct {
	file charDevice
	// port is the port's name, and number its last part.
	port   string
	number int
	// addSMI, if set, is the command that makes the SMI device which the port lacks.
	addSMI string

	mu        sync.Mutex
	senders   map[registration]agentID
	listeners map[claim]agentID
}

// A claim is a kind of request that only one agent on a port can receive.
type claim struct {
	class  decode.Class
	oui    uint32
	method decode.Method
}

// baseRegistration is that of an agent that claims nothing, and can send any
// class that shares this one's queue pair and its use of RMPP.
func baseRegistration(class decode.Class) registration {
	var r registration
	if !class.IsSMP() {
		r.qp = 1
	}
	if class.HasRMPP() {
		r.rmppVersion = 1
	}
	return r
}

// agentFor returns the agent that must send a MAD, registering it if need be.
func (d *device) agentFor(m Message) (agentID, error) {
	mad := m.MAD
	// The kernel rewrites an active RMPP header and zeroes any other, unless the agent does no RMPP.
	isRaw := m.KeepRMPP && mad.Class().HasRMPP()
	d.mu.Lock()
	defer d.mu.Unlock()
	// The ACKs of a long response go to the agent that claimed its request.
	if id, ok := d.listeners[claim{mad.Class(), mad.OUI(), mad.Method() & 0x7f}]; ok && mad.IsResponse() && !isRaw {
		return id, nil
	}
	key := baseRegistration(mad.Class())
	if isRaw {
		key.rmppVersion = 0
	}
	if id, ok := d.senders[key]; ok {
		return id, nil
	}
	r := key
	if err := d.register(&r); err != nil {
		return 0, err
	}
	d.senders[key] = r.id
	return r.id, nil
}

func (d *device) listen(class decode.Class, oui uint32, methods []decode.Method) error {
	if !class.HasOUI() {
		oui = 0
	} else if oui == 0 || oui > 0xffffff {
		return fmt.Errorf("cannot listen for class %v: it needs a vendor's 24-bit OUI", class)
	}
	r := baseRegistration(class)
	r.class = class
	r.classVersion = decode.NewMAD(class, 0, 0, 0).ClassVersion()
	r.oui = oui
	for _, method := range methods {
		if method >= 128 {
			return fmt.Errorf("cannot listen for method %#x: it is a response", uint8(method))
		}
		r.methods[method/64] |= 1 << (method % 64)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.register(&r); errors.Is(err, syscall.EINVAL) {
		return fmt.Errorf("cannot listen for class %v on %s: another program or the kernel already does, "+
			"or the kernel does not allow that class", class, d.port)
	} else if err != nil {
		return err
	}
	for _, method := range methods {
		d.listeners[claim{class, oui, method}] = r.id
	}
	return nil
}

func (d *device) register(r *registration) error {
	switch err := d.file.register(r); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EPROTONOSUPPORT) && r.qp == 0 && d.addSMI != "":
		return fmt.Errorf("%s cannot carry SMPs: like an XDR adapter, it leaves them to an SMI device, "+
			"and it has none; create one with: %s", d.port, d.addSMI)
	case errors.Is(err, syscall.EPROTONOSUPPORT) && r.qp == 0:
		return fmt.Errorf("%s cannot carry SMPs: it has no QP 0, as on Ethernet and on some virtual functions", d.port)
	case errors.Is(err, syscall.EPROTONOSUPPORT):
		return fmt.Errorf("%s carries only SMPs: it has no QP 1; choose the adapter that it belongs to", d.port)
	case errors.Is(err, syscall.EPIPE):
		return d.gone(err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("the security policy does not let this process manage the subnet through %s; "+
			"see SELinux's audit log", d.port)
	default:
		return fmt.Errorf("cannot register with the kernel's MAD layer on %s: %w", d.port, err)
	}
}

func (d *device) gone(cause error) error {
	return fmt.Errorf("%s is gone: its adapter was removed or reset, so open it again once it is back (%w)",
		d.port, cause)
}

func (d *device) send(m Message, gidIndex uint8) error {
	long := isRMPPActive(m.MAD) && !m.KeepRMPP
	if len(m.MAD) > decode.Size && !long {
		return fmt.Errorf("cannot send %d bytes as one MAD: more than %d need RMPP", len(m.MAD), decode.Size)
	}
	agent, err := d.agentFor(m)
	if err != nil {
		return err
	}
	size := decode.Size
	if long {
		size = max(len(m.MAD), m.MAD.Class().DataOffset())
	}
	buf := make([]byte, headerSize+size)
	copy(buf[headerSize:], m.MAD)
	binary.NativeEndian.PutUint32(buf[headerAgent:], uint32(agent))
	if !m.MAD.IsResponse() {
		// The kernel passes an answer on only while this runs. Retrying is the client's job.
		milliseconds := (m.Timeout-1)/time.Millisecond + 1
		if m.Timeout > 0 {
			binary.NativeEndian.PutUint32(buf[headerTimeout:], uint32(min(milliseconds, math.MaxInt32)))
		}
	} else if long {
		const ackRetries = 3
		binary.NativeEndian.PutUint32(buf[headerRetries:], ackRetries)
	}
	binary.BigEndian.PutUint32(buf[headerQP:], uint32(m.Peer.QP))
	binary.BigEndian.PutUint32(buf[headerQKey:], uint32(m.QKey))
	binary.BigEndian.PutUint16(buf[headerLID:], uint16(m.Peer.LID))
	buf[headerSL] = m.SL
	if !m.Peer.GID.IsZero() {
		buf[headerHasGRH] = 1
		buf[headerGIDIndex] = gidIndex
		if !isSAGID(m.Peer.GID) { // as in the kernel's SA client, which stays in its subnet
			buf[headerHopLimit] = 255
		}
		copy(buf[headerGID:], m.Peer.GID[:])
	}
	binary.NativeEndian.PutUint16(buf[headerPKeyIndex:], m.PKeyIndex)

	_, err = d.file.Write(buf)
	switch route := m.MAD.Route(); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EIO):
		return d.gone(syscall.EIO)
	case errors.Is(err, syscall.EINVAL) && len(route) > 0 && int(route[0]) != d.number:
		return fmt.Errorf("a route from %s must leave by that port: start it with 0,%d, or open the other port",
			d.port, d.number)
	default:
		return fmt.Errorf("the kernel refused to send from %s: %w", d.port, err)
	}
}

// recvBufferSize holds an Omni-Path MAD. The kernel neither truncates nor skips
// a MAD that does not fit.
const recvBufferSize = headerSize + 2048

func (d *device) recv(buf []byte) (Message, error) {
	n, err := d.file.Read(buf)
	if errors.Is(err, syscall.ENOSPC) {
		// An RMPP message: it is still queued, and the header says how long it is.
		buf = make([]byte, binary.NativeEndian.Uint32(buf[headerLength:]))
		n, err = d.file.Read(buf)
	}
	if err != nil {
		return Message{}, d.gone(err)
	}
	if n < headerSize+decode.HeaderSize {
		return Message{}, fmt.Errorf("the kernel gave %d bytes from %s, too few for a MAD", n, d.port)
	}
	m := Message{
		Peer: decode.Address{
			LID: decode.LID(binary.BigEndian.Uint16(buf[headerLID:])),
			QP:  decode.QPN(binary.BigEndian.Uint32(buf[headerQP:])),
		},
		SL:        buf[headerSL],
		PKeyIndex: binary.NativeEndian.Uint16(buf[headerPKeyIndex:]),
		MAD:       slices.Clone(buf[headerSize:n]),
	}
	if buf[headerHasGRH] != 0 {
		m.Peer.GID = decode.GID(buf[headerGID:])
	}
	if !m.MAD.Class().IsSMP() {
		m.QKey = decode.ManagementQKey
	}
	if binary.NativeEndian.Uint32(buf[headerStatus:]) != 0 { // the kernel reports no other failure
		m.Err = ErrTimeout
	} else if isRMPPActive(m.MAD) && d.isRawAgent(agentID(binary.NativeEndian.Uint32(buf[headerAgent:]))) {
		m.takeAsSegment()
	}
	return m, nil
}
