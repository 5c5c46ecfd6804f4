package model

import (
	"cmp"

	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// stage is how far up a link is believed to be. Either end's PortInfo can tell.
type stage uint8

const (
	unknown stage = iota
	down
	up // Init or Armed
	active
)

func isDown(portInfo []byte) bool { return !(&PortInfo{data: portInfo}).IsUp() }

// isOutOfDate reports whether the present frame answers a request from before the port's link was lost.
func (t *Tracker) isOutOfDate(p *Port) bool { return t.asked != 0 && t.asked < p.cutAt }

func (t *Tracker) takeLinkState(p *Port, info *PortInfo, isNew bool) {
	if t.isOutOfDate(p) {
		return
	}
	switch state := info.State(); {
	case !info.IsUp():
		t.goDown(p)
	case p.stage == down:
		p.heldLink = t.hold(p, t.linkChange(LinkNew, p, nil))
		p.stage = up
	case p.stage == active && state == umad.PortInit:
		p.heldLink = t.hold(p, t.linkChange(LinkBounced, p, p.peer()))
		p.stage = up
		if peer := p.peer(); peer != nil {
			peer.stage = up
		}
	case p.stage == active && state == umad.PortActive && p.peer() != nil:
		t.confirm(p, p.peer())
	case p.stage == unknown:
		p.stage = up
	}
	if p.stage == up && info.State() == umad.PortActive {
		p.stage = active
		p.node.wasActive = true
		p.node.everActive = true
	}
	if t.asked == 0 || t.asked > p.trap.Frame {
		p.trap = Moment{}
	}
	if isNew && p.heldLink == nil {
		t.compareRate(p)
	}
}

func (t *Tracker) confirm(p, peer *Port) {
	p.confirmed = t.Sweeps
	peer.confirmed = t.Sweeps
}

// linkChange describes a change to a link from its switch's end, with the earliest trap of either end.
func (t *Tracker) linkChange(kind Kind, p, peer *Port) Change {
	c := Change{Kind: kind, Port: p.Port, Trap: p.trap}
	if peer == nil {
		return t.stamp(c)
	}
	c.Peer = peer.Port
	if peer.node.isSwitch() && !p.node.isSwitch() {
		c.Port, c.Peer = c.Peer, c.Port
	}
	if peer.trap.Frame != 0 && (c.Trap.Frame == 0 || peer.trap.Frame < c.Trap.Frame) {
		c.Trap = peer.trap
	}
	return t.stamp(c)
}

func (t *Tracker) goDown(p *Port) {
	t.releaseLink(p)
	peer := p.peer()
	if p.stage > down || peer != nil {
		t.report(t.linkChange(LinkLost, p, cmp.Or(peer, p.silentPeer())))
		p.cutAt = t.now.Frame
	}
	p.heard()
	p.stage = down
	p.beyond = nil
	if peer == nil {
		return
	}
	t.releaseLink(peer)
	t.cut(p, peer)
	peer.stage = down
	t.forgetAt(peer, PortInfoID)
	t.checkReach(p, peer)
}

// cut takes away a cable whose loss has been reported.
func (t *Tracker) cut(a, b *Port) {
	a.unplug(b)
	b.unplug(a)
	for _, p := range [...]*Port{a, b} {
		p.isCut = true
		p.cutAt = t.now.Frame
	}
}

func (p *Port) unplug(peer *Port) {
	p.last = peer
	p.beyond = nil
	p.Peer = nil
	p.Link = topology.Link{}
	p.heldLink.cancel()
	p.heldLink = nil
	p.heldSilence.cancel()
	p.heldSilence = nil
}

// connect records that an SMP which left by one port has arrived at another.
func (t *Tracker) connect(exit, entry *Port) {
	if exit.node.IsAnonymous() {
		exit.beyond = entry
		return
	}
	if exit.node.lost {
		t.arrive(exit, nil, true)
	}
	if exit.peer() == entry {
		t.releaseLink(exit)
		t.releaseLink(entry)
	} else {
		t.plug(exit, entry)
	}
	t.confirm(exit, entry)
}

// plug makes a cable that was not there, or was not known.
func (t *Tracker) plug(exit, entry *Port) {
	change := t.linkChange(LinkNew, exit, entry)
	change.Setup = !exit.showsNewLink(entry) && !entry.showsNewLink(exit)
	isFirstSight := !entry.node.lost && entry.node.answered.IsZero() && len(entry.node.facts) == 0
	displaced := exit.peer()
	for _, p := range [...]*Port{exit, entry} {
		if held := p.heldLink; held != nil {
			change.Seen = held.Seen
			change.Trap = cmp.Or(held.Trap, change.Trap)
		}
	}
	for _, p := range [...]*Port{exit, entry} {
		if old := p.peer(); old != nil {
			lost := t.linkChange(LinkLost, p, old)
			lost.Seen = change.Seen
			lost.Trap = cmp.Or(lost.Trap, change.Trap)
			t.report(lost)
			t.cut(p, old)
			old.stage = unknown
			t.forgetAt(old, PortInfoID)
		}
	}
	behind := entry.Beyond()
	t.attach(exit, entry)
	t.attach(entry, exit)
	t.report(change)
	if entry.node.lost || isFirstSight {
		t.arrive(entry, exit, !change.Setup || exit.node.arrived != 0 && exit.node.arrived == t.Sweeps)
	}
	t.compareRate(exit)
	if behind != nil && behind.node.IsAnonymous() {
		t.merge(behind.node, exit)
	}
	if displaced != nil {
		t.checkReach(exit, displaced)
	}
}

// showsNewLink reports whether a port is known not to have had a link to a peer until now.
func (p *Port) showsNewLink(peer *Port) bool {
	cameUp := p.heldLink != nil && p.heldLink.Kind == LinkNew
	return p.stage == down || cameUp || p.isCut || p.peer() != nil || p.last != nil && p.last != peer
}

func (t *Tracker) attach(p, peer *Port) {
	if p.last != nil && p.last != peer {
		p.rate = topology.Link{}
	}
	if p.stage == down {
		p.stage = up
		if said := p.node.Fact(SMPKey(PortInfoID, p.Number, 0)); isDown(said.Data) {
			t.forgetAt(p, PortInfoID)
		}
	}
	p.heldLink.cancel()
	p.heldLink = nil
	p.heard()
	p.isCut = false
	p.beyond = peer
	p.Peer = peer.Port
}

// compareRate reports a link that runs at another rate than it last did, once for its two ends.
func (t *Tracker) compareRate(p *Port) {
	if t.Changed == nil {
		return
	}
	info := p.node.PortInfo(p.Number)
	info.vendor = nil // it is read after PortInfo, so FDR10 would first show as QDR
	rate := info.Link()
	// An asker that does not say that it knows extended speeds may be given only the base speed.
	active := smp.PortInfo().Active
	if info.have.extended && info.Field(active.SpeedExt) == 0 && info.Field(active.SpeedExt2) == 0 {
		if rate.Speed == topology.QDR {
			rate.Speed = p.rate.Speed
		}
	}
	if rate.Width == 0 {
		return
	}
	before := p.rate
	p.rate = rate
	p.node.HasRunXDR = p.node.HasRunXDR || rate.Speed >= topology.XDR
	if !ratesDiffer(before, rate) {
		return
	}
	if peer := p.peer(); peer != nil && peer.reportedRate == rate {
		peer.reportedRate = topology.Link{}
		return
	}
	p.reportedRate = rate
	change := t.linkChange(Rate, p, p.peer())
	change.Before = before.String()
	change.After = rate.String()
	t.report(change)
}

// ratesDiffer compares two links, in which a zero width or speed is unknown and differs from nothing.
func ratesDiffer(a, b topology.Link) bool {
	return a.Width != b.Width && a.Width != 0 && b.Width != 0 || a.Speed != b.Speed && a.Speed != 0 && b.Speed != 0
}
