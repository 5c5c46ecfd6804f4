package fabric

import (
	"strings"
	"testing"

	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
)

func TestDiff(t *testing.T) {
	side := func(f *topology.Fabric) *model.Side { return &model.Side{State: model.NewState(f)} }
	const old = "h1/1-s1/1 h2/1-s1/2 h3/1-s2/1 s1/7-s2/7 s1/8-s2/8"
	for name, test := range map[string]struct {
		cables string
		edit   func(*topology.Fabric)
		want   []string
	}{
		"the same":       {cables: old},
		"a cable pulled": {cables: "h1/1-s1/1 h2/1-s1/2 h3/1-s2/1 s1/7-s2/7", want: []string{"link-lost s1/8: s2 port 8 > "}},
		"a host moved":   {cables: "h1/1-s1/1 h2/1-s1/2 h3/1-s2/4 s1/7-s2/7 s1/8-s2/8", want: []string{"link-moved h3/1: s2 port 1 > s2 port 4"}},
		"two swapped": {cables: "h1/1-s1/2 h2/1-s1/1 h3/1-s2/1 s1/7-s2/7 s1/8-s2/8",
			want: []string{"link-moved h1/1: s1 port 1 > s1 port 2", "link-moved h2/1: s1 port 2 > s1 port 1"}},
		"a new host": {cables: old + " h4/1-s2/2", want: []string{"node-new h4/1:  > adapter 0x0000000000006000", "link-new s2/2:  > h4 port 1"}},
		"a card replaced": {cables: old, edit: func(f *topology.Fabric) { fabrictest.Named(f, "h2").GUID = 0x77 }, want: []string{
			"node-lost h2/1: adapter 0x0000000000003000 > ", "node-new h2/1:  > adapter 0x0000000000000077",
			"link-lost s1/2: h2 port 1 > ", "link-new s1/2:  > h2 port 1"}},
		"settings": {cables: old, edit: func(f *topology.Fabric) {
			h := fabrictest.Named(f, "h3")
			h.Description, h.Ports[1].LID, h.Ports[1].LMC = "h9", 8, 1
			topology.Connect(h.Port(1), h.Port(1).Peer, topology.Link{Width: 1, Speed: topology.QDR})
		}, want: []string{"rate s2/1: 4X QDR > 1X QDR", "lid h9/1: none > 8-9", "name h9/1: h3 > h9"}},
	} {
		t.Run(name, func(t *testing.T) {
			now := sketch(test.cables)
			if test.edit != nil {
				test.edit(now)
			}
			var got []string
			for _, c := range model.Diff(side(sketch(old)), side(now), Namer{}).Changes {
				got = append(got, string(c.Kind)+" "+c.Port.Node.Description+"/"+string('0'+c.Port.Number)+": "+c.Before+" > "+c.After)
			}
			rig{T: t}.equal("changes", got, test.want)
		})
	}
}

func TestNamesSortAsPeopleCount(t *testing.T) {
	sorted := []string{"", "a", "leaf-2", "leaf-2b", "leaf-9", "leaf-10", "leaf-10-1", "leaf-x", "spine"}
	for i, a := range sorted {
		for j, b := range sorted {
			if got := names.Compare(a, b); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("%q and %q: %d", a, b, got)
			}
		}
	}
}

func TestAHostileNameStaysALabel(t *testing.T) {
	onScenario(t, "default", func(r rig) {
		r.demo.Node("host-b").SetDescription("x\"]; evil [\n\x1b[2J\\N&lt;\xff\\")
		var graph strings.Builder
		if err := r.discover().WriteGraph(&graph, Namer{}); err != nil {
			t.Fatal(err)
		}
		if want := `label="x\"]; evil [\\x0a\\x1b[2J\\N&amp;lt;\\xff\\\nLID 24, 25"];`; !strings.Contains(graph.String(), want) {
			t.Errorf("no %s in\n%s", want, &graph)
		}
	})
}
