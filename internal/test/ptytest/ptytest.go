// Package ptytest runs the madsh binary on a pseudo-terminal, so that a test
// can type at it and read what a user would see.
package ptytest

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"madsh/internal/test/testenv"
)

const waitTimeout = 60 * time.Second

// Options describe the terminal and the user's environment.
type Options struct {
	// Columns and Rows are the terminal's size. It is 0 by 0 on a serial console. With Columns alone, Rows is 24.
	Columns, Rows int
	// Home is the home and working directory. The default is a new one.
	Home string
	// Env overrides the defaults, which turn off colour (NO_COLOR=1) and the pager (PAGER=).
	Env []string
}

// A Terminal is madsh running on a pseudo-terminal.
type Terminal struct {
	Cmd  *exec.Cmd
	Home string

	tb     testing.TB
	pty    *os.File
	closed chan struct{} // all output has been read

	mu      sync.Mutex
	output  strings.Builder
	matched int // how much of output has been awaited
}

// Start runs madsh with the given arguments. The test's end kills it.
func Start(tb testing.TB, opts Options, args ...string) *Terminal {
	tb.Helper()
	if opts.Home == "" {
		opts.Home = tb.TempDir()
	}
	if opts.Columns > 0 && opts.Rows == 0 {
		opts.Rows = 24
	}
	cmd := exec.Command(testenv.Madsh(tb), args...)
	cmd.Dir = opts.Home
	cmd.Env = []string{"HOME=" + opts.Home, "PATH=" + os.Getenv("PATH"), "TERM=xterm", "TZ=UTC", "NO_COLOR=1", "PAGER="}
	cmd.Env = append(cmd.Env, opts.Env...)
	master, err := pty.StartWithSize(cmd, size(opts.Columns, opts.Rows))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually exited
		master.Close()
	})
	t := &Terminal{Cmd: cmd, Home: opts.Home, tb: tb, pty: master, closed: make(chan struct{})}
	go t.read()
	return t
}

// Shell is Start, and waits for the first prompt.
func Shell(tb testing.TB, opts Options, args ...string) *Terminal {
	tb.Helper()
	t := Start(tb, opts, args...)
	t.AwaitPrompt()
	return t
}

func size(columns, rows int) *pty.Winsize {
	return &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}
}

func (t *Terminal) read() {
	defer close(t.closed)
	buf := make([]byte, 1<<16)
	for {
		n, err := t.pty.Read(buf)
		t.mu.Lock()
		t.output.Write(buf[:n])
		t.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Send types keys: "\r" is Enter, "\t" Tab, "\x03" Ctrl-C and "\x04" Ctrl-D.
func (t *Terminal) Send(keys string) {
	t.tb.Helper()
	if _, err := t.pty.WriteString(keys); err != nil {
		t.tb.Fatal(err)
	}
}

// Resize changes the terminal's size, which sends SIGWINCH.
func (t *Terminal) Resize(columns, rows int) {
	t.tb.Helper()
	if err := pty.Setsize(t.pty, size(columns, rows)); err != nil {
		t.tb.Fatal(err)
	}
}

// Output returns all the raw output so far.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// Await waits for texts to appear in order, and returns the raw output from the last wait to the end of the last text.
func (t *Terminal) Await(texts ...string) string {
	t.tb.Helper()
	from := t.matched
	for _, text := range texts {
		t.await(regexp.MustCompile(regexp.QuoteMeta(text)))
	}
	return t.Output()[from:t.matched]
}

var prompt = regexp.MustCompile(`(?:^|[\r\n]|\x1b\[[0-9;]*[a-zA-Z])madsh (?:[a-z]+:[^\r\n>#]*|\S+)[>#] `)

// AwaitPrompt is Await for the next prompt, whichever port it names.
func (t *Terminal) AwaitPrompt() string {
	t.tb.Helper()
	from := t.matched
	t.await(prompt)
	return t.Output()[from:t.matched]
}

func (t *Terminal) await(pattern *regexp.Regexp) {
	t.tb.Helper()
	deadline := time.After(waitTimeout)
	for isOver := false; ; {
		unread := t.Output()[t.matched:]
		if match := pattern.FindStringIndex(unread); match != nil {
			t.matched += match[1]
			return
		}
		if isOver {
			t.tb.Fatalf("no %q in %q", pattern, unread)
		}
		select {
		case <-t.closed:
			isOver = true
		case <-deadline:
			isOver = true
		case <-time.After(time.Millisecond + time.Duration(len(unread))*50):
		}
	}
}

// Enter types a line at the prompt, and returns the lines shown between it and the next prompt.
func (t *Terminal) Enter(line string) []string {
	t.tb.Helper()
	t.Send(line + "\r")
	t.Await("\n")
	lines := Lines(t.AwaitPrompt())
	return lines[:len(lines)-1]
}

// Wait waits for madsh to exit, and returns its status and the lines shown since the last wait.
func (t *Terminal) Wait() (status int, lines []string) {
	t.tb.Helper()
	timer := time.AfterFunc(waitTimeout, func() { _ = t.Cmd.Process.Kill() })
	defer timer.Stop()
	_ = t.Cmd.Wait() // the status says it all
	select {
	case <-t.closed:
	case <-time.After(waitTimeout):
		t.tb.Fatal("madsh has exited, and something that it started still holds the terminal")
	}
	rest := t.Output()[t.matched:]
	t.matched += len(rest)
	return t.Cmd.ProcessState.ExitCode(), Lines(rest)
}

// Exits waits for madsh to exit, and wants the given status.
func (t *Terminal) Exits(want int) {
	t.tb.Helper()
	if status, lines := t.Wait(); status != want {
		t.tb.Fatalf("exit status %d, want %d, after %q", status, want, lines)
	}
}

var escape = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[a-zA-Z]|[=>78])| \x08`)

// Lines splits raw output into lines, without escape sequences and without text that a carriage return wrote over.
func Lines(raw string) []string {
	var lines []string
	for line := range strings.Lines(escape.ReplaceAllString(raw, "")) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return lines
}
