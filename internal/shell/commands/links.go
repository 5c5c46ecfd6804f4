package commands

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

var (
	linksDownFlag = shell.SwitchFlag{
		Name: "down", Short: "d",
		Help: "also list the switch ports that have no link",
	}
	linksSlowFlag = shell.SwitchFlag{
		Name: "slow",
		Help: "of the cables, list only those below what both ends support",
	}
)

func linksCommand() *shell.Command {
	return &shell.Command{
		Name: "links", Group: shell.Sweeps, Summary: "list every cable, with its width, speed and state",
		Lists: true, Keys: linkKeys, HasOnlyKeys: true, Choices: portChoices,
		Help: `Each cable is listed once, from its switch's end, or with TARGETS, only those
nodes'. A link below what both of its ends support says what it could be. It
goes by directed route, so it needs no subnet manager.`,
		Examples: []string{"links", "links --down", "links --slow", "links host-b"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags:    shell.Flags(linksDownFlag, linksSlowFlag),
		Run:      runLinks,
	}
}

func runLinks(ctx context.Context, c *shell.Call) error {
	found, only, err := sweepTargets(ctx, c, fabric.Plan{}, nil)
	if err != nil {
		return err
	}
	ports := found.CableEnds(only.Has)
	if linksSlowFlag.Get(c) {
		ports = slices.DeleteFunc(ports, func(p *topology.Port) bool { return !found.IsSlow(p) })
	}
	if linksDownFlag.Get(c) {
		ports = append(ports, found.UncabledPorts(only.Has)...)
	}
	slices.SortStableFunc(ports, c.Namer().Compare)
	item := func(p *topology.Port) render.Item { return linkItem{found, p, c.Namer()} }
	if err := emitEach(c, ports, item); err != nil {
		return err
	}
	err = c.Emit(linksSummary(found))
	// The rows of one node show their own scope.
	if only.Selection != nil && (len(only.Nodes) > 1 || only.Missing != nil) {
		err = errors.Join(err, only.finish(c, "though the totals are the whole fabric's"))
	}
	return errors.Join(err, only.incomplete(c, found.Problems))
}

func linksSummary(found *fabric.Result) render.Item {
	slow, inactive := found.CountFaultyCables()
	line := []render.Span{render.Plain("The fabric has " + census(found.Fabric))}
	if slow > 0 {
		line = append(line, render.Plain("; "),
			render.Plainf("%d below what both ends support", slow).As(render.Warning))
	}
	if inactive > 0 {
		line = append(line, render.Plain("; "), render.Plainf("%d not Active", inactive).As(render.Bad))
	}
	facts := append(censusFacts("", found.Fabric),
		render.Key("slow_links", render.Int(slow)), render.Key("inactive_links", render.Int(inactive)))
	return render.Note(func(p *render.Printer) {
		p.Gap()
		p.Line(append(line, render.Plain("."))...)
	}).With(facts...)
}

func normalWords(rate string) string { return "normal for " + rate }

// printNormalRates says that the links which are narrow by design were seen, and are no fault.
func printNormalRates(p *render.Printer, found *fabric.Result) {
	counts := found.CountNormalNames()
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, render.Count(counts[name], "link")+" at "+name)
	}
	if parts != nil {
		p.Line(render.Plainf("Narrow but normal: %s.", strings.Join(parts, ", ")).As(render.Faint))
	}
}

// linkObject describes the link at a port, with Null for what is not known.
func linkObject(f *fabric.Result, p *topology.Port) render.Object {
	return linkFacts(f.Link(p), f.Info(p), f.LinkState(p), f.Shortfall(p))
}

type linkItem struct {
	found *fabric.Result
	port  *topology.Port
	namer fabric.Namer
}

func (i linkItem) Data() render.Object {
	return slices.Concat(portObject("", i.port, i.namer), portObject("peer_", i.port.Peer, i.namer),
		linkObject(i.found, i.port))
}

func (i linkItem) Text(p *render.Printer) {
	info := i.found.Info(i.port)
	state := i.found.LinkState(i.port)
	link := render.Plain(i.found.Link(i.port).String())
	status := render.Plain(state.String())
	peer := portCells(i.port.Peer, i.namer)
	note := render.Span{}
	switch short := i.found.Shortfall(i.port); {
	case i.port.Peer == nil && !info.IsUp():
		link = render.Span{}
		note = render.Plain(info.Physical().String()).As(render.Faint)
	case i.port.Peer == nil:
		note = render.Plain("the other end does not answer").As(render.Bad)
	case short.BySetting:
		link = link.As(render.Warning)
		note = render.Plainf("could be %s, if enabled", short.Could).As(render.Warning)
	case short != fabric.Shortfall{}:
		link = link.As(render.Warning)
		note = render.Plainf("could be %s", short.Could).As(render.Warning)
	case i.found.NormalName(i.port) != "":
		note = render.Plain(normalWords(i.found.NormalName(i.port))).As(render.Faint)
	}
	if state == 0 {
		status = render.Plain("?")
	} else if state != umad.PortActive && info.IsUp() {
		status = status.As(render.Bad)
	}
	p.Header("NODE", "LID", "PORT", "LINK", "STATE", "PEER", "LID", "PORT", "")
	own := portCells(i.port, i.namer)
	p.Row(own[0], own[1], own[2], link, status, peer[0], peer[1], peer[2], note)
}

// linkFacts describes a link for programs, with Null for what is not known.
func linkFacts(link topology.Link, info *model.PortInfo, state umad.PortState, short fabric.Shortfall) render.Object {
	hasRate := link.Width != 0 && link.Speed != 0
	return render.Object{
		render.Key("state", render.NullUnless(state != 0, render.String(state.String()))),
		render.Key("physical_state", render.NullUnless(info.Known(), render.String(info.Physical().String()))),
		render.Key("width", render.NullUnless(hasRate, render.String(link.Width.String()))),
		render.Key("speed", render.NullUnless(hasRate, render.String(link.Speed.String()))),
		render.Key("rate_gbps", render.NullUnless(hasRate, render.Float(link.NominalRate()))),
		render.Key("mtu", render.NullUnless(info.State() == umad.PortActive, render.Int(info.MTU()))),
		render.Key("could_be", render.NullUnless(short != fabric.Shortfall{}, render.String(short.Could.String()))),
	}
}
