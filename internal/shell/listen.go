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

var (
	countFlag = NumberFlag{
		Name: "count", Short: "c", Value: "N", Help: "stop after N MADs have been selected",
	}
	verboseFlag = SwitchFlag{Name: "verbose", Short: "V", Help: "show every field, headers included"}
	hexFlag     = SwitchFlag{
		Name: "hex", Short: "x", Help: "show each field's offset and bytes, then the whole MAD",
	}
	timeFlag = TextFlag{Name: "time", Value: "CLOCK", Default: clockNames[frame.Relative],
		Choices: clockNames,
		Help:    "relative (to the first MAD), delta (to the line before), absolute (local) or utc"}
	asFlag = TextFlag{
		Name: "as", Value: "ATTR", Help: "take hex for this attribute alone, with no MAD header",
	}
	checkCRCFlag = SwitchFlag{
		Name: "check-crc", Help: "mark each MAD whose ICRC or VCRC is wrong, and exit 1 if any is",
	}
)

// selectFlags are the flags of every command that picks frames from a stream.
var selectFlags = slices.Concat(filterFlags, Flags(countFlag))

// styleFlags say how a frame is shown.
var styleFlags = Flags(verboseFlag, hexFlag, timeFlag)

// viewFlags are the flags of every command that prints a stream of frames.
var viewFlags = slices.Concat(selectFlags, styleFlags, Flags(fieldsFlag))

// fileFlags are the flags of every command that reads captures and hex dumps.
var fileFlags = Flags(asFlag, checkCRCFlag)

var clockNames = []string{
	frame.Relative: "relative", frame.Delta: "delta", frame.Absolute: "absolute", frame.UTC: "utc",
}

// newPipeline reads those of [viewFlags] that the command has. It comes before
// the source is opened, so that a wrong flag costs nothing. The caller sets
// Source, and Live if it is.
func (c *Call) newPipeline() (*selection, error) {
	if err := c.checkWriteFlags(); err != nil {
		return nil, err
	}
	if countFlag.Given(c) && countFlag.Get(c) == 0 {
		return nil, Usagef("--count must be at least 1")
	}
	p := &selection{Pipeline: &pipeline.Pipeline{
		Catalog: c.Catalog, Names: c.Names, Limit: countFlag.Get(c),
		Style: frame.Style{
			Verbose: verboseFlag.Get(c), Hex: hexFlag.Get(c), ShowKeys: c.Options.ShowKeys,
			Clock: frame.Clock(max(0, slices.Index(clockNames, timeFlag.Get(c)))),
		},
		Notice: func(text string) { c.Notice("%s", text) },
	}}
	return p, c.choose(p)
}

// printFrames runs a pipeline into the command's results.
func (c *Call) printFrames(ctx context.Context, p *selection) error {
	if writeFlag.Given(c) {
		return c.writeFrames(ctx, p, writeFlag.Get(c))
	}
	if viewFlag.Given(c) {
		return c.analyse(ctx, p, viewFlag.Get(c))
	}
	if p.columns != nil {
		return p.Run(ctx, columnPrinter{p, c.Sink, c.ForPeople()})
	}
	return p.Run(ctx, pipeline.Print(c.Sink, p.Names))
}

// withFrames makes files the pipeline's source, or with none the session's
// buffer, and calls run. It then reports what else the files held.
func (c *Call) withFrames(ctx context.Context, p *selection, files []string, run func() error) error {
	if len(files) == 0 {
		held := c.readBuffer(p)
		return withGap(run(), bufferGap(held, nil))
	}
	options := pipeline.InputOptions{Stdin: c.Stdin, CheckCRC: checkCRCFlag.Get(c), Notice: p.Notice}
	if name := asFlag.Get(c); name != "" {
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
	c.useOwnNames(p)
	c.learnFileNames(ctx, p, files)
	if err = run(); ctx.Err() != nil || IsClosedPipe(err) {
		return err
	}
	if p.Limit == 0 || p.Selected < p.Limit {
		c.Notices(input.Notices())
	}
	return withGap(err, input.Err())
}

// readBuffer makes the session's buffer the pipeline's source. The caller
// must report its [bufferGap].
func (c *Call) readBuffer(p *selection) *capture.Snapshot {
	c.countSniffLoss()
	snapshot := c.Buffer.Snapshot()
	p.Source = snapshot
	p.Unanswered = true
	if c.Loaded != "" {
		c.useOwnNames(p)
	}
	if len(p.namedNodes()) > 0 {
		c.learnNames(context.Background(), p, c.Buffer.Snapshot())
	}
	if snapshot.Len() == 0 {
		c.Notice("%s", emptyBuffer)
	}
	return snapshot
}

const emptyBuffer = "the buffer is empty: in the shell, it holds the MADs of the session's queries, " +
	"or those of `load FILE`"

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
