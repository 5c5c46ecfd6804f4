package ibsim

import (
	"cmp"
	"sync"
	"time"

	"madsh/decode"
)

// observer reports a server's packets as the MADs that a cable would have carried. A packet from one client to
// another passes the server twice, and is reported only when it is sent.
type observer struct {
	observe func(decode.Packet)

	mu sync.Mutex
	// seen counts the packets that were sent. Most never come back, so when it is full it replaces older, whose
	// entries are forgotten.
	seen, older map[identity]int
	// firstNode is the first node to start a directed route. Its SMPs get no port name, like LID-routed MADs, so
	// that a capture of one host replays as one port.
	firstNode string
}

const maxShown = 1 << 15

// identity is what the fabric leaves unchanged of a packet that it forwards.
type identity struct {
	tid      decode.TID
	segment  uint32
	attr     decode.AttrID
	class    decode.Class
	method   decode.Method
	modifier uint32
}

func identify(m decode.MAD) identity {
	tid := m.TID()
	if m.IsResponse() && m.Method()&responseBit == 0 { // ibsim takes it for a request
		tid &= 1<<slotShift - 1
	}
	return identity{tid, m.RMPP().Segment, m.AttrID(), m.Class(), m.Method(), m.Modifier()}
}

func (w *observer) sent(p *packet, node string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil || len(w.seen) == maxShown {
		w.older = w.seen
		w.seen = map[identity]int{}
	}
	w.seen[identify(p.mad())]++
	w.show(p, decode.Sent, node)
}

func (w *observer) received(p *packet, node string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := identify(p.mad())
	if !takeOne(w.older, id) && !takeOne(w.seen, id) && !p.failed() {
		w.show(p, decode.Received, node)
	}
}

func takeOne(counts map[identity]int, id identity) bool {
	n := counts[id]
	if n > 1 {
		counts[id]--
	} else {
		delete(counts, id)
	}
	return n > 0
}

func (w *observer) show(p *packet, direction decode.Direction, node string) {
	seen := decode.Packet{
		Time: time.Now(), Src: p.src(), Dst: p.dst(), Direction: direction, PKey: decode.DefaultPKey, MAD: p.padded(),
	}
	if !seen.MAD.Class().IsSMP() {
		seen.QKey = decode.ManagementQKey
	}
	// A directed route means nothing without the node at which it starts.
	if seen.MAD.Class() == decode.ClassDirectedSMP && seen.MAD.IsResponse() == (direction == decode.Received) {
		w.firstNode = cmp.Or(w.firstNode, node)
		if node != w.firstNode {
			seen.Port = node
		}
	}
	// A kernel would have filled in the RMPP header, and with it the length that
	// padding hides. A cut table has none, which is how a reader recognises it.
	if isUnsegmented(seen.MAD) && errIfCut(p.mad()) == nil {
		seen.MAD.SetRMPP(onlySegment(len(p.mad())))
	}
	w.observe(seen)
}
