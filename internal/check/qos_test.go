package check

import (
	"maps"
	"slices"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/model/qos"
	"madsh/internal/model/topology"
)

// The walk by destination must find just the pairs that tracing each route does.
func TestLivePairsAreThoseOfEveryTrace(t *testing.T) {
	type turn struct {
		node    string
		in, out uint8
	}
	for _, scenario := range []string{"fat-tree", "slow-path", "two-ports"} {
		onScenario(t, scenario, func(r rig) {
			found, err := fabric.Survey(r.Context(), r.client, fabric.Plan{Forwarding: true}, nil)
			if err != nil {
				r.Fatal(err)
			}
			walker := &route.Walker{Client: r.client}
			want := map[turn]bool{}
			isSwitch := func(p *topology.Port) bool { return p.Node.Type == topology.Switch }
			for from := range found.EndPorts() {
				start, err := walker.Locate(r.Context(), found.Route(from))
				if err != nil {
					r.Fatal(err)
				}
				for to := range found.EndPorts() {
					if isSwitch(to) && from != found.Origin || isSwitch(from) && to != found.Origin {
						continue
					}
					for lid := range to.LIDs() {
						if isSwitch(from) && lid != to.LID {
							continue
						}
						var in uint8
						for _, hop := range walker.Unicast(r.Context(), start, query.Dest{LID: lid}).Hops {
							want[turn{hop.From.Node.Description, in, hop.From.Number}] = true
							in = hop.To.Number
						}
					}
				}
			}
			exits, isWhole := qos.LiveExits(found.State)
			got := map[turn]bool{}
			for _, exit := range exits {
				for _, pair := range exit.Pairs {
					got[turn{exit.Port.Node.Description, pair.In, exit.Port.Number}] = true
				}
			}
			if !isWhole || len(want) == 0 || !maps.Equal(got, want) {
				r.Errorf("%s: got %v\nwant %v", scenario, slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))
			}
		})
	}
}

func TestTheGroupThatUsesAnSLIsTheFirstOfThoseOnOneMLID(t *testing.T) {
	onScenario(t, "default", func(r rig) {
		found, err := fabric.Survey(r.Context(), r.client, fabric.Plan{}, nil)
		if err != nil {
			r.Fatal(err)
		}
		p := &Pass{Result: found, Context: r.Context(), Client: r.client}
		p.Read(fabric.Tables{Groups: true})
		for last := range byte(200) {
			record := decode.MustAttribute(decode.ClassSA, "MCMemberRecord").New()
			mgid := decode.GID{0xff, 0x12, 15: last + 1}
			copy(record.Bytes(), mgid[:])
			query.Value(record, "MLID").SetUint(0xc005)
			query.Value(record, "SL").SetUint(5)
			found.Groups.Add(record.Bytes(), 0)
		}
		if got := p.usersOfSLs([]*qos.Fault{{SL: 5}})[5]; got != "multicast group ff12::1 uses it" {
			r.Errorf("got %q", got)
		}
	})
}
