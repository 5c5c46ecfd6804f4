package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/route"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var (
	routesMulticastFlag = shell.SwitchFlag{Name: "multicast", Short: "M", Help: "only the multicast table"}
	routesPortFlag      = shell.NumberFlag{Name: "port", Value: "N", Help: "only the LIDs that may leave by this port"}
)

func routesCommand() *shell.Command {
	return &shell.Command{
		Name: "routes", Group: shell.Sweeps, Summary: "print a switch's forwarding tables, with names",
		Lists: true, Keys: entryKeys,
		Help: `Each line has a LID, its owner, the port by which the switch sends it, and the
node on that port. Multicast LIDs come last. LIDS is one LID or a range, such as
100-199. The tables are read by directed route, so no subnet manager is needed.
With adaptive routing, each LID also has its group and the group's ports.`,
		Examples: []string{"routes switch", "routes 2 22-25", "routes switch --port 4", "routes switch --multicast"},
		Args:     []shell.Arg{{Name: "SWITCHES", Kind: shell.Target}, {Name: "LIDS", Kind: shell.Word, Optional: true}},
		Flags:    shell.Flags(routesMulticastFlag, routesPortFlag),
		Run:      forEachTarget(runRoutes, nil, "switch"),
	}
}

func runRoutes(ctx context.Context, c *shell.Call) error {
	lids := route.LIDs{First: 1, Last: decode.PermissiveLID}
	if len(c.Args) > 1 {
		first, last, ok := text.ParseRange(c.Arg(1), uint64(decode.PermissiveLID))
		if !ok {
			return shell.Usagef("LIDS is a LID or a range, such as 24 or 100-199, not %q", c.Arg(1))
		}
		lids = route.LIDs{First: decode.LID(first), Last: decode.LID(last)}
	}
	if routesMulticastFlag.Get(c) {
		lids.First = max(lids.First, model.FirstMLID)
	}
	_, dest, err := c.Reach(ctx, c.Arg(0))
	if err != nil {
		return err
	}
	walker := walker(c)
	sw, err := walker.Locate(ctx, dest)
	if err != nil {
		return err
	}
	if sw.Node.Type != topology.Switch {
		return shell.Usagef("%s is not a switch, so it has no forwarding table: `trace` shows a route from it",
			c.Namer().End(sw))
	}
	entries, readErr := walker.Entries(ctx, sw.Node, lids)
	_, hasGaps := errors.AsType[route.UnrecordedError](readErr)
	if hasGaps && len(entries) == 0 {
		return fmt.Errorf("%s: %w", c.Namer().End(sw), readErr)
	}
	choices := walker.Choices(ctx, sw.Node, entries)
	choiceOf := map[decode.LID]route.Choice{}
	for i, choice := range choices {
		if choice.Group.Exists() || choice.Unfollowed != "" {
			choiceOf[entries[i].LID] = choice
		}
	}
	hasGroups := slices.ContainsFunc(choices, func(c route.Choice) bool { return c.Group.Exists() })
	if routesPortFlag.Given(c) {
		port := uint8(routesPortFlag.Get(c))
		entries = slices.DeleteFunc(entries, func(e route.Entry) bool {
			isUsed := slices.Contains(e.Ports, port) || choiceOf[e.LID].Group.Ports.Has(port)
			return routesPortFlag.Get(c) > 255 || !isUsed
		})
	}
	if !c.Options.NoNames {
		nameEntries(ctx, c, entries)
		walker.Neighbours(ctx, sw.Node, entries)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_ = c.Note(func(p *render.Printer) { // a failed write shows again below
		count := render.Count(len(entries), "entry")
		p.Gap()
		p.Line(render.Plainf("Forwarding of %s: %s", c.Namer().End(sw), count).As(render.Strong))
	})
	for i, entry := range entries {
		if i > 0 && entry.LID.IsMulticast() && entries[i-1].LID.IsUnicast() {
			_ = c.Note((*render.Printer).Gap)
		}
		if err := c.Emit(entryItem{entry, sw.Node, c.Namer(), choiceOf[entry.LID], hasGroups}); err != nil {
			return err
		}
	}
	_ = c.Note(func(p *render.Printer) { printGaps(p, gapsOf(sw.Node, choices), c.Namer()) })
	if hasGaps {
		c.Notice("%v", readErr)
	} else if readErr != nil {
		return errors.Join(fmt.Errorf("the tables of %s are incomplete", c.Namer().End(sw)), readErr)
	}
	if sw.LID == 0 {
		c.Notice("the switch has no LID: is a subnet manager running?")
	}
	return nil
}

// nameEntries asks the SA, and walks the fabric only for what it leaves unnamed,
// such as a port's further LIDs. A failure only leaves names out.
func nameEntries(ctx context.Context, c *shell.Call, entries []route.Entry) {
	var lids []decode.LID
	for _, entry := range entries {
		lids = append(lids, entry.LID)
	}
	c.Opened().LearnLIDs(ctx, lids)
	if slices.ContainsFunc(lids, func(lid decode.LID) bool { return lid.IsUnicast() && c.Names.LID(lid) == "" }) {
		_, _ = sweep(ctx, c, fabric.Plan{})
	}
}

type entryItem struct {
	route.Entry
	sw     *topology.Node
	namer  fabric.Namer
	choice route.Choice
	// hasGroups says that some entry of the switch has an adaptive routing group.
	hasGroups bool
}

// next names the nodes behind the entry's ports, with "" for one that is not known.
func (i entryItem) next() (names []string) {
	for _, number := range i.Ports {
		switch p := i.sw.Port(int(number)); {
		case number == 0:
			names = append(names, i.namer.Node(i.sw))
		case p == nil || p.Peer == nil:
			names = append(names, "")
		default:
			names = append(names, i.namer.Node(p.Peer.Node))
		}
	}
	return names
}

func (i entryItem) Data() render.Object {
	var port render.Value = render.Null{}
	if i.LID.IsUnicast() {
		port = render.Int(i.Ports[0])
	}
	return append(render.Object{
		render.Key("lid", render.Int(i.LID)), render.Key("name", render.Optional(i.namer.Names.LID(i.LID))),
		render.Key("multicast", render.Bool(i.LID.IsMulticast())),
		render.Key("port", port), render.Key("ports", render.Ints(i.Ports)),
		render.Key("next", render.ListOf(i.next(), render.Optional)),
	}, choiceObject(i.choice)...)
}

func (i entryItem) Text(p *render.Printer) {
	for n, next := range i.next() {
		port := render.Plain(exitShortName(i.sw, i.Ports[n])).Right()
		if i.LID.IsUnicast() {
			header := []string{"LID", "NODE", "PORT", "NEXT"}
			cells := []render.Span{lidCell(i.LID), render.Plain(i.namer.Names.LID(i.LID)), port, render.Plain(next)}
			if i.hasGroups {
				header = append(header, "GROUP", "PORTS")
				cells = append(cells, groupCells(i.choice)...)
			}
			p.Header(header...)
			p.Row(cells...)
		} else {
			p.Header("MLID", "PORT", "NEXT")
			p.Row(render.Plainf("%#04x", uint16(i.LID)), port, render.Plain(next))
		}
	}
}
