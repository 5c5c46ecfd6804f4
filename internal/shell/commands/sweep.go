package commands

import (
	"context"
	"slices"
	"strconv"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// sweep opens the fabric and surveys it. Pass the result's Problems to [shell.Session.Incomplete].
func sweep(ctx context.Context, c *shell.Call, plan fabric.Plan) (*fabric.Result, error) {
	open, err := c.Open(ctx)
	if err != nil {
		return nil, err
	}
	return c.Survey(ctx, open, plan)
}

// portObject names a port for programs, with each key after a prefix.
func portObject(prefix string, p *topology.Port, n fabric.Namer) render.Object {
	known := p != nil
	if !known {
		p = &new(topology.Fabric).Add(topology.Switch, 0, "", 0).Ports[0] // only for its keys
	}
	key := func(name string, value render.Value) render.Member {
		return render.Key(prefix+name, render.NullUnless(known, value))
	}
	return render.Object{
		key("name", render.String(n.Node(p.Node))), key("type", render.String(p.Node.Type.String())),
		key("node_guid", render.Hex(p.Node.GUID)), key("port_guid", render.Hex(p.EndPort().GUID)),
		key("lid", render.Int(p.EndPort().LID)), key("port", render.Int(p.Number)),
		key("label", render.Optional(p.Label)),
	}
}

// portCells are a port's name, LID and number, for a row.
func portCells(p *topology.Port, n fabric.Namer) []render.Span {
	if p == nil {
		return make([]render.Span, 3)
	}
	return []render.Span{render.Plain(n.Node(p.Node)), lidCell(p.EndPort().LID), portCell(p)}
}

// portCell is a port's number, with its front-panel label if it has one.
func portCell(p *topology.Port) render.Span { return render.Plain(p.ShortName()).Right() }

func lidCell(lid decode.LID) render.Span {
	if lid == 0 {
		return render.Plain("-").Right()
	}
	return render.Plain(strconv.Itoa(int(lid))).Right()
}

// census sums a fabric up, as in "2 switches, 13 adapters and 20 links".
func census(f *topology.Fabric) string {
	text := render.Count(f.Count(topology.Switch), "switch") + ", " +
		render.Count(f.Count(topology.Adapter), "adapter")
	if routers := f.Count(topology.Router); routers > 0 {
		text += ", " + render.Count(routers, "router")
	}
	return text + " and " + render.Count(len(slices.Collect(f.Cables())), "link")
}

// censusFacts is [census] for programs, with each key after a prefix.
func censusFacts(prefix string, f *topology.Fabric) []render.Member {
	return []render.Member{
		render.Key(prefix+"switches", render.Int(f.Count(topology.Switch))),
		render.Key(prefix+"adapters", render.Int(f.Count(topology.Adapter))),
		render.Key(prefix+"routers", render.Int(f.Count(topology.Router))),
		render.Key(prefix+"links", render.Int(len(slices.Collect(f.Cables())))),
	}
}
