package fabric

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// rig is a client on a demo fabric. It runs on synctest's clock, so timeouts
// cost nothing, and a time counts round trips exactly.
type rig struct {
	*testing.T
	demo   *demo.Network
	client *umad.Client
}

func onFabric(t *testing.T, open func() (*demo.Network, error), test func(rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f, err := open()
		if err != nil {
			t.Fatal(err)
		}
		r := rig{T: t, demo: f}.at("", 0)
		test(r)
		time.Sleep(time.Minute) // for late answers to land
	})
}

func onScenario(t *testing.T, name string, test func(rig)) {
	t.Helper()
	onFabric(t, func() (*demo.Network, error) { return demo.Open(name) }, test)
}

func onTopology(t *testing.T, f *topology.Fabric, test func(rig)) {
	t.Helper()
	onFabric(t, func() (*demo.Network, error) { return demo.New(parse(t, fabrictest.Text(f))) }, test)
}

func parse(t *testing.T, text string) *topology.Fabric {
	t.Helper()
	f, err := topology.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// at returns a rig with a new client, with madsh's defaults, on a node's port.
func (r rig) at(node string, port int) rig {
	transport, err := r.demo.Attach(node, port)
	if err != nil {
		r.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{Retries: 2})
	r.Cleanup(func() { client.Close() })
	r.client = client
	return r
}

func (r rig) survey(plan Plan) *Result {
	r.Helper()
	f, err := Survey(r.Context(), r.client, plan, nil)
	if err != nil {
		r.Fatal(err)
	}
	return f
}

// askAgents stands in for package counters, which imports this one. It sends one query to each performance agent.
func askAgents(c *umad.Client) CounterReader {
	return func(ctx context.Context, end *topology.Port) error {
		_, err := query.AgentCapabilities(ctx, c, query.Dest{LID: end.LID, Node: end.Node.GUID}, decode.ClassPMA)
		return err
	}
}

func (r rig) checkup() *Result { r.Helper(); return r.survey(Checkup(askAgents(r.client))) }

func (r rig) discover() *Result { r.Helper(); return r.survey(Plan{}) }

func problems(f *Result) (lines []string) {
	for _, p := range f.Problems {
		what, _ := p.Describe(Namer{})
		lines = append(lines, what)
	}
	return lines
}

func (r rig) equal(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		only := func(a, b []string) []string {
			a = slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) })
			return a[:min(len(a), 10)]
		}
		r.Errorf("%s: got %d, want %d\nnot wanted: %q\nmissing: %q", what, len(got), len(want), only(got, want), only(want, got))
	}
}

// whole checks that a discovery found a topology, and met no problem.
func (r rig) whole(got *Result, want *topology.Fabric) {
	r.Helper()
	r.equal("problems", problems(got), nil)
	r.equal("cables", fabrictest.Cables(got.Fabric), fabrictest.Cables(want))
}

func portOf(f *Result, description string, number int) *topology.Port {
	return fabrictest.Named(f.Fabric, description).Port(number)
}

// Findings runs doctor's checks. findings_test.go sets it.
var Findings func(context.Context, *umad.Client, *Result) ([]Finding, error)

// faults returns the findings that are more than minor.
func (r rig) faults(f *Result) (lines []string) {
	r.Helper()
	findings, err := Findings(r.Context(), r.client, f)
	if err != nil {
		r.Fatal(err)
	}
	for _, finding := range findings {
		if finding.Severity != Minor {
			lines = append(lines, finding.Kind+": "+finding.Summary)
		}
	}
	return lines
}
