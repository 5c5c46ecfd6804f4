package model_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"madsh/capture"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/test/testenv"
)

func portName(p *topology.Port) string {
	if p == nil {
		return "-"
	}
	return fmt.Sprintf("%s/%d", p.Node.Description, p.Number)
}

func describe(c model.Change) string {
	text := fmt.Sprintf("%d %s %s", c.Seen.Frame, c.Kind, portName(c.Port))
	if c.Peer != nil {
		text += " " + portName(c.Peer)
	}
	if c.What != "" || c.After != "" {
		text += fmt.Sprintf(" %s: %s > %s", c.What, c.Before, c.After)
	}
	if c.Trap.Frame != 0 {
		text += fmt.Sprintf(" (trap %d)", c.Trap.Frame)
	}
	return text
}

// track returns the end of a capture, and its changes of some kinds, without those of setting up.
func track(t *testing.T, name string, kinds ...model.Kind) (*model.State, []string) {
	t.Helper()
	file, err := capture.OpenFile(testenv.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	stream := capture.NewStream(file, capture.Options{Unanswered: true})
	defer stream.Close()
	var changes []string
	tracker := model.Tracker{Tables: true, Changed: func(c model.Change) {
		if !c.Setup && (kinds == nil || slices.Contains(kinds, c.Kind)) {
			changes = append(changes, describe(c))
		}
	}}
	for f := new(capture.Frame); ; tracker.Take(f) {
		if err := stream.Next(f); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	tracker.Finish()
	return tracker.State(), changes
}

func TestChangesInCaptures(t *testing.T) {
	links := []model.Kind{model.LinkLost, model.LinkNew, model.LinkBounced, model.NodeLost, model.NodeNew, model.Silent}
	for _, c := range []struct {
		file  string
		kinds []model.Kind
		want  []string
	}{
		{file: "captures/opensm-bringup.pcap"},
		{file: "cases/sm-bringup.pcapng.gz"},
		{file: "cases/snapshot-balanced.pcapng.gz"},
		{"cases/sm-links-lost.pcapng.gz", links, []string{
			"844 link-lost spine-1/2 leaf-2/7 (trap 831)",
			"1396 link-lost leaf-4/3 node-12/1 (trap 1303)",
			"1396 node-lost node-12/1 leaf-4/3",
		}},
		{"cases/sm-three-hosts-off.pcapng.gz", []model.Kind{model.LinkLost, model.LinkNew}, []string{
			"6072 link-lost leaf2/1 node09 mlx5_0/1 (trap 5676)",
			"7370 link-lost leaf2/2 node10 mlx5_0/1 (trap 6972)",
			"8646 link-lost leaf2/3 node11 mlx5_0/1 (trap 8244)",
		}},
		{"cases/sm-failover.pcapng.gz", []model.Kind{model.SM}, []string{
			"931 sm node-07/1 state: Discovering > Standby",
			"1029 sm spine-1/0 state: Master > not running",
			"1404 sm node-07/1 state: Standby > Master",
		}},
		{"cases/errors-rising.pcap", nil, []string{
			"4 counter /1 SymbolErrorCounter: 0 > 5000",
			"4 counter /1 LinkDownedCounter: 0 > 40",
			"6 counter /1 SymbolErrorCounter: 5000 > 65535",
			"6 counter /1 LinkDownedCounter: 40 > 80",
		}},
	} {
		t.Run(c.file, func(t *testing.T) {
			if _, got := track(t, c.file, c.kinds...); !slices.Equal(got, c.want) {
				t.Errorf("got %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestACaptureEndsWithoutWhatWasLost(t *testing.T) {
	for file, want := range map[string][2]int{"sm-bringup": {18, 20}, "sm-links-lost": {17, 18}} {
		s, _ := track(t, "cases/"+file+".pcapng.gz")
		if got := [2]int{len(s.Nodes), len(slices.Collect(s.Cables()))}; got != want {
			t.Errorf("%s has %d nodes and cables, want %d", file, got, want)
		}
	}
}
