package check

import (
	"fmt"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// checkPlanes asks each adapter about the planes that discovery did not reach. Planes need not be cabled to each
// other, so only the adapter's own word shows that one is missing.
func (p *Pass) checkPlanes() {
	if !p.Wants("missing-plane") {
		return
	}
	var adapters []*planeSurvey
	withPlanes := map[adapterModel]bool{}
	for _, end := range p.WholeEndPorts() {
		if !end.Node.MayHavePlanes() || !p.Info(end).Known() {
			continue
		}
		if end.Planes() != nil {
			withPlanes[modelOf(end.Node)] = true
		}
		// A port with another GUID shows that the node's ports are not all planes of one.
		isApart := func(other topology.Port) bool { return other.GUID != 0 && other.GUID != end.GUID }
		isListed := adapters != nil && adapters[len(adapters)-1].Node == end.Node
		if !isListed && !slices.ContainsFunc(end.Node.Ports, isApart) {
			adapters = append(adapters, &planeSurvey{Port: end})
		}
	}
	parallel.Each(p.Context, len(adapters), parallel.Workers(p.Client), func(i int) { p.askPlanes(adapters[i]) })
	if len(withPlanes) > 0 {
		p.NotChecked("the multicast of ports with planes", "each plane may have a tree of its own")
	}
	for _, a := range adapters {
		switch {
		case a.isUnread:
			p.NotChecked("the planes of some adapters", "the state of some of their ports is not known")
		case a.down == nil:
		case a.hasPlanes || withPlanes[modelOf(a.Node)]:
			p.reportPlanes(a)
		default:
			p.NotChecked("the planes of some adapters", "their ports that are down may be planes, or spare ports")
		}
		if a.isOutOfReach {
			p.NotChecked("the links and routes of some planes", "no cable leads to them from the local port's plane")
		}
	}
}

type adapterModel struct {
	device uint16
	ports  uint8
}

func modelOf(n *topology.Node) adapterModel { return adapterModel{n.DeviceID, n.NumPorts()} }

// planeSurvey is what an adapter says of its other ports, when it is asked by one.
type planeSurvey struct {
	*topology.Port
	down  []*topology.Port
	infos map[*topology.Port]*model.PortInfo
	// hasPlanes says that another port has the same LID.
	hasPlanes, isOutOfReach, isUnread bool
}

func (p *Pass) askPlanes(a *planeSurvey) {
	a.infos = map[*topology.Port]*model.PortInfo{}
	for number := range a.Node.NumPorts() {
		other := &a.Node.Ports[number+1]
		if a.IsSamePort(other) || other.Peer != nil {
			a.hasPlanes = a.hasPlanes || other != a.Port && a.IsSamePort(other)
			continue
		}
		info, err := fabric.ReadOtherPort(p.Context, p.Client, p.Route(a.Port), other.Number)
		if err != nil {
			a.isUnread = true
			return
		}
		isPlane := fabric.SharesLID(p.Info(a.Port), info)
		a.hasPlanes = a.hasPlanes || isPlane
		a.isOutOfReach = a.isOutOfReach || isPlane && info.IsUp()
		if !info.IsUp() {
			a.down = append(a.down, other)
			a.infos[other] = info
		}
	}
}

func (p *Pass) reportPlanes(a *planeSurvey) {
	all := int(a.Node.NumPorts())
	p.Report(fabric.Finding{
		Severity: fabric.Warning, Kind: "missing-plane", Port: a.down[0], Weight: float64(len(a.down)),
		Summary: fmt.Sprintf("%s runs on %d of its %d planes", p.End(a.Port), all-len(a.down), all),
		Evidence: "the adapter has no link on " + fabric.List(a.down, func(plane *topology.Port) string {
			return fmt.Sprintf("plane %d (%s)", plane.Number, a.infos[plane].Physical())
		}),
		Command: fmt.Sprintf("smp get PortInfo %s port=%d", p.target(a.Port), a.down[0].Number),
	})
}
