package check

import (
	"fmt"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/model/shape"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

var treeShape = Check{
	Name: "the tree's shape",
	Kinds: []Kind{
		{"uneven-uplinks", "minor", "a leaf has fewer uplinks than most leaves on the same spines"},
		{"same-level-cable", "minor", "a cable joins two switches of one level of a tree, or a switch to itself"},
	},
	Run: (*Pass).checkShape,
}

func (p *Pass) checkShape() {
	var loopbacks []*topology.Port
	for port := range p.Cables() {
		if port.Node == port.Peer.Node && port.Node.Type == topology.Switch {
			loopbacks = append(loopbacks, port)
		}
	}
	p.reportCables(loopbacks, "from a switch to itself")
	tree := shape.Find(p.Fabric)
	if tree == nil {
		p.cannotJudge("the switches do not form a tree")
		return
	}
	p.reportCables(tree.Within, "within one level of the tree")
	var short []*topology.Port
	for _, leaf := range tree.Leaves {
		switch {
		case !tree.LacksUplinks(leaf):
		case p.hasUnknownCable(leaf):
			p.NotChecked("the uplinks of some leaves", "not all of their cables are known")
		default:
			short = append(short, &leaf.Ports[0])
		}
	}
	if len(short) == 0 {
		return
	}
	slices.SortFunc(short, p.Compare)
	summary := p.Node(short[0].Node) + " has fewer uplinks than its fellows"
	if len(short) > 1 {
		summary = fmt.Sprintf("%d leaves have fewer uplinks than their fellows", len(short))
	}
	p.Report(fabric.Finding{
		Severity: fabric.Minor, Kind: "uneven-uplinks", Port: short[0], Summary: summary,
		Evidence: fabric.List(short, func(leaf *topology.Port) string {
			return fmt.Sprintf("%s has %d of the usual %d", p.Node(leaf.Node), tree.Uplinks(leaf.Node),
				tree.UsualUplinks(leaf.Node))
		}),
		Command: "links " + p.target(short[0]),
	})
}

func (p *Pass) hasUnknownCable(n *topology.Node) bool {
	for i := range n.NumPorts() {
		if port := &n.Ports[i+1]; port.Peer == nil && !p.Info(port).IsDown() {
			return true
		}
	}
	return false
}

func (p *Pass) reportCables(ends []*topology.Port, where string) {
	if len(ends) == 0 {
		return
	}
	slices.SortFunc(ends, p.Compare)
	p.Report(fabric.Finding{
		Severity: fabric.Minor, Kind: "same-level-cable", Port: ends[0],
		Summary:  render.Count(len(ends), "cable") + " " + where,
		Evidence: fabric.List(ends, p.cable),
		Command:  "links " + p.target(ends[0]),
	})
}
