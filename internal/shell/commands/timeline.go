package commands

import (
	"context"
	"slices"

	"madsh/internal/pipeline/timeline"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
)

var (
	unfoldFlag = shell.SwitchFlag{Name: "all", Help: "give each change a line of its own, down to each route and trap"}
	wallFlag   = shell.TextFlag{
		Name: "time", Value: "CLOCK", Default: "absolute", Choices: []string{"absolute", "utc", "relative"},
		Help: "absolute (local), utc, or relative (to the first MAD)",
	}
)

func timelineCommands() []*shell.Command {
	byFrame := filterFlag
	byFrame.Help = "select the changes that were shown or announced by a MAD for which this holds; see help filters"
	byNode := nodeFlag
	byNode.Help = "select the changes at this node or at the other end of its links, by name, GUID or LID"
	return []*shell.Command{{
		Name: "timeline", Group: shell.Captures, Summary: "show what changed in the fabric during a capture",
		Help: `It follows links, nodes, subnet managers, routes, partitions, settings, traps
and counters. The first sweep is one line, and so is each cause with what
followed from it. It sees most in a capture from the subnet manager's host.
With no FILE it reads the shell's buffer, and - is stdin.`,
		Examples: []string{"!timeline sm.pcapng", "!timeline sm.pcapng --node leaf-2 --all"},
		Args:     []shell.Arg{{Name: "FILE", Kind: shell.File, Optional: true, Repeated: true}},
		Flags:    shell.Flags(byFrame, byNode, namesFlag, unfoldFlag, wallFlag, checkCRCFlag),
		Lists:    true, Keys: changeKeys, Returns: shell.Stream, Run: runTimeline,
	}}
}

func timelineOptions(c *shell.Call) timeline.Options {
	return timeline.Options{
		Sink: c.Sink, All: unfoldFlag.Get(c), Clock: frame.Clock(slices.Index(clockNames, wallFlag.Get(c))),
	}
}

func runTimeline(ctx context.Context, c *shell.Call) error {
	if len(c.Args) == 0 && !c.HasBuffer() {
		return shell.Usagef("timeline needs FILE, or - for stdin; in the shell it reads the buffer")
	}
	nodes, err := nodeWords(c)
	if err != nil {
		return err
	}
	options := timelineOptions(c)
	options.Nodes = nodes
	// Here --node selects changes, and not the frames that show them.
	return withFrames(ctx, withoutFlags(c, nodeFlag), c.Args, func(p *selection) error {
		return timeline.Run(ctx, p.Pipeline, options, shell.IsClosedPipe)
	})
}
