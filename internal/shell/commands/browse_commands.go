package commands

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"madsh/capture"
	"madsh/internal/file"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/export"
	"madsh/internal/pipeline/index"
	"madsh/internal/pipeline/timeline"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/shell/screen/browse"
)

// browseCommands runs commands for the browse screen, with its index as their source.
type browseCommands struct {
	call  *shell.Call
	index *index.Index
}

// pipeline is [newPipeline] with the names that the index started from.
func (b browseCommands) pipeline(c *shell.Call) (*selection, error) {
	p, err := newPipeline(c)
	if err == nil {
		p.Names = b.index.GivenNames()
	}
	return p, err
}

func (b browseCommands) Report(
	ctx context.Context, query browse.Query, frames func() capture.Source, sink render.Sink,
) error {
	words := []string{query.Command}
	if query.Filter != "" {
		words = append(words, "--filter="+query.Filter)
	}
	if query.All {
		words = append(words, "--all")
	}
	if clock := timeFlag.Get(b.call); query.Command == "timeline" && timeFlag.Given(b.call) && clock != "delta" {
		words = append(words, "--time="+clock)
	}
	line, err := shell.Parse(b.call.Commands, words)
	if err != nil {
		return err
	}
	c := &shell.Call{Session: b.call.Session, Invocation: line.Invocation, Sink: sink}
	p, err := b.pipeline(c)
	if err != nil {
		return err
	}
	if p.needsNames() || p.Names.HasHistory() {
		p.LookAhead(ctx, frames())
	}
	p.Source = frames()
	if query.Command == "timeline" {
		return timeline.Run(ctx, p.Pipeline, timelineOptions(c), shell.IsClosedPipe)
	}
	if err := analyse(ctx, c, p, query.Command); !errors.Is(err, shell.ErrFault) {
		return err
	}
	return nil
}

func (b browseCommands) Compare(ctx context.Context, before, after int, sink render.Sink) error {
	c := &shell.Call{Session: b.call.Session, Sink: sink}
	var sides [2]*frame.Readings
	for i, position := range []int{before, after} {
		f, err := b.message(ctx, position)
		if err != nil {
			return err
		}
		sides[i] = messageReadings(c.Session, f)
	}
	return emitDifferences(c, sides)
}

// message is [bufferedMessage] for a position.
func (b browseCommands) message(ctx context.Context, position int) (*capture.Frame, error) {
	first, err := b.index.Start(position)
	if err != nil {
		return nil, err
	}
	source := b.index.SourceOf(func(position int) bool { return position >= first })
	defer context.AfterFunc(ctx, func() { source.Close() })()
	number := b.index.Number(position)
	f, err := pipeline.FindMessage(source, b.call.Catalog, number)
	if f == nil && err == nil {
		err = fmt.Errorf("frame %d cannot be read", number)
	}
	return f, errors.Join(err, ctx.Err())
}

func (b browseCommands) PlanExport(typed string) (plan browse.Export, err error) {
	c, err := b.parseExport(typed)
	if err != nil {
		return plan, err
	}
	path, err := shell.ExpandHome(c.Arg(0))
	if err != nil {
		return plan, err
	}
	if export.IsStdout(path) || file.IsStream(path) {
		return plan, fmt.Errorf("%s is not a file: the screen exports only to files", path)
	}
	trial, err := createCapture(c, new(pipeline.Pipeline), path, false)
	if err != nil {
		return plan, err
	}
	trial.Discard()
	_, missing := os.Stat(path)
	write := func(ctx context.Context, frames capture.Source, match func(*capture.Frame) bool, sink render.Sink) error {
		c.Sink = sink
		p, err := b.pipeline(c)
		if err != nil {
			return err
		}
		p.Source = frames
		p.Match = match
		if match != nil {
			p.KnownNames = b.index.NamesOf()
		}
		return writeFrames(ctx, c, p, path)
	}
	return browse.Export{Path: path, Replaces: missing == nil, Write: write}, nil
}

// parseExport takes what follows export at the prompt, but nothing that selects frames.
func (b browseCommands) parseExport(typed string) (*shell.Call, error) {
	words, err := shell.Split(typed)
	if err != nil {
		return nil, err
	}
	line, err := shell.Parse(b.call.Commands, append([]string{"export"}, words...))
	others := maps.Clone(line.Flags)
	for _, flag := range captureFlags {
		delete(others, flag.Name)
	}
	if err != nil || line.Command.Name != "export" || len(line.Args) != 1 || len(others)+len(line.SessionFlags) > 0 {
		return nil, errors.New("give one file's name, such as part.pcapng, in quotes if it has spaces; " +
			"--scrub, --anonymize and --format may follow")
	}
	return &shell.Call{Session: b.call.Session, Invocation: line.Invocation}, line.Check()
}

func (b browseCommands) CompletePath(before string) (typed string, candidates []string) {
	if strings.Contains(before, " ") {
		return "", nil
	}
	completion := b.call.Complete(context.Background(), "export "+before)
	return completion.Typed, completion.Candidates
}
