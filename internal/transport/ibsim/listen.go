package ibsim

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// opListen is madsh's own operation, for a fabric that it serves. Its data is a [claim].
const opListen operation = 0x6d01

// claim is a kind of request that a client receives.
type claim struct {
	class  decode.Class
	method decode.Method
	oui    uint32
}

func (c claim) control() *control {
	message := newControl(opListen)
	data := message.data()
	data[0] = byte(c.class)
	data[1] = byte(c.method)
	native.PutUint32(data[4:], c.oui)
	return message
}

// listen passes on the requests that a client claims.
func (a *bridged) listen(data []byte) error {
	listener, ok := a.transport.(umad.Listener)
	if !ok {
		return errRefused
	}
	return listener.Listen(decode.Class(data[0]), native.Uint32(data[4:]), decode.Method(data[1]))
}

// Listen makes the client a subnet manager in ibsim's eyes, since no other client gets requests. The SA's Reports
// are the exception: they come for the subscriptions that this transport then makes.
func (t *transport) Listen(class decode.Class, oui uint32, methods ...decode.Method) error {
	isIbsim := t.isIbsim.Load()
	if isIbsim && class == decode.ClassSA && slices.Equal(methods, []decode.Method{decode.MethodReport}) {
		t.wantsReports.Store(true)
		return nil
	}
	if isIbsim && (class == decode.ClassPMA || isMistaken(class)) {
		return fmt.Errorf("ibsim answers class %s itself, and passes it to no client; "+
			"a fabric from `madsh --demo serve` does", class)
	}
	if !class.HasOUI() {
		oui = 0
	}
	t.portMu.Lock()
	defer t.portMu.Unlock()
	for _, method := range methods {
		c := claim{class, method, oui}
		if err := t.register(c); err != nil {
			return err
		}
		t.claims.Store(c, true)
	}
	return nil
}

// register needs portMu.
func (t *transport) register(c claim) error {
	if !t.isIbsim.Load() {
		if err := t.link.ask(c.control()); err != nil {
			return fmt.Errorf("cannot listen for %s %s: another program on the port already does, "+
				"or the served fabric is a capture (%w)", c.class, c.method, err)
		}
		return nil
	}
	if t.isSM {
		return nil
	}
	// ibsim would let a second one in, and give the requests to whichever has the lower slot.
	portInfo := newControl(opPortInfo)
	if err := t.link.ask(portInfo); err != nil {
		return err
	}
	const isSM = 1 << 1
	if smp.PortInfo().Over(portInfo.data()).Uint(smp.PortInfo().CapabilityMask)&isSM != 0 {
		return fmt.Errorf("cannot listen for %s %s: ibsim gives a port's requests to one program, and this port "+
			"has one, such as OpenSM; choose another node with SIM_HOST", c.class, c.method)
	}
	message := newControl(opSetIsSM)
	native.PutUint32(message.data(), 1)
	if err := t.link.ask(message); err != nil {
		return err
	}
	t.isSM = true
	return nil
}

// registerAgain repeats the claims to a simulator that has restarted.
func (t *transport) registerAgain() error {
	t.isSM = false
	for c := range t.claims.Range {
		if err := t.register(c.(claim)); err != nil {
			return err
		}
	}
	return nil
}

// refuseUnclaimed answers a Get or a Set that nobody here serves, as Linux does. OpenSM asks every port that is
// marked as a subnet manager for its SMInfo, and on ibsim it would wait for ever.
func (t *transport) refuseUnclaimed(m umad.Message) (refused bool) {
	method := m.MAD.Method()
	if m.Err != nil || method != decode.MethodGet && method != decode.MethodSet {
		return false
	}
	if _, claimed := t.claims.Load(claim{m.MAD.Class(), method, m.MAD.OUI()}); claimed {
		return false
	}
	m.MAD = m.MAD.Reply(decode.StatusUnsupportedAttribute)
	go t.Send(m) //nolint:errcheck // to the asker, a failed send is a lost packet
	return true
}
