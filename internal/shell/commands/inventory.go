package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/query"
	"madsh/internal/file"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/ordered"
	"madsh/internal/pipeline"
	"madsh/internal/render"
	"madsh/internal/shell"
)

const hardwareHelp = `

It sends only Gets, one at a time to a node, and only to NVIDIA nodes that offer
their registers. The last lines count the nodes that were not read, and say why.
The exit status is 1 if a node that may have registers could not be read.`

func hardwareCommands() []*shell.Command {
	args := []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}}
	return []*shell.Command{{
		Name: "inventory", Group: shell.Sweeps, Summary: "list each node's model, firmware, serial and temperature",
		Lists: true, Keys: inventoryKeys, HasOnlyKeys: true,
		Help: `RAILS counts the supply rails, and gives the range of their voltages; --json has
each one's volts, amperes and watts. A switch also gives its fans' speeds, and
its power supplies' status words, whose meaning is not published.` + hardwareHelp,
		Examples: []string{"inventory", "inventory switch", "inventory --sort firmware", "inventory --prometheus"},
		Args:     args, Flags: shell.Flags(countersPrometheusFlag), Run: runInventory,
	}, {
		Name: "cables", Group: shell.Sweeps, Summary: "list each cable's part, serial, light and bit error rates",
		Lists: true, Keys: pluggedKeys, HasOnlyKeys: true,
		Help: `Each end of a cable has a row, since each has its own receiver. With TARGETS,
only those nodes' ends do. A port that is down is listed if it has a module, or
says why its link went down. RX is the weakest lane's optical power. A rate of 0
means that the port has counted no error.` + hardwareHelp,
		Examples: []string{"cables", "cables switch", "cables -Y 'effective_ber > 1e-12'", "cables --prometheus"},
		Args:     args, Flags: shell.Flags(countersPrometheusFlag), Run: runCables,
	}}
}

// hardwareRun is one run of inventory or cables.
type hardwareRun struct {
	*shell.Call
	found *fabric.Result
	only  *scope
	nodes []*topology.Node
}

// runHardware reads some parts of the chosen nodes, and has them listed or written for Prometheus.
func runHardware(
	ctx context.Context, c *shell.Call, parts hardware.Parts, list func(hardwareRun) error,
	metrics func(hardwareRun, io.Writer) error,
) error {
	show := func(r hardwareRun) error {
		if err := list(r); err != nil {
			return err
		}
		return r.summarise()
	}
	switch path := countersPrometheusFlag.Get(c); {
	case !countersPrometheusFlag.Given(c):
	case path == "":
		return shell.Usagef("--prometheus= needs a file's name")
	case path != "-":
		claim, err := c.Files.Claim(path, file.Options{})
		if err != nil {
			return err
		}
		defer claim.Release()
		show = func(r hardwareRun) error { return claim.Write(func(w io.Writer) error { return metrics(r, w) }) }
	case c.ForPeople():
		show = func(r hardwareRun) error { return metrics(r, c.Stdout) }
	default:
		return shell.Usagef("--prometheus is a format of its own; " +
			"beside JSON, CSV or a script, give it a file: --prometheus=FILE")
	}
	r, err := readHardware(ctx, c, parts)
	if err != nil {
		return err
	}
	return errors.Join(show(r), r.failure(), r.only.missing, r.only.incomplete(c, r.found.Problems))
}

func readHardware(ctx context.Context, c *shell.Call, parts hardware.Parts) (hardwareRun, error) {
	found, only, err := sweepTargets(ctx, c, fabric.Plan{}, nil)
	if errors.Is(err, query.ErrNotRecorded) && found == nil {
		return capturedHardware(ctx, c, err)
	}
	if err != nil {
		return hardwareRun{}, err
	}
	r := hardwareRun{Call: c, found: found, only: only}
	var ports []*topology.Port
	for _, n := range found.Nodes {
		if only.Has(n) && !n.IsAggregationNode() {
			r.nodes = append(r.nodes, n)
			ports = append(ports, n.AllPorts()...)
		}
	}
	slices.SortStableFunc(r.nodes, func(a, b *topology.Node) int {
		return c.Namer().Compare(model.FirstEnd(a), model.FirstEnd(b))
	})
	client := c.Opened().Client
	progress, stop := c.ShowProgress()
	defer stop()
	found.ReadHardware(ctx, client, parts, fabric.ScopeOfPorts(ports), progress)
	return r, cmp.Or(ctx.Err(), client.Err())
}

// capturedHardware serves a replay in which no discovery can start, such as a capture of mlxlink.
func capturedHardware(ctx context.Context, c *shell.Call, why error) (hardwareRun, error) {
	input, err := pipeline.Open(ctx, []string{c.Options.Source}, pipeline.InputOptions{})
	if err != nil {
		return hardwareRun{}, why
	}
	defer input.Close()
	side, doubt, err := input.ReadSide(ctx, c.Options.At)
	if err != nil {
		return hardwareRun{}, err
	}
	state := side.RegisterNodes()
	if len(state.Nodes) == 0 {
		return hardwareRun{}, why
	}
	if len(c.Args) > 0 {
		return hardwareRun{}, shell.Usagef("%s has no discovery in which to find TARGETS: "+
			"leave them out, and choose rows as in -Y 'lid == 5'", c.Options.Source)
	}
	c.Notice("%s has no discovery, so this shows only the registers that were read in it", c.Options.Source)
	return hardwareRun{Call: c, found: &fabric.Result{State: state}, only: &scope{missing: doubt}, nodes: state.Nodes}, nil
}

func (r hardwareRun) failure() error {
	var reasons []string
	for _, group := range r.found.HardwareGaps(r.nodes) {
		if group.IsFailure {
			reasons = append(reasons, render.Printable(fabric.List(group.Nodes, r.Namer().Node)+": "+group.Why))
		}
	}
	if reasons == nil {
		return nil
	}
	return fmt.Errorf("the result is incomplete: some registers could not be read:\n  %s", strings.Join(reasons, "\n  "))
}

// summarise follows the rows with the count of the nodes that were read, and why the others were not.
func (r hardwareRun) summarise() error {
	unread := r.found.HardwareGaps(r.nodes)
	read := len(r.nodes)
	for _, group := range unread {
		read -= len(group.Nodes)
	}
	reasons := render.ListOf(unread, func(group fabric.HardwareGap) render.Object {
		return render.Object{render.Key("why", render.String(group.Why)), render.Key("nodes", render.Int(len(group.Nodes)))}
	})
	var refusers ordered.Groups[string, *topology.Node]
	for _, n := range r.nodes {
		for _, register := range r.found.Node(n).RefusedRegisters() {
			refusers.Add(register, n)
		}
	}
	refused := render.ListOf(refusers.Keys, func(register string) render.Object {
		return render.Object{
			render.Key("register", render.String(register)),
			render.Key("nodes", render.Int(len(refusers.Values[register]))),
		}
	})
	return r.Note(func(p *render.Printer) {
		p.Gap()
		p.Linef("Read the registers of %s of %s.", render.Grouped(read), render.Count(len(r.nodes), "node"))
		for _, group := range unread {
			p.Linef("Not read: %s (%s).", fabric.List(group.Nodes, r.Namer().Node), group.Why)
		}
		for _, register := range refusers.Keys {
			p.Linef("Refused: %s, by %s.", register, fabric.List(refusers.Values[register], r.Namer().Node))
		}
	}, render.Key("nodes", render.Int(len(r.nodes))), render.Key("nodes_read", render.Int(read)),
		render.Key("not_read", reasons), render.Key("refused", refused))
}

// notRead is why a row lacks values, or Null.
func (r hardwareRun) notRead(n *topology.Node) render.Member {
	if err := r.found.HardwareError(n); err != nil {
		return render.Key("not_read", render.String(fabric.HardwareReason(err)))
	}
	return render.Key("not_read", render.Null{})
}

func runInventory(ctx context.Context, c *shell.Call) error {
	list := func(r hardwareRun) error {
		return emitEach(c, r.nodes, func(n *topology.Node) render.Item { return inventoryItem{r, r.found.Node(n)} })
	}
	return runHardware(ctx, c, hardware.OfNode, list, func(r hardwareRun, w io.Writer) error {
		return counters.WriteNodeHardware(w, r.found, r.nodes, c.Namer())
	})
}

// readLabels reads those at both ends of some ports' cables.
func (r hardwareRun) readLabels(ctx context.Context, ports []*topology.Port) error {
	ends := slices.Clone(ports)
	for _, p := range ports {
		ends = append(ends, p.Peer)
	}
	progress, stop := r.ShowProgress()
	r.found.ReadPanelLabels(ctx, r.Opened().Client, ends, progress)
	stop()
	noticeWrongGuesses(r.Call, r.found.Nodes)
	return ctx.Err()
}

func runCables(ctx context.Context, c *shell.Call) error {
	list := func(r hardwareRun) error {
		ports := r.found.PluggedPorts(r.nodes)
		if err := r.readLabels(ctx, ports); err != nil {
			return err
		}
		return emitEach(c, ports, func(p *topology.Port) render.Item { return pluggedItem{r, p} })
	}
	return runHardware(ctx, c, hardware.OfPorts, list, func(r hardwareRun, w io.Writer) error {
		return counters.WriteCables(w, r.found, r.found.PluggedPorts(r.nodes), c.Namer())
	})
}
