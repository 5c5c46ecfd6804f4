package commands

import (
	"cmp"
	"context"
	"strconv"

	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

func portsCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "ports", Group: shell.Queries, Summary: "list the local adapters and ports",
		Lists: true, Keys: localPortKeys, HasOnlyKeys: true, Choices: portChoices,
		Help:     "It reads sysfs, so it needs no privilege. A * marks the port that is open.",
		Examples: []string{"ports"}, Run: runPorts,
	}}
}

func runPorts(ctx context.Context, c *shell.Call) error {
	fabric := c.Opened()
	if fabric == nil {
		var err error
		if fabric, err = c.Locate(ctx, c.Options.Location); err != nil {
			return err
		}
	}
	ports, err := fabric.Ports()
	if err == nil && len(ports) == 0 {
		return umad.ErrNoAdapter
	}
	// Listing a simulator's ports opens it, so this is asked only now.
	var inUse string
	if open := c.Opened(); open != nil {
		inUse = open.Client.Port().Name()
	}
	item := func(port umad.Port) render.Item { return portItem{port, port.Name() == inUse} }
	return cmp.Or(emitEach(c, ports, item), err)
}

type portItem struct {
	umad.Port
	inUse bool
}

func (i portItem) link() string {
	switch {
	case i.Ethernet:
		return "Ethernet"
	case i.SMPOnly:
		return "InfiniBand, SMPs only"
	}
	return "InfiniBand"
}

func (i portItem) Data() render.Object {
	return render.Object{
		render.Key("adapter", render.String(i.Adapter)), render.Key("port", render.Int(i.Number)),
		render.Key("link", render.String(i.link())), render.Key("state", render.String(i.State.String())),
		render.Key("physical_state", render.String(i.PhysicalState)), render.Key("rate", render.String(i.Rate)),
		render.Key("lid", render.Int(i.LID)), render.Key("lmc", render.Int(i.LMC)),
		render.Key("sm_lid", render.Int(i.SMLID)),
		render.Key("node_guid", render.Hex(i.NodeGUID)), render.Key("port_guid", render.Hex(i.GID.GUID())),
		render.Key("gid", render.String(i.GID.String())), render.Key("in_use", render.Bool(i.inUse)),
	}
}

func (i portItem) Text(p *render.Printer) {
	name := i.Name()
	state := render.Plain(i.State.String()).As(render.Good)
	if i.inUse {
		name += " *"
	}
	if i.State != umad.PortActive {
		state = render.Plainf("%s (%s)", i.State, i.PhysicalState).As(render.Warning)
	}
	lid := strconv.Itoa(int(i.LID))
	sm := strconv.Itoa(int(i.SMLID))
	if i.LMC > 0 {
		lid += "-" + strconv.Itoa(int(i.LID)+1<<i.LMC-1)
	}
	if i.Ethernet {
		lid = "-"
		sm = "-"
	}
	p.Header("PORT", "STATE", "LID", "SM", "RATE", "PORT GUID", "LINK")
	p.Row(render.Plain(name), state, render.Plain(lid).Right(), render.Plain(sm).Right(), render.Plain(i.Rate),
		render.Plain(i.GID.GUID().String()), render.Plain(i.link()))
}
