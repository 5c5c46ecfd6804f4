package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
	"madsh/internal/pipeline/index"
	"madsh/internal/shell"
	"madsh/internal/shell/screen"
	"madsh/internal/shell/screen/browse"
	"madsh/internal/text"
)

// pipeNoticeDelay is how long browse waits for a pipe before it says so.
const pipeNoticeDelay = 2 * time.Second

var sniffFlag = shell.SwitchFlag{Name: "sniff", Help: "show MADs as they pass; each of the flags below implies it"}

func browseCommand() *shell.Command {
	return &shell.Command{
		Name: "browse", Group: shell.Captures, Summary: "look through a capture on the full screen",
		Help: `It shows a list of MADs, and the fields and bytes of the one under the cursor.
/ filters, ? lists the keys, and q leaves. What it shows:

    browse FILE...   whatever decode reads, of any size; - is stdin
    browse           the session's buffer, live while "sniff start" fills it
    browse --sniff   MADs as they pass, from the same sources as sniff`,
		Examples: []string{
			"!browse sniffer.pcap", "!browse sniffer.pcap -Y 'attr == PathRecord'", "!browse --sniff --class SA",
		},
		Args:    []shell.Arg{{Name: "FILE", Kind: shell.File, Optional: true, Repeated: true}},
		Flags:   slices.Concat(filterFlags, fileFlags, shell.Flags(timeFlag, sniffFlag), sourceFlags),
		Returns: shell.Nothing, Run: runBrowse,
	}
}

func runBrowse(ctx context.Context, c *shell.Call) error {
	isLive := sniffFlag.Get(c) || slices.ContainsFunc(sourceFlags, func(f shell.Flag) bool { return f.Given(c) })
	open := browseBuffer
	plain := "list"
	switch {
	case isLive && len(c.Args) > 0:
		return shell.Usagef("browse takes files or the flags of a sniff, and not both; -Y filters a file")
	case isLive:
		open = browseSniff
		plain = "sniff"
	case len(c.Args) > 0:
		open = browseFiles
		plain = "decode FILE"
	case !c.HasBuffer():
		return shell.Usagef("browse needs a capture: give FILE, - for stdin, or --sniff; `decode FILE` prints one")
	}
	if err := screen.Check(c, plain); err != nil {
		return err
	}
	options := browse.Options{
		FilterOptions: filter.Options{Catalog: c.Catalog, ShowKeys: c.Options.ShowKeys},
		Notice:        func(text string) { c.Session.Notice("%s", text) },
		HasColor:      c.Color(),
	}
	conditions, err := selectingFlags(c, options.FilterOptions)
	if err != nil {
		return err
	}
	for _, condition := range conditions {
		options.Filter = filter.And(options.Filter, condition)
	}
	if isLive {
		p, err := newPipeline(c)
		if err != nil {
			return err
		}
		findNodes(ctx, c, p)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The index has every frame, since the screen's filter can be taken off again.
	if err := open(ctx, withoutFlags(c, filterFlag, nodeFlag), &options); err != nil {
		return err
	}
	defer options.Index.Close()
	options.FilterOptions.Names = func() *names.Directory { return options.Index.Names() }
	options.Commands = browseCommands{c, options.Index}
	err = screen.Run(ctx, c, plain, func(s *screen.Screen) (screen.View, error) { return browse.New(ctx, s, options) })
	if err == nil && options.Gap != nil {
		err = options.Gap()
	}
	return errors.Join(err, options.Index.Progress().Err)
}

func indexOptionsOf(p *selection) index.Options {
	return index.Options{Catalog: p.Catalog, Names: p.Names, Style: p.Style, Live: p.Live}
}

func browseFiles(ctx context.Context, c *shell.Call, options *browse.Options) error {
	p, err := newPipeline(c)
	if err != nil {
		return err
	}
	useOwnNames(c, p)
	stdin, isFile := c.Stdin.(*os.File)
	if isFile && slices.Contains(c.Args, "-") && term.IsTerminal(int(stdin.Fd())) {
		return shell.Usagef("stdin (-) is the terminal: pipe a capture into it, or give FILE")
	}
	// The screen waits for a pipe, whose writer may need the terminal to ask for a password.
	waiting := time.AfterFunc(pipeNoticeDelay, func() {
		if slices.ContainsFunc(c.Args, isPipe) {
			c.Session.Notice("waiting for the pipe: the screen opens once it has something to show")
		}
	})
	input, err := openFiles(ctx, c, p, c.Args)
	waiting.Stop()
	if err != nil {
		return err
	}
	options.Title = strings.Join(text.Each(c.Args, func(path string) string {
		if path == "-" {
			return "stdin"
		}
		return filepath.Base(path)
	}), " + ")
	options.Index, err = index.Open(ctx, input, indexOptionsOf(p))
	return err
}

func browseSniff(ctx context.Context, c *shell.Call, options *browse.Options) error {
	p, s, err := openSniff(ctx, c)
	if err != nil {
		return err
	}
	options.Title = "sniff"
	options.IsLive = true
	options.Gap = func() error {
		if err := s.Incomplete(); err != nil {
			return fmt.Errorf("%d lost: %w", s.Lost(), err)
		}
		return nil
	}
	if options.Index, err = index.New(ctx, s.Matching(), indexOptionsOf(p)); err != nil {
		return err
	}
	if durationFlag.Given(c) {
		limited, cancel := withDuration(ctx, c)
		context.AfterFunc(limited, func() {
			cancel()
			options.Index.Stop()
		})
	}
	options.Greeting = strings.Join(s.Notices(), "\n")
	return nil
}

func browseBuffer(ctx context.Context, c *shell.Call, options *browse.Options) error {
	p, err := newPipeline(c)
	if err != nil {
		return err
	}
	if c.Loaded != "" {
		useOwnNames(c, p)
	}
	countSniffLoss(c)
	held := c.Buffer.Snapshot()
	options.Title = "the buffer"
	if c.Loaded != "" {
		options.Title += ": " + c.Loaded
	}
	options.Gap = func() error {
		countSniffLoss(c)
		return errors.Join(fallenOut(held, nil), neverArrived(c.Buffer.Snapshot()))
	}
	p.Source = held
	if sniffer, ok := shell.FindJob[*backgroundSniff](&c.Jobs); ok && sniffer.FillsBuffer() {
		p.Source = sniffer.Follow(held)
		p.Live = true
		options.IsLive = true
	} else if held.Len() == 0 {
		return errors.New(emptyBuffer)
	}
	if ix := loadedIndex(c.Session, held); ix != nil && held.Added() == 0 && !p.Live && !namesFlag.Given(c) {
		options.Index = ix.Lend(p.Style)
		options.Gap = nil
		return nil
	}
	options.Index, err = index.New(ctx, p.Source, indexOptionsOf(p))
	return err
}
