package commands

import (
	"context"
	"errors"
	"slices"

	"madsh/internal/pipeline/export"
	"madsh/internal/render"
	"madsh/internal/shell"
)

func sniffCommands() []*shell.Command {
	writeInstead := writeFlag
	writeInstead.Help = "write a capture instead of filling the buffer"
	return []*shell.Command{{
		Name: "sniff", Group: shell.Captures, Summary: "show MADs as they pass",
		Help: `It runs until Ctrl-C, -c or --duration, and then says how many MADs it saw and
lost; a loss makes the exit status 1. What it listens to:

    sniff                    every MAD that this host sends or receives; -C and -P narrow it
    sniff -i eth0            the RoCE MADs on an Ethernet interface, or on "any"
    --sim sniff --tap NAME   the ibsim clients that are run with IBSIM_SOCKNAME=NAME
    --demo sniff             a host that resolves a path and connects, once a second

--smp, --gmp, --class and --attr are tested in the kernel, so a busy host pays
little for the MADs that they leave out. -Y then tests anything else.`,
		Examples: []string{
			"sniff -c 5", "sniff --attr PathRecord -c 2 -V", "!sniff --smp -w smps.pcapng",
			"!sniff -i eth0 --duration 30s",
		},
		Flags: slices.Concat(sourceFlags, viewFlags, shell.Flags(viewFlag), writeFlags, rotateFlags,
			impairmentFlags),
		Returns: shell.Stream, Run: runSniff,
	}, {
		Name: "sniff start", Group: shell.Captures, Summary: "sniff into the session's buffer, in the background",
		Help: `The shell stays free for queries, whose own MADs enter the buffer once.
"list", "show" and "export" read the buffer at any time. "sniff stop" ends it.
With -w, the MADs go to that file instead.`,
		Examples: []string{"!sniff start", "!sniff start --class SA", "!sniff start -w seen.pcapng"},
		Flags: slices.Concat(sourceFlags, selectFlags, shell.Flags(writeInstead), captureFlags, rotateFlags,
			impairmentFlags),
		Returns: shell.Nothing, Run: runSniffStart,
	}, {
		Name: "sniff stop", Group: shell.Captures,
		Summary: "stop sniffing in the background, and say what was seen and lost",
		Returns: shell.One, Run: runSniffStop,
	}}
}

func runSniff(ctx context.Context, c *shell.Call) error {
	p, s, err := openSniff(ctx, c)
	if err != nil {
		return err
	}
	defer s.Close()
	job := &foregroundSniff{s.InForeground(func() { c.Notices(s.Notices()) }), c.Session}
	c.Jobs.Add(job)
	ctx, cancel := withDuration(ctx, c)
	defer cancel()
	err = printFrames(ctx, c, p)
	if !c.Jobs.Remove(job) {
		return err // the session is closing, and gives the count
	}
	if s.Lost() > 0 || err == nil || s.Seen > 0 && !shell.IsClosedPipe(err) {
		c.Notice("%s", s.Summary())
	}
	return errors.Join(err, s.Incomplete())
}

func runSniffStart(ctx context.Context, c *shell.Call) error {
	if !c.HasBuffer() {
		return shell.Usagef("sniff start fills the shell's buffer, so it is for the shell or a script; " +
			"for a file, use `sniff -w FILE`")
	}
	if writeFlag.Given(c) && export.IsStdout(writeFlag.Get(c)) {
		return shell.Usagef("sniff start -w needs a file, because the shell's results go to stdout")
	}
	last, hasLast := shell.FindJob[*backgroundSniff](&c.Jobs)
	if hasLast {
		if !last.HasEnded() {
			return shell.Usagef("the session is sniffing already: `sniff stop` ends that")
		}
		c.Notice("the last sniff had ended: %s", last.Summary())
		noticeWritten(c.Notice, last.Wrote)
		if last.Err != nil {
			c.Notice("%v", last.Err)
		}
	}
	_, s, err := openSniff(ctx, c)
	if err != nil {
		return err
	}
	var file *export.Writer
	where := "the buffer: `list` shows it, and"
	if writeFlag.Given(c) {
		if file, err = createCapture(c, s.Pipeline, writeFlag.Get(c), true); err != nil {
			s.Close()
			return err
		}
		where = writeFlag.Get(c) + ":"
	}
	// It outlives this command, and so must not use its context.
	ctx, cancel := withDuration(context.Background(), c)
	c.Jobs.Remove(last)
	c.Jobs.Add(&backgroundSniff{s.StartBackground(ctx, cancel, file, c.Buffer), c.Session})
	c.Notices(s.Notices())
	c.Notice("sniffing into %s `sniff stop` ends it", where)
	return nil
}

func runSniffStop(_ context.Context, c *shell.Call) error {
	b, ok := shell.FindJob[*backgroundSniff](&c.Jobs)
	if !ok {
		return shell.Usagef("the session is not sniffing: `sniff start` begins")
	}
	b.Background.Stop()
	c.Jobs.Remove(b)
	noticeWritten(c.Notice, b.Wrote)
	return errors.Join(c.Emit(render.Result{
		Object: render.Object{
			render.Key("seen", render.Int(b.Seen)), render.Key("selected", render.Int(b.Selected)),
			render.Key("lost", render.Int(b.Lost())),
		},
		Print: func(p *render.Printer) { p.Line(render.Plain(b.Summary())) },
	}), b.Err, b.Incomplete())
}
