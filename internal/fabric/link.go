package fabric

import (
	"cmp"

	"madsh/internal/model"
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
	return ShortfallOf(p.Link, f.Info(p), f.Info(p.Peer), p.WidthByDesign())
}

// ShortfallOf compares a link with what the ports at its ends support, up to any width that it is meant to have.
func ShortfallOf(link topology.Link, a, b *model.PortInfo, byDesign topology.Width) Shortfall {
	if link.Width == 0 || link.Speed == 0 {
		return Shortfall{}
	}
	atLeast := func(l topology.Link) topology.Link {
		l = l.AtMost(byDesign)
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
	other := f.Info(p.Peer).State()
	return min(cmp.Or(state, other), cmp.Or(other, state))
}

// Link returns the width and speed at a port, even if its peer did not answer.
func (f *Result) Link(p *topology.Port) topology.Link {
	if p.Peer == nil {
		return f.Info(p).Link()
	}
	return p.Link
}

// NormalName returns the name of a narrow rate at which a cable is meant to run, such as HDR100, or "".
func (f *Result) NormalName(p *topology.Port) string {
	if p.Peer == nil || p.NarrowName() == "" || f.IsSlow(p) {
		return ""
	}
	return p.NarrowName()
}

// CountNormalNames counts the cables that have each [Result.NormalName].
func (f *Result) CountNormalNames() map[string]int {
	counts := map[string]int{}
	for p := range f.Cables() {
		if name := f.NormalName(p); name != "" {
			counts[name]++
		}
	}
	return counts
}

// IsSlow reports whether a link runs below what both of its ends support.
func (f *Result) IsSlow(p *topology.Port) bool { return f.Shortfall(p) != Shortfall{} }
