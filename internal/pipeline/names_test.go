package pipeline

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/test/testenv"
)

// sharedPipeline reads shared captures with a filter, as a command would.
func sharedPipeline(t *testing.T, files, condition string) *Pipeline {
	t.Helper()
	open := func() *Input {
		var paths []string
		for name := range strings.FieldsSeq(files) {
			paths = append(paths, testenv.Data(t, name))
		}
		input, err := Open(t.Context(), paths, InputOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return input
	}
	p := &Pipeline{Source: open(), Catalog: decode.Builtin(), Names: names.New(nil), Tracker: new(model.Tracker)}
	selection, err := filter.Compile(condition, filter.Options{Fabric: p})
	if err != nil {
		t.Fatal(err)
	}
	p.Match = selection.Match
	if selection.NeedsNames() {
		p.LookAhead(t.Context(), open())
	}
	return p
}

var endsOfLine = regexp.MustCompile(`^ *(\d+) .*?[\d,x]+(?: \(([^)]*)\))? -> [\w:,]+(?: \(([^)]*)\))? `)

// labels returns the frames whose printed line has each name at one of its ends.
func labels(t *testing.T, p *Pipeline) map[string][]string {
	t.Helper()
	var out strings.Builder
	if err := p.Run(t.Context(), Print(render.NewOutput(&out, render.Text, false, nil), p.Names)); err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(out.String()) {
		if parts := endsOfLine.FindStringSubmatch(line); parts != nil {
			for _, name := range slices.Compact(parts[2:]) {
				all[name] = append(all[name], parts[1])
			}
		}
	}
	delete(all, "")
	return all
}

func selected(t *testing.T, files, condition string) (numbers []string) {
	t.Helper()
	err := sharedPipeline(t, files, condition).Run(t.Context(), ConsumerFunc(func(f *frame.Frame) error {
		numbers = append(numbers, fmt.Sprint(f.Number))
		return nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

func TestANodeSelectsTheFramesThatItLabels(t *testing.T) {
	for files, keepsLIDs := range map[string]bool{
		"captures/opensm-bringup.pcap": true, "cases/sm-bringup.pcapng.gz": true, "cases/sm-links-lost.pcapng.gz": true,
		"cases/sm-failover.pcapng.gz": true, "cases/snapshot-after.pcapng.gz": true,
		"cases/relid.pcap": false, "cases/subA.pcap cases/subB.pcap": false,
	} {
		t.Run(files, func(t *testing.T) {
			plain := labels(t, sharedPipeline(t, files, ""))
			whole := sharedPipeline(t, files, "frame || node == any")
			labelled := labels(t, whole)
			nodes := whole.Tracker.State().Nodes
			if len(nodes) < 2 || len(labelled) < len(nodes) {
				t.Fatalf("%d nodes, and the labels %q", len(nodes), slices.Sorted(maps.Keys(labelled)))
			}
			check := func(name string, who any) {
				condition := fmt.Sprint("node == ", who)
				if got := selected(t, files, condition); !slices.Equal(got, labelled[name]) {
					t.Errorf("%s selects\n%v, and %s labels\n%v", condition, got, name, labelled[name])
				}
			}
			for name := range labelled {
				check(name, `"`+name+`"`)
			}
			for _, n := range nodes {
				check(n.Description, n.GUID)
				// A LID is one port's, and an adapter may have two.
				var lids []string
				for i := range n.Ports {
					if lid := n.Ports[i].LID; lid != 0 {
						lids = append(lids, fmt.Sprint(uint16(lid)))
					}
				}
				if keepsLIDs {
					check(n.Description, strings.Join(lids, " || node == "))
				}
			}
			for name, frames := range plain {
				if slices.ContainsFunc(frames, func(n string) bool { return !slices.Contains(labelled[name], n) }) {
					t.Errorf("looking ahead takes frames from %s", name)
				}
			}
		})
	}
}

func TestAnAnswerBetweenTwoProgramsOnATapIsFromTheEndOfItsRoute(t *testing.T) {
	// Frame 512 is the SMInfo that the subnet manager on node-07 gives the one on spine-1.
	if got := labels(t, sharedPipeline(t, "cases/sm-failover.pcapng.gz", "frame == 512")); got["node-07"] == nil {
		t.Errorf("got %v", got)
	}
	// This request is from a program outside the tap, to either of the two.
	if got := labels(t, sharedPipeline(t, "cases/sm-handover-failed.pcapng.gz", "frame == 2468")); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestALIDIsEachNodesInItsSubnetAndInTurn(t *testing.T) {
	for _, c := range []struct{ files, node, want string }{
		{"cases/relid.pcap", "alpha", "1 2 5 6"},
		{"cases/relid.pcap", "beta", "9 10"},
		{"cases/subA.pcap cases/subB.pcap", "alpha", "5 6 9 10"},
		{"cases/subA.pcap cases/subB.pcap", "beta", "7 8 11 12"},
	} {
		if got := strings.Join(selected(t, c.files, filter.EqualTo("node", c.node)), " "); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.node, c.files, got, c.want)
		}
	}
}
