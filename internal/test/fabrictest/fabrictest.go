// Package fabrictest builds topologies for tests and benchmarks, and compares them.
package fabrictest

import (
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// FatTree builds three tiers of switches that have twice half ports. Each pod has
// half leaves and half spines, a leaf has half hosts, and a spine has pods
// parallel cables to each of its cores, so pods must divide half. FatTree(6, 18)
// has 2,214 nodes. The origin is host-1-1-1, and no port has a LID.
func FatTree(pods, half int) *topology.Fabric {
	f := &topology.Fabric{}
	add := func(kind topology.NodeType, ports int, format string, args ...any) *topology.Node {
		return f.Add(kind, 0x0002c90300200000+decode.GUID(len(f.Nodes))<<4, fmt.Sprintf(format, args...), uint8(ports))
	}
	cable := func(a *topology.Node, aPort int, b *topology.Node, bPort int) {
		topology.Connect(a.Port(aPort+1), b.Port(bPort+1), topology.Link{Width: 4, Speed: topology.QDR})
	}
	// The hosts come first, because ibsim attaches its clients to the first node.
	hosts := make([]*topology.Node, pods*half*half)
	for i := range hosts {
		hosts[i] = add(topology.Adapter, 1, "host-%d-%d-%d", i/half/half+1, i/half%half+1, i%half+1)
	}
	f.Origin = hosts[0].Port(1)
	cores := make([]*topology.Node, half*half/pods)
	for i := range cores {
		cores[i] = add(topology.Switch, max(2*half, pods*pods), "core-%d", i+1)
	}
	for pod := range pods {
		leaves := make([]*topology.Node, half)
		for l := range leaves {
			leaves[l] = add(topology.Switch, 2*half, "leaf-%d-%d", pod+1, l+1)
			for port := range half {
				cable(leaves[l], port, hosts[(pod*half+l)*half+port], 0)
			}
		}
		for s := range half {
			spine := add(topology.Switch, 2*half, "spine-%d-%d", pod+1, s+1)
			for i, leaf := range leaves {
				cable(spine, i, leaf, half+s)
				cable(spine, half+i, cores[(s*half+i)/pods], pod*pods+i%pods)
			}
		}
	}
	return f
}

// Named returns the node that has a description. It panics if there is none.
func Named(f *topology.Fabric, description string) *topology.Node {
	return f.Nodes[slices.IndexFunc(f.Nodes, func(n *topology.Node) bool { return n.Description == description })]
}

// Text returns a fabric in ibnetdiscover's format, with its origin first, where ibsim attaches its clients.
func Text(f *topology.Fabric) string {
	var text strings.Builder
	_ = f.Write(&text) // a Builder cannot fail
	blocks := strings.Split(text.String(), "\n\n")
	origin := fmt.Sprintf("-%016x\"\t", uint64(f.Origin.Node.GUID))
	i := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, origin) })
	blocks[1], blocks[i] = blocks[i], blocks[1]
	return strings.Join(blocks, "\n\n") + "\n"
}

// Cables lists a fabric's cables by description and port, sorted, each with its ends in sorted order.
func Cables(f *topology.Fabric) []string {
	var cables []string
	for p := range f.Cables() {
		a := fmt.Sprintf("%s/%d", p.Node.Description, p.Number)
		b := fmt.Sprintf("%s/%d", p.Peer.Node.Description, p.Peer.Number)
		cables = append(cables, fmt.Sprintf("%s %s %s", min(a, b), max(a, b), p.Link))
	}
	slices.Sort(cables)
	return cables
}
