package commands

import (
	"context"
	"errors"
	"slices"
	"strings"

	"madsh/internal/model"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var (
	diffSkipFlag = shell.TextFlag{
		Name: "skip", Value: "KINDS", Items: diffKindNames(),
		Help: "kinds of change to leave out, between commas",
	}
	diffAllFlag      = shell.SwitchFlag{Name: "all", Help: "show each change, and fold none"}
	diffExitCodeFlag = shell.SwitchFlag{Name: "exit-code", Help: "exit with status 3 if anything differs"}
)

func diffCommand() *shell.Command {
	kinds := diffKindNames()
	firstOfTables := slices.Index(model.DiffKinds(), model.SM)
	return &shell.Command{
		Name: "diff", Group: shell.Sweeps, Summary: "compare a saved fabric with the live one, or with another",
		Lists: true, Keys: changeKeys,
		Help: `A file is a topology, a snapshot, or any capture or log, and may be gzipped;
- is stdin, for a topology. A capture stands for the fabric at its end, and
--at names another moment of the first capture. Nodes are matched by GUID.
The kinds of change are:

  ` + strings.Join(kinds[:firstOfTables], "  ") + `
  ` + strings.Join(kinds[firstOfTables:], "  ") + `

What a side does not show is never a change: diff lists it as not compared.`,
		Examples: []string{
			"!diff monday.topo", "!diff monday.pcapng.gz friday.pcapng.gz --skip route,lid",
			"!diff --at 800 sm.pcap sm.pcap",
		},
		Args:  []shell.Arg{{Name: "OLD", Kind: shell.File}, {Name: "NEW", Kind: shell.File, Optional: true}},
		Flags: shell.Flags(diffSkipFlag, diffAllFlag, diffExitCodeFlag),
		Run:   runDiff,
	}
}

func diffKindNames() []string {
	return text.Each(model.DiffKinds(), func(kind model.Kind) string { return string(kind) })
}

func runDiff(ctx context.Context, c *shell.Call) error {
	skipped, err := kinds(c, diffSkipFlag)
	if err != nil {
		return err
	}
	var skip []model.Kind
	for _, name := range skipped {
		skip = append(skip, model.Kind(name))
	}
	before, after, err := readSides(ctx, c, skip)
	if err != nil {
		return err
	}
	before.Borrow(after.Fabric)
	after.Borrow(before.Fabric)
	difference := model.Diff(before.Side, after.Side, c.Namer(), skip...)
	if after.readLabels(ctx, c, difference.Changes) {
		difference = model.Diff(before.Side, after.Side, c.Namer(), skip...) // its words have the labels
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	report := diffReport{difference, before, after, c.Namer()}
	if err := report.emitChanges(c); err != nil {
		return err
	}
	facts := slices.Concat(censusFacts("before_", before.Fabric), censusFacts("after_", after.Fabric))
	gaps := render.Key("not_compared", render.ListOf(report.Gaps, report.gapObject))
	err = c.Note(report.printSummary, append(facts, gaps)...)
	err = errors.Join(err, before.doubt, after.doubt)
	if err == nil && slices.ContainsFunc(report.Gaps, model.Gap.IsOfTopology) {
		err = errors.New("the result is incomplete: some nodes or links could not be compared; " +
			"`snapshot FILE` and `discover -o FILE` save a whole fabric")
	}
	if err != nil || len(report.Changes) == 0 || !diffExitCodeFlag.Get(c) {
		return err
	}
	return shell.ErrFault
}
