package events

import (
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/umad"
)

// maxWaiting bounds the notices that wait in a storm. A sweep makes up for the rest.
const maxWaiting = 4096

// notice is a generic trap that the SA has passed on.
type notice struct {
	decode.View
	arrived time.Time
}

func (n notice) value(field string) decode.Value { return query.Value(n.View, field) }

func (n notice) trap() uint64 { return n.value("TrapNumber").Wire() }

// isFromSM is true of the traps by which the subnet manager says that a port has come or gone.
func (n notice) isFromSM() bool {
	return n.trap() == model.TrapInService || n.trap() == model.TrapOutOfService
}

// asTrap returns the SMP in which the node sent the notice to its subnet manager.
func (n notice) asTrap() decode.MAD {
	m := decode.NewMAD(decode.ClassSMP, decode.MethodTrap, model.NoticeID, 0)
	copy(m.Data(), n.Bytes())
	return m
}

// mailbox takes Reports from the client's goroutine, which must not wait.
type mailbox chan notice

func (b mailbox) put(report umad.Message) {
	if report.MAD.AttrID() != model.NoticeID || len(report.MAD) < decode.Size {
		return
	}
	n := notice{decode.MustAttribute(decode.ClassSA, "Notice").View(report.MAD), time.Now()}
	// The port also gets the Reports of other programs' subscriptions.
	if n.value("IsGeneric").Wire() == 0 || !slices.Contains(traps, n.trap()) {
		return
	}
	select {
	case b <- n:
	default:
	}
}

// take empties the mailbox, whose first notice has been received. A notice may have been lost if it was full.
func (b mailbox) take(first notice) (notices []notice, isWhole bool) {
	notices = []notice{first}
	for len(b) > 0 && len(notices) < maxWaiting {
		notices = append(notices, <-b)
	}
	return notices, len(notices) < maxWaiting
}
