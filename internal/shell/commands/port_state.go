package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

func portStateCommands() []*shell.Command {
	command := func(action change.Action, summary string) *shell.Command {
		verb := string(action)
		return &shell.Command{
			Name: "port " + verb, Group: shell.Queries, Summary: summary,
			Help: `It needs --allow-write, or your yes at a terminal. An adapter's PORT may be left
out. It warns if the link is the one by which the local port reaches the node,
since the change could then not be undone from here.`,
			Examples: []string{"port " + verb + " switch 4 --allow-write"},
			Args: []shell.Arg{
				{Name: "TARGET", Kind: shell.Target}, {Name: "PORT", Kind: shell.Number, Optional: true},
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

// askedPort returns the port that the user gave, or -1.
func askedPort(c *shell.Call) (int, error) {
	given := c.Args[1:]
	for _, term := range c.Terms {
		if !strings.EqualFold(term.Name, "port") || term.Op != '=' {
			return 0, shell.Usagef("%s takes no %s=; `smp set PortInfo` changes other fields",
				c.Command.Name, term.Name)
		}
		given = append(slices.Clip(given), term.Value)
	}
	if len(given) == 0 {
		return -1, nil
	}
	number, err := text.ParseUint(given[0])
	if err != nil || number == 0 || number > 254 || len(given) > 1 {
		return 0, shell.Usagef("%s takes one port, from 1 to 254, not %s", c.Command.Name, strings.Join(given, " and "))
	}
	return int(number), nil
}

// findPort finds the port that the arguments name.
func findPort(ctx context.Context, c *shell.Call, action change.Action) (*shell.Fabric, *change.PortChange, error) {
	number, err := askedPort(c)
	if err != nil {
		return nil, nil, err
	}
	open, dest, err := c.Reach(ctx, c.Arg(0))
	if err != nil {
		return nil, nil, err
	}
	node, err := query.GetNode(ctx, open.Client, dest)
	if err != nil {
		return nil, nil, err
	}
	dest.Node = node.GUID
	name := render.Printable(Describe(ctx, c, open, dest))
	switch {
	case number < 0 && node.IsSwitch:
		return nil, nil, shell.Usagef("%s is a switch, so say which port: %s %s PORT", name, c.Command.Name, c.Arg(0))
	case number < 0:
		number = int(node.Entry)
	case number > int(node.Ports):
		return nil, nil, shell.Usagef("%s has no port %d: its last is %d", name, number, node.Ports)
	}
	return open, &change.PortChange{
		Agent: agentAt(c, open, dest), Action: action, Node: node,
		Port: uint8(number), Name: fmt.Sprintf("port %d of %s", number, name),
	}, nil
}

func runPortState(ctx context.Context, c *shell.Call, action change.Action) error {
	ctx = query.ForWrite(ctx)
	open, port, err := findPort(ctx, c, action)
	if err != nil {
		return err
	}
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
			} else {
				p.Linef("%s is already %s (%s), so nothing was sent", c.Name, c.Action.Done(), before)
			}
		},
	}
}
