package replay

import (
	"errors"
	"sync"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// Watch wraps a transport to record what MADs do not show: changes to the port, failures to send, and late or
// incomplete answers.
func (r *Recorder) Watch(t umad.Transport) umad.Transport {
	w := &watched{Transport: t, recorder: r, due: map[uint32]time.Time{}}
	if listener, ok := t.(umad.Listener); ok {
		return watchedListener{w, listener}
	}
	return w
}

type watched struct {
	umad.Transport
	recorder *Recorder

	mu  sync.Mutex
	due map[uint32]time.Time
	// caughtUp is when the client last found nothing unread. Only then could it time out the requests that were
	// due.
	caughtUp time.Time
}

// queued is a transport whose client waits past a timeout while messages are unread.
type queued interface{ Behind() bool }

func (w *watched) Behind() bool {
	now := time.Now()
	if q, ok := w.Transport.(queued); ok && q.Behind() {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.caughtUp = now
	return false
}

type watchedListener struct {
	*watched
	listener umad.Listener
}

func (w watchedListener) Listen(class decode.Class, oui uint32, methods ...decode.Method) error {
	return w.listener.Listen(class, oui, methods...)
}

func (w *watched) Port() umad.Port {
	port := w.Transport.Port()
	r := w.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if last, known := r.ports[port.Name()]; !known || !samePort(last, port) {
		r.turnTo(port)
	}
	return port
}

func (w *watched) Send(m umad.Message) error {
	// A transport that reports no timeouts would leave its requests here for ever.
	const maxAwaited = 1 << 16
	tid := uint32(m.MAD.TID())
	if m.Timeout > 0 {
		w.mu.Lock()
		if len(w.due) >= maxAwaited {
			clear(w.due)
		}
		w.due[tid] = time.Now().Add(m.Timeout)
		w.mu.Unlock()
	}
	err := w.Transport.Send(m)
	if err != nil {
		w.recorder.note(note{TID: tid, Failed: err.Error()})
	}
	return err
}

func (w *watched) Recv() (umad.Message, error) {
	m, err := w.Transport.Recv()
	if err != nil || m.Err == nil && !m.MAD.IsResponse() {
		return m, err
	}
	tid := uint32(m.MAD.TID())
	w.mu.Lock()
	due, awaited := w.due[tid]
	delete(w.due, tid)
	caughtUp := w.caughtUp
	w.mu.Unlock()
	switch {
	case errors.Is(m.Err, umad.ErrTimeout):
	case awaited && !caughtUp.Before(due):
		w.recorder.note(note{TID: tid, Late: true})
	case m.Err != nil:
		w.recorder.note(note{TID: tid, Incomplete: m.Err.Error()})
	}
	return m, nil
}
