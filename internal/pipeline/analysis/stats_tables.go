package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"madsh/internal/render"
)

// shownRows is how many rows of a table text shows, unless all are asked for.
const shownRows = 10

// Finish emits the tables.
func (v *Stats) Finish() error {
	if err := v.tracker.Finish(); err != nil {
		return err
	}
	e := &emitter{sink: v.Sink}
	e.emit(statRow{
		by: "total", counts: v.total.counts, latencies: &v.total.latencies, start: v.first, span: v.end.Sub(v.first),
		print: v.headline,
	})
	v.timedTable(e, "class", "CLASS", slices.Collect(maps.Values(v.classes)))
	v.timedTable(e, "attr", "ATTRIBUTE", append(slices.Collect(maps.Values(v.topics)), &v.otherTopic))
	v.statusTable(e)
	v.talkerTable(e)
	v.peerTable(e)
	for i, n := range v.timeline.slots[:v.timeline.used] {
		width := v.timeline.width
		e.emit(statRow{
			by: "time", counts: counts{mads: n}, start: v.timeline.start.Add(time.Duration(i) * width), span: width,
		})
	}
	e.emit(render.Note(v.timeline.chart))
	return e.err
}

func (v *Stats) headline(p *render.Printer) {
	t := &v.total
	over := ""
	if span := v.end.Sub(v.first); span > 0 {
		over = fmt.Sprintf(" in %s (%s)", render.Duration(span), rate(t.mads, span))
	}
	p.Line(render.Plain(render.Count(t.mads, "MAD")).As(render.Strong),
		render.Plainf("%s: %s", over, nonZero(render.Count(t.requests, "request"), tally{t.refused, "refused"},
			tally{t.unanswered, "unanswered"}, tally{t.retries, plural(t.retries, "retry", "retries")})))
	if t.cutOff > 0 {
		p.Linef("the capture ends too soon to judge %s", render.Count(t.cutOff, "request"))
	}
	if t.notJudged > 0 {
		p.Line(render.Plainf("not judged: %s", render.Count(t.notJudged, "request")).As(render.Warning))
	}
	if t.count > 0 {
		p.Linef("latency: median %s, 90%% within %s, 99%% within %s, slowest %s", render.Duration(t.percentile(50)),
			render.Duration(t.percentile(90)), render.Duration(t.percentile(99)), render.Duration(t.slowest))
	}
}

// table emits rows, of which text shows the first few, under a header. A column of nothing but blanks is left out.
func (v *Stats) table(e *emitter, header []string, count int, row func(i int) (statRow, []render.Span)) {
	shown := count
	wanted := count
	if !v.All && count > shownRows+1 {
		shown = shownRows
	}
	if v.Sink.Format() == render.Text {
		wanted = shown
	}
	rows := make([][]render.Span, shown)
	links := make([]render.Link, shown)
	isUsed := make([]bool, len(header))
	for i := range wanted {
		data, cells := row(i)
		e.emit(data)
		if i < shown {
			rows[i] = cells
			links[i] = render.Link{Filter: data.filter, Count: cmp.Or(data.mads, data.requests)}
			for column, cell := range cells {
				isUsed[column] = isUsed[column] || cell.Text != ""
			}
		}
	}
	e.emit(render.Note(func(p *render.Printer) {
		if count == 0 {
			return
		}
		p.Gap()
		p.Header(used(header, isUsed)...)
		for _, cells := range rows {
			p.Row(used(cells, isUsed)...)
		}
		if shown < count {
			p.Line(render.Plainf("and %s more; --all shows them", render.Grouped(count-shown)).As(render.Faint))
		}
	}).Linked(render.Link{Rows: links}))
}

func used[T any](all []T, isUsed []bool) (some []T) {
	for i, one := range all {
		if isUsed[i] {
			some = append(some, one)
		}
	}
	return some
}

// number is a cell that is blank for zero.
func number(n int) render.Span {
	if n == 0 {
		return render.Plain("").Right()
	}
	return render.Plain(render.Grouped(n)).Right()
}

func (c *counts) cells() []render.Span {
	return []render.Span{
		number(c.requests), number(c.refused).As(render.Bad), number(c.unanswered).As(render.Bad),
		number(c.retries).As(render.Warning),
	}
}

func duration(d time.Duration, known bool) render.Span {
	if !known {
		return render.Plain("").Right()
	}
	return render.Plain(render.Duration(d)).Right()
}

func (v *Stats) timedTable(e *emitter, by, title string, rows []*timedRow) {
	rows = slices.DeleteFunc(rows, func(r *timedRow) bool { return r.counts == counts{} })
	slices.SortFunc(rows, func(a, b *timedRow) int { return cmp.Or(b.mads-a.mads, cmp.Compare(a.name, b.name)) })
	v.table(e, []string{
		title, "MADS", "REQUESTS", "REFUSED", "UNANSWERED", "RETRIES", "MEDIAN", "90%", "99%", "SLOWEST",
	}, len(rows), func(i int) (statRow, []render.Span) {
		r := rows[i]
		cells := append([]render.Span{render.Plain(r.name), number(r.mads)}, r.cells()...)
		for _, percent := range []float64{50, 90, 99, 100} {
			cells = append(cells, duration(r.percentile(percent), r.count > 0))
		}
		return statRow{by: by, key: r.name, filter: r.filter, counts: r.counts, latencies: &r.latencies}, cells
	})
}

func (v *Stats) statusTable(e *emitter) {
	rows := slices.SortedFunc(maps.Keys(v.statuses), func(a, b classStatus) int {
		return cmp.Or(v.statuses[b]-v.statuses[a], cmp.Compare(a.class, b.class), cmp.Compare(a.status, b.status))
	})
	v.table(e, []string{"STATUS", "RESPONSES"}, len(rows)+min(v.otherStatuses, 1),
		func(i int) (statRow, []render.Span) {
			if i == len(rows) {
				return statRow{by: "status", key: "others", counts: counts{mads: v.otherStatuses}},
					[]render.Span{render.Plain("others"), number(v.otherStatuses)}
			}
			r := rows[i]
			words := "ok"
			if r.status != 0 {
				words = r.class.String() + " " + statusWords(r.status, r.class)
			}
			row := statRow{by: "status", key: words, status: render.Uint(r.status), counts: counts{mads: v.statuses[r]}}
			row.filter = r.filter()
			return row, []render.Span{render.Plain(words), number(row.mads)}
		})
}

func (v *Stats) talkerTable(e *emitter) {
	rows := slices.SortedFunc(maps.Keys(v.talks), func(a, b talker) int {
		return cmp.Or(v.talks[b].requests-v.talks[a].requests, a.requester.index-b.requester.index,
			cmp.Compare(a.about.name, b.about.name))
	})
	v.table(e, []string{"TOP TALKER", "ASKS FOR", "SHARE", "REQUESTS", "REFUSED", "UNANSWERED", "RETRIES"}, len(rows),
		func(i int) (statRow, []render.Span) {
			t := v.talks[rows[i]]
			who := rows[i].requester
			about := rows[i].about.name
			share := render.Plainf("%.0f%%", 100*float64(t.requests)/float64(v.total.requests)).Right()
			cells := []render.Span{render.Plain(who.text(v.Names)), render.Plain(about), share}
			row := statRow{by: "talker", key: who.address(), name: who.name(v.Names), attr: about, counts: *t}
			row.filter = talkFilter(who, rows[i].about)
			return row, append(cells, t.cells()...)
		})
}

func (v *Stats) peerTable(e *emitter) {
	rows := slices.DeleteFunc(slices.Clone(v.peers.all),
		func(p *peer) bool { return v.byPeer.of(p).counts == counts{} })
	slices.SortStableFunc(rows, func(a, b *peer) int { return v.byPeer.of(b).mads - v.byPeer.of(a).mads })
	v.table(e, []string{"PEER", "MADS", "SENT", "WAS ASKED", "REFUSED", "UNANSWERED", "RETRIES", "SLOWEST"}, len(rows),
		func(i int) (statRow, []render.Span) {
			who := rows[i]
			c := v.byPeer.of(rows[i])
			return statRow{
					by: "peer", key: who.address(), name: who.name(v.Names), counts: c.counts, sent: render.Int(c.sent),
					slowest: c.slowest, filter: who.filter(""),
				},
				slices.Concat([]render.Span{render.Plain(who.text(v.Names)), number(c.mads), number(c.sent)}, c.cells(),
					[]render.Span{duration(c.slowest, c.slowest > 0)})
		})
}

// statRow is a row of any table, for programs. What does not apply to it is null.
type statRow struct {
	by, key, name, attr string
	// filter selects the row's MADs, if one can.
	filter string
	counts
	status, sent render.Value
	latencies    *latencies
	slowest      time.Duration
	start        time.Time
	span         time.Duration
	print        func(*render.Printer)
}

func (r statRow) Text(p *render.Printer) {
	if r.print != nil {
		r.print(p)
	}
}

func (r statRow) Data() render.Object {
	hasRequests := r.by != "status" && r.by != "time"
	l := cmp.Or(r.latencies, new(latencies))
	return render.Object{
		key("by", render.String(r.by)), key("key", render.Optional(r.key)), key("name", render.Optional(r.name)),
		key("attr", render.Optional(r.attr)),
		key("status", r.status), key("mads", render.NullUnless(r.by != "talker", render.Int(r.mads))),
		key("sent", r.sent),
		key("requests", render.NullUnless(hasRequests, render.Int(r.requests))),
		key("refused", render.NullUnless(hasRequests, render.Int(r.refused))),
		key("unanswered", render.NullUnless(hasRequests, render.Int(r.unanswered))),
		key("retries", render.NullUnless(hasRequests, render.Int(r.retries))),
		key("p50_us", render.NullUnless(l.count > 0, microseconds(l.percentile(50)))),
		key("p90_us", render.NullUnless(l.count > 0, microseconds(l.percentile(90)))),
		key("p99_us", render.NullUnless(l.count > 0, microseconds(l.percentile(99)))),
		key("max_us", render.NullUnless(l.count > 0 || r.slowest > 0, microseconds(max(l.slowest, r.slowest)))),
		key("start", timestamp(r.start)),
		key("seconds", render.NullUnless(!r.start.IsZero(), render.Float(float64(r.span)/1e9))),
		key("cut_off", render.NullUnless(hasRequests, render.Int(r.cutOff))),
		key("not_judged", render.NullUnless(hasRequests, render.Int(r.notJudged))),
	}
}
