package decode

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"madsh/internal/text"
)

// LID is a port's local identifier within a subnet.
type LID uint16

// PermissiveLID addresses whichever port receives the packet. Directed routes use it.
const PermissiveLID LID = 0xffff

// IsUnicast reports whether the LID can belong to one port.
func (l LID) IsUnicast() bool { return l != 0 && l < 0xc000 }

// IsMulticast reports whether the LID names a multicast group.
func (l LID) IsMulticast() bool { return l >= 0xc000 && l != PermissiveLID }

// GUID identifies a node, a port or a system.
type GUID uint64

func (g GUID) String() string { return string(appendHex(nil, uint64(g), 16)) }

// ParseGUID reads 0x0002c9030000a621, with or without the 0x, or 0002:c903:0000:a621.
func ParseGUID(s string) (GUID, error) {
	digits := text.TrimHexPrefix(s)
	if len(s) == 19 && s[4] == ':' && s[9] == ':' && s[14] == ':' {
		digits = strings.ReplaceAll(s, ":", "")
	}
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil || (digits == s && len(s) != 16) {
		return 0, fmt.Errorf("%q is not a GUID: write it as 0x0002c9030000a621 or 0002:c903:0000:a621", s)
	}
	return GUID(n), nil
}

// GID is a port's or a multicast group's global identifier. On RoCE it holds
// an IP address, IPv4 in its mapped form.
type GID [16]byte

// NewGID joins a subnet prefix and a port's GUID.
func NewGID(prefix uint64, port GUID) GID {
	var g GID
	binary.BigEndian.PutUint64(g[:], prefix)
	binary.BigEndian.PutUint64(g[8:], uint64(port))
	return g
}

// ParseGID reads a GID in IPv6 form, or an IPv4 address.
func ParseGID(s string) (GID, error) {
	addr, err := netip.ParseAddr(s)
	if err != nil || addr.Zone() != "" {
		return GID{}, fmt.Errorf("%q is not a GID: write it like an IPv6 address, as fe80::2:c903:0:a621", s)
	}
	return addr.As16(), nil
}

// Prefix returns the subnet prefix, the GID's first half.
func (g GID) Prefix() uint64 { return binary.BigEndian.Uint64(g[:]) }

// GUID returns the port's GUID, the GID's second half.
func (g GID) GUID() GUID { return GUID(binary.BigEndian.Uint64(g[8:])) }

// IsZero reports whether the GID is unset.
func (g GID) IsZero() bool { return g == GID{} }

func (g GID) String() string { return netip.AddrFrom16(g).String() }

// PKey is a partition key. Its top bit means full membership.
type PKey uint16

// DefaultPKey is full membership of the default partition.
const DefaultPKey PKey = 0xffff

// QPN is a queue pair's number. SMPs use QP 0, and other MADs QP 1.
type QPN uint32

// QKey is the key that a datagram must carry for a queue pair to accept it.
type QKey uint32

// ManagementQKey is the well-known key of QP 1.
const ManagementQKey QKey = 0x80010000

// Route is a directed route: the exit port at each hop. The empty route is the local node.
type Route []uint8

// MaxHops is the longest route that an SMP can carry.
const MaxHops = 63

// ParseRoute reads a route as infiniband-diags write it, such as 0,1,3, with
// or without a leading "dr:".
func ParseRoute(s string) (Route, error) {
	text := s
	if len(s) >= 3 && strings.EqualFold(s[:3], "dr:") {
		text = s[3:]
	}
	if strings.Count(text, ",") > MaxHops {
		return nil, fmt.Errorf("a directed route has at most %d hops", MaxHops)
	}
	route := Route{}
	for i, part := range strings.Split(text, ",") {
		port, err := strconv.ParseUint(strings.TrimSpace(part), 10, 8)
		switch {
		case err != nil || port == 255:
			return nil, fmt.Errorf("%q is not a directed route: %q is not a port number", s, part)
		case i == 0 && port != 0:
			return nil, fmt.Errorf("a directed route starts with 0, the local node: write 0,%s", text)
		case i > 0:
			route = append(route, uint8(port))
		}
	}
	return route, nil
}

// Then returns a new route that goes one hop further.
func (r Route) Then(port uint8) Route { return append(r[:len(r):len(r)], port) }

func (r Route) String() string { return string(r.AppendTo(nil)) }

// AppendTo appends the route as [Route.String] gives it, such as 0,1,3.
func (r Route) AppendTo(b []byte) []byte {
	b = append(b, '0')
	for _, port := range r {
		b = strconv.AppendUint(append(b, ','), uint64(port), 10)
	}
	return b
}
