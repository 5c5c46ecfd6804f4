package browse

import (
	"fmt"
	"slices"

	"madsh/internal/pipeline/index"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell/screen"
)

type pane int

const (
	listPane pane = iota
	treePane
	bytesPane
	paneCount
)

// none is the position of no frame.
const none = -1

// frames is the first tab: the list above, and below it the fields and bytes of the frame under its cursor.
type frames struct {
	*browser
	list   screen.List
	fields *fields
	focus  pane
	// isZoomed gives the list, or the fields and bytes, the whole tab.
	isZoomed bool

	scope *scope
	// trail is where Esc goes back to, the latest last, and filters what was typed.
	trail   []place
	filters []string
	// wanted is the position that the cursor goes to once a search has come that far.
	wanted      int
	isFollowing bool

	// current is the frame at the position shown, or nil with the reason in unreadable.
	shown      int
	current    *frame.Frame
	unreadable error

	// marks are positions, in order. exporting is the export that is running, and exports is what was typed for each.
	marks     []int
	exporting *job
	exports   []string
	// stripWidth is the columns of the rate strip's graph.
	stripWidth int
}

func newFrames(b *browser) *frames {
	f := &frames{browser: b, fields: newFields(), scope: &scope{ix: b.Index}, wanted: none, shown: none}
	f.list = screen.List{
		Len: func() int { return f.scope.len() }, OnOpen: func() { f.setFocus(treePane) },
		OnMove: func() {
			f.wanted = none
			f.isFollowing = f.IsLive && f.list.IsAtEnd() && f.focus == listPane
		},
	}
	return f
}

// position returns that of the frame under the cursor, or none.
func (f *frames) position() int { return f.scope.position(f.list.Cursor) }

// setFocus holds the list still while the user looks into a frame.
func (f *frames) setFocus(to pane) {
	f.focus = (to + paneCount) % paneCount
	f.fields.setFocus(f.focus)
	if f.focus != listPane {
		f.isFollowing = false
	}
}

func (f *frames) Keys() []screen.Binding {
	keys := slices.Concat(f.searchKeys(), f.jumpKeys(), []screen.Binding{
		{Keys: "Tab", Hint: "pane", Help: "to the next pane: list, fields, bytes; Shift-Tab goes back",
			Do: func() { f.setFocus(f.focus + 1) }},
		{Keys: "Shift-Tab", Do: func() { f.setFocus(f.focus - 1) }},
		{Keys: "z", Help: "give this half of the screen all of it, or give it back",
			Do: func() { f.isZoomed = !f.isZoomed }},
		{Keys: "J", Help: "to the next MAD, from any pane; K goes to the one before",
			Do: func() { screen.Press(f.list.Keys(), "Down") }},
		{Keys: "K", Do: func() { screen.Press(f.list.Keys(), "Up") }},
	})
	keys = f.withMarkKeys(keys)
	if f.focus != listPane {
		toList := screen.Binding{Keys: "Esc", Hint: "list", Help: "to the list", Do: func() { f.setFocus(listPane) }}
		return slices.Concat([]screen.Binding{toList}, keys, f.fields.keys())
	}
	follow := screen.Binding{Keys: "End G", Help: "to the last MAD, and follow as more come", Do: func() {
		f.wanted = none
		f.isFollowing = true
	}}
	toFields := screen.Binding{Keys: "Enter Right l", Help: "to the MAD's fields", Do: func() { f.setFocus(treePane) }}
	return slices.Concat(keys, []screen.Binding{toFields, follow}, f.list.Keys())
}

func (f *frames) Draw(a screen.Area) {
	const minForStrip = 16
	f.placeCursor()
	f.load()
	f.stripWidth = a.Width - stripLabel
	if a.Height >= minForStrip {
		f.drawStrip(a.Row(0))
		_, a = a.SplitRows(1)
	}
	above, below := a.SplitRows(a.Height * 3 / 7)
	switch {
	case !f.isZoomed:
		f.drawList(above)
		f.drawFrame(below)
	case f.focus == listPane:
		f.drawList(a)
	default:
		f.drawFrame(a)
	}
}

// placeCursor moves the cursor as the index or a search grows.
func (f *frames) placeCursor() {
	progress := f.scope.progress()
	switch {
	case f.isFollowing:
		f.list.Cursor = max(f.scope.len()-1, 0)
	case f.wanted != none:
		row, _ := f.scope.row(f.wanted)
		f.list.Show(row)
		if progress.Done || f.position() >= f.wanted || progress.Frames > f.wanted {
			f.wanted = none
		}
	}
	for ; f.scope.selection != nil && f.scope.noticed < len(progress.Notices); f.scope.noticed++ {
		f.screen.Say("%s", progress.Notices[f.scope.noticed])
	}
}

// load reads the frame under the cursor, and again while it is a request that may yet be judged.
func (f *frames) load() {
	position := f.position()
	if position == f.shown && (f.current == nil || !f.current.IsRequest()) {
		return
	}
	f.current = nil
	f.unreadable = nil
	if position != none {
		f.current, f.unreadable = f.Index.Frame(position)
	}
	if position != f.shown || f.current == nil {
		f.fields.show(f.current)
	}
	f.shown = position
}

func (f *frames) drawList(a screen.Area) {
	a.OnClick(func(int, int) { f.setFocus(listPane) })
	rule, rows := a.SplitRows(1)
	progress := f.scope.progress()
	drawRule(rule, f.scope.title(), f.markStatus()+f.listStatus(progress), f.focus == listPane)
	if err := failure(progress); err != nil && f.scope.selection != nil {
		rows.Text(0, 0, "the search is incomplete: "+err.Error(), screen.Bad)
		_, rows = rows.SplitRows(1)
	}
	if caveat := f.scope.caveat(); caveat != "" {
		rows.Text(2, 0, caveat, screen.Warning)
		_, rows = rows.SplitRows(1)
	}
	if f.scope.len() == 0 {
		rows.Text(2, 0, f.emptyText(progress), screen.Faint)
	}
	f.list.IsUnfocused = f.focus != listPane
	nextError := none
	hasError := true
	f.list.Draw(rows, func(row screen.Area, i int) {
		position := f.scope.position(i)
		if hasError && nextError < position {
			nextError, hasError = f.Index.NextError(position-1, f.scope.selection)
		}
		if hasError && nextError == position {
			row.Text(1, 0, "!", screen.Bad)
		}
		f.drawMark(row.Sub(0, 0, 1, 1), position)
		_, line := row.SplitColumns(2)
		f.drawLine(line, position)
		if i == f.list.Cursor && f.list.IsUnfocused {
			line.Restyle(screen.Heading)
		}
	})
}

func (f *frames) drawLine(row screen.Area, position int) {
	shown, err := f.Index.Frame(position)
	if err != nil {
		row.Text(0, 0, fmt.Sprintf("%5d  cannot be read", f.Index.Number(position)), screen.Bad)
		return
	}
	shown.Style.PrefersNames = true
	row.Line(0, 0, screen.Lines(shown, row.Width)[0])
}

func (f *frames) emptyText(progress index.Progress) string {
	switch {
	case f.scope.selection == nil && progress.Done:
		return "There are no MADs."
	case f.scope.selection == nil:
		return "Waiting for the first MAD."
	case progress.Done:
		return "No MAD matches. / changes the filter, and Esc goes back."
	}
	return "No MAD matches so far."
}

func (f *frames) listStatus(progress index.Progress) string {
	count := f.scope.len()
	status := render.Grouped(min(f.list.Cursor+1, count)) + " of " + render.Grouped(count)
	all := f.Index.Progress()
	if f.scope.selection != nil && !progress.Done && (!f.IsLive || all.Frames-progress.Frames > 1000) {
		status += ", searching" + percent(progress.Fraction)
	}
	switch {
	case progress.Done:
	case f.isFollowing:
		status += ", following"
	case f.IsLive:
		status += ", held: G follows"
	}
	return status
}

// drawRule heads a pane, and makes the title of the one that has the keys stand out.
func drawRule(row screen.Area, title, status string, hasFocus bool) {
	row.Rule(0, "", screen.Faint)
	if status != "" {
		inside, _ := row.SplitColumns(-1)
		row, _ = row.SplitColumns(inside.Right(0, " "+status+" ", screen.Normal))
	}
	style := screen.Normal
	if hasFocus {
		style = screen.Heading
	}
	// The end of a long filter is what was added last.
	const kept = 8
	if letters := []rune(title); len(letters) > row.Width-4 && row.Width > 3*kept {
		title = string(letters[:kept]) + "…" + string(letters[len(letters)-(row.Width-5-kept):])
	}
	row.Rule(0, title, style)
}

func (f *frames) drawFrame(a screen.Area) {
	if f.current == nil {
		rule, rest := a.SplitRows(1)
		rule.Rule(0, "", screen.Faint)
		if f.unreadable != nil {
			rest.Paragraph(f.unreadable.Error(), screen.Bad)
		}
		return
	}
	const detailRows = 2
	panes, detail := a.SplitRows(-detailRows)
	f.fields.draw(panes, f.current.Number, f.setFocus)
	if f.focus == listPane {
		// The list's line may have been cut.
		drawWrapped(detail, f.current.Summary(new(render.Printer)), screen.Accent)
	} else {
		f.fields.drawDetail(detail)
	}
}

// drawWrapped ends with an ellipsis if the area is too small.
func drawWrapped(a screen.Area, text string, style screen.Style) {
	if a.Paragraph(text, style) > a.Height {
		a.Right(a.Height-1, "…", style)
	}
}
