package model

import (
	"time"

	"madsh/capture"
)

// HoldTime is how long a change waits for the frames that explain it: a link that has come up for the NodeInfo of its
// peer, and a probe that was not answered for a retry that is.
const HoldTime = 5 * time.Second

// maxHeld bounds the changes that wait, in a capture whose clock stands still.
const maxHeld = 1 << 16

type heldChange struct {
	Change
	port   *Port
	isOver bool
}

func (h *heldChange) cancel() {
	if h != nil {
		h.isOver = true
	}
}

func (t *Tracker) hold(p *Port, c Change) *heldChange {
	if c.Kind != Silent && c.Kind != SM {
		t.releaseLink(p)
	}
	h := &heldChange{Change: t.stamp(c), port: p}
	t.held = append(t.held, h)
	return h
}

// release reports the changes that have waited long enough, or all of them.
func (t *Tracker) release(all bool) {
	for len(t.held) > 0 {
		h := t.held[0]
		if !h.isOver && !all && len(t.held) < maxHeld && t.now.Time.Sub(h.Seen.Time) < HoldTime {
			return
		}
		t.held[0] = nil
		t.held = t.held[1:]
		switch {
		case h.isOver || h.port.node.into != nil:
		case h.Kind == Silent:
			t.giveUp(h)
		case h.Kind == SM:
			h.port.heldManager = nil
			t.setManager(h.port, h.After, h.Seen)
		default:
			t.releaseLink(h.port)
		}
	}
}

func (t *Tracker) releaseLink(p *Port) {
	if h := p.heldLink; h != nil {
		p.heldLink = nil
		h.cancel()
		t.report(h.Change)
		t.compareRate(p)
	}
}

// takeSilence is given an SMP that got no answer. Only a probe along a directed route says where that happened.
func (t *Tracker) takeSilence(f *capture.Frame) {
	if f.MAD.AttrID() == SMInfoID {
		t.takeSilentManager(t.locate(f, false))
		return
	}
	if _, isRouted := destinationLID(f); !isRouted || endsAtOrigin(f) || f.MAD.AttrID() != NodeInfoID {
		return
	}
	exit := t.lastExit(t.source, f, false)
	// Unless the node before has just answered, the route may be broken earlier.
	if exit == nil || exit.stage == down || exit.Silent != 0 || f.Time.Sub(exit.node.answered) > HoldTime {
		return
	}
	exit.Silent = f.Number
	if peer := exit.peer(); peer != nil {
		exit.heldSilence = t.hold(exit, t.linkChange(Silent, exit, peer))
	}
}

// heard records that the port's silence is over, or is explained.
func (p *Port) heard() {
	p.Silent = 0
	p.heldSilence.cancel()
	p.heldSilence = nil
}

// silentPeer returns the peer that stopped answering, if the port has one.
func (p *Port) silentPeer() *Port {
	if p.Silent == 0 {
		return nil
	}
	return p.last
}

// giveUp takes away the cable to a peer that has stayed silent.
func (t *Tracker) giveUp(h *heldChange) {
	exit := h.port
	peer := exit.peer()
	now := t.now
	t.now = h.Seen
	t.releaseLink(exit)
	t.report(h.Change)
	t.cut(exit, peer)
	t.checkReach(exit, peer)
	t.now = now
}
