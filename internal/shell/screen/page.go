package screen

// A Page is lines of text under a title, which the keys scroll. It is drawn before any key is pressed.
type Page struct{ list List }

// Keys returns the bindings that scroll what was last drawn.
func (p *Page) Keys() []Binding { return p.list.Keys() }

// Draw shows as many of the lines as fit, and says if there are more below.
func (p *Page) Draw(a Area, title string, lines []Line) {
	p.list.Len = func() int { return len(lines) }
	p.list.hasNoCursor = true
	rule, body := a.SplitRows(1)
	rule.Rule(0, title, Heading)
	p.list.Draw(body, func(row Area, i int) { row.Line(0, 0, lines[i]) })
	if p.list.Top+body.Height < len(lines) {
		rule.Right(0, " ↓ more ", Normal)
	}
}
