package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"madsh/capture"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/export"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var (
	writeFlag = shell.TextFlag{
		Name: "write", Short: "w", Kind: shell.File, Output: true, Value: "OUT",
		Help: "write a capture instead of printing; - is stdout",
	}
	formatFlag = shell.TextFlag{Name: "format", Value: "FORMAT", Choices: []string{
		"pcap", "pcapng",
	}, Help: "write pcap or pcapng, whatever the file's name"}
	scrubFlag     = shell.SwitchFlag{Name: "scrub", Help: "write zeros for keys, instead of stand-ins"}
	anonymizeFlag = shell.SwitchFlag{
		Name: "anonymize",
		Help: "also replace GUIDs, GIDs, addresses and names, and zero data that is not understood",
	}
	rotateSizeFlag = shell.TextFlag{
		Name: "rotate-size", Value: "SIZE",
		Help: "with -w, start a new numbered file at this size, such as 100M",
	}
	rotateCountFlag = shell.NumberFlag{
		Name: "rotate-count", Value: "N", Help: "with --rotate-size, keep only the newest N files",
	}
)

func exportCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "export", Group: shell.Captures,
		Summary: "write the session's buffer to a capture that Wireshark opens",
		Help: `FILE's extension chooses pcap or pcapng, and .gz compresses it. Only pcapng keeps
directions, port names, mixed link types, and madsh's summary as each packet's
comment. FRAMES is a number or a range, such as 10-20. If any frame of an RMPP
transfer is selected, all of them are written.

A new file has mode 0600, and appears whole or not at all. To convert, merge or
filter files, use decode FILE... -w OUT.`,
		Examples: []string{
			"!export session.pcapng", "!export report.pcapng --anonymize", "!export query.pcap 7-8",
		},
		Args: []shell.Arg{{
			Name: "FILE", Kind: shell.File, Output: true,
		}, {Name: "FRAMES", Kind: shell.Word, Optional: true, Repeated: true}},
		Flags: slices.Concat(selectFlags, captureFlags), Returns: shell.One, Run: runExport,
	}}
}

// captureFlags say how a capture is written.
var captureFlags = shell.Flags(formatFlag, scrubFlag, anonymizeFlag)

// writeFlags let a command that prints frames write them instead.
var writeFlags = slices.Concat(shell.Flags(writeFlag), captureFlags)

// rotateFlags go with [writeFlags] in a command whose frames never end.
var rotateFlags = shell.Flags(rotateSizeFlag, rotateCountFlag)

// checkWriteFlags refuses flags that would otherwise do nothing.
func checkWriteFlags(c *shell.Call) error {
	if c.Command.Flag(writeFlag.Name) == nil {
		return nil
	}
	if writeFlag.Given(c) {
		if verboseFlag.Get(c) || hexFlag.Get(c) || viewFlag.Given(c) {
			return shell.Usagef("-w writes a capture instead of printing, so -V, -x and --view do nothing; " +
				"decode the capture afterwards")
		}
		_, err := exportOptions(c, writeFlag.Get(c))
		return err
	}
	for _, flag := range slices.Concat(captureFlags, rotateFlags) {
		if flag.Given(c) {
			return shell.Usagef("--%s applies to a capture that is written: add -w OUT", flag.Name)
		}
	}
	return nil
}

func exportOptions(c *shell.Call, path string) (export.Options, error) {
	options := export.Options{
		Format: formatFlag.Get(c), Stdout: c.Stdout, Files: &c.Files,
		Keys: c.KeyRules(), Scrub: scrubFlag.Get(c), Anonymize: anonymizeFlag.Get(c),
		RotateCount: rotateCountFlag.Get(c),
	}
	if export.IsStdout(path) && c.StdoutIsTerminal {
		return options,
			shell.Usagef("a capture is binary, and stdout is a terminal: name a file, or pipe it to a program")
	}
	if rotateCountFlag.Given(c) && (options.RotateCount == 0 || !rotateSizeFlag.Given(c)) {
		return options, shell.Usagef("--rotate-count must be at least 1, and needs --rotate-size")
	}
	if rotateSizeFlag.Given(c) {
		var ok bool
		if options.RotateSize, ok = text.ParseSize(rotateSizeFlag.Get(c)); !ok {
			return options, shell.Usagef("--rotate-size takes a size of 1k or more, such as 500k, 100M or 2G, not %q",
				rotateSizeFlag.Get(c))
		}
	}
	return options, nil
}

func runExport(ctx context.Context, c *shell.Call) error {
	ranges, err := parseFrameRanges(c.Args[1:])
	if err != nil {
		return shell.Usagef("%w; to export from a file, use decode FILE -w OUT", err)
	}
	p, err := newPipeline(c)
	if err != nil {
		return err
	}
	if c.Buffer.Snapshot().Len() == 0 {
		return errors.New(emptyBuffer + "; outside the shell, use --record FILE or decode FILE -w OUT")
	}
	held := readBuffer(ctx, c, p)
	if len(ranges) > 0 {
		narrow(p, func(f *capture.Frame) bool { return inRanges(ranges, f.Number) })
	}
	return withGap(writeFrames(ctx, c, p, c.Arg(0)), bufferGap(held, ranges))
}

// writeFrames runs a pipeline into a capture. If the source fails, what came before is kept.
func writeFrames(ctx context.Context, c *shell.Call, p *selection, path string) error {
	w, err := createCapture(c, p.Pipeline, path, false)
	if err != nil {
		p.Source.Close()
		return err
	}
	defer w.Discard()
	p.Skipped = w.Skip
	// The program that reads a pipe may have the screen, as browse does.
	showsProgress := !export.IsStdout(path)
	var shown time.Time
	readErr := p.Run(ctx, pipeline.ConsumerFunc(func(f *frame.Frame) error {
		const progressEvery = 200 * time.Millisecond
		if showsProgress && (p.Live || p.Selected%4096 == 4095) && time.Since(shown) > progressEvery {
			c.Progress(render.Count(p.Selected+1, "MAD"))
			shown = time.Now()
		}
		return w.Write(f.Frame)
	}))
	c.Progress("")
	if readErr != nil && !w.IsLive() && (ctx.Err() != nil || p.Seen == 0) {
		return readErr
	}
	if err := w.Close(); err != nil {
		return err
	}
	result := written{w.Result()}
	if export.IsStdout(path) {
		c.Notice("%s", result.sentence())
	} else if err := c.Emit(result); err != nil {
		return err
	}
	c.Notices(result.Notices)
	return errors.Join(readErr, result.Gap)
}

func createCapture(c *shell.Call, p *pipeline.Pipeline, path string, inBackground bool) (*export.Writer, error) {
	options, err := exportOptions(c, path)
	if err != nil {
		return nil, err
	}
	// What comes down a pipe cannot be read again, so it is kept as it comes.
	options.Live = p.Live || writeFlag.Given(c) && slices.ContainsFunc(c.Args, isPipe)
	// A later command may ask for the file that this one replaces. A rotation replaces none.
	if old, err := os.Stat(path); inBackground && err == nil && old.Size() > 0 && options.RotateSize == 0 {
		options.Provisional = true
	}
	options.Summary = summaryOf(p, options.Anonymize)
	return export.Create(path, options)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	if path == "-" {
		info, err = os.Stdin.Stat()
	}
	return err == nil && !info.Mode().IsRegular()
}

// summaryOf makes packet comments. They never show keys, and name no other
// frame, since the new file numbers its frames anew. Anonymous ones name no node.
func summaryOf(p *pipeline.Pipeline, isAnonymous bool) func([]byte, *capture.Frame) []byte {
	printer := new(render.Printer)
	frame := &frame.Frame{Frame: new(capture.Frame), Style: new(frame.Style)}
	return func(b []byte, f *capture.Frame) []byte {
		*frame.Frame = *f
		if !isAnonymous {
			printer.Names = p.NamesOf(f)
		}
		frame.Request = 0
		frame.Retry = 0
		frame.Duplicate = f.IsResent()
		frame.SameAs = 0
		frame.Redirect = 0
		return append(b, frame.Summary(printer)...)
	}
}

type written struct{ export.Result }

func (w written) Data() render.Object {
	return render.Object{
		render.Key("files", render.Strings(w.Files)), render.Key("format", render.String(w.Format)),
		render.Key("mads", render.Int(w.MADs)),
	}
}

func (w written) Text(p *render.Printer) { p.Linef("%s", w.sentence()) }

func (w written) sentence() string {
	where := w.Files[0]
	if export.IsStdout(where) {
		where = "stdout"
	} else if len(w.Files) > 1 {
		where += " ... " + w.Files[len(w.Files)-1]
	}
	text := fmt.Sprintf("wrote %s to %s (%s)", render.Count(w.MADs, "MAD"), where, w.Format)
	if w.Removed > 0 {
		text += "; rotation removed " + render.Count(w.Removed, "older file")
	}
	return text
}
