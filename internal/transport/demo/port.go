package demo

import (
	"cmp"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// mtu is coded as in PortInfo.
type mtu uint8

const mtu2048 mtu = 4

// upTo returns what a port that runs at a link's rate can also do.
func upTo(link topology.Link) model.Abilities {
	a := model.Abilities{Widths: link.Width.Code()}
	for _, w := range []topology.Width{1, 2, 4, 8} {
		if w < link.Width && (w != 2 || link.Speed >= topology.HDR) {
			a.Widths |= w.Code()
		}
	}
	for s := topology.SDR; s <= link.Speed; s++ {
		a.Speeds = a.Speeds.Or(s.Codes())
	}
	return a
}

// port adds to the topology's port, whose Link is the current rate.
type port struct {
	*topology.Port
	node *node
	peer *port

	state umad.PortState
	// A link trains at the best rate that both ends enable and the cable carries.
	supported, enabled, cable model.Abilities
	disabled, unplugged       bool
	// stuck keeps the port in Init, whatever the subnet manager does.
	stuck bool
	// known means that the master found the port in its last sweep.
	known bool

	mtuCap, neighborMTU mtu
	smLID               decode.LID
	prefix              uint64
	pkeys               []decode.PKey
	// settings is the PortInfo in which Sets have left the fields that the model does not act on.
	settings *record
	counters *counters
	manager  *manager
	// pong is the name with which a ping server on the port answers.
	pong      string
	listeners []listener

	// turn numbers the hosts from 1, switch by switch, to spread their routes. It is 0 for other ports.
	turn int
}

var defaultPKeys = []decode.PKey{decode.DefaultPKey}

func newPort(n *node, t *topology.Port) *port {
	link := topology.Link{Width: cmp.Or(t.Width, 4), Speed: cmp.Or(t.Speed, n.fastest)}
	p := &port{
		Port: t, node: n, state: umad.PortDown, cable: upTo(link), prefix: smp.LinkLocalPrefix,
		mtuCap: mtu2048, neighborMTU: mtu2048, pkeys: defaultPKeys,
	}
	t.Link = link
	if link.Width == 1 { // No port is built that narrow: the cable is at fault.
		link.Width = 4
	}
	p.supported = upTo(link)
	p.enabled = p.supported
	switch {
	case n.isSwitch() && t.Number == 0:
		p.state = umad.PortInit
	case !n.isSwitch() && t.GUID == 0:
		t.GUID = n.GUID + decode.GUID(t.Number)
	}
	return p
}

// end returns the port that holds this one's address.
func (p *port) end() *port { return p.node.ports[p.EndPort().Number] }

func (p *port) isEnd() bool { return p.end() == p }

// physical returns the physical ports that share an end port's address.
func (p *port) physical() []*port {
	if p.node.isSwitch() {
		return p.node.ports
	}
	return p.node.ports[p.Number : p.Number+1]
}

func (p *port) gid() decode.GID { return decode.NewGID(p.prefix, p.GUID) }

func (p *port) isUp() bool { return p.state > umad.PortDown }

// train takes the link down, and brings it up again to Init if it can.
func (p *port) train() {
	if p.peer == nil {
		return
	}
	link := p.enabled.And(p.peer.enabled).And(p.cable).And(p.peer.cable).Best()
	up := link.Width != 0 && link.Speed != 0 && !p.disabled && !p.peer.disabled && !p.unplugged && !p.peer.unplugged
	for _, end := range []*port{p, p.peer} {
		end.state = umad.PortDown
		if up {
			end.state = umad.PortInit
			end.Link = link
		}
	}
}

// bounce retrains a link as an event, which counters and switches record.
func (f *Network) bounce(p *port) {
	if p.peer == nil {
		return
	}
	for _, end := range []*port{p, p.peer} {
		if end.isUp() {
			end.tally().counts[linkDowned]++
			end.noteDown(end.whyDown())
		}
		end.node.stateChanged = true
	}
	p.train()
	f.linksChanged = true
}

func (p *port) physicalState() model.PhysicalState {
	switch {
	case p.isUp():
		return model.LinkUp
	case p.disabled:
		return model.Disabled
	}
	return model.Polling
}

func (p *port) describe() umad.Port {
	return umad.Port{
		Adapter: p.node.name(), Number: int(p.Number), State: p.state, PhysicalState: p.physicalState().String(),
		Rate: fmt.Sprintf("%g Gb/sec (%s)", p.NominalRate(), p.Link), LID: p.LID, LMC: p.LMC, SMLID: p.smLID,
		NodeGUID: p.node.GUID, GID: p.gid(), PKeys: slices.Clone(p.pkeys),
	}
}

// admits reports whether the port takes a packet with this key: two limited members may not talk.
func (p *port) admits(key decode.PKey) bool {
	return key&^smp.FullMember != 0 && slices.ContainsFunc(p.pkeys, func(own decode.PKey) bool {
		return own|smp.FullMember == key|smp.FullMember && (own|key)&smp.FullMember != 0
	})
}

// sharedKey returns the port's first key that the other port admits, or zero.
func (p *port) sharedKey(other *port) decode.PKey {
	for _, key := range p.pkeys {
		if other.admits(key) {
			return key
		}
	}
	return 0
}
