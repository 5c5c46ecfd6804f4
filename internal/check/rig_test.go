package check

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// rig is a client on a demo fabric. It runs on synctest's clock, so timeouts cost nothing.
type rig struct {
	*testing.T
	demo   *demo.Network
	client *umad.Client
}

// onScenario takes a scenario's name, or a topology file.
func onScenario(t *testing.T, name string, test func(rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network, err := demo.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		transport, err := network.Attach("", 0)
		if err != nil {
			t.Fatal(err)
		}
		client := umad.NewClient(transport, umad.Options{Retries: 2})
		defer client.Close()
		test(rig{t, network, client})
		time.Sleep(time.Minute) // for late answers to land
	})
}

func (r rig) verdict(skip ...string) Verdict {
	r.Helper()
	askAgent := func(ctx context.Context, end *topology.Port) error {
		_, err := query.AgentCapabilities(ctx, r.client, query.Dest{LID: end.LID, Node: end.Node.GUID}, decode.ClassPMA)
		return err
	}
	found, err := fabric.Survey(r.Context(), r.client, fabric.Checkup(askAgent), nil)
	if err != nil {
		r.Fatal(err)
	}
	verdict, err := (&Pass{Result: found, Context: r.Context(), Client: r.client, Skip: skip}).Run()
	if err != nil {
		r.Fatal(err)
	}
	return verdict
}

func (r rig) findings(skip ...string) (lines []string) {
	r.Helper()
	for _, f := range r.verdict(skip...).Findings {
		lines = append(lines, f.Kind+": "+f.Summary)
	}
	return lines
}

func (r rig) equal(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s: got %q\nwant %q", what, got, want)
	}
}
