package repl

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"madsh/internal/shell"
)

// grace is how long a command has to finish once the process is told to end.
// It starts again for as long as a sniff makes progress with what it has captured.
const grace = 3 * time.Second

// signals is what a signal needs to know of the shell.
type signals struct {
	sync.Mutex
	cancel      context.CancelFunc // of the running command, if there is one
	interrupted bool               // whether that command has had a Ctrl-C
	ending      bool
	// restore gives the terminal back. It is set only in the REPL, which
	// outlives a Ctrl-C.
	restore func()
}

func (s *signals) isEnding() bool {
	s.Lock()
	defer s.Unlock()
	return s.ending
}

// interruptible runs work that a signal cancels.
func (sh *runner) interruptible(work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s := &sh.signals
	s.Lock()
	s.cancel = cancel
	s.interrupted = false
	s.Unlock()
	err := work(ctx)
	s.Lock()
	defer s.Unlock()
	s.cancel = nil
	if s.restore != nil {
		s.restore() // a program that was killed may have left the terminal raw
	}
	if s.ending && sh.session.InShell {
		sh.exit(err)
	}
	return err
}

// watchSignals makes sure that every way out closes the session, which gives a
// simulator its slot back and finishes a recording.
func (sh *runner) watchSignals() (stop func()) {
	received := make(chan os.Signal, 4)
	// Taking SIGPIPE turns a closed stdout into a write error, instead of sudden death.
	wanted := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) {
		wanted = append(wanted, syscall.SIGHUP)
	}
	signal.Notify(received, wanted...)
	go func() {
		for sig := range received {
			sh.onSignal(sig)
		}
	}()
	return func() {
		signal.Stop(received)
		close(received)
	}
}

func (sh *runner) onSignal(sig os.Signal) {
	s := &sh.signals
	s.Lock()
	defer s.Unlock()
	keepsShell := sig == os.Interrupt && (s.restore != nil || sh.session.IsPaging())
	switch {
	case sig == syscall.SIGPIPE:
	case keepsShell && s.cancel != nil:
		s.cancel()
	case keepsShell:
	case s.cancel == nil || s.interrupted:
		sh.exit(nil)
	default:
		s.cancel()
		s.interrupted = true
		s.ending = true
		go sh.exitIfStuck()
	}
}

// exitIfStuck ends the process unless the cancelled command returns in time.
func (sh *runner) exitIfStuck() {
	sh.session.Jobs.AreDraining() // progress counts from here
	for time.Sleep(grace); sh.session.Jobs.AreDraining(); {
		time.Sleep(grace)
	}
	s := &sh.signals
	s.Lock()
	defer s.Unlock()
	if s.cancel == nil {
		sh.exit(errors.New("the session was still closing 3 s after the signal"))
	}
	sh.exit(errors.New("the command was stuck for 3 s after the signal, so its output is incomplete"))
}

// exit ends the process with a failure. It waits only so long for the session
// to close, and for stderr, which may be as stuck as the command.
func (sh *runner) exit(reason error) {
	sh.session.StopPager()
	if sh.signals.restore != nil {
		sh.signals.restore()
	}
	reported := make(chan struct{})
	closed := make(chan struct{})
	go func() {
		defer close(reported)
		report(reason)
	}()
	go func() {
		defer close(closed)
		err := sh.session.Close()
		<-reported
		report(err)
	}()
	select {
	case <-closed:
	case <-time.After(grace):
	}
	os.Exit(shell.StatusFailed)
}
