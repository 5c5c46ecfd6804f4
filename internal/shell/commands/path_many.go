package commands

import (
	"strings"

	"madsh/internal/fabric/route"
	"madsh/internal/render"
)

// pathRow is one of many paths.
type pathRow struct{ pathItem }

func briefPath(item render.Item) render.Item {
	if path, ok := item.(pathItem); ok && !path.full && path.Record.Bytes() != nil {
		return pathRow{path}
	}
	return item
}

func (r pathRow) Text(p *render.Printer) {
	cells := []render.Span{render.Plain(r.from), render.Plain(r.to)}
	for _, name := range []string{"MTU", "Rate", "SL", "P_Key"} {
		cells = append(cells, render.Plain(r.Record.Get(r.Record.Layout().MustField(name)).String()))
	}
	var low []string
	for i, limit := range []route.Limit{r.MTU, r.Rate} {
		if limit.IsLow() {
			low = append(low, [...]string{"MTU", "rate"}[i])
		}
	}
	p.Header("FROM", "TO", "MTU", "RATE", "SL", "P_KEY", "HOPS", "BELOW BOTH ENDS")
	p.Row(append(cells, render.Plainf("%d", len(r.Trace.Hops)).Right(),
		render.Plain(strings.Join(low, ", ")).As(render.Warning))...)
}
