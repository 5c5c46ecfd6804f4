package query

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// preconditions test again what was found when a write's names were resolved.
type preconditions struct {
	mu     sync.Mutex
	checks []func(context.Context) error
}

// addPrecondition needs a context from [ForWrite].
func addPrecondition(ctx context.Context, check func(context.Context) error) {
	p := ctx.Value(writeKey{}).(*preconditions)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.checks = append(p.checks, check)
}

// relyOn notes that a write is right only while a port stays where it was found.
func (r *Resolver) relyOn(ctx context.Context, port EndPort) {
	addPrecondition(ctx, func(ctx context.Context) error {
		there, err := r.portAt(ctx, port.Dest)
		if err != nil || there.Node == port.Node && there.Number == port.Number {
			return err
		}
		return fmt.Errorf("nothing was written, because %s passed from %q to %q while the question was open: "+
			"run the command again", port.Dest, r.nameOfPort(port), r.nameOfPort(there))
	})
}

// Recheck fails if a node that was found under [ForWrite] is no longer at its address.
func Recheck(ctx context.Context) error {
	p, isWrite := ctx.Value(writeKey{}).(*preconditions)
	if !isWrite {
		return nil
	}
	p.mu.Lock()
	checks := slices.Clone(p.checks)
	p.mu.Unlock()
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}
