// Package watch shows the rounds of a repeated command, and marks what changed from one to the next.
package watch

import (
	"fmt"
	"strings"
	"time"
)

// Margin is the columns that the marks take.
const Margin = 2

// The first and last lines of an output that is too tall stay on the screen. The last ones have its totals, and say
// which columns were left out.
const (
	headerLines  = 2
	summaryLines = 3
)

// View turns the output of each round into what is written for it.
type View struct {
	// Title says what is repeated, and how often.
	Title string
	Color bool

	rounds     int
	previous   []string
	lastChange time.Time
	csvHeader  string
}

func (v *View) advance(at time.Time, output string) []line {
	current := splitLines(output)
	if v.rounds == 0 {
		v.previous = current
	}
	lines := compare(v.previous, current)
	if countChanges(lines) > 0 {
		v.lastChange = at
	}
	v.previous = current
	v.rounds++
	return lines
}

func countChanges(lines []line) int {
	n := 0
	for _, l := range lines {
		if l.mark != same {
			n++
		}
	}
	return n
}

func (v *View) heading(at time.Time) string {
	change := "no change"
	if !v.lastChange.IsZero() {
		change = "last change " + v.lastChange.Format(time.TimeOnly)
	}
	return fmt.Sprintf("%s, %s; %s", at.Format(time.TimeOnly), change, v.Title)
}

func (v *View) format(l line) string {
	if v.Color && l.mark == changed {
		l.text = l.highlighted()
	}
	return strings.TrimRight(string(l.mark)+" "+l.text, " ")
}

// Log returns a round whole, under its heading, for a pipe or a file.
func (v *View) Log(at time.Time, output string) string {
	var b strings.Builder
	if v.rounds > 0 {
		b.WriteByte('\n')
	}
	lines := v.advance(at, output)
	b.WriteString(v.heading(at) + "\n")
	for _, l := range lines {
		b.WriteString(v.format(l) + "\n")
	}
	return b.String()
}

// Screen returns what redraws a terminal of so many rows, with the notices at its foot. The last round stays there
// when the watch ends.
func (v *View) Screen(at time.Time, output, notices string, rows int) string {
	const (
		home, clearLine, clearBelow = "\x1b[H", "\x1b[K", "\x1b[J"
		wrapOff, wrapOn             = "\x1b[?7l", "\x1b[?7h"
	)
	var b strings.Builder
	if v.rounds == 0 {
		b.WriteString(strings.Repeat("\n", rows-1)) // what was on the screen scrolls back, and is not lost
	}
	lines := v.advance(at, output)
	b.WriteString(home + wrapOff + clearLine + v.heading(at) + "\n")
	foot := splitLines(notices)
	foot = foot[max(0, len(foot)-rows/2):]
	shown := lines
	room := max(rows-len(foot)-2, headerLines+2) // the heading and the cursor take a row each
	if len(lines) > room {
		shown = choose(lines, room-1)
	}
	for _, l := range shown {
		b.WriteString(clearLine + v.format(l) + "\n")
	}
	if hidden := len(lines) - len(shown); hidden > 0 {
		fmt.Fprintf(&b, "%s%d more lines do not fit; %d of them changed\n",
			clearLine, hidden, countChanges(lines)-countChanges(shown))
	}
	for _, text := range foot {
		b.WriteString(clearLine + text + "\n")
	}
	return b.String() + clearBelow + wrapOn
}

// choose keeps the header, then the lines that changed, then the summary, then the first of the rest.
func choose(lines []line, room int) []line {
	wanted := []func(i int) bool{
		func(i int) bool { return i < headerLines },
		func(i int) bool { return lines[i].mark != same },
		func(i int) bool { return i >= len(lines)-summaryLines },
		func(int) bool { return true },
	}
	isKept := make([]bool, len(lines))
	for _, isWanted := range wanted {
		for i := range lines {
			if room > 0 && !isKept[i] && isWanted(i) {
				isKept[i] = true
				room--
			}
		}
	}
	var shown []line
	for i, l := range lines {
		if isKept[i] {
			shown = append(shown, l)
		}
	}
	return shown
}

// timeKey names the round's time in JSON and CSV.
const timeKey = "watch_time"

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// JSON returns a round's objects, one a line, each with the round's time as its first member.
func (v *View) JSON(at time.Time, output string) string {
	var b strings.Builder
	for text := range strings.Lines(output) {
		if members, ok := strings.CutPrefix(text, `{"`); ok {
			text = fmt.Sprintf(`{%q:%q,"%s`, timeKey, stamp(at), members)
		}
		b.WriteString(text)
	}
	return b.String()
}

// CSV returns a round's rows with its time as the first column. The header is given again only if it changes.
// The rows keep their quoting, and no cell has a line break.
func (v *View) CSV(at time.Time, output string) string {
	var b strings.Builder
	isHeader := true
	for line := range strings.Lines(output) {
		switch {
		case isHeader:
			isHeader = false
			b.WriteString(v.startTable(line))
		case line == "\n" && strings.Contains(v.csvHeader, ","): // in a table of one column, it is an empty cell
			isHeader = true
		default:
			b.WriteString(stamp(at) + "," + line)
		}
	}
	return b.String()
}

// startTable returns the lines that a table starts with. As in a single command's CSV, tables have an empty line
// between them.
func (v *View) startTable(header string) string {
	last := v.csvHeader
	v.csvHeader = header
	switch last {
	case header:
		return ""
	case "":
		return timeKey + "," + header
	}
	return "\n" + timeKey + "," + header
}
