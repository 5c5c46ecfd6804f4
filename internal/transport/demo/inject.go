package demo

import (
	"fmt"
	"math/bits"
	"slices"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

// Node is a handle by which scenarios and tests change one node. Its methods
// return it, so that changes chain.
type Node struct {
	fabric *Network
	node   *node
}

// Port is the same kind of handle for one port.
type Port struct {
	fabric *Network
	port   *port
}

// Node finds a node as [Network.Attach] does. It panics if there is none, since names are constants.
func (f *Network) Node(name string) Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.findNode(name)
	if err != nil {
		panic(err)
	}
	return Node{f, n}
}

// Port panics if the node has no such port.
func (n Node) Port(number int) Port {
	p := n.node.port(number)
	if p == nil {
		panic(fmt.Sprintf("%s has no port %d", n.node.name(), number))
	}
	return Port{n.fabric, p}
}

func (f *Network) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.settle()
}

func (n Node) change(change func(*node)) Node {
	n.fabric.change(func() { change(n.node) })
	return n
}

func (p Port) change(change func(*port)) Port {
	p.fabric.change(func() { change(p.port) })
	return p
}

// SetDead makes the node neither answer nor forward. Its links stay up, and the master does not notice.
func (n Node) SetDead(dead bool) Node { return n.change(func(n *node) { n.dead = dead }) }

// SetMute makes the node answer nothing, though a switch still forwards.
func (n Node) SetMute(mute bool) Node { return n.change(func(n *node) { n.mute = mute }) }

// SetDescription renames the node.
func (n Node) SetDescription(text string) Node {
	return n.change(func(n *node) { n.Description = text })
}

// SetGUID gives the node another GUID, and shifts its port GUIDs by the same amount.
func (n Node) SetGUID(guid decode.GUID) Node {
	return n.change(func(n *node) {
		for _, end := range n.endPorts() {
			end.GUID += guid - n.GUID
		}
		n.GUID = guid
		n.SystemGUID = guid
	})
}

// SetRoute replaces a switch's forwarding entry permanently. Port 255 is no route.
func (n Node) SetRoute(lid decode.LID, port uint8) Node {
	return n.change(func(n *node) { n.setEntry(lid, port) })
}

// SetCounterCapabilities replaces the masks of the performance agent's ClassPortInfo, which it then obeys.
func (n Node) SetCounterCapabilities(have decode.Capabilities) Node {
	return n.change(func(n *node) { n.counting = have })
}

// SetMTU sets the largest packet, in bytes, that each of the node's ports can take, and lets its links agree again.
func (n Node) SetMTU(bytes int) Node {
	return n.change(func(n *node) {
		for _, p := range n.ports {
			p.mtuCap = mtuOf(bytes)
		}
		for _, p := range n.ports {
			p.neighborMTU = p.mtuCap
			if p.peer != nil {
				p.neighborMTU = min(p.mtuCap, p.peer.mtuCap)
				p.peer.neighborMTU = p.neighborMTU
			}
		}
	})
}

func mtuOf(bytes int) mtu { return mtu(bits.Len(uint(bytes)) - 8) }

// PeakSMPs returns the most SMPs that were in flight to the node at once since the faults were last set.
func (n Node) PeakSMPs() (peak int) {
	n.change(func(n *node) { peak = n.smps.peak })
	return peak
}

// SetNeighborMTU sets the MTU in use at this end of the link alone.
func (p Port) SetNeighborMTU(bytes int) Port {
	return p.change(func(p *port) { p.neighborMTU = mtuOf(bytes) })
}

// retrain retrains the link as part of the setup, so no counter records it.
func (p Port) retrain(change func(*port)) Port {
	return p.change(func(changed *port) {
		change(changed)
		changed.train()
		p.fabric.linksChanged = true
	})
}

// Degrade makes the cable carry no more than a width and speed, whatever its ends support.
func (p Port) Degrade(width topology.Width, speed topology.Speed) Port {
	return p.retrain(func(p *port) { p.cable = upTo(topology.Link{Width: width, Speed: speed}) })
}

// HoldInInit keeps both ends of the link in Init.
func (p Port) HoldInInit() Port { return p.retrain(func(p *port) { p.stuck = true }) }

// SetUnplugged pulls the cable or puts it back, at either end. The master reroutes at once.
func (p Port) SetUnplugged(unplugged bool) Port {
	return p.change(func(changed *port) {
		if changed.peer == nil || unplugged == (changed.unplugged || changed.peer.unplugged) {
			return
		}
		changed.unplugged = unplugged
		changed.peer.unplugged = false
		p.fabric.bounce(changed)
	})
}

// SetLID readdresses the port and routes to it. Of ports that share a LID, the first in the fabric gets the packets.
func (p Port) SetLID(lid decode.LID) Port {
	return p.change(func(changed *port) {
		changed.end().LID = lid
		p.fabric.linksChanged = true
	})
}

// SetPKeys replaces the port's partitions.
func (p Port) SetPKeys(keys ...decode.PKey) Port {
	return p.change(func(p *port) { p.pkeys = slices.Clone(keys) })
}

// SetMKey protects the port's SMPs, at a level from 0 to 3.
func (p Port) SetMKey(key uint64, protection uint8) Port {
	return p.change(func(p *port) {
		p.ownSettings().set("M_Key", key)
		p.ownSettings().set("M_KeyProtectBits", uint64(protection))
	})
}

// SetCounter makes a counter, narrow and wide, read a value now. A narrow one stops at its maximum.
func (p Port) SetCounter(name string, value uint64) Port {
	return p.change(func(changed *port) {
		c := mustCounter(name)
		tally := changed.tally()
		tally.counts[c] += value - tally.at(p.fabric.age())[c]
		tally.narrowZero[c] = 0
		tally.wideZero[c] = 0
	})
}

// RaiseCounter makes a counter rise steadily by the fabric's clock.
func (p Port) RaiseCounter(name string, perSecond float64) Port {
	return p.change(func(changed *port) {
		changed.tally().flows = append(changed.tally().flows,
			flow{counter: mustCounter(name), perSecond: perSecond, since: p.fabric.age()})
	})
}

// CheckCounter returns an error unless the fabric has a counter of this name.
func CheckCounter(name string) error {
	if counterNamed(name) < 0 {
		return fmt.Errorf("the demo fabric has no counter %q%s", name, text.Hint(name, counterNames[:]))
	}
	return nil
}

// HasCable reports whether the port is cabled, even if the cable is pulled.
func (p Port) HasCable() bool { return p.port.peer != nil }

func mustCounter(name string) counter {
	if err := CheckCounter(name); err != nil {
		panic(err)
	}
	return counterNamed(name)
}

// Sent counts past traffic to a LID, on every link of its route.
func (p Port) Sent(to decode.LID, bytes float64) Port {
	return p.along(to, bytes, func(tally *counters, c counter, amount float64) { tally.counts[c] += uint64(amount) })
}

// Sends starts steady traffic to a LID, on every link of its present route.
func (p Port) Sends(to decode.LID, bytesPerSecond float64) Port {
	return p.along(to, bytesPerSecond, func(tally *counters, c counter, amount float64) {
		tally.flows = append(tally.flows, flow{counter: c, perSecond: amount, since: p.fabric.age()})
	})
}

func (p Port) along(to decode.LID, bytes float64, raise func(*counters, counter, float64)) Port {
	return p.change(func(from *port) {
		p.fabric.routes.follow(from, to, func(out *port) bool {
			traffic(out, bytes, raise)
			return true
		})
	})
}

// ServePing answers ibping on the port with a host name, or stops if that is empty.
func (p Port) ServePing(host string) Port { return p.change(func(p *port) { p.pong = host }) }

// JoinBroadcast makes the port a full member of the IP broadcast group, MLID 0xc000.
func (p Port) JoinBroadcast() Port {
	return p.change(func(joiner *port) { p.fabric.groups[0].add(joiner, joinFull, false) })
}

// StartSM runs a subnet manager on the port, as a master or a standby. The
// first master sweeps, and gives a LID to each port that has none.
func (p Port) StartSM(isMaster bool, priority uint8) Port {
	return p.change(func(host *port) {
		f := p.fabric
		if !isMaster {
			f.manage(host, standby, priority)
			return
		}
		f.manage(host, master, priority)
		_ = f.assignLIDs() // Past the last LID, ports stay without one.
		f.bringUp()
	})
}

// StopSM ends the port's subnet manager. LIDs and routes stay, and no standby takes over.
func (p Port) StopSM() Port {
	return p.change(func(host *port) {
		host.manager = nil
		p.fabric.managers = slices.DeleteFunc(p.fabric.managers, func(other *port) bool { return other == host })
	})
}
