package check

import (
	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/test/testenv"
	"madsh/umad"
	"slices"
	"testing"
)

// setPort changes a field of a switch port's PortInfo, as a careless administrator might.
func (r rig) setPort(lid decode.LID, number uint32, field string, value uint64) {
	r.Helper()
	options := r.client.Options()
	options.AllowWrite = true
	r.client.SetOptions(options)
	attr, to := smp.PortInfo().Attribute, decode.Address{LID: lid}
	read, err := r.client.Do(r.Context(), umad.Request{To: to, MAD: attr.NewMAD(decode.MethodGet, number)})
	if err == nil {
		set := attr.NewMAD(decode.MethodSet, number|1<<31) // the fat tree has extended speeds
		copy(set.Data(), read.MAD.Data())
		attr.View(set).ClearActions()
		attr.View(set).SetUint(attr.MustField(field), value)
		_, err = r.client.Do(r.Context(), umad.Request{To: to, MAD: set})
	}
	if err != nil {
		r.Fatal(err)
	}
}

// The fat tree has spines at LIDs 1 and 2, leaf-N at 10+N, and node-N at 100+2N and the LID after.
func TestEachFaultAloneGivesItsFinding(t *testing.T) {
	for name, test := range map[string]struct {
		plant func(r rig)
		want  string
	}{
		"healthy": {func(rig) {}, ""},
		"the local cable pulled": {func(r rig) { r.demo.Node("node-01").Port(1).SetUnplugged(true) },
			"local-down: the local port, node-01 (LID 102) port 1, has no link"},
		"narrow link": {func(r rig) { r.demo.Node("leaf-2").Port(1).Degrade(2, topology.HDR) },
			"slow-link: the link from leaf-2 (LID 12) port 1 to node-04 (LID 108) port 1 runs at 2X HDR"},
		"speed turned off": {func(r rig) {
			r.setPort(12, 1, "LinkSpeedExtEnabled", 30)
			r.setPort(12, 1, "PortPhysicalState", 2)
		}, "slow-link: the link from leaf-2 (LID 12) port 1 to node-04 (LID 108) port 1 runs at 4X FDR10"},
		"Init": {func(r rig) { r.demo.Node("node-05").Port(1).HoldInInit() },
			"not-active: the link from leaf-2 (LID 12) port 2 to node-05 (LID 110) port 1 is stuck in Init"},
		"only a standby": {func(r rig) { r.demo.Node("node-01").Port(1).StopSM() }, "no-master: no subnet manager answers as master"},
		"two masters":    {func(r rig) { r.demo.Node("node-07").Port(1).StartSM(true, 3) }, "two-masters: 2 subnet managers are master at once"},
		"a LID within another's range": {func(r rig) { r.demo.Node("spine-2").Port(0).SetLID(111) },
			"duplicate-lid: 2 ports have LID 111"},
		"one range twice":      {func(r rig) { r.demo.Node("node-06").Port(1).SetLID(110) }, "duplicate-lid: 2 ports have LID 110"},
		"a switch with no LID": {func(r rig) { r.demo.Node("spine-2").Port(0).SetLID(0) }, "no-lid: spine-2 has no LID"},
		"MTUs": {func(r rig) { r.demo.Node("leaf-3").Port(7).SetNeighborMTU(1024) },
			"mtu-mismatch: the ends of the link from spine-1 (LID 1) port 3 to leaf-3 (LID 13) port 7 have different MTUs"},
		"a small MTU": {func(r rig) { r.demo.Node("node-09").SetMTU(2048) },
			"small-mtu: the link from leaf-3 (LID 13) port 3 to node-09 (LID 118) port 1 has an MTU of 2048 bytes"},
		"virtual lanes": {func(r rig) { r.setPort(13, 1, "OperationalVLs", 1) },
			"vl-mismatch: the ends of the link from leaf-3 (LID 13) port 1 to node-07 (LID 114) port 1 have different virtual lanes"},
		"a mute host": {func(r rig) { r.demo.Node("node-08").SetMute(true) }, "unreachable: node-08 (LID 116) does not answer"},
		"no entry for the second LID": {func(r rig) { r.demo.Node("leaf-3").SetRoute(109, 255) },
			"broken-route: leaf-3 (LID 13) has no route to node-04 (LID 109)"},
		"no entry that no host uses": {func(r rig) { r.demo.Node("spine-1").SetRoute(2, 255) }, ""},
		"a dead end": {func(r rig) { r.demo.Node("leaf-3").SetRoute(108, 5).SetRoute(110, 40) },
			"broken-route: leaf-3 (LID 13) routes node-04 (LID 108) and node-05 (LID 110) to a dead end"},
		"the wrong host": {func(r rig) { r.demo.Node("leaf-3").SetRoute(108, 1) },
			"broken-route: leaf-3 (LID 13) delivers packets for node-04 (LID 108) to the wrong node"},
		"a loop": {func(r rig) {
			r.demo.Node("spine-1").SetRoute(109, 3)
			r.demo.Node("leaf-3").SetRoute(109, 7)
		}, "broken-route: packets for node-04 (LID 109) go round in a loop"},
	} {
		t.Run(name, func(t *testing.T) {
			onScenario(t, "fat-tree", func(r rig) {
				test.plant(r)
				var want []string
				if test.want != "" {
					want = []string{test.want}
				}
				r.equal("findings", r.findings(), want)
			})
		})
	}
}

func TestPublicTopologiesHaveNothingCritical(t *testing.T) {
	for _, name := range []string{"public-mixed-15-nodes.topo", "public-self-cabled.topo", "public-ndr-622-nodes.topo.gz"} {
		onScenario(t, testenv.Data(t, "topologies/"+name), func(r rig) {
			for _, f := range r.verdict().Findings {
				if f.Severity != fabric.Minor {
					t.Errorf("%s: %s: %s", name, f.Kind, f.Summary)
				}
			}
		})
	}
}

func TestAVerdictAccountsForEveryCheck(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		verdict := r.verdict("broken-route")
		if slices.Contains(verdict.Checked, routes.Name) || !slices.Contains(verdict.NotChecked, Gap{routes.Name, "skipped"}) {
			t.Errorf("routes were skipped, and the verdict is %+v", verdict)
		}
		for _, c := range Table() {
			isGap := slices.ContainsFunc(verdict.NotChecked, func(gap Gap) bool { return gap.What == c.Name })
			if slices.Contains(verdict.Checked, c.Name) == isGap {
				t.Errorf("%s is in both lists, or in neither", c.Name)
			}
		}
	})
}
