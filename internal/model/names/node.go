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
	// list is set if the name can also be read as a host list or a pattern.
	list *list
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
	return Node{name: text, list: parseList(text)}, !isMistyped
}

// IsName reports whether the node is given by a name or a role, which a directory must know.
func (n Node) IsName() bool { return n.name != "" }

// IsRole reports whether the node is given as self or sm.
func (n Node) IsRole() bool { return n.role != 0 }

// IsCalled reports whether the node has a name.
// It does not match the middle of a name, since a filter would silently select every node that has it.
func (n Node) IsCalled(description string) bool {
	return Match(n.name, description) >= Start || n.list.has(description) ||
		strings.Contains(n.name, `\x`) && Match(Unescape(n.name), description) >= Start
}

// HasLID reports whether a LID is known to be a node's.
func (d *Directory) HasLID(n Node, lid decode.LID) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	facts := d.read(place{d.subnet, lid})
	if n.role != 0 {
		return d.subnet.current().own(lid).roles&n.role != 0 || d.hasGUID(n, facts.port.value)
	}
	if d.hasGUID(n, facts.port.value) || d.hasGUID(n, facts.owner.value) {
		return true
	}
	return facts.name.value != "" && d.name(facts.owner.value) == "" && n.IsCalled(facts.name.value)
}

// End is the port at the end of a directed route. What is not known of it is zero.
type End struct {
	Node, Port  decode.GUID
	LID         decode.LID
	LMC         uint8
	Description string
}

// EndName returns the name of the node at the end of a route, or "".
func (d *Directory) EndName(end End) string {
	if name, isMapped := d.InMap(end.Node); isMapped {
		return name
	}
	if end.Description != "" || end.Node == 0 {
		return OneLine(end.Description)
	}
	return d.GUID(end.Node)
}

// EndLID returns the LID of the port at the end of a route, or 0. If the port has not said, it is the one that the
// directory has for it.
func (d *Directory) EndLID(end End) decode.LID {
	if end.LID != 0 || end.Port == 0 || d == nil {
		return end.LID
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if at := d.portLID[end.Port]; d.read(at).owner.value == end.Node {
		return at.lid
	}
	return 0
}

// HasEnd reports whether the port at the end of a route is known to be a node's.
func (d *Directory) HasEnd(n Node, end End) bool {
	switch {
	case n.role != 0:
		return d.HasGUID(n, end.Port) || end.LID != 0 && d.HasLID(n, end.LID)
	case n.IsName() && end.Description != "":
		return n.IsCalled(d.EndName(end)) || n.IsCalled(OneLine(end.Description))
	}
	return d.HasGUID(n, end.Node) || !n.IsName() && d.HasGUID(n, end.Port)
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
	return d.gidRoles[gid]&n.role != 0 || d.hasGUID(n, PortOf(gid)) || d.hasGUID(n, d.gidOwner[gid])
}

func (d *Directory) hasGUID(n Node, guid decode.GUID) bool {
	switch {
	case guid == 0:
		return false
	case n.role != 0:
		at := d.portLID[guid]
		return at.subnet != nil && at.subnet.current().own(at.lid).roles&n.role != 0
	case n.IsName():
		return n.IsCalled(d.guidName(guid)) || n.IsCalled(d.nodes[guid].at(latest)) ||
			n.IsCalled(d.nodes[d.nodeOf[guid]].at(latest))
	}
	return guid == n.guid || guid == PortOf(n.gid) || n.guid != 0 && d.nodeOf[guid] == n.guid
}

// PortOf returns the port's GUID in a GID. A multicast GID and an IPv4 address have none.
func PortOf(gid decode.GID) decode.GUID {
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
	for _, s := range d.subnets {
		for _, facts := range s.all() {
			if facts.roles&n.role != 0 || n.role == 0 && facts.name.was(n.IsCalled) {
				return true
			}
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
		if n.IsCalled(name) {
			return true
		}
	}
	for _, description := range d.nodes {
		if description.was(n.IsCalled) {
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
		d.write(address.LID).roles |= role
	}
	if !address.GID.IsZero() {
		put(d, d.gidRoles, address.GID, d.gidRoles[address.GID]|role)
	}
}

// Unknown returns the names in a list that no node is known by, or else the name itself if none has it.
func (d *Directory) Unknown(name string) []string {
	node, _ := ParseNode(name)
	switch {
	case IsList(name):
		return node.Unmatched(d.All())
	case d.Knows(node):
		return nil
	}
	return []string{name}
}
