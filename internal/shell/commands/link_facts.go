package commands

import (
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/umad"
)

// linkFacts describes a link for programs, with Null for what is not known.
func linkFacts(link topology.Link, info *model.PortInfo, state umad.PortState, short fabric.Shortfall) render.Object {
	hasRate := link.Width != 0 && link.Speed != 0
	return render.Object{
		render.Key("state", nullUnless(state != 0, render.String(state.String()))),
		render.Key("physical_state", nullUnless(info.Known(), render.String(info.Physical().String()))),
		render.Key("width", nullUnless(hasRate, render.String(link.Width.String()))),
		render.Key("speed", nullUnless(hasRate, render.String(link.Speed.String()))),
		render.Key("rate_gbps", nullUnless(hasRate, render.Float(link.NominalRate()))),
		render.Key("mtu", nullUnless(info.State() == umad.PortActive, render.Int(info.MTU()))),
		render.Key("could_be", nullUnless(short != fabric.Shortfall{}, render.String(short.Could.String()))),
	}
}
