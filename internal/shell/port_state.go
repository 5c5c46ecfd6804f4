package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/umad"
)

func portStateCommands() []*Command {
	command := func(verb, summary string, to fabric.PhysicalState) *Command {
		return &Command{
			Name: "port " + verb, Group: Queries, Summary: summary,
			Help: `It needs --allow-write, or your yes at a terminal. An adapter's PORT may be left
out. It warns if the link is the one by which the local port reaches the node,
since the change could then not be undone from here.`,
			Examples: []string{"port " + verb + " switch 4 --allow-write"},
			Args:     []Arg{{Name: "TARGET", Kind: Target}, {Name: "PORT", Kind: Number, Optional: true}},
			Terms:    "[port=N]", Returns: One,
			Run: func(ctx context.Context, c *Call) error { return (&portChange{Call: c, verb: verb, to: to}).run(ctx) },
		}
	}
	return []*Command{
		command("enable", "let a disabled port form a link again", fabric.Polling),
		command("disable", "take a port's link down, and keep it down", fabric.Disabled),
		command("reset", "take a port's link down, and let it train again", fabric.Polling),
	}
}

// portChange is one enable, disable or reset.
type portChange struct {
	*Call
	verb string
	to   fabric.PhysicalState

	open   *Fabric
	client *umad.Client
	dest   query.Dest
	node   query.Node
	number uint8
	where  string
}

// askedPort returns the port that the user gave, or -1.
func (c *portChange) askedPort() (int, error) {
	given := c.Args[1:]
	for _, term := range c.Terms {
		if !strings.EqualFold(term.Name, "port") || term.Op != '=' {
			return 0, Usagef("%s takes no %s=; `smp set PortInfo` changes other fields", c.Command.Name, term.Name)
		}
		given = append(given[:len(given):len(given)], term.Value)
	}
	if len(given) == 0 {
		return -1, nil
	}
	number, err := parseNumber(given[0])
	if err != nil || number == 0 || number > 254 || len(given) > 1 {
		return 0, Usagef("%s takes one port, from 1 to 254, not %s", c.Command.Name, strings.Join(given, " and "))
	}
	return int(number), nil
}

func (c *portChange) locate(ctx context.Context) error {
	number, err := c.askedPort()
	if err != nil {
		return err
	}
	open, dest, err := c.Reach(ctx, c.Arg(0))
	if err != nil {
		return err
	}
	c.open = open
	c.client = open.Client
	c.dest = dest
	if c.node, err = query.GetNode(ctx, c.client, dest); err != nil {
		return err
	}
	c.dest.Node = c.node.GUID
	name := render.Printable(c.Describe(ctx, open, c.dest))
	switch {
	case number < 0 && c.node.IsSwitch:
		return Usagef("%s is a switch, so say which port: %s %s PORT", name, c.Command.Name, c.Arg(0))
	case number < 0:
		number = int(c.node.Entry)
	case number > int(c.node.Ports):
		return Usagef("%s has no port %d: its last is %d", name, number, c.node.Ports)
	}
	c.number = uint8(number)
	c.where = fmt.Sprintf("port %d of %s", number, name)
	return nil
}

// warning says what the change costs the local port, if anything.
func (c *portChange) warning() string {
	local := c.client.Port()
	switch isLocal := c.node.GUID == local.NodeGUID; {
	case c.verb == "enable" || isLocal && c.node.IsSwitch:
		return ""
	case isLocal && int(c.number) == local.Number:
		return "this is the local port itself, so " + local.Name() + " loses the fabric"
	case c.number != c.node.Entry:
		return ""
	case c.verb == "reset":
		return "this link is on the route from " + local.Name() + " to the node, which is cut until the link has trained"
	case c.node.IsSwitch:
		return "this link is on the route from " + local.Name() + " to the switch; if there is no other, the port cannot be enabled from here"
	}
	return "this link is the route from " + local.Name() + " to the adapter, so the port may have to be enabled on its own host"
}

func (c *portChange) run(ctx context.Context) error {
	ctx = query.ForWrite(ctx)
	if err := c.locate(ctx); err != nil {
		return err
	}
	draft, was, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	warning := c.warning()
	if draft != nil {
		confirmation := c.verb + " " + c.where + c.describeCables(ctx, c.open, c.dest, c.number)
		if ctx, err = c.client.Permit(ctx, c.warn(c.warn(confirmation, warning), draft.Remark)); err != nil {
			return err
		}
	}
	// The port may have changed while the question was open.
	if draft != nil && !c.Options.AllowWrite {
		if draft, was, err = c.prepare(ctx); err != nil {
			return err
		}
	}
	if draft == nil {
		return c.Emit(c.result(was, was, false))
	}
	after, err := query.Send(ctx, c.client, portInfoAttribute(), c.dest.Request(draft.Set))
	if errors.Is(err, umad.ErrTimeout) && warning != "" {
		return fmt.Errorf("no answer came, as is usual when the link that carried the change goes down: "+
			"%s was probably %s, which `links --down` will show", c.where, c.done())
	} else if err != nil {
		return err
	}
	return c.Emit(c.result(was, fabric.PhysicalState(physicalState(after).Wire()), true))
}

func portInfoAttribute() *decode.Attribute { return decode.MustAttribute(decode.ClassSMP, "PortInfo") }

func physicalState(portInfo decode.View) decode.Value {
	return portInfo.Get(portInfo.Layout().MustField("PortPhysicalState"))
}

// prepare reads the port's state, and makes the Set, which is nil if the port is as it should be.
func (c *portChange) prepare(ctx context.Context) (*change.Draft, fabric.PhysicalState, error) {
	attr := portInfoAttribute()
	drafts, err := c.agentAt(c.open, c.dest).Read(ctx, attr, attr.NewMAD(decode.MethodGet, uint32(c.number)))
	if err != nil {
		return nil, 0, fmt.Errorf("nothing was written, because the port could not be read first: %w", err)
	}
	draft := drafts[0]
	was := fabric.PhysicalState(physicalState(attr.View(draft.Before)).Wire())
	switch off := was == fabric.Disabled || was == fabric.Asleep; {
	case c.verb == "reset" && off:
		return nil, was, Usagef("%s is in state %s, so it has no link to reset: `port enable` turns it on", c.where, was)
	// Sending Polling to a port that has a link would take the link down.
	case c.verb == "enable" && !off, c.verb == "disable" && was == fabric.Disabled:
		return nil, was, nil
	}
	state := physicalState(draft.View())
	state.SetUint(uint64(c.to))
	return draft, was, asRefusal(draft.Complete(state))
}

func (c *portChange) done() string {
	if c.verb == "reset" {
		return c.verb
	}
	return c.verb + "d"
}

func (c *portChange) result(before, after fabric.PhysicalState, sent bool) render.Item {
	return render.Result{
		Object: render.Object{
			render.Key("node_guid", render.Hex(c.node.GUID)), render.Key("port", render.Int(c.number)), render.Key("action", render.String(c.verb)),
			render.Key("changed", render.Bool(sent)), render.Key("before", render.String(before.String())), render.Key("after", render.String(after.String())),
		},
		Print: func(p *render.Printer) {
			if sent && before == after {
				// A node may answer before it acts.
				p.Linef("%s %s, which was %s", c.done(), c.where, before)
			} else if sent {
				p.Linef("%s %s, which was %s and is now %s", c.done(), c.where, before, after)
			} else {
				p.Linef("%s is already %s (%s), so nothing was sent", c.where, c.done(), before)
			}
		},
	}
}
