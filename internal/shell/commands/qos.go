package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/qos"
	"madsh/internal/model/topology"
	"madsh/internal/ordered"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

// maxQoSNodes is how many nodes the text names for one setting.
const maxQoSNodes = 6

var allQoSFlag = shell.SwitchFlag{
	Name: "all-qos", Help: "read the QoS tables of every pair of ports, however large the fabric",
}

func qosCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "qos", Group: shell.Sweeps, Summary: "show how ports map SLs to VLs, and the VLs' weights",
		Lists: true, Keys: keysOf(qosItem{Setting: &qos.Setting{}}.Data()),
		Help: `It reads the SL to VL and VL arbitration tables from the ports themselves, by
directed route, and shows ports with equal settings together, the commonest
first. A switch has a table for each pair of an input and an output port. If
that makes more than 50,000, one input is read for each output.

"doctor" says whether a dropped SL is in use, and "trace" where it is dropped.`,
		Examples: []string{"qos", "qos switch", "qos --all-qos"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags:    shell.Flags(allQoSFlag),
		Run:      runQoS,
	}}
}

func runQoS(ctx context.Context, c *shell.Call) error {
	found, only, err := sweepTargets(ctx, c, fabric.Plan{}, nil)
	if err != nil {
		return err
	}
	coverage := fabric.Affordable
	if allQoSFlag.Get(c) {
		coverage = fabric.EveryPair
	}
	client := c.Opened().Client
	progress, stop := c.ShowProgress()
	ports, isSample := found.ReadQoS(ctx, client, only.Has, coverage, progress)
	stop()
	if err := cmp.Or(ctx.Err(), client.Err()); err != nil {
		return err
	}
	slices.SortStableFunc(ports, c.Namer().Compare)
	settings := qos.Fold(found.State, ports)
	for _, setting := range settings {
		if err := c.Emit(qosItem{setting, c.Namer()}); err != nil {
			return err
		}
	}
	known, total := qos.Coverage(found.State, ports)
	err = c.Note(func(p *render.Printer) {
		p.Gap()
		p.Linef("%s on %s with a link, from %s of their %s.", render.Count(len(settings), "setting"),
			render.Count(len(ports), "port"), render.Grouped(known), render.Count(total, "SL to VL table"))
		if isSample {
			p.Linef("Only one input was read for each switch port: --all-qos reads them all.")
		} else if known < total {
			p.Linef("The others were not recorded, or the ports did not give them.")
		}
	}, render.Key("ports", render.Int(len(ports))), render.Key("tables", render.Int(total)),
		render.Key("tables_read", render.Int(known)), render.Key("sampled", render.Bool(isSample)))
	return errors.Join(err, only.missing, only.incomplete(c, found.Problems))
}

type qosItem struct {
	*qos.Setting
	namer fabric.Namer
}

func weightList(weights []qos.Weight) render.List {
	return render.ListOf(weights, func(w qos.Weight) render.Object {
		return render.Object{render.Key("vl", render.Int(w.VL)), render.Key("weight", render.Int(w.Weight))}
	})
}

func (i qosItem) Data() render.Object {
	members := render.List{}
	for _, m := range i.Members {
		inputs := render.Key("inputs", render.NullUnless(m.Inputs != nil, render.Ints(m.Inputs)))
		members = append(members, append(portObject("", m.Port, i.namer), inputs))
	}
	hasTable := i.Table != nil
	table := cmp.Or(i.Table, new(model.SLToVL))
	return render.Object{
		render.Key("count", render.Int(len(i.Members))),
		render.Key("operational_vls", amount(float64(i.OperationalVLs))),
		render.Key("sl2vl", render.NullUnless(hasTable, render.Ints(table[:]))),
		render.Key("high_limit", render.Int(i.HighLimit)),
		render.Key("high", render.NullUnless(i.Known, weightList(i.High))),
		render.Key("low", render.NullUnless(i.Known, weightList(i.Low))),
		render.Key("dropped_sls", render.NullUnless(hasTable, render.Ints(i.Dropped))),
		render.Key("starved_vls", render.NullUnless(hasTable && i.Known, render.Ints(i.Starved))),
		render.Key("ports", members),
	}
}

func (i qosItem) Text(p *render.Printer) {
	p.Gap()
	lanes := "an unknown number of VLs"
	if i.OperationalVLs > 0 {
		lanes = render.Count(int(i.OperationalVLs), "operational VL")
	}
	p.Line(render.Plainf("%s with %s", render.Count(len(i.Members), "port"), lanes).As(render.Strong))
	i.printTable(p)
	i.printWeights(p)
	if len(i.Dropped) > 0 {
		p.Line(render.Plain("  dropped     "), render.Plain("SL "+text.Ranges(i.Dropped)).As(render.Warning))
	}
	if len(i.Starved) > 0 {
		p.Line(render.Plain("  no weight   "), render.Plain("VL "+text.Ranges(i.Starved)).As(render.Warning))
	}
	label := "on"
	for _, line := range text.Truncate(i.memberLines(), maxQoSNodes) {
		p.Linef("  %-12s%s", label, line)
		label = ""
	}
}

func (i qosItem) printTable(p *render.Printer) {
	if i.Table == nil {
		p.Linef("  SL to VL    not known")
		return
	}
	levels := []render.Span{render.Plain("  SL         ")}
	lanes := []render.Span{render.Plain("  VL         ")}
	for sl, vl := range i.Table {
		lane := render.Plainf("%2d ", vl)
		if slices.Contains(i.Dropped, uint8(sl)) {
			lane = lane.As(render.Warning)
		}
		levels = append(levels, render.Plainf("%2d ", sl))
		lanes = append(lanes, lane)
	}
	for _, line := range [][]render.Span{levels, lanes} {
		last := &line[len(line)-1]
		last.Text = strings.TrimRight(last.Text, " ")
		p.Line(line...)
	}
}

func (i qosItem) printWeights(p *render.Printer) {
	const unlimited, limitUnit = 255, 4096
	if i.OperationalVLs == 1 {
		return
	}
	if !i.Known {
		p.Linef("  weights     not known")
		return
	}
	words := func(weights []qos.Weight) string {
		if len(weights) == 0 {
			return "none"
		}
		return "VL:weight " + strings.Trim(fmt.Sprint(weights), "[]")
	}
	limit := render.Grouped(uint64(i.HighLimit)*limitUnit) + " bytes before the low table's turn"
	switch i.HighLimit {
	case 0:
		limit = "one packet before the low table's turn"
	case unlimited:
		limit = "the low table waits until the high has nothing to send"
	}
	p.Linef("  high        %s", words(i.High))
	p.Linef("  low         %s", words(i.Low))
	p.Linef("  high limit  %d (%s)", i.HighLimit, limit)
}

// memberLines has a line for each node, and one for each port whose table depends on the input.
func (i qosItem) memberLines() (lines []string) {
	var whole ordered.Groups[*topology.Node, uint8]
	for _, m := range i.Members {
		if m.Inputs == nil {
			whole.Add(m.Port.Node, m.Port.Number)
			continue
		}
		lines = append(lines, i.namer.NodePort(m.Port)+", from port "+text.Ranges(m.Inputs))
	}
	for _, n := range whole.Keys {
		numbers := whole.Values[n]
		ports := "port " + text.Ranges(numbers)
		if first := &n.Ports[numbers[0]]; len(numbers) == 1 {
			ports = first.Name()
		} else if first.IsSamePort(&n.Ports[numbers[len(numbers)-1]]) {
			ports = "planes " + text.Ranges(numbers)
		}
		lines = append(lines, i.namer.Node(n)+" "+ports)
	}
	return lines
}
