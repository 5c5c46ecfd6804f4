package shell

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
)

// fieldChange is one field of a Set.
type fieldChange struct {
	field                 termField
	before, wanted, after decode.Value
}

// edit is one Set. A command has several only for a switch's SL-to-VL tables.
type edit struct {
	*change.Draft
	changes []fieldChange
}

func runChange(ctx context.Context, c *Call) error {
	ctx = query.ForWrite(ctx)
	q, err := newAgentQuery(ctx, c)
	if err != nil {
		return err
	}
	fields, err := q.namedFields()
	if err != nil {
		return err
	}
	if err := q.reach(ctx); err != nil {
		return err
	}
	if q.hasInputPorts && !q.inputGiven {
		return Usagef("a switch has an SL-to-VL table for each input port: say which with InputPort=N, or AllInputPorts=1")
	}
	edits, err := q.prepare(ctx, fields)
	if err != nil {
		return err
	}
	where := c.Describe(ctx, q.fabric, q.dest)
	confirmation := q.describeEdits(ctx, where, edits) + c.describeCables(ctx, q.fabric, q.dest, q.portsOf(fields)...)
	if ctx, err = q.fabric.Client.Permit(ctx, c.warn(confirmation, edits[0].Remark)); err != nil {
		return err
	}
	// The subnet manager may have changed other fields while the question was open.
	if !c.Options.AllowWrite {
		if edits, err = q.prepare(ctx, fields); err != nil {
			return err
		}
	}
	return q.write(ctx, where, edits)
}

// namedFields finds the fields to change, and the block that their indexes imply.
func (q *agentQuery) namedFields() ([]termField, error) {
	if len(q.fields) == 0 {
		return nil, Usagef("%s needs a Field=value to change: `help %s` lists the fields", q.Command.Name, q.attr.Name())
	}
	fields := make([]termField, len(q.fields))
	for i, term := range q.fields {
		var err error
		if fields[i], err = findField(q.attr, term.Name, optionNames(q.attr)...); err != nil {
			return nil, err
		}
	}
	block, isTable := q.modifierField(q.request, "Block")
	if !isTable || q.blockGiven || q.modSet {
		return fields, nil
	}
	list := fields[0].Field
	if list.Parent() != nil {
		list = list.Parent()
	}
	if fields[0].indexed && list.Count() > 0 && len(block.Field().Choices()) == 0 {
		_, first := q.attr.View(q.request).Get(list).Numbering()
		block.SetUint(uint64(max(fields[0].index-first, 0) / list.Count()))
		return fields, nil
	}
	return nil, Usagef("%s is a table: say which block to change, with block=N", q.attr.Name())
}

// prepare reads the attribute, and makes the Sets.
func (q *agentQuery) prepare(ctx context.Context, fields []termField) ([]edit, error) {
	drafts, err := q.agentAt(q.fabric, q.dest).Read(ctx, q.attr, q.eachTable()...)
	if err != nil {
		return nil, fmt.Errorf("nothing was written, because the attribute could not be read first: %w", err)
	}
	q.learnCapabilities(drafts[0].Port)
	edits := make([]edit, len(drafts))
	for i, draft := range drafts {
		if edits[i], err = q.fill(ctx, draft, fields); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// fill stores the terms' values in a Set.
func (q *agentQuery) fill(ctx context.Context, draft *change.Draft, fields []termField) (edit, error) {
	e := edit{Draft: draft}
	var named []decode.Value
	for i, f := range fields {
		wanted, err := f.in(q.Reveal(draft.View()))
		if err != nil {
			return e, err
		}
		before, _ := f.in(q.view(ctx, draft.Before))
		if before.State() == decode.Unsupported {
			return e, Usagef("the node at %s lacks %s, so it has no %s", q.dest, f.Requires(), f.Name())
		}
		if err := q.store(ctx, wanted, q.fields[i].Value); err != nil {
			return e, err
		}
		named = append(named, wanted)
		e.changes = append(e.changes, fieldChange{field: f, before: before, wanted: wanted})
	}
	return e, asRefusal(draft.Complete(named...))
}

// portsOf returns the ports that a Set concerns. Port 0 stands for the target's own.
func (q *agentQuery) portsOf(fields []termField) []uint8 {
	var ports []uint8
	switch {
	case q.attr.Name() == "SwitchPortCongestionSetting":
		for _, f := range fields {
			ports = append(ports, uint8(f.index))
		}
	case q.hasPort:
		for _, request := range q.eachTable() {
			ports = append(ports, uint8(q.portIn(request).Wire()))
		}
	default:
		ports = []uint8{0}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func answersBefore(edits []edit) []decode.MAD {
	answers := make([]decode.MAD, len(edits))
	for i, e := range edits {
		answers[i] = e.Before
	}
	return answers
}

func (q *agentQuery) describeEdits(ctx context.Context, where string, edits []edit) string {
	text := "change "
	for i, group := range q.groups(true, answersBefore(edits)) {
		if i > 0 {
			text += "\nand "
		}
		e := edits[group.first]
		text += q.attr.Name() + " " + render.Printable(q.record(ctx, where, e.Before, group.inputs).Where) + ":"
		for _, ch := range e.changes {
			text += fmt.Sprintf("\n  %s: %s -> %s", ch.field, ch.before, ch.wanted)
		}
		// The modifier, and no field, says what a subnet manager is to do.
		if control, ok := q.modifierField(e.Set, "Control"); ok && control.Wire() != 0 {
			text += fmt.Sprintf("\n  and tell the subnet manager: %s", control)
		}
	}
	return text
}

// write sends the Sets until one fails, and shows those that were made.
func (q *agentQuery) write(ctx context.Context, where string, edits []edit) error {
	var answers []decode.MAD
	var failure error
	for _, e := range edits {
		request := q.dest.Request(e.Set)
		request.Resend = q.On("resend")
		written, err := q.fabric.Client.Do(ctx, request)
		if err != nil {
			failure = err
			break
		}
		answers = append(answers, written.MAD)
	}
	for _, group := range q.groups(q.ForPeople(), answers, answersBefore(edits)) {
		e := edits[group.first]
		result := changed{
			Record: q.record(ctx, where, answers[group.first], group.inputs),
			before: q.view(ctx, e.Before), changes: e.changes,
		}
		for i := range e.changes {
			e.changes[i].after, _ = e.changes[i].field.in(result.View) // fill found it in the same layout
		}
		if err := q.Emit(result); err != nil {
			return err
		}
	}
	if failure != nil && len(answers) > 0 {
		return fmt.Errorf("only %d of %d tables were changed: %w", len(answers), len(edits), failure)
	}
	return failure
}

// changed is the result of a Set: the attribute as the node returned it, and as it was.
type changed struct {
	render.Record
	before  decode.View
	changes []fieldChange
}

func (c changed) Data() render.Object {
	return append(c.Record.Data(), render.Key("before", render.Fields{View: c.before}))
}

func (c changed) Text(p *render.Printer) {
	p.Line(render.Plain(c.View.Layout().Name()).As(render.Strong), render.Plain(" "+c.Where))
	row := func(name string, before, after decode.Value, remark string) {
		p.Row(render.Plain("  "+name), render.Plain(before.String()), render.Plain(after.String()), render.Plain(remark).As(render.Warning))
	}
	p.Header("  FIELD", "BEFORE", "AFTER", "")
	for _, ch := range c.changes {
		remark := ""
		if !same(ch.after, ch.wanted) && !mayStandFor(ch.after, ch.wanted) {
			remark = "asked for " + ch.wanted.String()
		}
		row(ch.field.String(), ch.before, ch.after, remark)
	}
	for _, f := range c.View.Layout().Leaves() {
		named := slices.ContainsFunc(c.changes, func(ch fieldChange) bool { return ch.field.Field == f })
		before := c.before.Get(f)
		after := c.View.Get(f)
		if !named && f.Count() == 0 && f.Kind() != decode.KindCounter && !change.IsEnabler(f) && !same(before, after) {
			row(f.Name(), before, after, "changed with it")
		}
	}
}

// mayStandFor reports whether a replay's answer has a stand-in that could be for a key.
func mayStandFor(answer, key decode.Value) bool {
	_, isStandIn := answer.StandIn()
	return isStandIn && !key.IsZero()
}

func same(a, b decode.Value) bool {
	if a.Field().Width() <= 64 && !a.IsList() {
		return a.Wire() == b.Wire()
	}
	return bytes.Equal(a.Bytes(), b.Bytes())
}
