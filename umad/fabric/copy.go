package fabric

import (
	"madsh/internal/fabric"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

// copyFabric also returns the copy of each port.
func copyFabric(found *fabric.Result) (*Fabric, map[*topology.Port]*Port) {
	f := &Fabric{Problems: problemsOf(found)}
	copies := map[*topology.Port]*Port{}
	for _, original := range found.Nodes {
		n := copyNode(original)
		f.Nodes = append(f.Nodes, n)
		for _, p := range n.Ports {
			copies[&original.Ports[p.Number]] = p
		}
	}
	for original, p := range copies {
		p.Peer = copies[original.Peer]
		p.State = found.Info(original).State()
		if link := found.Link(original); original.Number != 0 && link.Width != 0 && link.Speed != 0 {
			p.Lanes = int(link.Width)
			p.Speed = link.Speed.String()
			p.Gbps = link.NominalRate()
		}
	}
	f.Local = copies[found.Origin]
	return f, copies
}

// copyNode leaves out the links.
func copyNode(original *topology.Node) *Node {
	n := &Node{
		GUID: original.GUID, SystemGUID: original.SystemGUID, Description: original.Description,
		Type: NodeType(original.Type), VendorID: original.VendorID, DeviceID: original.DeviceID,
	}
	for i := range original.Ports {
		if i > 0 || n.Type == Switch {
			n.Ports = append(n.Ports, copyPort(&original.Ports[i], n))
		}
	}
	return n
}

func copyPort(original *topology.Port, n *Node) *Port {
	end := original.EndPort()
	return &Port{Node: n, Number: original.Number, GUID: end.GUID, LID: end.LID, LMC: end.LMC}
}

// problem is a sweep's problem in the shell's words.
type problem struct {
	words string
	cause error
}

func (p problem) Error() string { return p.words }
func (p problem) Unwrap() error { return p.cause }

func problemsOf(found *fabric.Result) (problems []error) {
	for _, p := range found.Problems {
		what, evidence := p.Describe(fabric.Namer{})
		problems = append(problems, problem{text.Printable(what + ": " + evidence), p.Err})
	}
	return problems
}
