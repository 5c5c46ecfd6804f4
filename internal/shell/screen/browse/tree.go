package browse

import (
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell/screen"
)

// tree shows an outline's parts. What is open, and where the cursor is, carry over from frame to frame by name.
type tree struct {
	list  screen.List
	parts []*frame.Part
	rows  []treeRow
	// isOpen has the paths that the user has opened or closed.
	isOpen map[string]bool
	// chosen is the path that the user last moved to.
	chosen string
	onMove func()
	height int
}

type treeRow struct {
	part *frame.Part
	// path is the names down to the part, each on a line.
	path string
	// parent is a row, or none.
	parent, depth int
	isOpen        bool
}

func newTree(onMove func()) *tree {
	t := &tree{isOpen: map[string]bool{}, onMove: onMove}
	t.list = screen.List{Len: func() int { return len(t.rows) }, OnMove: t.moved, OnOpen: t.toggle}
	return t
}

func (t *tree) moved() {
	t.chosen = t.rows[t.list.Cursor].path
	t.onMove()
}

func (t *tree) part() *frame.Part { return t.rows[t.list.Cursor].part }

// show takes another frame's parts. If they lack the chosen one, the payload comes to the top.
func (t *tree) show(parts []*frame.Part) {
	t.parts = parts
	t.flatten()
	if row := t.chosenRow(); row != none {
		t.list.Top += row - t.list.Cursor
		t.list.Cursor = row
		return
	}
	t.list.Cursor = max(slices.IndexFunc(t.rows, func(row treeRow) bool { return row.part.IsPayload }), 0)
	t.list.Top = t.list.Cursor
}

// chosenRow is none if the chosen part is not in the tree, or is folded away.
func (t *tree) chosenRow() int {
	return slices.IndexFunc(t.rows, func(row treeRow) bool { return row.path == t.chosen })
}

func (t *tree) flatten() {
	t.rows = t.rows[:0]
	t.add(t.parts, none, 0, "")
}

func (t *tree) add(parts []*frame.Part, parent, depth int, above string) {
	for _, part := range parts {
		path := above + part.Name + "\n"
		isOpen, isSet := t.isOpen[path]
		if !isSet {
			isOpen = startsOpen(part, len(parts))
		}
		isOpen = isOpen && part.HasParts()
		t.rows = append(t.rows, treeRow{part, path, parent, depth, isOpen})
		if isOpen {
			t.add(part.Parts(), len(t.rows)-1, depth+1, path)
		}
	}
}

// startsOpen is true of the payload and its groups, and of a list that is all there is to see.
func startsOpen(part *frame.Part, siblings int) bool {
	field := part.Value.Field()
	switch {
	case part.IsLeaf() || part.Style == render.Faint:
		return false
	case field == nil:
		return part.IsPayload
	}
	return siblings == 1 || field.Kind() == decode.KindGroup && field.Count() == 0
}

// reach opens the way down to a part, and puts the cursor on it.
func (t *tree) reach(way []*frame.Part) {
	t.chosen = ""
	for _, part := range way {
		t.isOpen[t.chosen] = true
		t.chosen += part.Name + "\n"
	}
	t.flatten()
	t.list.Show(t.chosenRow())
}

func (t *tree) setOpen(isOpen bool) {
	if !t.part().HasParts() {
		return
	}
	t.isOpen[t.rows[t.list.Cursor].path] = isOpen
	t.flatten()
	if isOpen {
		// Scroll as far as shows the most of it.
		t.list.Top = max(t.list.Top, t.list.Cursor-max(t.height-1-len(t.part().Parts()), 0))
	}
	t.moved()
}

func (t *tree) toggle() { t.setOpen(!t.rows[t.list.Cursor].isOpen) }

func (t *tree) closeOrLeave() {
	if row := t.rows[t.list.Cursor]; row.isOpen || row.parent == none {
		t.setOpen(false)
	} else {
		t.list.Cursor = row.parent
		t.moved()
	}
}

func (t *tree) keys() []screen.Binding {
	return append([]screen.Binding{
		{Keys: "Enter Space", Help: "open or close a header, a record, a list or a field's flags", Do: t.toggle},
		{Keys: "Right l", Help: "open", Do: func() { t.setOpen(true) }},
		{Keys: "Left h", Help: "close, or go to the heading above", Do: t.closeOrLeave},
	}, t.list.Keys()...)
}

var styles = [...]screen.Style{
	render.Strong: screen.Strong, render.Faint: screen.Faint, render.Good: screen.Good,
	render.Warning: screen.Warning, render.Bad: screen.Bad,
}

func (row treeRow) label() string {
	sign := "  "
	if row.isOpen {
		sign = "▾ "
	} else if row.part.HasParts() {
		sign = "▸ "
	}
	return strings.Repeat(" ", row.depth) + sign + row.part.Name
}

func (t *tree) draw(a screen.Area) {
	const gap = 2
	t.height = a.Height
	// Values line up among siblings. A long table's are all alike, so the last speaks for them.
	columns := map[int]int{}
	columnOf := func(parent int) int {
		if _, isKnown := columns[parent]; !isKnown {
			parts := t.parts
			depth := 0
			if parent != none {
				parts = t.rows[parent].part.Parts()
				depth = t.rows[parent].depth + 1
			}
			for _, part := range parts[max(len(parts)-256, 0):] {
				if parent != none || !part.IsPayload || part.Text() != "" {
					columns[parent] = max(columns[parent], screen.Width(treeRow{part: part, depth: depth}.label())+gap)
				}
			}
		}
		return min(columns[parent], a.Width*3/5)
	}
	t.list.Draw(a, func(line screen.Area, i int) {
		row := t.rows[i]
		style := styles[row.part.Style]
		nameStyle := style
		if row.depth == 0 {
			nameStyle = screen.Strong
		}
		if i == t.list.Cursor && t.list.IsUnfocused {
			defer line.Restyle(screen.Heading)
		}
		x := line.Text(0, 0, row.label(), nameStyle) + gap
		if row.isOpen && !row.part.IsLeaf() && !row.part.IsPayload {
			return
		}
		text := row.part.Text()
		// A long value starts early rather than lose its end.
		start := max(x, columnOf(row.parent))
		if latest := line.Width - screen.Width(text); latest >= x && row.depth > 0 {
			start = min(start, latest)
		}
		line.Text(start, 0, text, style)
	})
}

// outOfSight says how many rows are above and below those drawn.
func (t *tree) outOfSight(height int) string {
	var words []string
	if t.list.Top > 0 {
		words = append(words, fmt.Sprintf("▲%d", t.list.Top))
	}
	if below := len(t.rows) - t.list.Top - height; below > 0 {
		words = append(words, fmt.Sprintf("▼%d", below))
	}
	return strings.Join(words, " ")
}
