package change_test

import (
	"errors"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/umad"
)

func TestAnEditChangesOneEntry(t *testing.T) {
	a := agentOn(t, open(t, ""), leaf, umad.Options{})
	attr := decode.MustAttribute(decode.ClassSMP, "LFT")
	q, err := request.Builder{}.Agent(t.Context(), attr, []request.Term{{Name: "Port[24]", Op: '=', Value: "7"}})
	must(t, err)
	fields, err := q.NamedFields()
	must(t, err)
	edits, err := a.Prepare(t.Context(), q, fields)
	must(t, err)
	_, err = a.Write(t.Context(), edits, false)
	must(t, err)
	want := attr.View(edits[0].Before).Bytes()
	want[24] = 7
	got, err := query.Get(t.Context(), a.Client, leaf, attr, 0)
	if err != nil || string(got.Bytes()) != string(want) {
		t.Errorf("the table is %x, want %x; %v", got.Bytes(), want, err)
	}
}

func TestPortActions(t *testing.T) {
	a := agentOn(t, open(t, ""), leaf, umad.Options{})
	node, err := query.GetNode(t.Context(), a.Client, leaf)
	must(t, err)
	for i, step := range []struct {
		action         change.Action
		sends, refused bool
	}{
		{change.Enable, false, false}, // a Set would take the link down
		{change.Disable, true, false},
		{change.Disable, false, false},
		{change.Reset, false, true},
		{change.Enable, true, false},
		{change.Reset, true, false},
	} {
		c := change.PortChange{Agent: a, Action: step.action, Node: node, Port: 4}
		draft, _, err := c.Prepare(t.Context())
		_, refused := errors.AsType[query.RefusedError](err)
		if (draft != nil) != step.sends || refused != step.refused || c.Warning() != "" {
			t.Fatalf("step %d, %s: has a Set: %t, warning %q, error %v", i, step.action, draft != nil, c.Warning(), err)
		}
		if draft != nil {
			_, err = c.Send(t.Context(), draft)
			must(t, err)
		}
	}
	if (change.PortChange{Agent: a, Action: change.Disable, Node: node, Port: node.Entry}).Warning() == "" {
		t.Error("no warning for the link that reaches the switch")
	}
}
