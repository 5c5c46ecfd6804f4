package replay

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/internal/transport/override"
	"madsh/umad"
)

// Target finds a node for an override, by a LID, a GUID, its description or a unique part of that.
func (c *Capture) Target(name string) (override.Target, error) {
	if lid, err := text.ParseUint(name); err == nil && lid <= uint64(decode.PermissiveLID) {
		return c.targetAt(decode.LID(lid))
	}
	guid, err := decode.ParseGUID(name)
	nodes := c.nodes()
	for _, n := range nodes {
		if err == nil && n.GUID == guid {
			return override.Target{Node: n}, nil
		}
	}
	found, _ := names.Best(nodes, func(n *topology.Node) names.Fit { return names.Match(name, n.Description) })
	switch len(found) {
	case 0:
		return override.Target{}, fmt.Errorf("%s shows no node %q: try its LID", c.name, name)
	case 1:
		return override.Target{Node: found[0]}, nil
	}
	return override.Target{}, fmt.Errorf("%q could be %q or %q", name, found[0].Description, found[1].Description)
}

func (c *Capture) targetAt(lid decode.LID) (override.Target, error) {
	if !lid.IsUnicast() {
		return override.Target{}, fmt.Errorf("%d is not a port's LID", lid)
	}
	for _, v := range c.localPorts {
		if end := v.subnet.Port(lid); end != nil {
			return override.Target{Node: end.Node}, nil
		}
	}
	return override.Target{LID: lid}, nil
}

// nodes lists those that a request can reach, by a LID or along the cables.
func (c *Capture) nodes() (nodes []*topology.Node) {
	var queue []*model.Node
	seen := map[*model.Node]bool{}
	add := func(p *model.Port) {
		if p != nil && !seen[p.Owner()] {
			seen[p.Owner()] = true
			queue = append(queue, p.Owner())
			nodes = append(nodes, p.Node)
		}
	}
	for _, v := range c.localPorts {
		add(v.origin)
		for lid := decode.LID(1); lid.IsUnicast(); lid++ {
			add(v.subnet.Port(lid))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for number := range int(queue[0].NumPorts()) {
			if p := queue[0].Port(uint8(number + 1)); p != nil {
				add(p.Beyond())
			}
		}
	}
	return nodes
}

func (t *transport) Destination(m umad.Message) (at *topology.Port, isLost bool) {
	found := t.player.arrive(request{t.localPort, m.Peer, m.MAD})
	if found.port == nil {
		return nil, found.silent
	}
	copy(m.MAD.ReturnRoute(), found.entries)
	return found.port.Port, false
}
