package peers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/internal/model/topology"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

const switch2 = `"S-0002c90200400100"`

func TestSMPsEqualSmpquery(t *testing.T) {
	on := simtest.Start(t, simtest.Options{SMHost: "sm-host"}).At("host-a")
	for _, target := range []struct{ ours, theirs string }{
		{"24", "24"}, {"0x19", "25"}, {"2", "2"}, {"0,1,7,2", "-D 0,1,7,2"}, {"dr:0", "-D 0"}, {"self", "-D 0"}, {"sm", "3"},
		{"0x0002c90300000031", "-G 0x0002c90300000031"}, {"0002:c903:0000:0030", "24"}, {"fe80::2:c903:0:41", "25"},
		{"host-b", "24"}, {"switch-1", "-D 0,1"},
	} {
		for _, attr := range []struct {
			name   string
			fields int
		}{{"NodeDesc", 1}, {"NodeInfo", 12}, {"PortInfo", 51}} {
			agree(t, attr.name+" of "+target.ours, queryRecord(t, on, "smp get "+attr.name+" "+target.ours),
				diagRecord(diagOutput(t, on, "smpquery "+attr.name+" "+target.theirs)), attr.fields)
		}
	}
	for _, c := range []struct {
		ours, theirs string
		fields       int
	}{
		{"PortInfo 2 port=2", "PortInfo 2 2", 51}, {"PortInfo 2 port=5", "PortInfo 2 5", 51}, {"PortInfo 22 port=2", "PortInfo 22 2", 51},
		{"SwitchInfo 1", "SwitchInfo 1", 18}, {"MlnxExtPortInfo 2 port=1", "MlnxExtPortInfo 2 1", 4},
	} {
		agree(t, c.ours, queryRecord(t, on, "smp get "+c.ours), diagRecord(diagOutput(t, on, "smpquery "+c.theirs)), c.fields)
	}
}

func TestSMPTablesEqualTheDiags(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host"})
	on := sim.At("host-a")
	for _, c := range []struct{ ours, field, theirs, pattern string }{
		{"P_KeyTable 24", "P_Key", "smpquery pkeys 24", `(?m)^ *\d+:(.*)`},
		{"SLtoVLMappingTable 24", "VL", "smpquery sl2vl 24", `ports: .*?:(.*)`},
		{"SLtoVLMappingTable 2 mod=0x0301", "VL", "smpquery sl2vl 2 1", `ports: in  3.*?:(.*)`},
		{"VLArbitrationTable 24 block=1", "VL", "smpquery vlarb 24", `Low priority.*\nVL *:(.*)`},
		{"VLArbitrationTable 24 block=1", "Weight", "smpquery vlarb 24", `Low priority.*\n.*\nWEIGHT:(.*)`},
		{"VLArbitrationTable 24 block=3", "Weight", "smpquery vlarb 24", `High priority.*\n.*\nWEIGHT:(.*)`},
		{"LinearForwardingTable 2", "Port", "ibroute -a -n 2", `(?m)^0x\w+ 0{0,2}(\d+)`},
		{"GUIDInfo 24 block=0", "GUID", "saquery GIR 24/0", `GUID \d\.+(\w+)`},
	} {
		ours, theirs := listOf(queryRecords(t, on, "smp get "+c.ours), c.field), numbersAfter(c.pattern, diagOutput(t, on, c.theirs))
		// The diags stop at the table's capacity, and madsh's JSON gives whole blocks.
		if len(theirs) < 8 || len(ours) < len(theirs) || !slices.Equal(ours[:len(theirs)], theirs) {
			t.Errorf("%s: %s is\n%v, and %s says\n%v", c.ours, c.field, ours, c.theirs, theirs)
		}
	}

	agree(t, "SMInfo", queryRecord(t, on, "smp get SMInfo sm"), func() flatRecord {
		n := numbersAfter(`(?:guid|priority|state) (\w+)`, diagOutput(t, on, "sminfo"))
		return flatRecord{"GUID": n[0], "Priority": n[1], "SMState": n[2]}
	}(), 3)

	// Two joins give the multicast table something to hold.
	for host, gid := range map[string]string{"host-a": "fe80::2:c903:0:21", "sm-host": "fe80::2:c903:0:11"} {
		queryRecord(t, sim.At(host), "--allow-write sa set MCMemberRecord MGID=ff12:401b:ffff::ffff:ffff JoinState=1 PortGID="+gid)
	}
	var mask string
	if err := sim.SM().Await("a multicast route", func() bool {
		mask = queryRecord(t, on, "smp get MulticastForwardingTable 1 mod=0")["PortMask0"]
		return mask != "0"
	}); err != nil {
		t.Fatal(err)
	}
	if routes := diagOutput(t, on, "ibroute -M 1"); mask != "6" || !strings.Contains(routes, "0xc000        x x  ") {
		t.Errorf("the port mask is %s, and ibroute says\n%s", mask, routes)
	}
}

func TestCountersEqualPerfquery(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host"})
	on := sim.At("host-a")
	for _, c := range []struct {
		attr, flag string
		fields     int
	}{
		{"PortCounters", "", 21}, {"PortCountersExtended", "-x", 10}, {"PortRcvErrorDetails", "-E", 8}, {"PortXmitDiscardDetails", "-D", 6},
		{"PortOpRcvCounters", "--oprcvcounters", 4}, {"PortFlowCtlCounters", "--flowctlcounters", 4},
		{"PortVLOpPackets", "--vloppackets", 18}, {"PortVLOpData", "--vlopdata", 18},
		{"PortVLXmitFlowCtlUpdateErrors", "--vlxmitflowctlerrors", 18}, {"PortVLXmitWaitCounters", "--vlxmitcounters", 18},
	} {
		// No query crosses switch-2's port 2, and each of its counters gets a value of its own.
		perfquery := "perfquery " + c.flag + " 2 2"
		var counters []string
		for name := range diagRecord(diagOutput(t, on, perfquery)) {
			if !strings.Contains(name, "Select") && name != "QP1Dropped" {
				counters = append(counters, name)
			}
		}
		slices.Sort(counters)
		for i, name := range counters {
			value := i + 1
			if c.attr == "PortVLXmitFlowCtlUpdateErrors" {
				value = i%3 + 1
			}
			if c.attr == "PortVLXmitWaitCounters" {
				name = strings.Replace(name, "PortVLXmitWait", c.attr, 1)
			}
			sim.Plant(t, fmt.Sprintf("PerformanceSet %s[2] %s.%s=%d", switch2, c.attr, name, value))
		}
		theirs := diagRecord(diagOutput(t, on, perfquery))
		if last := counters[len(counters)-1]; theirs[last] == "0" {
			t.Errorf("%s: %s was not planted: %v", c.attr, last, theirs)
		}
		mendQP1Dropped(theirs)
		agree(t, c.attr, queryRecord(t, on, "pma get "+c.attr+" 2 port=2"), theirs, c.fields)
	}
	mask := numbersAfter(`CapMask: (\w+)`, diagOutput(t, on, "perfquery 2 2"))[0]
	agree(t, "ClassPortInfo", queryRecord(t, on, "pma get ClassPortInfo 2"), flatRecord{"CapabilityMask": mask}, 1)
}

func TestRecordsEqualSaquery(t *testing.T) {
	on := simtest.Start(t, simtest.Options{SMHost: "sm-host"}).At("host-a")
	for _, c := range []struct {
		ours, theirs string
		fields       int
	}{
		{"get PathRecord SLID=22 DLID=24", "--src-to-dst 22:24", 21},
		{"get PathRecord SLID=22 DLID=25", "--src-to-dst 22:25", 21},
		{"get PathRecord SGID=fe80::2:c903:0:41 DGID=fe80::2:c903:0:11", "--sgid-to-dgid fe80::2:c903:0:41-fe80::2:c903:0:11", 21},
		{"table PathRecord SLID=3 DLID=2", "--src-to-dst 3:2", 21},
		{"get NodeRecord LID=23", "NR 23", 14},
		{"table LinkRecord FromLID=2 FromPort=8", "LR 2/8", 4},
	} {
		agree(t, c.ours, queryRecord(t, on, "sa "+c.ours), diagRecord(diagOutput(t, on, "saquery "+c.theirs)), c.fields)
	}
}

func TestTsharkFindsOurValuesInTheExport(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	on := simtest.Start(t, simtest.Options{SMHost: "sm-host"}).At("host-a")
	recorded, exported := filepath.Join(on.Dir, "recorded.pcap"), filepath.Join(on.Dir, "exported.pcapng")
	session := on.Madsh(t, "--json", "--record", recorded)
	session.Stdin = strings.NewReader("sa get PathRecord SLID=22 DLID=25\nsmp get PortInfo 24\npma get PortCounters 2 port=7\nexport " + exported + "\n")
	records := flatRecords(t, simtest.Output(t, session))

	fields := []struct {
		record       int
		ours, tshark string
	}{
		{0, "DGID", "pathrecord.dgid"}, {0, "SGID", "pathrecord.sgid"}, {0, "DLID", "pathrecord.dlid"}, {0, "SLID", "pathrecord.slid"},
		{0, "P_Key", "pathrecord.p_key"}, {0, "MTU", "pathrecord.mtu"}, {0, "Rate", "pathrecord.rate"}, {0, "PacketLifeTime", "pathrecord.packetlifetime"},
		{1, "LID", "portinfo.lid"}, {1, "MasterSMLID", "portinfo.mastersmlid"}, {1, "CapabilityMask", "portinfo.capabilitymask"},
		{1, "LinkWidthActive", "portinfo.linkwidthactive"}, {1, "PortState", "portinfo.portstate"}, {1, "NeighborMTU", "portinfo.neighbormtu"},
		{2, "PortSelect", "portcounters.portselect"}, {2, "PortXmitData", "portcounters.portxmitdata"}, {2, "PortRcvPkts", "portcounters.portrcvpkts"},
	}
	for _, file := range []string{recorded, exported} {
		args := []string{"-r", file, "-Y", "infiniband.mad.method == 0x81", "-T", "fields"}
		for _, f := range fields {
			args = append(args, "-e", "infiniband."+f.tshark)
		}
		theirs := make([]string, len(fields))
		for line := range strings.Lines(simtest.Output(t, exec.Command(tshark, args...))) {
			for i, value := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
				// A later PathRecord gives the performance query its SL.
				if value != "" && theirs[i] == "" {
					theirs[i] = decimal(value)
				}
			}
		}
		for i, f := range fields {
			if ours := records[f.record][f.ours]; ours == "" || ours != theirs[i] {
				t.Errorf("%s: %s is %q, and tshark says %q", filepath.Base(file), f.ours, ours, theirs[i])
			}
		}
	}
}

func TestCutTableSaysSo(t *testing.T) {
	on := simtest.Start(t, simtest.Options{SMHost: "sm-host"}).At("host-a")
	stdout, stderr, status := simtest.Run(t, on.Madsh(t, "--json", "sa", "table", "PathRecord", "SLID=22"))
	records := flatRecords(t, stdout)
	if len(records) != 3 || status != 1 || !strings.Contains(stderr, "incomplete") || !strings.Contains(stderr, "ibsim has no RMPP") {
		t.Fatalf("exit status %d\n%s%s", status, stdout, stderr)
	}
	for _, record := range records {
		agree(t, "a path of the cut table", record, diagRecord(diagOutput(t, on, "saquery --src-to-dst 22:"+record["DLID"])), 21)
	}
	if links := queryRecords(t, on, "sa table LinkRecord"); len(links) != 14 {
		t.Errorf("a table that fits has %d links, want 14", len(links))
	}
}

func TestWholeTablesMatchTheTopology(t *testing.T) {
	for _, name := range []string{"public-mixed-15-nodes.topo", "public-ndr-622-nodes.topo.gz"} {
		file := testenv.Data(t, "topologies/"+name)
		fabric, err := topology.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		sim := simtest.Start(t, simtest.Options{File: file, Segments: true})

		var nodes, links []string
		for _, node := range fabric.Nodes {
			nodes = append(nodes, fmt.Sprint(uint64(node.GUID), " ", node.Description))
			for port := range node.Cabled() {
				links = append(links, fmt.Sprint(uint64(node.GUID), port.Number, uint64(port.Peer.Node.GUID), port.Peer.Number))
			}
		}
		var gotNodes, gotLinks []string
		guidAt := map[string]string{}
		for _, r := range queryRecords(t, sim.Socket, "sa table NodeRecord") {
			gotNodes, guidAt[r["LID"]] = append(gotNodes, r["NodeGUID"]+" "+r["NodeString"]), r["NodeGUID"]
		}
		for _, r := range queryRecords(t, sim.Socket, "sa table LinkRecord") {
			gotLinks = append(gotLinks, strings.Join([]string{guidAt[r["FromLID"]], r["FromPort"], guidAt[r["ToLID"]], r["ToPort"]}, " "))
		}
		for _, list := range [][]string{nodes, links, gotNodes, gotLinks} {
			slices.Sort(list)
		}
		if !slices.Equal(slices.Compact(gotNodes), nodes) || !slices.Equal(gotLinks, links) {
			t.Errorf("%s: %d nodes and %d links differ from the file's %d and %d", name, len(gotNodes), len(gotLinks), len(nodes), len(links))
		}
		own := queryRecord(t, sim.Socket, "smp get PortInfo self")["LID"]
		if paths := queryRecords(t, sim.Socket, "sa table PathRecord NumbPath=1 SLID="+own); len(paths) != len(guidAt) {
			t.Errorf("%s: %d paths to %d ports", name, len(paths), len(guidAt))
		}
		sim.Close()
	}
}
