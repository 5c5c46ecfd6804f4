package counters

import (
	"io"
	"path/filepath"
	"testing"

	"madsh/internal/fabric"
	"madsh/internal/test/testenv"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// BenchmarkRound is what a watch of 5,007 nodes does between two sweeps.
func BenchmarkRound(b *testing.B) {
	f, err := demo.Open(testenv.Data(b, "topologies/public-hdr-5007-nodes.topo.gz"))
	must(b, err)
	transport, err := f.Attach("", 0)
	must(b, err)
	client := umad.NewClient(transport, umad.Options{})
	defer client.Close()
	found, err := fabric.Discover(b.Context(), client, nil)
	must(b, err)
	samples, err := newAgents(NewPMA(client), Readings(found)).Read(b.Context(), AllCounters)
	must(b, err)

	b.Run("rates", func(b *testing.B) {
		var meter Meter
		for b.Loop() {
			meter.Measure(samples)
		}
	})
	b.Run("prometheus", func(b *testing.B) {
		for b.Loop() {
			must(b, WritePrometheus(io.Discard, samples, fabric.Namer{}))
		}
	})
	b.Run("totals", func(b *testing.B) {
		totals := Totals{Path: filepath.Join(b.TempDir(), "state")}
		for b.Loop() {
			_, _, err := totals.Update(b.Context(), func() ([]Sample, error) { return samples, nil })
			must(b, err)
		}
	})
}
