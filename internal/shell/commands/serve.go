package commands

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/shell"
	"madsh/internal/transport/ibsim"
	"madsh/umad"
)

var (
	delayFlag = shell.DurationFlag{
		Name: "delay", Value: "TIME", Help: "add this to each reply to a client, such as 1ms",
	}
	lossFlag = shell.TextFlag{
		Name: "loss", Value: "PERCENT", Help: "drop this share of the replies to clients, such as 10%",
	}
	seedFlag = shell.NumberFlag{
		Name: "seed", Value: "N", Help: "another choice of the replies that --loss drops",
	}
	holdFailuresFlag = shell.DurationFlag{
		Name: "hold-failures", Value: "TIME",
		Help: "make a request that cannot be delivered take this long to fail",
	}
)

func serveCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "serve", Group: shell.Captures, Summary: "offer the demo or a replayed fabric to ibsim's clients",
		Help: `It stands in for ibsim on the socket SOCKNAME until Ctrl-C, so that the C diags,
OpenSM and programs built on libibumad can be tested against a known fabric:

    IBSIM_SOCKNAME=SOCKNAME ibsim-run ibnetdiscover

On a demo fabric, SIM_HOST chooses a client's node (host-b) or port (host-b/2).
A client's Sets are refused unless madsh has --allow-write. A C program gets
only the records of a table that fit in one MAD; madsh --sim gets them all.
The first request of each kind that gets no answer is named, and all are counted
at the end. In a script, override() makes a node misbehave.`,
		Examples: []string{"!serve fixture", "!serve fixture --delay 1ms --loss 10%"},
		Args:     []shell.Arg{{Name: "SOCKNAME", Kind: shell.Word}},
		Flags:    slices.Concat(shell.Flags(durationFlag), impairmentFlags),
		Returns:  shell.Nothing, Run: runServe,
	}}
}

var durationFlag = shell.DurationFlag{
	Name: "duration", Value: "TIME", Help: "stop after this long, such as 30s or 5m",
}

// impairmentFlags make a simulated fabric as slow and lossy as a real one.
var impairmentFlags = shell.Flags(delayFlag, lossFlag, seedFlag, holdFailuresFlag)

// withDuration ends a context when the time that --duration gives is up.
func withDuration(ctx context.Context, c *shell.Call) (context.Context, context.CancelFunc) {
	if !durationFlag.Given(c) {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, durationFlag.Get(c))
}

func runServe(ctx context.Context, c *shell.Call) error {
	switch c.Options.Fabric {
	case "":
		return shell.Usagef("serve offers a made-up fabric, never this host's: " +
			"start madsh with --demo or --replay FILE")
	case "sim":
		return shell.Usagef("serve offers a --demo or --replay fabric; to relay ibsim under another name, "+
			"use `sniff --tap %s`", c.Arg(0))
	}
	var observe func(decode.Packet)
	if c.Options.Record != "" || c.InShell {
		observe = c.Observe
	}
	server, err := startServer(ctx, c, c.Arg(0), observe)
	if err != nil {
		return err
	}
	c.Notice("serving on socket %q; Ctrl-C stops it\n%s", c.Arg(0), clientHint(c.Arg(0)))
	ctx, cancel := withDuration(ctx, c)
	defer cancel()
	<-ctx.Done()
	return server.Close()
}

func clientHint(name string) string {
	return fmt.Sprintf("run a client as `IBSIM_SOCKNAME=%s ibsim-run PROGRAM`, or `madsh --sim=%[1]s`", name)
}

// simServer says at its end which requests had no answer.
type simServer struct {
	*ibsim.Server
	unanswered *ibsim.Unanswered
}

func (s *simServer) Close() error {
	err := s.Server.Close()
	if summary := s.unanswered.Summary(); summary != "" {
		s.unanswered.Notify(summary)
	}
	return err
}

// startServer offers the session's simulated fabric under a socket name.
func startServer(ctx context.Context, c *shell.Call, name string, observe func(decode.Packet)) (*simServer, error) {
	options := ibsim.Options{
		Delay: delayFlag.Get(c), HoldFailures: holdFailuresFlag.Get(c), Seed: uint64(seedFlag.Get(c)),
		Observe: observe, Notify: func(notice string) { c.Session.Notice("%s", notice) },
	}
	if lossFlag.Given(c) {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(lossFlag.Get(c), "%"), 64)
		inRange := percent >= 0 && percent <= 100
		if err != nil || !inRange {
			return nil, shell.Usagef("--loss takes a percentage from 0 to 100, such as 10%%, not %q", lossFlag.Get(c))
		}
		options.Loss = percent / 100
	}
	unanswered := &ibsim.Unanswered{Catalog: c.Catalog, Notify: options.Notify}
	if c.Options.Fabric == "sim" {
		server, err := ibsim.Tap(name, c.Options.Source, options)
		return &simServer{server, unanswered}, err
	}
	fabric, err := c.Open(ctx)
	if err != nil {
		return nil, err
	}
	location := c.Options.Location
	server, err := ibsim.Serve(name, ibsim.Fabric{
		Attach: func(host string) (umad.Transport, error) {
			// A capture was made at one port, whatever SIM_HOST says.
			if host == "" || location.Fabric == "replay" {
				return fabric.Attach(location.Adapter, location.Port)
			}
			return fabric.Attach(ibsim.SplitHost(host))
		},
		Refuse: ibsim.RefuseWrites(c.Options.AllowWrite), Unanswered: unanswered.Add,
	}, options)
	return &simServer{server, unanswered}, err
}
