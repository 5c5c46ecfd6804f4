package render

import "strings"

// minTextWidth is the least room in which text is folded under its own column.
const minTextWidth = 24

// Wrap folds each line that is wider than width at its spaces, with a hanging indent. A width of 0 folds nothing.
func Wrap(text string, width int) string {
	if width <= 0 {
		return text
	}
	var b []byte
	for line := range strings.Lines(text) {
		line = expandTabs(line)
		body := strings.TrimSuffix(line, "\n")
		if Cells(body) <= width {
			b = append(b, line...)
			continue
		}
		b = appendFolded(b, body, width, hangingIndent(body, width))
		b = append(b, line[len(body):]...)
	}
	return string(b)
}

func expandTabs(line string) string {
	const tabStop = 8
	for {
		before, after, found := strings.Cut(line, "\t")
		if !found {
			return line
		}
		line = before + strings.Repeat(" ", tabStop-Cells(before)%tabStop) + after
	}
}

// hangingIndent returns where a line's last column starts, or for prose, a little more than its own indent.
func hangingIndent(line string, width int) int {
	own := len(line) - len(strings.TrimLeft(line, " "))
	start := head(line, width-minTextWidth)
	if gap := strings.LastIndex(strings.TrimRight(start, " "), "  "); gap > own {
		return Cells(start[:gap+2])
	}
	return min(own+Indent, width/2)
}

// appendFolded appends a line in pieces of at most width cells, all but the first after an indent.
func appendFolded(b []byte, line string, width, indent int) []byte {
	style := ""
	for room := width; ; room = width - indent {
		piece := firstPiece(line, room, width-indent)
		line = strings.TrimLeft(line[len(piece):], " ")
		b = append(append(b, style...), strings.TrimRight(piece, " ")...)
		if line == "" {
			return b
		}
		// A pager forgets the colour at the end of a line.
		style = openStyle(style + piece)
		if style != "" {
			b = append(b, styleEnd...)
		}
		b = AppendSpaces(append(b, '\n'), indent)
	}
}

// firstPiece returns the words that fit in room. A word is split only if it would not fit in nextRoom either,
// and then after punctuation if it has any.
func firstPiece(line string, room, nextRoom int) string {
	fits := head(line, max(room, 2))
	if len(fits) == len(line) || line[len(fits)] == ' ' {
		return fits
	}
	space := strings.LastIndexByte(fits, ' ')
	word, _, _ := strings.Cut(line[space+1:], " ")
	if space > 0 && Cells(word) <= nextRoom {
		return fits[:space]
	}
	if mark := strings.LastIndexAny(fits, " ,|/"); mark > 0 {
		return fits[:mark+1]
	}
	return fits
}

// openStyle returns the code of the style that is in force at the end of a text, or "".
func openStyle(text string) string {
	start := strings.LastIndex(text, "\x1b[")
	if start < 0 {
		return ""
	}
	size, _ := nextCell(text[start:])
	if code := text[start : start+size]; code != styleEnd && strings.HasSuffix(code, "m") {
		return code
	}
	return ""
}
