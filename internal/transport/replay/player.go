package replay

import (
	"fmt"
	"slices"
	"sort"
	"sync"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/transport/inbox"
	"madsh/internal/transport/override"
	"madsh/umad"
)

// Player plays a capture. Its transports share one position in each request's recorded answers, as the users of a
// fabric share its state.
type Player struct {
	*Capture
	// Notify, if set, is called the first time that an answer is computed instead of taken from the capture.
	Notify func(string)
	told   sync.Once

	mu sync.Mutex
	// upNext has the attempt to play next, for the histories that are past their first.
	upNext map[historyID]attemptID
	// progress is the furthest attempt that was played.
	progress attemptID
	// lastSet is the latest SMP Set that was played.
	lastSet attemptID
	// withoutBit has the attempt that answered a PortInfo without the extended speeds bit. It is kept until the
	// same PortInfo is asked for with the bit.
	withoutBit map[historyID]attemptID
}

// Play starts the capture from its beginning.
func (c *Capture) Play() *Player {
	p := &Player{Capture: c, upNext: map[historyID]attemptID{}, withoutBit: map[historyID]attemptID{}}
	if c.isCut {
		p.progress = c.lastAttempt()
	}
	return p
}

// Attach opens the port that -C and -P choose, and by default the capture's first.
func (p *Player) Attach(adapter string, port int) (override.Transport, error) {
	v, _, err := p.find(adapter, port)
	if err != nil {
		return nil, err
	}
	return p.attach(v), nil
}

func (p *Player) attach(v *localPort) *transport {
	return &transport{inbox.New(), p, v, sync.OnceValue(p.nodesByGUID)}
}

// Announces reports whether the recorded session said which port it had chosen.
func (p *Player) Announces(adapter string, port int) bool {
	_, how, _ := p.find(adapter, port)
	return how.Announced
}

// Ports lists the local ports as the session did under -C adapter, or else those
// that the capture shows. Opens says that the session opened one to list them.
func (p *Player) Ports(adapter string) (ports []umad.Port, opens bool) {
	p.mu.Lock()
	progress := p.progress
	p.mu.Unlock()
	var chosen *listing
	for _, l := range p.listings {
		if l.adapter == adapter && (chosen == nil || l.after <= progress) {
			chosen = &l
		}
	}
	if chosen == nil && len(p.listings) > 0 {
		chosen = &p.listings[0]
	}
	if chosen != nil {
		return slices.Clone(chosen.ports), chosen.opens
	}
	for _, v := range p.localPorts {
		ports = append(ports, p.portAt(v))
	}
	return ports, false
}

// portAt returns a port's state at the current position of the replay.
func (p *Player) portAt(v *localPort) umad.Port {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := sort.Search(len(v.states), func(i int) bool { return v.states[i].after > p.progress })
	return v.states[max(next-1, 0)].Port
}

type transport struct {
	*inbox.Inbox
	player      *Player
	localPort   *localPort
	nodesByGUID func() map[decode.GUID]*topology.Node
}

func (t *transport) Port() umad.Port { return t.player.portAt(t.localPort) }

func (t *transport) Send(m umad.Message) error {
	if len(m.MAD) < decode.HeaderSize {
		return fmt.Errorf("a MAD of %d bytes is shorter than its header", len(m.MAD))
	}
	if m.MAD.IsResponse() || m.MAD.Method() == decode.MethodSend {
		return t.Deliver()
	}
	if len(m.MAD) < decode.Size {
		m.MAD = append(slices.Clip(m.MAD), make([]byte, decode.Size-len(m.MAD))...) // as the wire pads it
	}
	o, err := t.player.answer(request{t.localPort, m.Peer, m.MAD})
	if err != nil {
		return err
	}
	timeout := umad.Message{Peer: m.Peer, MAD: slices.Clone(m.MAD[:decode.HeaderSize]), Err: umad.ErrTimeout}
	if o.reply == nil {
		return t.Deliver(timeout)
	}
	o.reply.SetTID(m.MAD.TID())
	if m.MAD.Class().IsSMP() && !o.ignored {
		o.reply.SetModifier(m.MAD.Modifier()) // the two may differ in PortInfo's extended speeds bit
	}
	reply := umad.Message{Peer: o.from, SL: m.SL, PKeyIndex: m.PKeyIndex, MAD: o.reply, Err: o.cut}
	if reply.Peer.LID == 0 || m.MAD.Class() == decode.ClassDirectedSMP {
		reply.Peer = m.Peer
	}
	if !m.MAD.Class().IsSMP() {
		reply.QKey = decode.ManagementQKey
	}
	if o.ignored {
		return t.Deliver(reply, timeout)
	}
	return t.Deliver(reply)
}
