package check

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model/topology"
	"madsh/umad"
)

var addresses = Check{
	Name: "GUIDs and LIDs",
	Kinds: []Kind{
		{"duplicate-guid", "critical", "two nodes or ports share a GUID"},
		{"duplicate-lid", "critical", "the LID ranges of two ports overlap"},
		{"no-lid", "critical", "there is a master, but a switch or an Active port has no LID"},
	},
	Lacks: (*Pass).lacksPortInfo,
	Run: func(p *Pass) {
		p.checkPortGUIDs()
		p.checkLIDs()
		if len(p.VirtualUnread) > 0 {
			p.NotChecked("the virtual ports of "+fabric.List(p.VirtualUnread, p.End), "they are not known in full")
		}
	},
}

// checkPortGUIDs finds what discovery does not: nodes of different GUIDs with a port GUID in common.
func (p *Pass) checkPortGUIDs() {
	owners := map[decode.GUID][]*topology.Port{}
	ends := p.WholeEndPorts()
	for _, port := range ends {
		owners[port.GUID] = append(owners[port.GUID], port)
	}
	for _, port := range ends {
		ports := owners[port.GUID]
		clashes := func(other *topology.Port) bool {
			return other.Node == port.Node || other.Node.GUID != port.Node.GUID
		}
		if ports[0] == port && slices.ContainsFunc(ports[1:], clashes) {
			p.Report(fabric.Finding{
				Severity: fabric.Critical, Kind: "duplicate-guid", Port: port,
				Summary:  fmt.Sprintf("%d ports have the GUID %s", len(ports), port.GUID),
				Evidence: fabric.List(ports, p.location),
				Command:  "smp get NodeInfo " + p.target(ports[1]),
			})
		}
	}
}

// lidOwners returns the end ports that have each LID. The first plane with the LID stands for a port's others.
func (p *Pass) lidOwners() map[decode.LID][]*topology.Port {
	owners := map[decode.LID][]*topology.Port{}
	for port := range p.EndPorts() {
		for lid := range port.AllLIDs() {
			if !slices.ContainsFunc(owners[lid], port.IsSamePort) {
				owners[lid] = append(owners[lid], port)
			}
		}
	}
	return owners
}

func (p *Pass) checkLIDs() {
	managed := p.isManaged()
	owners := p.lidOwners()
	for port := range p.EndPorts() {
		// An adapter's port that is not Active has a finding of its own.
		needsLID := port.Node.Type == topology.Switch || p.Info(port).State() == umad.PortActive
		if managed && needsLID && port.LID == 0 && p.Info(port).Known() {
			p.Report(fabric.Finding{
				Severity: fabric.Critical, Kind: "no-lid", Port: port, Summary: p.Node(port.Node) + " has no LID",
				Evidence: "the master has not given one to " + p.location(port), Command: p.showPort(port),
			})
		}
	}
	for port := range p.EndPorts() {
		for lid := range port.AllLIDs() {
			ports := owners[lid]
			if len(ports) < 2 || ports[0] != port {
				continue
			}
			// Ranges that overlap are one finding, at their first LID.
			if !slices.Equal(ports, owners[lid-1]) {
				p.Report(fabric.Finding{
					Severity: fabric.Critical, Kind: "duplicate-lid", Port: port,
					Summary:  fmt.Sprintf("%d ports have LID %d", len(ports), lid),
					Evidence: fabric.List(ports, p.location), Command: p.showPort(ports[1]),
				})
			}
		}
	}
}
