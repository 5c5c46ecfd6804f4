package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// Change is one difference between two fabrics.
type Change struct {
	// Kind is one of [ChangeKinds].
	Kind string
	// Port is where: in the new fabric, unless it has gone. For a whole node it
	// is any of its ports, and OfNode is set.
	Port   *topology.Port
	OfNode bool
	// Before and After are in words, and empty for nothing.
	Before, After string
}

// ChangeKinds lists the kinds, in the order in which [Diff] gives them.
func ChangeKinds() []string {
	return []string{"node-lost", "node-new", "link-lost", "link-new", "link-moved", "rate", "lid", "name"}
}

// nodeKey tells nodes of one GUID apart by their order.
type nodeKey struct {
	guid decode.GUID
	twin int
}

func byKey(f *topology.Fabric) map[nodeKey]*topology.Node {
	nodes := make(map[nodeKey]*topology.Node, len(f.Nodes))
	seen := make(map[decode.GUID]int, len(f.Nodes))
	for _, n := range f.Nodes {
		nodes[nodeKey{n.GUID, seen[n.GUID]}] = n
		seen[n.GUID]++
	}
	return nodes
}

type differ struct {
	Namer
	// other pairs each node with itself in the other fabric.
	other   map[*topology.Node]*topology.Node
	changes []Change
}

// Diff compares two fabrics, matching nodes by GUID.
func Diff(before, after *topology.Fabric, namer Namer) []Change {
	d := &differ{Namer: namer, other: map[*topology.Node]*topology.Node{}}
	now := byKey(after)
	for key, old := range byKey(before) {
		if n := now[key]; n != nil && n.Type == old.Type {
			d.other[old], d.other[n] = n, old
		}
	}
	for _, old := range before.Nodes {
		if n := d.other[old]; n != nil {
			d.compareNodes(old, n)
		} else {
			d.changes = append(d.changes, Change{"node-lost", FirstEnd(old), true, old.Type.String() + " " + old.GUID.String(), ""})
		}
	}
	for _, n := range after.Nodes {
		if d.other[n] == nil {
			d.changes = append(d.changes, Change{"node-new", FirstEnd(n), true, "", n.Type.String() + " " + n.GUID.String()})
		}
	}
	d.compareCables(before, after)
	kinds := ChangeKinds()
	slices.SortStableFunc(d.changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)), namer.Compare(a.Port, b.Port))
	})
	return d.changes
}

// FirstEnd returns the port that stands for a node: a switch's port 0, or else the first with a cable.
func FirstEnd(n *topology.Node) *topology.Port {
	for p := range n.Cabled() {
		return p.EndPort()
	}
	return &n.Ports[0]
}

// twin returns the same port in the other fabric, or nil.
func (d *differ) twin(p *topology.Port) *topology.Port {
	if n := d.other[p.Node]; n != nil {
		return n.Port(int(p.Number))
	}
	return nil
}

func (d *differ) compareNodes(old, n *topology.Node) {
	// A file that ibnetdiscover wrote has spaces for what it could not print, and may have the name map's names.
	if was, is := plainName(old.Description), plainName(n.Description); was != is && d.Node(old) != d.Node(n) {
		d.changes = append(d.changes, Change{"name", FirstEnd(n), true, old.Description, n.Description})
	}
	for i := range min(len(old.Ports), len(n.Ports)) {
		was := &old.Ports[i]
		is := &n.Ports[i]
		addressed := is.EndPort() == is && (i == 0 || was.Peer != nil && is.Peer != nil)
		if addressed && (was.LID != is.LID || was.LMC != is.LMC) {
			d.changes = append(d.changes, Change{"lid", is, i == 0, lidRange(was), lidRange(is)})
		}
	}
}

func plainName(description string) string {
	const longest = 63 // the diags drop the last byte of a full description
	name := []byte(description[:min(len(description), longest)])
	for i, b := range name {
		if b < ' ' || b > '~' || b == '"' {
			name[i] = ' '
		}
	}
	return string(name)
}

func lidRange(p *topology.Port) string {
	switch {
	case p.LID == 0:
		return "none"
	case p.LMC == 0:
		return strconv.Itoa(int(p.LID))
	}
	return fmt.Sprintf("%d-%d", p.LID, int(p.LID)+1<<p.LMC-1)
}

// compareCables calls a cable moved if one end is where it was and the other is
// not, among nodes that are in both fabrics.
func (d *differ) compareCables(before, after *topology.Fabric) {
	far := func(p *topology.Port) string { return fmt.Sprintf("%s port %d", d.Node(p.Peer.Node), p.Peer.Number) }
	explained := map[*topology.Port]bool{} // the ends of the new fabric's cables
	for old := range before.Cables() {
		if p := d.twin(old); p != nil && p.Peer != nil && p.Peer == d.twin(old.Peer) {
			explained[p], explained[p.Peer] = true, true
			if differs(old.Width, p.Width) || differs(old.Speed, p.Speed) {
				d.changes = append(d.changes, Change{"rate", p, false, fmt.Sprint(old.Link), fmt.Sprint(p.Link)})
			}
			continue
		}
		change := Change{"link-lost", old, false, far(old), ""}
		// An adapter's end comes first: "host-a moved" says more than "port 3 has another host".
		for _, end := range []*topology.Port{old.Peer, old} {
			if p := d.twin(end); p != nil && p.Peer != nil && !explained[p] && d.other[end.Peer.Node] != nil && d.other[p.Peer.Node] != nil {
				explained[p], explained[p.Peer] = true, true
				change = Change{"link-moved", p, false, far(end), far(p)}
				break
			}
		}
		d.changes = append(d.changes, change)
	}
	for p := range after.Cables() {
		if !explained[p] {
			d.changes = append(d.changes, Change{"link-new", p, false, "", far(p)})
		}
	}
}

// differs takes zero for "not known", which differs from nothing.
func differs[T topology.Width | topology.Speed](a, b T) bool { return a != b && a != 0 && b != 0 }
