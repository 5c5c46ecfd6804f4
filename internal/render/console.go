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
	// Screen is the terminal to which notices are wrapped.
	Screen Screen

	mu            sync.Mutex
	showsProgress bool
	// diverted takes everything while a pager or a full-screen view is up.
	diverted Notifier
}

// Notice writes the text on a line of its own.
func (c *Console) Notice(text string) {
	c.Progress("")
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.diverted != nil {
		c.diverted.Notice(text)
		return
	}
	text = PrintableLines(text)
	if !strings.HasPrefix(text, "{") { // a note in JSON stays one line
		text = Wrap(text, c.Screen.Width())
	}
	fmt.Fprintln(c.Stderr, text)
}

// Hold keeps notices back and drops progress until release is called, while another program has the screen.
func (c *Console) Hold() (release func()) {
	var held strings.Builder
	c.Divert(&Console{Stderr: &held, Screen: c.Screen})
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		fmt.Fprint(c.Stderr, held.String())
		c.diverted = nil
	}
}

// Progress writes over the progress line.
func (c *Console) Progress(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.diverted != nil {
		c.diverted.Progress(text)
		return
	}
	if c.IsTerminal && (text != "" || c.showsProgress) {
		text = Printable(text)
		// A line that wrapped could not be written over.
		if width := c.Screen.Width(); width > 0 {
			text = Cut(text, width-1)
		}
		fmt.Fprint(c.Stderr, "\r\x1b[K", text)
		c.showsProgress = text != ""
	}
}

// Divert sends notices and progress elsewhere, until undo is called.
func (c *Console) Divert(to Notifier) (undo func()) {
	c.Progress("")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.diverted = to
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.diverted = nil
	}
}
