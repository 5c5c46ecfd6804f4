// Package card reads what one wants to know first about one node: what it is, its cables, its
// partitions, its errors and its subnet manager. A part that cannot be read costs only that part.
package card

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Card is one node.
type Card struct {
	Node *topology.Node
	// End is the end port that the target named.
	End *Port
	// Ports are in order: a switch's from 0, and any other node's from 1.
	Ports []*Port
	// Hardware has the registers that were read. It is never nil.
	Hardware *model.Node
	// Gaps are the parts that were not read.
	Gaps []Gap
}

// Port is one port of the node. Its Peer is nil if it has no link, or the other end was not read.
type Port struct {
	*topology.Port
	// Info and PeerInfo are never nil, but may be unknown.
	Info, PeerInfo *model.PortInfo
	// Partitions are an end port's P_Keys, if HasPartitions.
	Partitions    []decode.PKey
	HasPartitions bool
	// Counters has no counter if none was read.
	Counters counters.Counters

	// dest reaches the node by this port, if isReached.
	dest          query.Dest
	isReached     bool
	gaps          []Gap
	widthByDesign topology.Width
	// peerEnd is the PortInfo of the peer's end port, or nil.
	peerEnd *model.PortInfo
}

// IsEnd reports whether the port can have a LID.
func (p *Port) IsEnd() bool { return p.EndPort() == p.Port }

// State is the lesser state of the link's ends, or zero if the port was not read.
func (p *Port) State() umad.PortState {
	return min(p.Info.State(), cmp.Or(p.PeerInfo.State(), p.Info.State()))
}

// Shortfall compares the link with what both of its ends support.
func (p *Port) Shortfall() fabric.Shortfall {
	if !p.PeerInfo.Known() {
		return fabric.Shortfall{}
	}
	return fabric.ShortfallOf(p.Link, p.Info, p.PeerInfo, p.widthByDesign)
}

// Manager returns the LID of an end port's subnet manager, or zero.
func (p *Port) Manager() decode.LID {
	lid := decode.LID(p.Info.Field(smp.PortInfo().MasterSMLID))
	if !lid.IsUnicast() || p.LID == 0 {
		return 0
	}
	return lid
}

// Reader reads cards, one at a time.
type Reader struct {
	Walker *route.Walker
	PMA    *counters.PMA

	probes parallel.Probes[hardware.Question]
	mu     sync.Mutex
	// peers has nil for a switch that cannot be asked for its labels.
	peers map[decode.GUID]*hardware.Agent
}

// Read asks the node at a destination, and its neighbours. It finds a LID's directed route through the
// forwarding tables on the way. It fails only if the node does not say what it is.
func (r *Reader) Read(ctx context.Context, d query.Dest) (*Card, error) {
	end, err := r.identify(ctx, d)
	if errors.Is(err, umad.ErrTimeout) && d.LID != 0 {
		// The routes to its LID may be all that is broken.
		if there, routeErr := r.Walker.Locate(ctx, d); routeErr == nil {
			d = r.Walker.Dest(there)
			end, err = r.identify(ctx, d)
		}
	}
	if err != nil {
		return nil, err
	}
	card := &Card{Node: end.Node}
	for i := range end.Node.Ports {
		p := &Port{Port: &end.Node.Ports[i], Info: &model.PortInfo{}, PeerInfo: &model.PortInfo{}}
		if p.Port == end.EndPort() {
			card.End = p
		}
		if i > 0 || end.Node.Type == topology.Switch {
			card.Ports = append(card.Ports, p)
		}
	}
	d.Node = end.Node.GUID
	card.Node.Description, err = query.GetDescription(ctx, r.Walker.Client, d)
	card.End.miss(Description, err)
	routeErr := r.findRoute(ctx, card.End, d)
	r.readPorts(ctx, card)
	card.findPlanes()
	r.readLabels(ctx, card)
	r.reachOtherPorts(ctx, card)
	r.readPeers(ctx, card, routeErr)
	r.findNarrowDesigns(ctx, card)
	r.readPartitions(ctx, card)
	r.readVirtualPorts(ctx, card)
	r.readErrors(ctx, card)
	r.readHardware(ctx, card)
	r.readPeerLabels(ctx, card)
	card.Gaps = collectGaps(card.Ports)
	return card, ctx.Err()
}

// identify returns the port by which a destination is entered, in a node of its own.
func (r *Reader) identify(ctx context.Context, d query.Dest) (*topology.Port, error) {
	id, err := query.GetNode(ctx, r.Walker.Client, d)
	if err != nil {
		return nil, err
	}
	if id.Entry > id.Ports || id.Entry == 0 && id.Type != topology.Switch {
		return nil, fmt.Errorf("the NodeInfo of %s makes no sense: it answered on port %d of %d", d, id.Entry, id.Ports)
	}
	if d.Node != 0 && d.Node != id.GUID {
		return nil, fmt.Errorf("node %s answers at %s, and not %s: `doctor` looks for duplicate LIDs and broken routes",
			id.GUID, d, d.Node)
	}
	return &id.AddTo(new(topology.Fabric)).Ports[id.Entry], nil
}

// findRoute gives the end port a directed route, which alone leads on to the neighbours. Failing that, its LID serves.
func (r *Reader) findRoute(ctx context.Context, end *Port, d query.Dest) error {
	end.dest = d
	end.isReached = true
	if d.LID == 0 {
		return nil
	}
	there, err := r.Walker.Locate(ctx, d)
	if err != nil {
		return fmt.Errorf("no directed route to the node was found: %w", err)
	}
	end.dest = r.Walker.Dest(there)
	return nil
}

func (r *Reader) readPorts(ctx context.Context, card *Card) {
	var breaker parallel.Breaker
	parallel.Each(ctx, len(card.Ports), parallel.SMPsPerNode, func(i int) {
		p := card.Ports[i]
		var readErr error
		err := breaker.Do(func() error {
			p.Info, readErr = fabric.ReadPort(ctx, r.Walker.Client, card.End.dest, p.Number)
			return fabric.UnlessFinal(readErr)
		})
		p.miss(State, cmp.Or(err, readErr))
		p.Link = p.Info.Link()
		if p.IsEnd() && (p.Number == 0 || p.Info.IsUp()) {
			p.Info.SetLIDOf(p.Port)
		}
	})
}

func (r *Reader) readLabels(ctx context.Context, card *Card) {
	ports := make([]*topology.Port, len(card.Ports))
	for i, p := range card.Ports {
		ports[i] = p.Port
	}
	fabric.ReadLabels(ctx, r.Walker.Client, card.End.dest, card.End.Info, ports...)
}

func (r *Reader) readVirtualPorts(ctx context.Context, card *Card) {
	for _, p := range card.Ports {
		if p.isReached && !card.IsFurtherPlane(p) {
			// A recording that never asked has nothing to miss.
			err := fabric.ReadVirtualPorts(ctx, r.Walker.Client, p.dest, p.Port, p.Info)
			if !errors.Is(err, query.ErrNotRecorded) {
				p.miss(VirtualPorts, err)
			}
		}
	}
}

// findPlanes gives the end port's GUID to the other planes, which have its LID.
func (c *Card) findPlanes() {
	for _, p := range c.Ports {
		if c.Node.MayHavePlanes() && fabric.SharesLID(c.End.Info, p.Info) {
			p.GUID = c.End.GUID
		}
	}
}

// IsFurtherPlane reports whether a port is another plane of the end port, and so has its address and partitions.
func (c *Card) IsFurtherPlane(p *Port) bool { return p != c.End && c.End.IsSamePort(p.Port) }

// reachOtherPorts follows the LIDs of an adapter's other ports, since no SMP passes through an adapter.
func (r *Reader) reachOtherPorts(ctx context.Context, card *Card) {
	for _, p := range card.Ports {
		if p == card.End || p.LID == 0 {
			continue
		}
		if card.IsFurtherPlane(p) {
			// Its LID leads to the end port, so only a discovery finds the way.
			if there := r.Walker.Find(ctx, card.Node.GUID, p.Number); there != nil {
				p.dest = r.Walker.Dest(there)
				p.isReached = true
			}
			continue
		}
		origin, err := r.Walker.Locate(ctx, query.Dest{})
		if err != nil {
			return
		}
		there := r.Walker.Unicast(ctx, origin, query.Dest{LID: p.LID, Node: card.Node.GUID}).End
		if there != nil && there.Number == p.Number {
			p.dest = r.Walker.Dest(there)
			p.isReached = true
			p.GUID = there.GUID
		}
	}
}

func (r *Reader) readPeers(ctx context.Context, card *Card, routeErr error) {
	parallel.Each(ctx, len(card.Ports), parallel.Workers(r.Walker.Client), func(i int) {
		p := card.Ports[i]
		switch {
		case p.Number == 0 || !p.Info.IsUp():
		case p.IsEnd() && !p.isReached:
			p.miss(Cable, errOtherPort)
		case routeErr != nil && (p == card.End || !p.IsEnd()):
			p.miss(Cable, routeErr)
		case !p.IsEnd():
			p.miss(Cable, r.readPeer(ctx, p, card.End.dest.Route.Then(p.Number), 0))
		case len(p.dest.Route) == 0:
			p.miss(Cable, r.readPeer(ctx, p, decode.Route{p.Number}, 0))
		default: // an adapter's neighbour is the last node on the way to it
			last := len(p.dest.Route) - 1
			p.miss(Cable, r.readPeer(ctx, p, p.dest.Route[:last], p.dest.Route[last]))
		}
	})
}

// readPeer reads a port of the node at the end of a route. Number 0 is the port that the route enters.
func (r *Reader) readPeer(ctx context.Context, p *Port, to decode.Route, number uint8) error {
	if len(to) > decode.MaxHops {
		return fmt.Errorf("it is more than %d hops away, which no directed route reaches", decode.MaxHops)
	}
	d := query.Dest{Route: to}
	entry, err := r.identify(ctx, d)
	if err != nil {
		return err
	}
	d.Node = entry.Node.GUID
	peer := entry.Node.Port(int(cmp.Or(number, entry.Number)))
	if peer == nil {
		return fmt.Errorf("the node at %s has no port %d any more", d, number)
	}
	p.Peer = peer
	var nameErr error
	peer.Node.Description, nameErr = query.GetDescription(ctx, r.Walker.Client, d)
	p.PeerInfo, err = fabric.ReadPort(ctx, r.Walker.Client, d, peer.Number)
	fabric.ReadLabels(ctx, r.Walker.Client, d, p.PeerInfo, peer)
	endInfo := p.PeerInfo
	if err == nil && peer.EndPort() != peer {
		endInfo, err = fabric.ReadPort(ctx, r.Walker.Client, d, 0)
	}
	endInfo.SetLIDOf(peer.EndPort())
	p.peerEnd = endInfo
	return cmp.Or(err, nameErr)
}

func (r *Reader) readPartitions(ctx context.Context, card *Card) {
	for _, p := range card.Ports {
		if p.isReached {
			var err error
			p.Partitions, err = query.Partitions(ctx, r.Walker.Client, p.dest, p.Number)
			p.HasPartitions = err == nil
			p.miss(Partitions, err)
		} else if p.IsEnd() && p.Info.IsUp() && !card.IsFurtherPlane(p) {
			p.miss(Partitions, errOtherPort)
		}
	}
}
