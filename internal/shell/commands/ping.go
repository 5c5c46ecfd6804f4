package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/ping"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

var (
	pingCountFlag = shell.NumberFlag{
		Name: "count", Short: "c", Value: "N",
		Help: "stop after N pings; otherwise Ctrl-C stops",
	}
	pingIntervalFlag = shell.DurationFlag{
		Name: "interval", Short: "i", Value: "TIME", Default: "1s",
		Help: "the time from one ping to the next; 0 floods",
	}
	pingQuietFlag      = shell.SwitchFlag{Name: "quiet", Short: "q", Help: "print no line for each ping"}
	pingServeFlag      = shell.SwitchFlag{Name: "serve", Short: "S", Help: "answer other ports' pings"}
	pingBackgroundFlag = shell.SwitchFlag{
		Name: "background",
		Help: "with --serve in the shell or a script: return at once, and go on answering",
	}
	pingStopFlag = shell.SwitchFlag{Name: "stop", Help: "end a server that runs in the background"}
)

func pingCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "ping", Group: shell.Problems, Summary: "time round trips to another host's port, or answer them",
		Help: `The target's host must run "madsh ping --serve" or "ibping -S". When no answer
comes, ping says whether there is no route, or the port is alive and nobody
serves ping. The exit status is 1 if any ping is lost. Many targets are pinged
once each, or -c times, and get a row of totals each.

--serve listens on every InfiniBand port, unless -C or -P names some, and lists
them. It answers ibping too.`,
		Examples: []string{"ping host-b -c 3 -i 10ms", "!ping --serve"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags: shell.Flags(pingCountFlag, pingIntervalFlag, pingQuietFlag, pingServeFlag,
			pingBackgroundFlag, pingStopFlag),
		Returns: shell.Stream, Run: runPing,
	}}
}

func runPing(ctx context.Context, c *shell.Call) error {
	serving := pingServeFlag.Get(c) || pingStopFlag.Get(c)
	switch {
	case serving && (len(c.Args) > 0 || pingCountFlag.Given(c) || pingIntervalFlag.Given(c)):
		return shell.Usagef("a ping server takes no TARGET, -c or -i; -C and -P choose its ports")
	case pingStopFlag.Get(c) && !stopPingServer(c):
		return shell.Usagef("no ping server runs in this session's background")
	case pingStopFlag.Get(c):
		return nil
	case serving:
		return servePing(ctx, c)
	case len(c.Args) == 0:
		return shell.Usagef("ping needs a TARGET, or --serve")
	case pingBackgroundFlag.Get(c):
		return shell.Usagef("--background goes with --serve")
	case pingCountFlag.Given(c) && pingCountFlag.Get(c) == 0:
		return shell.Usagef("-c must be at least 1")
	}
	fabric, err := c.Open(ctx)
	if err != nil {
		return err
	}
	local := fabric.Client.Port()
	if local.Ethernet || local.State != umad.PortActive {
		return fmt.Errorf("cannot ping from %s, which is %s: `ports` lists the others, and -C and -P choose one",
			local.Name(), whyNotActive(local))
	}
	ctx, targets, err := findTargets(ctx, c, c.Arg(0))
	if err != nil {
		return err
	}
	if targets.IsList {
		return pingMany(ctx, c, targets)
	}
	_, dest, err := c.ReachAgent(ctx, c.Arg(0), decode.ClassPing)
	if err != nil {
		return err
	}
	if wantsNames(c) && !dest.IsRemote() {
		fabric.LearnLIDs(ctx, []decode.LID{dest.LID})
	}
	return pingRepeatedly(ctx, c, &ping.Pinger{Client: fabric.Client, Dest: dest})
}

func whyNotActive(port umad.Port) string {
	switch {
	case port.Ethernet:
		return "an Ethernet port, with no LID"
	case port.State == umad.PortDown:
		return "down (" + port.PhysicalState + ")"
	}
	return "in " + port.State.String() + ", waiting for a subnet manager"
}

func pingRepeatedly(ctx context.Context, c *shell.Call, p *ping.Pinger) error {
	local := p.Client.Port()
	err := emitNow(c, render.Note(func(out *render.Printer) {
		to := "LID " + out.LID(p.Dest.LID)
		if p.Dest.IsRemote() {
			to = p.Dest.String() + " through the router at " + to
		}
		out.Linef("Pinging %s from %s (LID %d)", to, local.Name(), local.LID)
	}))
	for next := time.Now(); err == nil && (!pingCountFlag.Given(c) || p.Sent < pingCountFlag.Get(c)); {
		if !parallel.Sleep(ctx, time.Until(next)) {
			err = ctx.Err()
			break
		}
		next = time.Now().Add(pingIntervalFlag.Get(c))
		var reply ping.Reply
		reply, err = p.Ping(ctx)
		if err == nil && !pingQuietFlag.Get(c) {
			err = emitNow(c, pingItem{reply, p.Dest.LID})
		}
	}
	// Ctrl-C is how a ping with no count ends.
	if errors.Is(err, context.Canceled) && p.Sent > 0 && !pingCountFlag.Given(c) {
		err = nil
	}
	if p.Sent > 0 && !shell.IsClosedPipe(err) {
		err = errors.Join(err, c.Emit(pingTotals{p, local}))
	}
	return cmp.Or(err, p.Err())
}

type pingItem struct {
	ping.Reply
	lid decode.LID
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func timeIf(known bool, d time.Duration) render.Value {
	return render.NullUnless(known, render.Float(milliseconds(d)))
}

func (i pingItem) Data() render.Object {
	return render.Object{
		render.Key("seq", render.Int(i.Sequence)), render.Key("lid", render.Int(i.lid)),
		render.Key("host", render.Optional(i.Host)),
		render.Key("rtt_ms", timeIf(i.Failure.Kind == "", i.RoundTrip)),
		render.Key("error", render.Optional(i.Failure.Kind)),
	}
}

func (i pingItem) Text(p *render.Printer) {
	if i.Failure.Kind != "" {
		p.Line(render.Plainf("%d: ", i.Sequence), render.Plain(i.Failure.Cause).As(render.Warning))
		return
	}
	p.Linef("%d: answer from %s in %.3f ms", i.Sequence, i.Host, milliseconds(i.RoundTrip))
}

type pingTotals struct {
	*ping.Pinger
	from umad.Port
}

func (s pingTotals) Data() render.Object {
	answered := s.Received > 0
	var gid string
	if s.Dest.IsRemote() {
		gid = s.Dest.GID.String()
	}
	return render.Object{
		render.Key("from", render.String(s.from.Name())), render.Key("from_lid", render.Int(s.from.LID)),
		render.Key("lid", render.Int(s.Dest.LID)), render.Key("sent", render.Int(s.Sent)),
		render.Key("received", render.Int(s.Received)), render.Key("loss_percent", render.Float(s.LossPercent())),
		render.Key("min_ms", timeIf(answered, s.Min)), render.Key("avg_ms", timeIf(answered, s.Mean())),
		render.Key("max_ms", timeIf(answered, s.Max)), render.Key("error", render.Optional(s.Failure.Kind)),
		render.Key("gid", render.Optional(gid)),
	}
}

func (s pingTotals) Text(p *render.Printer) {
	line := fmt.Sprintf("%d sent, %d answered, %.3g%% lost", s.Sent, s.Received, s.LossPercent())
	if s.Received > 0 {
		line += fmt.Sprintf("; min/avg/max %.3f/%.3f/%.3f ms",
			milliseconds(s.Min), milliseconds(s.Mean()), milliseconds(s.Max))
	}
	p.Linef("%s", line)
}
