package commands

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var lastFlag = shell.NumberFlag{Name: "last", Value: "N", Help: "look only at the last N MADs"}

func decodeCommands() []*shell.Command {
	files := []shell.Arg{{Name: "FILE", Kind: shell.File, Repeated: true}}
	return []*shell.Command{{
		Name: "decode", Group: shell.Captures, Summary: "show the MADs of a capture or a hex dump",
		Help: `FILE is pcap, pcapng or ERF, gzipped or not, a hex dump, or a log of OpenSM or
the diags; - is stdin. Hex can also be typed in its place. Several files are
merged by time.

Each MAD is one line: its number, its time, who sent it to whom, and what it
says. A response names the request that it answers. A table's records are shown
on the segment that completes it.`,
		Examples: []string{
			"!decode sniffer.pcap", "!decode sniffer.pcap -V -c 10",
			"!decode host-a.pcapng host-b.pcapng --time utc",
			"decode --as NodeDescription 686f73742d61",
		},
		Args: files, Flags: slices.Concat(viewFlags, searchFlags, fileFlags, writeFlags),
		Returns: shell.Stream, Run: runDecode,
	}, {
		Name: "load", Group: shell.Captures, Summary: "put a capture in the session's buffer",
		Help: `The capture replaces what the buffer held, and keeps its frame numbers. It may
be of any size. madsh indexes it and reads it again later, so do not change the
file, unless it is gzipped or text.`,
		Examples: []string{"!load sniffer.pcap"},
		Args:     files, Flags: fileFlags, Returns: shell.One, Run: runLoad,
	}, {
		Name: "list", Group: shell.Captures, Summary: "show the session's buffer, one line a MAD",
		Help: `The buffer holds the MADs of the session's own queries, after those of the last
load. FRAMES is a number or a range, such as 7, 10-20 or 100-.`,
		Examples: []string{"list", "list --last 10"},
		Args:     []shell.Arg{{Name: "FRAMES", Kind: shell.Word, Optional: true, Repeated: true}},
		Flags:    slices.Concat(viewFlags, searchFlags, shell.Flags(lastFlag)),
		Returns:  shell.Stream, Run: runList,
	}, {
		Name: "show", Group: shell.Captures, Summary: "show every field of a MAD in the session's buffer",
		Help:     "N is a frame's number, as list gives it, or a range. Without it, the last MAD is shown.",
		Examples: []string{"!show 8", "!show 8 -x"},
		Args:     []shell.Arg{{Name: "N", Kind: shell.Word, Optional: true, Repeated: true}},
		Flags:    styleFlags, Returns: shell.One, Run: runShow,
	}, {
		Name: "buffer clear", Group: shell.Captures, Summary: "empty the session's buffer",
		Help: `Once MADs have fallen out of the buffer, or a sniff has lost some, the commands
that read it say so and exit 1. This starts it afresh, at frame 1.`,
		Examples: []string{"buffer clear"},
		Returns:  shell.Nothing, Run: runBufferClear,
	}}
}

func runDecode(ctx context.Context, c *shell.Call) error {
	return withFrames(ctx, c, c.Args, func(p *selection) error { return printFrames(ctx, c, p) })
}

// frameRange is the frames from one number to another, both included.
type frameRange struct{ first, last int }

func parseFrameRanges(words []string) ([]frameRange, error) {
	var ranges []frameRange
	for word := range strings.FieldsFuncSeq(strings.Join(words, ","),
		func(r rune) bool { return r == ',' || r == ' ' }) {
		from, to, isRange := strings.Cut(word, "-")
		first, err := text.ParseUint(from)
		last := first
		if isRange && to == "" {
			last = math.MaxInt
		} else if isRange && err == nil {
			last, err = text.ParseUint(to)
		}
		if err != nil || first == 0 || last < first || last > math.MaxInt {
			return nil, shell.Usagef("%q is not a frame's number, or a range such as 10-20", word)
		}
		ranges = append(ranges, frameRange{int(first), int(last)})
	}
	return ranges, nil
}

func inRanges(ranges []frameRange, number int) bool {
	return slices.ContainsFunc(ranges, func(r frameRange) bool { return r.first <= number && number <= r.last })
}

// narrow makes a pipeline select only the frames that pass one more test.
func narrow(p *selection, test func(*capture.Frame) bool) {
	match := p.Match
	p.Match = func(f *capture.Frame) bool { return test(f) && (match == nil || match(f)) }
}

// rangesPipeline is [newPipeline] for a command whose arguments are frames.
func rangesPipeline(c *shell.Call) ([]frameRange, *selection, error) {
	ranges, err := parseFrameRanges(c.Args)
	if err != nil {
		return nil, nil, err
	}
	p, err := newPipeline(c)
	return ranges, p, err
}

func runList(ctx context.Context, c *shell.Call) error {
	ranges, p, err := rangesPipeline(c)
	if err != nil {
		return err
	}
	snapshot := readBuffer(ctx, c, p)
	if len(ranges) > 0 {
		narrow(p, func(f *capture.Frame) bool { return inRanges(ranges, f.Number) })
	}
	gap := bufferGap(snapshot, ranges)
	last := snapshot.Len()
	if lastFlag.Given(c) {
		last = lastFlag.Get(c)
		narrow(p, func(*capture.Frame) bool { return snapshot.Len()-p.Seen < last })
		if last <= snapshot.Added() {
			gap = neverArrived(snapshot)
		}
	}
	useIndex(c, p, snapshot, ranges, last)
	return withGap(printFrames(ctx, c, p), gap)
}

func runShow(ctx context.Context, c *shell.Call) error {
	ranges, p, err := rangesPipeline(c)
	if err != nil {
		return err
	}
	if c.Buffer.Snapshot().Len() == 0 {
		return errors.New(emptyBuffer)
	}
	snapshot := readBuffer(ctx, c, p)
	var held frameRange
	p.Style.Verbose = true
	p.Match = func(f *capture.Frame) bool {
		held.last = max(held.last, f.Number)
		if held.first == 0 {
			held.first = f.Number
		}
		return inRanges(ranges, f.Number) || len(ranges) == 0 && p.Seen == snapshot.Len()
	}
	var gap error
	last := 1
	if len(ranges) > 0 {
		gap = fallenOut(snapshot, ranges)
		last = snapshot.Len()
	}
	useIndex(c, p, snapshot, ranges, last)
	if p.Indexed != nil {
		stored := snapshot.Stored()
		held = frameRange{stored.Number(0), max(stored.Number(stored.Len()-1), snapshot.First()+snapshot.Added()-1)}
	}
	if err := withGap(printFrames(ctx, c, p), gap); err != nil || p.Selected > 0 {
		return err
	}
	return shell.Usagef("no MAD in the buffer has the number %s: `list` shows them, from %d to %d",
		strings.Join(c.Args, " "), held.first, held.last)
}
