package commands

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/sniff"
	"madsh/internal/shell"
)

// smallBuffer is a shell on the demo whose buffer keeps four MADs. Its function runs a line and checks the outcome.
func smallBuffer(t *testing.T) (*shell.Session, func(line string, status int, says string)) {
	env := shell.Env{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }, InShell: true}
	options, err := shell.NewOptions(env.Getenv, nil)
	if err != nil {
		t.Fatal(err)
	}
	options.Fabric = "demo"
	options.NoNames = true
	s, err := shell.NewSession(env, options, Builtin())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	s.Buffer = capture.NewBuffer(4)
	return s, func(line string, status int, says string) {
		t.Helper()
		err := s.Execute(t.Context(), strings.Fields(line))
		if shell.StatusOf(err) != status || !strings.Contains(shell.Explain(err), says) {
			t.Errorf("%s: status %d, want %d and %q: %s", line, shell.StatusOf(err), status, says, shell.Explain(err))
		}
	}
}

func wholeBufferReaders(t *testing.T) []string {
	return []string{"list", "explain", "stats", "transactions", "flow", "export " + filepath.Join(t.TempDir(), "b.pcap")}
}

func TestReadersSayWhatFellOutOfTheBuffer(t *testing.T) {
	_, run := smallBuffer(t)
	run("smp get NodeInfo 2", 0, "")
	run("smp get NodeInfo 3", 0, "")
	run("explain", 0, "")
	run("smp get NodeInfo 24", 0, "")
	for _, line := range append(wholeBufferReaders(t), "show 1", "list 2-4", "list --last 5", "list -c 1") {
		run(line, 1, "the 2 MADs before frame 3 fell out")
	}
	for _, line := range []string{"show", "show 3", "list 3-", "list --last 4"} {
		run(line, 0, "")
	}
	run("show 9", 2, "no MAD in the buffer has the number 9")
	run("smp get SwitchInfo 24", 1, "")
	run("explain", 1, "fell out")
	run("buffer clear", 0, "")
	run("smp get NodeInfo 2", 0, "")
	run("explain", 0, "")
}

// lossySource has lost 7 MADs, and gives none.
type lossySource struct{ ended <-chan struct{} }

func (s lossySource) Next(*capture.Frame) error {
	<-s.ended
	return io.EOF
}
func (lossySource) Close() error      { return nil }
func (lossySource) Lost() uint64      { return 7 }
func (lossySource) Notices() []string { return nil }

func TestReadersSayWhatASniffLost(t *testing.T) {
	s, run := smallBuffer(t)
	run("smp get NodeInfo 2", 0, "")
	ctx, cancel := context.WithCancel(t.Context())
	lossy := sniff.New(&pipeline.Pipeline{Catalog: s.Catalog}, lossySource{ended: ctx.Done()})
	s.Jobs.Add(&backgroundSniff{lossy.StartBackground(ctx, cancel, nil, s.Buffer), s})
	for _, line := range append(wholeBufferReaders(t), "list --last 1") {
		run(line, 1, "the sniff lost 7 MADs")
	}
	run("show 1", 0, "")
	run("buffer clear", 0, "")
	run("smp get NodeInfo 2", 0, "")
	run("stats", 0, "")
	s.Buffer.Fail(errors.New("the tap has gone"))
	run("stats", 1, "the tap has gone")
}
