package credit

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// tree is where the switches copy one multicast LID.
type tree struct {
	exits map[*node][]*channel
	hosts map[*node][]*topology.Port
}

// addTrees adds the turns of the multicast trees, and reports whether there are any.
func (g *graph) addTrees() bool {
	levels := map[decode.LID][]uint8{}
	field := decode.MustAttribute(decode.ClassSA, "MCMemberRecord").MustField("SL")
	for _, group := range g.state.ByMGID {
		sl, known := field.Uint(group.Record.Data)
		if known && !slices.Contains(levels[group.MLID], uint8(sl)) {
			levels[group.MLID] = append(levels[group.MLID], uint8(sl))
		}
	}
	for _, mlid := range g.state.MLIDs() {
		if levels[mlid] == nil {
			levels[mlid] = []uint8{Unknown}
		}
		slices.Sort(levels[mlid])
		g.addTree(mlid, levels[mlid])
	}
	return len(g.trees) > 0
}

func (g *graph) tree(mlid decode.LID) tree {
	t := tree{map[*node][]*channel{}, map[*node][]*topology.Port{}}
	for _, sw := range g.switches {
		ports, known := sw.MulticastPorts(mlid)
		sw.lacksTree = sw.lacksTree || !known
		for _, port := range ports {
			if c := sw.exits[port]; c != nil {
				t.exits[sw] = append(t.exits[sw], c)
			} else if peer := sw.Ports[port].Peer; slices.Contains(sw.hosts, peer) {
				t.hosts[sw] = append(t.hosts[sw], peer)
			}
		}
	}
	return t
}

// addTree floods a tree from all its hosts at once, so that each channel is followed once.
func (g *graph) addTree(mlid decode.LID, levels []uint8) {
	tree := g.tree(mlid)
	reached := map[*channel]witness{}
	var queue []*channel
	for _, sw := range g.switches {
		if hosts := tree.hosts[sw]; len(hosts) > 0 {
			for _, c := range tree.exits[sw] {
				reached[c] = witness{Flow: Flow{From: hosts[0], LID: mlid}, entry: hosts[0].Peer}
				queue = append(queue, c)
			}
		}
	}
	for i := 0; i < len(queue); i++ {
		in := queue[i]
		for _, out := range tree.exits[in.to] {
			if out.port == in.port.Peer {
				continue
			}
			w := reached[in]
			if _, ok := reached[out]; !ok {
				reached[out] = witness{Flow: w.Flow, entry: in.port.Peer}
				queue = append(queue, out)
			}
			for _, sl := range levels {
				w.sl = sl
				g.addCopy(turn{in, out}, w, tree)
			}
		}
	}
}

// addCopy adds a multicast flow to a turn, unless another group's takes the same VLs there or no host receives it.
func (g *graph) addCopy(t turn, w witness, tree tree) {
	if slices.ContainsFunc(g.trees[t], func(old witness) bool { return old.sl == w.sl && old.entry == w.entry }) {
		return
	}
	w.To = tree.receiver(t.out, map[*channel]bool{})
	if w.To != nil {
		t.add()
		g.trees[t] = append(g.trees[t], w)
	}
}

// receiver returns a host that gets what a channel carries, or nil.
func (t tree) receiver(c *channel, seen map[*channel]bool) *topology.Port {
	if hosts := t.hosts[c.to]; len(hosts) > 0 {
		return hosts[0]
	}
	seen[c] = true
	for _, out := range t.exits[c.to] {
		if seen[out] || out.port == c.port.Peer {
			continue
		}
		if host := t.receiver(out, seen); host != nil {
			return host
		}
	}
	return nil
}
