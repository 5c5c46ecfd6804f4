package repl

import (
	"context"
	"fmt"
	"strings"

	"github.com/chzyer/readline"

	"madsh/internal/render"
	"madsh/internal/shell"
)

const (
	// maxMenuRows keeps the editor's menu, which it redraws in place, within a screen.
	maxMenuRows = 20
	// maxUnasked is the most words that are listed without a question.
	maxUnasked = 100
)

// tab is what completion remembers between keys. Only the editor's goroutine uses it.
type tab struct {
	pressed bool
	// line and cursor replace the editor's, which its own completion can only add to.
	line   []rune
	cursor int
	// offered is the list that the user has just been asked about.
	offered []string
}

// Do completes the text before the cursor. The editor's menu shows a few endings, and the rest is done here.
func (t *terminal) Do(line []rune, cursor int) (endings [][]rune, typed int) {
	before := string(line[:cursor])
	if t.inBlock && strings.TrimSpace(before) == "" {
		return [][]rune{[]rune("    ")}, 0
	}
	completion := t.complete(before).Printable()
	words := completion.Words()
	rows := inColumns(words, screenWidth())
	if texts, ok := completion.Endings(); ok && len(rows) <= maxMenuRows && len(words) <= maxUnasked {
		for _, text := range texts {
			endings = append(endings, []rune(text))
		}
		return endings, len([]rune(completion.AsTyped(before)))
	}
	switch extended := completion.Extend(before); {
	case !t.tab.pressed: // the editor is only updating its menu
	case extended != before:
		t.tab.line = []rune(extended + string(line[cursor:]))
		t.tab.cursor = len([]rune(extended))
	case len(words) > maxUnasked:
		t.tab.offered = rows
		t.printAbove([]string{fmt.Sprintf("List all %s? [y/N]", render.Count(len(words), "name"))})
	default:
		t.printAbove(rows)
	}
	return nil, 0
}

func (t *terminal) complete(before string) shell.Completion {
	if t.inBlock || t.scripts.IsCode(before) {
		return t.scripts.Complete(before)
	}
	if completion, ok := t.scripts.CompleteValue(before); ok {
		return completion
	}
	return t.session.Complete(context.Background(), before)
}

// filterKey takes the answer to the question about a long list. Any other key is a no, and is typed as usual.
func (t *terminal) filterKey(key rune) (_ rune, keep bool) {
	offered := t.tab.offered
	t.tab = tab{pressed: key == readline.CharTab}
	if offered == nil || !strings.ContainsRune("yYnN", key) {
		return key, true
	}
	if isYes(string(key)) {
		t.printAbove(offered)
	}
	// A key that does nothing. Dropping it would make the editor read on after the line's end.
	return readline.CharBell, true
}

// OnChange gives the editor the line that Tab has rewritten.
func (t *terminal) OnChange(_ []rune, _ int, key rune) (line []rune, cursor int, changed bool) {
	if key != readline.CharTab {
		return nil, 0, false
	}
	return t.tab.line, t.tab.cursor, t.tab.line != nil
}

func (t *terminal) printAbove(lines []string) {
	fmt.Fprintln(t.editor.Stdout(), strings.Join(lines, "\n"))
}

// inColumns lays words out in as many columns as fit, to be read downwards.
func inColumns(words []string, width int) []string {
	const gap = 2
	widthOf := func(word string) int { return readline.Runes{}.WidthAll([]rune(word)) }
	widest := 0
	for _, word := range words {
		widest = max(widest, widthOf(word))
	}
	columns := max(width/(widest+gap), 1)
	rows := make([]string, (len(words)+columns-1)/columns)
	for i, word := range words {
		if i+len(rows) < len(words) {
			word += strings.Repeat(" ", widest+gap-widthOf(word))
		}
		rows[i%len(rows)] += word
	}
	return rows
}
