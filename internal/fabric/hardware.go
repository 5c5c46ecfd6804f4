package fabric

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// HardwareError returns why some of a node's registers were not read, or nil.
func (f *Result) HardwareError(n *topology.Node) error {
	if f.nodes == nil {
		return nil // a state from a capture, of which nothing was asked
	}
	return f.nodes[n].hardwareErr
}

// HardwareGap is the nodes whose registers were not all read, for one reason.
type HardwareGap struct {
	Why   string
	Nodes []*topology.Node
	// IsFailure is false if the nodes have no registers to give.
	IsFailure bool
}

// HardwareGaps groups those of some nodes that have a [Result.HardwareError].
func (f *Result) HardwareGaps(nodes []*topology.Node) (groups []HardwareGap) {
	for _, n := range nodes {
		err := f.HardwareError(n)
		if err == nil {
			continue
		}
		why := HardwareReason(err)
		i := slices.IndexFunc(groups, func(u HardwareGap) bool { return u.Why == why })
		if i < 0 {
			i = len(groups)
			groups = append(groups, HardwareGap{Why: why, IsFailure: !hardware.IsUnsupported(err)})
		}
		groups[i].Nodes = append(groups[i].Nodes, n)
	}
	return groups
}

// HardwareReason is an error's words without what is particular to one node.
func HardwareReason(err error) string {
	switch status := query.StatusOf(err); {
	case errors.Is(err, umad.ErrTimeout):
		return "the node stopped answering"
	case status != 0:
		return "the node was busy, or sent the request elsewhere"
	}
	return err.Error()
}

// ReadHardware reads the registers of the nodes and ports in a scope. A node that has failed is not asked again.
func (f *Result) ReadHardware(
	ctx context.Context, c *umad.Client, parts hardware.Parts, scope Scope, progress Progress,
) {
	agents := f.hardwareAgents(ctx, c, scope)
	probes := new(parallel.Probes[hardware.Question])
	progress.stage(ctx, "reading registers", len(agents), min(hardware.MaxNodes, parallel.Workers(c)), func(i int) error {
		agents[i].Probes = probes
		n := f.nodes[agents[i].Node.Node]
		n.hardwareErr = agents[i].Read(ctx, parts, f.hardwarePorts(n.Node, scope))
		return nil
	})
}

// ReadCable reads one port's registers afresh into a node of their own, and leaves the result as it is. It asks no
// node that [Result.RouteError] says cannot be reached. With an error, the node has what was read before it.
func (f *Result) ReadCable(ctx context.Context, c *umad.Client, p *topology.Port) (*model.Node, error) {
	fresh := &model.Node{Node: p.Node}
	if f.nodes[p.Node] == nil {
		return fresh, hardware.ErrNoActiveLID
	}
	end := p.EndPort()
	if err := hardware.MayAsk(p.Node, f.Info(end)); err != nil {
		return fresh, err
	}
	if f.skipReason(end, c.Port().State) != nil || f.RouteError(end) != nil {
		return fresh, hardware.ErrNoActiveLID
	}
	agent := hardware.Agent{Client: c, Node: fresh, LID: end.LID}
	return fresh, agent.Read(ctx, hardware.OfPorts, []hardware.Port{{Port: p, IsUp: f.Info(p).IsUp()}})
}

// hardwareAgents returns one for each node that can be asked, and notes why the others cannot.
func (f *Result) hardwareAgents(ctx context.Context, c *umad.Client, scope Scope) []*hardware.Agent {
	ends := slices.DeleteFunc(f.switchesFirst(), func(end *topology.Port) bool {
		return !scope.needs(end) || f.HardwareError(end.Node) != nil
	})
	guard := f.newRouteGuard(c)
	local := c.Port().State
	reasons := make([]error, len(ends))
	parallel.Each(ctx, len(ends), parallel.Workers(c), func(i int) {
		reasons[i] = hardware.MayAsk(ends[i].Node, f.Info(ends[i]))
		if reasons[i] == nil && (f.skipReason(ends[i], local) != nil || guard.check(ctx, ends[i]) != nil) {
			reasons[i] = hardware.ErrNoActiveLID
		}
	})
	var agents []*hardware.Agent
	hasAgent := map[*topology.Node]bool{}
	for i, end := range ends {
		if hasAgent[end.Node] {
			continue
		}
		n := f.nodes[end.Node]
		n.hardwareErr = reasons[i]
		if reasons[i] == nil {
			hasAgent[end.Node] = true
			n.agent = cmp.Or(n.agent, &hardware.Agent{Node: n.facts})
			n.agent.Client = c
			n.agent.LID = end.LID
			agents = append(agents, n.agent)
		}
	}
	return agents
}

// hardwarePorts includes a switch's ports that are down, since their registers tell why.
func (f *Result) hardwarePorts(n *topology.Node, scope Scope) (ports []hardware.Port) {
	for _, p := range n.AllPorts()[1:] {
		if scope.Has(p) && f.Info(p).Known() && p.HasCage() {
			ports = append(ports, hardware.Port{Port: p, IsUp: f.Info(p).IsUp()})
		}
	}
	return ports
}

// hardwareToCompare returns the parts that a saved fabric has of any node.
func hardwareToCompare(saved *model.Side, wants func(model.Kind) bool) (parts hardware.Parts) {
	for _, node := range saved.Nodes {
		n := saved.Node(node)
		if wants(model.FirmwareChange) && n.Firmware().Known() {
			parts |= hardware.Firmware
		}
		for i := range n.NumPorts() {
			if wants(model.Cable) && n.HardwareFact(model.ModuleKey(i+1)).Known() {
				parts |= hardware.Modules
			}
		}
	}
	return parts
}

// readAllHardware makes a problem of a node that offers registers and fails to give them.
func (s *snapshot) readAllHardware(ctx context.Context) {
	s.ReadHardware(ctx, s.client, hardware.OfNode|hardware.OfPorts|hardware.Labels, nil, s.progress)
	failures := make([]error, len(s.ends))
	for i, end := range s.ends {
		if s.Node(end.Node).OffersRegisters() {
			failures[i] = s.HardwareError(end.Node)
		}
	}
	s.listUnread(s.ends, failures)
}

// PluggedPorts returns some nodes' ports that have a cable, or show that they had one.
func (f *Result) PluggedPorts(nodes []*topology.Node) (ports []*topology.Port) {
	for _, n := range nodes {
		for _, p := range n.AllPorts()[1:] {
			if p.HasCage() && (f.Info(p).IsUp() || f.Node(n).ShowsCable(p.Number)) {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// HasPartOf reports whether any of a node's ports is in the scope.
func (s Scope) HasPartOf(n *topology.Node) bool { return slices.ContainsFunc(n.AllPorts(), s.Has) }
