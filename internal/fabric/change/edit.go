package change

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
)

// FieldChange is one field of a Set.
type FieldChange struct {
	Field          request.Field
	Before, Wanted decode.Value
}

// Edit is one Set. A command has several only for a switch's SL-to-VL tables.
type Edit struct {
	// Latency is the round trip of the Set, once [Agent.Write] has sent it.
	Latency time.Duration
	*Draft
	Changes []FieldChange
}

// Prepare reads the attribute, and makes the Sets that store the query's values in its fields.
func (a Agent) Prepare(ctx context.Context, q *request.Agent, fields []request.Field) ([]Edit, error) {
	if q.LacksInputPort() {
		return nil, query.Refusef("a switch has an SL-to-VL table for each input port: " +
			"say which with InputPort=N, or AllInputPorts=1")
	}
	drafts, err := a.Read(ctx, q.Attr, q.Gets()...)
	if err != nil {
		return nil, fmt.Errorf("nothing was written, because the attribute could not be read first: %w", err)
	}
	q.UsePortInfo(drafts[0].Port)
	edits := make([]Edit, len(drafts))
	for i, draft := range drafts {
		if edits[i], err = fill(ctx, q, draft, fields); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// fill stores the terms' values in a Set.
func fill(ctx context.Context, q *request.Agent, draft *Draft, fields []request.Field) (Edit, error) {
	e := Edit{Draft: draft}
	var named []decode.Value
	for i, f := range fields {
		wanted, err := f.In(q.Reveal(draft.View()))
		if err != nil {
			return e, err
		}
		before, _ := f.In(q.View(ctx, draft.Before))
		if before.State() == decode.Unsupported {
			return e, query.Refusef("the node at %s lacks %s, so it has no %s", q.Dest, f.Requires(), f.Name())
		}
		if err := q.Store(ctx, wanted, q.Values[i].Value); err != nil {
			return e, err
		}
		named = append(named, wanted)
		e.Changes = append(e.Changes, FieldChange{Field: f, Before: before, Wanted: wanted})
	}
	return e, draft.Complete(named...)
}

// Write sends the Sets until one fails, and returns the answers to those that were made.
func (a Agent) Write(ctx context.Context, edits []Edit, resend bool) ([]decode.MAD, error) {
	var answers []decode.MAD
	for i, e := range edits {
		req := a.Dest.Request(e.Set)
		req.Resend = resend
		written, err := a.Client.Do(ctx, req)
		if err != nil && len(answers) > 0 {
			err = fmt.Errorf("only %d of %d tables were changed: %w", len(answers), len(edits), err)
		}
		if err != nil {
			return answers, err
		}
		answers = append(answers, written.MAD)
		edits[i].Latency = written.Latency
	}
	return answers, nil
}

// Took reports whether the node's answer has the value that was wanted. A replay
// answers with a stand-in for a key, which could be for any key but zero.
func (c FieldChange) Took(after decode.Value) bool {
	_, isStandIn := after.StandIn()
	return same(after, c.Wanted) || isStandIn && !c.Wanted.IsZero()
}

// SideEffects returns the fields that changed with a Set although it did not name them.
func (e Edit) SideEffects(before, after decode.View) []*decode.Field {
	return slices.DeleteFunc(after.Layout().Leaves(), func(f *decode.Field) bool {
		named := slices.ContainsFunc(e.Changes, func(c FieldChange) bool { return c.Field.Field == f })
		isIgnored := f.Count() > 0 || f.Kind() == decode.KindCounter || isEnabler(f)
		return named || isIgnored || same(before.Get(f), after.Get(f))
	})
}

func same(a, b decode.Value) bool {
	if a.Field().Width() <= 64 && !a.IsList() {
		return a.Wire() == b.Wire()
	}
	return bytes.Equal(a.Bytes(), b.Bytes())
}
