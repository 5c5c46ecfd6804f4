package check

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/model"
	"madsh/internal/model/load"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/umad"
)

// setOn changes a block of a switch's attribute. The demo's switches have LIDs 1, 2 and 11 to 14.
func (r rig) setOn(sw decode.LID, name string, block uint32, change func(decode.View)) {
	r.Helper()
	attr := decode.MustAttribute(decode.ClassSMP, name)
	dest := query.Dest{LID: sw}
	old, err := query.Get(r.Context(), r.client, dest, attr, block)
	if err != nil {
		r.Fatal(err)
	}
	m := attr.NewMAD(decode.MethodSet, block)
	copy(m.Data(), old.Bytes())
	change(attr.View(m))
	if _, err := query.Send(r.Context(), r.writer(), attr, dest.Request(m)); err != nil {
		r.Fatal(err)
	}
}

// setGroup sets the ports of a group. In the demo, groups 3 to 5 lead to leaf-2, leaf-3 and leaf-4.
func (r rig) setGroup(sw decode.LID, group uint32, ports ...uint8) {
	var set model.PortSet
	for _, port := range ports {
		set.Add(port)
	}
	r.setOn(sw, "ARGroupTable", group/2, func(v decode.View) { set.PutMap(v.Bytes()[group%2*32:]) })
}

func (r rig) setField(sw decode.LID, attribute, field string, value uint64) {
	r.setOn(sw, attribute, 0, func(v decode.View) { query.Value(v, field).SetUint(value) })
}

func TestWhatOnlyGroupsShow(t *testing.T) {
	loop := func(r rig) { r.demo.Node("spine-2").SetRoute(104, 1) }
	for name, test := range map[string]struct {
		plant         func(rig)
		findings, gap string
	}{
		"nothing": {func(rig) {}, "", ""},
		"a loop": {loop,
			"adaptive routing, packets for node-04 (LID 104) go round|adaptive routes make a credit loop", ""},
		"no entry": {func(r rig) { r.demo.Node("spine-2").SetRoute(104, model.NoRoute) },
			"adaptive routing, spine-2 (LID 2) has no route to node-04", ""},
		"a host's port": {func(r rig) { r.setGroup(11, 3, 2, 7, 8) },
			"leaf-1 (LID 11) delivers packets for node-04", ""},
		"a dead port": {func(r rig) { r.setGroup(11, 3, 5, 7, 8) }, "leaf-1 (LID 11) has a dead port", ""},
		"a loop, but off": {func(r rig) {
			loop(r)
			for leaf := range decode.LID(4) {
				r.setField(11+leaf, "ARInfo", "AREnabled", 0)
			}
		}, "", ""},
		"a group without the static port": {func(r rig) { r.setGroup(11, 3, 2) }, "", "does not fit"},
		"private tables": {func(r rig) { r.setField(12, "PrivateLFTInfo", "ActiveMode", 1) }, "",
			"at leaf-2: private forwarding tables are in use"},
		"subgroups": {func(r rig) { r.setField(12, "ARInfo", "SubGroupsActive", 1) }, "",
			"at leaf-2: it uses subgroups"},
	} {
		t.Run(name, func(t *testing.T) {
			onScenario(t, "nvidia", func(r rig) {
				test.plant(r)
				want := strings.FieldsFunc(test.findings, func(c rune) bool { return c == '|' })
				if got := r.findings(); !slices.EqualFunc(got, want, strings.Contains) {
					r.Errorf("got %q, want %q", got, want)
				}
				gaps := ""
				for _, gap := range r.verdict().NotChecked {
					if strings.HasPrefix(gap.What, "adaptive") {
						gaps += gap.What + ": " + gap.Why
					}
				}
				if !strings.Contains(gaps, test.gap) || test.gap == "" && gaps != "" {
					r.Errorf("not checked: %q, want %q", gaps, test.gap)
				}
				if peak := r.demo.Node("leaf-1").PeakSMPs(); peak > parallel.SMPsPerNode {
					r.Errorf("%d SMPs were in flight at one switch", peak)
				}
			})
		})
	}
}

// Two switches each have a plane of h1 and of h2. The first one's group for h2 has a port that leads to h1.
const twoPlanes = `Switch 8 "S-000000000000a000" # "sw-1" enhanced port 0 lid 10 lmc 0
[8] "S-000000000000b000"[8] # "sw-2" lid 11 1xXDR
Switch 8 "S-000000000000b000" # "sw-2" enhanced port 0 lid 11 lmc 0
Ca 2 "H-0000000000001000" # "h1"
[1](1000) "S-000000000000a000"[1] # lid 1 lmc 0 "sw-1" lid 10 1xXDR
[2](1000) "S-000000000000b000"[1] # lid 1 lmc 0 "sw-2" lid 11 1xXDR
Ca 2 "H-0000000000002000" # "h2"
[1](2000) "S-000000000000a000"[2] # lid 2 lmc 0 "sw-1" lid 10 1xXDR
[2](2000) "S-000000000000b000"[2] # lid 2 lmc 0 "sw-2" lid 11 1xXDR
`

func TestAGroupFailsAHostWithPlanesOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "planes.topo")
	if err := os.WriteFile(path, []byte(twoPlanes), 0o600); err != nil {
		t.Fatal(err)
	}
	onScenario(t, path, func(r rig) {
		found, err := fabric.Survey(r.Context(), r.client, fabric.Plan{Forwarding: true}, nil)
		if err != nil {
			r.Fatal(err)
		}
		sw := found.Node(found.PortsByGUID()[0xa000].Node)
		sw.VendorID = model.MellanoxID
		sw.DeviceID = 0xd2f4
		block := func(id decode.AttrID) []byte {
			data := make([]byte, 64)
			sw.Learn(model.SMPKey(id, 0, 0), model.Fact{Data: data})
			return data
		}
		block(model.AdaptiveInfoID)[3] = 1
		model.PortSet{1<<1 | 1<<2}.PutMap(block(model.PortGroupsID))
		block(model.AdaptiveRoutesID)[4*2+1] = 2
		p := &Pass{Result: found}
		p.checkRoutes()
		r.equal("findings", text.Each(p.verdict.Findings, func(f fabric.Finding) string { return f.Summary }),
			[]string{"with adaptive routing, sw-1 (LID 10) delivers packets for h2 (LID 2) to the wrong node"})
	})
}

// The loads are checked against every path elsewhere, so here they judge trace and doctor.
func TestTraceAndDoctorAgreeWithTheLoads(t *testing.T) {
	withFaults := 0
	for seed := range uint64(12) {
		onScenario(t, "nvidia", func(r rig) {
			random := rand.New(rand.NewPCG(seed, 3))
			r.setGroup(decode.LID(11+random.IntN(4)), uint32(3+random.IntN(3)), 7, 8, uint8(3+4*random.IntN(2)))
			spine := r.demo.Node(fmt.Sprint("spine-", 1+random.IntN(2)))
			spine.SetRoute(decode.LID(104+random.IntN(9)), uint8(1+random.IntN(5)))
			found, err := fabric.Survey(r.Context(), r.client, fabric.Plan{Forwarding: true}, nil)
			if err != nil {
				r.Fatal(err)
			}
			hosts, _ := load.Hosts(found.State, func(*topology.Port) bool { return true })
			w := &route.Walker{Client: r.client, Namer: fabric.Namer{Names: names.New(nil)}}
			broken := 0
			for _, from := range hosts {
				start, err := w.Locate(r.Context(), found.Route(from))
				if err != nil {
					r.Fatal(err)
				}
				for _, to := range hosts {
					trace := w.Unicast(r.Context(), start, query.Dest{LID: to.LID})
					w.FollowGroups(r.Context(), trace)
					if trace.Diagnose() != nil {
						broken++
					}
				}
			}
			isFound := slices.ContainsFunc(r.findings(), func(f string) bool {
				return strings.HasPrefix(f, "broken-route")
			})
			if want := load.Count(found.State, hosts, false).Broken.Pairs; broken != want || isFound != (want > 0) {
				r.Errorf("seed %d: trace fails for %d pairs, doctor says %t, and %d are broken",
					seed, broken, isFound, want)
			}
			withFaults += min(broken, 1)
		})
	}
	if withFaults == 0 {
		t.Error("no route was broken")
	}
}

func (r rig) writer() *umad.Client {
	transport, err := r.demo.Attach("", 0)
	if err != nil {
		r.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{AllowWrite: true})
	r.Cleanup(func() { _ = client.Close() })
	return client
}
