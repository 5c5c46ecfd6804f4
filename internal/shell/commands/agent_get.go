package commands

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/request"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// agentCall is a get or a set of one attribute.
type agentCall struct {
	*shell.Call
	query *request.Agent
	// fields are what a set names, and edits the Sets that change them.
	fields []request.Field
	edits  []change.Edit
}

func newAgentCall(ctx context.Context, c *shell.Call, terms []shell.Term) (*agentCall, error) {
	attr, err := c.Attribute(c.Command.Class, c.Args[0])
	if err != nil {
		return nil, err
	}
	q, err := builder(c.Session).Agent(ctx, attr, terms)
	return &agentCall{Call: c, query: q}, err
}

func (c *agentCall) reach(ctx context.Context, target string) error {
	open, err := c.Open(ctx)
	if err != nil {
		return err
	}
	return c.query.Reach(ctx, open.Resolver, open.PMA.Paths, target)
}

func runGet(ctx context.Context, call *shell.Call) error {
	c, err := newAgentBatch(ctx, call)
	if err != nil {
		return err
	}
	q := c.query
	if len(q.Values) > 0 {
		return q.RefuseTerm(q.Values[0].Name)
	}
	ctx, isMany, err := c.resolve(ctx)
	if err != nil {
		return err
	}
	if isMany {
		return c.get(ctx)
	}
	if err := c.reach(ctx, c.Args[1]); err != nil {
		return err
	}
	answers, err := q.Read(ctx)
	if q.IsList {
		c.AsList()
	}
	if q.Remark != "" {
		c.Notice("%s", q.Remark)
	}
	if len(q.Groups(false, answers)) == 0 { // none came
		return cmp.Or(err, q.CapabilityErr)
	}
	records := c.records(ctx, describe(ctx, c.Call, q.Dest), answers, c.ForPeople() && !c.WantsEveryRow())
	if err := emitEach(c.Call, records, func(r render.Record) render.Item { return withHex(c.Call, r) }); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("the table is incomplete: %w", err)
	}
	return q.CapabilityErr
}

// records has a record for each answer, or if they are folded, for each group of equal ones.
func (c *agentCall) records(ctx context.Context, where string, answers []decode.MAD, fold bool) (all []render.Record) {
	for _, group := range c.query.Groups(fold, answers) {
		record := c.record(ctx, where, answers[group.First], group.Inputs)
		record.Latency = c.query.Latencies[group.First]
		all = append(all, record)
	}
	return all
}

// record says whose attribute an answer is. An SL-to-VL table is that of some input ports.
func (c *agentCall) record(ctx context.Context, where string, answer decode.MAD, inputs request.Ports) render.Record {
	q := c.query
	r := render.Record{View: q.View(ctx, answer), Where: "of " + where, Full: fullFlag.Get(c.Call), TID: answer.TID()}
	if q.Dest.LID != 0 {
		r.About = append(r.About, render.Key("lid", render.Int(q.Dest.LID)))
	} else {
		r.About = append(r.About, render.Key("route", render.String(q.Dest.Route.String())))
	}
	if port, ok := q.PortOf(answer); ok {
		r.Where += fmt.Sprintf(", port %d", port)
		r.About = append(r.About, render.Key("port", render.Uint(port)))
	}
	if q.HasInputPorts {
		r.Where += ", from input " + inputs.String()
		r.About = append(r.About, render.Key("input_port", render.Uint(inputs[0])))
	}
	for _, name := range []string{"Block", "Position"} {
		if v, ok := q.ModifierField(answer, name); ok {
			r.Where += fmt.Sprintf(", %s %s", strings.ToLower(name), v)
			r.About = append(r.About, render.Key(strings.ToLower(name), render.Uint(v.Wire())))
		}
	}
	r.About = append(r.About, render.Key("mod", render.Uint(answer.Modifier())))
	return r
}
