package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

// oneSwitch is a topology of a switch with an adapter for each name, and a router on its last port.
// Adapter N has node GUID 0x0002c90300000N00, and its port the next.
func oneSwitch(hosts ...string) string {
	var nodes, ports strings.Builder
	add := func(kind, key, prefix, name string, number int) {
		guid := 0x0002c90300000000 + number<<8
		fmt.Fprintf(&nodes, "%sguid=%#x\n%s\t1 \"%s-%016x\"\t\t# %q\n[1](%x) \t\"S-0002c90200000100\"[%d]\n\n",
			key, guid, kind, prefix, guid, name, guid+1, number)
		fmt.Fprintf(&ports, "[%d]\t\"%s-%016x\"[1](%x)\n", number, prefix, guid, guid+1)
	}
	for i, name := range hosts {
		add("Ca", "ca", "H", name, i+1)
	}
	add("Rt", "rt", "R", "router", len(hosts)+1)
	return fmt.Sprintf("%sswitchguid=0x2c90200000100\nSwitch\t%d \"S-0002c90200000100\"\t\t# \"leaf1\" enhanced port 0 lid 0 lmc 0\n%s",
		&nodes, len(hosts)+1, &ports)
}

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "conf")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantRefusal(t *testing.T, on simtest.Socket, command, reason string) {
	t.Helper()
	stdout, stderr, status := simtest.Run(t, on.Madsh(t, strings.Fields(command)...))
	if status == 0 || !strings.Contains(stderr, reason) {
		t.Errorf("%s: status %d, want a refusal with %q\n%s%s", command, status, reason, stdout, stderr)
	}
}

func TestALimitedMemberFindsWhatTheSAHides(t *testing.T) {
	t.Parallel()
	partitions := configFile(t, "Default=0x7fff : ALL=limited, SELF=full, ALL_SWITCHES=full ;\n"+
		"Shared=0x10 : 0x0002c90300000201=full, 0x0002c90300000401=full, 0x0002c90300000501=full ;\n")
	sim := simtest.Start(t, simtest.Options{
		Text:     oneSwitch("node01 mlx5_0", "node02 mlx5_0", "node03 mlx5_0", "node03-old mlx5_0", "node04 mlx5_0", "node04 mlx5_1"),
		Segments: true, SMArgs: []string{"-P", partitions},
	})
	limited := sim.At("H-0002c90300000200")
	table := simtest.Output(t, limited.Madsh(t, "sa", "table", "NodeRecord"))
	if strings.Contains(table, "node03 mlx5_0") || strings.Contains(table, "mlx5_1") || !strings.Contains(table, "node03-old") {
		t.Fatalf("the SA's table is not filtered as this test needs:\n%s", table)
	}
	for _, target := range []string{"node03", "0x0002c90300000300", "0x0002c90300000301", "fe80::2:c903:0:301"} {
		if out := simtest.Output(t, limited.Madsh(t, "counters", target, "--json")); !strings.Contains(out, `"node03 mlx5_0"`) {
			t.Errorf("counters %s read %s", target, out)
		}
	}
	wantRefusal(t, limited, "port disable node04", "would make 2 changes")
	wantRefusal(t, limited, "counters node09", `no node is named "node09"`)
}

// OpenSM's tables stay as they are until it sweeps, which it is told not to do.
func TestAWriteFollowsANodeThatTheSAHasNotSeenMove(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{Text: oneSwitch("node01", "node02", "node03"), Segments: true, SMArgs: []string{"--sweep", "0"}})
	two, three := queryRecord(t, sim.Socket, "smp get PortInfo 0,1,2")["LID"], queryRecord(t, sim.Socket, "smp get PortInfo 0,1,3")["LID"]
	for _, change := range []string{
		"PortInfo 0,1,2 LID=" + three, "PortInfo 0,1,3 LID=" + two, "LFT 0,1 Port[" + three + "]=2 Port[" + two + "]=3",
	} {
		simtest.Output(t, sim.Madsh(t, strings.Fields("--allow-write smp set "+change)...))
	}
	if stale := queryRecord(t, sim.Socket, "sa get NodeRecord LID="+two); stale["NodeString"] != "node02" {
		t.Fatalf("the SA has noticed: %v", stale)
	}
	for _, target := range []string{"node02", "0x0002c90300000201"} {
		sim.Plant(t, `PerformanceSet "H-0002c90300000200"[1] PortCounters.PortRcvErrors=7`,
			`PerformanceSet "H-0002c90300000300"[1] PortCounters.PortRcvErrors=9`)
		simtest.Output(t, sim.Madsh(t, "--allow-write", "pma", "set", "PortCounters", target, "PortRcvErrors=0"))
		meant, _ := perfquery(t, sim.Socket, three+" 1")
		other, _ := perfquery(t, sim.Socket, two+" 1")
		if meant["PortRcvErrors"] != "0" || other["PortRcvErrors"] != "9" {
			t.Errorf("after clearing %s, node02 has %s errors and node03 %s", target, meant["PortRcvErrors"], other["PortRcvErrors"])
		}
	}
}

func TestARouterNeverStandsInForAnotherSubnet(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{
		Text: oneSwitch("node01", "node02"), SMArgs: []string{"--prefix_routes_file", configFile(t, "* *\n")},
	})
	const remote = "fec0:0:0:2::77"
	for _, command := range []string{"smp get NodeInfo", "counters", "--allow-write port disable", "links"} {
		wantRefusal(t, sim.Socket, command+" "+remote, "is in another subnet, behind the router")
	}
	wantRefusal(t, sim.Socket, "--allow-write smp set PortInfo node02 MasterSMLID="+remote, "is in another subnet")
	for _, command := range []string{"pma get PortCounters " + remote + " port=1", "mad " + remote + " class=PMA method=Get attr=1"} {
		wantRefusal(t, sim.Socket, command, "ibsim carries no global header")
	}
	if _, stderr, _ := simtest.Run(t, sim.Madsh(t, "trace", "self", remote)); !strings.Contains(stderr, "only as far as its router") {
		t.Errorf("trace said %q", stderr)
	}
}

func TestGMPsGoOnThePathsSL(t *testing.T) {
	t.Parallel()
	hosts := make([]string, 100)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("node%02d", i+1)
	}
	policy := configFile(t, "qos-ulps\ndefault : 3\nend-qos-ulps\n")
	// Without segments ibsim cuts the table of paths, and a sample is asked for singly.
	for _, segments := range []bool{true, false} {
		sim := simtest.Start(t, simtest.Options{Text: oneSwitch(hosts...), Segments: segments, SMArgs: []string{"-Q", "-Y", policy}})
		record := filepath.Join(t.TempDir(), "sl.pcapng")
		count := func(filter string) int {
			return strings.Count(simtest.Output(t, sim.Madsh(t, "decode", record, "--json", "-Y", "request && "+filter)), "\n")
		}
		for _, command := range []string{
			"counters node02", "counters --fabric", "errors", "doctor", "pma get PortCounters 0,1,2", "mad sm class=PMA method=Get attr=1",
		} {
			simtest.Run(t, sim.Madsh(t, strings.Fields("--record "+record+" "+command)...))
			if right, wrong := count("class == PMA && sl == 3"), count("class == PMA && sl != 3"); right == 0 || wrong != 0 {
				t.Errorf("%s sent %d queries on SL 3, and %d on another", command, right, wrong)
			}
			if asked := count("attr == PathRecord"); segments && asked > 12 || asked > 70 {
				t.Errorf("%s put %d path queries to the SA", command, asked)
			}
		}
	}
}

// The ports are typed nearest first, and the way to each switch is among them.
func TestDisablingManyPortsReachesThemAllOnIbsim(t *testing.T) {
	t.Parallel()
	const chain = `Hca 1 "host"
[1] "sw1"[1]

Switch 4 "sw1"
[1] "host"[1]
[2] "sw2"[1]

Switch 4 "sw2"
[1] "sw1"[2]
[2] "sw3"[1]

Switch 4 "sw3"
[1] "sw2"[2]
`
	sim := simtest.Start(t, simtest.Options{Text: chain, SMHost: "host", SMArgs: []string{"--sweep", "0"}})
	on := sim.At("host")
	out := simtest.Output(t, on.Madsh(t, "--allow-write", "port", "disable", "sw[1-3]", "2-3"))
	if got := strings.Count(out, "is now Disabled"); got != 6 {
		t.Errorf("%d ports were disabled:\n%s", got, out)
	}
	for _, node := range []string{"sw1", "sw2", "sw3"} {
		for _, port := range []string{"2", "3"} {
			if state := diagOutput(t, sim.At(node), "smpquery -D PortInfo 0 "+port); !strings.Contains(state, ".Disabled") {
				t.Errorf("%s port %s:\n%s", node, port, state)
			}
		}
	}
}
