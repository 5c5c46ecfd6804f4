package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"madsh/capture"
	"madsh/internal/pipeline"
	"madsh/internal/render"
)

func sniffCommands() []*Command {
	return []*Command{{
		Name: "sniff", Group: Captures, Summary: "show MADs as they pass",
		Help: `It runs until Ctrl-C, -c or --duration, and then says how many MADs it saw and
lost; a loss makes the exit status 1. What it listens to:

    sniff                    every MAD that this host sends or receives; -C and -P narrow it
    sniff -i eth0            the RoCE MADs on an Ethernet interface, or on "any"
    --sim sniff --tap NAME   the ibsim clients that are run with IBSIM_SOCKNAME=NAME
    --demo sniff             a host that resolves a path and connects, once a second

--smp, --gmp, --class and --attr are tested in the kernel, so a busy host pays
little for the MADs that they leave out. -Y then tests anything else.`,
		Examples: []string{"sniff -c 5", "sniff --attr PathRecord -c 2 -V", "!sniff --smp -w smps.pcapng", "!sniff -i eth0 --duration 30s"},
		Flags:    slices.Concat(sourceFlags(), viewFlags(), []Flag{viewFlag}, writeFlags(), rotateFlags(), impairmentFlags),
		Returns:  Stream, Run: runSniff,
	}, {
		Name: "sniff start", Group: Captures, Summary: "sniff into the session's buffer, in the background",
		Help: `The shell stays free for queries, whose own MADs enter the buffer once.
"list", "show" and "export" read the buffer at any time. "sniff stop" ends it.
With -w, the MADs go to that file instead.`,
		Examples: []string{"!sniff start", "!sniff start --class SA", "!sniff start -w seen.pcapng"},
		Flags:    slices.Concat(sourceFlags(), selectFlags(), backgroundWriteFlags(), impairmentFlags),
		Returns:  Nothing, Run: runSniffStart,
	}, {
		Name: "sniff stop", Group: Captures, Summary: "stop sniffing in the background, and say what was seen and lost",
		Returns: One, Run: runSniffStop,
	}}
}

// sniffing is an open live source, and the pipeline that will read it.
type sniffing struct {
	*pipeline.Pipeline
	source capture.LiveSource
}

func (c *Call) startSniffing(ctx context.Context) (*sniffing, error) {
	p, err := c.newPipeline()
	if err != nil {
		return nil, err
	}
	selection, exact, err := c.liveSelection()
	if err != nil {
		return nil, err
	}
	if filter := p.Match; exact != nil {
		p.Match = func(f *capture.Frame) bool { return exact(f.MAD) && (filter == nil || filter(f)) }
	}
	source, err := c.openLive(ctx, selection)
	if err != nil {
		return nil, err
	}
	p.Source = source
	p.Live = true
	return &sniffing{p, source}, nil
}

func runSniff(ctx context.Context, c *Call) error {
	s, err := c.startSniffing(ctx)
	if err != nil {
		return err
	}
	defer s.source.Close()
	running := &foregroundSniff{LiveSource: s.source, announce: sync.OnceFunc(func() { c.notices(s.source.Notices()) })}
	s.Source = running
	c.sniffs.Store(running, nil)
	ctx, cancel := c.withDuration(ctx)
	defer cancel()
	err = c.printFrames(ctx, s.Pipeline)
	if _, uncounted := c.sniffs.LoadAndDelete(running); !uncounted {
		return err // the session is closing, and gives the count
	}
	if s.source.Lost() > 0 || err == nil || s.Seen > 0 && !IsClosedPipe(err) {
		c.Notice("%s", s.summary())
	}
	return errors.Join(err, s.errIfLost())
}

// summary is for a pipeline that has run.
func (s *sniffing) summary() string {
	text := render.Count(s.Seen, "MAD") + " seen, "
	if s.Match != nil {
		text += render.Grouped(uint64(s.Selected)) + " selected, "
	}
	return text + render.Grouped(s.source.Lost()) + " lost"
}

func (s *sniffing) errIfLost() error {
	var unfollowed error
	if source, ok := s.source.(interface{ Unfollowed() int }); ok && source.Unfollowed() > 0 {
		unfollowed = fmt.Errorf("the capture is incomplete: the MADs that follow %s are left out, "+
			"past the limit on redirected queue pairs", render.Count(source.Unfollowed(), "redirection"))
	}
	if s.source.Lost() == 0 {
		return unfollowed
	}
	return errors.Join(unfollowed, errors.New("the capture is incomplete: MADs came faster than they were read; narrow it with --class or --attr, or write it with -w and decode it afterwards"))
}
