package render

import (
	"fmt"
	"strings"
)

const (
	clearScreen = "\x1b[H\x1b[2J"
	// pageMargin is the rows that a live display leaves for the count of the other lines, a notice and the cursor.
	pageMargin = 4
)

// Screen returns a terminal's present size. Text is not fitted to a nil Screen, or to a size of 0.
type Screen func() (columns, rows int)

// Size returns the columns and rows, which are 0 if there is no terminal.
func (s Screen) Size() (columns, rows int) {
	if s == nil {
		return 0, 0
	}
	return s()
}

// Width returns the columns, or 0.
func (s Screen) Width() int {
	columns, _ := s.Size()
	return columns
}

// livePage keeps a page of a live display within the screen, so that its header does not scroll away.
type livePage struct {
	isOpen        bool
	lines, hidden int
}

// clip returns the lines of a text that there is room for.
func (l *livePage) clip(text string, rows int) string {
	if rows <= pageMargin || !l.isOpen && !strings.Contains(text, clearScreen) {
		return text
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, clearScreen) {
			*l = livePage{isOpen: true}
		}
		l.lines++
		if l.isOpen && l.lines > rows-pageMargin {
			l.hidden++
		} else {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// end closes the page, and returns a line that says what it had no room for, or "".
func (l *livePage) end() string {
	hidden := l.hidden
	*l = livePage{}
	if hidden == 0 {
		return ""
	}
	return fmt.Sprintf("(lines below the screen: %d; --wide shows all)\n", hidden)
}
