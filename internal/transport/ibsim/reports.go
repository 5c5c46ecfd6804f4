package ibsim

import (
	"errors"
	"math/rand/v2"
	"slices"

	"madsh/decode"
	"madsh/umad"
)

// ibsim gives requests for QP 1 only to a subnet manager, but those for a higher QP to the client that named it when it
// attached. The SA sends Reports to the QP from which the subscription came. So a client that listens for them
// subscribes from a QP of its own.

func newReportQP() decode.QPN { return 2 + rand.N[decode.QPN](1<<23) }

// Listen can only bring the Reports of subscriptions that this transport then makes.
func (t *transport) Listen(class decode.Class, _ uint32, methods ...decode.Method) error {
	isForReports := class == decode.ClassSA && slices.Equal(methods, []decode.Method{decode.MethodReport})
	if !isForReports || !t.isIbsim.Load() {
		return errors.New("this transport cannot receive other ports' requests")
	}
	t.wantsReports.Store(true)
	return nil
}

// redirectReports makes a packet that subscribes, or unsubscribes, come from the transport's own QP.
func (t *transport) redirectReports(p *packet, m umad.Message) {
	if !t.wantsReports.Load() || len(m.MAD) < decode.Size {
		return
	}
	a := decode.MustAttribute(decode.ClassSA, "InformInfo")
	if decode.Builtin().Of(m.MAD) == a {
		p.fill(decode.Address{QP: t.reportQP}, m.Peer, m.MAD)
		a.View(p.mad()).Get(a.MustField("QPN")).SetUint(uint64(t.reportQP))
	}
}

// hideReportQP shows a subscriber at QP 1, since a capture's reader takes a packet for any other QP for data.
func hideReportQP(p *decode.Packet) {
	const noticeID, informInfoID = 2, 3
	if id := p.MAD.AttrID(); p.MAD.Class() == decode.ClassSA && (id == noticeID || id == informInfoID) {
		p.Src.QP = min(p.Src.QP, 1)
		p.Dst.QP = min(p.Dst.QP, 1)
	}
}
