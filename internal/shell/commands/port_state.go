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
	choice, err := parsePorts(given)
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
	open, targets, err := c.Targets(ctx, c.Arg(0))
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
	port := ports[0]
	draft, was, err := port.Prepare(ctx)
	if err != nil {
		return err
	}
	if draft != nil {
		confirmation := string(action) + " " + port.Name + describeCables(ctx, c, open, port.Dest, port.Port)
		confirmation = warn(c, confirmation, port.Warning())
		if ctx, err = open.Client.Permit(ctx, warn(c, confirmation, draft.Remark)); err != nil {
			return err
		}
	}
	// The port may have changed while the user was deciding.
	if draft != nil && !c.Options.AllowWrite {
		if draft, was, err = port.Prepare(ctx); err != nil {
			return err
		}
	}
	now := was
	if draft != nil {
		if now, err = port.Send(ctx, draft); err != nil {
			return err
		}
	}
	return c.Emit(portStateResult(port, model.PhysicalState(was), model.PhysicalState(now), draft != nil))
}

func portStateResult(c *change.PortChange, before, after model.PhysicalState, sent bool) render.Item {
	return render.Result{
		Object: render.Object{
			render.Key("node_guid", render.Hex(c.Node.GUID)), render.Key("port", render.Int(c.Port)),
			render.Key("action", render.String(c.Action)), render.Key("changed", render.Bool(sent)),
			render.Key("before", render.String(before.String())), render.Key("after", render.String(after.String())),
		},
		Print: func(p *render.Printer) {
			if sent && before == after {
				// A node may answer before it acts.
				p.Linef("%s %s, which was %s", c.Action.Done(), c.Name, before)
			} else if sent {
				p.Linef("%s %s, which was %s and is now %s", c.Action.Done(), c.Name, before, after)
			} else if c.Action == change.Reset {
				p.Linef("%s has no link to reset (%s), so nothing was sent", c.Name, before)
			} else {
				p.Linef("%s is already %s (%s), so nothing was sent", c.Name, c.Action.Done(), before)
			}
		},
	}
}
