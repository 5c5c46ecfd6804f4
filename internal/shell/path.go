package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/render"
)

func pathCommand() *Command {
	return &Command{
		Name: "path", Group: Problems, Summary: "explain the SA's PathRecord, and name the hop that limits it",
		Help: `It sets the path's MTU and rate beside what both end ports and the route could
do. If the SA has no path it looks for the reason, and the exit status is 1.

Conditions are those of "sa get PathRecord", such as P_Key=0x8001, SL=1,
ServiceID=N or 'MTU>1024'. Give the ones that your application gives.`,
		Examples: []string{"path 22 24", "path host-a/2 host-b P_Key=0xffff SL=0"},
		Args:     []Arg{{Name: "SRC", Kind: Target}, {Name: "DST", Kind: Target}}, Terms: "[Field=value...]",
		Flags: []Flag{fullFlag}, Returns: One, Run: runPath,
	}
}

// pathEnds gives SRC and DST the LIDs by which the SA knows them.
func (c *Call) pathEnds(ctx context.Context) (from, to query.Dest, _ error) {
	open, from, err := c.Reach(ctx, c.Arg(0))
	if err != nil {
		return from, to, err
	}
	if to, err = c.routeEnd(ctx, open, c.Arg(1)); err != nil {
		return from, to, err
	}
	for _, end := range []*query.Dest{&from, &to} {
		if *end, err = query.ByLID(ctx, open.Client, *end); err != nil {
			return from, to, fmt.Errorf("no path: %w", err)
		}
	}
	return from, to, nil
}

func runPath(ctx context.Context, c *Call) error {
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	q := query.NewSA(attr, decode.MethodGet)
	for _, term := range c.Terms {
		if f := attr.Field(term.Name); f != nil && (f.Kind() == decode.KindLID || f.Kind() == decode.KindGID) {
			return Usagef("SRC and DST give the path's ends, so it takes no %s=; `sa get PathRecord` does", f.Name())
		}
		if err := c.addCondition(ctx, q, term, false); err != nil {
			return err
		}
	}
	asked := c.conditions(q)
	from, to, err := c.pathEnds(ctx)
	if err != nil {
		return err
	}
	open, err := c.Open()
	if err != nil {
		return err
	}
	ask := func(q query.SA) (decode.Records, error) {
		return q.Where(attr.MustField("SLID"), uint64(from.LID)).Where(attr.MustField("DLID"), uint64(to.LID)).Do(ctx, open.Client)
	}
	records, err := ask(q)
	if err != nil {
		return fmt.Errorf("%w\n`trace %d %d` needs no SA", err, from.LID, to.LID)
	}
	walker := c.walker(open)
	if records.Len() > 0 {
		return c.explainPath(ctx, open, walker, records.At(0), from, to)
	}

	none := fmt.Sprintf("the SA has no path from %s to %s", c.endName(ctx, open, nil, from), c.endName(ctx, open, nil, to))
	if len(c.Terms) > 0 {
		none += " with " + asked
	}
	reason := walker.WhyNoPath(ctx, from, to, decode.PKey(attr.View(q.MAD).Uint(attr.MustField("P_Key"))))
	if reason == nil && len(c.Terms) > 0 {
		records, _ = ask(query.NewSA(attr, decode.MethodGet))
		if records.Len() > 0 {
			reason = errors.Join(errors.New("it has one without those conditions"), c.explainPath(ctx, open, walker, records.At(0), from, to))
		}
	}
	if reason == nil {
		reason = errors.New("the route is whole and the ports share a partition, so look at the subnet manager's QoS policy and its log")
	}
	return fmt.Errorf("%s:\n%w", none, reason)
}

func (c *Call) explainPath(ctx context.Context, open *Fabric, walker *route.Walker, record decode.View, from, to query.Dest) error {
	item := pathItem{record: record, trace: &route.Trace{}, namer: c.namer(), full: c.On("verbose")}
	start, err := walker.Locate(ctx, from)
	if err == nil {
		item.trace = walker.Unicast(ctx, start, to)
		err = item.trace.Err()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	item.from, item.to = c.endName(ctx, open, start, from), c.endName(ctx, open, item.trace.End, to)
	item.mtu, item.rate = walker.Limits(record, item.trace)
	if err != nil {
		err = fmt.Errorf("the SA gives a path, but its route is broken or cannot be read:\n%w", err)
	}
	return errors.Join(c.Emit(item), err)
}

type pathItem struct {
	record    decode.View
	from, to  string
	trace     *route.Trace
	mtu, rate route.Limit
	namer     fabric.Namer
	full      bool
}

func limitObject(l route.Limit) render.Object {
	var hop float64
	if l.Hop != nil {
		hop = float64(l.Hop.Number)
	}
	return render.Object{
		render.Key("given", amount(l.Given)), render.Key("source", amount(l.Source)), render.Key("destination", amount(l.Destination)),
		render.Key("route", amount(l.Route)), render.Key("low", render.Bool(l.IsLow())), render.Key("hop", amount(hop)), render.Key("cause", render.Optional(l.Cause)),
	}
}

func (i pathItem) Data() render.Object {
	hops := render.List{}
	for n := range i.trace.Hops {
		hops = append(hops, hopItem{&i.trace.Hops[n], i.trace.LID, i.namer}.Data())
	}
	return append(render.Record{View: i.record}.Data(),
		render.Key("mtu_limit", limitObject(i.mtu)), render.Key("rate_limit", limitObject(i.rate)), render.Key("hops", hops))
}

func (i pathItem) Text(p *render.Printer) {
	words := func(name string) string { return i.record.Get(i.record.Layout().MustField(name)).String() }
	p.Gap()
	p.Line(render.Plainf("Path from %s to %s", i.from, i.to).As(render.Strong))
	if i.full {
		p.Tree(i.record, 2, false)
	} else {
		p.Linef("MTU %s, rate %s, SL %s, P_Key %s", words("MTU"), words("Rate"), words("SL"), words("P_Key"))
	}
	if i.trace.End != nil {
		i.printLimits(p)
	}
	for n := range i.trace.Hops {
		if n == 0 {
			p.Gap()
		}
		hopItem{&i.trace.Hops[n], i.trace.LID, i.namer}.Text(p)
	}
}

func (i pathItem) printLimits(p *render.Printer) {
	limits := []route.Limit{i.mtu, i.rate}
	names := []string{"MTU", "rate"}
	p.Gap()
	if slices.ContainsFunc(limits, func(l route.Limit) bool { return l.IsLow() }) {
		p.Line(render.Plain("This is below what both end ports can do.").As(render.Warning))
	} else {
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
