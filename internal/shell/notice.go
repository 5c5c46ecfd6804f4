package shell

import (
	"context"
	"fmt"
	"strings"

	"madsh/internal/render"
)

// Notice tells the user something on stderr.
func (s *Session) Notice(format string, args ...any) {
	s.Progress("")
	s.stderr.Lock()
	defer s.stderr.Unlock()
	fmt.Fprintln(s.Stderr, printableLines(fmt.Sprintf(format, args...)))
}

func (s *Session) notices(notices []string) {
	for _, notice := range notices {
		s.Notice("%s", notice)
	}
}

// Progress replaces the progress line, which only a terminal has. "" removes it,
// as must be done before results are flushed.
func (s *Session) Progress(text string) {
	s.stderr.Lock()
	defer s.stderr.Unlock()
	if s.StderrIsTerminal && (text != "" || s.showProgress) {
		fmt.Fprint(s.Stderr, "\r\x1b[K", render.Printable(text))
		s.showProgress = text != ""
	}
}

// confirm puts the write gate's question.
func (s *Session) confirm(ctx context.Context, change string) bool {
	s.Progress("")
	first, rest, _ := strings.Cut(printableLines(change), "\n")
	if rest != "" {
		rest += "\n"
	}
	return s.Ask(ctx, "This will "+first+"\n"+rest+"Go ahead? [y/N] ")
}
