// Package screen runs a command's view on the full screen. It has the terminal, keys, the mouse, styles and a few
// widgets, and knows nothing of MADs.
//
// A view is drawn whole each time. Its methods, its bindings and what it posts all run on one goroutine.
package screen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gdamore/tcell/v2"
	"golang.org/x/sync/errgroup"

	"madsh/internal/shell"
)

const (
	// minColumns and minRows are the smallest window in which a view is drawn.
	minColumns = 40
	minRows    = 10
	// framePause is the least time between two draws that no key asked for.
	framePause = 50 * time.Millisecond
)

// A View fills the window, but for the last line, which has the hints, messages and input.
type View interface {
	Draw(Area)
	// Keys returns the bindings that apply now. The first for a key wins, and may override q.
	Keys() []Binding
}

// A Screen is a running view's hold on the terminal. Go, Post and Redraw may be called
// from any goroutine, and the rest only from the view's.
type Screen struct {
	ctx      context.Context
	cancel   context.CancelFunc
	terminal *terminal
	view     View
	canvas   *canvas
	redraw   chan struct{}
	workers  errgroup.Group
	notices  notices

	message Span
	input   *editor
	help    *help

	isPressed, isPasting, isTooSmall bool

	mu     sync.Mutex
	posted []func()
}

// Check returns the error that [Run] would give for want of a terminal. A command calls it before any slow work.
// Plain is the command to use instead, such as "decode FILE".
func Check(c *shell.Call, plain string) error {
	reason := c.WhyNoFullScreen()
	if reason == "" {
		return nil
	}
	return refusal(c, reason, plain)
}

func refusal(c *shell.Call, reason, plain string) error {
	return shell.Usagef("%s needs a terminal to itself, and %s; use `%s` instead", c.Command.Name, reason, plain)
}

// Run shows the view that start returns, until the user leaves or ctx ends. It gives the terminal back, and then
// waits for the view's goroutines. Keys come from the controlling terminal, so stdin may be a pipe.
func Run(ctx context.Context, c *shell.Call, plain string, start func(*Screen) (View, error)) error {
	if err := Check(c, plain); err != nil {
		return err
	}
	s := &Screen{redraw: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancel(ctx)
	defer s.cancel()
	s.notices.screen = s
	undivert := c.DivertNotices(&s.notices)
	defer func() {
		undivert()
		c.Notices(s.notices.kept())
	}()
	var err error
	if s.terminal, err = openTerminal(c.Getenv("TERM"), c.Color()); err != nil {
		return refusal(c, fmt.Sprintf("cannot open it (%v)", err), plain)
	}
	// The terminal is given back even if the view is stuck.
	context.AfterFunc(s.ctx, s.terminal.close)
	events := s.terminal.events(s.cancel)
	err = s.guard(func() error {
		if s.view, err = start(s); err != nil {
			return err
		}
		return s.loop(events)
	})
	s.cancel()
	s.terminal.close()
	return cmp.Or(err, s.workers.Wait(), ctx.Err())
}

// Go runs work in the background, with a context that ends with the screen. An error or a panic ends the screen,
// and becomes the command's error.
func (s *Screen) Go(work func(context.Context) error) {
	s.workers.Go(func() error {
		return s.guard(func() error { return work(s.ctx) })
	})
}

// Repeat is [Screen.Go] for work that is done again after each pause, until the screen ends.
func (s *Screen) Repeat(pause time.Duration, work func(context.Context)) {
	s.Go(func(ctx context.Context) error {
		for ctx.Err() == nil {
			work(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
		return nil
	})
}

// guard ends the screen if work fails or panics.
func (s *Screen) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			stack := strings.ReplaceAll(string(debug.Stack()), "\t", "  ") // an error's tabs would be escaped
			err = fmt.Errorf("a bug in madsh closed the screen: %v\n%s", cause, stack)
		}
		if err != nil {
			s.cancel()
		}
	}()
	if err := work(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Post runs change on the view's goroutine, in order, and redraws. It never blocks.
func (s *Screen) Post(change func()) {
	s.mu.Lock()
	s.posted = append(s.posted, change)
	s.mu.Unlock()
	s.Redraw()
}

// Redraw asks for a draw. It never blocks, and many calls make one draw.
func (s *Screen) Redraw() {
	select {
	case s.redraw <- struct{}{}:
	default:
	}
}

// Say shows a message in place of the hints, until the next key.
func (s *Screen) Say(format string, args ...any) {
	s.message = Span{oneLine(fmt.Sprintf(format, args...)), Strong}
}

// Complain is Say for an error, unless that is nil.
func (s *Screen) Complain(err error) {
	if err != nil {
		s.message = Span{oneLine(err.Error()), Bad}
	}
}

func (s *Screen) loop(events <-chan tcell.Event) error {
	s.draw()
	redraw := s.redraw
	var rested <-chan time.Time
	for s.ctx.Err() == nil {
		select {
		case <-s.ctx.Done():
		case event := <-events:
			s.runPosted()
			if err := s.handle(event); err != nil {
				return err
			}
			// A view may rely on a draw between two keys, but a slow terminal need not be sent each one.
			s.compose()
			if len(events) == 0 {
				s.terminal.show(s.canvas)
			}
		case <-redraw:
			s.runPosted()
			s.draw()
			redraw = nil
			rested = time.After(framePause)
		case <-rested:
			redraw = s.redraw
		}
	}
	return nil
}

func (s *Screen) runPosted() {
	s.mu.Lock()
	posted := s.posted
	s.posted = nil
	s.mu.Unlock()
	for _, change := range posted {
		change()
	}
}

func (s *Screen) draw() {
	s.compose()
	s.terminal.show(s.canvas)
}

func (s *Screen) compose() {
	all := NewArea(s.terminal.size())
	s.canvas = all.canvas
	s.isTooSmall = all.Width < minColumns || all.Height < minRows
	if s.isTooSmall {
		all.Paragraph(fmt.Sprintf("The window is too small: %dx%d, and %dx%d is needed. q quits.",
			all.Width, all.Height, minColumns, minRows), Normal)
		return
	}
	body, last := all.SplitRows(-1)
	if s.help != nil {
		s.help.draw(body)
	} else {
		s.view.Draw(body)
	}
	switch {
	case s.input != nil:
		s.input.draw(body, last)
	case s.message.Text != "":
		drawAbove(all, s.message)
	default:
		s.drawHints(last)
	}
}
