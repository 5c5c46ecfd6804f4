package screen

import (
	"fmt"
	"slices"
	"strings"
)

// fixedKeys are what the screen does in every view.
var fixedKeys = []Binding{
	{Keys: "Ctrl-C", Help: "quit, whatever is going on"},
	{Keys: "Ctrl-Z", Help: "suspend; fg resumes"},
	{Keys: "Ctrl-L", Help: "draw the screen again"},
	{Keys: "mouse", Help: "a click selects, the wheel scrolls; Shift lets the terminal select text"},
}

// help is the page that ? shows.
type help struct {
	Page
	bindings []Binding
}

func newHelp(bindings []Binding) *help {
	bindings = slices.Concat(reachable(bindings), fixedKeys)
	return &help{bindings: slices.DeleteFunc(bindings, func(b Binding) bool { return b.Help == "" })}
}

func (h *help) draw(a Area) {
	keysWidth := 0
	for _, binding := range h.bindings {
		keysWidth = max(keysWidth, Width(binding.Keys))
	}
	var lines []Line
	for _, binding := range h.bindings {
		keys := binding.Keys
		for _, text := range wrap(binding.Help, a.Width-keysWidth-3) {
			label := fmt.Sprintf(" %-*s  ", keysWidth, keys)
			lines = append(lines, Line{{label, Heading}, {strings.TrimSpace(text), Normal}})
			keys = ""
		}
	}
	h.Draw(a, "Keys", lines)
}
