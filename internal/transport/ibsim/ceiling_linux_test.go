package ibsim

import (
	"testing"

	"madsh/decode"
	"madsh/internal/test/simtest"
	"madsh/umad"
)

// BenchmarkCeiling is the most that ibsim gives any client, for the cheapest request.
func BenchmarkCeiling(b *testing.B) {
	sim := simtest.Start(b, simtest.Options{NoSM: true})
	took, err := Ceiling(sim.Name, []umad.Message{nodeInfoAt(decode.PermissiveLID, 1)}, b.N)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(took.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(b.N)/took.Seconds(), "MADs/s")
}
