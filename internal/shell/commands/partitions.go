package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

// maxMemberLines is how many host lists the text shows for one kind of membership.
const maxMemberLines = 20

func partitionCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "partitions", Group: shell.Sweeps, Summary: "show each partition's full and limited members",
		Lists: true, Keys: keysOf(partitionItem{}.Data()),
		Help: `It reads the P_Key table of each adapter's port and each switch's port 0, by
directed route, so it shows what the ports have and not what the subnet manager
meant. Two limited members cannot talk to each other. The text folds names into
host lists; JSON has every port.

"doctor" finds a missing default P_Key, and a switch port that filters one out.`,
		Examples: []string{"partitions", "partitions switch"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Run:      runPartitions,
	}}
}

func runPartitions(ctx context.Context, c *shell.Call) error {
	found, only, err := sweepTargets(ctx, c, fabric.Plan{}, nil)
	if err != nil {
		return err
	}
	ends := slices.DeleteFunc(found.WholeEndPorts(), func(p *topology.Port) bool { return !only.Has(p.Node) })
	slices.SortStableFunc(ends, c.Namer().Compare)
	client := c.Opened().Client
	progress, stop := c.ShowProgress()
	found.Read(ctx, client, fabric.PartitionTables(only.Has), progress)
	stop()
	if err := cmp.Or(ctx.Err(), client.Err()); err != nil {
		return err
	}
	partitions, unknown, empty := found.Partitions(ends)
	for _, partition := range partitions {
		if err := c.Emit(partitionItem{partition, c.Namer()}); err != nil {
			return err
		}
	}
	err = c.Note(func(p *render.Printer) {
		p.Gap()
		p.Linef("%s on %s.", render.Count(len(partitions), "partition"), render.Count(len(ends), "port"))
		if len(empty) > 0 {
			p.Linef("In no partition: %s.", fabric.List(empty, c.Namer().End))
		}
		if len(unknown) > 0 {
			p.Linef("P_Key tables not known in full: %s.", fabric.List(unknown, c.Namer().End))
		}
	}, render.Key("ports", render.Int(len(ends))), render.Key("ports_unknown", render.Int(len(unknown))),
		render.Key("ports_in_none", render.Int(len(empty))))
	return errors.Join(err, only.missing, only.incomplete(c, found.Problems))
}

type partitionItem struct {
	model.Partition
	namer fabric.Namer
}

func (i partitionItem) Data() render.Object {
	member := func(port *topology.Port) render.Object { return portObject("", port, i.namer) }
	return render.Object{
		render.Key("pkey", render.Int(i.Key)),
		render.Key("count", render.Int(len(i.Full)+len(i.Limited))),
		render.Key("full", render.ListOf(i.Full, member)),
		render.Key("limited", render.ListOf(i.Limited, member)),
	}
}

func (i partitionItem) Text(p *render.Printer) {
	name := i.Key.String()
	if i.Key == decode.DefaultPKey {
		name += " (default)"
	}
	p.Gap()
	p.Line(render.Plainf("Partition %s: %d full, %d limited", name, len(i.Full), len(i.Limited)).As(render.Strong))
	i.printMembers(p, "full", i.Full)
	i.printMembers(p, "limited", i.Limited)
}

func (i partitionItem) printMembers(p *render.Printer, label string, ports []*topology.Port) {
	members := text.Each(ports, i.namer.Member)
	for _, line := range text.Truncate(names.Fold(members), maxMemberLines) {
		p.Linef("  %-9s%s", label, line)
		label = ""
	}
}
