package commands

import (
	"context"
	"errors"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var (
	countFlag = shell.NumberFlag{
		Name: "count", Short: "c", Value: "N", Help: "stop after N MADs have been selected",
	}
	verboseFlag = shell.SwitchFlag{Name: "verbose", Short: "V", Help: "show every field, headers included"}
	hexFlag     = shell.SwitchFlag{
		Name: "hex", Short: "x", Help: "show each field's offset and bytes, then the whole MAD",
	}
	timeFlag = shell.TextFlag{Name: "time", Value: "CLOCK", Default: clockNames[frame.Relative],
		Choices: clockNames,
		Help:    "relative (to the first MAD), delta (to the line before), absolute (local) or utc"}
	asFlag = shell.TextFlag{
		Name: "as", Value: "ATTR", Help: "take hex for this attribute alone, with no MAD header",
	}
	checkCRCFlag = shell.SwitchFlag{
		Name: "check-crc", Help: "mark each MAD whose ICRC or VCRC is wrong, and exit 1 if any is",
	}
)

// selectFlags are the flags of every command that picks frames from a stream.
var selectFlags = slices.Concat(filterFlags, shell.Flags(countFlag))

// styleFlags say how a frame is shown.
var styleFlags = shell.Flags(verboseFlag, hexFlag, timeFlag)

// viewFlags are the flags of every command that prints a stream of frames.
var viewFlags = slices.Concat(selectFlags, styleFlags, shell.Flags(fieldsFlag))

// fileFlags are the flags of every command that reads captures and hex dumps.
var fileFlags = shell.Flags(asFlag, checkCRCFlag)

var clockNames = []string{
	frame.Relative: "relative", frame.Delta: "delta", frame.Absolute: "absolute", frame.UTC: "utc",
}

// newPipeline reads those of [viewFlags] that the command has. It comes before
// the source is opened, so that a wrong flag costs nothing. The caller sets
// Source, and Live if it is.
func newPipeline(c *shell.Call) (*selection, error) {
	if err := checkWriteFlags(c); err != nil {
		return nil, err
	}
	if countFlag.Given(c) && countFlag.Get(c) == 0 {
		return nil, shell.Usagef("--count must be at least 1")
	}
	p := &selection{Pipeline: &pipeline.Pipeline{
		Catalog: c.Catalog, Names: c.Names, Limit: countFlag.Get(c),
		Style: frame.Style{
			Verbose: verboseFlag.Get(c), Hex: hexFlag.Get(c), ShowKeys: c.Options.ShowKeys,
			Clock: frame.Clock(max(0, slices.Index(clockNames, timeFlag.Get(c)))),
		},
		Notice: func(text string) { c.Notice("%s", text) },
	}}
	if err := chooseContext(c, p); err != nil {
		return nil, err
	}
	return p, choose(c, p)
}

// printFrames runs a pipeline into the command's results.
func printFrames(ctx context.Context, c *shell.Call, p *selection) error {
	if writeFlag.Given(c) {
		return writeFrames(ctx, c, p, writeFlag.Get(c))
	}
	if viewFlag.Given(c) {
		return analyse(ctx, c, p, viewFlag.Get(c))
	}
	if p.columns != nil {
		return p.Run(ctx, columnPrinter{p, c.Sink, c.ForPeople()})
	}
	return p.Run(ctx, markGaps(c, p, pipeline.Print(c.Sink, p.Names)))
}

// withFrames calls run with a pipeline whose source is some files, or with none the session's
// buffer. It then reports what else the files held.
func withFrames(ctx context.Context, c *shell.Call, files []string, run func(*selection) error) error {
	p, err := newPipeline(c)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		held := readBuffer(ctx, c, p)
		return withGap(run(p), bufferGap(held, nil))
	}
	input, err := openFiles(ctx, c, p, files)
	if err != nil {
		return err
	}
	defer input.Close()
	p.Source = input
	useOwnNames(c, p)
	learnFileNames(ctx, p, files)
	if err = run(p); ctx.Err() != nil || shell.IsClosedPipe(err) {
		return err
	}
	if p.Limit == 0 || p.Selected < p.Limit {
		c.Notices(input.Notices())
	}
	return withGap(err, input.Err())
}

// openFiles opens captures and hex dumps as [fileFlags] say.
func openFiles(ctx context.Context, c *shell.Call, p *selection, files []string) (_ *pipeline.Input, err error) {
	options := pipeline.InputOptions{Stdin: c.Stdin, CheckCRC: checkCRCFlag.Get(c), Notice: p.Notice}
	if name := asFlag.Get(c); name != "" {
		if options.As, err = anyAttribute(c, name); err != nil {
			return nil, err
		}
	}
	if i := slices.Index(files, "-"); i >= 0 && slices.Contains(files[i+1:], "-") {
		return nil, shell.Usagef("stdin (-) can be read only once")
	}
	input, err := pipeline.Open(ctx, files, options)
	if errors.Is(err, pipeline.ErrAsCapture) {
		return nil, shell.Usagef("%w", err)
	}
	return input, err
}

// readBuffer makes the session's buffer the pipeline's source. The caller
// must report its [bufferGap].
func readBuffer(ctx context.Context, c *shell.Call, p *selection) *capture.Snapshot {
	countSniffLoss(c)
	snapshot := c.Buffer.Snapshot()
	p.Source = snapshot
	p.Unanswered = true
	if c.Loaded != "" {
		useOwnNames(c, p)
	}
	if loaded, ok := snapshot.Stored().(*loadedCapture); ok {
		if err := loaded.Check(); err != nil {
			c.Notice("%v", err)
		}
	}
	// The session knows who has a LID now, which need not be who had it in the first frames.
	if p.needsNames() || p.Names.HasHistory() {
		p.LookAhead(ctx, c.Buffer.Snapshot())
	}
	if snapshot.Len() == 0 {
		c.Notice("%s", emptyBuffer)
	}
	return snapshot
}

const emptyBuffer = "the buffer is empty: in the shell, it holds the MADs of the session's queries, " +
	"or those of `load FILE`"

// anyAttribute finds an attribute of any class, by its name or as CLASS.NAME.
func anyAttribute(c *shell.Call, name string) (*decode.Attribute, error) {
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
		return nil, shell.Usagef("no attribute is called %q%s", name, text.Hint(name, known))
	case 1:
		return found[0], nil
	}
	return nil, shell.Usagef("several classes have %s: choose from %s", name, strings.Join(qualified, ", "))
}
