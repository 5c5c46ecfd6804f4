package commands

import (
	"context"
	"fmt"

	"madsh/internal/check"
	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/keys"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

var (
	checkSinceFlag = shell.TextFlag{
		Name: "since", Kind: shell.File, Value: "FILE", Help: "show only what is new since a baseline or a snapshot",
	}
	checkSaveFlag = shell.TextFlag{
		Name: "save", Kind: shell.File, Value: "FILE", Help: "save what is found now as a baseline, for --since",
	}
)

// openCheck gives a check the fabric to read, and applies --since and --save to it.
func openCheck(ctx context.Context, c *shell.Call, check *counters.Check) error {
	open, err := c.Open(ctx)
	if err != nil {
		return err
	}
	check.PMA = open.PMA
	check.KeepsSamples = checkSaveFlag.Given(c)
	path := checkSinceFlag.Get(c)
	switch {
	case check.KeepsSamples && checkSaveFlag.Get(c) == "":
		return shell.Usagef("--save needs a file's name")
	case !checkSinceFlag.Given(c):
	case isCapture(path):
		check.Since, err = snapshotBaseline(ctx, c, path, check)
	default:
		check.Since, err = counters.LoadBaseline(path)
	}
	if err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	return nil
}

// snapshotBaseline runs doctor's sweep on a replay of a snapshot.
func snapshotBaseline(
	ctx context.Context, c *shell.Call, path string, like *counters.Check,
) (*counters.Baseline, error) {
	saved, err := c.ReadCapture(ctx, path)
	if err != nil {
		return nil, err
	}
	transport, err := saved.Play().Attach("", 0)
	if err != nil {
		return nil, err
	}
	options := c.ClientOptions()
	options.AllowStandIns = true
	options.SMPGuard = new(keys.Guard) // the session's knows the fabric as it is now
	client := umad.NewClient(transport, options)
	defer client.Close()
	counted := &counters.Check{
		PMA: counters.NewPMA(client), Thresholds: like.Thresholds, Saturated: like.Saturated, KeepsSamples: true,
	}
	progress, stop := c.ShowProgress()
	defer stop()
	found, err := fabric.Survey(ctx, client, fabric.Checkup(counted.Read), progress)
	if err != nil {
		return nil, fmt.Errorf("%s is no snapshot of a fabric: %w", path, err)
	}
	directory := c.Names.Fresh()
	found.Teach(directory)
	pass := check.Pass{
		Result: found, Namer: fabric.Namer{Names: directory}, Context: ctx, Client: client, Progress: progress,
	}
	verdict, err := pass.Run()
	return counters.NewBaseline(path, counted.Samples(), verdict.Findings), err
}

// sinceWords is what a verdict adds if it is only of what is new.
func sinceWords(c *shell.Call) string {
	if !checkSinceFlag.Given(c) {
		return ""
	}
	return " since " + checkSinceFlag.Get(c)
}

// finishBaseline says what a comparison could not tell, and saves the counters if --save asks.
func finishBaseline(ctx context.Context, c *shell.Call, check *counters.Check) error {
	if n := check.Doubts.Unsaved; n > 0 {
		c.Notice("the baseline lacks counters of %s: all that those have counted is taken to be new",
			render.Count(n, "port"))
	}
	if n := check.Doubts.Stuck; n > 0 {
		c.Notice("new errors cannot be seen on %s with a counter that was saturated already: "+
			"`errors` lists them, and `counters --reset` clears them", render.Count(n, "port"))
	}
	if check.Since != nil && len(c.Args) == 0 {
		if gone := check.Since.Vanished(check.Samples(), counters.Scope{Fabric: true}); len(gone) > 0 {
			c.Notice("ports of %s in the baseline were not read this time", render.Count(len(gone), "node"))
		}
	}
	if !check.KeepsSamples {
		return nil
	}
	path := checkSaveFlag.Get(c)
	saved, err := counters.SaveBaseline(ctx, path, check.Samples(), c.Namer(), waitingFor(c, path))
	if err == nil {
		c.Notice("saved the counters of %s in %s", render.Count(saved, "port"), path)
	}
	return err
}

// newFindings saves doctor's findings if --save asks, and leaves out those that the baseline has.
func newFindings(
	ctx context.Context, c *shell.Call, check *counters.Check, all []fabric.Finding,
) ([]fabric.Finding, error) {
	if path := checkSaveFlag.Get(c); check.KeepsSamples {
		if err := counters.SaveFindings(ctx, path, all, waitingFor(c, path)); err != nil {
			return nil, err
		}
	}
	if check.Since == nil {
		return all, nil
	}
	fresh := check.Since.NewFindings(all)
	if !check.Since.HasFindings() {
		c.Notice("the baseline has only counters, so other findings may be old: `doctor --save` adds them")
	} else if old := len(all) - len(fresh); old > 0 {
		c.Notice("left out %s that the baseline has too", render.Count(old, "finding"))
	}
	return fresh, nil
}

func waitingFor(c *shell.Call, path string) func() {
	return func() { c.Notice("waiting for another run to finish with %s", path) }
}
