package commands

import (
	"context"
	"slices"
	"strings"

	"madsh/internal/fabric/change"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/render"
	"madsh/internal/shell"
)

func portStateCommands() []*shell.Command {
	command := func(action change.Action, summary string) *shell.Command {
		verb := string(action)
		return &shell.Command{
			Name: "port " + verb, Group: shell.Queries, Summary: summary,
			Help: `It needs --allow-write, or your yes at a terminal. PORTS is 3, 1,3-5 or all, and
may be left out for an adapter. It warns if the link is the one by which the local
port reaches the node, since the change could then not be undone from here.

With many ports it lists them all and asks once. It takes links down farthest
first, so that no change cuts the way to a later one.`,
			Examples: []string{"port " + verb + " switch 4 --allow-write"},
			Args: []shell.Arg{
				{Name: "TARGETS", Kind: shell.Target}, {Name: "PORTS", Kind: shell.Word, Optional: true},
			},
			Terms: "[port=N]", Returns: shell.One,
			Run: func(ctx context.Context, c *shell.Call) error { return runPortState(ctx, c, action) },
		}
	}
	return []*shell.Command{
		command(change.Enable, "let a disabled port form a link again"),
		command(change.Disable, "take a port's link down, and keep it down"),
		command(change.Reset, "take a port's link down, and let it train again"),
	}
}

// askedPorts returns the ports that the user gave, if any.
func askedPorts(c *shell.Call) (counters.Choice, error) {
	given := c.Args[1:]
	for _, term := range c.Terms {
		if !strings.EqualFold(term.Name, "port") || term.Op != '=' {
			return counters.Choice{}, shell.Usagef("%s takes no %s=; `smp set PortInfo` changes other fields",
				c.Command.Name, term.Name)
		}
		given = append(slices.Clip(given), term.Value)
	}
	if len(given) == 0 {
		return counters.Choice{}, nil
	}
	choice, err := counters.ParseChoice(given[0])
	if err != nil || len(given) > 1 || slices.Contains(choice.Numbers, 0) ||
		slices.Contains(choice.Numbers, counters.AllPorts) {
		return choice, shell.Usagef("%s takes ports from 1 to 254, as in 3, 1,3-5 or all, not %s",
			c.Command.Name, strings.Join(given, " and "))
	}
	return choice, nil
}

func runPortState(ctx context.Context, c *shell.Call, action change.Action) error {
	ctx = query.ForWrite(ctx)
	choice, err := askedPorts(c)
	if err != nil {
		return err
	}
	_, targets, err := c.Targets(ctx, c.Arg(0))
	if err != nil {
		return err
	}
	if targets.IsList || choice.All || len(choice.Numbers) > 1 {
		c.AsList()
		return changePorts(ctx, c, targets, choice, action)
	}
	if err := targets.List[0].CheckLocal(); err != nil {
		return err
	}
	ports, err := portsAt(ctx, c, targets.List[0].Dest, choice, action)
	if err != nil {
		return err
	}
	job := &portJob{PortChange: ports[0]}
	if err := job.prepare(ctx); err != nil {
		return err
	}
	if job.draft == nil {
		return c.Emit(job)
	}
	if ctx, err = permit(ctx, c, job.confirmation(ctx, c, ""), job.prepare); err != nil {
		return err
	}
	if err := job.send(ctx); err != nil {
		return err
	}
	return c.Emit(job)
}

func (j *portJob) Data() render.Object {
	return render.Object{
		render.Key("node_guid", render.Hex(j.Node.GUID)), render.Key("port", render.Int(j.Port)),
		render.Key("action", render.String(j.Action)), render.Key("changed", render.Bool(j.draft != nil)),
		render.Key("before", render.String(model.PhysicalState(j.was).String())),
		render.Key("after", render.String(model.PhysicalState(j.now).String())),
	}
}

func (j *portJob) Text(p *render.Printer) {
	before := model.PhysicalState(j.was)
	switch {
	case j.draft != nil && j.now == j.was: // a node may answer before it acts
		p.Linef("%s %s, which was %s", j.Action.Done(), j.Name, before)
	case j.draft != nil:
		p.Linef("%s %s, which was %s and is now %s", j.Action.Done(), j.Name, before, model.PhysicalState(j.now))
	case j.Action == change.Reset:
		p.Linef("%s has no link to reset (%s), so nothing was sent", j.Name, before)
	default:
		p.Linef("%s is already %s (%s), so nothing was sent", j.Name, j.Action.Done(), before)
	}
}
