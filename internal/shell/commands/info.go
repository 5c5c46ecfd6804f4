package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/card"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
)

func infoCommand() *shell.Command {
	return &shell.Command{
		Name: "info", Group: shell.Problems, Summary: "show a node: what it is, its cables, partitions and errors",
		Help: `It asks the node and its neighbours by directed route, so it needs no subnet
manager. A link below what both of its ends support says what it could be. The
card ends with what was not read, and the exit status is 1 if a query failed.`,
		Examples: []string{"info host-b", "info 2", "info self --json"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target}},
		Lists:    true, Keys: cardKeys, HasOnlyKeys: true, Choices: portChoices,
		Returns: shell.One, Run: runInfo,
	}
}

func runInfo(ctx context.Context, c *shell.Call) error {
	open, targets, err := c.Targets(ctx, c.Arg(0))
	if err != nil {
		return err
	}
	reader := &card.Reader{Walker: walker(c), PMA: open.PMA}
	var failures []error
	var seen []*topology.Node
	shown := map[decode.GUID]bool{}
	for _, target := range targets.List {
		if shown[target.Node] {
			continue
		}
		found, err := readCard(ctx, reader, target)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		shown[found.Node.GUID] = true
		seen = append(seen, found.Node)
		for _, p := range found.Ports {
			if p.Peer != nil && p.Peer.WrongGuess != "" {
				seen = append(seen, p.Peer.Node)
			}
		}
		if slices.ContainsFunc(found.Gaps, card.Gap.IsFailure) {
			name := render.Printable(c.Namer().Node(found.Node))
			failures = append(failures, fmt.Errorf("some of the card of %s could not be read", name))
		}
		item := cardItem{Card: found, namer: c.Namer()}
		if lid := found.End.Manager(); lid != 0 && !c.Options.NoNames {
			item.manager = open.NameOf(ctx, query.Dest{LID: lid})
		}
		if err := errors.Join(c.Emit(item), c.Flush()); err != nil {
			return err
		}
	}
	noticeWrongGuesses(c, seen)
	return errors.Join(append(failures, targets.Missing)...)
}

func readCard(ctx context.Context, reader *card.Reader, target query.Target) (*card.Card, error) {
	if err := target.CheckLocal(); err != nil {
		return nil, err
	}
	found, err := reader.Read(ctx, target.Dest)
	if err != nil && target.Name != "" {
		err = fmt.Errorf("%s: %w", render.Printable(target.Name), err)
	}
	return found, err
}
