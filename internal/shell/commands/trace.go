package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
)

var (
	traceAllLIDsFlag = shell.SwitchFlag{
		Name: "all-lids", Short: "a",
		Help: "trace to each of the LIDs that DST's LMC gives it",
	}
	traceMulticastFlag = shell.TextFlag{
		Name: "multicast", Short: "m", Value: "GROUP",
		Help: "the branch to DST of the tree of a multicast LID or MGID",
	}
)

func traceCommand() *shell.Command {
	return &shell.Command{
		Name: "trace", Group: shell.Problems, Summary: "follow a route hop by hop, and mark its slowest link",
		Lists: true, Keys: hopKeys, HasOnlyKeys: true,
		Help: `It reads each switch's forwarding table by directed route, so it needs no subnet
manager and goes as far as the route does. A loop, a missing entry or a dead hop
is named, and the exit status is then 1.

DST may be any of a port's LIDs. If it is a multicast LID (0xc000 and up) or an
MGID, the whole tree is followed from SRC. If SRC is self and DST is a directed
route, that route is followed to the port at which it ends.

Each hop shows the VL of the SL that the SA gives the path or the group, or of
SL 0 if it gives none. A hop that drops the SL is a fault.

With adaptive routing, OR has the other ports that a hop may take. Each is
followed to its end, and one that is dead or loops is a fault.

SRC and DST may each be many targets, and every pair is traced.`,
		Examples: []string{
			"trace 22 24", "trace host-b host-a/2", "trace host-b 0xc000", "trace host-b sm-host --multicast 0xc000",
			"trace 22 24 --sl 1",
		},
		Args:  []shell.Arg{{Name: "SRC", Kind: shell.Target}, {Name: "DST", Kind: shell.Target}},
		Flags: shell.Flags(traceAllLIDsFlag, traceMulticastFlag, followSLFlag),
		Run:   forEachTarget(runTrace, nil, "src", "dst"),
	}
}

func walker(c *shell.Call) *route.Walker {
	open := c.Opened()
	discover := func(ctx context.Context) (*fabric.Result, error) {
		return c.Survey(ctx, open, fabric.Plan{})
	}
	return &route.Walker{Client: open.Client, Namer: c.Namer(), Discover: discover}
}

// traceRun is one run of trace.
type traceRun struct {
	*shell.Call
	walker *route.Walker
	start  *topology.Port
}

func runTrace(ctx context.Context, c *shell.Call) error {
	if err := checkFollowedSL(c); err != nil {
		return err
	}
	open, from, err := c.Reach(ctx, c.Arg(0))
	if err != nil {
		return err
	}
	tree, err := query.MulticastLID(ctx, open.Client, c.Arg(1))
	if err != nil {
		return err
	}
	group, err := query.MulticastLID(ctx, open.Client, traceMulticastFlag.Get(c))
	var to query.Dest
	switch {
	case err != nil:
	case traceMulticastFlag.Given(c) && (group == 0 || tree != 0):
		err = shell.Usagef("--multicast takes a multicast LID (0xc000 and up) or an MGID, and DST is then a port")
	case traceAllLIDsFlag.Get(c) && group|tree != 0:
		err = shell.Usagef("--all-lids does not apply to a multicast group")
	case tree == 0:
		to, err = routeEnd(ctx, c, c.Arg(1))
	}
	if err != nil {
		return err
	}
	t := traceRun{Call: c, walker: walker(c)}
	if t.start, err = t.walker.Locate(ctx, from); err != nil {
		return fmt.Errorf("the source cannot be reached: %w", err)
	}
	switch {
	case tree != 0:
		return t.tree(ctx, tree)
	case group != 0:
		return t.branch(ctx, group, to)
	case isBareRoute(to) && from.LID == 0 && len(from.Route) == 0 && !traceAllLIDsFlag.Get(c):
		return t.directed(ctx, to.Route)
	}
	return t.unicast(ctx, to)
}

// isBareRoute reports whether a destination was given as a directed route, and not found by one.
func isBareRoute(d query.Dest) bool { return d.LID == 0 && d.Node == 0 && len(d.Route) > 0 }

func (t traceRun) directed(ctx context.Context, path decode.Route) error {
	trace, err := t.walker.Directed(ctx, path)
	if err != nil {
		return err
	}
	if err := t.show(ctx, "Directed route "+path.String()+" from "+t.Namer().End(trace.Start), trace); err != nil {
		return err
	}
	if trace.End == nil {
		return trace.Diagnose()
	}
	return t.Note(func(p *render.Printer) {
		p.Linef("The route ends at %s, which is %s.", t.Namer().Port(trace.End), t.walker.Info(trace.End).State())
	})
}

func (t traceRun) unicast(ctx context.Context, to query.Dest) error {
	count := 1
	if to.LID == 0 || traceAllLIDsFlag.Get(t.Call) {
		end, err := t.walker.Locate(ctx, to)
		if err != nil && isBareRoute(to) {
			return errors.Join(errors.New("the destination cannot be reached"), t.directed(ctx, to.Route))
		}
		if err != nil {
			return fmt.Errorf("the destination cannot be reached: %w", err)
		}
		if end.LID == 0 {
			return t.cabling(ctx, end)
		}
		to.LID = end.LID
		to.Node = end.Node.GUID
		if traceAllLIDsFlag.Get(t.Call) {
			count <<= end.LMC
		}
	}
	var faults []error
	for range count {
		trace := t.walker.Unicast(ctx, t.start, to)
		t.walker.FollowGroups(ctx, trace)
		title := "Route from " + t.Namer().End(t.start) + " to " + endName(ctx, t.Call, trace.End, to)
		if err := t.show(ctx, title, trace); err != nil {
			return err
		}
		if end := trace.End; end != nil && end.LMC > 0 && !traceAllLIDsFlag.Get(t.Call) {
			_ = t.Note(func(p *render.Printer) {
				p.Linef("%s has LIDs %d to %d, each with its own route: --all-lids traces them all.",
					t.Namer().Node(end.Node), end.LID, int(end.LID)+1<<end.LMC-1)
			})
		}
		faults = append(faults, trace.Diagnose())
		to.LID++
	}
	return errors.Join(faults...)
}

// endName names an end of a route with the LID that was used, which need not be
// its first. The port is nil if it was not reached.
func endName(ctx context.Context, c *shell.Call, end *topology.Port, d query.Dest) string {
	name := c.Names.GUID(d.Node)
	if end != nil {
		name = c.Namer().Node(end.Node)
	} else if name == "" && !c.Options.NoNames {
		c.Opened().LearnLIDs(ctx, []decode.LID{d.LID})
		name = c.Names.LID(d.LID)
	}
	if name == "" {
		return route.Words(d.LID)
	}
	return name + " (" + route.Words(d.LID) + ")"
}

func (t traceRun) cabling(ctx context.Context, end *topology.Port) error {
	trace, err := t.walker.Cabling(ctx, t.start, end)
	if err == nil {
		err = t.show(ctx, "Shortest cabling from "+t.Namer().End(t.start)+" to "+t.Namer().End(end), trace)
	}
	return errors.Join(fmt.Errorf("%s has no LID, so no route leads to it: is a subnet manager running?",
		t.Namer().Port(end)), err)
}

func (t traceRun) tree(ctx context.Context, lid decode.LID) error {
	trace := t.walker.Multicast(ctx, t.start, lid)
	title := "Tree of " + route.Words(lid) + " from " + t.Namer().End(t.start)
	return cmp.Or(t.show(ctx, title, trace), trace.Diagnose())
}

func (t traceRun) branch(ctx context.Context, lid decode.LID, to query.Dest) error {
	end, err := t.walker.Locate(ctx, to)
	if err != nil {
		return fmt.Errorf("the destination cannot be reached: %w", err)
	}
	tree := t.walker.Multicast(ctx, t.start, lid)
	trace := tree.Branch(end)
	if trace == nil {
		return errors.Join(ctx.Err(), fmt.Errorf(
			"the tree of %s does not lead from %s to %s: `trace %s %#x` shows where it leads",
			route.Words(lid), t.Namer().End(t.start), t.Namer().End(end), t.Arg(0), uint16(lid)), tree.Err())
	}
	title := "Route of " + route.Words(lid) + " from " + t.Namer().End(t.start) + " to " + t.Namer().End(end)
	return cmp.Or(t.show(ctx, title, trace), trace.Diagnose())
}

func (t traceRun) show(ctx context.Context, title string, trace *route.Trace) error {
	isSLAssumed := false
	if trace.LID != 0 { // a directed route has no SL
		isSLAssumed = followSL(ctx, t.Call, t.walker, trace, func() (uint8, bool) { return t.walker.SLOf(ctx, trace) })
	}
	if err := errors.Join(ctx.Err(), t.walker.Client.Err()); err != nil {
		return err
	}
	_ = t.Note(func(p *render.Printer) { // a failed write shows again below
		p.Gap()
		p.Line(render.Plain(title).As(render.Strong))
	})
	if err := emitAll(t.Call, hopItems(trace, t.walker)); err != nil {
		return err
	}
	return t.Note(func(p *render.Printer) {
		switch slowest := trace.Slowest(); {
		case len(trace.Hops) == 0 && trace.End != nil:
			p.Linef("The source is the destination, so no link is crossed.")
		case slowest == nil || trace.Err() != nil:
		case slowest.Bottleneck || slowest.IsDegraded():
			p.Gap()
			p.Line(render.Plainf("Hop %d is the bottleneck", slowest.Number).As(render.Warning),
				render.Plainf(": %s.", t.walker.RateCause(slowest)))
			p.Linef("It carries at most %s.", render.Scaled(slowest.Link.DataRate()*1e9/8, "B/s"))
		default:
			p.Gap()
			p.Linef("Every hop runs at %g Gb/s, and carries at most %s.",
				slowest.Link.NominalRate(), render.Scaled(slowest.Link.DataRate()*1e9/8, "B/s"))
		}
		if isSLAssumed {
			printAssumedSL(p)
		}
		printAlternatives(p, trace, t.Namer())
	})
}

type hopItem struct {
	*route.Hop
	lid    decode.LID
	walker *route.Walker
	// hasLanes says that some hop of the trace has a known VL, and hasGroups that one has an adaptive routing group.
	hasLanes, hasGroups bool
}

func hopItems(trace *route.Trace, w *route.Walker) (items []hopItem) {
	for i := range trace.Hops {
		items = append(items, hopItem{&trace.Hops[i], trace.LID, w, trace.HasLanes, trace.HasGroups()})
	}
	return items
}

func (h hopItem) Data() render.Object {
	var speed, best string
	if h.Link.Speed != 0 {
		speed = h.Link.Speed.String()
	}
	if h.Best.DataRate() > 0 {
		best = h.Best.String()
	}
	return slices.Concat(
		render.Object{render.Key("hop", render.Int(h.Number)), render.Key("dlid", amount(float64(h.lid)))},
		portObject("from_", h.From, h.walker.Namer), portObject("to_", h.To, h.walker.Namer),
		render.Object{
			render.Key("width", amount(float64(h.Link.Width))), render.Key("speed", render.Optional(speed)),
			render.Key("rate_gbps", amount(h.Link.NominalRate())), render.Key("mtu", amount(float64(h.MTU))),
			render.Key("supported", render.Optional(best)), render.Key("bottleneck", render.Bool(h.Bottleneck)),
			render.Key("degraded", render.Bool(h.IsDegraded())),
			render.Key("fault", render.Optional(string(h.Fault))), render.Key("problem", render.Optional(h.Problem)),
			render.Key("sl", render.NullUnless(h.Lane.Known, render.Int(h.Lane.SL))),
			render.Key("vl", render.NullUnless(h.Lane.Known, render.Int(h.Lane.VL))),
			render.Key("alternatives", render.ListOf(h.Alternatives, func(a route.Alternative) render.Object {
				return alternativeObject(a, h.walker.Namer)
			})),
		}, choiceObject(h.Choice))
}

func (h hopItem) Text(p *render.Printer) {
	header := []string{"HOP", "FROM", "LID", "PORT", "TO", "LID", "PORT", "LINK", "RATE", "MTU"}
	from := portCells(h.From, h.walker.Namer)
	link := make([]render.Span, 3)
	if h.From.Number == 0 {
		from[2].Text = "-"
	}
	if h.lid.IsMulticast() {
		from[0].Text = strings.Repeat(" ", h.Number-1) + from[0].Text
	}
	if h.Link.DataRate() > 0 {
		link = []render.Span{
			render.Plain(h.Link.String()), render.Plainf("%g Gb/s", h.Link.NominalRate()).Right(),
			render.Plain(strconv.Itoa(h.MTU)).Right(),
		}
	}
	if h.hasLanes {
		header = append(header, "SL", "VL")
		link = append(link, laneCells(h.Lane)...)
	}
	if h.hasGroups {
		header = append(header, "OR")
		link = append(link, alternativesCell(h.Hop))
	}
	p.Header(append(header, "")...)
	var marks []string
	style := render.Warning
	if h.Fault != "" {
		marks = append(marks, strings.NewReplacer("_sl", " SL", "_", " ").Replace(string(h.Fault)))
		style = render.Bad
	}
	if slices.ContainsFunc(h.Alternatives, route.Alternative.IsBroken) {
		marks = append(marks, "broken alternative")
		style = render.Bad
	}
	if h.Bottleneck {
		marks = append(marks, "bottleneck")
	}
	if h.IsDegraded() {
		marks = append(marks, "degraded from "+h.Best.String())
	}
	if name := h.NormalName(); name != "" {
		if marks == nil {
			style = render.Faint
		}
		marks = append(marks, normalWords(name))
	}
	p.Row(slices.Concat([]render.Span{render.Plain(strconv.Itoa(h.Number)).Right()}, from,
		portCells(h.To, h.walker.Namer), link, []render.Span{render.Plain(strings.Join(marks, ", ")).As(style)})...)
}
