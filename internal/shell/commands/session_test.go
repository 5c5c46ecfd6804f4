package commands

import (
	"bytes"
	"context"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/internal/shell"
)

func demoSession(tb testing.TB, stdout io.Writer) *shell.Session {
	tb.Helper()
	getenv := func(string) string { return "" }
	options, err := shell.NewOptions(getenv, []shell.Setting{{Name: "demo"}})
	if err != nil {
		tb.Fatal(err)
	}
	s, err := shell.NewSession(shell.Env{Stdin: strings.NewReader(""), Stdout: stdout, Stderr: io.Discard, Getenv: getenv, InShell: true}, options, Builtin())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { s.Close() })
	return s
}

// FuzzCommandLine parses and completes any line, and runs it on the demo fabric
// if it is a query: those touch no file.
func FuzzCommandLine(f *testing.F) {
	for _, c := range Builtin() {
		for _, example := range c.Examples {
			f.Add(strings.TrimPrefix(example, "!"))
		}
	}
	s := demoSession(f, io.Discard)
	f.Fuzz(func(t *testing.T, text string) {
		completion := s.Complete(t.Context(), text)
		for _, candidate := range completion.Candidates {
			if len(candidate) < len(completion.Typed) {
				t.Errorf("candidate %q is shorter than %q", candidate, completion.Typed)
			}
		}
		s.MayHoldKey(text)
		words, _ := shell.Split(text)
		line, err := shell.Parse(s.Commands, words)
		if err != nil && shell.StatusOf(err) != shell.StatusRefused {
			t.Errorf("%v has status %d", err, shell.StatusOf(err))
		}
		if err == nil && line.Command != nil && line.Command.Group == shell.Queries {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if said := shell.Explain(s.Print(ctx, line.Invocation)); strings.ContainsAny(said, "\x1b\a\r") {
				t.Errorf("the error %q could act on a terminal", said)
			}
		}
	})
}

func TestLongSessionLeaksNothing(t *testing.T) {
	lines := []string{
		"smp get NodeInfo 24", "sa get PathRecord SLID=22 DLID=24 --json", "smp get NodeInfo 99", "pma get PortCounters 2 port=4",
		"nonsense", "sa table NodeRecord", "smp get PortInfo 0,1 port=2", "set timeout 500", "smp get ND host-b", "use 1",
	}
	var out bytes.Buffer
	s := demoSession(t, &out)
	type usage struct{ heap, goroutines, descriptors int }
	after := func(commands int) usage {
		for i := range commands {
			out.Reset()
			err := s.Execute(t.Context(), strings.Fields(lines[i%len(lines)]))
			if fails := i%len(lines) == 2 || i%len(lines) == 4; (err != nil) != fails {
				t.Fatalf("%s: %v", lines[i%len(lines)], err)
			}
		}
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		descriptors, _ := os.ReadDir("/proc/self/fd") // none to count off Linux
		return usage{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
	}
	commands := 100_000
	if testing.Short() {
		commands = 5_000
	}
	// A small buffer is full by the first count.
	s.Buffer = capture.NewBuffer(100)
	early, late := after(1000), after(commands)
	if late.heap > early.heap+256<<10 || late.goroutines > early.goroutines+1 || late.descriptors > early.descriptors {
		t.Errorf("%+v grew to %+v in %d commands", early, late, commands)
	}
}
