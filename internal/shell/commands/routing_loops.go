package commands

import (
	"context"

	"madsh/internal/check"
	"madsh/internal/model/credit"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// checkLoops emits the whole fabric's verdict, since a deadlock anywhere spreads to every job.
func (r *routingReport) checkLoops(ctx context.Context, c *shell.Call) (isConfirmed bool, _ error) {
	progress, stop := c.ShowProgress()
	verdict := r.found.CreditLoops(ctx, c.Opened().Client, progress)
	stop()
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	outcome, hasCycle := loopValues(verdict)
	var gaps []check.Gap
	r.namer.LoopsNotChecked(verdict, func(what, why string) { gaps = append(gaps, check.Gap{What: what, Why: why}) })
	row := routingRow("credit-loop", render.Object{
		render.Key("verdict", outcome), render.Key("multicast", render.Bool(verdict.Multicast)),
		render.Key("turns", turnList(verdict.Turns, r.namer)), render.Key("adaptive", render.Bool(verdict.Adaptive)),
		render.Key("has_cycle", hasCycle), notCheckedKey(gaps),
	})
	item := render.Result{Object: row, Print: func(p *render.Printer) { r.printLoops(p, verdict, gaps) }}
	return verdict.Outcome == credit.Confirmed, c.Emit(item)
}

// loopValues says "none" and false only if nothing that could change them is missing.
func loopValues(v credit.Verdict) (outcome, hasCycle render.Value) {
	lacksRoutes := len(v.Unread) > 0 || v.HidesRoutes
	outcome = render.String(v.Outcome.String())
	if v.Outcome == credit.None && (lacksRoutes || v.AggregationDoubt != "") {
		outcome = render.String("unknown")
	}
	return outcome, render.NullUnless(v.NeedsVLs || !lacksRoutes, render.Bool(v.NeedsVLs))
}

func (r *routingReport) printLoops(p *render.Printer, verdict credit.Verdict, gaps []check.Gap) {
	if verdict.Outcome == credit.None {
		p.Gap()
		p.Linef("The fabric has %s.", r.namer.NoCreditLoop(verdict))
	} else {
		findingItem{Finding: r.namer.CreditLoop(verdict), namer: r.namer}.Text(p)
	}
	for _, gap := range gaps {
		p.Linef("Not checked: %s (%s).", gap.What, gap.Why)
	}
}
