package fabric

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"madsh/decode"
	"madsh/umad"
)

func TestNothingIsSentToAnUnroutableLID(t *testing.T) {
	sweeps := map[string]func(rig) (*Result, error){
		"doctor":   func(r rig) (*Result, error) { return r.survey(Checkup(&Thresholds{})), nil },
		"errors":   func(r rig) (*Result, error) { return r.survey(Plan{Errors: &Thresholds{}}), nil },
		"snapshot": func(r rig) (*Result, error) { return AskEverything(r.Context(), r.client, nil) },
		"counters": func(r rig) (*Result, error) {
			f := r.survey(Plan{Routes: true})
			readings := f.Readings(false)
			err := NewPMA(r.client).Sweep(r.Context(), readings, AllCounters)
			for _, reading := range readings {
				if reading.Err != nil {
					f.Problems = append(f.Problems, Problem{Kind: Uncounted, Err: reading.Err})
				}
			}
			return f, err
		},
	}
	const node05 decode.LID = 110
	faults := map[string]func(rig){
		"route there is broken: leaf-2 (LID 12) has no entry for LID 110": func(r rig) { r.demo.Node("leaf-2").SetRoute(node05, NoRoute) },
		"goes round in a loop":               func(r rig) { r.demo.Node("leaf-2").SetRoute(node05, 7) },
		"is delivered to node-04":            func(r rig) { r.demo.Node("leaf-2").SetRoute(node05, 1) },
		"port 5, which is in state Down":     func(r rig) { r.demo.Node("leaf-2").SetRoute(node05, 5) },
		"route back is broken: leaf-2 (LID ": func(r rig) { r.demo.Node("leaf-2").SetRoute(102, NoRoute) },
	}
	for name, sweep := range sweeps {
		for says, plant := range faults {
			onScenario(t, "fat-tree", func(r rig) {
				plant(r)
				transport, err := r.demo.Attach("", 0)
				if err != nil {
					t.Fatal(err)
				}
				var asked sync.Map
				r.client = umad.NewClient(transport, umad.Options{Observe: func(p decode.Packet) { asked.Store(p.Dst.LID, true) }})
				defer r.client.Close()
				f, err := sweep(r)
				_, sent := asked.Load(node05)
				_, sentToOthers := asked.Load(decode.LID(114))
				named := slices.ContainsFunc(f.Problems, func(p Problem) bool { return strings.Contains(p.Err.Error(), says) })
				waited := slices.ContainsFunc(f.Problems, func(p Problem) bool { return errors.Is(p.Err, umad.ErrTimeout) })
				if err != nil || sent || !sentToOthers || !named || waited {
					t.Errorf("%s, %q: sent %v, to others %v, %v: %v", name, says, sent, sentToOthers, err, f.Problems)
				}
			})
		}
	}
}
