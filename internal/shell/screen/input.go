package screen

import (
	"image"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Input asks for a line of text, in place of the hints. Enter accepts it, and Esc leaves.
type Input struct {
	// Label stands before the text, as in "filter: ".
	Label string
	// Text is what the line starts with.
	Text string
	// History, if set, keeps the accepted lines for Up and Down.
	History *[]string
	// Complete, if set, is asked on Tab about the text before the cursor. Each candidate replaces typed, which is
	// the end of that text.
	Complete func(before string) (typed string, candidates []string)
	// Accept takes the line. Its error is shown above the line, which stays open.
	Accept func(text string) error
}

// Ask opens an input. It returns at once.
func (s *Screen) Ask(in Input) {
	s.input = &editor{Input: in, before: in.Text}
	if in.History != nil {
		s.input.recalled = len(*in.History)
	}
}

// editor is an open input. The cursor is between before and after.
type editor struct {
	Input
	before, after string
	err           error
	recalled      int
	// offered are the candidates on show. Tab puts each in turn after stem, and chosen is -1 until it does.
	offered []string
	chosen  int
	stem    string
}

func (e *editor) text() string { return e.before + e.after }

func (s *Screen) onInputKey(key string) {
	e := s.input
	e.err = nil
	switch key {
	case "Enter":
		s.input = nil // Accept may ask again
		e.offered = nil
		e.err = e.Accept(e.text())
		if e.err != nil {
			s.input = e
		} else if e.History != nil && strings.TrimSpace(e.text()) != "" {
			*e.History = AppendLatest(*e.History, e.text())
		}
	case "Esc":
		s.input = nil
	case "Tab":
		e.complete(1)
	case "Shift-Tab":
		e.complete(-1)
	default:
		e.offered = nil
		e.edit(key)
	}
}

// AppendLatest adds a line to the end of a history, and removes it from where it was before.
func AppendLatest(history []string, line string) []string {
	return append(slices.DeleteFunc(history, func(old string) bool { return old == line }), line)
}

func (e *editor) set(text string) {
	e.before = text
	e.after = ""
}

func (e *editor) paste(key string) {
	if utf8.RuneCountInString(key) != 1 {
		key = "Space"
	}
	e.offered = nil
	e.edit(key)
}

func (e *editor) edit(key string) {
	_, last := utf8.DecodeLastRuneInString(e.before)
	_, next := utf8.DecodeRuneInString(e.after)
	cut := len(e.before) - last
	switch key {
	case "Left", "Ctrl-B":
		e.after = e.before[cut:] + e.after
		e.before = e.before[:cut]
	case "Right", "Ctrl-F":
		e.before += e.after[:next]
		e.after = e.after[next:]
	case "Home", "Ctrl-A":
		e.after = e.text()
		e.before = ""
	case "End", "Ctrl-E":
		e.set(e.text())
	case "Backspace", "Ctrl-H":
		e.before = e.before[:cut]
	case "Delete", "Ctrl-D":
		e.after = e.after[next:]
	case "Ctrl-U":
		e.before = ""
	case "Ctrl-K":
		e.after = ""
	case "Ctrl-W":
		e.before = e.before[:strings.LastIndexByte(strings.TrimRight(e.before, " "), ' ')+1]
	case "Up", "Ctrl-P":
		e.recall(-1)
	case "Down", "Ctrl-N":
		e.recall(1)
	case "Space":
		e.before += " "
	default:
		if r, size := utf8.DecodeRuneInString(key); size > 0 && size == len(key) && unicode.IsGraphic(r) {
			e.before += key
		}
	}
}

func (e *editor) recall(step int) {
	if e.History == nil {
		return
	}
	lines := append(slices.Clone(*e.History), e.Text)
	if i := e.recalled + step; i >= 0 && i < len(lines) {
		e.recalled = i
		e.set(lines[i])
	}
}

// complete adds what all candidates share and shows them. After that it steps through them.
func (e *editor) complete(step int) {
	if n := len(e.offered); n > 0 {
		e.chosen = (max(e.chosen+step, -1) + n) % n
		e.before = e.stem + e.offered[e.chosen]
		return
	}
	if e.Complete == nil {
		return
	}
	typed, candidates := e.Complete(e.before)
	if len(candidates) == 0 {
		return
	}
	e.stem = strings.TrimSuffix(e.before, typed)
	if shared := sharedStart(candidates); len(candidates) == 1 || len(shared) >= len(typed) {
		e.before = e.stem + shared
	}
	if len(candidates) > 1 {
		e.offered = candidates
		e.chosen = -1
	}
}

func sharedStart(words []string) string {
	shared := words[0]
	for _, word := range words {
		for !strings.HasPrefix(word, shared) {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	return shared
}

func (e *editor) draw(body, row Area) {
	_, line := row.SplitColumns(row.Text(0, 0, e.Label, Heading))
	cursor := Width(e.before)
	hidden := max(cursor-line.Width+2, 0)
	line.Text(-hidden, 0, e.text(), Normal)
	row.canvas.cursor = line.origin.Add(image.Pt(cursor-hidden, 0))
	if e.err != nil {
		drawAbove(body, Span{e.err.Error(), Bad})
	} else if len(e.offered) > 0 {
		e.drawOffered(body)
	}
}

// drawOffered shows the page of candidates that has the chosen one.
func (e *editor) drawOffered(body Area) {
	const maxRows = 6
	width := 0
	for _, candidate := range e.offered {
		width = max(width, Width(candidate)+2)
	}
	columns := max(body.Width/width, 1)
	rows := min((len(e.offered)+columns-1)/columns, maxRows)
	_, menu := body.SplitRows(-rows - 1)
	menu.Clear()
	menu.Rule(0, "Tab chooses among "+strconv.Itoa(len(e.offered)), Faint)
	page := rows * columns
	first := max(e.chosen, 0) / page * page
	for i, candidate := range e.offered[first:min(first+page, len(e.offered))] {
		style := Normal
		if first+i == e.chosen {
			style = Selected
		}
		menu.Text(i/rows*width, 1+i%rows, strings.TrimSpace(candidate), style)
	}
}
