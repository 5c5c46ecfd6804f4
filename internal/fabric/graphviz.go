package fabric

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/load"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

const slowStyle = ", color=red, fontcolor=red"

// WriteGraph writes the fabric for Graphviz. Links below what their ends support are red.
func (f *Result) WriteGraph(output io.Writer, namer Namer) error {
	return f.writeGraph(output, namer, func(p *topology.Port) string {
		label := `label="` + p.String() + `"`
		if f.IsSlow(p) {
			return label + slowStyle
		}
		return label
	})
}

// writeGraph leaves out the cables for which describe gives no attributes, and the nodes that have only such cables.
func (f *Result) writeGraph(output io.Writer, namer Namer, describe func(*topology.Port) string) error {
	attributes := map[*topology.Port]string{}
	isShown := map[*topology.Node]bool{}
	for p := range f.Cables() {
		attributes[p] = describe(p)
		for _, n := range []*topology.Node{p.Node, p.Peer.Node} {
			isShown[n] = isShown[n] || attributes[p] != ""
		}
	}
	w := bufio.NewWriter(output)
	fmt.Fprint(w, "graph fabric {\n\trankdir=LR;\n\tnode [fontname=Helvetica];\n"+
		"\tedge [fontname=Helvetica, fontsize=9];\n")
	ids := make(map[*topology.Node]string, len(f.Nodes))
	twins := make(map[decode.GUID]int, len(f.Nodes))
	for _, n := range f.Nodes {
		ids[n] = `"` + n.GUID.String() + strings.Repeat("+", twins[n.GUID]) + `"`
		twins[n.GUID]++
		if shown, isCabled := isShown[n]; isCabled && !shown {
			continue
		}
		shape := "ellipse"
		switch n.Type {
		case topology.Switch:
			shape = "box"
		case topology.Router:
			shape = "diamond"
		}
		label := dotEscaper.Replace(text.Printable(namer.Node(n)))
		separator := `\nLID `
		for i := range n.Ports {
			if p := &n.Ports[i]; p.LID != 0 {
				label += separator + model.LIDRange(p.LID, p.LMC)
				separator = ", "
			}
		}
		fmt.Fprintf(w, "\t%s [shape=%s, label=\"%s\"];\n", ids[n], shape, label)
	}
	for p := range f.Cables() {
		if attributes[p] != "" {
			fmt.Fprintf(w, "\t%s -- %s [taillabel=%d, headlabel=%d, %s];\n",
				ids[p.Node], ids[p.Peer.Node], p.Number, p.Peer.Number, attributes[p])
		}
	}
	fmt.Fprintln(w, "}")
	return w.Flush()
}

// dotEscaper is for a quoted label, in which Graphviz also expands backslash sequences and HTML entities.
var dotEscaper = strings.NewReplacer("&", "&amp;", `"`, `\"`, `\`, `\\`)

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
