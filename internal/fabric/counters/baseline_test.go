package counters

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
)

func TestAVersion2BaselineIsRead(t *testing.T) {
	const path = "testdata/baseline-v2.jsonl"
	baseline, err := LoadBaseline(path)
	must(t, err)
	var again strings.Builder
	must(t, baseline.ledger.write(&again))
	if again.String() != readFile(t, path) {
		t.Errorf("written again as\n%s", &again)
	}

	r := newRig(t)
	r.port.SetCounter("LinkDownedCounter", 30)
	samples := r.read(r.hostB())
	samples[0].Time = time.Date(2026, 1, 1, 10, 0, 10, 0, time.UTC)
	baseline.Compare(samples, AllCounters)
	words, _ := samples[0].Change.Rate(PortXmitData)
	downs, _ := samples[0].Change.Rate(LinkDownedCounter)
	if words != 100 || downs != 0.5 || samples[0].Change.Elapsed != time.Minute {
		t.Errorf("%g words and %g downs a second, in %s", words, downs, samples[0].Change.Elapsed)
	}
	want := []Vanished{{"null mlx5_0", 0x0002c9030000b001, []uint8{1}}}
	for _, scope := range []Scope{{Fabric: true}, {Sysfs: true}, {Nodes: map[decode.GUID]bool{0x0002c9030000b000: true}}} {
		if got := baseline.Vanished(samples, scope); !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: got %v", scope, got)
		}
	}
	if got := baseline.Vanished(samples, Scope{Nodes: map[decode.GUID]bool{0x0002c9030000a5b4: true}}); got != nil {
		t.Errorf("another node's port was missed: %v", got)
	}
}

func TestEachCounterKeepsTheTimeOfItsOwnSave(t *testing.T) {
	r := newRig(t)
	a := r.hostB()
	readAt := func(second int64, want CounterSet) []Sample {
		samples, err := a.Read(t.Context(), want)
		must(t, err)
		samples[0].Time = time.Unix(second, 0)
		return samples
	}
	for second, want := range []CounterSet{AllCounters, TrafficCounters, PortXmitData.Set()} {
		_, err := SaveBaseline(t.Context(), r.path, readAt(int64(second), want), fabric.Namer{}, func() {})
		must(t, err)
	}
	r.port.SetCounter("SymbolErrorCounter", 50)
	baseline, err := LoadBaseline(r.path)
	must(t, err)
	samples := readAt(10, AllCounters)
	baseline.Compare(samples, AllCounters)
	must(t, samples[0].Gap)
	for _, c := range []*Change{samples[0].Change, SumByNode(samples)[0].Change} {
		rate, _ := c.Rate(SymbolErrorCounter)
		if rate != 5 || c.Span(PortRcvData) != 9*time.Second || c.Span(PortXmitData) != 8*time.Second {
			t.Errorf("%g errors a second, and the spans %v", rate, c.spans)
		}
	}
}
