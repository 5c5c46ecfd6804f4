package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/internal/transport/replay"
)

const sysfsRoot = "/sys"

// findPorts works out which ports to read, and where.
func (c *counterRun) findPorts(ctx context.Context) error {
	local := &counters.Sysfs{Root: sysfsRoot, Adapter: c.Options.Adapter, Numbers: c.choice.Numbers}
	if c.Options.Port != 0 && len(c.Args) < 2 {
		local.Numbers = []uint8{uint8(min(c.Options.Port, counters.AllPorts))}
	}
	if c.uses(countersSysfsFlag) {
		local.Root = countersSysfsFlag.Get(c.Call)
		c.sysfs = local
		return nil
	}
	open, err := c.Open(ctx)
	if err != nil {
		if c.Options.Fabric != "" || c.reset != 0 || !strings.EqualFold(c.Arg(0), "self") {
			return err
		}
		if _, localErr := local.Read(c.want); localErr != nil {
			return err
		}
		c.Notice("%v\nreading this host's ports from sysfs instead", err)
		c.sysfs = local
		return nil
	}
	find := c.findTarget
	if c.wholeFabric {
		find = c.findFabric
	}
	agents, err := find(ctx, open)
	if err == nil {
		c.agents = agents
	}
	c.found = time.Now()
	return err
}

func (c *counterRun) comparesOverTime() bool {
	return c.watching || c.comparing || c.uses(countersSaveFlag)
}

func (c *counterRun) findFabric(ctx context.Context, open *shell.Fabric) (*counters.Agents, error) {
	found, err := c.Survey(ctx, open, fabric.Plan{Routes: true})
	if err != nil {
		return nil, err
	}
	byGUID := c.comparesOverTime() || c.keepsTotals || c.prometheus
	agents, clashes := counters.AllAgents(open.PMA, found, byGUID, c.Namer())
	c.missing = errors.Join(clashes, c.Incomplete(found.Problems))
	return agents, nil
}

func (c *counterRun) findTarget(ctx context.Context, open *shell.Fabric) (*counters.Agents, error) {
	if c.keepsTotals && c.Options.AllowWrite {
		ctx = query.ForWrite(ctx)
	}
	_, targets, err := c.Targets(ctx, c.Arg(0))
	if err != nil {
		return nil, err
	}
	c.isMany = targets.IsList
	if c.isMany {
		ports, err := c.selectMany(ctx, open, targets)
		if err != nil {
			return nil, err
		}
		return c.agentsOf(ctx, open, ports, "some targets"), nil
	}
	dest := targets.List[0].Dest
	if err := dest.CheckLocal(); err != nil {
		return nil, err
	}
	selection, err := counters.Select(ctx, open.PMA, open.Client, c.Namer(), dest, c.choice)
	if err != nil {
		return nil, err
	}
	spare, missing := c.choice.SortMissing(selection.Missing)
	c.missing = missing
	if c.agents == nil {
		for _, reason := range spare {
			c.Notice("%v", reason)
		}
	}
	if len(selection.Ports) == 0 {
		return nil, errors.Join(c.missing, fmt.Errorf("%s has no port to read", c.Namer().Node(selection.Node)))
	}
	return c.agentsOf(ctx, open, selection.Ports, c.Namer().Node(selection.Node)), nil
}

// agentsOf returns a reader of some ports, which knows their links if the output has them.
func (c *counterRun) agentsOf(
	ctx context.Context, open *shell.Fabric, ports []*topology.Port, whose string,
) *counters.Agents {
	agents := counters.NewAgents(open.PMA, ports)
	if !c.watching && !c.comparing && !c.prometheus {
		return agents
	}
	if err := agents.ReadLinks(ctx); err != nil {
		err = fmt.Errorf("the state and rate of the links of %s are unknown: %w", whose, err)
		if c.prometheus && !errors.Is(err, replay.ErrNotRecorded) {
			c.missing = errors.Join(c.missing, err)
		} else if c.agents == nil {
			c.Notice("%v", err)
		}
	}
	return agents
}

// read takes one sample of each port. With samples, an error says only that a clear failed.
func (c *counterRun) read(ctx context.Context) ([]counters.Sample, error) {
	read := func() ([]counters.Sample, error) {
		if c.sysfs != nil {
			samples, err := c.sysfs.Read(c.want)
			if c.comparesOverTime() {
				counters.FailTwins(samples)
			}
			return samples, err
		}
		samples, err := c.agents.Read(ctx, c.want)
		return c.withoutUnasked(samples), err
	}
	if !c.keepsTotals {
		return read()
	}
	totals := counters.Totals{Path: countersStateFlag.Get(c.Call),
		Waiting: waitingFor(c.Call, countersStateFlag.Get(c.Call))}
	if c.Options.AllowWrite {
		totals.Clearer = c.agents
	}
	samples, cleared, err := totals.Update(ctx, read)
	if err != nil {
		return nil, err
	}
	return samples, c.reportClears(cleared)
}

// withoutUnasked leaves out the fabric's down ports that a recording never asked about, and
// says so. They carry no traffic, and nobody named them, so the rest stands without them.
func (c *counterRun) withoutUnasked(samples []counters.Sample) []counters.Sample {
	if !c.wholeFabric {
		return samples
	}
	all := len(samples)
	samples = slices.DeleteFunc(samples, func(s counters.Sample) bool {
		return s.IsDown() && errors.Is(s.Err, replay.ErrNotRecorded)
	})
	unasked := all - len(samples)
	if unasked > 0 && unasked != c.unasked {
		c.Notice("the counters of %s are unknown: the recording never asked for them",
			render.Count(unasked, "down port"))
	}
	c.unasked = unasked
	return samples
}

// reportClears tells which counters were cleared for their totals' sake, and returns the clears that failed.
func (c *counterRun) reportClears(cleared []counters.Cleared) error {
	var done, failed []string
	for _, port := range cleared {
		what := strings.Join(port.Counters.Names(), ", ") + " of " + c.Namer().Port(port.Sample.Port)
		if port.Err != nil {
			failed = append(failed, fmt.Sprintf("clearing %s: %v", what, port.Err))
		} else if !c.watching {
			done = append(done, "cleared "+what+", to keep its totals going")
		}
	}
	if len(done) > 0 {
		c.Notice("%s", strings.Join(text.Truncate(done, shell.MaxProblemLines), "\n"))
	}
	if len(failed) > 0 {
		return errors.New(strings.Join(text.Truncate(failed, shell.MaxProblemLines), "\n"))
	}
	return nil
}

func (c *counterRun) runReset(ctx context.Context) error {
	what := func(offered counters.CounterSet) string {
		if c.reset == counters.AllCounters {
			return "all counters"
		}
		return strings.Join((c.reset & offered).Names(), ", ")
	}
	chosen := c.agents.Readings
	change := "clear " + what(c.reset) + " of " + c.listPorts(chosen)
	if c.isMany {
		change += ":" + c.listNodes(chosen)
	} else if !c.wholeFabric {
		change += describeCables(ctx, c.Call, counters.AgentOf(chosen[0].Port), counters.Numbers(chosen)...)
	}
	ctx, err := c.agents.Client.Permit(ctx, change)
	if err != nil {
		return err
	}
	samples, err := c.read(ctx)
	if err != nil {
		return err
	}
	c.agents.Reset(ctx, samples, c.reset)
	if err := c.show(samples); err != nil {
		return err
	}
	var summary []string
	var offered counters.CounterSet
	var done []counters.Reading
	for _, s := range samples {
		if s.Err == nil {
			done = append(done, s.Reading)
			offered |= s.Has
		}
	}
	if len(done) > 0 {
		summary = append(summary, "Cleared "+what(offered)+" of "+c.listPorts(done)+". The counts above are from before.")
	}
	others := c.otherPorts()
	if others != nil {
		summary = append(summary, "Not touched: "+portWords(others)+", whose old counts remain.")
	}
	c.summarise(summary, render.Key("ports_not_cleared", render.Ints(others)))
	return errors.Join(ctx.Err(), c.failures(samples))
}

// summarise ends a table with some lines, and the facts that they state. Beside CSV they are notices.
func (c *counterRun) summarise(lines []string, facts ...render.Member) {
	if len(lines) == 0 {
		return
	}
	if c.Format() == render.CSV {
		c.Notices(lines)
		return
	}
	_ = c.Note(func(p *render.Printer) { // a failed write shows again at the end
		p.Gap()
		for _, line := range lines {
			p.Linef("%s", line)
		}
	}, facts...)
}

// listPorts names some ports of the target, or counts those of the fabric.
func (c *counterRun) listPorts(readings []counters.Reading) string {
	if c.wholeFabric {
		return render.Count(len(readings), "port") + " of the whole fabric"
	}
	if c.isMany {
		return render.Count(len(readings), "port")
	}
	return c.portsOfNode(readings)
}

func (c *counterRun) portsOfNode(readings []counters.Reading) string {
	if first := readings[0].Port; len(readings) == 1 || first.EndPort() == readings[1].Port.EndPort() {
		return render.Printable(c.Namer().End(first) + " " + labelledPorts(first.Node, counters.Numbers(readings)))
	}
	ports := text.Each(readings, func(r counters.Reading) string { return c.Namer().Port(r.Port) })
	return render.Printable(strings.Join(ports, " and "))
}

// otherPorts returns the target's ports that were not chosen.
func (c *counterRun) otherPorts() []uint8 {
	if c.agents == nil || c.wholeFabric || c.isMany {
		return nil
	}
	return c.agents.Others()
}

// footnote says what a table leaves out, and what to do about counters that have stopped.
func (c *counterRun) footnote(samples []counters.Sample) {
	wasRead := func(s counters.Sample) bool { return s.Err == nil }
	if c.Format() == render.CSV || c.prometheus || !slices.ContainsFunc(samples, wasRead) {
		return
	}
	var lines []string
	var facts []render.Member
	if others := c.otherPorts(); others != nil && len(c.Args) == 1 {
		lines = append(lines, fmt.Sprintf("Not read: %s. Add `all` to read every port.", portWords(others)))
		facts = append(facts, render.Key("ports_not_read", render.Ints(others)))
	}
	isStuck := slices.ContainsFunc(samples, counters.Sample.NeedsClearing)
	if isStuck && (!c.keepsTotals || !c.Options.AllowWrite) && c.sysfs == nil {
		lines = append(lines, "A saturated counter has stopped. "+
			"`--state FILE --allow-write` keeps 64-bit totals by clearing it in time.")
	}
	c.summarise(lines, facts...)
}
