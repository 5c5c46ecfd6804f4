// Package change makes the Set that changes some fields of an attribute and no
// others. An agent takes a whole attribute at a time, so the Set starts as what
// a Get returned, and then follows the attribute's own rules, which
// docs/verification.md lists with their sources.
package change

import (
	"cmp"
	"context"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/umad"
)

// Agent is where a Set is to go.
type Agent struct {
	Client *umad.Client
	Dest   query.Dest
	// IsRecording says that the answers come from a file, whose keys are not the client's to match.
	IsRecording bool
}

// Draft is a Set in the making. The caller stores the new values in its
// [Draft.View], and then calls [Draft.Complete].
type Draft struct {
	// Before is the answer to the Get.
	Before decode.MAD
	Set    decode.MAD
	// Remark, if not empty, says what the Set has to change besides the named fields.
	Remark string
	// Port is what was read with a PortInfo.
	Port query.PortInfo

	attr     *decode.Attribute
	keyCheck keyCheck
}

// Read sends Gets of one attribute, and returns for each a Set that would change nothing.
func (a Agent) Read(ctx context.Context, attr *decode.Attribute, gets ...decode.MAD) ([]*Draft, error) {
	if isPortInfo(attr) {
		d, err := a.readPortInfo(ctx, attr, gets[0])
		return []*Draft{d}, err
	}
	drafts := make([]*Draft, len(gets))
	for i, get := range gets {
		resp, err := a.Client.Do(ctx, a.Dest.Request(get))
		if err != nil {
			return nil, err
		}
		drafts[i] = newDraft(attr, get, resp.MAD)
	}
	keyCheck, err := a.readKey(ctx, drafts[0])
	for _, d := range drafts {
		d.keyCheck = keyCheck
	}
	return drafts, err
}

func newDraft(attr *decode.Attribute, get, answer decode.MAD) *Draft {
	d := &Draft{Before: answer, Set: slices.Clone(get), attr: attr}
	d.Set.SetMethod(decode.MethodSet)
	if clearsCounters(attr) {
		// A counter can only be cleared, so none of their values goes back.
		if opCode := attr.Field("OpCode"); opCode != nil {
			d.View().SetUint(opCode, attr.View(answer).Uint(opCode))
		}
		return d
	}
	// All of the data goes back, since a newer device may hold more than the layout knows.
	copy(d.Set.Data(), answer.Data())
	d.View().ClearActions()
	return d
}

// View returns the attribute in the Set.
func (d *Draft) View() decode.View { return d.attr.View(d.Set) }

// Complete adds what an agent needs to act on the named values, which are those
// that the caller stored. It fails if the Set should not be sent.
func (d *Draft) Complete(named ...decode.Value) error {
	if d.keyCheck.isRecorded {
		d.keyCheck = d.keyCheck.asRecorded(d.Before.Key())
	}
	if err := cmp.Or(d.keyCheck.check(named), d.followRules(named)); err != nil {
		return query.Refusef("%w", err)
	}
	return nil
}

func (d *Draft) followRules(named []decode.Value) error {
	switch {
	case isPortInfo(d.attr):
		return d.completePortInfo(named)
	case clearsCounters(d.attr):
		return d.selectCounters(named)
	}
	for _, value := range named {
		d.enable(value, named)
	}
	return nil
}

func isNamed(named []decode.Value, names ...string) bool {
	return slices.ContainsFunc(named, func(v decode.Value) bool { return slices.Contains(names, v.Field().Name()) })
}
