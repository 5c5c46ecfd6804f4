package umad

import (
	"slices"
	"sync"
	"time"

	"madsh/decode"
)

const (
	// longWait is when a request is reported. It is over the default timeout, so that one lost MAD is not.
	longWait    = 1100 * time.Millisecond
	reportEvery = 250 * time.Millisecond
)

// Wait is the request that has waited longest for its answer. The zero Wait says that the last one has ended.
type Wait struct {
	// Request names the query and its address, as an error would.
	Request string
	// LID is the destination, or zero for a directed route.
	LID     decode.LID
	Elapsed time.Duration
}

// waits reports the oldest overdue request to [Options.Waiting]. A request that is answered in time never comes here.
type waits struct {
	mu      sync.Mutex
	overdue []*overdueRequest
	shown   *overdueRequest
	ticking bool
}

type overdueRequest struct {
	wait   Wait
	since  time.Time
	report func(Wait)
}

// markOverdue adds the exchange to the client's waits, the first time that it is called.
func (x *exchange) markOverdue() {
	report := x.client.options.Load().Waiting
	if report == nil || x.overdue != nil || x.isProbe {
		return
	}
	x.overdue = &overdueRequest{wait: Wait{Request: describe(x.message)}, since: time.Now(), report: report}
	if lid := x.message.Peer.LID; lid.IsUnicast() {
		x.overdue.wait.LID = lid
	}
	x.client.waits.add(x.overdue)
}

func (w *waits) add(r *overdueRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.overdue = append(w.overdue, r)
	if !w.ticking {
		w.ticking = true
		time.AfterFunc(reportEvery, w.tick)
	}
}

// remove ends a request's report before its caller goes on, and perhaps prints.
func (w *waits) remove(r *overdueRequest) {
	if r == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.overdue = slices.DeleteFunc(w.overdue, func(other *overdueRequest) bool { return other == r })
	if w.shown == r {
		w.shown = nil
		r.report(Wait{})
	}
}

func (w *waits) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.overdue) == 0 {
		w.ticking = false
		return
	}
	oldest := w.overdue[0]
	oldest.wait.Elapsed = time.Since(oldest.since)
	if oldest.wait.Elapsed >= longWait {
		w.shown = oldest
		oldest.report(oldest.wait)
	}
	time.AfterFunc(reportEvery, w.tick)
}
