package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/model/load"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

// jobCounters are the counters at both ends of the cables of a job's routes.
type jobCounters struct {
	// ports are all that should have been read, in order.
	ports   []*topology.Port
	samples map[*topology.Port]*counters.Sample
	// noRates says why there was no second reading, if there was none.
	noRates  string
	interval time.Duration
}

// readCounters reads the ports on the routes, and no others.
func (r *routingReport) readCounters(ctx context.Context, c *shell.Call) error {
	r.job = jobCounters{samples: map[*topology.Port]*counters.Sample{}, interval: time.Second}
	if routingIntervalFlag.Given(c) {
		r.job.interval = routingIntervalFlag.Get(c)
	}
	for _, link := range r.Links {
		r.job.ports = append(r.job.ports, link.Port, link.Port.Peer)
	}
	scope := fabric.ScopeOfPorts(r.job.ports)
	r.job.ports = r.job.ports[:0]
	for p, isOnRoute := range scope {
		if isOnRoute {
			r.job.ports = append(r.job.ports, p)
		}
	}
	slices.SortFunc(r.job.ports, func(a, b *topology.Port) int {
		return cmp.Or(r.namer.Compare(a, b), cmp.Compare(a.EndPort().LID, b.EndPort().LID))
	})

	open := c.Opened()
	progress, stop := c.ShowProgress()
	defer stop()
	check := &counters.Check{PMA: open.PMA, Thresholds: &counters.Thresholds{}, Scope: scope, KeepsSamples: true}
	r.found.ReadCounters(ctx, open.Client, check.Read, scope, progress)
	samples := check.Samples()
	switch {
	case c.Options.Fabric == "replay":
		r.job.noRates = "a replay has no second reading"
	case r.job.interval == 0 || len(samples) == 0:
		r.job.noRates = "the counters were not read twice"
	default:
		progress("reading counters again", 0, len(samples))
		if err := open.PMA.ReadAgain(ctx, samples, r.job.interval); err != nil {
			return err
		}
	}
	for i := range samples {
		r.job.samples[samples[i].Port] = &samples[i]
	}
	return ctx.Err()
}

// facts are a link's counters for programs, with none for a port that was not read.
func (j *jobCounters) facts(p *topology.Port) (members render.Object) {
	if rate, known := j.samples[p].WaitRate(); known {
		members = append(members, render.Key("xmit_wait_per_second", render.Float(rate)))
	}
	if s := j.samples[p]; s != nil && s.Has.Has(counters.PortXmitWait) {
		members = append(members, render.Key("xmit_wait", render.Uint(s.Values[counters.PortXmitWait])))
	}
	return slices.Concat(members, j.errorFacts("", p), j.errorFacts("peer_", p.Peer))
}

func (j *jobCounters) errorFacts(prefix string, p *topology.Port) render.Object {
	if j.samples[p] == nil {
		return nil
	}
	counted, rising := j.samples[p].RisingErrors()
	members := render.Object{render.Key(prefix+"errors", render.Strings(counted.Names()))}
	if j.samples[p].Change != nil {
		members = append(members, render.Key(prefix+"rising", render.Strings(rising.Names())))
	}
	return members
}

// jobHealth says what is wrong on a job's routes, showing up to a limit of each kind.
func (r *routingReport) jobHealth(limit int) render.Item {
	return render.Note(func(p *render.Printer) {
		p.Gap()
		p.Line(render.Plainf("On these routes (counters of %d of %s read):", len(r.job.samples),
			render.Count(len(r.job.ports), "port")).As(render.Strong))
		printList(p, "degraded link", "", r.degradedRows(), limit)
		if len(r.job.samples) > 0 {
			printList(p, "port", " with errors since the last reset", r.errorRows(), limit)
			r.printWaits(p, limit)
		}
	}).With(render.Key("ports", render.Int(len(r.job.ports))), render.Key("ports_read", render.Int(len(r.job.samples))))
}

// printList prints a count of some things, and the first of them.
func printList(p *render.Printer, noun, words string, rows []string, limit int) {
	style := render.Warning
	if len(rows) == 0 {
		style = render.Good
	}
	p.Line(render.Plain("  " + render.Count(len(rows), noun) + words).As(style))
	for _, row := range text.Truncate(rows, limit) {
		p.Line(render.Plain("    " + row))
	}
}

func (r *routingReport) degradedRows() (rows []string) {
	listed := map[*topology.Port]bool{}
	for _, p := range r.job.ports {
		if r.found.IsSlow(p) && !listed[p.Peer] {
			listed[p] = true
			rows = append(rows, r.namer.Cable(p)+": "+r.found.Link(p).String()+", could be "+
				r.found.Shortfall(p).Could.String())
		}
	}
	return rows
}

// errorRows has first the ports whose errors are rising, since the others' may be old.
func (r *routingReport) errorRows() []string {
	var fresh, old []string
	for _, p := range r.job.ports {
		counted, rising := r.job.samples[p].RisingErrors()
		var counts []string
		for counter := range counted.All() {
			count := counter.String() + " " + render.Grouped(r.job.samples[p].Values[counter])
			if rising.Has(counter) {
				count += " (rising)"
			} else if r.job.samples[p].Saturated.Has(counter) {
				count += " (saturated)"
			}
			counts = append(counts, count)
		}
		row := r.namer.Port(p) + ": " + strings.Join(counts, ", ")
		if rising != 0 {
			fresh = append(fresh, row)
		} else if counted != 0 {
			old = append(old, row)
		}
	}
	return append(fresh, old...)
}

func (r *routingReport) printWaits(p *render.Printer, limit int) {
	if r.job.noRates != "" {
		p.Linef("  PortXmitWait has no rate, since %s", r.job.noRates)
		return
	}
	rates := map[*topology.Port]float64{}
	var waiting []load.Link
	for _, link := range r.Links {
		if rate, known := r.job.samples[link.Port].WaitRate(); known {
			rates[link.Port] = rate
		}
		if rates[link.Port] > 0 {
			waiting = append(waiting, link)
		}
	}
	slices.SortStableFunc(waiting, func(a, b load.Link) int { return cmp.Compare(rates[b.Port], rates[a.Port]) })
	var rows []string
	for _, link := range waiting {
		rows = append(rows, r.namer.Cable(link.Port)+": "+render.Scaled(rates[link.Port], " ticks/s"))
	}
	if len(rates) > 0 {
		printList(p, "port", " waiting to send (PortXmitWait over "+render.Duration(r.job.interval)+")", rows, limit)
	}
	if unknown := len(r.Links) - len(rates); unknown > 0 {
		p.Linef("  %s with no PortXmitWait rate: it is saturated, reset, absent or unread",
			render.Count(unknown, "port"))
	}
}
