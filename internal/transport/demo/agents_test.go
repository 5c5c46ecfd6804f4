package demo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/testenv"
	"madsh/umad"
)

const (
	get      = decode.MethodGet
	set      = decode.MethodSet
	getTable = decode.MethodGetTable
)

func (a asker) refused(got outcome, want decode.Status) {
	a.Helper()
	if got.status != want {
		a.Errorf("status %#x (lost: %v), want %#x", got.status, got.lost, want)
	}
}

func (a asker) unanswered(got outcome) {
	a.Helper()
	if !got.lost {
		a.Errorf("want no answer, got %d records and status %#x", len(got.records), got.status)
	}
}

// setPort reads a PortInfo, changes it and writes it.
func (a asker) setPort(lid decode.LID, port uint32, settings ...string) outcome {
	a.Helper()
	attribute := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	m := attribute.NewMAD(set, port)
	copy(m.Data(), a.smp("PortInfo", lid, port).records[0].Bytes())
	attribute.View(m).ClearActions()
	assign(a, attribute, m, settings)
	if attribute.View(m).Get(attribute.MustField("LinkSpeedExtEnabled")).Wire() != 0 {
		m.SetModifier(port | 1<<31)
	}
	return a.do(lid, m)
}

func TestDirectedRoutesFollowCables(t *testing.T) {
	a := attach(t, open(t, "slow-path"), "", 0)
	a.expect(a.directed("NodeInfo", 0), "NodeGUID=0x0002c9030000a620", "LocalPortNum=1")
	a.expect(a.directed("NodeDescription", 0, 1, 8, 8, 1), "NodeString=host-b")
	a.unanswered(a.directed("NodeInfo", 0, 1, 5))    // no cable
	a.unanswered(a.directed("NodeInfo", 0, 1, 9))    // no such port
	a.unanswered(a.directed("NodeInfo", 0, 1, 2, 1)) // through an adapter

	m := compose(t, decode.ClassSMP, get, "NodeInfo", 0)
	m.SetRoute(decode.Route{1, 8, 8})
	if response, err := a.Do(t.Context(), umad.Request{MAD: m}); err != nil || response.MAD.ReturnRoute().String() != "0,1,7,7" {
		t.Errorf("return route %s, error %v", response.MAD.ReturnRoute(), err)
	}
	dual := attach(t, open(t, ""), "", 0)
	dual.unanswered(dual.directed("NodeInfo", 0, 2)) // by the adapter's other port
}

func TestPortsGoDownAndUp(t *testing.T) {
	a := attach(t, open(t, "fat-tree"), "", 0)
	const leaf1, host2, host5 = 11, 104, 110
	a.expect(a.setPort(leaf1, 2, "PortPhysicalState=Disabled"), "PortState=Down", "PortPhysicalState=Disabled")
	a.unanswered(a.smp("NodeInfo", host2, 0))
	a.refused(a.sa(get, "NodeRecord", "LID=104"), decode.StatusNoRecords)
	a.setPort(leaf1, 2, "PortPhysicalState=Polling", "LinkWidthEnabled=0x10", "LinkSpeedExtEnabled=0x2")
	a.expect(a.smp("PortInfo", host2, 0), "PortState=Active", "LinkWidthActive=2X", "LinkSpeedExtActive=EDR")
	a.expect(a.sa(get, "PathRecord", "SLID=102", "DLID=104"), "Rate=50")
	a.expect(a.pma(get, "PortCounters", leaf1, "PortSelect=2"), "LinkDownedCounter=1")
	a.refused(a.setPort(leaf1, 2, "LinkWidthEnabled=0x8"), decode.StatusInvalidField)

	// A port's two LIDs take different spines, and both take the one that is left.
	uplinks := func() []byte { return a.smp("LinearForwardingTable", leaf1, 1).records[0].Bytes()[host5-64:][:2] }
	if got := uplinks(); got[0]+got[1] != 7+8 {
		t.Errorf("uplinks %v", got)
	}
	a.setPort(leaf1, 7, "PortPhysicalState=Disabled")
	if got := uplinks(); !slices.Equal(got, []byte{8, 8}) {
		t.Errorf("uplinks after a failure %v", got)
	}
	a.expect(a.smp("NodeDescription", host5+1, 0), "NodeString=node-05")
}

func TestForwardingOutlivesTheSM(t *testing.T) {
	f := open(t, "")
	a := attach(t, f, "", 0)
	f.Node("sm-host").Port(1).SetUnplugged(true)
	a.unanswered(a.sa(get, "NodeRecord", "LID=24"))
	a.expect(a.smp("NodeDescription", 24, 0), "NodeString=host-b")
	f.Node("sm-host").Port(1).SetUnplugged(false)
	a.expect(a.sa(get, "NodeRecord", "LID=24"), "NodeString=host-b")
	f.Node("sm-host").Port(1).StopSM()
	a.refused(a.sa(get, "NodeRecord", "LID=24"), decode.StatusUnsupportedAttribute)
	a.expect(a.smp("NodeDescription", 24, 0), "NodeString=host-b")
}

func TestPacketsFollowTheForwardingTable(t *testing.T) {
	a := attach(t, open(t, ""), "", 0)
	m := compose(t, decode.ClassSMP, set, "LinearForwardingTable", 0)
	copy(m.Data(), a.smp("LinearForwardingTable", 2, 0).records[0].Bytes())
	m.Data()[24] = 5
	a.do(2, m)
	a.unanswered(a.smp("NodeInfo", 24, 0))
	a.refused(a.sa(get, "PathRecord", "SLID=22", "DLID=24"), decode.StatusNoRecords)
	a.expect(a.sa(get, "PathRecord", "SLID=24", "DLID=22"), "Reversible=0")
	a.expect(a.directed("PortInfo", 0, 1, 4), "LID=24")
}

func TestSpeedsAsDevicesShowThem(t *testing.T) {
	for speed, want := range map[topology.Speed][]string{
		topology.DDR:   {"LinkSpeedActive=DDR", "LinkSpeedExtActive=0"},
		topology.FDR10: {"LinkSpeedActive=QDR", "LinkSpeedExtActive=0"},
		topology.HDR:   {"LinkSpeedActive=QDR", "LinkSpeedExtActive=0x4", "CapabilityMask=0"},
		topology.XDR:   {"LinkSpeedExtActive2=XDR"},
	} {
		p := newPlan(topology.HDR)
		host, sw := p.host("host", 0x10, 1), p.addSwitch("switch", 2)
		topology.Connect(host.Port(1), sw.Port(5), topology.Link{Width: 4, Speed: speed})
		a := attach(t, p.start("host", 4096), "", 0)
		a.expect(a.smp("PortInfo", 2, 5), want...)
		if fdr10 := a.smp("MlnxExtPortInfo", 2, 5).records[0].get("LinkSpeedActive") == 1; fdr10 != (speed == topology.FDR10) {
			t.Errorf("%s: the vendor's attribute says FDR10: %v", speed, fdr10)
		}
		if extended := a.smp("PortInfo", 2, 0).records[0].get("CapabilityMask")&0x4000 != 0; extended != (speed >= topology.FDR) {
			t.Errorf("%s: port 0 has extended speeds: %v", speed, extended)
		}
	}
}

func TestPortSelect(t *testing.T) {
	a := attach(t, open(t, "no-all-ports"), "", 0)
	const oldSwitch, newSwitch = 2, 4
	a.refused(a.pma(get, "PortCounters", oldSwitch, "PortSelect=255"), decode.StatusInvalidField)
	a.expect(a.pma(get, "PortCounters", oldSwitch, "PortSelect=0"), "PortXmitData=250000")
	a.refused(a.pma(get, "PortCounters", newSwitch, "PortSelect=0"), decode.StatusInvalidField)
	a.expect(a.pma(get, "PortCountersExtended", newSwitch, "PortSelect=255"), "PortXmitData=3000000000")

	dual := attach(t, open(t, ""), "", 0)
	dual.refused(dual.pma(get, "PortCounters", 22, "PortSelect=2"), decode.StatusInvalidField)
	dual.expect(dual.pma(get, "PortCounters", 23, "PortSelect=2"), "PortXmitData=1500000000")
	dual.refused(dual.pma(get, "PortCountersExtended", 24, "PortSelect=1"), decode.StatusUnsupportedAttribute)
}

func TestCountersRiseSaturateAndClear(t *testing.T) {
	f := open(t, "saturated")
	now := time.Unix(0, 0)
	f.SetClock(func() time.Time { return now })
	a := attach(t, f, "", 0)
	now = now.Add(2 * time.Second)
	a.expect(a.pma(get, "PortCounters", 25, "PortSelect=2"), "PortRcvData=500000000")
	now = now.Add(16 * time.Second)
	a.expect(a.pma(get, "PortCounters", 25, "PortSelect=2"), "PortRcvData=0xffffffff")

	a.expect(a.pma(set, "PortCounters", 23, "PortSelect=2", "CounterSelect=PortXmitData"), "PortXmitData=0", "PortXmitPkts=4394531")
	now = now.Add(time.Second)
	a.expect(a.pma(get, "PortCounters", 23, "PortSelect=2"), "PortXmitData=250000000")
	a.expect(a.pma(get, "PortCountersExtended", 23, "PortSelect=2"), "PortXmitData=4750000000")
}

func TestPathsThroughAMiddleHopAndWithLMC(t *testing.T) {
	a := attach(t, open(t, "slow-path"), "", 0)
	a.expect(a.sa(get, "PathRecord", "SLID=22", "DLID=24"), "MTU=1024", "Rate=2.5")
	a.expect(a.sa(get, "PathRecord", "SLID=22", "DLID=3"), "MTU=4096", "Rate=40")

	tree := attach(t, open(t, "fat-tree"), "", 0)
	var pairs []string
	for _, path := range tree.sa(getTable, "PathRecord", "SGID=fe80::2:c903:10:11", "DGID=fe80::2:c903:10:51").records {
		pairs = append(pairs, fmt.Sprint(path.get("SLID"), ">", path.get("DLID"), ":", path.get("Preference")))
	}
	if got := strings.Join(pairs, " "); got != "102>110:0 103>111:0 102>111:2 103>110:2" {
		t.Errorf("paths %s", got)
	}
	tree.expect(tree.sa(get, "NodeRecord", "LID=111"), "LID=110")
}

func TestJoinsChangeTheMulticastTable(t *testing.T) {
	a := attach(t, open(t, ""), "", 0)
	const group = "MGID=ff12:401b:ffff::ffff:ffff"
	a.refused(a.sa(set, "MCMemberRecord", group, "PortGID=fe80::2:c903:0:a621", "JoinState=1"), decode.StatusRequestInvalid)

	tree := attach(t, open(t, "fat-tree"), "", 0)
	ports := func(lid decode.LID) uint64 {
		return tree.smp("MulticastForwardingTable", lid, 0).records[0].value("PortMask").Index(0).Uint()
	}
	tree.expect(tree.sa(set, "MCMemberRecord", group, "PortGID=fe80::2:c903:10:71", "JoinState=1"), "MLID=0xc000")
	if got := []uint64{ports(1), ports(2), ports(11), ports(13)}; !slices.Equal(got, []uint64{0x1e, 0, 0x86, 0x82}) {
		t.Errorf("spines and leaves 1 and 3 have %#x", got)
	}
	tree.sa(decode.MethodDelete, "MCMemberRecord", group, "PortGID=fe80::2:c903:10:71", "JoinState=1")
	if ports(1) != 0x16 || ports(13) != 0 {
		t.Errorf("after the leave, spine 1 has %#x and leaf 3 %#x", ports(1), ports(13))
	}
}

func TestSickFabric(t *testing.T) {
	f := open(t, "sick")
	a := attach(t, f, "", 0)
	a.expect(a.smp("PortInfo", 103, 0), "PortState=Initialize")
	a.unanswered(a.pma(get, "ClassPortInfo", 103))
	a.expect(a.smp("SMInfo", 104, 0), "SMState=Master")
	a.expect(a.directed("PortInfo", 0, 1, 7, 2, 3), "LID=105")
	a.expect(a.smp("NodeDescription", 105, 0), "NodeString=node-05")
	for _, lid := range []decode.LID{110, 111, 16, 116} { // a loop, no entry, a dead switch and its host
		a.unanswered(a.smp("NodeInfo", lid, 0))
	}
	a.refused(a.sa(get, "PathRecord", "SLID=113", "DLID=114"), decode.StatusNoRecords)
	a.expect(a.sa(get, "PathRecord", "SLID=113", "DLID=101"), "P_Key=0x7fff")
	outsider := attach(t, f, "node-13", 0)
	outsider.unanswered(outsider.pma(get, "ClassPortInfo", 114))
	a.expect(a.smp("PortInfo", 114, 0), "P_KeyViolations=1")
}

func TestMKey(t *testing.T) {
	f := open(t, "")
	a := attach(t, f, "", 0)
	f.Node("switch").Port(0).SetMKey(0x1234, 1)
	a.expect(a.smp("PortInfo", 2, 0), "M_Key=0")
	a.unanswered(a.setPort(2, 4, "PortPhysicalState=Disabled"))
	f.Node("switch").Port(0).SetMKey(0x1234, 2)
	a.unanswered(a.smp("NodeInfo", 2, 0))
	a.SetOptions(umad.Options{MKey: 0x1234})
	a.expect(a.smp("PortInfo", 2, 0), "M_Key=0x1234", "M_KeyViolations=2")
}

func TestCongestionSettingsAreKept(t *testing.T) {
	a := attach(t, open(t, ""), "", 0)
	a.do(2, compose(t, decode.ClassCC, set, "SwitchCongestionSetting", 0, "Threshold=9", "Control_Map=0x4"))
	a.expect(a.do(2, compose(t, decode.ClassCC, get, "SwitchCongestionSetting", 0)), "Threshold=9")
	a.refused(a.do(24, compose(t, decode.ClassCC, get, "SwitchCongestionSetting", 0)), decode.StatusUnsupportedAttribute)
}

func TestTrafficUsesTheSAsPath(t *testing.T) {
	transport, _ := open(t, "slow-path").Attach("", 0)
	packets, err := transport.Traffic(0)
	var got []string
	for _, p := range packets {
		got = append(got, fmt.Sprintf("%s %d>%d", decode.Builtin().Of(p.MAD).Name(), p.Src.LID, p.Dst.LID))
	}
	if want := "PathRecord 22>3, PathRecord 3>22, REQ 22>24, REP 24>22, RTU 22>24, DREQ 22>24, DREP 24>22"; strings.Join(got, ", ") != want {
		t.Fatalf("packets %q, error %v", got, err)
	}
	request := record{decode.Builtin().Of(packets[2].MAD).View(packets[2].MAD)}
	asker{TB: t}.expect(outcome{records: []record{request}}, "PathPacketPayloadMTU=1024", "PrimaryPacketRate=2.5", "ServiceID=TCP port 7174")
	if ip := request.nested("IP_CM").value("DestinationIP").String(); ip != "10.0.0.24" {
		t.Errorf("destination %s", ip)
	}
}

func TestEveryLIDOfALargeFabricAnswers(t *testing.T) {
	a := attach(t, open(t, testenv.Data(t, "topologies/public-hdr-5007-nodes.topo.gz")), "", 0)
	nodes := a.sa(getTable, "NodeRecord").records
	if len(nodes) != 5007 {
		t.Fatalf("%d NodeRecords", len(nodes))
	}
	for _, n := range nodes {
		if got := a.smp("NodeInfo", decode.LID(n.get("LID")), 0); got.lost || got.records[0].get("NodeGUID") != n.get("NodeGUID") {
			t.Fatalf("LID %d does not lead to its node", n.get("LID"))
		}
	}
	a.refused(a.sa(getTable, "PathRecord"), decode.StatusNoResources)
}

func TestTooLargeAFabricIsRefused(t *testing.T) {
	var switches, hosts topology.Fabric
	for range maxSwitches + 1 {
		switches.Add(topology.Switch, 1, "", 1)
	}
	for range 200 {
		n := hosts.Add(topology.Adapter, 1, "", 254)
		for i := 1; i < 254; i += 2 {
			topology.Connect(n.Port(i), n.Port(i+1), topology.Link{})
		}
	}
	for want, fabric := range map[string]*topology.Fabric{"limit is 6000": &switches, "49,151 LIDs": &hosts} {
		if _, err := New(fabric); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func BenchmarkOpen5007Nodes(b *testing.B) {
	path := testenv.Data(b, "topologies/public-hdr-5007-nodes.topo.gz")
	b.ReportAllocs()
	for b.Loop() {
		open(b, path)
	}
}

func BenchmarkRequest(b *testing.B) {
	f := open(b, testenv.Data(b, "topologies/public-hdr-5007-nodes.topo.gz"))
	for name, m := range map[string]decode.MAD{
		"PortInfo":             compose(b, decode.ClassSMP, get, "PortInfo", 1),
		"PortCountersExtended": compose(b, decode.ClassPMA, get, "PortCountersExtended", 0, "PortSelect=1"),
	} {
		b.Run(name, func(b *testing.B) {
			transport, _ := f.Attach("", 0)
			b.ReportAllocs()
			for b.Loop() {
				_ = transport.Send(umad.Message{Peer: decode.Address{LID: 1600}, MAD: m, Timeout: time.Second})
				if reply, _ := transport.Recv(); reply.Err != nil || reply.MAD.Status() != 0 {
					b.Fatal(reply)
				}
			}
		})
	}
}
