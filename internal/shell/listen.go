package shell

import (
	"context"
	"errors"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
	"madsh/internal/render/frame"
	"madsh/internal/text"
)

// selectFlags are the flags of every command that picks frames from a stream.
func selectFlags() []Flag {
	return append(filterFlags(), Flag{Name: "count", Short: "c", Kind: Number, Value: "N", Help: "stop after N MADs have been selected"})
}

// styleFlags say how a frame is shown.
func styleFlags() []Flag {
	return []Flag{
		{Name: "verbose", Short: "V", Help: "show every field, headers included"},
		{Name: "hex", Short: "x", Help: "show each field's offset and bytes, then the whole MAD"},
		{Name: "time", Kind: Word, Value: "CLOCK", Default: clockNames[frame.Relative], Choices: clockNames,
			Help: "relative (to the first MAD), delta (to the line before), absolute (local) or utc"},
	}
}

// viewFlags are the flags of every command that prints a stream of frames.
func viewFlags() []Flag { return slices.Concat(selectFlags(), styleFlags(), []Flag{fieldsFlag}) }

// fileFlags are the flags of every command that reads captures and hex dumps.
func fileFlags() []Flag {
	return []Flag{
		{Name: "as", Kind: Word, Value: "ATTR", Help: "take hex for this attribute alone, with no MAD header"},
		{Name: "check-crc", Help: "mark each MAD whose ICRC or VCRC is wrong, and exit 1 if any is"},
	}
}

var clockNames = []string{frame.Relative: "relative", frame.Delta: "delta", frame.Absolute: "absolute", frame.UTC: "utc"}

// newPipeline reads those of [viewFlags] that the command has. It comes before
// the source is opened, so that a wrong flag costs nothing. The caller sets
// Source, and Live if it is.
func (c *Call) newPipeline() (*pipeline.Pipeline, error) {
	if err := c.checkWriteFlags(); err != nil {
		return nil, err
	}
	if c.Given("count") && c.Int("count") == 0 {
		return nil, Usagef("--count must be at least 1")
	}
	p := &pipeline.Pipeline{
		Catalog: c.Catalog, Names: c.Names, Limit: c.Int("count"),
		Style: frame.Style{
			Verbose: c.On("verbose"), Hex: c.On("hex"), ShowKeys: c.Options.ShowKeys,
			Clock: frame.Clock(max(0, slices.Index(clockNames, c.Text("time")))),
		},
		Notice: func(text string) { c.Notice("%s", text) },
	}
	return p, c.choose(p)
}

// printFrames runs a pipeline into the command's results.
func (c *Call) printFrames(ctx context.Context, p *pipeline.Pipeline) error {
	if c.Given("write") {
		return c.writeFrames(ctx, p, c.Text("write"))
	}
	if c.Given("view") {
		return c.analyse(ctx, p, c.Text("view"))
	}
	if c.selection.columns != nil {
		return p.Run(ctx, columnPrinter{c, c.ForPeople(), p.Live || p.IsPiped()})
	}
	return p.Run(ctx, pipeline.Print(c.Sink, p.Names))
}

// withFrames makes files the pipeline's source, or with none the session's
// buffer, and calls run. It then tells what else the files held.
func (c *Call) withFrames(ctx context.Context, p *pipeline.Pipeline, files []string, run func() error) error {
	if len(files) == 0 {
		held := c.readBuffer(p)
		return withGap(run(), bufferGap(held, nil))
	}
	options := pipeline.InputOptions{Stdin: c.Stdin, CheckCRC: c.On("check-crc"), Notice: p.Notice}
	if name := c.Text("as"); name != "" {
		var err error
		if options.As, err = c.anyAttribute(name); err != nil {
			return err
		}
	}
	if i := slices.Index(files, "-"); i >= 0 && slices.Contains(files[i+1:], "-") {
		return Usagef("stdin (-) can be read only once")
	}
	input, err := pipeline.Open(ctx, files, options)
	if errors.Is(err, pipeline.ErrAsCapture) {
		return Usagef("%w", err)
	} else if err != nil {
		return err
	}
	defer input.Close()
	p.Source = input
	c.leaveSessionNames(p)
	c.learnFileNames(ctx, p, files)
	if err = run(); ctx.Err() != nil || IsClosedPipe(err) {
		return err
	}
	if p.Limit == 0 || p.Selected < p.Limit {
		for _, notice := range input.Notices() {
			c.Notice("%s", notice)
		}
	}
	return withGap(err, input.Err())
}

// readBuffer makes the session's buffer the pipeline's source. The caller
// must report its [bufferGap].
func (c *Call) readBuffer(p *pipeline.Pipeline) *capture.Snapshot {
	c.countSniffLoss()
	snapshot := c.Buffer.Snapshot()
	p.Source = snapshot
	p.Unanswered = true
	if c.Loaded != "" {
		c.leaveSessionNames(p)
	}
	if len(c.namedNodes()) > 0 {
		c.learnNames(context.Background(), p, c.Buffer.Snapshot())
	}
	if snapshot.Len() == 0 {
		c.Notice("%s", emptyBuffer)
	}
	return snapshot
}

const emptyBuffer = "the buffer is empty: in the shell, it holds the MADs of the session's queries, or those of `load FILE`"

// anyAttribute finds an attribute of any class, by its name or as CLASS.NAME.
func (c *Call) anyAttribute(name string) (*decode.Attribute, error) {
	var found []*decode.Attribute
	var known, qualified []string
	for _, a := range c.Catalog.Attributes() {
		full := a.Class().String() + "." + a.Name()
		if text.SameName(full, name) {
			return a, nil
		}
		known = append(known, a.Name())
		if a.IsNamed(name) {
			found = append(found, a)
			qualified = append(qualified, full)
		}
	}
	switch len(found) {
	case 0:
		return nil, Usagef("no attribute is called %q%s", name, text.Hint(name, known))
	case 1:
		return found[0], nil
	}
	return nil, Usagef("several classes have %s: choose from %s", name, strings.Join(qualified, ", "))
}
