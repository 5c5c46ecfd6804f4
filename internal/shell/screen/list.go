package screen

// A List is a cursor that scrolls over rows. Only the rows in sight are drawn, so there may be millions.
type List struct {
	// Len returns the number of rows, which may change at any time.
	Len func() int
	// OnMove, if set, is called after a key or the mouse has moved the cursor, or tried to.
	OnMove func()
	// OnOpen, if set, is called for a click on the cursor's row.
	OnOpen func()
	// IsUnfocused shows that the keys go to another pane.
	IsUnfocused bool
	// hasNoCursor makes it a page of text, which the keys scroll.
	hasNoCursor bool

	// Cursor is the selected row, and Top the first in sight. A view may set them: Draw brings the cursor into sight.
	Cursor, Top int
	height      int
}

// Keys returns the bindings that move the cursor.
func (l *List) Keys() []Binding {
	page := max(l.height-1, 1)
	return []Binding{
		{Keys: "Down j", Help: "down a row", Do: func() { l.step(1) }},
		{Keys: "Up k", Help: "up a row", Do: func() { l.step(-1) }},
		{Keys: "PgDn Ctrl-F", Help: "down a page; Ctrl-D goes half as far", Do: func() { l.scroll(page) }},
		{Keys: "PgUp Ctrl-B", Help: "up a page; Ctrl-U goes half as far", Do: func() { l.scroll(-page) }},
		{Keys: "Ctrl-D", Do: func() { l.scroll((page + 1) / 2) }},
		{Keys: "Ctrl-U", Do: func() { l.scroll(-(page + 1) / 2) }},
		{Keys: "Home g", Help: "to the first row", Do: func() { l.scroll(-l.Len()) }},
		{Keys: "End G", Help: "to the last row", Do: func() { l.scroll(l.Len()) }},
	}
}

// Show puts the cursor on a row, and that in the middle if it was out of sight. It does not call OnMove.
func (l *List) Show(row int) {
	if row < l.Top || row >= l.Top+l.height {
		l.Top = row - l.height/2
	}
	l.Cursor = row
	l.clamp()
}

// IsAtEnd reports whether the cursor is on the last row, or there is none.
func (l *List) IsAtEnd() bool { return l.Cursor >= l.Len()-1 }

func (l *List) step(rows int) {
	if l.hasNoCursor {
		l.Top += rows
	}
	l.moveTo(l.Cursor + rows)
}

func (l *List) scroll(rows int) {
	l.Top += rows
	l.moveTo(l.Cursor + rows)
}

func (l *List) moveTo(row int) {
	l.Cursor = row
	l.clamp()
	if l.OnMove != nil {
		l.OnMove()
	}
}

func (l *List) clamp() {
	n := l.Len()
	height := max(l.height, 1)
	l.Cursor = max(min(l.Cursor, n-1), 0)
	if !l.hasNoCursor {
		l.Top = max(min(l.Top, l.Cursor), l.Cursor-height+1)
	}
	l.Top = max(min(l.Top, n-height), 0)
}

// Draw calls draw for each row in sight, marks the cursor's, and takes the mouse in the area.
func (l *List) Draw(a Area, draw func(row Area, i int)) {
	l.height = a.Height
	l.clamp()
	a.OnWheel(l.scroll)
	for y := range min(a.Height, l.Len()-l.Top) {
		i := l.Top + y
		row := a.Row(y)
		draw(row, i)
		if l.hasNoCursor {
			continue
		}
		isCurrent := i == l.Cursor && !l.IsUnfocused
		row.OnClick(func(int, int) { l.click(i, isCurrent) })
		if isCurrent {
			row.Restyle(Selected)
		} else if i == l.Cursor {
			row.Restyle(Unfocused)
		}
	}
}

func (l *List) click(row int, isCurrent bool) {
	if isCurrent && l.OnOpen != nil {
		l.OnOpen()
	} else {
		l.moveTo(row)
	}
}
