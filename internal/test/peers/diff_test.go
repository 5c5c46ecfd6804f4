package peers

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
)

type diffChange struct {
	Kind, Name, What, Before, After string
	LID, Port, Destination          int
}

func diffChanges(t *testing.T, sim *simtest.Sim, args ...string) (changes []diffChange) {
	t.Helper()
	for line := range strings.Lines(simtest.Output(t, sim.Madsh(t, append([]string{"diff", "--json"}, args...)...))) {
		var c diffChange
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		changes = append(changes, c)
	}
	return changes
}

// routesByIbroute returns the exit port of each route, by the switch's LID and the destination's.
func routesByIbroute(t *testing.T, sim *simtest.Sim) map[[2]int]int {
	t.Helper()
	routes := map[[2]int]int{}
	for _, found := range regexp.MustCompile(`lid (\d+)`).FindAllStringSubmatch(diagOutput(t, sim.Socket, "ibswitches"), -1) {
		var sw, lid, port int
		_, err := fmt.Sscan(found[1], &sw)
		must(t, err)
		for line := range strings.Lines(diagOutput(t, sim.Socket, "ibroute "+found[1])) {
			if _, err := fmt.Sscanf(line, "0x%x %d", &lid, &port); err == nil {
				routes[[2]int{sw, lid}] = port
			}
		}
	}
	return routes
}

func TestDiffSeesWhatOpenSMWasToldToChange(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{
		Text: fabrictest.Text(fabrictest.FatTree(2, 2)), Segments: true, SMArgs: []string{"-Q"},
	})
	path := func(name string) string { return filepath.Join(sim.Dir, name) }
	simtest.Output(t, sim.Madsh(t, "snapshot", path("before.pcap")))
	if changes := diffChanges(t, sim, path("before.pcap")); changes != nil {
		t.Fatalf("nothing has changed yet: %v", changes)
	}
	oldRoutes := routesByIbroute(t, sim)

	for name, text := range map[string]string{
		"partitions": "Default=0x7fff,ipoib: ALL=full;\nblue=0x0005: ALL_CAS=full;\n",
		"options": "qos TRUE\nqos_sl2vl 0,0,0,0,0,0,0,0,1,1,1,1,1,1,1,1\nqos_vlarb_low 0:9,1:7\n" +
			"sm_priority 9\nsubnet_prefix 0xfe80000000000007\nscatter_ports 5\n",
	} {
		if err := os.WriteFile(path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := sim.StopSM(); err != nil {
		t.Fatal(err)
	}
	sm, err := sim.StartOpenSM(true, "-F", path("options"), "-P", path("partitions"), "-R", "updn")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sm.Kill)

	changes := diffChanges(t, sim, path("before.pcap"))
	counts := map[string]int{}
	routes := map[[2]int]string{}
	for _, c := range changes {
		what, _, _ := strings.Cut(c.What, " from port")
		if c.Kind == "route" {
			routes[[2]int{c.LID, c.Destination}] = c.Before + " > " + c.After
		} else {
			counts[c.Kind+" "+what+" "+c.After]++
		}
	}
	// There are 8 hosts and 10 switches, whose 40 ports are all up.
	for want, count := range map[string]int{
		"pkey P_Key table 0xffff,0x8005":               8 + 8,
		"qos SL to VL 0,0,0,0,0,0,0,0,1,1,1,1,1,1,1,1": 8 + 40*5,
		"qos low-priority VL weights 0:9,1:7":          8 + 40,
		"sm Priority 9":                                1,
		"setting GIDPrefix 0xfe80000000000007":         8 + 10,
	} {
		if counts[want] != count {
			t.Errorf("%d changes are %q, want %d", counts[want], want, count)
		}
		delete(counts, want)
	}
	if len(counts) > 0 {
		t.Errorf("other changes: %v", counts)
	}
	newRoutes := routesByIbroute(t, sim)
	moved := map[[2]int]string{}
	for route := range oldRoutes {
		// Up/down routing leaves some pairs of switches with no route.
		if port, isRouted := newRoutes[route]; !isRouted {
			moved[route] = fmt.Sprintf("port %d > no route", oldRoutes[route])
		} else if port != oldRoutes[route] {
			moved[route] = fmt.Sprintf("port %d > port %d", oldRoutes[route], port)
		}
	}
	if len(moved) == 0 || !maps.Equal(moved, routes) {
		t.Errorf("the routes that changed are\n%v\nand ibroute says\n%v", routes, moved)
	}

	simtest.Output(t, sim.Madsh(t, "snapshot", path("after.pcap")))
	if saved := diffChanges(t, sim, path("before.pcap"), path("after.pcap")); !slices.Equal(saved, changes) {
		t.Errorf("two snapshots differ in %d ways, and the live fabric in %d", len(saved), len(changes))
	}
}
