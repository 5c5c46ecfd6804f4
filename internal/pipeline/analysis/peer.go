// Package analysis has the views of a whole capture: transactions, stats, explain and flow. Each view
// takes frames one at a time, in bounded memory, and gives its results to a sink.
package analysis

import (
	"fmt"
	"net/netip"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/render/frame"
)

const (
	// maxPeers bounds the GIDs, the routes and the further owners of LIDs that are told apart.
	maxPeers = 1 << 15
	// maxOrigins bounds the capturing ports whose routes are told apart.
	maxOrigins = 1024
	// maxSubnets bounds the subnets in which one LID is told apart.
	maxSubnets = 256
)

// peer is one end of a conversation. There is one for each address, so pointers compare.
// A LID has one in each subnet, and a new one when it changes hands.
type peer struct {
	// index counts from 0, in order of appearance.
	index int
	lid   decode.LID
	gid   decode.GID
	// label stands for the address where there is no LID or GID, and node is the name at the end of a route.
	label, node string
	// names are those of a LID's subnet, if known, and version is theirs at the peer's first frame.
	names   *names.Directory
	version uint64
	// next is the same LID in another subnet.
	next *peer
}

// isLocal reports whether the peer is a directed route's start.
func (p *peer) isLocal() bool { return p.label == localRoute }

const localRoute = "dr:0"

func (p *peer) address() string {
	switch {
	case p.label != "":
		return p.label
	case p.lid != 0:
		return p.lid.String()
	}
	return gidText(p.gid)
}

func gidText(gid decode.GID) string { return netip.AddrFrom16(gid).Unmap().String() }

func (p *peer) name(directory *names.Directory) string {
	switch {
	case p.label != "":
		return p.node
	case p.lid != 0 && p.names != nil:
		return p.names.AsOf(p.version).LID(p.lid)
	case p.lid != 0:
		return directory.LID(p.lid)
	}
	return directory.GID(p.gid)
}

// text is the peer in a column, such as "22 (host-a)".
func (p *peer) text(directory *names.Directory) string {
	return withName(p.address(), p.name(directory))
}

// inSentence is the peer in a sentence, such as "LID 22 (host-a)".
func (p *peer) inSentence(directory *names.Directory) string {
	if p.lid != 0 {
		return "LID " + p.text(directory)
	}
	return p.text(directory)
}

func withName(address, name string) string {
	if name == "" {
		return address
	}
	return address + " (" + name + ")"
}

// peers finds the peer for an address.
type peers struct {
	all             []*peer
	byLID           []*peer
	byGID           map[decode.GID]*peer
	unknown, others *peer
	// origins are by the port where a frame was seen, and latest is the last one used.
	origins map[string]*origin
	latest  *origin
	routes  int
	// sharedLIDs counts the peers whose LID an earlier peer has too.
	sharedLIDs int
	// withoutOrigin counts the frames from ports past maxOrigins.
	withoutOrigin int
}

// origin is a port from which directed routes start. From another, the same route leads elsewhere.
type origin struct {
	port    string
	local   *peer
	byRoute map[string]*peer
}

func newPeers() *peers {
	ps := &peers{byLID: make([]*peer, 1<<16), byGID: map[decode.GID]*peer{}, origins: map[string]*origin{}}
	ps.add(peer{label: localRoute}) // the first origin's
	ps.unknown = ps.add(peer{label: "?"})
	ps.others = ps.add(peer{label: "others"})
	return ps
}

func (ps *peers) add(p peer) *peer {
	p.index = len(ps.all)
	ps.all = append(ps.all, &p)
	return &p
}

// ends returns a frame's sender and receiver. A directed route counts from the given port.
func (ps *peers) ends(f *frame.Frame, port string) (from, to *peer) {
	if f.MAD.Class() != decode.ClassDirectedSMP {
		return ps.at(f, &f.Src), ps.at(f, &f.Dst)
	}
	if ps.latest == nil || port != ps.latest.port {
		ps.latest = ps.originAt(port)
	}
	if port != ps.latest.port {
		ps.withoutOrigin++
	}
	if f.MAD.IsResponse() {
		return ps.routeEnd(f), ps.routeStart(f, &f.Dst)
	}
	return ps.routeStart(f, &f.Src), ps.routeEnd(f)
}

func (ps *peers) originAt(port string) *origin {
	if len(ps.origins) >= maxOrigins && ps.origins[port] == nil {
		port = ""
	}
	if ps.origins[port] == nil {
		local := ps.all[0]
		if len(ps.origins) > 0 {
			local = ps.add(peer{label: localRoute})
		}
		ps.origins[port] = &origin{port: port, local: local, byRoute: map[string]*peer{}}
	}
	return ps.origins[port]
}

func (ps *peers) atLID(f *frame.Frame, lid decode.LID) *peer {
	slot := &ps.byLID[lid]
	for subnets := 1; *slot != nil && !f.Names.IsSameSubnet((*slot).names); subnets++ {
		if subnets == maxSubnets {
			return ps.others
		}
		slot = &(*slot).next
	}
	old := *slot
	if old != nil && !f.Names.HasChangedHands(lid, old.version) {
		return old
	}
	if ps.byLID[lid] != nil {
		if ps.sharedLIDs == maxPeers {
			return ps.others
		}
		ps.sharedLIDs++
	}
	*slot = ps.add(peer{lid: lid, names: f.Names, version: f.NamesVersion})
	if old != nil {
		(*slot).next = old.next
	}
	return *slot
}

func (ps *peers) at(f *frame.Frame, a *decode.Address) *peer {
	if a.LID != 0 {
		return ps.atLID(f, a.LID)
	}
	p := ps.byGID[a.GID]
	switch {
	case p != nil:
	case a.GID.IsZero():
		p = ps.unknown
	case len(ps.byGID) == maxPeers:
		p = ps.others
	default:
		p = ps.add(peer{gid: a.GID})
		ps.byGID[a.GID] = p
	}
	return p
}

func (ps *peers) routeStart(f *frame.Frame, a *decode.Address) *peer {
	if a.LID.IsUnicast() {
		return ps.at(f, a)
	}
	return ps.latest.local
}

func (ps *peers) routeEnd(f *frame.Frame) *peer {
	route := f.MAD.Route()
	p := ps.latest.byRoute[string(route)]
	switch {
	case route == nil:
		return ps.unknown
	case len(route) == 0:
		p = ps.latest.local
	case p == nil && ps.routes == maxPeers:
		return ps.others
	case p == nil:
		p = ps.add(peer{label: "dr:" + route.String()})
		ps.latest.byRoute[string(route)] = p
		ps.routes++
	}
	if f.Node == "" || f.Node == p.node {
		return p
	}
	if p.node != "" && len(route) > 0 && ps.routes < maxPeers {
		p = ps.add(peer{label: p.label}) // another node is there now
		ps.latest.byRoute[string(route)] = p
		ps.routes++
	}
	p.node = f.Node
	return p
}

// perPeer is a value for each peer.
type perPeer[V any] []V

func (table *perPeer[V]) of(p *peer) *V {
	if missing := p.index + 1 - len(*table); missing > 0 {
		*table = append(*table, make([]V, missing)...)
	}
	return &(*table)[p.index]
}

// topic is what a MAD is about.
type topic struct {
	class decode.Class
	id    decode.AttrID
}

func topicOf(m decode.MAD) topic { return topic{m.Class(), m.AttrID()} }

func attributeName(f *frame.Frame) string {
	if f.Attribute != nil && f.Attribute.ID() == f.MAD.AttrID() {
		return f.Attribute.Name()
	}
	return fmt.Sprintf("%#04x", uint16(f.MAD.AttrID()))
}

// subject is a frame's class, method and attribute, such as "SA Get PathRecord".
func subject(f *frame.Frame) string {
	if f.MAD.Class() == decode.ClassCM && f.MAD.Method() == decode.MethodSend {
		return "CM " + attributeName(f)
	}
	return f.MAD.Class().String() + " " + f.MAD.Method().String() + " " + attributeName(f)
}
