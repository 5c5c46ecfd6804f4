package check

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/render"
)

var nodeNames = Check{
	Name:  "names",
	Kinds: []Kind{{"duplicate-name", "minor", "nodes share a name, or still have the factory's or `localhost`"}},
	Run:   (*Pass).checkNames,
}

// factoryName matches what firmware calls a node, and what a host calls it before it knows its own name.
var factoryName = regexp.MustCompile(`Mellanox Technologies$|^localhost\b`)

// checkNames leaves out aggregation nodes, which share a name by design. The planes of an adapter count as one.
func (p *Pass) checkNames() {
	byName := map[string]map[decode.GUID]bool{}
	for _, n := range p.Nodes {
		if !p.Result.Node(n).Fact(model.SMPKey(model.NodeDescriptionID, 0, 0)).Known() {
			p.NotChecked("the names of some nodes", "they are not known")
			continue
		}
		if n.IsAggregationNode() {
			continue
		}
		name := p.Node(n)
		if byName[name] == nil {
			byName[name] = map[decode.GUID]bool{}
		}
		byName[name][n.GUID] = true
	}
	var bad []string
	count := 0
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if len(byName[name]) > 1 || factoryName.MatchString(name) {
			bad = append(bad, name)
			count += len(byName[name])
		}
	}
	if count == 0 {
		return
	}
	slices.SortStableFunc(bad, func(a, b string) int { return cmp.Compare(len(byName[b]), len(byName[a])) })
	p.Report(fabric.Finding{
		Severity: fabric.Minor, Kind: "duplicate-name", Command: "links",
		Summary: render.Count(count, "node") + " with a factory or duplicate name",
		Evidence: fabric.List(bad, func(name string) string { return fmt.Sprintf("%d named %q", len(byName[name]), name) }) +
			"; run rdma-ndd on hosts, and name switches in a node name map",
	})
}
