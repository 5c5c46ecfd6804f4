package peers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

type tracedHop struct {
	From  int     `json:"from_port"`
	To    int     `json:"to_port"`
	Name  string  `json:"to_name"`
	Fault *string `json:"fault"`
}

// ourHops and theirHops spell each hop as its two ports and the node that it leads to.
func ourHops(t *testing.T, on simtest.Socket, args ...string) (hops []string) {
	t.Helper()
	for _, hop := range jsonLines[tracedHop](t, simtest.Output(t, on.Madsh(t, append([]string{"trace", "--json"}, args...)...))) {
		hops = append(hops, fmt.Sprintf("%d>%d %s", hop.From, hop.To, hop.Name))
	}
	return hops
}

func theirHops(output string) (hops []string) {
	for _, m := range regexp.MustCompile(`(?m)^\[(\d+)\] -> .*\[(\d+)\] lid .*"(.*)"$`).FindAllStringSubmatch(output, -1) {
		hops = append(hops, m[1]+">"+m[2]+" "+m[3])
	}
	return hops
}

func wantTraceAsIbtracert(t *testing.T, on simtest.Socket, from, to string) {
	t.Helper()
	ours, theirs := ourHops(t, on, from, to), theirHops(diagOutput(t, on, "ibtracert "+from+" "+to))
	if len(theirs) == 0 || !slices.Equal(ours, theirs) {
		t.Errorf("from %s to %s: %q, and ibtracert has %q", from, to, ours, theirs)
	}
}

type routeEntry struct {
	LID   int
	Name  string
	Ports []int
}

func wantRoutesAsIbroute(t *testing.T, on simtest.Socket, lid string) {
	t.Helper()
	var ours, theirs []string
	for _, entry := range jsonLines[routeEntry](t, simtest.Output(t, on.Madsh(t, "routes", lid, "1-0xbfff", "--json"))) {
		ours = append(ours, fmt.Sprintf("0x%04x %03d %s", entry.LID, entry.Ports[0], entry.Name))
	}
	name := "" // ibroute names only a port's first LID
	for _, m := range regexp.MustCompile(`(?m)^(0x\w{4} \d{3}) : (?:.*'(.*)')?`).FindAllStringSubmatch(diagOutput(t, on, "ibroute "+lid), -1) {
		if m[2] != "" {
			name = m[2]
		}
		theirs = append(theirs, m[1]+" "+name)
	}
	if len(theirs) < 7 || !slices.Equal(ours, theirs) {
		t.Errorf("switch %s: %q, and ibroute has %q", lid, ours, theirs)
	}
}

func TestTraceAndRoutesAgreeWithTheDiags(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{SMArgs: []string{"--sweep", "0"}})
	for _, pair := range [][2]string{{"3", "24"}, {"22", "25"}, {"25", "23"}, {"23", "22"}, {"24", "1"}, {"2", "3"}, {"1", "2"}} {
		wantTraceAsIbtracert(t, sim.Socket, pair[0], pair[1])
	}
	wantRoutesAsIbroute(t, sim.Socket, "1")
	wantRoutesAsIbroute(t, sim.Socket, "2")

	// OpenSM's own path is held back by the hop that madsh names.
	path := simtest.Output(t, sim.Madsh(t, "path", "host-a", "host-c", "--json"))
	if !strings.Contains(path, `"rate_limit":{"given":2.5,`) || !strings.Contains(path, `"route":2.5,"low":true,"hop":3,`) {
		t.Errorf("path to the 1X SDR host: %s", path)
	}

	// ibsim's ports claim 12X and every speed, which makes no healthy link a slow one.
	if healthy := simtest.Output(t, sim.Madsh(t, "path", "host-a", "host-b", "--json")); strings.Contains(healthy, `"low":true`) || strings.Contains(healthy, `"degraded":true`) {
		t.Errorf("path between healthy hosts: %s", healthy)
	}

	// Once the subnet manager has gone, names and tables are still read, and a pulled cable is not routed round.
	must(t, sim.StopSM())
	before := ourHops(t, sim.Socket, "host-a", "host-b")
	sim.Plant(t, `Unlink "S-0002c90200400100"[1]`)
	stdout, stderr, status := simtest.Run(t, sim.Madsh(t, "trace", "22", "24", "--json", "-t", "100"))
	hops := jsonLines[tracedHop](t, stdout)
	if status != 1 || len(hops) != len(before) || *hops[2].Fault != "down" || !strings.Contains(stderr, "switch-2 (LID 2) port 1, which is down") {
		t.Errorf("status %d after %q:\n%s%s", status, before, stdout, stderr)
	}
}

func TestLMCAndMulticastAgreeWithTheDiags(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{SMArgs: []string{"--lmc", "1", "--reassign_lids"}})
	lidOf := func(host string) string { return queryRecord(t, sim.Socket, "smp get PortInfo "+host)["LID"] }
	from, to := lidOf("host-a"), lidOf("host-b")
	base, err := strconv.Atoi(to)
	must(t, err)
	wantTraceAsIbtracert(t, sim.Socket, from, to)
	wantTraceAsIbtracert(t, sim.Socket, from, strconv.Itoa(base+1))
	if both := ourHops(t, sim.Socket, from, to, "--all-lids"); len(both) != 6 || both[1] == both[4] {
		t.Errorf("the two LIDs should take different cables: %q", both)
	}
	sw := lidOf("switch-1")
	wantRoutesAsIbroute(t, sim.Socket, sw)

	for _, host := range []string{"host-a", "host-b"} {
		simtest.Output(t, sim.At(host).Madsh(t, "--allow-write", "sa", "set", "MCMemberRecord", "MGID=ff12:401b:ffff::ffff:ffff", "PortGID=self", "JoinState=1"))
	}
	// OpenSM answers a join before it has written the switches' tables.
	var branch string
	must(t, sim.SM().Await("the multicast tree", func() bool {
		branch, _, _ = simtest.Run(t, sim.Diag("ibtracert", "-m", "0xc000", from, to))
		return len(theirHops(branch)) == 3
	}))
	if ours := ourHops(t, sim.Socket, from, to, "-m", "0xc000"); !slices.Equal(ours, theirHops(branch)) {
		t.Errorf("the branch is %q, and ibtracert has\n%s", ours, branch)
	}
	table := diagOutput(t, sim.Socket, "ibroute -M "+sw)
	var theirs []int
	for i, mark := range regexp.MustCompile(`(?m)^0xc000 {6}(.*)`).FindStringSubmatch(table)[1] {
		if mark == 'x' {
			theirs = append(theirs, i/2)
		}
	}
	if ours := jsonLines[routeEntry](t, simtest.Output(t, sim.Madsh(t, "routes", sw, "-M", "--json"))); len(ours) != 1 || !slices.Equal(ours[0].Ports, theirs) {
		t.Errorf("the group's entry is %v, and ibroute has\n%s", ours, table)
	}
}
