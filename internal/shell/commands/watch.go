package commands

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"madsh/internal/fabric/parallel"
	"madsh/internal/render"
	"madsh/internal/render/watch"
	"madsh/internal/shell"
)

// minWatchInterval keeps a slip, such as 2ms for 2m, from flooding the fabric.
const minWatchInterval = 100 * time.Millisecond

var watchCountFlag = shell.NumberFlag{
	Name: "count", Short: "c", Value: "N", Help: "stop after N rounds; otherwise Ctrl-C stops",
}

func watchCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "watch", Group: shell.Shell, Summary: "repeat a command, and mark what changed",
		Help: `TIME is the pause between rounds. A terminal is redrawn, and a pipe or a file gets
every round. A line has * if it changed since the round before, + if it is new,
and - if it has gone. JSON and CSV have the round's time, watch_time, instead.

A round that fails shows its error, and the watch goes on. A write is repeated
only if --allow-write is among COMMAND's own words. Flags of watch go before TIME.`,
		Examples: []string{"!watch 2s links", "watch -c 2 100ms smp get NodeDescription 2"},
		Args: []shell.Arg{
			{Name: "TIME", Kind: shell.Duration},
			{Name: "COMMAND", Kind: shell.CommandLine, Repeated: true},
		},
		Flags: shell.Flags(watchCountFlag), Verbatim: true, Returns: shell.Stream, Run: runWatch,
	}}
}

func runWatch(ctx context.Context, c *shell.Call) error {
	interval := c.DurationArg(0)
	if interval < minWatchInterval {
		return shell.Usagef("watch pauses for at least %v between rounds", minWatchInterval)
	}
	if watchCountFlag.Given(c) && watchCountFlag.Get(c) == 0 {
		return shell.Usagef("-c must be at least 1")
	}
	if !c.IsPrinted() {
		return shell.Usagef("watch only prints: in a script, call the command in a loop with sleep")
	}
	repeated, err := c.Repeat(ctx, c.Args[1:])
	if err != nil {
		return err
	}
	if err := checkWatchable(repeated.Invocation); err != nil {
		return err
	}
	repeated.Margin = watch.Margin
	view := &watch.View{Title: watchTitle(ctx, c, repeated, interval), Color: c.Color()}
	var last error // the last whole round gives the exit status
	for round := 1; ; round++ {
		at := time.Now()
		results, notices, err := repeated.Round(ctx)
		if ctx.Err() != nil {
			return last
		}
		// A node that was found in the first round may be gone in a later one, which is worth showing.
		isWrong := shell.StatusOf(err) == shell.StatusRefused && round == 1
		if isWrong || errors.Is(err, shell.ErrRepeatsWrite) || shell.IsQuit(err) {
			return err
		}
		if reason := shell.Explain(err); reason != "" {
			notices += "madsh: " + reason + "\n"
		}
		if err := showRound(c, view, repeated.Format, at, results, notices); err != nil {
			return err
		}
		last = nil
		if err != nil {
			last = &shell.Exit{Status: shell.StatusOf(err)}
		}
		if round == watchCountFlag.Get(c) || !parallel.Sleep(ctx, interval) {
			return last
		}
	}
}

// checkWatchable refuses a command whose round would never end, or that changes the session.
func checkWatchable(in shell.Invocation) error {
	name := in.Command.Name
	isLive := slices.Contains([]string{"ping", "sniff", "events", "serve"}, name) || len(in.Flags["watch"]) > 0
	switch {
	case in.Command.Group == shell.Shell && name != "run":
		return shell.Usagef("%s cannot be watched", name)
	case isLive && len(in.Flags["count"]) == 0:
		return shell.Usagef("this %s goes on by itself, so a round would never end: run it without watch", name)
	}
	return nil
}

func watchTitle(ctx context.Context, c *shell.Call, repeated *shell.Repeated, interval time.Duration) string {
	command := shell.AsTyped(ctx, strings.Join(c.Args[1:], " "))
	if c.MayHoldKey(command) {
		command = repeated.Command.Name + " ..."
	}
	return "every " + interval.String() + ": " + render.Printable(command)
}

// showRound writes straight to stdout, since the command has already formatted its results.
func showRound(c *shell.Call, view *watch.View, format render.Format, at time.Time, results, notices string) error {
	var text string
	columns, rows := c.StdoutScreen().Size() // no rows if stdout cannot be redrawn
	switch {
	case format == render.JSON:
		text = view.JSON(at, results)
	case format == render.CSV:
		text = view.CSV(at, results)
	case rows > 0:
		text = view.Screen(at, results, render.Wrap(notices, columns), rows)
		notices = ""
	default:
		text = view.Log(at, results)
	}
	if _, err := io.WriteString(c.Stdout, text); err != nil {
		return err
	}
	if notices != "" {
		c.Notice("%s", strings.TrimSuffix(notices, "\n"))
	}
	return nil
}
