package umad_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// askForTable returns how long a request for a table took, on synctest's clock.
func askForTable(t *testing.T, c *umad.Client, optional bool) (time.Duration, error) {
	start := time.Now()
	table := decode.MustAttribute(decode.ClassSA, "NodeRecord").NewMAD(decode.MethodGetTable, 0)
	_, err := c.Do(t.Context(), umad.Request{MAD: table, Optional: optional})
	return time.Since(start), err
}

func clientOfSA(t *testing.T, options umad.Options, answers func(decode.MAD) bool) *umad.Client {
	p := &peer{inbox: make(chan umad.Message, 16), closed: make(chan struct{})}
	p.answer = func(p *peer, _ int, m umad.Message) {
		if answers(m.MAD) {
			p.reply(m, 0, nil)
		}
	}
	options.Retries = 2
	c := umad.NewClient(p, options)
	t.Cleanup(func() { c.Close() })
	return c
}

func TestASilentSACostsOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isBack atomic.Bool
		var told []bool
		options := umad.Options{SASilent: func(_ decode.LID, silent bool) { told = append(told, silent) }}
		c := clientOfSA(t, options, func(decode.MAD) bool { return isBack.Load() })
		for i, step := range []struct {
			optional bool
			took     time.Duration
			err      error
		}{
			{true, 7 * time.Second, umad.ErrTimeout},
			{true, 100 * time.Millisecond, umad.ErrSASilent},
			{true, 0, umad.ErrSASilent},
			{false, 15 * time.Second, umad.ErrTimeout},
		} {
			if took, err := askForTable(t, c, step.optional); took != step.took || !errors.Is(err, step.err) {
				t.Errorf("step %d took %s, with %v", i, took, err)
			}
		}
		isBack.Store(true)
		if _, err := askForTable(t, c, true); err != nil || !slices.Equal(told, []bool{true, false}) {
			t.Errorf("once the SA is back: %v, and told %v", err, told)
		}
	})
}

func TestALostTableIsAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tables := 0
		options := umad.Options{SASilent: func(decode.LID, bool) { t.Error("the SA was called silent") }}
		c := clientOfSA(t, options, func(m decode.MAD) bool {
			if m.Method() == decode.MethodGetTable {
				tables++
			}
			return m.Method() == decode.MethodGet || tables == 2
		})
		if took, err := askForTable(t, c, true); err != nil || took != 5*time.Second {
			t.Errorf("took %s, with %v", took, err)
		}
	})
}

func TestALongWaitIsReportedAndEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waits []umad.Wait
		options := umad.Options{Waiting: func(w umad.Wait) { waits = append(waits, w) }}
		_, _ = askForTable(t, clientOfSA(t, options, func(decode.MAD) bool { return false }), false)
		want := umad.Wait{Request: "SA GetTable(NodeRecord) to LID 3", LID: 3, Elapsed: 1250 * time.Millisecond}
		if len(waits) < 15 || waits[0] != want || waits[len(waits)-1] != (umad.Wait{}) {
			t.Errorf("got %+v", waits)
		}
	})
}
