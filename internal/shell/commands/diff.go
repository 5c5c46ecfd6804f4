package commands

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/transport/replay"
	"madsh/pcap"
	"madsh/umad"
)

var (
	diffSkipFlag = shell.TextFlag{
		Name: "skip", Value: "KINDS",
		Help: "kinds of change to leave out, between commas",
	}
	diffExitCodeFlag = shell.SwitchFlag{Name: "exit-code", Help: "exit with status 3 if anything differs"}
)

func diffCommand() *shell.Command {
	return &shell.Command{
		Name: "diff", Group: shell.Sweeps, Summary: "compare a saved fabric with the live one, or with another",
		Help: `A file is the text of discover or ibnetdiscover, discover's JSON, or a capture
from snapshot, and may be gzipped; - is stdin, for text or JSON.
Nodes are matched by GUID. The kinds of change are:

  ` + strings.Join(fabric.ChangeKinds(), "  "),
		Examples: []string{"!diff monday.topo", "!diff monday.topo friday.topo --skip lid,name"},
		Args:     []shell.Arg{{Name: "OLD", Kind: shell.File}, {Name: "NEW", Kind: shell.File, Optional: true}},
		Flags:    shell.Flags(diffSkipFlag, diffExitCodeFlag),
		Run:      runDiff,
	}
}

// readSaved reads a topology file, or discovers the fabric that a capture holds.
func readSaved(ctx context.Context, c *shell.Call, path string) (_ *fabric.Result, err error) {
	var saved *topology.Fabric
	switch {
	case path != "-":
		saved, err = topology.ReadFile(path)
	case c.InShell:
		err = shell.Usagef("the shell reads its commands from stdin, so name a file")
	default:
		saved, err = topology.Read(c.Stdin)
	}
	switch format := formatNamed(path); {
	case err == nil:
		c.Notices(saved.Notices)
	case isCapture(path):
		return discoverCaptured(ctx, c, path)
	case (format == "csv" || format == "dot" || format == "picture") && !errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s: diff reads discover's text or JSON, not its %s: "+
			"save one with `discover -o fabric.topo`", path, format)
	}
	return &fabric.Result{State: model.NewState(saved)}, err
}

// isCapture looks only at regular files: a pipe could not be opened again.
func isCapture(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = pcap.NewReader(file)
	return err == nil
}

func discoverCaptured(ctx context.Context, c *shell.Call, path string) (*fabric.Result, error) {
	captured, err := c.ReadCapture(path)
	if err != nil {
		return nil, err
	}
	c.Notices(captured.Notices())
	transport, err := captured.Play().Attach("", 0)
	if err != nil {
		return nil, err
	}
	client := umad.NewClient(transport, umad.Options{Retries: c.Options.Retries})
	defer client.Close()
	found, err := fabric.Discover(ctx, client, nil)
	unrecorded := func(p fabric.Problem) bool { return errors.Is(p.Err, replay.ErrNotRecorded) }
	if errors.Is(err, replay.ErrNotRecorded) || err == nil && slices.ContainsFunc(found.Problems, unrecorded) {
		return nil, fmt.Errorf("%s does not hold a whole discovery: "+
			"save one with `snapshot FILE` or `discover -o FILE`", path)
	}
	return found, err
}

func runDiff(ctx context.Context, c *shell.Call) error {
	skipped, err := kinds(c, diffSkipFlag, fabric.ChangeKinds())
	if err != nil {
		return err
	}
	before, err := readSaved(ctx, c, c.Arg(0))
	if err != nil {
		return err
	}
	var after *fabric.Result
	if len(c.Args) > 1 {
		after, err = readSaved(ctx, c, c.Arg(1))
	} else {
		after, err = sweep(ctx, c, fabric.Plan{})
	}
	if err != nil {
		return err
	}
	before.Borrow(after.Fabric)
	after.Borrow(before.Fabric)
	changes := fabric.Diff(before.Fabric, after.Fabric, c.Namer())
	changes = slices.DeleteFunc(changes, func(ch fabric.Change) bool { return slices.Contains(skipped, ch.Kind) })
	for _, change := range changes {
		if err := c.Emit(changeItem{change, c.Namer()}); err != nil {
			return err
		}
	}
	was := census(before.Fabric)
	is := census(after.Fabric)
	err = c.Note(func(p *render.Printer) {
		p.Gap()
		if len(changes) == 0 {
			p.Linef("No changes in %s.", is)
		} else if was == is {
			p.Linef("%s in %s.", render.Count(len(changes), "change"), is)
		} else {
			p.Linef("%s, from %s to %s.", render.Count(len(changes), "change"), was, is)
		}
	}, append(censusFacts("before_", before.Fabric), censusFacts("after_", after.Fabric)...)...)
	for i, f := range []*fabric.Result{before, after} {
		doubt := c.Incomplete(f.Problems)
		if f.Incomplete {
			doubt = errors.New("the result is incomplete: the discovery that wrote it met problems, " +
				"so a node or a link may only seem new or lost")
		}
		if doubt != nil && i < len(c.Args) {
			doubt = fmt.Errorf("in %s, %w", c.Arg(i), doubt)
		}
		err = errors.Join(err, doubt)
	}
	if err != nil || len(changes) == 0 || !diffExitCodeFlag.Get(c) {
		return err
	}
	return shell.ErrFault
}

type changeItem struct {
	fabric.Change
	namer fabric.Namer
}

func (i changeItem) Data() render.Object {
	where := portObject("", i.Port, i.namer)
	if i.OfNode {
		where[len(where)-1].Value = render.Null{}
	}
	return slices.Concat(render.Object{render.Key("kind", render.String(i.Kind))}, where,
		render.Object{render.Key("before", render.Optional(i.Before)),
			render.Key("after", render.Optional(i.After))})
}

func (i changeItem) Text(p *render.Printer) {
	kind := render.Plain(i.Kind)
	where := portCells(i.Port, i.namer)
	if strings.HasSuffix(i.Kind, "-lost") {
		kind = kind.As(render.Bad)
	}
	if i.OfNode {
		where[len(where)-1] = render.Span{}
	}
	p.Header("CHANGE", "NODE", "LID", "PORT", "BEFORE", "AFTER")
	p.Row(slices.Concat([]render.Span{kind}, where,
		[]render.Span{render.Plain(i.Before), render.Plain(i.After)})...)
}
