package commands

import (
	"context"
	"errors"
	"strconv"

	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/model"
	"madsh/internal/render"
	"madsh/internal/shell"
)

var followSLFlag = shell.NumberFlag{
	Name: "sl", Value: "N", Help: "follow this service level, 0 to 15, instead of the one that the SA gives",
}

func checkFollowedSL(c *shell.Call) error {
	if followSLFlag.Get(c) >= model.SLCount {
		return shell.Usagef("--sl takes a service level from 0 to 15")
	}
	return nil
}

// followSL follows the flag's SL, or else the SA's, or else SL 0. It reports whether it came to that.
func followSL(ctx context.Context, c *shell.Call, w *route.Walker, trace *route.Trace,
	ofSA func() (uint8, bool),
) (isAssumed bool) {
	w.FollowSL(ctx, trace, func() uint8 {
		if followSLFlag.Given(c) {
			return uint8(followSLFlag.Get(c))
		}
		sl, known := ofSA()
		isAssumed = !known
		return sl
	})
	var unrecorded []int
	for _, hop := range trace.Hops {
		switch err := hop.Lane.Err; {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, query.ErrNotRecorded):
			unrecorded = append(unrecorded, hop.Number)
		case fabric.UnlessFinal(err) == nil: // the node has no such table
			c.Notice("the VL of hop %d is not known: %v", hop.Number, err)
		}
	}
	if unrecorded != nil {
		c.Notice("not recorded, and so not known: the VL of hop %s, and whether the SL is dropped there",
			fabric.List(unrecorded, strconv.Itoa))
	}
	return isAssumed
}

func printAssumedSL(p *render.Printer) {
	p.Line(render.Plain("The SA's SL is not known, so this follows SL 0: --sl gives another.").As(render.Faint))
}

// laneCells are a hop's SL and VL.
func laneCells(lane route.Lane) []render.Span {
	if !lane.Known {
		return make([]render.Span, 2)
	}
	return []render.Span{render.Plainf("%d", lane.SL).Right(), render.Plainf("%d", lane.VL).Right()}
}
