package umad

import (
	"context"
	"errors"
	"fmt"
	"time"

	"madsh/decode"
)

var (
	// ErrSAKeyWrong is an [ErrTimeout] whose cause is known: the SA drops requests that carry this SM_Key.
	ErrSAKeyWrong = fmt.Errorf("%w, because the SA key (--sm-key) is wrong: the SA answers only without it", ErrTimeout)
	// ErrSAKeyNeeded marks the refusal of a request that the SA takes only with its SM_Key.
	ErrSAKeyNeeded = errors.New("that needs the SA key (--sm-key)")
)

// saKey returns the SM_Key of an SA request, and zero for any other MAD.
func saKey(m decode.MAD) uint64 {
	if m.Class() != decode.ClassSA {
		return 0
	}
	return m.Key()
}

// needsSAKey reports whether a status is the one that an SA gives for the lack of its key.
func needsSAKey(m decode.MAD, status decode.Status) bool {
	if m.Class() != decode.ClassSA || saKey(m) != 0 {
		return false
	}
	attr := decode.Builtin().Of(m)
	if status != decode.StatusRequestInvalid || attr == nil {
		return status == decode.StatusRequestDenied
	}
	// OpenSM calls these two invalid, not denied.
	if attr.Name() == "InformInfo" {
		const firstSecurityTrap, lastSecurityTrap = 256, 259
		trap := attr.View(m).Uint(attr.MustField("TrapNumber"))
		return trap >= firstSecurityTrap && trap <= lastSecurityTrap
	}
	return attr.Name() == "P_KeyTableRecord"
}

// explainSilence returns [ErrSAKeyWrong] in place of a timeout that the request's key caused. An SA drops
// such a request without a word, so the only proof is one small query that it answers without the key
// and not with it.
func (x *exchange) explainSilence(ctx context.Context, err error) error {
	key := saKey(x.message.MAD)
	if key == 0 || !errors.Is(err, ErrTimeout) {
		return err
	}
	options := x.client.options.Load()
	wait := min(x.message.Timeout, options.Timeout)
	if x.probeSA(ctx, 0, wait) != nil || !errors.Is(x.probeSA(ctx, key, wait), ErrTimeout) {
		return err
	}
	previous := x.client.wrongSAKey.Swap(key)
	if previous != key && options.WrongSAKey != nil {
		options.WrongSAKey()
	}
	return ErrSAKeyWrong
}

func (x *exchange) probeSA(ctx context.Context, key uint64, timeout time.Duration) error {
	probe := exchange{client: x.client, node: x.node, message: x.message, isProbe: true}
	probe.message.Timeout = timeout
	probe.message.MAD = decode.MustAttribute(decode.ClassSA, "ClassPortInfo").NewMAD(decode.MethodGet, 0)
	probe.message.MAD.SetKey(key)
	_, _, err := probe.try(ctx)
	return err
}
