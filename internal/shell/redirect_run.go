package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// RunLine runs a typed line, which may have a !, a |, a > or a >>.
func (s *Session) RunLine(ctx context.Context, line string) error {
	defer s.Files.WaitWithin(ctx)()
	r, err := cutRedirection(s.Commands, line)
	switch {
	case err != nil:
		return err
	case r.Operator == "":
		return s.executeText(ctx, r.Command, s.Print)
	case !r.runsProgram():
		return s.runToFile(ctx, r)
	case s.Ask == nil:
		// Lines from a pipe are often built from node names, which any host on the fabric can choose.
		return Usagef("%s runs a program only when typed at a terminal: "+
			"use > FILE, or put the program after madsh in your system shell", r.Operator)
	case r.Operator == "!":
		return programError(s.systemShell(r.Rest, s.Stdin).Run())
	}
	return s.runToProgram(ctx, r)
}

// divert sends results to w, which is not a terminal, until restore is called.
func (s *Session) divert(w io.Writer) (restore func()) {
	stdout := s.Stdout
	isTerminal := s.StdoutIsTerminal
	s.Stdout = w
	s.StdoutIsTerminal = false
	return func() {
		s.Stdout = stdout
		s.StdoutIsTerminal = isTerminal
	}
}

func (s *Session) runToFile(ctx context.Context, r redirection) error {
	path, err := r.fileName()
	if err != nil {
		return err
	}
	if path, err = ExpandHome(path); err != nil {
		return err
	}
	showsKeys := s.Options.ShowKeys || strings.Contains(r.Command, "--show-keys")
	out, err := s.Files.Redirect(path, r.Operator == ">>", showsKeys)
	if err != nil {
		return err
	}
	defer out.Discard()
	defer context.AfterFunc(ctx, out.Interrupt)()
	restore := s.divert(out)
	err = s.executeText(ctx, r.Command, s.Print)
	restore()
	status := StatusOf(err)
	if status == StatusDone || status == StatusFault {
		if failure := out.Commit(); failure != nil {
			return failure
		}
		return err
	}
	partial, failure := out.CommitPartial()
	if failure != nil && !errors.Is(err, failure) {
		return errors.Join(fmt.Errorf("%s was not written", path), err, failure)
	}
	if partial != "" && partial != path {
		s.Notice("%s is as it was; the incomplete output is in %s", path, partial)
	}
	return err
}

// ExpandHome replaces a ~/ at the start of a path.
func ExpandHome(path string) (string, error) {
	inHome, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, inHome), err
}
