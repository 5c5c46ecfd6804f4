package counters

import (
	"testing"

	"madsh/internal/model/topology"
)

func TestASaturatedCounterIsNewOnlyOnce(t *testing.T) {
	port := &new(topology.Fabric).Add(topology.Switch, 1, "", 1).Ports[1]
	reading := func(value uint64) Reading {
		r := Reading{Port: port, Counters: Counters{Has: SymbolErrorCounter.Set()}}
		r.Values[SymbolErrorCounter] = value
		if value == 0xffff {
			r.Saturated = r.Has
		}
		return r
	}
	for saved, stuck := range map[uint64]int{0xfffe: 0, 0xffff: 1} {
		check := &Check{Thresholds: &Thresholds{}, Since: NewBaseline("", []Sample{newSample(reading(saved))}, nil)}
		rise := check.sinceBaseline(reading(0xffff))
		isNew := check.isFaulty(&rise.Counters)
		if isNew != (stuck == 0) || check.Doubts != (Doubts{Stuck: stuck}) {
			t.Errorf("since %d: new %v, doubts %+v", saved, isNew, check.Doubts)
		}
	}
}
