package commands

import (
	"context"
	"errors"

	"madsh/internal/fabric"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
)

func smCommand() *shell.Command {
	return &shell.Command{
		Name: "sm", Group: shell.Sweeps, Summary: "list the subnet managers, the master first",
		Lists: true, Keys: managerKeys,
		Help: `It asks each port that says IsSM by directed route, so it also finds a second
master and a manager that has hung. FOLLOWERS counts the ports that take it for
their master. The exit status is 1 if there is no master, or one does not answer.`,
		Examples: []string{"sm"}, Run: runSM,
	}
}

func runSM(ctx context.Context, c *shell.Call) error {
	found, err := sweep(ctx, c, fabric.Plan{Managers: true})
	if err != nil {
		return err
	}
	err = emitEach(c, found.Managers, func(m fabric.Manager) render.Item {
		return managerItem{m, found.Followers(m), found.Route(m.Port).Route.String(), c.Namer()}
	})
	if err != nil {
		return err
	}
	remark, err := found.JudgeManagers(func(p *topology.Port) string { return render.Printable(c.Namer().End(p)) })
	if remark != "" {
		c.Notice("%s", remark)
	}
	return errors.Join(err, c.Incomplete(found.Problems))
}

type managerItem struct {
	fabric.Manager
	followers int
	route     string
	namer     fabric.Namer
}

func (i managerItem) Data() render.Object {
	return append(portObject("", i.Port, i.namer),
		render.Key("state", render.NullUnless(!i.IsSilent() && !i.IsUnknown(), render.String(i.State()))),
		render.Key("priority", render.NullUnless(i.Err == nil, render.Int(i.Priority()))),
		render.Key("activity", render.NullUnless(i.Err == nil, render.Uint(i.Activity()))),
		render.Key("followers", render.Int(i.followers)), render.Key("route", render.String(i.route)))
}

func (i managerItem) Text(p *render.Printer) {
	state := render.Plain(i.State())
	priority := render.Plainf("%d", i.Priority())
	activity := render.Plain(render.Grouped(i.Activity()))
	if i.IsMaster() {
		state = state.As(render.Good)
	} else if i.IsSilent() {
		state = state.As(render.Bad)
	}
	if i.Err != nil {
		priority = render.Plain("-")
		activity = render.Plain("-")
	}
	p.Header("NODE", "LID", "PORT", "STATE", "PRIORITY", "FOLLOWERS", "ACTIVITY", "PORT GUID")
	p.Row(append(portCells(i.Port, i.namer), state, priority.Right(),
		render.Plain(render.Grouped(i.followers)).Right(),
		activity.Right(), render.Plain(i.Port.GUID.String()))...)
}
