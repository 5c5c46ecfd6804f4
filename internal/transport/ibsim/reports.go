package ibsim

import (
	"math/rand/v2"

	"madsh/decode"
	"madsh/umad"
)

// ibsim gives requests for QP 1 only to a subnet manager, but those for a higher QP to the client that named it when it
// attached. The SA sends Reports to the QP from which the subscription came. So a client that listens for them
// subscribes from a QP of its own.

func newReportQP() decode.QPN { return 2 + rand.N[decode.QPN](1<<23) }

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
