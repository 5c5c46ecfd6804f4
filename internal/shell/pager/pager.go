// Package pager sends output that is longer than the terminal through the user's pager.
package pager

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"madsh/internal/render"
)

// lessFlags make less pass colours, leave its text on the screen, and quit on Ctrl-C or if the text fits.
const lessFlags = "FRXK"

// ErrQuit is the error of a write after the user has left the pager.
var ErrQuit = errors.New("the pager has quit")

// Command returns the user's pager: $PAGER, or else less if it is installed. It is "" for none.
func Command() string {
	if command, isSet := os.LookupEnv("PAGER"); isSet {
		return strings.TrimSpace(command)
	}
	if _, err := exec.LookPath("less"); err != nil {
		return ""
	}
	return "less -" + lessFlags
}

// A Pager writes one command's output to the terminal until it is longer than the screen. Then it starts
// the pager, and gives it all the output from the start.
type Pager struct {
	Command  string
	Terminal *os.File
	Rows     int
	// Console is held while the pager has the screen.
	Console *render.Console
	// IsStream makes writes fail with [ErrQuit] once the user has quit. Otherwise they are dropped,
	// so that a command is not stopped half done.
	IsStream bool

	mu       sync.Mutex
	shown    []byte
	isDirect bool
	input    io.WriteCloser
	running  atomic.Pointer[process]
}

type process struct {
	*os.Process
	done chan struct{}
}

func (p *Pager) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isDirect {
		return p.Terminal.Write(text)
	}
	unpaged := text
	if p.input == nil {
		p.shown = append(p.shown, text...)
		if bytes.Count(p.shown, []byte{'\n'}) < p.Rows {
			return p.Terminal.Write(text)
		}
		if err := p.start(); err != nil {
			p.isDirect = true
			defer p.complain(err)
			return p.Terminal.Write(text)
		}
		unpaged = p.shown
	}
	if _, err := p.input.Write(unpaged); err != nil && p.IsStream {
		return 0, ErrQuit
	}
	return len(text), nil
}

func (p *Pager) complain(err error) {
	p.Console.Notice(fmt.Sprintf("the pager %q failed: %v; change PAGER, or use --no-pager", p.Command, err))
}

func (p *Pager) start() error {
	words := strings.Fields(p.Command)
	// A shell in between would die of a Ctrl-C that the pager outlives, so it is used only where it is needed.
	if strings.ContainsAny(p.Command, "|&;<>()$`\\\"'*?~=") {
		words = []string{"/bin/sh", "-c", p.Command}
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append([]string{"LESS=" + lessFlags}, os.Environ()...) // the user's own LESS wins
	cmd.Stdout = p.Terminal
	cmd.Stderr = p.Terminal
	fd := int(p.Terminal.Fd())
	modes, err := term.GetState(fd)
	if err != nil {
		return err
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	release := p.Console.Hold()
	if err := cmd.Start(); err != nil {
		release()
		return err
	}
	p.input = input
	running := &process{cmd.Process, make(chan struct{})}
	p.running.Store(running)
	go func() {
		defer close(running.done)
		err := cmd.Wait()
		_ = term.Restore(fd, modes) // a pager that was killed leaves its own modes, and the terminal may be gone
		p.running.Store(nil)
		release()
		// less ends with 2 on Ctrl-C, and a shell with 126 or 127 if it cannot run the pager.
		if status := cmd.ProcessState.ExitCode(); status == 1 || status == 126 || status == 127 {
			p.complain(err)
		}
	}()
	return nil
}

// IsRunning reports whether the pager has the terminal.
func (p *Pager) IsRunning() bool { return p != nil && p.running.Load() != nil }

// End waits for the user to leave the pager. Later output goes straight to the terminal.
func (p *Pager) End() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isDirect = true
	if running := p.running.Load(); running != nil {
		p.input.Close()
		<-running.done
	}
}

// Stop ends the pager at once, for a process that must exit.
func (p *Pager) Stop() {
	if p == nil {
		return
	}
	if running := p.running.Load(); running != nil {
		_ = running.Signal(syscall.SIGTERM) // it may just have quit
		<-running.done
	}
}
