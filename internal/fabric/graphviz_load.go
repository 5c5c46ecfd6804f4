package fabric

import (
	"fmt"
	"io"

	"madsh/internal/model/load"
	"madsh/internal/model/topology"
)

// WriteLoadGraph writes the cables of some links for Graphviz. A label has the pairs each way, from tail to head
// first. The busier direction sets the width, and makes the cable orange if it is oversubscribed.
func (f *Result) WriteLoadGraph(output io.Writer, namer Namer, links []load.Link) error {
	const widest = 6
	from := make(map[*topology.Port]load.Link, len(links))
	worst := 1.0
	for _, link := range links {
		from[link.Port] = link
		worst = max(worst, link.Oversubscription)
	}
	return f.writeGraph(output, namer, func(p *topology.Port) string {
		out := from[p]
		back := from[p.Peer]
		if out.Port == nil && back.Port == nil {
			return ""
		}
		busier := max(out.Oversubscription, back.Oversubscription)
		style := ""
		switch {
		case f.IsSlow(p):
			style = slowStyle
		case busier > 1:
			style = ", color=darkorange"
		case out.Pairs+back.Pairs == 0:
			style = ", style=dashed, color=gray"
		}
		return fmt.Sprintf(`label="%d/%d pairs\nload %.2f", penwidth=%.1f%s`,
			out.Pairs, back.Pairs, busier, 1+(widest-1)*busier/worst, style)
	})
}
