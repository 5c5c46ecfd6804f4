package commands

import (
	"cmp"
	"context"
	"fmt"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/internal/render"
	"madsh/internal/shell"
)

func runChange(ctx context.Context, call *shell.Call) error {
	ctx = query.ForWrite(ctx)
	c, err := newAgentBatch(ctx, call)
	if err != nil {
		return err
	}
	q := c.query
	if len(q.Values) == 0 {
		return shell.Usagef("%s needs a Field=value to change: `help %s` lists the fields",
			c.Command.Name, q.Attr.Name())
	}
	if c.fields, err = q.NamedFields(); err != nil {
		return err
	}
	ctx, isMany, err := c.resolve(ctx)
	if err != nil {
		return err
	}
	if isMany {
		return c.set(ctx)
	}
	if err := c.reach(ctx, c.Args[1]); err != nil {
		return err
	}
	if err := c.prepare(ctx); err != nil {
		return err
	}
	if q.IsList {
		c.AsList()
	}
	where := describe(ctx, c.Call, q.Dest)
	if ctx, err = permit(ctx, c.Call, c.confirmation(ctx, where), c.prepare); err != nil {
		return err
	}
	items, err := c.write(ctx, where)
	return cmp.Or(emitAll(c.Call, items), err)
}

// prepare reads the attribute, and makes the edits. It may be called again.
func (c *agentCall) prepare(ctx context.Context) (err error) {
	c.edits, err = agentAt(c.Call, c.query.Dest).Prepare(ctx, c.query, c.fields)
	return err
}

func (c *agentCall) write(ctx context.Context, where string) (items []editItem, _ error) {
	q := c.query
	answers, err := agentAt(c.Call, q.Dest).Write(ctx, c.edits, resendFlag.Get(c.Call))
	for _, group := range q.Groups(c.ForPeople(), answers, answersBefore(c.edits)) {
		edit := c.edits[group.First]
		record := c.record(ctx, where, answers[group.First], group.Inputs)
		record.Latency = edit.Latency
		items = append(items, editItem{record, q.View(ctx, edit.Before), edit, group.Inputs})
	}
	return items, err
}

func answersBefore(edits []change.Edit) []decode.MAD {
	answers := make([]decode.MAD, len(edits))
	for i, e := range edits {
		answers[i] = e.Before
	}
	return answers
}

// confirmation says what the edits change, and what is cabled there.
func (c *agentCall) confirmation(ctx context.Context, where string) string {
	q := c.query
	text := "change "
	for i, group := range q.Groups(true, answersBefore(c.edits)) {
		if i > 0 {
			text += "\nand "
		}
		e := c.edits[group.First]
		text += q.Attr.Name() + " " + render.Printable(c.record(ctx, where, e.Before, group.Inputs).Where) + ":"
		for _, ch := range e.Changes {
			text += fmt.Sprintf("\n  %s: %s -> %s", ch.Field, ch.Before, ch.Wanted)
		}
		// A command to a subnet manager is in the modifier, not in a field.
		if control, ok := q.ModifierField(e.Set, "Control"); ok && control.Wire() != 0 {
			text += fmt.Sprintf("\n  and tell the subnet manager: %s", control)
		}
	}
	text += describeCables(ctx, c.Call, q.Dest, q.PortsOf(c.fields)...)
	return warn(c.Call, text, c.edits[0].Remark)
}

// editItem is the result of a Set: the attribute as the node returned it, and as it was.
type editItem struct {
	render.Record
	before decode.View
	edit   change.Edit
	inputs request.Ports
}

func (c editItem) Data() render.Object {
	return append(c.Record.Data(), render.Key("before", render.Fields{View: c.before}))
}

func (c editItem) Text(p *render.Printer) {
	p.Line(render.Plain(c.View.Layout().Name()).As(render.Strong), render.Plain(" "+c.Where))
	p.Header("  FIELD", "BEFORE", "AFTER", "")
	for _, cells := range c.rows() {
		cells[0].Text = "  " + cells[0].Text
		p.Row(cells...)
	}
}

// rows has the name, the two values and a remark for each field that was named or that changed.
func (c editItem) rows() (rows [][]render.Span) {
	row := func(name string, before, after decode.Value, remark string) {
		rows = append(rows, []render.Span{
			render.Plain(name), render.Plain(before.String()), render.Plain(after.String()),
			render.Plain(remark).As(render.Warning),
		})
	}
	for _, ch := range c.edit.Changes {
		after, _ := ch.Field.In(c.View) // the Set has it, in the same layout
		remark := ""
		if !ch.Took(after) {
			remark = "asked for " + ch.Wanted.String()
		}
		row(ch.Field.String(), ch.Before, after, remark)
	}
	for _, f := range c.edit.SideEffects(c.before, c.View) {
		row(f.Name(), c.before.Get(f), c.View.Get(f), "changed with it")
	}
	return rows
}
