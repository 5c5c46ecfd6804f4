package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/events"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline/timeline"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/umad"
)

var (
	eventsCountFlag = shell.NumberFlag{
		Name: "count", Short: "c", Value: "N", Help: "stop after N lines, not counting the first sweep's",
	}
	eventsPollFlag     = shell.SwitchFlag{Name: "poll", Help: "do not subscribe, even if writes are allowed"}
	eventsIntervalFlag = shell.DurationFlag{
		Name: "interval", Short: "i", Value: "TIME", Default: "5s",
		Help: "the pause between polls, or between checks of the subscription",
	}
)

const minEventsInterval = 100 * time.Millisecond

func eventsCommands() []*shell.Command {
	clock := wallFlag
	clock.Help = "absolute (local), utc, or relative (to the start)"
	return []*shell.Command{{
		Name: "events", Group: shell.Problems, Summary: "say when a link, a node or a subnet manager goes or comes",
		Lists: true, Keys: changeKeys,
		Help: `It prints the lines of timeline as things happen, until Ctrl-C. With TARGETS it
prints only the changes at those nodes, or at the other end of their links.

It subscribes to the SA's traps, which is a write, and unsubscribes when it
ends. Without permission, or if the SA refuses or is silent, it polls and says
how often. It polls a large fabric less often than --interval asks.`,
		Examples: []string{"events --duration 100ms", "!events leaf-2 --allow-write"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags:    shell.Flags(eventsCountFlag, durationFlag, eventsIntervalFlag, eventsPollFlag, unfoldFlag, clock),
		Returns:  shell.Stream, Run: runEvents,
	}}
}

func runEvents(ctx context.Context, c *shell.Call) error {
	switch {
	case eventsCountFlag.Given(c) && eventsCountFlag.Get(c) == 0:
		return shell.Usagef("-c must be at least 1")
	case eventsIntervalFlag.Get(c) < minEventsInterval:
		return shell.Usagef("--interval must be at least %v", minEventsInterval)
	case c.Options.Fabric == "replay":
		return shell.Usagef("a replayed fabric never changes: `timeline FILE` shows what changed in a capture")
	}
	nodes, err := watchedNodes(ctx, c)
	if err != nil {
		return err
	}
	client, err := c.OpenClient(ctx, c.Options.Location)
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // nothing is left to flush

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sink := &countedSink{Sink: c.Output(), done: stop}
	lines := timeline.New(timeline.Options{
		Sink: sink, Names: c.Names, All: unfoldFlag.Get(c), Nodes: nodes, Live: true,
		Clock: frame.Clock(slices.Index(clockNames, wallFlag.Get(c))),
	})
	_ = lines.Advance(time.Now()) // only starts the relative clock
	isFirst := true
	return events.Watch(ctx, client, events.Options{
		Interval: eventsIntervalFlag.Get(c), Poll: eventsPollFlag.Get(c), Names: c.Names,
		Status: func(s events.Status) { c.Notice("%s", watchWords(s)) },
		Changed: func(changes []model.Change) error {
			for _, change := range changes {
				lines.Add(change)
			}
			if err := lines.Finish(); err != nil {
				return err
			}
			if isFirst {
				sink.left = eventsCountFlag.Get(c)
			}
			if isFirst && durationFlag.Given(c) {
				time.AfterFunc(durationFlag.Get(c), stop)
			}
			isFirst = false
			return c.Flush()
		},
	})
}

// watchedNodes returns the GUIDs of the nodes that TARGETS names, if it was given.
func watchedNodes(ctx context.Context, c *shell.Call) ([]string, error) {
	if len(c.Args) == 0 {
		return nil, nil
	}
	found, err := sweep(ctx, c, fabric.Plan{})
	if err != nil {
		return nil, err
	}
	selection, err := c.SelectNodes(ctx, found, c.Arg(0))
	if err != nil {
		return nil, err
	}
	if selection.Missing != nil {
		c.Notice("watching only the rest: %v", selection.Missing)
	}
	return nodeGUIDs(selection.Nodes), nil
}

func nodeGUIDs(nodes []*topology.Node) []string {
	return text.Each(nodes, func(n *topology.Node) string { return n.GUID.String() })
}

// countedSink calls done once it has passed on the items that are left, and drops any more. Zero left is no limit.
type countedSink struct {
	render.Sink
	left   int
	done   func()
	isDone bool
}

func (s *countedSink) Emit(item render.Item) error {
	if s.isDone {
		return nil
	}
	s.left--
	if s.left == 0 {
		s.isDone = true
		s.done()
	}
	return s.Sink.Emit(item)
}

func watchWords(s events.Status) string {
	pause := s.Pause.Round(minEventsInterval)
	if s.Err == nil && s.Renewals > 0 {
		return fmt.Sprintf("subscribed again, at the SA on LID %d", s.SA)
	}
	if s.Err == nil {
		return fmt.Sprintf("subscribed to traps at the SA on LID %d; sweeping every %v in case one is lost",
			s.SA, pause)
	}
	polling := fmt.Sprintf("polling every %v (%s each time), which misses a link that is back within that time",
		pause, render.Count(s.SMPs, "SMP"))
	switch {
	case errors.Is(s.Err, events.ErrPollAsked):
		return polling
	case errors.Is(s.Err, umad.ErrWriteRefused):
		return polling + "; --allow-write subscribes to the SA's traps instead"
	}
	return fmt.Sprintf("%s; cannot subscribe to traps: %v", polling, s.Err)
}
