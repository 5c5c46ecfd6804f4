// Samples records the captures that package fixtures embeds, from the demo scenarios, and writes them into a
// directory. The same code always gives the same bytes. `go generate ./fixtures` runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/internal/transport/demo"
)

// Sample is a demo scenario, and what is done in it after its snapshot.
type Sample struct {
	Scenario string
	// Commands show the scenario's problem.
	Commands []string
	// Repeated is run three more times, a second apart, so that its counters move.
	Repeated string
	// Connects adds an application's connection, as a sniffer would see it.
	Connects bool
}

var samples = []Sample{
	{Scenario: "slow-path", Connects: true, Commands: []string{
		"path 22 24", "trace host-a host-b", "sa get PathRecord SLID=22 DLID=24",
		"sa get PathRecord SLID=22 DLID=24 MTU=2048", "sa get PathRecord SLID=22 DLID=24 MTU=4096",
		"sa get PathRecord SLID=22 DLID=24 Rate=40",
	}},
	{Scenario: "loopback", Commands: []string{"ports", "ping 1 -c 1", "-P 2 ping 3 -c 1"}},
	{Scenario: "saturated", Repeated: "counters --fabric", Commands: []string{
		"counters host-b all", "counters host-a all",
	}},
	{Scenario: "two-ports", Repeated: "counters --fabric", Commands: []string{
		"counters host-a all", "trace 22 24", "trace 23 25", "doctor",
	}},
	{Scenario: "no-all-ports", Commands: []string{
		"counters old-switch all", "counters old-switch all --sum",
		"counters old-switch 255", "counters new-switch 255",
	}},
}

var (
	opened = time.Date(2026, time.January, 1, 10, 0, 0, 0, time.UTC)
	// By the time of the snapshot, the traffic has filled the narrow counters.
	snapshotAt = opened.Add(time.Minute)
)

func stopClock(fabric *demo.Network, now time.Time) {
	advance := fabric.StopClock(opened)
	advance(now.Sub(opened))
}

// run runs a command line, with a demo fabric's clock stopped at a time.
func run(line string, now time.Time, more ...string) (output string, status int) {
	var text strings.Builder
	err := runWords(&text, append(strings.Fields(line), more...), now)
	return text.String() + shell.Explain(err), shell.StatusOf(err)
}

func runWords(output io.Writer, words []string, now time.Time) (err error) {
	table := commands.Builtin()
	parsed, err := shell.Parse(table, words)
	if err != nil {
		return err
	}
	env := shell.Env{Stdout: output, Stderr: output, Getenv: func(string) string { return "" }}
	options, err := shell.NewOptions(env.Getenv, parsed.SessionFlags)
	if err != nil {
		return err
	}
	session, err := shell.NewSession(env, options, table)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	if err := session.Begin(parsed.SessionFlags); err != nil {
		return err
	}
	fabric, err := session.Open(context.Background())
	if err != nil {
		return err
	}
	if fabric.Demo != nil {
		stopClock(fabric.Demo, now)
	}
	return session.Print(context.Background(), parsed.Invocation)
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: samples DIRECTORY")
		os.Exit(2)
	}
	for _, sample := range samples {
		capture, err := sample.Record()
		if err == nil {
			err = os.WriteFile(filepath.Join(os.Args[1], sample.Scenario+".pcapng.gz"), capture, 0o644)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", sample.Scenario, err)
			os.Exit(1)
		}
	}
}

// Record returns the sample as gzipped pcapng.
func (s Sample) Record() ([]byte, error) {
	dir, err := os.MkdirTemp("", "madsh-sample-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "step.pcapng")

	w, err := newWriter(s.Scenario)
	if err != nil {
		return nil, err
	}
	if s.Connects {
		if err := w.addConnection(); err != nil {
			return nil, err
		}
	}
	step := func(line string, now time.Time, more ...string) error {
		_ = os.Remove(path) // so that a step that fails leaves nothing to read
		output, _ := run("--demo="+s.Scenario+" "+line, now, more...)
		if err := w.add(path, now); err != nil {
			return fmt.Errorf("%s: %w: %s", line, err, output)
		}
		return nil
	}
	errs := []error{step("snapshot", snapshotAt, path)}
	for _, line := range s.Commands {
		errs = append(errs, step(line, snapshotAt, "--record", path))
	}
	errs = append(errs, w.addProbes(snapshotAt))
	for second := 1; s.Repeated != "" && second <= 3; second++ {
		now := snapshotAt.Add(time.Duration(second) * time.Second)
		errs = append(errs, step(s.Repeated, now, "--record", path), w.addProbes(now))
	}
	err = errors.Join(append(errs, w.zip.Close())...)
	return w.out.Bytes(), err
}
