package screen

import (
	"slices"
	"strings"
)

// A Binding gives keys a meaning. A view's bindings also make its line of hints and its help.
type Binding struct {
	// Keys are names with spaces between them: a character, Space, Enter, Esc, Tab, Shift-Tab, Backspace, Up, Down,
	// Left, Right, PgUp, PgDn, Home, End, F1, or Ctrl-F. The hint shows the first.
	Keys string
	// Hint is a word or two for the last line, or "" to leave it out. Hints that do not fit are dropped from the end.
	Hint string
	// Help is the line for ?, or "" to leave it out.
	Help string
	Do   func()
}

// Press runs the first binding for a key, if there is one.
func Press(bindings []Binding, key string) {
	for _, binding := range bindings {
		if slices.Contains(strings.Fields(binding.Keys), key) {
			binding.Do()
			return
		}
	}
}

// reachable leaves out the keys that an earlier binding has taken, so that no hint is untrue.
func reachable(bindings []Binding) []Binding {
	var kept []Binding
	var taken []string
	for _, binding := range bindings {
		keys := slices.DeleteFunc(strings.Fields(binding.Keys), func(key string) bool {
			return slices.Contains(taken, key)
		})
		taken = append(taken, keys...)
		if len(keys) > 0 {
			binding.Keys = strings.Join(keys, " ")
			kept = append(kept, binding)
		}
	}
	return kept
}

func (s *Screen) bindings() []Binding { return slices.Concat(s.ownBindings(), s.commonBindings()) }

func (s *Screen) ownBindings() []Binding {
	if s.help != nil {
		return s.help.Keys()
	}
	return s.view.Keys()
}

func (s *Screen) commonBindings() []Binding {
	if s.help != nil {
		return []Binding{{Keys: "Esc q ? F1 Enter", Hint: "close help", Do: func() { s.help = nil }}}
	}
	return []Binding{
		{Keys: "? F1", Hint: "help", Help: "show this help", Do: func() { s.help = newHelp(s.bindings()) }},
		{Keys: "q", Hint: "quit", Help: "quit", Do: s.cancel},
	}
}

// drawHints puts help and quit at the right, where they always fit. A click on a hint presses its key.
func (s *Screen) drawHints(row Area) {
	const gap = 2
	own := reachable(s.ownBindings())
	all := reachable(s.bindings())
	width := 0
	for _, binding := range all[len(own):] {
		width += gap + Width(hintOf(binding).String())
	}
	left, right := row.SplitColumns(row.Width - width)
	drawHintsFrom(left, 0, gap, own)
	drawHintsFrom(right, gap, gap, all[len(own):])
}

func hintOf(binding Binding) Line {
	key, _, _ := strings.Cut(binding.Keys, " ")
	return Line{{key, Heading}, {" " + binding.Hint, Normal}}
}

func drawHintsFrom(row Area, x, gap int, bindings []Binding) {
	for _, binding := range bindings {
		if binding.Hint == "" {
			continue
		}
		hint := hintOf(binding)
		width := Width(hint.String())
		if x+width > row.Width {
			return
		}
		row.Sub(x, 0, width, 1).OnClick(func(int, int) { binding.Do() })
		x = row.Line(x, 0, hint) + gap
	}
}
