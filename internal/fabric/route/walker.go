// Package route follows packets through the switches' forwarding tables, and
// compares a route with the path that the SA gives. It asks by directed route,
// so that it needs no subnet manager and reaches the point where a route breaks.
package route

import (
	"context"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Walker learns the nodes that one command passes, and no others.
type Walker struct {
	Client *umad.Client
	Namer  fabric.Namer
	// Discover walks the whole fabric. It is called at most once, for a port
	// that the forwarding tables do not lead to.
	Discover func(context.Context) (*fabric.Result, error)

	seen       topology.Fabric
	switches   map[decode.GUID]*topology.Node
	visits     map[*topology.Node]*visit
	discovered *fabric.Result
}

// visit is how a node is reached, and what has been read of it. An adapter has
// one for each port by which it was entered, as no SMP passes through it.
type visit struct {
	dest       query.Dest
	ports      map[uint8]*model.PortInfo
	switchInfo decode.View
	// askedVirtual says that the adapter has been asked for its virtual ports.
	askedVirtual bool
	virtualErr   error
	// facts has what is known of its adaptive routing, and groupsErr is why no more of that is asked for.
	facts     *model.Node
	groupsErr error
	// These keep readOtherLinks from waiting twice for what does not answer.
	failedOtherLinks, hasPeers bool
}

func smpAttribute(name string) *decode.Attribute { return decode.MustAttribute(decode.ClassSMP, name) }

// enter reads the node at the end of a route, and returns the port by which it was entered.
func (w *Walker) enter(ctx context.Context, route decode.Route) (*topology.Port, error) {
	if len(route) > decode.MaxHops {
		return nil, fmt.Errorf("it is more than %d hops away, which no directed route reaches", decode.MaxHops)
	}
	if w.visits == nil {
		w.switches = map[decode.GUID]*topology.Node{}
		w.visits = map[*topology.Node]*visit{}
	}
	id, err := query.GetNode(ctx, w.Client, query.Dest{Route: route})
	if err != nil {
		return nil, err
	}
	n := w.switches[id.GUID]
	if n == nil || !id.IsSwitch() {
		if n, err = w.add(ctx, id, route); err != nil {
			return nil, err
		}
	}
	if n.Port(int(id.Entry)) == nil {
		return nil, fmt.Errorf("its NodeInfo makes no sense: it was entered by port %d of %d", id.Entry, n.NumPorts())
	}
	return &n.Ports[id.Entry], nil
}

func (w *Walker) add(ctx context.Context, id model.Identity, route decode.Route) (*topology.Node, error) {
	at := &visit{dest: query.Dest{Route: route, Node: id.GUID}, ports: map[uint8]*model.PortInfo{}}
	name, err := query.GetDescription(ctx, w.Client, at.dest)
	if err != nil {
		return nil, err
	}
	if id.IsSwitch() {
		if at.switchInfo, err = query.Get(ctx, w.Client, at.dest, smp.SwitchInfo().Attribute, 0); err != nil {
			return nil, err
		}
	} else if id.Type != topology.Router {
		id.Type = topology.Adapter
	}
	id.Ports = max(id.Ports, id.Entry)
	n := id.AddTo(&w.seen)
	n.Description = name
	at.facts = &model.Node{Node: n}
	w.visits[n] = at
	end := &n.Ports[id.EndPort()]
	info, err := w.read(ctx, end)
	if err != nil {
		return nil, err
	}
	info.SetLIDOf(end)
	if id.IsSwitch() {
		w.switches[id.GUID] = n
	}
	return n, nil
}

func (w *Walker) read(ctx context.Context, p *topology.Port) (*model.PortInfo, error) {
	at := w.visits[p.Node]
	if info := at.ports[p.Number]; info != nil {
		return info, nil
	}
	info, err := fabric.ReadPort(ctx, w.Client, at.dest, p.Number)
	if err == nil {
		at.ports[p.Number] = info
		p.Link = info.Link()
		fabric.ReadLabels(ctx, w.Client, at.dest, info, p)
	}
	return info, err
}

// Info returns a port's PortInfo, which is zero if the walker has not read it.
func (w *Walker) Info(p *topology.Port) *model.PortInfo {
	if p != nil && w.visits[p.Node].ports[p.Number] != nil {
		return w.visits[p.Node].ports[p.Number]
	}
	return &model.PortInfo{}
}

// Dest returns the directed route by which the walker has reached a port's node.
func (w *Walker) Dest(p *topology.Port) query.Dest { return w.visits[p.Node].dest }

// Peer returns the port at the other end of a port's cable.
func (w *Walker) Peer(ctx context.Context, out *topology.Port) (*topology.Port, error) {
	if out.Peer != nil {
		return out.Peer, nil
	}
	in, err := w.enter(ctx, w.visits[out.Node].dest.Route.Then(out.Number))
	if err == nil {
		out.Peer = in
		in.Peer = out
	}
	return in, err
}

// along returns the end port at the end of a directed route.
func (w *Walker) along(ctx context.Context, route decode.Route) (_ *topology.Port, err error) {
	if w.seen.Origin == nil {
		if w.seen.Origin, err = w.enter(ctx, nil); err != nil {
			return nil, err
		}
	}
	at := w.seen.Origin
	for i, number := range route {
		out := at.Node.Port(int(number))
		if out == nil || number == 0 || at.Node.Type != topology.Switch && (i > 0 || out != at) {
			return nil, fmt.Errorf("route %s cannot leave %s by port %d", route, w.Namer.End(at), number)
		}
		if at, err = w.Peer(ctx, out); err != nil {
			return nil, err
		}
	}
	return at.EndPort(), nil
}

// Locate returns the end port that a destination means. A LID is looked for
// through the forwarding tables, and if they fail, in the whole fabric.
func (w *Walker) Locate(ctx context.Context, d query.Dest) (*topology.Port, error) {
	end, err := w.along(ctx, d.Route)
	if err != nil || d.LID == 0 {
		return end, err
	}
	trace := w.Unicast(ctx, end, query.Dest{LID: d.LID, Node: d.Node})
	if trace.End != nil {
		return trace.End, nil
	}
	found, err := w.discover(ctx)
	if err != nil {
		return nil, err
	}
	for p := range found.EndPorts() {
		if p.TakesLID(d.LID) && (d.Node == 0 || d.Node == p.Node.GUID) {
			return w.along(ctx, found.Route(p).Route)
		}
	}
	if slices.ContainsFunc(found.Problems, fabric.Problem.IsUnrecorded) {
		return nil, fmt.Errorf("the port with LID %d, if there is one, is %w", d.LID, query.ErrNotRecorded)
	}
	if len(found.Problems) > 0 {
		return nil, fmt.Errorf("no port that answers has LID %d; on the way from the local port, %w",
			d.LID, trace.Err())
	}
	return nil, fmt.Errorf("no port whose link is up has LID %d", d.LID)
}

// Find looks for an end port in the whole fabric, and returns nil if no cables lead to it.
func (w *Walker) Find(ctx context.Context, node decode.GUID, number uint8) *topology.Port {
	found, err := w.discover(ctx)
	if err != nil {
		return nil
	}
	for p := range found.EndPorts() {
		if p.Node.GUID == node && p.Number == number {
			there, _ := w.along(ctx, found.Route(p).Route)
			return there
		}
	}
	return nil
}

func (w *Walker) discover(ctx context.Context) (_ *fabric.Result, err error) {
	if w.discovered == nil {
		w.discovered, err = w.Discover(ctx)
	}
	return w.discovered, err
}

// takes reports whether a LID is an end port's. It asks for virtual ports only if the LID is not the port's own.
func (w *Walker) takes(ctx context.Context, end *topology.Port, lid decode.LID) bool {
	if at := w.visits[end.Node]; !end.HasLID(lid) && !at.askedVirtual {
		at.askedVirtual = true
		at.virtualErr = fabric.ReadVirtualPorts(ctx, w.Client, at.dest, end, w.Info(end))
	}
	return end.TakesLID(lid)
}
