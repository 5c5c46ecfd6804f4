package names

import (
	"strconv"
	"strings"

	"madsh/decode"
)

// Role is a part that a port plays, by which a user may name it.
type Role uint8

// The roles.
const (
	Self Role = 1 << iota // a port of the host that captures or asks
	SM                    // the subnet manager's port, where the SA is
)

// Node is a user's way of saying which node: a name, a role, a GUID or a GID.
type Node struct {
	name string
	role Role
	guid decode.GUID
	gid  decode.GID
}

// ParseNode is false for text that looks more like a mistyped number or address
// than a name. The node that it returns then has that name all the same.
func ParseNode(text string) (Node, bool) {
	if guid, err := decode.ParseGUID(text); err == nil && (guid > 0xffffffff || len(text) >= 16) {
		return Node{guid: guid}, true
	}
	if gid, err := decode.ParseGID(text); err == nil {
		return Node{gid: gid}, true
	}
	switch strings.ToLower(text) {
	case "self":
		return Node{name: text, role: Self}, true
	case "sm":
		return Node{name: text, role: SM}, true
	}
	_, err := strconv.ParseUint(text, 0, 64)
	isMistyped := err == nil || strings.Trim(text, "0123456789.,-/ ") == "" ||
		strings.Contains(text, "::") || strings.HasPrefix(text, "0x")
	return Node{name: text}, !isMistyped
}

// IsName reports whether the node is given by a name or a role, which a directory must know.
func (n Node) IsName() bool { return n.name != "" }

// IsRole reports whether the node is given as self or sm.
func (n Node) IsRole() bool { return n.role != 0 }

// isCalled does not match the middle of a name, since a filter would silently select every node that has it.
func (n Node) isCalled(description string) bool { return Match(n.name, description) >= Start }

// HasLID reports whether a LID is known to be a node's.
func (d *Directory) HasLID(n Node, lid decode.LID) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	facts := d.lids.read(lid)
	return d.lidRoles[lid]&n.role != 0 || d.hasGUID(n, facts.port.value) || d.hasGUID(n, facts.owner.value) ||
		n.role == 0 && n.isCalled(facts.name.value)
}

// HasGUID reports whether a node's or a port's GUID is known to be a node's.
func (d *Directory) HasGUID(n Node, guid decode.GUID) bool {
	if d == nil {
		return guid != 0 && guid == n.guid
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.hasGUID(n, guid)
}

// HasGID reports whether a GID, or an IP address, is known to be a node's.
func (d *Directory) HasGID(n Node, gid decode.GID) bool {
	if !n.gid.IsZero() || gid.IsZero() {
		return gid == n.gid && !gid.IsZero()
	}
	if d == nil {
		return d.HasGUID(n, gid.GUID())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.gidRoles[gid]&n.role != 0 || d.hasGUID(n, portOf(gid)) || d.hasGUID(n, d.gidOwner[gid])
}

func (d *Directory) hasGUID(n Node, guid decode.GUID) bool {
	switch {
	case guid == 0:
		return false
	case n.role != 0:
		return d.lidRoles[d.portLID[guid]]&n.role != 0
	case n.IsName():
		return n.isCalled(d.guidName(guid)) || n.isCalled(d.nodes[guid].at(latest)) ||
			n.isCalled(d.nodes[d.nodeOf[guid]].at(latest))
	}
	return guid == n.guid || guid == portOf(n.gid) || n.guid != 0 && d.nodeOf[guid] == n.guid
}

// portOf returns the port's GUID in a GID. A multicast GID and an IPv4 address have none.
func portOf(gid decode.GID) decode.GUID {
	if gid[0] == 0xff || gid.Prefix() == 0 {
		return 0
	}
	return gid.GUID()
}

// Knows reports whether any LID or GID is known to be a node's.
func (d *Directory) Knows(n Node) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for lid, role := range d.lidRoles {
		if lid != 0 && role&n.role != 0 {
			return true
		}
	}
	for _, role := range d.gidRoles {
		if role&n.role != 0 {
			return true
		}
	}
	if n.role != 0 {
		return false
	}
	for _, name := range d.mapped {
		if n.isCalled(name) {
			return true
		}
	}
	for _, description := range d.nodes {
		if n.isCalled(description.value) {
			return true
		}
	}
	for lid := decode.LID(1); lid.IsUnicast(); lid++ {
		if n.isCalled(d.lids.read(lid).name.value) {
			return true
		}
	}
	return false
}

// AddRole records the part that an address plays.
func (d *Directory) AddRole(address decode.Address, role Role) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if address.LID.IsUnicast() {
		put(d, d.lidRoles, address.LID, d.lidRoles[address.LID]|role)
	}
	if !address.GID.IsZero() {
		put(d, d.gidRoles, address.GID, d.gidRoles[address.GID]|role)
	}
}
