package screen

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"madsh/internal/render"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ under, text, want string }{
		{"", "abcdef", "abcdef"},
		{"", "abcdefg", "abcde…"},
		{"", "abcdef  ", "abcdef"},
		{"", "世界世界", "世界 …"},
		{"", "e\u0301x", "e\u0301x"},
		{"", "\u0301x", " \u0301x"},
		{"", "a\nb", `a\x0ab`},
		{"世界", "abc", "abc"},
	} {
		a := NewArea(6, 1)
		a.Text(0, 0, c.under, Normal)
		a.Text(0, 0, c.text, Normal)
		if got := a.String(); got != c.want {
			t.Errorf("%q is drawn as %q, want %q", c.text, got, c.want)
		}
	}
}

// FuzzDraw wants any text kept inside its area, and nothing drawn that could act on a terminal.
func FuzzDraw(f *testing.F) {
	f.Add("a\x1b[31m世\x1b]0;x\a\u0301\x9b\n\u202e👍🏽⸻ and more", int8(-1))
	f.Fuzz(func(t *testing.T, text string, x int8) {
		a := NewArea(12, 3)
		a.Fill('#', Normal)
		for _, line := range ParseLines(text) {
			a.Sub(1, 1, 10, 1).Line(int(x), 0, line)
		}
		for i, cell := range a.canvas.cells {
			if isInside := i > 12 && i < 23; !isInside && cell.text != "#" {
				t.Errorf("cell %d is %q", i, cell.text)
			}
			if strings.ContainsFunc(cell.text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Errorf("cell %d is %q", i, cell.text)
			}
		}
	})
}

func TestLinesKeepStyles(t *testing.T) {
	lines := Lines(render.Note(func(p *render.Printer) {
		p.Line(render.Span{Text: "down", Style: render.Bad}, render.Plain(" \x1b[32mup"))
	}), 40)
	if len(lines) != 1 || !slices.Contains(lines[0], Span{"down", Bad}) ||
		!slices.Contains(lines[0], Span{` \x1b[32mup`, Normal}) {
		t.Errorf("got %+v", lines)
	}
}

func TestGraphs(t *testing.T) {
	for _, c := range [][2]string{
		{Sparkline([]float64{0, 0.001, math.NaN(), 50, 100}, 6, 0), " ▁▂ ▅█"},
		{Sparkline([]float64{1000, 0, 0}, 2, 0), "▁▁"},
		{Sparkline([]float64{1, 500}, 2, 100), "▂█"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestListFollowsItsLength(t *testing.T) {
	n := 100
	list := List{Len: func() int { return n }}
	a := NewArea(5, 10)
	var drawn []int
	draw := func() {
		drawn = nil
		list.Draw(a, func(_ Area, i int) { drawn = append(drawn, i) })
	}
	draw()
	list.Show(50)
	if list.Top != 45 {
		t.Errorf("row 50 is shown from row %d", list.Top)
	}
	n = 2
	draw()
	if list.Cursor != 1 || !slices.Equal(drawn, []int{0, 1}) {
		t.Errorf("with 2 rows, the cursor is on %d and %v are drawn", list.Cursor, drawn)
	}
	n = 0
	Press(list.Keys(), "End")
	draw()
	if list.Cursor != 0 || drawn != nil {
		t.Errorf("with no rows, the cursor is on %d and %v are drawn", list.Cursor, drawn)
	}
}
