package model

import (
	"time"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// tracking is what a tracker remembers of a node, beside its facts.
type tracking struct {
	// ports are made as they are needed.
	ports []*Port
	// into is the port that an anonymous node has turned out to be.
	into *Port
	lost bool
	// arrived is the sweep in which the node was seen to join the fabric, or 0.
	arrived int
	// wasActive is set once any of its links has been, and everActive outlasts the node's loss.
	wasActive, everActive bool
	answered              time.Time
}

// Port is a port as a [Tracker] knows it. An anonymous node's port 0 is the one by which it was reached.
type Port struct {
	*topology.Port
	// Silent is a probe out of this port that got no answer, or 0 if an answer has come that way since.
	Silent int

	node   *Node
	subnet *Subnet
	// beyond is where an SMP that leaves by this port arrives. Unlike Peer, it may be anonymous.
	beyond *Port
	// last is the peer that it had before.
	last *Port

	stage stage
	// wasRead says that the node itself has given the port's state, which the SA's copy then cannot change.
	wasRead bool
	// isCut says that the loss of its link was reported, and its return has not been.
	isCut bool
	// cutAt is the frame that showed that loss. Answers to earlier requests are out of date.
	cutAt int
	// confirmed is the last sweep that showed the cable to be as it was.
	confirmed int
	trap      Moment
	// rate is the last width and speed that it ran at, and reportedRate the last that a change gave.
	rate, reportedRate topology.Link
	// lastLID outlasts a reset of the port, as lastLMC does.
	lastLID decode.LID
	lastLMC uint8
	manager string
	// named is the GUID under which the names know the port.
	named    decode.GUID
	smp, pma declared

	heldLink, heldSilence, heldManager *heldChange
}

// Owner returns the port's node, with its facts.
func (p *Port) Owner() *Node { return p.node }

// Beyond returns the port at which an SMP that leaves by this one arrives, or nil if that is not known.
func (p *Port) Beyond() *Port { return p.beyond.current() }

// Port returns one of the node's ports, or nil if a tracker has learnt nothing of it.
func (n *Node) Port(number uint8) *Port {
	if int(number) >= len(n.ports) {
		return nil
	}
	return n.ports[number]
}

// current follows an anonymous port to the one that it has turned out to be.
func (p *Port) current() *Port {
	for p != nil && p.node.into != nil {
		p = p.node.into
	}
	return p
}

// end returns the port that has this one's address.
func (p *Port) end() *Port {
	if p.node.isSwitch() || p.node.IsAnonymous() {
		return p.node.ports[0]
	}
	return p
}

// peer returns the other end of the cable, if both nodes are identified.
func (p *Port) peer() *Port {
	if p.Peer == nil {
		return nil
	}
	return p.beyond
}

// hasGivenPortInfo is false if the port's PortInfo is unknown, or only the SA's copy.
func (p *Port) hasGivenPortInfo() bool {
	fact := p.node.Fact(SMPKey(PortInfoID, p.Number, 0))
	return fact.Known() && !fact.FromSA
}

// isConfigured reports whether a subnet manager has finished setting the port up. Port 0 speaks for the whole node.
func (p *Port) isConfigured() bool {
	if p.Number == 0 {
		return p.node.wasActive || p.node.IsAnonymous()
	}
	return p.stage == active || p.stage == unknown
}

// forgetAt makes one of a port's attributes unknown.
func (t *Tracker) forgetAt(p *Port, attr decode.AttrID) { t.forget(p.node, SMPKey(attr, p.Number, 0)) }

// addNode returns a new node's port 0, or nil at the limit. A zero type makes it anonymous.
func (t *Tracker) addNode(kind topology.NodeType, guid decode.GUID, ports uint8) *Port {
	if t.count.nodes >= maxNodes || t.count.ports+int(ports) >= maxPorts {
		t.Full = true
		return nil
	}
	t.count.nodes++
	t.count.ports += int(ports) + 1
	n := &Node{Node: new(topology.Fabric).Add(kind, guid, "", ports)}
	n.ports = make([]*Port, len(n.Ports))
	return t.port(n, 0)
}

// port returns a node's port, or nil if it has none of that number.
func (t *Tracker) port(n *Node, number uint8) *Port {
	if more := int(number) + 1 - len(n.ports); more > 0 {
		if !n.IsAnonymous() {
			return nil
		}
		if t.count.ports+more > maxPorts {
			t.Full = true
			return nil
		}
		t.count.ports += more
		n.ports = append(n.ports, make([]*Port, more)...)
	}
	if n.ports[number] == nil {
		p := &Port{node: n}
		if int(number) < len(n.Ports) {
			p.Port = &n.Ports[number]
		} else {
			p.Port = &topology.Port{Node: n.Node, Number: number}
		}
		n.ports[number] = p
	}
	return n.ports[number]
}
