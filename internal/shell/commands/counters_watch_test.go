package commands

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"madsh/internal/model/topology"
	"madsh/internal/transport/demo"
)

func TestAWatchSeesANewRateInTheNextRound(t *testing.T) {
	for _, target := range []string{"--fabric", "switch"} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			s := demoSession(t, &out)
			open, err := s.Open(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(3*time.Second, func() { open.Demo.Node("switch").Port(4).Degrade(1, topology.SDR) })
			if err := s.Execute(t.Context(), []string{"counters", target, "--watch", "2s", "-c", "2"}); err != nil {
				t.Fatal(err)
			}
			rows := regexp.MustCompile(`(?m)^switch +2 +4 +(\dX)`).FindAllStringSubmatch(out.String(), -1)
			if len(rows) != 2 || rows[0][1] != "4X" || rows[1][1] != "1X" {
				t.Errorf("%s: got\n%s", target, &out)
			}
		})
	}
}

// TestAWatchFindsItsPortsAgain changes the fabric 13 seconds into a watch, and
// lists when and where host-a's ports were read.
func TestAWatchFindsItsPortsAgain(t *testing.T) {
	newLID := func(f *demo.Network) {
		f.Node("host-a").Port(1).SetLID(40)
		f.Node("switch").SetRoute(40, 2)
	}
	for name, test := range map[string]struct {
		line           string
		before, change func(*demo.Network)
		want           []string
		fails          bool
	}{
		"a new LID": {
			line: "counters host-a --watch 12s -c 4", change: newLID, want: []string{"12s 22/1", "24s 40/1", "36s 40/1", "48s 40/1"},
		},
		"a new LID in a whole fabric": {
			line: "counters --fabric --watch 12s -c 3", change: newLID,
			want: []string{"12s 22/1", "12s 23/2", "24s 40/1", "24s 23/2", "36s 40/1", "36s 23/2"},
		},
		"a LID that passes to another node": {
			line: "counters host-a --watch 12s -c 2",
			change: func(f *demo.Network) {
				newLID(f)
				f.Node("host-b").Port(1).SetLID(22)
				f.Node("switch").SetRoute(22, 4)
			},
			want: []string{"12s 22/1", "24s 40/1"},
		},
		"a port that leaves": {
			line:   "counters --fabric --watch 12s -c 2",
			change: func(f *demo.Network) { f.Node("host-a").Port(2).SetUnplugged(true) },
			want:   []string{"12s 22/1", "12s 23/2", "24s 22/1"}, fails: true,
		},
		"a new cable": {
			line:   "counters --fabric --watch 2m -c 4",
			before: func(f *demo.Network) { f.Node("host-a").Port(2).SetUnplugged(true) },
			change: func(f *demo.Network) { f.Node("host-a").Port(2).SetUnplugged(false) },
			want:   []string{"2m0s 22/1", "4m0s 22/1", "4m0s 23/2", "6m0s 22/1", "6m0s 23/2", "8m0s 22/1", "8m0s 23/2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out bytes.Buffer
				s, start := demoSession(t, &out), time.Now()
				open, err := s.Open(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				if test.before != nil {
					test.before(open.Demo)
				}
				time.AfterFunc(13*time.Second, func() { test.change(open.Demo) })
				if err := s.Execute(t.Context(), strings.Fields(test.line+" --json")); (err != nil) != test.fails {
					t.Errorf("it ended with %v", err)
				}
				var got []string
				for line := range bytes.Lines(out.Bytes()) {
					var row struct {
						Name      string
						LID, Port int
						Time      time.Time
					}
					if err := json.Unmarshal(line, &row); err != nil {
						t.Fatal(err)
					}
					if row.Name == "host-a" {
						got = append(got, fmt.Sprintf("%s %d/%d", row.Time.Sub(start), row.LID, row.Port))
					}
				}
				if !slices.Equal(got, test.want) {
					t.Errorf("got %q, want %q", got, test.want)
				}
			})
		})
	}
}
