package render

import (
	"bytes"

	"madsh/decode"
	"madsh/internal/model/names"
)

// namedLID is a LID as a frame's line shows it, such as "22 (host-a)".
// It is the size of a cache line.
type namedLID struct {
	version uint64 // the directory's plus one, when this was last found to hold
	stamp   names.Stamp
	snippet
	// isCut marks a name that the text has only the start of.
	isCut bool
}

// lidPage has no pointers, since the allocator would put a header before it, and its entries across cache lines.
type lidPage [256]namedLID

// appendLID appends a LID with its name.
func (p *Printer) appendLID(b []byte, lid decode.LID) []byte {
	n := p.heldLID(lid)
	if n.size > 32 {
		return append(b, n.text[:n.size]...)
	}
	return append(append(b, n.text[:16]...), n.text[16:32]...)[:len(b)+int(n.size)] // as [pen.snippet] copies
}

func (p *Printer) heldLID(lid decode.LID) *namedLID {
	if c := p.frames; c != nil && c.namesVersion != 0 && c.names[lid>>8] != nil {
		if n := &c.names[lid>>8][lid&0xff]; n.version == c.namesVersion {
			return n
		}
	}
	return p.namedLID(lid)
}

func (p *Printer) namedLID(lid decode.LID) *namedLID {
	c := p.cache()
	if c.directory != p.Names {
		c.directory = p.Names
		c.names = [256]*lidPage{}
	}
	if c.names[lid>>8] == nil {
		c.names[lid>>8] = new(lidPage)
	}
	n := &c.names[lid>>8][lid&0xff]
	version := c.namesVersion
	if version == 0 {
		version = p.Names.Version() + 1
	}
	if n.version == version {
		return n
	}
	if n.version == 0 || !p.Names.Holds(n.stamp) {
		name, stamp := p.Names.StampedLID(lid, version-1)
		name = Printable(name)
		n.stamp = stamp
		n.isCut = len(name) > longestName
		if n.isCut {
			c.cutNames[lid] = name
		}
		var room [64]byte
		text := appendName(appendUint(room[:0], lid), name)
		if lid.IsMulticast() || lid == decode.PermissiveLID {
			text = appendHex(room[:0], uint64(lid), 4)
		}
		n.set(text)
	}
	n.version = version
	return n
}

// appendLIDName appends the whole name of a LID's node in brackets, if it has one.
func (p *Printer) appendLIDName(b []byte, lid decode.LID) []byte {
	if p.Names.Version() == 0 {
		return b
	}
	n := p.namedLID(lid)
	if n.isCut {
		return append(append(append(b, " ("...), p.frames.cutNames[lid]...), ')')
	}
	if at := bytes.IndexByte(n.text[:n.size], ' '); at >= 0 {
		return append(b, n.text[at:n.size]...)
	}
	return b
}
