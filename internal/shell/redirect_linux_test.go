package shell

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"madsh/internal/file"
)

// sessionWith returns a session at a terminal, whose one command is named work.
func sessionWith(t *testing.T, stderr io.Writer, work func(context.Context, *Call) error) *Session {
	t.Helper()
	env := Env{
		Stdout: io.Discard, Stderr: stderr, Getenv: func(string) string { return "" },
		Ask: func(context.Context, string) bool { return false },
	}
	s, err := NewSession(env, Options{}, []*Command{{Name: "work", Run: work}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func newFIFO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func printMegabyte(_ context.Context, c *Call) error {
	_, err := c.Stdout.Write(make([]byte, 1<<20))
	return err
}

func wantInterrupted(t *testing.T, s *Session, line, want string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	ended := make(chan error, 1)
	go func() { ended <- s.RunLine(ctx, line) }()
	select {
	case err := <-ended:
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	case <-time.After(time.Minute):
		t.Fatalf("%s hangs", line)
	}
}

func TestInterruptEndsTheWaitForAFIFO(t *testing.T) {
	fifo := newFIFO(t)
	s := sessionWith(t, io.Discard, printMegabyte)
	wantInterrupted(t, s, "work > "+fifo, "no program is reading")
	wantInterrupted(t, s, "work >> "+fifo, "no program is reading")
	wantInterrupted(t, sessionWith(t, io.Discard, func(_ context.Context, c *Call) error {
		return c.Files.Write(fifo, file.Options{}, func(io.Writer) error { return nil })
	}), "work", "no program is reading")

	idle, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	wantInterrupted(t, s, "work > "+fifo, "stopped reading")
}

func TestALateReaderOfAFIFOGetsEverything(t *testing.T) {
	fifo := newFIFO(t)
	read := make(chan int)
	time.AfterFunc(50*time.Millisecond, func() {
		data, _ := os.ReadFile(fifo)
		read <- len(data)
	})
	if err := sessionWith(t, io.Discard, printMegabyte).RunLine(t.Context(), "work > "+fifo); err != nil {
		t.Fatal(err)
	}
	if n := <-read; n != 1<<20 {
		t.Errorf("read %d bytes", n)
	}
}

// This is mostly for the race detector.
func TestNoticesOfAJobSurvivePipesAndRounds(t *testing.T) {
	var stderr roundOutput
	s := sessionWith(t, &stderr, func(context.Context, *Call) error { return nil })
	repeated, err := s.Repeat(t.Context(), []string{"work"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var job sync.WaitGroup
	var given, shown int
	job.Go(func() {
		for ; ctx.Err() == nil; given++ {
			s.Notice("!")
			s.Progress("")
		}
	})
	for range 10 {
		if err := s.RunLine(ctx, "work | cat"); err != nil {
			t.Error(err)
		}
		_, notices, err := repeated.Round(ctx)
		if err != nil {
			t.Error(err)
		}
		shown += strings.Count(notices, "!")
	}
	stop()
	job.Wait()
	shown += strings.Count(stderr.String(), "!")
	if shown != given {
		t.Errorf("%d of %d notices were shown", shown, given)
	}
}
