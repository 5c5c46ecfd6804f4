package peers

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

// perfquery returns what the narrow and the wide query print of a port's counters.
func perfquery(t *testing.T, on simtest.Socket, lidAndPort string) (narrow, wide flatRecord) {
	t.Helper()
	narrow, wide = diagRecord(diagOutput(t, on, "perfquery "+lidAndPort)), diagRecord(diagOutput(t, on, "perfquery -x "+lidAndPort))
	for _, record := range []flatRecord{narrow, wide} {
		maps.DeleteFunc(record, func(name, _ string) bool { return strings.Contains(name, "Select") || name == "QP1Dropped" })
	}
	return narrow, wide
}

func TestCountersAndResetsAgreeWithPerfquery(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{SMArgs: []string{"--sweep", "0"}})
	// ibsim counts MADs as traffic, so the ports are ones that none crosses.
	const sw = `"S-0002c90200400100"`
	narrowNames := strings.Fields(`SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors PortRcvRemotePhysicalErrors
		PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors
		ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait PortXmitData PortRcvData`)
	for _, port := range []int{4, 5} {
		for i, name := range narrowNames {
			sim.Plant(t, fmt.Sprintf("PerformanceSet %s[%d] PortCounters.%s=%d", sw, port, name, i+1))
		}
		for i, name := range []string{"PortXmitData", "PortRcvData", "PortXmitPkts", "PortUnicastRcvPkts", "PortMultiCastXmitPkts"} {
			sim.Plant(t, fmt.Sprintf("PerformanceSet %s[%d] PortCountersExtended.%s=%d", sw, port, name, 1000+i))
		}
	}
	sim.Plant(t, `PerformanceSet "H-0002c90300000020"[2] PortCounters.PortRcvErrors=77`)
	narrow, wide := perfquery(t, sim.Socket, "2 4")
	merged := maps.Clone(narrow)
	maps.Copy(merged, wide)
	agree(t, "counters 2 4", queryRecord(t, sim.Socket, "counters 2 4"), merged, 21)
	if sum := queryRecord(t, sim.Socket, "counters 2 4-5 --sum"); merged["PortXmitData"] != "1000" || sum["PortXmitData"] != "2000" {
		t.Errorf("PortXmitData is %s, and twice that %s", merged["PortXmitData"], sum["PortXmitData"])
	}
	whole, _ := perfquery(t, sim.Socket, "2 255")
	for _, command := range []string{"counters 2 255", "counters 2 all --sum"} {
		if got := queryRecord(t, sim.Socket, command)["VL15Dropped"]; got != "24" || got != whole["VL15Dropped"] {
			t.Errorf("%s: VL15Dropped is %s, and perfquery says %s", command, got, whole["VL15Dropped"])
		}
	}

	simtest.Output(t, sim.Madsh(t, "--allow-write", "counters", "2", "4", "--reset=LinkDownedCounter,PortRcvData,PortXmitWait"))
	narrow["LinkDownedCounter"], narrow["PortRcvData"], narrow["PortXmitWait"], wide["PortRcvData"] = "0", "0", "0", "0"
	narrowAfter, wideAfter := perfquery(t, sim.Socket, "2 4")
	agree(t, "narrow, after a reset by name", narrowAfter, narrow, 17)
	agree(t, "wide, after a reset by name", wideAfter, wide, 8)

	simtest.Output(t, sim.Madsh(t, "--allow-write", "counters", "2", "4", "--reset"))
	narrowAfter, wideAfter = perfquery(t, sim.Socket, "2 4")
	for name := range merged {
		if strings.Trim(narrowAfter[name]+wideAfter[name], "0") != "" {
			t.Errorf("after a reset, perfquery has %s at %q and %q", name, narrowAfter[name], wideAfter[name])
		}
	}
	agree(t, "the port that was not reset", queryRecord(t, sim.Socket, "counters 2 5"), merged, 21)

	// ibsim answers for an adapter's port only at that port's LID, which is found with the SA and without.
	for _, when := range []string{"with an SA", "with none"} {
		if ports := queryRecords(t, sim.Socket, "counters 22 all -t 200"); len(ports) != 2 || ports[0]["PortRcvErrors"] != "0" || ports[1]["PortRcvErrors"] != "77" {
			t.Errorf("%s: %v", when, ports)
		}
		if when == "with an SA" {
			must(t, sim.StopSM())
		}
	}
}
