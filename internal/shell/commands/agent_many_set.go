package commands

import (
	"context"
	"errors"
	"slices"

	"madsh/internal/fabric/change"
	"madsh/internal/render"
	"madsh/internal/text"
)

// set reads every target before it writes to any, and asks once.
func (b *agentBatch) set(ctx context.Context) error {
	jobs := b.each(ctx, func(job *agentJob) (err error) {
		// This also chooses a table's block, and so is done only once.
		if job.fields, err = job.query.NamedFields(); err != nil {
			return err
		}
		return job.prepare(ctx)
	})
	if err := unprepared(ctx, jobs); err != nil {
		return err
	}
	order, err := b.writeOrder(ctx, jobs)
	if err != nil {
		return err
	}
	changes := text.Each(jobs, func(job *agentJob) string { return job.confirmation(ctx, job.where()) })
	ctx, err = permit(ctx, b.Call, listChanges(changes), func(ctx context.Context) error {
		eachAtOnce(ctx, b.Call, len(jobs), func(i int) { jobs[i].err = jobs[i].prepare(ctx) })
		return unprepared(ctx, jobs)
	})
	if err != nil {
		return err
	}
	items := make([][]editItem, len(jobs))
	for _, i := range order {
		items[i], jobs[i].err = jobs[i].write(ctx, jobs[i].where())
	}
	var failed failures
	for i, job := range jobs {
		failed.add(job.label(), job.err)
		for _, item := range items[i] {
			item.Record = job.tag(item.Record)
			err = errors.Join(err, b.Emit(editRows{item, job}))
		}
	}
	return errors.Join(err, failed.incomplete(len(jobs)))
}

// editRows is the result of a Set as rows of a table of many targets.
type editRows struct {
	editItem
	job *agentJob
}

func (r editRows) Text(p *render.Printer) {
	titles, cells := r.job.leadingCells()
	if r.job.query.HasInputPorts {
		titles = append(titles, "INPUT")
		cells = append(cells, render.Plain(r.inputs.String()))
	}
	p.Header(append(titles, "FIELD", "BEFORE", "AFTER", "")...)
	for _, row := range r.rows() {
		p.Row(slices.Concat(cells, row)...)
	}
}

func unprepared(ctx context.Context, jobs []*agentJob) error {
	var failed failures
	for _, job := range jobs {
		failed.add(job.label(), job.err)
	}
	return failed.unprepared(ctx)
}

// writeOrder keeps the order typed, unless the writes can take links down.
func (b *agentBatch) writeOrder(ctx context.Context, jobs []*agentJob) ([]int, error) {
	cuts := make([]change.Cut, len(jobs))
	for i, job := range jobs {
		cuts[i] = change.Cut{Dest: job.query.Dest, Port: job.query.PortsOf(job.fields)[0]}
	}
	order, err := orderCuts(ctx, b.Call, cuts, change.CanCutLink(b.query.Attr, jobs[0].fields))
	for i, job := range jobs {
		job.query.Dest = cuts[i].Dest
	}
	return order, err
}
