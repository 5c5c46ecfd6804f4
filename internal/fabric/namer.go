package fabric

import (
	"cmp"
	"fmt"
	"strings"

	"madsh/internal/fabric/query"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

// Namer gives the names that findings and problems use.
type Namer struct{ Names *names.Directory }

// Node returns a node's name in the name map, or its description, or its GUID.
func (n Namer) Node(node *topology.Node) string {
	name, mapped := n.Names.InMap(node.GUID)
	if !mapped {
		name = node.Description
	}
	name = strings.TrimSpace(name)
	if name == "" {
		return node.GUID.String()
	}
	return names.OneLine(name)
}

// End returns the name of a port's node with its LID, such as "host-a (LID 22)".
func (n Namer) End(p *topology.Port) string {
	if lid := p.EndPort().LID; lid != 0 {
		return fmt.Sprintf("%s (LID %d)", n.Node(p.Node), lid)
	}
	return n.Node(p.Node)
}

// Recalled is [Namer.End] for a port that only the SA knows.
func (n Namer) Recalled(p *query.EndPort) string {
	return fmt.Sprintf("%s (LID %d)", n.Node(&topology.Node{GUID: p.Node, Description: p.Description}), p.LID)
}

// Port returns words such as "host-a (LID 22) port 1".
func (n Namer) Port(p *topology.Port) string { return n.End(p) + " " + p.Name() }

// NodePort is [Namer.Port] without the LID.
func (n Namer) NodePort(p *topology.Port) string { return n.Node(p.Node) + " " + p.Name() }

// Cable names both ends of a port's cable.
func (n Namer) Cable(p *topology.Port) string { return n.NodePort(p) + " to " + n.NodePort(p.Peer) }

// Member names an end port as a whole: by its node alone, unless that has other ports than its planes.
func (n Namer) Member(p *topology.Port) string {
	if p.IsOnlyEnd() {
		return n.Node(p.Node)
	}
	return n.NodePort(p)
}

// agent names an end port: a switch as a whole, and one port of any other node.
func (n Namer) agent(p *topology.Port) string {
	if p.Number == 0 {
		return n.End(p)
	}
	return n.Port(p)
}

// maxListed is how many things of a kind a sentence names.
const maxListed = 3

// List names the first few things, as in "a, b, c and 4 more".
func List[T any](things []T, name func(T) string) string {
	words := text.Each(things[:min(len(things), maxListed)], name)
	if more := len(things) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("%d more", more))
	}
	return text.And(words...)
}

// Compare orders ports as people look for them: switches first, then by name,
// with leaf-2 before leaf-10, then by port.
func (n Namer) Compare(a, b *topology.Port) int {
	if a.Node == b.Node {
		return cmp.Compare(a.Number, b.Number)
	}
	if isSwitch := a.Node.Type == topology.Switch; isSwitch != (b.Node.Type == topology.Switch) {
		if isSwitch {
			return -1
		}
		return 1
	}
	return cmp.Or(names.Compare(n.Node(a.Node), n.Node(b.Node)), cmp.Compare(a.Node.GUID, b.Node.GUID))
}
