package simtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// These are long enough for 5,000 nodes, on a busy machine. OpenSM then writes 400 MiB if it dumps its routes.
const (
	waitTimeout     = 2 * time.Minute
	subnetUpTimeout = 25 * time.Minute
)

// Process is a child whose output can be read and awaited while it runs.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Spawn starts a command, and collects its stdout and stderr unless they are redirected.
// On Linux the child dies with this process, however that ends.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// Stdout returns all that the process has written there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns all that the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends the process a signal, if it still runs.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process and waits for it.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.ended
}

// Wait returns the exit status, which is -1 after a signal. It kills a process that hangs.
func (p *Process) Wait() int { return p.WaitUpTo(waitTimeout) }

// WaitUpTo is [Process.Wait] for a process that needs longer than most.
func (p *Process) WaitUpTo(timeout time.Duration) int {
	select {
	case <-p.ended:
	case <-time.After(timeout):
		p.Kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// Await polls until a condition holds. It fails if the process ends first.
func (p *Process) Await(what string, holds func() bool) error {
	return p.awaitUpTo(waitTimeout, what, holds)
}

func (p *Process) awaitUpTo(timeout time.Duration, what string, holds func() bool) error {
	deadline := time.After(timeout)
	for pause := 200 * time.Microsecond; !holds(); pause = min(2*pause, 20*time.Millisecond) {
		select {
		case <-time.After(pause):
			continue
		case <-deadline:
		case <-p.ended:
			if holds() {
				return nil
			}
		}
		return fmt.Errorf("%s never gave %s\nstdout: %s\nstderr: %s",
			filepath.Base(p.cmd.Path), what, tail(p.Stdout()), tail(p.Stderr()))
	}
	return nil
}

// AwaitStdout waits until the process has written some text to stdout.
func (p *Process) AwaitStdout(text string) error { return p.awaitText(&p.stdout, text) }

// AwaitStderr waits until the process has written some text to stderr.
func (p *Process) AwaitStderr(text string) error { return p.awaitText(&p.stderr, text) }

func (p *Process) awaitText(o *output, text string) error {
	return p.Await(fmt.Sprintf("%q", text), func() bool { return strings.Contains(o.String(), text) })
}

func tail(text string) string { return text[max(0, len(text)-2000):] }
