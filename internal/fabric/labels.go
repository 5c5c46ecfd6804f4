package fabric

import (
	"context"
	"errors"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// ReadPanelLabels replaces the guessed labels of some ports with those in their switches' registers. A port may be nil.
func (f *Result) ReadPanelLabels(ctx context.Context, c *umad.Client, ports []*topology.Port, progress Progress) {
	ports = slices.DeleteFunc(slices.Clone(ports), func(p *topology.Port) bool {
		return p == nil || p.Node.Type != topology.Switch || f.nodes[p.Node] == nil
	})
	if len(ports) > 0 {
		f.ReadHardware(ctx, c, hardware.Labels, ScopeOfPorts(ports), progress)
	}
}

// ReadLabelsAround is [Result.ReadPanelLabels] for the whole switches at both ends of some ports' cables. It reports
// whether any label is new.
func (f *Result) ReadLabelsAround(ctx context.Context, c *umad.Client, ports []*topology.Port, progress Progress) bool {
	isNear := map[*topology.Node]bool{}
	for _, p := range ports {
		if p == nil {
			continue
		}
		isNear[p.Node] = true
		if p.Peer != nil {
			isNear[p.Peer.Node] = true
		}
	}
	var unsure []*topology.Port
	for n := range isNear {
		unsure = append(unsure, slices.DeleteFunc(n.AllPorts()[1:], isLabelSure)...)
	}
	f.ReadPanelLabels(ctx, c, unsure, progress)
	return slices.ContainsFunc(unsure, isLabelSure)
}

func isLabelSure(p *topology.Port) bool { return p.IsLabelSure }

// copyRecordedLabels gives ports the sure labels that a replayed snapshot has, which costs no request.
func copyRecordedLabels(c *umad.Client, ports []*topology.Port) {
	replay, ok := c.Transport().(topology.Recording)
	if !ok {
		return
	}
	for _, p := range ports {
		if saved := replay.RecordedPort(p.Node.GUID, p.Number); saved != nil && saved.IsLabelSure {
			p.SetLabel(saved.Label)
		}
	}
}

// ReadLabels guesses the labels of some ports of a switch from HierarchyInfo, if its PortInfo offers that. A failure
// only leaves labels out.
func ReadLabels(ctx context.Context, c *umad.Client, d query.Dest, info *model.PortInfo, ports ...*topology.Port) {
	_ = readLabelsOf(ctx, c, d, info, ports)
	copyRecordedLabels(c, ports)
}

// readLabelsOf asks for one port first, and for no more if the switch ignores that or lacks the attribute.
func readLabelsOf(
	ctx context.Context, c *umad.Client, d query.Dest, info *model.PortInfo, ports []*topology.Port,
) error {
	ports = slices.DeleteFunc(slices.Clone(ports), func(p *topology.Port) bool {
		return p.Node.Type != topology.Switch || p.Number == 0 || p.Number == model.AllPorts
	})
	if len(ports) == 0 || !info.HasHierarchy() {
		return nil
	}
	attr := model.SMPKey(model.HierarchyInfoID, 0, 0).Attribute()
	read := func(p *topology.Port) error {
		view, err := query.Get(ctx, c, d, attr, uint32(p.Number))
		if err == nil {
			p.GuessLabel(model.LabelIn(view.Bytes()))
		}
		return err
	}
	err := read(ports[0])
	// A recording may have other ports' labels.
	if err != nil && query.StatusOf(err) != decode.StatusInvalidField && !errors.Is(err, query.ErrNotRecorded) {
		return err
	}
	_ = parallel.Ask(ctx, len(ports)-1, parallel.SMPsPerNode, func(i int) error { return read(ports[i+1]) })
	return nil
}

func (f *Result) readLabels(ctx context.Context, c *umad.Client, progress Progress) {
	ends := slices.DeleteFunc(slices.Collect(f.EndPorts()), func(end *topology.Port) bool {
		return end.Number != 0 || f.nodes[end.Node].failure != nil || !f.Info(end).HasHierarchy()
	})
	askByModel(ctx, c, progress, "reading labels", ends, func(end *topology.Port) error {
		return readLabelsOf(ctx, c, f.Route(end), f.Info(end), end.Node.AllPorts())
	})
	for _, n := range f.Switches() {
		copyRecordedLabels(c, n.AllPorts())
	}
}
