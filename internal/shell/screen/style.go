package screen

import (
	"strings"

	"github.com/gdamore/tcell/v2"
)

// Style is the role of some text. Styles combine with |.
type Style uint16

// Normal is the terminal's own text on its own background.
const Normal Style = 0

// The roles. Without colour, Good and Accent are plain, and Warning and Bad are bold.
const (
	Strong Style = 1 << iota
	Faint
	Good
	Warning
	Bad
	// Accent is for keys, graphs and names of things.
	Accent
	// Selected is the cursor's row, in reverse.
	Selected
	// Unfocused is the cursor's row in a pane that does not have the keys. It is on grey, or else underlined.
	Unfocused
	// Lit is what belongs to the selection, such as a field's bytes. It is bold and underlined.
	Lit

	// Heading is for titles and the names of columns.
	Heading = Strong | Accent
)

// colors are middle tones of the fixed palette, with a contrast of 3.8 or more on both black and white.
// The first 16 are not used: their yellow is lost on white, and their blue on black.
var colors = []struct {
	role  Style
	index int
}{{Bad, 196}, {Warning, 166}, {Good, 28}, {Accent | Lit, 32}}

func (s Style) has(roles Style) bool { return s&roles != 0 }

func (s Style) onTerminal(hasColor bool) tcell.Style {
	style := tcell.StyleDefault.
		Bold(s.has(Strong|Bad|Lit) || s.has(Warning) && !hasColor).
		Dim(s.has(Faint) && !s.has(Selected|Lit)).
		Reverse(s.has(Selected)).
		Underline(s.has(Unfocused | Lit))
	if !hasColor || s.has(Selected) {
		return style
	}
	if s.has(Unfocused) {
		const black, grey = 16, 246
		return style.Dim(false).Underline(s.has(Lit)).
			Foreground(tcell.PaletteColor(black)).Background(tcell.PaletteColor(grey))
	}
	for _, color := range colors {
		if s.has(color.role) {
			return style.Foreground(tcell.PaletteColor(color.index))
		}
	}
	return style
}

// A Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Span returns a text in the style.
func (s Style) Span(text string) Span { return Span{text, s} }

// A Line is the spans of one row.
type Line []Span

// String returns the line's text.
func (l Line) String() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.Text)
	}
	return text.String()
}
