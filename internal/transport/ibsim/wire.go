// Package ibsim speaks the socket protocol of ibsim, the InfiniBand fabric
// simulator, from both ends. [Dial] is a client and needs no preload library.
// A [Server] takes ibsim's own clients, and either relays them to a simulator
// or answers them from any transport.
package ibsim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/umad"
)

// slotShift is where in a request's TID ibsim puts the sender's slot.
const slotShift = 48

// slots is how many clients a simulator holds.
const slots = 10

// SocketName resolves a socket name as ibsim does: the empty one is
// IBSIM_SOCKNAME, or else "sim".
func SocketName(name string) string { return cmp.Or(name, os.Getenv("IBSIM_SOCKNAME"), "sim") }

// maxName leaves room for ":ctl" and a client's number in a socket address.
const maxName = 90

func checkName(name string) error {
	if name == "" || len(name) > maxName || strings.ContainsRune(name, 0) {
		return fmt.Errorf("%q cannot be an ibsim socket name, which is 1 to %d bytes of text", name, maxName)
	}
	return nil
}

func serverControlName(name string) string           { return name + ":ctl" }
func serverDataName(name string, slot int) string    { return name + ":out" + strconv.Itoa(slot) }
func clientControlName(name string, id int32) string { return name + ":ctl" + strconv.Itoa(int(id)) }
func clientDataName(name string, id int32) string    { return name + ":in" + strconv.Itoa(int(id)) }

// operation is what a control message asks for.
type operation uint32

const (
	opError operation = iota
	opConnect
	opDisconnect
	opPort
	opVendor
	opGID
	opGUID
	opNodeInfo
	opPortInfo
	opSetIsSM
	opPKeys
)

// control is a message on the control socket, in host byte order. A reply is
// the request with its data filled in, or with opError.
type control [80]byte

const controlMagic = 0xdeadbeef

var native = binary.NativeEndian

func newControl(op operation) *control {
	c := new(control)
	native.PutUint32(c[0:], controlMagic)
	c.setOperation(op)
	native.PutUint32(c[12:], uint32(len(c.data())))
	return c
}

func (c *control) isValid() bool             { return native.Uint32(c[0:]) == controlMagic }
func (c *control) slot() int                 { return int(native.Uint32(c[4:])) }
func (c *control) setSlot(slot int)          { native.PutUint32(c[4:], uint32(slot)) }
func (c *control) operation() operation      { return operation(native.Uint32(c[8:])) }
func (c *control) setOperation(op operation) { native.PutUint32(c[8:], uint32(op)) }
func (c *control) data() []byte              { return c[16:] }

// hello is the data of a connect and of its reply.
type hello struct {
	// id is the number in the client's socket names, and in the reply its slot.
	id       int32
	qp, isSM uint32
	host     string
	// mark is in bytes that ibsim echoes without reading, so that two copies of madsh can recognise each other.
	mark string
}

const (
	maxHost = 31
	// clientMark says that a client reassembles RMPP segments.
	clientMark = "mad?"
	// serverMark says that the fabric behind a server is not ibsim's, and lacks its quirks.
	serverMark = "mad!"
)

func (c *control) hello() hello {
	data := c.data()
	host, _, _ := bytes.Cut(data[12:44], []byte{0})
	return hello{
		id: int32(native.Uint32(data)), qp: native.Uint32(data[4:]), isSM: native.Uint32(data[8:]),
		host: string(host), mark: string(data[60:]),
	}
}

func (c *control) setHello(h hello) {
	data := c.data()
	clear(data)
	native.PutUint32(data, uint32(h.id))
	native.PutUint32(data[4:], h.qp)
	native.PutUint32(data[8:], h.isSM)
	copy(data[12:12+maxHost], h.host)
	copy(data[60:], h.mark)
}

// packet is a MAD on a data socket, behind its addresses.
type packet [packetHeader + decode.Size]byte

const (
	packetHeader = 32
	// statusTimedOut is ETIMEDOUT, with which a request comes back undelivered.
	statusTimedOut = 110
	// responseBit is all that ibsim looks at to tell a response.
	responseBit decode.Method = 0x80
)

// fill makes a packet of a MAD of at most [decode.Size] bytes.
func (p *packet) fill(src, dst decode.Address, mad decode.MAD) {
	*p = packet{}
	binary.BigEndian.PutUint16(p[0:], uint16(dst.LID))
	p.setSourceLID(src.LID)
	binary.BigEndian.PutUint32(p[8:], uint32(dst.QP))
	binary.BigEndian.PutUint32(p[12:], uint32(src.QP))
	binary.BigEndian.PutUint64(p[24:], uint64(copy(p[packetHeader:], mad)))
}

// fillFrom makes a packet of a client's message. ibsim fills in a source LID of 0.
func (p *packet) fillFrom(m umad.Message) {
	src := decode.Address{QP: managementQP(m.MAD.Class())}
	if m.Peer.LID == decode.PermissiveLID {
		src.LID = decode.PermissiveLID
	}
	p.fill(src, m.Peer, m.MAD)
}

func (p *packet) setSourceLID(lid decode.LID) { binary.BigEndian.PutUint16(p[4:], uint16(lid)) }

func (p *packet) address(lidOffset, qpOffset int) decode.Address {
	return decode.Address{
		LID: decode.LID(binary.BigEndian.Uint16(p[lidOffset:])),
		QP:  decode.QPN(binary.BigEndian.Uint32(p[qpOffset:])),
	}
}

func (p *packet) dst() decode.Address { return p.address(0, 8) }
func (p *packet) src() decode.Address { return p.address(4, 12) }

// failed reports whether this is the receiver's own packet, returned because it could not be delivered.
func (p *packet) failed() bool { return binary.BigEndian.Uint32(p[16:]) != 0 }
func (p *packet) setFailed()   { binary.BigEndian.PutUint32(p[16:], statusTimedOut) }

// padding is the part of a packet's header that ibsim passes on unread. madsh marks its requests there.
func (p *packet) padding() []byte { return p[20:24] }

// mad returns the bytes that the sender gave; those after them are garbage.
func (p *packet) mad() decode.MAD {
	return p[packetHeader:][:min(binary.BigEndian.Uint64(p[24:]), decode.Size)]
}

// padded returns a copy of the MAD at its full size, as a wire would carry it.
func (p *packet) padded() decode.MAD {
	mad := make(decode.MAD, decode.Size)
	copy(mad, p.mad())
	return mad
}

// managementQP returns the queue pair from which a class's MADs are sent.
func managementQP(class decode.Class) decode.QPN {
	if class.IsSMP() {
		return 0
	}
	return 1
}
