package counters

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/umad"
)

func TestNothingIsSentToAnUnroutableLID(t *testing.T) {
	sweeps := map[string]func(sweepRig) (*fabric.Result, error){
		"doctor": func(r sweepRig) (*fabric.Result, error) { return r.survey(fabric.Checkup(r.check(true).Read)), nil },
		"errors": func(r sweepRig) (*fabric.Result, error) {
			return r.survey(fabric.Plan{Counters: r.check(false).Read}), nil
		},
		"snapshot": func(r sweepRig) (*fabric.Result, error) {
			return fabric.AskEverything(r.Context(), r.client, fabric.Affordable, NewPMA(r.client).ReadAll, nil)
		},
		"counters": func(r sweepRig) (*fabric.Result, error) {
			f := r.survey(fabric.Plan{Routes: true})
			readings := Readings(f)
			err := NewPMA(r.client).Sweep(r.Context(), readings, AllCounters)
			for _, reading := range readings {
				if reading.Err != nil {
					f.Problems = append(f.Problems, fabric.Problem{Kind: fabric.Uncounted, Err: reading.Err})
				}
			}
			return f, err
		},
	}
	const node05 decode.LID = 110
	faults := map[string]func(sweepRig){
		"route there is broken: leaf-2 (LID 12) has no entry for LID 110": func(r sweepRig) { r.demo.Node("leaf-2").SetRoute(node05, model.NoRoute) },
		"goes round in a loop":               func(r sweepRig) { r.demo.Node("leaf-2").SetRoute(node05, 7) },
		"is delivered to node-04":            func(r sweepRig) { r.demo.Node("leaf-2").SetRoute(node05, 1) },
		"port 5, which is in state Down":     func(r sweepRig) { r.demo.Node("leaf-2").SetRoute(node05, 5) },
		"route back is broken: leaf-2 (LID ": func(r sweepRig) { r.demo.Node("leaf-2").SetRoute(102, model.NoRoute) },
	}
	for name, sweep := range sweeps {
		for says, plant := range faults {
			onScenario(t, "fat-tree", func(r sweepRig) {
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
				named := slices.ContainsFunc(f.Problems, func(p fabric.Problem) bool { return strings.Contains(p.Err.Error(), says) })
				waited := slices.ContainsFunc(f.Problems, func(p fabric.Problem) bool { return errors.Is(p.Err, umad.ErrTimeout) })
				if err != nil || sent || !sentToOthers || !named || waited {
					t.Errorf("%s, %q: sent %v, to others %v, %v: %v", name, says, sent, sentToOthers, err, f.Problems)
				}
			})
		}
	}
}
