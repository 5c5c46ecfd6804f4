package commands

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/model/load"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// worstLinks is how many links people are shown of each list.
const worstLinks = 10

// bar draws a part of a whole in a width. Any part but none shows.
func bar(part, whole float64, width int) render.Span {
	if part <= 0 || whole <= 0 {
		return render.Span{}
	}
	return render.Plain(strings.Repeat("#", max(1, int(part/whole*float64(width)+0.5))))
}

func countCell(count int) render.Span { return render.Plain(render.Grouped(count)).Right() }

// routingKeys are those of every row, in order.
var routingKeys = slices.Concat([]string{"by", "hops", "pairs", "destinations", "oversubscription"}, portPairKeys,
	[]string{"width", "speed", "rate_gbps", "could_be", "xmit_wait", "xmit_wait_per_second"},
	[]string{"errors", "rising", "peer_errors", "peer_rising", "verdict", "multicast", "turns"},
	[]string{"adaptive", "switches", "not_followed", "has_cycle", "not_checked"})

// routingRow gives a row every key, so that CSV has one header.
func routingRow(by string, members render.Object) render.Object {
	row := make(render.Object, len(routingKeys))
	for i, key := range routingKeys {
		row[i] = render.Key(key, render.Null{})
	}
	row[0].Value = render.String(by)
	for _, member := range members {
		if i := slices.Index(routingKeys, member.Key); i >= 0 {
			row[i] = member
		}
	}
	return row
}

func (r *routingReport) emit(c *shell.Call) error {
	items := []render.Item{r.heading()}
	for hops, pairs := range r.ByHops {
		if pairs > 0 {
			items = append(items, r.hopsItem(hops, pairs))
		}
	}
	items = append(items, r.lostItems()...)
	shown := r.Links
	limit := math.MaxInt
	if c.ForPeople() && !c.WantsEveryRow() && !routingAllFlag.Get(c) {
		limit = worstLinks
		shown = r.shared()
		shown = shown[:min(len(shown), limit)]
	}
	if len(shown) > 0 {
		items = append(items, render.Note((*render.Printer).Gap))
	}
	for _, link := range shown {
		items = append(items, loadItem{r, link, max(1, shown[0].Oversubscription)})
	}
	items = append(items, r.verdict(len(shown)))
	items = append(items, r.adaptiveItems()...)
	if r.isJob {
		items = append(items, r.jobHealth(limit))
	}
	return emitAll(c, items)
}

// shared returns the links between switches that carry any pair.
func (r *routingReport) shared() []load.Link {
	return slices.DeleteFunc(slices.Clone(r.Links), func(l load.Link) bool {
		return l.Pairs == 0 || !l.IsBetweenSwitches()
	})
}

// heading says what was counted.
func (r *routingReport) heading() render.Item {
	aggregation := 0
	hasLMC := false
	var virtual []string
	for _, host := range r.hosts {
		if host.Node.IsAggregationNode() {
			aggregation++
		}
		hasLMC = hasLMC || host.LMC > 0
		for lid := range host.AllLIDs() {
			if !host.HasLID(lid) {
				virtual = append(virtual, fmt.Sprintf("LID %d of %s", lid, r.namer.Node(host.Node)))
			}
		}
	}
	pairs := r.Arriving() + r.Broken.Pairs + r.Unknown.Pairs + r.Unrouted.Pairs
	return render.Note(func(p *render.Printer) {
		among := render.Count(len(r.hosts), "adapter port")
		if aggregation > 0 {
			among += ", counting " + render.Count(aggregation, "aggregation node")
		}
		p.Linef("%s among %s.", render.Count(pairs, "pair"), among)
		if senders := load.Senders(r.found.State, r.hosts); len(senders) > len(r.hosts) {
			p.Linef("Each plane of a port counts as a source.")
		}
		if hasLMC && r.allLIDs {
			p.Linef("Each LID that an LMC gives a port counts as a destination.")
		} else if hasLMC {
			p.Linef("Only each port's first LID counts: --all-lids adds the others of its LMC.")
		}
		if len(virtual) > 0 && r.allLIDs {
			p.Linef("Each virtual port's own LID counts as a destination.")
		} else if len(virtual) > 0 {
			p.Linef("Left out, unless --all-lids is given: the routes to virtual ports (%s).",
				fabric.List(virtual, strings.Clone))
		}
		if len(r.idle) > 0 {
			p.Linef("Left out, with no LID or no Active link: %s.", fabric.List(r.idle, r.namer.Port))
		}
		p.Gap()
	}).With(render.Key("hosts", render.Int(len(r.hosts))), render.Key("pairs", render.Int(pairs)),
		render.Key("aggregation_nodes", render.Int(aggregation)), render.Key("idle_ports", render.Int(len(r.idle))))
}

func (r *routingReport) hopsItem(hops, pairs int) render.Item {
	const barWidth = 40
	return render.Result{
		Object: routingRow("hops", render.Object{
			render.Key("hops", render.Int(hops)), render.Key("pairs", render.Int(pairs)),
		}),
		Print: func(p *render.Printer) {
			p.Header("HOPS", "PAIRS", "")
			p.Row(countCell(hops), countCell(pairs), bar(float64(pairs), float64(slices.Max(r.ByHops)), barWidth))
		},
	}
}

// lostItems count the pairs that are in no other row. Each has the ports of one such pair.
func (r *routingReport) lostItems() (items []render.Item) {
	for _, kind := range []struct {
		load.Lost
		by, words string
		style     render.Style
	}{
		{r.Broken, "broken", "with a broken route", render.Bad},
		{r.Unknown, "unknown", "whose route is unknown", render.Warning},
		{r.Unrouted, "unrouted", "with an aggregation node and no route, which is usual", render.Normal},
	} {
		if kind.Pairs == 0 {
			continue
		}
		members := slices.Concat(render.Object{render.Key("pairs", render.Int(kind.Pairs))},
			portObject("", kind.From, r.namer), portObject("peer_", kind.To, r.namer))
		items = append(items, render.Result{Object: routingRow(kind.by, members), Print: func(p *render.Printer) {
			p.Gap()
			p.Line(render.Plainf("%s %s", render.Count(kind.Pairs, "pair"), kind.words).As(kind.style))
			p.Linef("  such as %s to %s", r.namer.Node(kind.From.Node), r.namer.Node(kind.To.Node))
			p.Line(render.Plain("  see: ").As(render.Faint), render.Plainf("trace %d %d", kind.From.LID, kind.LID))
		}})
	}
	return items
}

// verdict sums up the links between switches.
func (r *routingReport) verdict(shown int) render.Item {
	used := r.shared()
	over := 0
	for _, link := range used {
		if link.Oversubscription > 1 {
			over++
		}
	}
	unused := 0
	for _, link := range r.Links {
		if link.Pairs == 0 {
			unused++
		}
	}
	return render.Note(func(p *render.Printer) {
		p.Gap()
		if len(used) == 0 {
			p.Linef("No route that arrives crosses a link between switches.")
			return
		}
		line := "The routes use " + render.Count(len(used), "link") + " between switches, counting each direction"
		if unused > 0 {
			line += ", and leave " + render.Grouped(unused) + " idle"
		}
		p.Linef("%s.", line)
		if shown < len(used) {
			p.Linef("Only the worst %d are shown: --all shows every link.", shown)
		}
		if slices.ContainsFunc(r.Links, func(l load.Link) bool { return l.Port.DataRate() == 0 }) {
			p.Linef("The rates of some links are unknown, so loads may be higher than shown.")
		}
		if over == 0 {
			p.Line(render.Plain("None is oversubscribed").As(render.Good), render.Plain(" when all hosts send to all."))
			return
		}
		p.Line(render.Plainf("Oversubscribed when all hosts send to all: %s, the worst %s times.",
			render.Count(over, "link"), loadText(used[0])).As(render.Warning))
	}).With(render.Key("used_links", render.Int(len(used))), render.Key("oversubscribed_links", render.Int(over)))
}

func loadText(l load.Link) string {
	if l.Port.DataRate() == 0 {
		return "?"
	}
	return strconv.FormatFloat(l.Oversubscription, 'f', 2, 64)
}

// loadItem is one direction of a cable.
type loadItem struct {
	report *routingReport
	load.Link
	// scale is the load of a full bar.
	scale float64
}

func (i loadItem) Data() render.Object {
	r := i.report
	return routingRow("port", slices.Concat(render.Object{
		render.Key("pairs", render.Int(i.Pairs)), render.Key("destinations", render.Int(i.Destinations)),
		render.Key("oversubscription", render.NullUnless(i.Port.DataRate() > 0, render.Float(i.Oversubscription))),
	}, portObject("", i.Port, r.namer), portObject("peer_", i.Port.Peer, r.namer), linkObject(r.found, i.Port),
		r.job.facts(i.Port)))
}

func (i loadItem) Text(p *render.Printer) {
	const barWidth = 10
	style := render.Normal
	if i.Oversubscription > 1 {
		style = render.Warning
	}
	p.Header("FROM", "PORT", "TO", "PORT", "DESTS", "PAIRS", "LOAD", "")
	p.Row(append(i.report.cableCells(i.Port), countCell(i.Destinations), countCell(i.Pairs),
		render.Plain(loadText(i.Link)).As(style).Right(), bar(i.Oversubscription, i.scale, barWidth).As(style))...)
}

// cableCells are the names and ports at both ends of a cable.
func (r *routingReport) cableCells(p *topology.Port) []render.Span {
	return []render.Span{
		render.Plain(r.namer.Node(p.Node)), portCell(p),
		render.Plain(r.namer.Node(p.Peer.Node)), portCell(p.Peer),
	}
}
