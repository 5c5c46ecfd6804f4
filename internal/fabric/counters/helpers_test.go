package counters

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// rig is the default demo fabric with a clock of the test's own. Its port is
// host-b's first, which has 32-bit counters, and has sent 20,000,000 words.
type rig struct {
	*testing.T
	fabric *demo.Network
	port   demo.Port
	clock  atomic.Int64
	path   string
}

func newRig(t *testing.T) *rig {
	f, err := demo.Open("")
	must(t, err)
	r := &rig{T: t, fabric: f, port: f.Node("host-b").Port(1), path: filepath.Join(t.TempDir(), "state")}
	f.SetClock(func() time.Time { return time.Unix(r.clock.Load(), 0) })
	return r
}

func (r *rig) client() *umad.Client {
	transport, err := r.fabric.Attach("", 0)
	must(r, err)
	client := umad.NewClient(transport, umad.Options{AllowWrite: true})
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) agents(d query.Dest, choice Choice) *Agents {
	r.Helper()
	client := r.client()
	pma := NewPMA(client)
	selection, err := Select(r.Context(), pma, client, fabric.Namer{}, d, choice)
	must(r, err)
	return NewAgents(pma, selection.Ports)
}

func (r *rig) hostB() *Agents { return r.agents(query.Dest{LID: 24}, Choice{}) }

func (r *rig) read(a *Agents) []Sample {
	r.Helper()
	samples, err := a.Read(r.Context(), AllCounters)
	must(r, err)
	return samples
}

func (r *rig) tryUpdate(a, clearer *Agents) ([]Sample, []Cleared, error) {
	totals := Totals{Path: r.path, Clearer: clearer, Waiting: func() {}}
	return totals.Update(r.Context(), func() ([]Sample, error) { return a.Read(r.Context(), AllCounters) })
}

func (r *rig) update(a, clearer *Agents) *Sample {
	r.Helper()
	samples, _, err := r.tryUpdate(a, clearer)
	must(r, err)
	must(r, samples[0].Err)
	return &samples[0]
}

func (r *rig) wantSent(s *Sample, words uint64, lowerBound bool) {
	r.Helper()
	if got, low := s.Values[PortXmitData], s.LowerBound.Has(PortXmitData); got != words || low != lowerBound {
		r.Errorf("PortXmitData is %d, a lower bound: %t; want %d, %t", got, low, words, lowerBound)
	}
}

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	data, err := os.ReadFile(path)
	must(tb, err)
	return string(data)
}
