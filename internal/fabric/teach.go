package fabric

import (
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
)

// Teach adds the name of every node, port and LID to a directory.
func (f *Result) Teach(directory *names.Directory) {
	for p := range f.EndPorts() {
		if f.nodes[p.Node].data(model.NodeDescriptionID, 0) != nil {
			directory.AddNode(p.Node.GUID, p.Node.Description)
		}
		directory.AddPort(p.Node.GUID, p.GUID, p.LID, p.LMC)
		for _, v := range p.Virtual {
			directory.AddPort(p.Node.GUID, v.GUID, v.LID, 0)
		}
	}
}

// TeachSaved is [Result.Teach] for a topology that was read from a file.
func TeachSaved(saved *topology.Fabric, directory *names.Directory) {
	for _, node := range saved.Nodes {
		directory.AddNode(node.GUID, node.Description)
		for i := range node.Ports {
			if port := &node.Ports[i]; port.EndPort() == port {
				directory.AddPort(node.GUID, port.GUID, port.LID, port.LMC)
			}
		}
	}
}
