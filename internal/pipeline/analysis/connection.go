package analysis

import (
	"cmp"
	"encoding/binary"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
	"madsh/internal/render/frame"
)

// maxCommIDs is how many communication IDs are remembered at least, and twice it at most.
const maxCommIDs = 1 << 15

// commID is a communication ID with the port that chose it, since two may choose alike.
type commID struct {
	owner int32
	id    uint32
}

// connections follows CM messages, whose TIDs change from phase to phase.
type connections struct {
	// recent and earlier give the frame that began the connection.
	recent, earlier map[commID]int
	// hasForgotten is true once an ID has been dropped, and untraced counts the messages since then whose IDs were
	// not found.
	hasForgotten bool
	untraced     int
}

// of returns the number of the first frame of a CM message's connection, or 0.
func (c *connections) of(f *frame.Frame, from, to *peer) int {
	m := f.MAD
	id := m.AttrID()
	if !cm.IsMessage(m) || id < cm.REQ || id > cm.APR || id == cm.SIDRREQ || id == cm.SIDRREP ||
		len(m) < decode.HeaderSize+8 {
		return 0
	}
	local := commID{int32(from.index), binary.BigEndian.Uint32(m[decode.HeaderSize:])}
	remote := commID{int32(to.index), binary.BigEndian.Uint32(m[decode.HeaderSize+4:])}
	first := 0
	switch {
	case id == cm.REQ:
		first = f.Retry
		remote.id = 0
	case cm.Is(f.Asked, cm.REQ):
		first = f.Request
	default:
		first = cmp.Or(c.find(remote), c.find(local))
		if first == 0 && c.hasForgotten {
			c.untraced++
		}
	}
	first = cmp.Or(first, f.Number)
	c.add(local, first)
	c.add(remote, first)
	return first
}

func (c *connections) find(id commID) int { return cmp.Or(c.recent[id], c.earlier[id]) }

func (c *connections) add(id commID, first int) {
	if c.recent == nil || len(c.recent) >= maxCommIDs {
		c.hasForgotten = c.hasForgotten || len(c.earlier) > 0
		c.earlier = c.recent
		c.recent = map[commID]int{}
	}
	if id.id != 0 {
		c.recent[id] = first
	}
}
