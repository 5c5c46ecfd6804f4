// Package repl is madsh as a program: its arguments, its terminal, and
// commands from a pipe.
package repl

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"golang.org/x/term"

	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/internal/shell/script"
)

// Main runs madsh with the arguments after the program's name, on the
// process's standard streams, and returns its exit status.
func Main(args []string) int {
	asExtcap := isExtcap(args)
	if asExtcap {
		var err error
		if args, err = extcap(args, os.Stdout); args == nil {
			return report(err)
		}
	}
	table := commands.Builtin()
	// An error here may only mean a command that the start-up file has yet to define.
	line, parseErr := shell.Parse(table, args)
	options, err := shell.NewOptions(os.Getenv, line.SessionFlags)
	if err != nil {
		return report(err)
	}
	if options.Version {
		fmt.Println("madsh", version())
		return shell.StatusDone
	}
	env := shell.Env{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv,
		StdoutIsTerminal: isTerminal(os.Stdout), StderrIsTerminal: isTerminal(os.Stderr), SaveMemory: saveMemory,
		Screen: screenOf(os.Stdout), StderrScreen: screenOf(os.Stderr), Pager: userPager(), History: storedHistory,
	}
	if asExtcap {
		// Wireshark shows anything on stderr as an error, so notices stay out of it.
		env.Stderr = io.Discard
	}
	session, err := shell.NewSession(env, options, table)
	if err != nil {
		return report(err)
	}
	// The start-up file, which can write files, runs before the session begins.
	if err := session.ProtectSettings(line.SessionFlags); err != nil {
		return report(err)
	}
	sh := &runner{session: session, scripts: script.New(session)}
	defer sh.watchSignals()()
	if sh.runStartupFile() {
		line, parseErr = shell.Parse(session.Commands, args)
	}
	if sh.signals.isEnding() {
		parseErr = &shell.Exit{Status: shell.StatusFailed} // Ctrl-C in the start-up file is for the command too
	}
	if err = parseErr; err == nil {
		err = sh.run(line)
	}
	status := report(err)
	if closing := report(session.Close()); status == shell.StatusDone {
		return closing
	}
	return status
}

// saveMemory is for reading a replay. What that keeps has few pointers, so collecting often is cheap.
// The replay stays in memory, so afterwards garbage may still add only half as much again.
func saveMemory() (restore func()) {
	before := debug.SetGCPercent(35)
	return func() { debug.SetGCPercent(min(before, 50)) }
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// report prints an error, if there is one to print, and returns its exit status.
func report(err error) int {
	if text := shell.Explain(err); text != "" {
		fmt.Fprintln(os.Stderr, forStderr("madsh: "+text))
	}
	return shell.StatusOf(err)
}

// runner runs commands and Starlark in a session.
type runner struct {
	session *shell.Session
	scripts *script.Engine
	signals signals
}

func (sh *runner) run(line shell.Line) error {
	s := sh.session
	s.InShell = line.Command == nil
	atTerminal := isTerminal(os.Stdin)
	if !s.InShell && atTerminal && s.StderrIsTerminal {
		s.Ask = askOnStdin
	}
	switch err := s.Begin(line.SessionFlags); {
	case err != nil:
		return err
	case s.InShell && atTerminal:
		return sh.interact()
	case s.InShell:
		return sh.noteEarlyEnd(sh.runPipe())
	}
	run := func(ctx context.Context) error { return s.Print(ctx, line.Invocation) }
	if line.Command.RunsOthers() {
		return sh.noteEarlyEnd(sh.interruptible(run))
	}
	s.Unbuffered()
	return sh.interruptible(run)
}

// noteEarlyEnd passes on how a pipe or a script ended.
func (sh *runner) noteEarlyEnd(err error) error {
	if shell.StatusOf(err) != shell.StatusDone {
		sh.session.CutShort()
	}
	return err
}

// runEntry runs a command, or Starlark that starts at a line of the input.
func (sh *runner) runEntry(entry string, line int) error {
	return sh.interruptible(func(ctx context.Context) error {
		if sh.scripts.IsCode(entry) {
			return sh.scripts.Eval(ctx, entry, line)
		}
		return sh.session.RunLine(ctx, entry)
	})
}
