package shell

import (
	"errors"
	"os"
	"slices"

	"madsh/internal/render"
	"madsh/internal/shell/pager"
)

// StdoutScreen returns the terminal that text is fitted to, or nil if the whole text is wanted.
func (s *Session) StdoutScreen() render.Screen {
	if !s.StdoutIsTerminal || s.Options.Wide {
		return nil
	}
	return s.Screen
}

// ClearsScreen reports whether each page of a live display replaces the one before.
func (s *Session) ClearsScreen() bool {
	_, rows := s.StdoutScreen().Size()
	return s.Color() || rows > 0
}

// IsPaging reports whether a pager has the terminal, and so takes Ctrl-C.
func (s *Session) IsPaging() bool { return s.pager.Load().IsRunning() }

// StopPager ends a running pager, so that it does not outlive the process.
func (s *Session) StopPager() { s.pager.Load().Stop() }

// withPagedOutput is [Session.WithOutput] through the pager, where a command's output may go there.
func (s *Session) withPagedOutput(in Invocation, work func(render.Sink) error) error {
	terminal, isFile := s.Stdout.(*os.File)
	console, isConsole := s.Notifier.(*render.Console)
	_, rows := s.Screen.Size()
	canPage := isFile && isConsole && s.StdoutIsTerminal && rows > 0 && s.Pager != "" && !s.Options.NoPager
	if !canPage || in.isLive() {
		return s.WithOutput(work)
	}
	p := &pager.Pager{
		Command: s.Pager, Terminal: terminal, Rows: rows, Console: console, IsStream: in.Command.Returns == Stream,
	}
	defer s.pager.Store(s.pager.Swap(p))
	defer p.End()
	err := s.withOutputTo(p, work)
	if errors.Is(err, pager.ErrQuit) {
		return nil
	}
	return err
}

// isLive reports whether a command may print as things happen, so that a pager would hold it up.
func (in *Invocation) isLive() bool {
	c := in.Command
	// Only a stream that is read from captures is sure to end.
	isEndless := c.Returns == Stream && (c.Group != Captures || c.Name == "sniff")
	return c.RunsOthers() || isEndless || in.Flags["watch"] != nil || slices.ContainsFunc(in.Args, isNamedPipe)
}

func isNamedPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}
