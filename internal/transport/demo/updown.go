package demo

import (
	"cmp"
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/umad"
)

// upDown routes between switches without credit loops. The switches are numbered outwards from a root, a step to a
// lower number is "up", and no route goes up after it has gone down. The root is a leaf: on a fat tree that allows
// every shortest path between hosts, and also gives the spines a way to each other.
type upDown struct {
	switches []routedSwitch
}

type routedSwitch struct {
	// root is the root of the switches that this one is connected to.
	root *node
	// trunks are the active links to switches: the first to each neighbor, then the second to each, and so on.
	trunks []trunk
	// stride is how far apart the turns of the hosts are that a tree's lower levels send through this switch.
	stride int
	// distances holds the way to this switch from every switch, once it has been asked for.
	distances []distance
}

type trunk struct {
	to   int32
	port uint8
	// parallel counts the switch's earlier links to the same neighbor.
	parallel uint8
}

type distance struct {
	hops       uint8
	isDownward bool
}

// numberHosts gives each host its turn. LIDs would not do: a file's may all be even, or be scattered over the leaves.
func (f *Network) numberHosts() {
	turn := 0
	for _, n := range f.nodes {
		for _, p := range n.ports {
			if n.isSwitch() && p.peer != nil && !p.peer.node.isSwitch() && !p.peer.node.IsAggregationNode() {
				turn++
				p.peer.turn = turn
			}
		}
	}
}

func (n *node) hostCount() (count int) {
	for _, p := range n.ports {
		if p.peer != nil && p.peer.turn > 0 {
			count++
		}
	}
	return count
}

// neighbors returns the switches that a switch has active links to.
func (n *node) neighbors() (found []*node) {
	for _, p := range n.ports {
		if p.isTrunk() && !slices.Contains(found, p.peer.node) {
			found = append(found, p.peer.node)
		}
	}
	return found
}

func (p *port) isTrunk() bool {
	return p.state == umad.PortActive && p.peer != nil && p.peer.node.isSwitch() && p.peer.node != p.node
}

// newUpDown numbers the switches, whose indexes must be -1.
func newUpDown(switches []*node) upDown {
	neighbors := make(map[*node][]*node, len(switches))
	for _, n := range switches {
		neighbors[n] = n.neighbors()
	}
	var u upDown
	var ordered []*node
	for _, root := range bestRootsFirst(switches, neighbors) {
		for queue := []*node{root}; len(queue) > 0; queue = queue[1:] {
			n := queue[0]
			if next, isRouted := neighbors[n]; isRouted && n.index < 0 {
				n.index = len(ordered)
				ordered = append(ordered, n)
				u.switches = append(u.switches, routedSwitch{root: root})
				queue = append(queue, next...)
			}
		}
	}
	for i, n := range ordered {
		u.switches[i].trunks = trunksOf(n)
	}
	u.setStrides(ordered)
	return u
}

// bestRootsFirst prefers a leaf, and of those the one with most neighbors: a spine that the root lacks a link to
// would carry nothing. A spine may have a few hosts too, so a leaf is a switch with at least half as many as any.
func bestRootsFirst(switches []*node, neighbors map[*node][]*node) []*node {
	most := 0
	for _, n := range switches {
		most = max(most, n.hostCount())
	}
	merit := make(map[*node]int, len(switches))
	for _, n := range switches {
		if 2*n.hostCount() >= most {
			merit[n] = len(neighbors[n])
		}
	}
	return slices.SortedStableFunc(slices.Values(switches), func(a, b *node) int { return merit[b] - merit[a] })
}

func trunksOf(n *node) (trunks []trunk) {
	earlier := map[*node]uint8{}
	for _, p := range n.ports {
		if p.isTrunk() && p.peer.node.index >= 0 {
			trunks = append(trunks, trunk{int32(p.peer.node.index), p.Number, earlier[p.peer.node]})
			earlier[p.peer.node]++
		}
	}
	slices.SortFunc(trunks, func(a, b trunk) int {
		return cmp.Or(cmp.Compare(a.parallel, b.parallel), cmp.Compare(a.to, b.to))
	})
	return trunks
}

// setStrides climbs from the switches with hosts. One with k parents sends each of them every kth host, so a parent
// that took the same remainder again would use just one of its own links.
func (u upDown) setStrides(ordered []*node) {
	levels := make([]int, len(ordered))
	var queue []int32
	for i, n := range ordered {
		u.switches[i].stride = 1
		if n.hostCount() > 0 {
			levels[i] = 1
			queue = append(queue, int32(i))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		child := &u.switches[queue[0]]
		above := levels[queue[0]] + 1
		parents := 0
		known := len(queue)
		for _, t := range child.trunks {
			if levels[t.to] == 0 {
				levels[t.to] = above
				queue = append(queue, t.to)
			}
			if levels[t.to] == above && t.parallel == 0 {
				parents++
			}
		}
		for _, parent := range queue[known:] {
			u.switches[parent].stride = min(child.stride*parents, 1<<16)
		}
	}
}

// toward returns one of the ports that lead from a switch to another. Successive turns take them in rotation.
func (u upDown) toward(from, to *node, turn int) uint8 {
	nearer := u.nearer(from.index, to.index, make([]uint8, 0, 255))
	if len(nearer) == 0 {
		return model.NoRoute
	}
	return nearer[turn/u.switches[from.index].stride%len(nearer)]
}

// nearer appends the ports that lead from a switch to another, which are given by index.
func (u upDown) nearer(from, to int, nearer []uint8) []uint8 {
	if from < 0 || to < 0 || to >= len(u.switches) {
		return nearer
	}
	distances := u.distancesTo(to)
	here := distances[from]
	for _, t := range u.switches[from].trunks {
		next := distances[t.to]
		isDown := int(t.to) > from
		if next.hops+1 == here.hops && next.hops != model.NoRoute &&
			isDown == here.isDownward && (!isDown || next.isDownward) {
			nearer = append(nearer, t.port)
		}
	}
	return nearer
}

// distancesTo sends a switch down if it can get there that way, since its table cannot tell how a packet came.
func (u upDown) distancesTo(index int) []distance {
	if known := u.switches[index].distances; known != nil {
		return known
	}
	distances := slices.Repeat([]distance{{hops: model.NoRoute}}, len(u.switches))
	distances[index] = distance{isDownward: true}
	for i := index; i >= 0; i-- {
		if distances[i].hops >= decode.MaxHops {
			continue
		}
		for _, t := range u.switches[i].trunks {
			if int(t.to) < i {
				distances[t.to] = distance{min(distances[t.to].hops, distances[i].hops+1), true}
			}
		}
	}
	for i := range distances {
		if distances[i].isDownward {
			continue
		}
		for _, t := range u.switches[i].trunks {
			if int(t.to) < i && distances[t.to].hops < decode.MaxHops {
				distances[i].hops = min(distances[i].hops, distances[t.to].hops+1)
			}
		}
	}
	u.switches[index].distances = distances
	return distances
}
