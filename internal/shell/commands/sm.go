package commands

import (
	"context"
	"errors"
	"fmt"

	"madsh/internal/fabric"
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
	var failures []error
	masters := 0
	for _, m := range found.Managers {
		item := managerItem{m, found.Followers(m), found.Route(m.Port).Route.String(), c.Namer()}
		if err := c.Emit(item); err != nil {
			return err
		}
		if m.IsMaster() {
			masters++
		} else if m.IsSilent() {
			where := render.Printable(c.Namer().End(m.Port))
			failures = append(failures, fmt.Errorf("the subnet manager on %s: %w", where, m.Err))
		}
	}
	switch {
	case masters == 0 && found.MayMissMaster():
		c.Notice("the capture does not show which subnet manager is master")
	case len(found.Managers) == 0:
		failures = append(failures, errors.New("no port says that it runs a subnet manager: start one, such as opensm"))
	case masters == 0:
		failures = append(failures, errors.New("no subnet manager is master"))
	case masters > 1:
		c.Notice("%d subnet managers are master at once, which should last only as long as a handover: "+
			"do they have different SM_Keys?", masters)
	}
	return errors.Join(append(failures, c.Incomplete(found.Problems))...)
}

type managerItem struct {
	fabric.Manager
	followers int
	route     string
	namer     fabric.Namer
}

func (i managerItem) Data() render.Object {
	return append(portObject("", i.Port, i.namer),
		render.Key("state", nullUnless(!i.IsSilent() && !i.IsUnknown(), render.String(i.State()))),
		render.Key("priority", nullUnless(i.Err == nil, render.Int(i.Priority()))),
		render.Key("activity", nullUnless(i.Err == nil, render.Uint(i.Activity()))),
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
		render.Plain(render.Grouped(uint64(i.followers))).Right(),
		activity.Right(), render.Plain(i.Port.GUID.String()))...)
}
