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
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// agentJob is a get or a set at one port of one of many targets.
type agentJob struct {
	*agentCall
	target query.Target
	// port is "" unless the user gave several.
	port    string
	results []render.Record
	err     error
}

func (j *agentJob) label() string {
	if j.port == "" {
		return j.target.Label()
	}
	return j.target.Label() + " port " + j.port
}

func (j *agentJob) where() string {
	if j.target.Name == "" {
		return j.query.Dest.String()
	}
	return j.query.Dest.String() + " (" + j.target.Name + ")"
}

// agentBatch is a get or a set whose arguments have been checked, and which may cover many targets or ports.
type agentBatch struct {
	*agentCall
	targets query.Targets
	// portTerm is the index of a port= that gives several ports, or -1.
	portTerm int
	ports    counters.Choice
}

func newAgentBatch(ctx context.Context, c *shell.Call) (*agentBatch, error) {
	b := &agentBatch{portTerm: slices.IndexFunc(c.Terms, func(t shell.Term) bool {
		isSeveral := strings.EqualFold(t.Value, "all") || strings.ContainsAny(strings.TrimPrefix(t.Value, "-"), ",-")
		return strings.EqualFold(t.Name, "port") && t.Op == '=' && isSeveral
	})}
	var err error
	if b.portTerm >= 0 {
		b.agentCall, err = newAgentCall(ctx, c, b.termsFor(c, "1"))
		if err == nil && b.query.HasPort {
			if b.ports, err = counters.ParseChoice(c.Terms[b.portTerm].Value); err != nil {
				return nil, shell.Usagef("port=: %w", err)
			}
			return b, nil
		}
		b.portTerm = -1 // it is a forwarding table's list of ports, or a mistake
	}
	b.agentCall, err = newAgentCall(ctx, c, c.Terms)
	return b, err
}

func (b *agentBatch) termsFor(c *shell.Call, port string) []shell.Term {
	terms := slices.Clone(c.Terms)
	if b.portTerm >= 0 {
		terms[b.portTerm].Value = port
	}
	return terms
}

// resolve finds the targets, and reports whether there are several of them or of their ports.
func (b *agentBatch) resolve(ctx context.Context) (_ context.Context, isMany bool, err error) {
	if b.portTerm >= 0 {
		_, b.targets, err = b.Targets(ctx, b.Args[1])
		return ctx, true, err
	}
	ctx, b.targets, err = findTargets(ctx, b.Call, b.Args[1])
	return ctx, b.targets.IsList, err
}

// portsOf lists the chosen ports of a target.
func portsOf(ctx context.Context, c *shell.Call, t query.Target, choice counters.Choice) ([]uint8, error) {
	if !choice.All {
		return choice.Numbers, nil
	}
	if err := t.CheckLocal(); err != nil {
		return nil, err
	}
	node, err := query.LookUpNode(ctx, c.Opened().Client, t.Dest)
	return choice.Of(node.Ports), err
}

// each reaches every port of every target, and does some work there. A silent node costs two timeouts.
func (b *agentBatch) each(ctx context.Context, work func(*agentJob) error) []*agentJob {
	b.AsList()
	nameTargets(ctx, b.Call, b.targets.List)
	jobs := make([][]*agentJob, len(b.targets.List))
	eachAtOnce(ctx, b.Call, len(jobs), func(i int) {
		t := b.targets.List[i]
		numbers, err := portsOf(ctx, b.Call, t, b.ports)
		for _, number := range numbers {
			jobs[i] = append(jobs[i], &agentJob{target: t, port: strconv.Itoa(int(number))})
		}
		if len(jobs[i]) == 0 || err != nil {
			jobs[i] = []*agentJob{{target: t, err: err}}
		}
		if err != nil {
			return
		}
		var breaker parallel.Breaker
		parallel.Each(ctx, len(jobs[i]), parallel.SMPsPerNode, func(n int) {
			job := jobs[i][n]
			job.err = breaker.Do(func() (err error) {
				if job.agentCall, err = newAgentCall(ctx, b.Call, b.termsFor(b.Call, job.port)); err != nil {
					return err
				}
				if err := job.reach(wordOf(ctx, t)); err != nil {
					return err
				}
				return work(job)
			})
		})
	})
	return slices.Concat(jobs...)
}

func (b *agentBatch) get(ctx context.Context) error {
	jobs := b.each(ctx, func(job *agentJob) error {
		answers, err := job.query.Read(ctx)
		for _, record := range job.records(ctx, job.where(), answers, b.ForPeople()) {
			job.results = append(job.results, job.tag(record))
		}
		return cmp.Or(err, job.query.CapabilityErr)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var views []decode.View
	for _, job := range jobs {
		for _, record := range job.results {
			views = append(views, record.View)
		}
	}
	columns := b.columns(views)
	var failed failures
	for _, job := range jobs {
		failed.add(job.label(), job.err)
		if job.err == nil && job.query.Remark != "" {
			b.Notice("%s: %s", job.label(), job.query.Remark)
		}
		for _, record := range job.results {
			item := withHex(b.Call, record)
			if columns != nil && !answerHexFlag.Get(b.Call) {
				item = targetRow{record, job, columns}
			}
			if err := b.Emit(item); err != nil {
				return err
			}
		}
	}
	return errors.Join(failed.incomplete(len(jobs)), b.targets.Missing)
}

// tag adds the node's name to what a record says of itself.
func (j *agentJob) tag(r render.Record) render.Record {
	r.About = slices.Insert(r.About, 0, render.Key("name", render.Optional(j.target.Name)))
	return r
}

// columns returns the main fields, and the counters that are not zero everywhere. It is nil if rows will not do.
func (b *agentBatch) columns(views []decode.View) []*decode.Field {
	if len(views) == 0 || fullFlag.Get(b.Call) {
		return nil
	}
	layout := views[0].Layout()
	if slices.ContainsFunc(views, func(v decode.View) bool { return v.Layout() != layout }) {
		return nil
	}
	main := render.Columns(views)
	if main == nil {
		return nil
	}
	return slices.DeleteFunc(layout.Leaves(), func(f *decode.Field) bool {
		hasCounted := f.Kind() == decode.KindCounter && slices.ContainsFunc(views, func(v decode.View) bool {
			return v.Get(f).State() == decode.Present && !v.Get(f).IsZero()
		})
		// Each row starts with its LID and its port.
		return f.Name() == "PortSelect" || f.Name() == "LID" || !hasCounted && !slices.Contains(main, f)
	})
}

// targetRow is a record as one row of a table of many targets.
type targetRow struct {
	render.Record
	job     *agentJob
	columns []*decode.Field
}

// leadingCells says whose a row is.
func (j *agentJob) leadingCells() (titles []string, cells []render.Span) {
	q := j.query
	titles = []string{"NODE", "LID"}
	cells = []render.Span{render.Plain(j.target.Label()), lidCell(q.Dest.LID)}
	if q.HasPort {
		port := render.Plain("-")
		if number, isKnown := q.Port(); isKnown {
			port.Text = fmt.Sprint(number)
		}
		titles = append(titles, "PORT")
		cells = append(cells, port.Right())
	}
	return titles, cells
}

func (r targetRow) Text(p *render.Printer) {
	titles, cells := r.job.leadingCells()
	for _, f := range r.columns {
		value := r.View.Get(f)
		cell := render.Plain(value.String())
		if value.State() != decode.Present {
			cell.Text = "-"
		}
		if f.Kind() == decode.KindCounter {
			cell = cell.Right()
		}
		titles = append(titles, f.Name())
		cells = append(cells, cell)
	}
	p.Header(titles...)
	p.Row(cells...)
}
