package events

import (
	"slices"
	"sync"
	"time"

	"madsh/decode"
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

func (n notice) value(field string) decode.Value { return n.Get(n.Layout().MustField(field)) }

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
type mailbox struct {
	filled chan struct{}

	mu         sync.Mutex
	notices    []notice
	overflowed bool
}

func newMailbox() *mailbox { return &mailbox{filled: make(chan struct{}, 1)} }

func (b *mailbox) put(report umad.Message) {
	if report.MAD.AttrID() != model.NoticeID || len(report.MAD) < decode.Size {
		return
	}
	n := notice{decode.MustAttribute(decode.ClassSA, "Notice").View(report.MAD), time.Now()}
	// The port also gets the Reports of other programs' subscriptions.
	if n.value("IsGeneric").Wire() == 0 || !slices.Contains(traps, n.trap()) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.notices) == maxWaiting {
		b.overflowed = true
		return
	}
	b.notices = append(b.notices, n)
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

// take empties the mailbox, and reports whether it kept every notice.
func (b *mailbox) take() (notices []notice, isWhole bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	notices = b.notices
	isWhole = !b.overflowed
	b.notices = nil
	b.overflowed = false
	select {
	case <-b.filled:
	default:
	}
	return notices, isWhole
}
