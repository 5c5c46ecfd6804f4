package render

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// Notifier takes the messages that are not results. Its methods may be called from any goroutine.
type Notifier interface {
	// Notice tells the user something, such as a warning.
	Notice(text string)
	// Progress replaces the progress line. "" removes it, which must be done before results are flushed.
	Progress(text string)
}

// Console is a [Notifier] that writes to standard error. Only a terminal gets the progress line.
type Console struct {
	Stderr     io.Writer
	IsTerminal bool

	mu            sync.Mutex
	showsProgress bool
}

// Notice writes the text on a line of its own.
func (c *Console) Notice(text string) {
	c.Progress("")
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.Stderr, PrintableLines(text))
}

// Progress writes over the progress line.
func (c *Console) Progress(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.IsTerminal && (text != "" || c.showsProgress) {
		fmt.Fprint(c.Stderr, "\r\x1b[K", Printable(text))
		c.showsProgress = text != ""
	}
}

// PrintableLines is [Printable] for text whose line breaks are wanted.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

// dataNote is a [Note] with the facts that it states.
type dataNote struct {
	Note
	facts Object
}

// With attaches the facts that a note states, for a note whose facts no row carries.
// JSON output writes them to standard error as {"note": "the text", ...}.
func (n Note) With(facts ...Member) Item {
	if len(facts) == 0 {
		return n
	}
	return dataNote{n, facts}
}

// IsNote reports whether an item is a [Note], with or without facts.
func IsNote(item Item) bool {
	switch item.(type) {
	case Note, dataNote:
		return true
	}
	return false
}

// NoteData returns a note's text and facts, or nil if the item is not a note with facts.
func NoteData(item Item) Object {
	note, ok := item.(dataNote)
	if !ok {
		return nil
	}
	var p Printer
	note.Text(&p)
	p.flushRows()
	return append(Object{Key("note", String(strings.TrimSpace(string(p.Buf))))}, note.facts...)
}
