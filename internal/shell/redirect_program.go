package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"madsh/internal/render"
)

// systemShell prepares a command line that the user typed. The program shares madsh's terminal, so Ctrl-C reaches it
// directly, and it decides for itself whether to end: less and vi do not.
func (s *Session) systemShell(command string, stdin io.Reader) *exec.Cmd {
	// The trap makes the shell wait for them, or the prompt would come back while they have the terminal.
	cmd := exec.Command("/bin/sh", "-c", "trap 'exit 130' INT; "+command)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/c", command)
	}
	cmd.Stdin = stdin
	cmd.Stdout = s.Stdout
	cmd.Stderr = s.Stderr
	return cmd
}

// programError has nothing to say of a program that ran: it has explained itself, or is a grep that found nothing.
func programError(err error) error {
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return &Exit{Status: StatusFailed}
	}
	if err != nil {
		return fmt.Errorf("running the system's shell: %w", err)
	}
	return nil
}

// program is the right-hand side of a |. It starts at the first output, so that a question or a mistake in the
// command comes before less takes the terminal.
type program struct {
	render.Notifier
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	onExit func()

	once    sync.Once
	started atomic.Bool
	exited  chan struct{}
	err     error
}

func (p *program) start() {
	p.once.Do(func() {
		p.Notifier.Progress("")
		p.started.Store(true)
		go func() {
			p.err = p.cmd.Run()
			p.onExit()
			close(p.exited)
		}()
	})
}

func (p *program) Write(data []byte) (int, error) {
	p.start()
	n, err := p.stdin.Write(data)
	if err != nil {
		return n, syscall.EPIPE // or the pipe was closed on our side, because the program has ended
	}
	return n, nil
}

// Progress stays off a terminal that the program is using.
func (p *program) Progress(text string) {
	if !p.started.Load() {
		p.Notifier.Progress(text)
	}
}

func (s *Session) runToProgram(ctx context.Context, r redirection) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := &program{Notifier: s.Notifier, cmd: s.systemShell(r.Rest, nil), onExit: func() {}, exited: make(chan struct{})}
	// A live command may never write again. Any other is left to finish, since it may be changing the fabric.
	if command := parseLoosely(s.Commands, r.Command).Command; command != nil && command.Returns == Stream {
		p.onExit = func() { cancel(syscall.EPIPE) }
	}
	var err error
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return programError(err)
	}
	restore := s.divert(p)
	s.setNotifier(p)
	err = s.executeText(ctx, r.Command, s.Print)
	s.setNotifier(p.Notifier)
	restore()
	p.stdin.Close()
	if IsClosedPipe(err) || errors.Is(err, context.Canceled) && IsClosedPipe(context.Cause(ctx)) {
		err = nil
	}
	if status := StatusOf(err); !p.started.Load() && status != StatusDone && status != StatusFault {
		return err
	}
	p.start()
	<-p.exited
	if err != nil {
		return err
	}
	return programError(p.err)
}
