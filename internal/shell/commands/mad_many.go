package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

// sendToMany sends one MAD to each target.
func sendToMany(ctx context.Context, c *shell.Call, targets query.Targets, draft request.Draft) (err error) {
	c.AsList()
	list := targets.List
	nameTargets(ctx, c, list)
	answers := make([]umad.Response, len(list))
	errs := make([]error, len(list))
	send := func(i int) {
		own := draft
		own.MAD = slices.Clone(draft.MAD) // each gets its own route
		targetCtx, word := wordOf(ctx, list[i])
		answers[i], errs[i] = SendMAD(targetCtx, c.Session, word, own)
	}
	if umad.IsWrite(draft.MAD) {
		if ctx, err = permitMany(ctx, c, targets, draft); err != nil {
			return err
		}
		for i := 0; i < len(list) && ctx.Err() == nil; i++ {
			send(i)
		}
	} else {
		eachAtOnce(ctx, c, len(list), send)
	}
	var failed failures
	for i, t := range list {
		failed.add(t.Label(), errs[i])
		if answers[i].MAD != nil {
			err = errors.Join(err, c.Emit(targetAnswer{madWithHex(c, answers[i]), t}))
		}
	}
	return errors.Join(err, ctx.Err(), failed.incomplete(len(list)), targets.Missing)
}

func permitMany(ctx context.Context, c *shell.Call, targets query.Targets, d request.Draft) (context.Context, error) {
	if targets.Missing != nil {
		return ctx, fmt.Errorf("nothing was sent, because a write needs all its targets: %w", targets.Missing)
	}
	var changes []string
	for _, t := range targets.List {
		changes = append(changes, fmt.Sprintf("send %s %s of attribute %#04x to %s",
			d.MAD.Class(), d.MAD.Method(), uint16(d.MAD.AttrID()), render.Printable(t.Label())))
	}
	return c.Opened().Client.Permit(ctx, listChanges(changes))
}

// targetAnswer is the answer of one of many targets.
type targetAnswer struct {
	render.Item
	target query.Target
}

func (a targetAnswer) Data() render.Object {
	return append(render.Object{render.Key("target", render.String(a.target.Label()))}, a.Item.Data()...)
}

func (a targetAnswer) Text(p *render.Printer) {
	p.Line(render.Plain(a.target.Label() + ":").As(render.Strong))
	a.Item.Text(p)
}
