//go:build linux

package peers

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

var timelineSeeds = flag.Int("timeline-seeds", 3, "how many random histories to play on ibsim")

func (d *disturbed) madsh(args ...string) (stdout, stderr string, status int) {
	return simtest.Run(d.T, exec.Command(testenv.Madsh(d.T), args...))
}

// timeline returns the capture's events in the words of [disturbed.step].
func (d *disturbed) timeline() (events []string) {
	stdout, stderr, status := d.madsh("--json", "timeline", d.file)
	if status != 0 {
		d.Fatalf("timeline's exit status is %d\n%s", status, stderr)
	}
	for line := range strings.Lines(stdout) {
		var c struct {
			Kind, Name, Before, After string
			Port                      int
			PeerName                  string `json:"peer_name"`
			PeerPort                  int    `json:"peer_port"`
		}
		must(d.T, json.Unmarshal([]byte(line), &c))
		switch c.Kind {
		case "link-lost", "link-new", "link-moved", "link-bounced", "silent", "rate":
			near := fmt.Sprintf("%s/%d", c.Name, c.Port)
			events = append(events, linkEvent(c.Kind, near, fmt.Sprintf("%s/%d", c.PeerName, c.PeerPort)))
		case "node-lost", "node-new", "name", "lid-owner", "qos":
			events = append(events, c.Kind+" "+c.Name)
		case "sm":
			if c.Before == "started" && c.After == "Master" {
				events = append(events, "master "+c.Name)
			} else if c.Before == "Master" && c.After == "Standby" {
				events = append(events, "standby "+c.Name)
			}
		case "pkey":
			// A host's table and its switch port's change together.
			for key := range strings.SplitSeq(c.After, ",") {
				if !strings.Contains(c.Before, key) && !slices.Contains(events, "pkey "+key) {
					events = append(events, "pkey "+key)
				}
			}
		}
	}
	return events
}

// playHistory returns what it did to a fabric, and the events of each step.
func playHistory(t *testing.T, seed uint64) (d *disturbed, history []string, events [][]string) {
	const steps = 14
	d = startDisturbed(t, seed)
	acts := []func(map[*topology.Node]bool) (string, []string){
		d.unlinkOne, d.relinkOne, d.killSwitch, d.reviveSwitch, d.addPartition, d.restartSM, d.handOver,
	}
	for len(history) < steps {
		for _, i := range d.random.Perm(len(acts)) {
			if did, seen := d.step(acts[i]); did != "" {
				history = append(history, did)
				events = append(events, seen)
			}
		}
	}
	return d, history, events
}

func TestTimelineTellsWhatWasDoneToOpenSMsFabric(t *testing.T) {
	for seed := range uint64(*timelineSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d, history, want := playHistory(t, seed)
			discovered := diagOutput(t, d.sim.At(d.smHost.Description), "ibnetdiscover")
			d.stop()

			got := d.timeline()
			for i, events := range want {
				shown := got[:min(len(events), len(got))]
				got = got[len(shown):]
				if !slices.Equal(slices.Sorted(slices.Values(shown)), slices.Sorted(slices.Values(events))) {
					t.Fatalf("after %q\nthe timeline has %q\nwant %q", history[:i+1], shown, events)
				}
			}
			if len(got) > 0 {
				t.Errorf("after %q the timeline goes on with %q", history, got)
			}
			d.wantEndState(discovered)
		})
	}
}

// wantEndState compares the capture's end with ibnetdiscover's and ibroute's view of the fabric.
func (d *disturbed) wantEndState(discovered string) {
	theirs, err := topology.Read(strings.NewReader(discovered))
	must(d.T, err)
	replayed, stderr, _ := d.madsh("--replay", d.file, "discover")
	ours, err := topology.Read(strings.NewReader(replayed))
	if err != nil {
		d.Fatalf("%v\n%s", err, stderr)
	}
	if got, want := fabrictest.Cables(ours), fabrictest.Cables(theirs); !slices.Equal(got, want) {
		d.Errorf("the capture ends with %q\nibnetdiscover has %q", got, want)
	}
	saved := filepath.Join(d.sim.Dir, "end.topo")
	must(d.T, os.WriteFile(saved, []byte(discovered), 0o600))
	if stdout, stderr, status := d.madsh("diff", "--exit-code", d.file, saved); status != 0 {
		d.Errorf("the capture differs from ibnetdiscover's file: exit status %d\n%s%s", status, stdout, stderr)
	}
	for _, n := range theirs.Nodes {
		if n.Type == topology.Switch {
			d.wantRoutes(strconv.Itoa(int(n.Ports[0].LID)))
		}
	}
}

func (d *disturbed) wantRoutes(lid string) {
	table := diagOutput(d.T, d.sim.At(d.smHost.Description), "ibroute -n "+lid)
	theirs := regexp.MustCompile(`(?m)^0x\w{4} \d{3}`).FindAllString(table, -1)
	stdout, stderr, _ := d.madsh("--replay", d.file, "--json", "routes", lid, "1-0xbfff")
	var ours []string
	for _, entry := range jsonLines[routeEntry](d.T, stdout) {
		ours = append(ours, fmt.Sprintf("0x%04x %03d", entry.LID, entry.Ports[0]))
	}
	if len(theirs) == 0 || !slices.Equal(ours, theirs) {
		d.Errorf("switch %s ends with %q\nibroute has %q\n%s", lid, ours, theirs, stderr)
	}
}

func TestAHealthyRunOfOpenSMHasNoFindings(t *testing.T) {
	d := startDisturbed(t, 0)
	d.awaitSweep()
	for _, command := range []string{"ibnetdiscover", "sminfo", "perfquery", "saquery -c"} {
		diagOutput(t, d.tap.At("host-2-1"), command)
	}
	d.stop()
	if events := d.timeline(); len(events) > 0 {
		t.Errorf("the timeline has %q", events)
	}
	for _, args := range [][]string{{"--json", "explain", d.file}, {"--json", "--replay", d.file, "doctor"}} {
		if stdout, stderr, status := d.madsh(args...); stdout != "" || status == 3 {
			t.Errorf("%s: exit status %d\n%s%s", args, status, stdout, stderr)
		}
	}
}
