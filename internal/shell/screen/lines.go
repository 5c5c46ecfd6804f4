package screen

import (
	"regexp"
	"strings"

	"madsh/internal/render"
)

var (
	printerStyle  = regexp.MustCompile(`\x1b\[([0-9]+)m`)
	printerStyles = map[string]Style{"1": Strong, "2": Faint, "31": Bad, "32": Good, "33": Warning}
)

// Lines returns what a command would print for an item, fitted to a width.
func Lines(item render.Item, width int) []Line {
	p := render.Printer{Color: true, Width: width}
	item.Text(&p)
	p.EndTable()
	return ParseLines(render.Wrap(string(p.Buf), width))
}

// ParseLines splits a [render.Printer]'s coloured text. Any other escape sequence stays text.
func ParseLines(text string) []Line {
	var lines []Line
	style := Normal
	for rest := range strings.Lines(text) {
		rest = strings.TrimSuffix(rest, "\n")
		var line Line
		start := 0
		for _, match := range printerStyle.FindAllStringSubmatchIndex(rest, -1) {
			line = append(line, Span{rest[start:match[0]], style})
			style = printerStyles[rest[match[2]:match[3]]]
			start = match[1]
		}
		lines = append(lines, append(line, Span{rest[start:], style}))
	}
	return lines
}
