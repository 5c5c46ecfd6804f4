package fabric

import (
	"context"
	"errors"
	"slices"
	"sync"

	"madsh/decode"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// MaxSLToVLTables is how many tables a fabric's switches may have for [Affordable] to read them all.
const MaxSLToVLTables = 50_000

// Coverage says which of a switch's SL to VL tables are read. It has one for each pair of an input and an output port.
type Coverage uint8

// The coverages. Neither reads the tables of an output port that is down.
const (
	// Affordable is EveryPair up to [MaxSLToVLTables]. In a larger fabric, it is one table for each output port,
	// whose input is the next port that is up.
	Affordable Coverage = iota + 1
	EveryPair
)

// Tables says which tables a survey reads into its state. A port's tables are read if it is up.
type Tables struct {
	// AllRoutes reads each linear forwarding table up to its top.
	AllRoutes bool
	// PKeys reads the P_Key tables of end ports, and of switches' external ports.
	PKeys         bool
	SLToVL        Coverage
	VLArbitration bool
	// Multicast reads the switches' multicast tables, and Groups asks the SA for its groups and their members.
	Multicast, Groups bool
	// Adaptive reads the adaptive routing of the LIDs that the linear tables route.
	Adaptive bool
	// Hardware is read from the nodes that offer their registers.
	Hardware hardware.Parts
	// Only, if not nil, leaves out the SMPs for which it is false. It is called for many nodes at once.
	Only func(*topology.Node, model.Key) bool
}

// PlanToCompare returns the plan that reads what a saved fabric has, for the kinds of change that are not skipped.
func PlanToCompare(saved *model.Side, skip []model.Kind) Plan {
	if saved.IsTopology() {
		return Plan{}
	}
	has := map[decode.AttrID]bool{}
	hasAdaptive := false
	byGUID := map[decode.GUID][]*model.Node{}
	for _, n := range saved.Nodes {
		byGUID[n.GUID] = append(byGUID[n.GUID], saved.Node(n))
		hasAdaptive = hasAdaptive || saved.Node(n).KnowsAdaptive()
		for _, key := range saved.Node(n).Keys() {
			has[key.Attr] = has[key.Attr] || key.Class == decode.ClassSMP
		}
	}
	wants := func(kind model.Kind) bool { return !slices.Contains(skip, kind) }
	tables := Tables{
		AllRoutes: wants(model.Route) && has[model.ForwardingID], PKeys: wants(model.PKey) && has[model.PKeyTableID],
		VLArbitration: wants(model.QoS) && has[model.VLArbitrationID],
		Multicast:     wants(model.Multicast) && has[model.MulticastID],
		Groups:        wants(model.Multicast) && (saved.HasAllGroups() || len(saved.ByMGID) > 0),
		Only: func(n *topology.Node, key model.Key) bool {
			return slices.ContainsFunc(byGUID[n.GUID], func(old *model.Node) bool { return old.Knows(key) })
		},
	}
	if wants(model.QoS) && has[model.SLToVLID] {
		tables.SLToVL = EveryPair
	}
	tables.Adaptive = hasAdaptive && tables.AllRoutes
	tables.Hardware = hardwareToCompare(saved, wants)
	return Plan{Managers: wants(model.SM), Tables: tables}
}

func (t Tables) needsSMPs() bool {
	return t.AllRoutes || t.PKeys || t.SLToVL != 0 || t.VLArbitration || t.Multicast
}

func (f *Result) lacks(records string, err error) {
	if err != nil {
		f.Problems = append(f.Problems, Problem{Kind: NoRecords, Records: records, Err: err})
	}
}

// readTables reads by directed route. A table that a replayed capture lacks stays unknown, and is no problem.
func (f *Result) readTables(ctx context.Context, c *umad.Client, tables Tables, progress Progress) {
	if tables.Multicast && tables.Only == nil {
		f.readMulticast(ctx, c, progress)
		tables.Multicast = false
	}
	ends := f.switchesFirst()
	if tables.SLToVL == Affordable && f.countSLToVLTables() <= MaxSLToVLTables {
		tables.SLToVL = EveryPair
	}
	failures := progress.stage(ctx, "reading tables", len(ends), parallel.Workers(c), func(i int) error {
		return f.readKeys(ctx, c, ends[i], f.tableKeys(ends[i], tables))
	})
	f.listUnread(ends, failures)
}

// listUnread adds a problem for each failure, unless the node has one already.
func (f *Result) listUnread(ends []*topology.Port, failures []error) {
	for i, end := range ends {
		if n := f.nodes[end.Node]; failures[i] != nil && n.failure == nil && !n.ports[end.Number].isListed {
			n.ports[end.Number].isListed = true
			f.addUnread(end, f.Route(end).Route, failures[i])
		}
	}
}

func (f *Result) countSLToVLTables() (count int) {
	for _, n := range f.Nodes {
		if n.Type == topology.Switch {
			count += len(f.portsUp(&n.Ports[0])) * len(n.Ports)
		}
	}
	return count
}

// portsUp returns the ports with a link for which an end port's agent answers.
func (f *Result) portsUp(end *topology.Port) (up []uint8) {
	for i := range end.Node.NumPorts() {
		if p := &end.Node.Ports[i+1]; p.EndPort() == end && f.Info(p).IsUp() {
			up = append(up, p.Number)
		}
	}
	return up
}

// tableKeys lists what is still to be asked of an end port's agent.
func (f *Result) tableKeys(end *topology.Port, tables Tables) (keys []model.Key) {
	n := f.Node(end.Node)
	up := f.portsUp(end)
	if tables.PKeys {
		keys, _ = n.PKeyBlocks(end.Number)
	}
	if tables.AllRoutes {
		keys = append(keys, n.ForwardingBlocks()...)
	}
	if tables.Multicast {
		keys = append(keys, n.MulticastBlocks()...)
	}
	for i, port := range up {
		if tables.PKeys && port != end.Number {
			blocks, _ := n.PKeyBlocks(port)
			keys = append(keys, blocks...)
		}
		if tables.VLArbitration {
			blocks, _ := n.ArbitrationBlocks(port)
			keys = append(keys, blocks...)
		}
		switch {
		case tables.SLToVL == 0:
		case n.Type != topology.Switch:
			keys = append(keys, model.SMPKey(model.SLToVLID, port, 0))
		case tables.SLToVL == Affordable:
			keys = append(keys, model.SMPKey(model.SLToVLID, port, uint32(up[(i+1)%len(up)])))
		default:
			for input := range n.Ports {
				keys = append(keys, model.SMPKey(model.SLToVLID, port, uint32(input)))
			}
		}
	}
	return slices.DeleteFunc(keys, func(key model.Key) bool {
		return n.Fact(key).Known() || tables.Only != nil && !tables.Only(end.Node, key)
	})
}

func (f *Result) readKeys(ctx context.Context, c *umad.Client, end *topology.Port, keys []model.Key) error {
	return readFacts(ctx, c, f.Node(end.Node), f.Route(end), keys)
}

// readFacts stops asking for an attribute once the agent has said that it lacks it.
func readFacts(ctx context.Context, c *umad.Client, n *model.Node, dest query.Dest, keys []model.Key) error {
	var breaker parallel.Breaker
	var unsupported sync.Map
	parallel.Each(ctx, len(keys), parallel.SMPsPerNode, func(i int) {
		key := keys[i]
		if _, isLacking := unsupported.Load(key.Attr); isLacking {
			n.Learn(key, model.Fact{Refused: decode.StatusUnsupportedAttribute})
			return
		}
		_ = breaker.Do(func() error {
			view, err := query.Get(ctx, c, dest, key.Attribute(), n.Modifier(key))
			switch status := query.StatusOf(err); {
			case err == nil:
				n.Learn(key, factOf(view))
			case errors.Is(err, query.ErrNotRecorded):
			case UnlessFinal(err) != nil:
				return err
			default:
				n.Learn(key, model.Fact{Refused: status})
				if status == decode.StatusUnsupportedAttribute {
					unsupported.Store(key.Attr, true)
				}
			}
			return nil
		})
	})
	return breaker.Err()
}

// Side returns the result for [model.Diff].
func (f *Result) Side() *model.Side {
	side := &model.Side{State: f.State, IsLive: true, Unasked: map[*topology.Port]bool{}}
	for _, problem := range f.Problems {
		for _, p := range problem.Ports {
			side.Unasked[p] = side.Unasked[p] || errors.Is(problem.Err, query.ErrNotRecorded)
		}
	}
	return side
}

// PartitionTables are the P_Key tables that make the chosen nodes members: an adapter's, and a switch's port 0's.
// A switch's other tables only filter.
func PartitionTables(isChosen func(*topology.Node) bool) Tables {
	return Tables{PKeys: true, Only: func(n *topology.Node, key model.Key) bool {
		return isChosen(n) && (n.Type != topology.Switch || key.Port == 0)
	}}
}
