package check

import (
	"fmt"

	"madsh/internal/fabric"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

var links = Check{
	Name: "links",
	Kinds: []Kind{
		{"not-active", "critical",
			"a link is stuck in Init or Armed. With no master, all such links are one finding"},
		{"missing-plane", "warning", "an XDR adapter has no link on some of its [planes](nvidia.md#planes)"},
		{"mtu-mismatch", "warning", "a link's ends differ in NeighborMTU"},
		{"vl-mismatch", "warning", "a link's ends differ in OperationalVLs"},
		{"slow-link", "warning",
			"a link runs below what both ends support; the evidence says whether a setting limits it"},
		{"small-mtu", "minor", "a link's MTU is below that of most links"},
	},
	Lacks: (*Pass).lacksLinks,
	Run:   (*Pass).checkLinks,
}

func (p *Pass) cable(port *topology.Port) string { return p.Port(port) + " to " + p.Port(port.Peer) }

func (p *Pass) checkLinks() {
	managed := p.isManaged()
	var waiting []*topology.Port
	usualMTU := p.usualMTU()
	for port := range p.Cables() {
		a := p.Info(port)
		b := p.Info(port.Peer)
		if !a.Known() || !b.Known() {
			continue
		}
		p.checkRate(port)
		switch active := a.State() == umad.PortActive && b.State() == umad.PortActive; {
		case active:
			p.checkSettings(port, usualMTU)
		case managed:
			p.Report(fabric.Finding{
				Severity: fabric.Critical, Kind: "not-active", Port: port, Command: p.showPort(port),
				Summary: fmt.Sprintf("the link from %s is stuck in %s", p.cable(port), min(a.State(), b.State())),
				Evidence: fmt.Sprintf("its ends are in states %s and %s, so it carries no traffic; "+
					"the master's log should say why", a.State(), b.State()),
			})
		default:
			waiting = append(waiting, port)
		}
	}
	p.checkPlanes()
	// With no master, they all have the one cause.
	if len(waiting) > 0 {
		p.Report(fabric.Finding{
			Severity: fabric.Critical, Kind: "not-active", Port: waiting[0], Command: "links",
			Summary:  fmt.Sprintf("links stuck in Init, waiting for a subnet manager: %d", len(waiting)),
			Evidence: "they are at " + fabric.List(waiting, p.Port),
		})
	}
}

func (p *Pass) checkRate(port *topology.Port) {
	short := p.Shortfall(port)
	if short == (fabric.Shortfall{}) {
		return
	}
	f := fabric.Finding{
		Severity: fabric.Warning, Kind: "slow-link", Port: port, Command: p.showPort(port),
		Weight:  short.Could.DataRate() / port.DataRate(),
		Summary: fmt.Sprintf("the link from %s runs at %s", p.cable(port), port.Link),
	}
	f.Evidence = fmt.Sprintf("both ends support %s, which is %g Gb/s against %g: ",
		short.Could, short.Could.NominalRate(), port.NominalRate())
	if !short.BySetting {
		f.Evidence += "suspect the cable"
		if name := port.NarrowName(); name != "" && short.Could.Width > port.Width {
			f.Evidence += fmt.Sprintf(", unless it is meant to be %s: nothing on its switch suggests that", name)
		}
	} else {
		holder := port
		if own := p.Info(port).Enabled().Best(); own.Width >= short.Could.Width && own.Speed >= short.Could.Speed {
			holder = port.Peer
		}
		f.Evidence += fmt.Sprintf("%s is set to at most %s", p.Port(holder), p.Info(holder).Enabled().Best())
		f.Command = p.showPort(holder)
	}
	p.Report(f)
}

// usualMTU is the MTU of most Active links.
func (p *Pass) usualMTU() (usual int) {
	counts := map[int]int{}
	for port := range p.Cables() {
		if info := p.Info(port); info.State() == umad.PortActive {
			size := info.MTU()
			counts[size]++
			if counts[size] > counts[usual] || counts[size] == counts[usual] && size > usual {
				usual = size
			}
		}
	}
	return usual
}

func (p *Pass) checkSettings(port *topology.Port, usualMTU int) {
	a := p.Info(port)
	b := p.Info(port.Peer)
	lesser := func(isPeer bool) string {
		if isPeer {
			return p.showPort(port.Peer)
		}
		return p.showPort(port)
	}
	switch {
	case a.MTU() != b.MTU():
		p.Report(fabric.Finding{
			Severity: fabric.Warning, Kind: "mtu-mismatch", Port: port, Command: lesser(b.MTU() < a.MTU()),
			Summary: "the ends of the link from " + p.cable(port) + " have different MTUs",
			Evidence: fmt.Sprintf("NeighborMTU is %d bytes at the first and %d at the second, "+
				"so large packets are dropped one way", a.MTU(), b.MTU()),
		})
	case a.MTU() < usualMTU:
		p.Report(fabric.Finding{
			Severity: fabric.Minor, Kind: "small-mtu", Port: port, Command: lesser(b.MTUCap() < a.MTUCap()),
			Summary: fmt.Sprintf("the link from %s has an MTU of %d bytes", p.cable(port), a.MTU()),
			Evidence: fmt.Sprintf("most links have %d; its ends support %d and %d, and it limits every path through it",
				usualMTU, a.MTUCap(), b.MTUCap()),
		})
	}
	if lanes := smp.PortInfo().OperationalVLs; a.Field(lanes) != b.Field(lanes) {
		p.Report(fabric.Finding{
			Severity: fabric.Warning, Kind: "vl-mismatch", Port: port, Command: lesser(b.Field(lanes) < a.Field(lanes)),
			Summary: "the ends of the link from " + p.cable(port) + " have different virtual lanes",
			Evidence: fmt.Sprintf("OperationalVLs is %s at the first and %s at the second", a.View().Get(lanes),
				b.View().Get(lanes)),
		})
	}
}
