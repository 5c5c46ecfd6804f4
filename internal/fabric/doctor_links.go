package fabric

import (
	"fmt"

	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Shortfall says how a link falls short of what its two ends can do.
type Shortfall struct {
	// Could is what the link could run at, or zero if it runs at that.
	Could topology.Link
	// BySetting means that a port has the better width or speed turned off.
	// Otherwise the link failed to train to it.
	BySetting bool
}

// Shortfall compares a cable's link with what both of its ends support.
func (f *Result) Shortfall(p *topology.Port) Shortfall {
	if p.Peer == nil {
		return Shortfall{}
	}
	return ShortfallOf(p.Link, f.Info(p), f.Info(p.Peer))
}

// ShortfallOf compares a link with what the ports at its ends support.
func ShortfallOf(link topology.Link, a, b *model.PortInfo) Shortfall {
	if link.Width == 0 || link.Speed == 0 {
		return Shortfall{}
	}
	atLeast := func(l topology.Link) topology.Link {
		return topology.Link{Width: max(l.Width, link.Width), Speed: max(l.Speed, link.Speed)}
	}
	enabled := atLeast(a.Enabled().And(b.Enabled()).Best())
	supported := atLeast(a.Supported().And(b.Supported()).Best())
	switch {
	case enabled != link:
		return Shortfall{Could: enabled}
	case supported != link:
		return Shortfall{Could: supported, BySetting: true}
	}
	return Shortfall{}
}

// LinkState is the lesser state of a cable's ends, or zero if neither was read.
func (f *Result) LinkState(p *topology.Port) umad.PortState {
	state := f.Info(p).State()
	if p.Peer == nil {
		return state
	}
	if other := f.Info(p.Peer).State(); state == 0 || other != 0 && other < state {
		return other
	}
	return state
}

// Link returns the width and speed at a port, even if its peer did not answer.
func (f *Result) Link(p *topology.Port) topology.Link {
	if p.Peer == nil {
		return f.Info(p).Link()
	}
	return p.Link
}

// IsSlow reports whether a link runs below what both of its ends support.
func (f *Result) IsSlow(p *topology.Port) bool { return f.Shortfall(p) != Shortfall{} }

func (d *doctor) cable(p *topology.Port) string { return d.Port(p) + " to " + d.Port(p.Peer) }

func (d *doctor) checkLinks(managed bool) {
	var waiting []*topology.Port
	usualMTU := d.usualMTU()
	for p := range d.Cables() {
		a := d.Info(p)
		b := d.Info(p.Peer)
		if !a.Known() || !b.Known() {
			continue
		}
		d.checkRate(p)
		switch active := a.State() == umad.PortActive && b.State() == umad.PortActive; {
		case active:
			d.checkSettings(p, usualMTU)
		case managed:
			d.add(Finding{
				Severity: Critical, Kind: "not-active", Port: p, Command: d.showPort(p),
				Summary: fmt.Sprintf("the link from %s is stuck in %s", d.cable(p), min(a.State(), b.State())),
				Evidence: fmt.Sprintf("its ends are in states %s and %s, so it carries no traffic; "+
					"the master's log should say why", a.State(), b.State()),
			})
		default:
			waiting = append(waiting, p)
		}
	}
	// With no master, they all have the one cause.
	if len(waiting) > 0 {
		d.add(Finding{
			Severity: Critical, Kind: "not-active", Port: waiting[0], Command: "links",
			Summary:  fmt.Sprintf("links stuck in Init, waiting for a subnet manager: %d", len(waiting)),
			Evidence: "they are at " + List(waiting, d.Port),
		})
	}
}

func (d *doctor) checkRate(p *topology.Port) {
	short := d.Shortfall(p)
	if short == (Shortfall{}) {
		return
	}
	f := Finding{
		Severity: Warning, Kind: "slow-link", Port: p, Command: d.showPort(p),
		Weight:  short.Could.DataRate() / p.DataRate(),
		Summary: fmt.Sprintf("the link from %s runs at %s", d.cable(p), p.Link),
	}
	f.Evidence = fmt.Sprintf("both ends support %s, which is %g Gb/s against %g: ",
		short.Could, short.Could.NominalRate(), p.NominalRate())
	if !short.BySetting {
		f.Evidence += "suspect the cable"
	} else {
		holder := p
		if own := d.Info(p).Enabled().Best(); own.Width >= short.Could.Width && own.Speed >= short.Could.Speed {
			holder = p.Peer
		}
		f.Evidence += fmt.Sprintf("%s is set to at most %s", d.Port(holder), d.Info(holder).Enabled().Best())
		f.Command = d.showPort(holder)
	}
	d.add(f)
}

// usualMTU is the MTU of most Active links.
func (d *doctor) usualMTU() (usual int) {
	counts := map[int]int{}
	for p := range d.Cables() {
		if info := d.Info(p); info.State() == umad.PortActive {
			size := info.MTU()
			counts[size]++
			if counts[size] > counts[usual] || counts[size] == counts[usual] && size > usual {
				usual = size
			}
		}
	}
	return usual
}

func (d *doctor) checkSettings(p *topology.Port, usualMTU int) {
	a := d.Info(p)
	b := d.Info(p.Peer)
	lesser := func(isPeer bool) string {
		if isPeer {
			return d.showPort(p.Peer)
		}
		return d.showPort(p)
	}
	switch {
	case a.MTU() != b.MTU():
		d.add(Finding{
			Severity: Warning, Kind: "mtu-mismatch", Port: p, Command: lesser(b.MTU() < a.MTU()),
			Summary: "the ends of the link from " + d.cable(p) + " have different MTUs",
			Evidence: fmt.Sprintf("NeighborMTU is %d bytes at the first and %d at the second, "+
				"so large packets are dropped one way", a.MTU(), b.MTU()),
		})
	case a.MTU() < usualMTU:
		d.add(Finding{
			Severity: Minor, Kind: "small-mtu", Port: p, Command: lesser(b.MTUCap() < a.MTUCap()),
			Summary: fmt.Sprintf("the link from %s has an MTU of %d bytes", d.cable(p), a.MTU()),
			Evidence: fmt.Sprintf("most links have %d; its ends support %d and %d, and it limits every path through it",
				usualMTU, a.MTUCap(), b.MTUCap()),
		})
	}
	if lanes := smp.PortInfo().OperationalVLs; a.Field(lanes) != b.Field(lanes) {
		d.add(Finding{
			Severity: Warning, Kind: "vl-mismatch", Port: p, Command: lesser(b.Field(lanes) < a.Field(lanes)),
			Summary: "the ends of the link from " + d.cable(p) + " have different virtual lanes",
			Evidence: fmt.Sprintf("OperationalVLs is %s at the first and %s at the second", a.View().Get(lanes),
				b.View().Get(lanes)),
		})
	}
}
