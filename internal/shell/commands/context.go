package commands

import (
	"madsh/internal/pipeline"
	"madsh/internal/render"
	"madsh/internal/shell"
)

var (
	afterFlag = shell.NumberFlag{
		Name: "after", Short: "A", Value: "N", Help: "also show N MADs after each that is selected",
	}
	beforeFlag  = shell.NumberFlag{Name: "before", Short: "B", Value: "N", Help: "also show N MADs before each"}
	contextFlag = shell.NumberFlag{Name: "context", Value: "N", Help: "also show N MADs before and after each"}
)

// searchFlags are those of the commands that print the frames of a file or of the buffer.
var searchFlags = shell.Flags(attrFlag, afterFlag, beforeFlag, contextFlag)

// chooseContext gives a pipeline the context that the flags ask for, if any.
func chooseContext(c *shell.Call, p *selection) error {
	count := func(flag shell.NumberFlag) int {
		if flag.Given(c) {
			return flag.Get(c)
		}
		return contextFlag.Get(c)
	}
	before := count(beforeFlag)
	after := count(afterFlag)
	switch {
	case before == 0 && after == 0:
		return nil
	case before > shell.BufferFrames:
		return shell.Usagef("at most %s MADs are shown before each", render.Grouped(shell.BufferFrames))
	case writeFlag.Given(c):
		return shell.Usagef("-A, -B and --context are for printing, and cannot go with -w")
	}
	p.Context = &pipeline.Context{Before: before, After: after}
	return nil
}

// markGaps prints -- between groups of lines, as grep does.
func markGaps(c *shell.Call, p *selection, consumer pipeline.Consumer) pipeline.Consumer {
	if p.Context != nil && c.ForPeople() {
		p.Context.Gap = func() error {
			if err := consumer.Flush(); err != nil {
				return err
			}
			return c.Note(func(p *render.Printer) { p.Line(render.Plain("--").As(render.Faint)) })
		}
	}
	return consumer
}
