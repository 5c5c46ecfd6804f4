package umad

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"madsh/decode"
)

// ErrSASilent is the [ErrTimeout] of an optional request that was not sent, because the SA has stopped answering.
var ErrSASilent = fmt.Errorf("not sent, because the SA gave %w to an earlier query", ErrTimeout)

const (
	// A silent SA is probed at most this often, and only when an optional request is made.
	probeEvery = 2 * time.Second
	// probeWait is how long that request waits for the probe. A later answer serves the next one.
	probeWait = 100 * time.Millisecond
)

// saHealth remembers whether the SA answers.
type saHealth struct {
	mu sync.Mutex
	// silent is the LID at which the SA did not answer, or zero. A new master starts afresh.
	silent           decode.LID
	answered, probed time.Time
	// reported is what [Options.SASilent] was last told.
	reported bool
}

func (h *saHealth) markAnswered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.silent = 0
	h.answered = time.Now()
}

// markSilent takes a timeout for silence, unless the SA has answered another request meanwhile.
func (h *saHealth) markSilent(lid decode.LID, asked time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.answered.Before(asked) {
		h.silent = lid
	}
}

func (h *saHealth) isSilent(lid decode.LID) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.silent == lid
}

func (h *saHealth) claimProbe() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.probed) < probeEvery {
		return false
	}
	h.probed = time.Now()
	return true
}

// report tells of a change. Silence is worth telling only once a request has had to do without the SA.
func (h *saHealth) report(lid decode.LID, didWithout bool, tell func(decode.LID, bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	silent := h.silent != 0
	if tell != nil && silent != h.reported && (didWithout || !silent) {
		h.reported = silent
		tell(lid, silent)
	}
}

// runSA is run for a request to the port's own SA.
func (x *exchange) runSA(ctx context.Context, options *Options) (Response, error) {
	health := &x.client.sa
	lid := x.message.Peer.LID
	if x.optional && x.staysSilent(ctx, options.Timeout) {
		health.report(lid, true, options.SASilent)
		return Response{}, x.fail(ErrSASilent)
	}
	asked := time.Now()
	response, err := x.run(ctx)
	timedOut := errors.Is(err, ErrTimeout) && !errors.Is(err, ErrSAKeyWrong) && !x.single
	gaveUp := errors.Is(err, context.DeadlineExceeded) && time.Since(asked) > options.Timeout
	if response.MAD != nil {
		health.markAnswered()
	} else if timedOut || gaveUp {
		health.markSilent(lid, asked)
	}
	health.report(lid, x.optional && timedOut, options.SASilent)
	return response, err
}

// staysSilent reports whether the SA was silent, and has not answered a probe since.
func (x *exchange) staysSilent(ctx context.Context, timeout time.Duration) bool {
	health := &x.client.sa
	lid := x.message.Peer.LID
	if !health.isSilent(lid) || !health.claimProbe() {
		return health.isSilent(lid)
	}
	done := make(chan struct{})
	probe := exchange{client: x.client, message: x.message}
	go func() {
		defer close(done)
		if probe.probeSA(context.WithoutCancel(ctx), 0, timeout) == nil {
			health.markAnswered()
		}
	}()
	select {
	case <-done:
	case <-time.After(probeWait):
	}
	return health.isSilent(lid)
}

// isWorthRetrying is false for an optional table if the SA does not answer a small
// query either. Those take the place of the retries, and wait a fifth as long.
func (x *exchange) isWorthRetrying(ctx context.Context) bool {
	if !x.optional || x.message.MAD.Method() != decode.MethodGetTable {
		return true
	}
	for range x.retries {
		if !errors.Is(x.probeSA(ctx, 0, x.message.Timeout/tableTimeoutFactor), ErrTimeout) {
			return true
		}
	}
	return false
}
