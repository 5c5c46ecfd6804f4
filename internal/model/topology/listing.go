package topology

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"madsh/decode"
)

// A listing is a file with one line for each port: ibnetdiscover -p, iblinkinfo or OpenSM's subnet.lst.

// listedPort is what a listing says of one end of a cable. What its format lacks is zero.
type listedPort struct {
	kind                       NodeType
	guid, nodeGUID, systemGUID decode.GUID
	description                string
	vendorID                   uint32
	deviceID                   uint16
	lid                        decode.LID
	number, numPorts           uint8
	isSM                       bool
}

// listedLine is a port, and the far end of its cable if that has a number.
type listedLine struct {
	line      int
	near, far listedPort
	link      Link
}

// address tells ports apart by their GUIDs, or else by what iblinkinfo prints of a far end.
type address struct {
	guid        decode.GUID
	description string
	lid         decode.LID
	number      uint8
}

func (p *listedPort) address(byGUID bool) address {
	if byGUID {
		return address{guid: p.guid, number: p.number}
	}
	return address{description: p.description, lid: p.lid, number: p.number}
}

// nodeID is the same for the ports of one node. Without a node GUID, an adapter's ports belong together
// if they have one description, and GUIDs that rise with their numbers.
func (p *listedPort) nodeID() string {
	switch {
	case p.nodeGUID != 0:
		return p.nodeGUID.String()
	case p.kind == Switch:
		return p.guid.String()
	}
	return (p.guid - decode.GUID(p.number)).String() + " " + p.description
}

func (r *reader) addListed(l listedLine) error {
	switch {
	case len(r.listing) == maxPorts:
		return fmt.Errorf("the fabric is larger than the limit of %d ports", maxPorts)
	case max(len(l.near.description), len(l.far.description)) > maxNameBytes:
		return fmt.Errorf("the description is longer than the limit of %d bytes", maxNameBytes)
	}
	l.near.description = strings.Clone(l.near.description)
	l.far.description = strings.Clone(l.far.description)
	r.listing = append(r.listing, l)
	return nil
}

// buildListing makes the nodes and the cables of the lines that have been collected.
func (r *reader) buildListing() error {
	if len(r.fabric.Nodes) > 0 {
		return fmt.Errorf("line %d: the file holds two topologies, in different formats", r.listing[0].line)
	}
	r.inferKinds()
	ports := map[string]uint8{}
	for _, l := range r.listing {
		id := l.near.nodeID()
		ports[id] = max(ports[id], l.near.number, l.near.numPorts)
	}
	for _, l := range r.listing {
		if err := r.buildPort(&l.near, ports); err != nil {
			return fmt.Errorf("line %d: %w", l.line, err)
		}
	}
	r.fabric.NoLMCs = true
	r.fabric.NoNodeGUIDs = r.listing[0].near.nodeGUID == 0
	if r.originNode == 0 && r.fabric.NoNodeGUIDs { // the diags list the local node last
		r.originNode = r.node.GUID
	}
	return r.buildCables()
}

// inferKinds serves iblinkinfo -l, which gives no types: only a switch has one GUID on several ports.
func (r *reader) inferKinds() {
	first := map[decode.GUID]uint8{}
	isSwitch := map[decode.GUID]bool{}
	for _, l := range r.listing {
		first[l.near.guid] = cmp.Or(first[l.near.guid], l.near.number)
		if first[l.near.guid] != l.near.number {
			isSwitch[l.near.guid] = true
		}
	}
	for i := range r.listing {
		p := &r.listing[i].near
		if p.kind == 0 && isSwitch[p.guid] {
			p.kind = Switch
		}
		p.kind = cmp.Or(p.kind, Adapter)
	}
}

func (r *reader) buildPort(p *listedPort, ports map[string]uint8) error {
	id := p.nodeID()
	r.node = r.byID[id]
	if r.node == nil {
		n, err := r.addNode(p.kind, id, cmp.Or(p.nodeGUID, p.guid), p.description, uint64(ports[id]))
		if err != nil {
			return err
		}
		n.SystemGUID = cmp.Or(p.systemGUID, n.GUID)
		n.VendorID = p.vendorID
		n.DeviceID = p.deviceID
	}
	port := r.node.Port(int(p.number))
	if r.listed[port] {
		return fmt.Errorf(`port %d of "%s" is listed twice: the file holds two topologies, or two nodes have one GUID`,
			p.number, excerpt(p.description))
	}
	if _, err := r.listPort(uint64(p.number)); err != nil {
		return err
	}
	port.EndPort().GUID = p.guid
	port.EndPort().LID = p.lid
	if p.nodeGUID == 0 {
		r.node.GUID = min(r.node.GUID, p.guid)
		r.node.SystemGUID = r.node.GUID
	}
	if p.isSM {
		r.originNode = r.node.GUID
		r.originPort = p.guid
	}
	return nil
}

// buildCables requires a line for each end of a cable, which shows that the file is whole.
func (r *reader) buildCables() error {
	lines := map[[2]address]*listedLine{}
	for i := range r.listing {
		l := &r.listing[i]
		byGUID := l.far.guid != 0
		ends := [2]address{l.near.address(byGUID), l.far.address(byGUID)}
		if l.far.number != 0 && lines[ends] != nil {
			return fmt.Errorf("line %d: %w", l.line, errAmbiguousCable)
		}
		lines[ends] = l
	}
	for _, l := range r.listing {
		if l.far.number == 0 {
			continue
		}
		byGUID := l.far.guid != 0
		back := lines[[2]address{l.far.address(byGUID), l.near.address(byGUID)}]
		if back == nil {
			return fmt.Errorf(`line %d: the cable leads to port %d of "%s", and no line leads back: `+
				"is the file cut short, or does it list only some nodes?",
				l.line, l.far.number, excerpt(l.far.description))
		}
		// Without its last digit, SPD=50 or SPD=100 is still a speed.
		if l.line == r.listing[len(r.listing)-1].line && l.link.Speed <= QDR && back.link.Speed >= HDR {
			return fmt.Errorf("line %d: the cable's other end is %s: is the file cut short?", l.line, back.link.Speed)
		}
		r.cables = append(r.cables, cableEnd{
			port: r.byID[l.near.nodeID()].Port(int(l.near.number)), line: int32(l.line),
			peerID: back.near.nodeID(), peerPort: l.far.number, link: l.link,
		})
	}
	return nil
}

var errAmbiguousCable = errors.New("names and LIDs do not tell this cable from an earlier one: " +
	"save the fabric with iblinkinfo -l, which gives GUIDs")

// Borrow takes the node GUIDs and LMCs that a fabric's file lacks from another fabric's ports of
// the same GUIDs, so that the two can be compared.
func (f *Fabric) Borrow(other *Fabric) {
	if !f.NoLMCs && !f.NoNodeGUIDs {
		return
	}
	known := other.PortsByGUID()
	for _, n := range f.Nodes {
		for i := range n.Ports {
			same := known[n.Ports[i].GUID]
			if same != nil && f.NoLMCs {
				n.Ports[i].LMC = same.LMC
			}
			if same != nil && f.NoNodeGUIDs {
				n.GUID = same.Node.GUID
			}
		}
	}
}
