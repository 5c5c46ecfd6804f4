package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model/names"
	"madsh/umad"
)

type writeKey struct{}

// ForWrite returns the context in which to resolve everything that a write
// names: its target, and any node given as a field's value. In it, part of a
// name is refused, and the node found is asked who it is.
func ForWrite(ctx context.Context) context.Context {
	if IsForWrite(ctx) {
		return ctx
	}
	return context.WithValue(ctx, writeKey{}, new(preconditions))
}

// IsForWrite reports whether a context came from [ForWrite].
func IsForWrite(ctx context.Context) bool { return ctx.Value(writeKey{}) != nil }

// portAt asks which port is at a destination now. Where a key keeps SMPs
// out, the SA's present record of the LID serves.
func (r *Resolver) portAt(ctx context.Context, d Dest) (EndPort, error) {
	node, err := GetNode(ctx, r.Client, d)
	if err == nil {
		port := EndPort{Dest: d, GUID: node.PortGUID, Number: node.EndPort()}
		if port.Description, err = GetDescription(ctx, r.Client, d); err == nil {
			port.Node = node.GUID
			return port, nil
		}
	}
	if d.LID != 0 && ctx.Err() == nil {
		ports, _ := r.nodeRecords(ctx, NodeRecord(d.LID))
		if len(ports) == 1 {
			return ports[0], nil
		}
	}
	return EndPort{}, fmt.Errorf("nothing was written, because the node at %s did not say which it is: %w", d, err)
}

func (p EndPort) isUnchanged(listed EndPort) bool {
	return p.id() == listed.id() && p.Description == listed.Description
}

// resweep is for when the lists have proved out of date, as the SA's own is until
// its subnet manager notices a change. Directed routes do not depend on either.
func (r *Resolver) resweep(ctx context.Context) ([]EndPort, error) {
	r.forget()
	return r.fromSweep(ctx)
}

// confirmName makes sure that a write goes to the node that has a name now.
func (r *Resolver) confirmName(ctx context.Context, text string, port EndPort) (Dest, error) {
	there, err := r.portAt(ctx, port.Dest)
	if err != nil {
		return Dest{}, err
	}
	if there.isUnchanged(port) {
		r.relyOn(ctx, port)
		return port.Dest, nil
	}
	swept, err := r.resweep(ctx)
	found := r.candidates(swept, text)
	if err != nil && (len(found.ports) == 0 || found.ports[0].Node != port.Node) {
		return Dest{}, fmt.Errorf("nothing was written, because %q is no longer at %s, and a sweep did not find it: %w",
			text, port.Dest, err)
	}
	port, err = r.pick(ctx, found, swept)
	if err == nil {
		r.relyOn(ctx, port)
	}
	return port.Dest, err
}

// confirmedResult is [matcher.result], but for a write it first asks each node that was taken from a list who it is.
func (m *matcher) confirmedResult(ctx context.Context) (Targets, error) {
	targets, err := m.result(ctx)
	if err != nil || !IsForWrite(ctx) {
		return targets, err
	}
	failures := parallel.Try(ctx, len(targets.List), parallel.Workers(m.Client), func(i int) error {
		t := targets.List[i]
		if t.port == nil {
			return nil
		}
		m.relyOn(ctx, *t.port)
		there, err := m.portAt(ctx, t.port.Dest)
		if err != nil || there.isUnchanged(*t.port) {
			return err
		}
		m.forget()
		return fmt.Errorf("nothing was written, because %q was listed at %s, where %q (%s) answers now: "+
			"run the command again after the subnet manager's next sweep",
			t.Name, t.port.Dest, m.nameOfPort(there), there.Node)
	})
	return targets, cmp.Or(ctx.Err(), cmp.Or(failures...))
}

// confirmGUID makes sure that a write goes to the node or port that has a GUID.
func (r *Resolver) confirmGUID(ctx context.Context, guid decode.GUID, d Dest) (Dest, error) {
	there, err := r.portAt(ctx, d)
	if err != nil {
		return Dest{}, err
	}
	if there.GUID == guid || there.Node == guid {
		d.Node = there.Node
		r.relyOn(ctx, there)
		return d, nil
	}
	swept, _ := r.resweep(ctx) // whatever it missed, the answer below is no
	if ports := havingGUID(swept, guid); len(ports) > 0 {
		r.relyOn(ctx, ports[0])
		return ports[0].Dest, nil
	}
	return Dest{}, fmt.Errorf("nothing was written, because GUID %s leads to %s, where %q answers with port GUID %s: "+
		"it is an alias of that port, or it has left the fabric", guid, d, r.nameOfPort(there), there.GUID)
}

// checkLID fails if another node answers at the LID that a route's end claims.
// Silence proves nothing, and the write itself will show it.
func checkLID(ctx context.Context, c *umad.Client, routed Dest, lid decode.LID) error {
	meant, err := GetNode(ctx, c, routed)
	if err != nil {
		return err
	}
	there, err := GetNode(ctx, c, Dest{LID: lid})
	if err != nil || there.GUID == meant.GUID {
		return ctx.Err()
	}
	name := there.GUID.String()
	if description, err := GetDescription(ctx, c, Dest{LID: lid}); err == nil {
		name = names.OneLine(description)
	}
	return fmt.Errorf("nothing was written, because the target has LID %d, but %s answers there: "+
		"`doctor` looks for duplicate LIDs and broken routes", lid, name)
}

// IfLost filters the error of a query that only checks a write. A lost query
// stops the write; one that the agent refuses, or that a recording lacks, does not.
func IfLost(ctx context.Context, err error) error {
	if errors.Is(err, umad.ErrTimeout) || ctx.Err() != nil {
		return err
	}
	return nil
}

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
		if err != nil || there.id() == port.id() {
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
