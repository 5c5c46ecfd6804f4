package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"madsh/internal/render"
	"madsh/umad"
)

// maxRoundBytes bounds the output of one round of a repeated command.
const maxRoundBytes = 32 << 20

// Repeated is a command that is run many times, with its output kept.
type Repeated struct {
	Line
	// Format is the session's, or the one that the command's own flags ask for.
	Format render.Format
	// Margin is the columns of a terminal that the command's text must leave free.
	Margin int

	session *Session
	words   []string
}

// Repeat reads a command that is to be run many times.
func (s *Session) Repeat(ctx context.Context, words []string) (*Repeated, error) {
	line, err := Parse(s.Commands, words)
	if err != nil {
		return nil, errorAsTyped(ctx, err)
	}
	if line.Command == nil {
		return nil, Usagef("a command must follow the flags")
	}
	options := s.Options
	formats := slices.DeleteFunc(slices.Clone(line.SessionFlags), func(f Setting) bool {
		return f.Name != "json" && f.Name != "csv"
	})
	err = options.apply(formats)
	return &Repeated{Line: line, Format: options.Format, session: s, words: words}, err
}

// Round runs the command once, and returns its results and its notices. Nobody is asked about a write, and the
// session's permission does not count: only an --allow-write among the command's own words repeats one.
func (r *Repeated) Round(ctx context.Context) (results, notices string, err error) {
	s := r.session
	before := s.Options
	options := before
	options.AllowWrite = before.AllowWrite &&
		slices.ContainsFunc(r.SessionFlags, func(f Setting) bool { return f.Name == "allow-write" })
	s.isRepeating = true
	var out, messages roundOutput
	restore := s.capture(&out, r.Margin)
	notifier := s.Notifier
	s.setNotifier(roundNotifier{notifier, &messages})
	if err = s.adopt(options); err == nil {
		err = s.Execute(ctx, r.words)
	}
	s.setNotifier(notifier)
	restore()
	s.isRepeating = false
	if errors.Is(err, umad.ErrWriteRefused) {
		err = ErrRepeatsWrite
	}
	if failure := s.adopt(before); failure != nil {
		err = failure
	}
	return out.String(), messages.String(), err
}

// ErrRepeatsWrite means that a repeated command would have changed the fabric.
var ErrRepeatsWrite = Usagef("this would change the fabric in every round, so nothing was sent: " +
	"to repeat a write, put --allow-write after the command that is watched")

// capture keeps results that are still laid out for the terminal, if there is one, less a margin.
func (s *Session) capture(out *roundOutput, margin int) (restore func()) {
	stdout := s.Stdout
	screen := s.Screen
	s.Stdout = out
	s.Screen = func() (columns, rows int) {
		columns, rows = screen.Size()
		return max(columns-margin, 0), rows
	}
	return func() {
		s.Stdout = stdout
		s.Screen = screen
	}
}

// roundNotifier keeps notices for the end of the round, and passes progress on.
type roundNotifier struct {
	render.Notifier
	notices *roundOutput
}

func (n roundNotifier) Notice(text string) { fmt.Fprintln(n.notices, render.PrintableLines(text)) }

type roundOutput struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *roundOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Len()+len(data) > maxRoundBytes {
		return 0, Usagef("one round printed more than the limit of %d MiB: watch a narrower command", maxRoundBytes>>20)
	}
	return o.text.Write(data)
}

func (o *roundOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
