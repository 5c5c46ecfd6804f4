package names

import (
	"maps"

	"madsh/decode"
)

// Copy returns a directory that starts with this one's names and present LIDs, and shares nothing with it.
func (d *Directory) Copy() *Directory {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := New(d.mapped)
	c.version.Store(1)
	c.dropped.Store(d.dropped.Load())
	c.firstLID = map[decode.GUID]place{}
	c.nodeOf = maps.Clone(d.nodeOf)
	c.gidOwner = maps.Clone(d.gidOwner)
	c.gidRoles = maps.Clone(d.gidRoles)
	for node, description := range d.nodes {
		c.nodes[node] = new(description.given())
	}
	s := d.subnet.current()
	for lid, facts := range s.all() {
		*c.write(lid) = lidFacts{
			owner: facts.owner.given(), port: facts.port.given(), name: facts.name.given(), roles: facts.roles,
		}
	}
	for port, at := range d.portLID {
		if at.subnet.current() == s {
			c.portLID[port] = place{c.subnet, at.lid}
		}
	}
	return c
}

// Rewind prepares a copy that has learnt from a capture for reading it again. Each LID goes back to the first owner
// that it had, and each node to its first description. byPort has the subnet of each of the capture's ports.
func (d *Directory) Rewind(byPort map[string]*Directory) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreseen = map[string]*subnet{}
	for port, names := range byPort {
		d.foreseen[port] = names.subnet
	}
	for _, description := range d.nodes {
		description.rewind()
	}
	for _, s := range d.subnets {
		for _, facts := range s.all() {
			facts.owner.rewind()
			facts.name.rewind()
			if first, isFound := facts.after(0); isFound {
				facts.port.value = first.port
			}
			facts.past = nil
		}
	}
	maps.Copy(d.portLID, d.firstLID)
	d.tenures = 0
	d.lastMove.Store(0)
	d.version.Add(1)
}

// Foreseen returns the subnet in which an earlier reading of a capture found one of its ports, or nil.
func (d *Directory) Foreseen(port string) *Directory {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.foreseen[port]; s != nil {
		return d.in(s)
	}
	return nil
}

func (d *Directory) setPortLID(port decode.GUID, lid decode.LID) {
	at := place{d.subnet, lid}
	put(d, d.portLID, port, at)
	if _, isKnown := d.firstLID[port]; !isKnown && d.firstLID != nil {
		put(d, d.firstLID, port, at)
	}
}
