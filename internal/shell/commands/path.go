package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/render"
	"madsh/internal/shell"
)

func pathCommand() *shell.Command {
	return &shell.Command{
		Name: "path", Group: shell.Problems, Summary: "explain the SA's PathRecord, and name the hop that limits it",
		Help: `It sets the path's MTU and rate beside what both end ports and the route could
do. If the SA has no path it looks for the reason, and the exit status is 1.

Conditions are those of "sa get PathRecord", such as P_Key=0x8001, SL=1,
ServiceID=N or 'MTU>1024'. Give the ones that your application gives.

Each hop shows the VL of the path's SL. If one drops it, the exit status is 1.

SRC and DST may each be many targets. Every pair then gets one row.`,
		Examples: []string{"path 22 24", "path host-a/2 host-b P_Key=0xffff SL=0"},
		Args:     []shell.Arg{{Name: "SRC", Kind: shell.Target}, {Name: "DST", Kind: shell.Target}},
		Terms:    "[Field=value...]", Flags: shell.Flags(fullFlag, followSLFlag), Returns: shell.One,
		Run: forEachTarget(runPath, briefPath, "src", "dst"),
	}
}

// pathEnds gives SRC and DST the LIDs by which the SA knows them.
func pathEnds(ctx context.Context, c *shell.Call) (from, to query.Dest, _ error) {
	open, from, err := c.Reach(ctx, c.Arg(0))
	if err != nil {
		return from, to, err
	}
	if to, err = routeEnd(ctx, c, c.Arg(1)); err != nil {
		return from, to, err
	}
	for _, end := range []*query.Dest{&from, &to} {
		if *end, err = query.ByLID(ctx, open.Client, *end); err != nil {
			return from, to, fmt.Errorf("no path: %w", err)
		}
	}
	return from, to, nil
}

func runPath(ctx context.Context, c *shell.Call) error {
	if err := checkFollowedSL(c); err != nil {
		return err
	}
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	for _, term := range c.Terms {
		if f := attr.Field(term.Name); f != nil && (f.Kind() == decode.KindLID || f.Kind() == decode.KindGID) {
			return shell.Usagef("SRC and DST give the path's ends, so it takes no %s=; `sa get PathRecord` does",
				f.Name())
		}
	}
	q, err := builder(c.Session).SA(ctx, attr, decode.MethodGet, c.Terms)
	if err != nil {
		return err
	}
	asked := builder(c.Session).Conditions(q)
	from, to, err := pathEnds(ctx, c)
	if err != nil {
		return err
	}
	walker := walker(c)
	path, err := walker.Path(ctx, q, from, to)
	if _, isMissing := errors.AsType[route.NoPathError](err); isMissing {
		ends := endName(ctx, c, nil, from) + " to " + endName(ctx, c, nil, to)
		if len(c.Terms) > 0 {
			ends += " with " + asked
		}
		err = fmt.Errorf("the SA has no path from %s:\n%w", ends, err)
	}
	if path == nil {
		return err
	}
	if path.Record.Bytes() == nil {
		c.Notice("not recorded, and so not known: the SA's PathRecord")
	}
	wasWhole := path.Trace.Err() == nil
	isSLAssumed := followSL(ctx, c, walker, path.Trace, func() (uint8, bool) {
		return uint8(path.Record.Uint(attr.MustField("SL"))), path.Record.Bytes() != nil
	})
	if wasWhole {
		err = errors.Join(err, path.Trace.Diagnose(), ctx.Err())
	}
	return errors.Join(c.Emit(pathItem{
		Path: path, walker: walker, isSLAssumed: isSLAssumed, full: fullFlag.Get(c),
		from: endName(ctx, c, path.Trace.Start, from), to: endName(ctx, c, path.Trace.End, to),
	}), err)
}

type pathItem struct {
	*route.Path
	from, to string
	walker   *route.Walker
	full     bool
	// isSLAssumed says that the hops follow SL 0 for want of the record.
	isSLAssumed bool
}

func limitObject(l route.Limit) render.Object {
	var hop float64
	if l.Hop != nil {
		hop = float64(l.Hop.Number)
	}
	return render.Object{
		render.Key("given", amount(l.Given)), render.Key("source", amount(l.Source)),
		render.Key("destination", amount(l.Destination)), render.Key("route", amount(l.Route)),
		render.Key("low", render.Bool(l.IsLow())), render.Key("hop", amount(hop)),
		render.Key("cause", render.Optional(l.Cause)),
	}
}

func (i pathItem) Data() render.Object {
	return append(render.Record{View: i.Record}.Data(),
		render.Key("mtu_limit", limitObject(i.MTU)), render.Key("rate_limit", limitObject(i.Rate)),
		render.Key("hops", render.ListOf(hopItems(i.Trace, i.walker), hopItem.Data)))
}

func (i pathItem) Text(p *render.Printer) {
	words := func(name string) string { return query.Value(i.Record, name).String() }
	p.Gap()
	p.Line(render.Plainf("Path from %s to %s", i.from, i.to).As(render.Strong))
	switch {
	case i.Record.Bytes() == nil:
	case i.full:
		p.Tree(i.Record, 2, false)
	default:
		p.Linef("MTU %s, rate %s, SL %s, P_Key %s", words("MTU"), words("Rate"), words("SL"), words("P_Key"))
	}
	if i.Trace.End != nil {
		i.printLimits(p)
	}
	for n, hop := range hopItems(i.Trace, i.walker) {
		if n == 0 {
			p.Gap()
		}
		hop.Text(p)
	}
	if i.isSLAssumed {
		printAssumedSL(p)
	}
	printAlternatives(p, i.Trace, i.walker.Namer)
}

func (i pathItem) printLimits(p *render.Printer) {
	limits := []route.Limit{i.MTU, i.Rate}
	names := []string{"MTU", "rate"}
	p.Gap()
	switch {
	case i.Trace.IsDropped():
		p.Line(render.Plain("No packet on this SL arrives.").As(render.Bad))
	case i.Record.Bytes() == nil:
		p.Linef("This is what the end ports and the route can do.")
	case slices.ContainsFunc(limits, func(l route.Limit) bool { return l.IsLow() }):
		p.Line(render.Plain("This is below what both end ports can do.").As(render.Warning))
	default:
		p.Line(render.Plain("This is all that both end ports can do.").As(render.Good))
	}
	for n, l := range limits {
		if l.Cause != "" {
			p.Linef("The %s is %s.", names[n], l.Cause)
		}
	}
	p.Gap()
	p.Header("", "THE SA GIVES", "SOURCE", "DESTINATION", "ROUTE")
	for n, l := range limits {
		row := []render.Span{render.Plain(names[n])}
		for _, size := range []float64{l.Given, l.Source, l.Destination, l.Route} {
			row = append(row, render.Plainf("%g %s", size, l.Unit).Right())
			if size == 0 {
				row[len(row)-1].Text = "-"
			}
		}
		p.Row(row...)
	}
}

// pathRow is one of many paths.
type pathRow struct{ pathItem }

func briefPath(item render.Item) render.Item {
	if path, ok := item.(pathItem); ok && !path.full && path.Record.Bytes() != nil {
		return pathRow{path}
	}
	return item
}

func (r pathRow) Text(p *render.Printer) {
	cells := []render.Span{render.Plain(r.from), render.Plain(r.to)}
	for _, name := range []string{"MTU", "Rate", "SL", "P_Key"} {
		cells = append(cells, render.Plain(query.Value(r.Record, name).String()))
	}
	var low []string
	for i, limit := range []route.Limit{r.MTU, r.Rate} {
		if limit.IsLow() {
			low = append(low, [...]string{"MTU", "rate"}[i])
		}
	}
	p.Header("FROM", "TO", "MTU", "RATE", "SL", "P_KEY", "HOPS", "BELOW BOTH ENDS")
	p.Row(append(cells, render.Plainf("%d", len(r.Trace.Hops)).Right(),
		render.Plain(strings.Join(low, ", ")).As(render.Warning))...)
}
