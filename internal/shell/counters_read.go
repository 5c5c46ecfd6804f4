package shell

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
	"madsh/internal/render"
	"madsh/internal/transport/replay"
)

const sysfsRoot = "/sys"

// findPorts works out which ports to read, and where.
func (c *counting) findPorts(ctx context.Context) error {
	local := &counters.Sysfs{Root: sysfsRoot, Adapter: c.Options.Adapter, Numbers: c.choice.Numbers}
	if c.Options.Port != 0 && len(c.Args) < 2 {
		local.Numbers = []uint8{uint8(min(c.Options.Port, counters.AllPorts))}
	}
	if c.uses("sysfs") {
		local.Root, c.sysfs = c.Text("sysfs"), local
		return nil
	}
	open, err := c.Open()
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
	if c.On("fabric") {
		find = c.findFabric
	}
	agents, err := find(ctx, open)
	if err == nil {
		c.agents = agents
	}
	c.found = time.Now()
	return refusedChoice(err)
}

func refusedChoice(err error) error {
	if _, wrong := errors.AsType[counters.ChoiceError](err); wrong {
		return Usagef("%w", err)
	}
	return err
}

func (c *counting) findFabric(ctx context.Context, open *Fabric) (*counters.Agents, error) {
	found, err := c.survey(ctx, open, fabric.Plan{Routes: true})
	if err != nil {
		return nil, err
	}
	byGUID := slices.ContainsFunc([]string{"watch", "save", "since", "state", "prometheus"}, c.uses)
	readings, clashes := counters.Unambiguous(counters.Readings(found), byGUID, c.namer())
	c.missing = errors.Join(clashes, c.Incomplete(found.Problems))
	slices.SortStableFunc(readings, func(a, b counters.Reading) int { return c.namer().Compare(a.Port, b.Port) })
	agents := &counters.Agents{Client: open.Client, PMA: open.PMA, Readings: readings}
	agents.TakeLinks(found)
	return agents, nil
}

func (c *counting) findTarget(ctx context.Context, open *Fabric) (*counters.Agents, error) {
	if c.Given("state") && c.Options.AllowWrite {
		ctx = query.ForWrite(ctx)
	}
	dest, err := open.Resolve(ctx, c.Arg(0))
	if err != nil {
		return nil, err
	}
	selection, err := counters.Select(ctx, open.PMA, open.Client, c.namer(), dest, c.choice)
	if err != nil {
		return nil, err
	}
	c.missing = nil
	for _, reason := range selection.Missing {
		// An adapter's spare port is no failure of "all".
		if !c.choice.All || !errors.Is(reason, counters.ErrNoLID) {
			c.missing = errors.Join(c.missing, reason)
		} else if c.agents == nil {
			c.Notice("%v", reason)
		}
	}
	if len(selection.Ports) == 0 {
		return nil, errors.Join(c.missing, fmt.Errorf("%s has no port to read", c.namer().Node(selection.Node)))
	}
	readings := make([]counters.Reading, len(selection.Ports))
	for i, p := range selection.Ports {
		readings[i].Port = p
	}
	agents := &counters.Agents{Client: open.Client, PMA: open.PMA, Readings: readings}
	if !c.Given("watch") && !c.Given("since") && !c.uses("prometheus") {
		return agents, nil
	}
	if err := agents.ReadLinks(ctx); err != nil {
		err = fmt.Errorf("the state and rate of the links of %s are unknown: %w", c.namer().Node(selection.Node), err)
		if c.uses("prometheus") && !errors.Is(err, replay.ErrNotRecorded) {
			c.missing = errors.Join(c.missing, err)
		} else if c.agents == nil {
			c.Notice("%v", err)
		}
	}
	return agents, nil
}

func (c *counting) waitingFor(path string) func() {
	return func() { c.Notice("waiting for another run to finish with %s", path) }
}

// read takes one sample of each port. With samples, an error says only that a clear failed.
func (c *counting) read(ctx context.Context) ([]counters.Sample, error) {
	read := func() ([]counters.Sample, error) {
		if c.sysfs != nil {
			samples, err := c.sysfs.Read(c.want)
			if slices.ContainsFunc([]string{"save", "since", "watch"}, c.uses) {
				counters.FailTwins(samples)
			}
			return samples, refusedChoice(err)
		}
		samples, err := c.agents.Read(ctx, c.want)
		return c.withoutUnasked(samples), err
	}
	if !c.Given("state") {
		return read()
	}
	totals := counters.Totals{Path: c.Text("state"), Waiting: c.waitingFor(c.Text("state"))}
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
func (c *counting) withoutUnasked(samples []counters.Sample) []counters.Sample {
	if !c.On("fabric") {
		return samples
	}
	all := len(samples)
	samples = slices.DeleteFunc(samples, func(s counters.Sample) bool {
		return s.IsDown() && errors.Is(s.Err, replay.ErrNotRecorded)
	})
	unasked := all - len(samples)
	if unasked > 0 && unasked != c.unasked {
		c.Notice("the counters of %s are unknown: the recording never asked for them", render.Count(unasked, "down port"))
	}
	c.unasked = unasked
	return samples
}

// reportClears tells which counters were cleared for their totals' sake, and returns the clears that failed.
func (c *counting) reportClears(cleared []counters.Cleared) error {
	var done, failed []string
	for _, port := range cleared {
		what := strings.Join(port.Counters.Names(), ", ") + " of " + c.namer().Port(port.Sample.Port)
		if port.Err != nil {
			failed = append(failed, fmt.Sprintf("clearing %s: %v", what, port.Err))
		} else if !c.Given("watch") {
			done = append(done, "cleared "+what+", to keep its totals going")
		}
	}
	shorten := func(lines []string) string {
		if more := len(lines) - mostProblems; more > 0 {
			lines = append(lines[:mostProblems], "and "+render.Count(more, "more port"))
		}
		return strings.Join(lines, "\n")
	}
	if len(done) > 0 {
		c.Notice("%s", shorten(done))
	}
	if len(failed) > 0 {
		return errors.New(shorten(failed))
	}
	return nil
}

func (c *counting) runReset(ctx context.Context) error {
	what := func(offered counters.CounterSet) string {
		if c.reset == counters.AllCounters {
			return "all counters"
		}
		return strings.Join((c.reset & offered).Names(), ", ")
	}
	var chosen []counters.Sample
	for _, r := range c.agents.Readings {
		chosen = append(chosen, counters.Sample{Reading: r})
	}
	ctx, err := c.agents.Client.Permit(ctx, "clear "+what(c.reset)+" of "+c.listPorts(chosen)+c.listCables(ctx, chosen))
	if err != nil {
		return err
	}
	samples, err := c.read(ctx)
	if err != nil {
		return err
	}
	c.agents.Reset(ctx, samples, c.reset)
	done := slices.DeleteFunc(slices.Clone(samples), func(s counters.Sample) bool { return s.Err != nil })
	if err := c.show(samples); err != nil {
		return err
	}
	var summary []string
	var offered counters.CounterSet
	for _, s := range done {
		offered |= s.Has
	}
	if len(done) > 0 {
		summary = append(summary, "Cleared "+what(offered)+" of "+c.listPorts(done)+". The counts above are from before.")
	}
	if others := c.otherPorts(); others != "" {
		summary = append(summary, "Not touched: "+others+", whose old counts remain.")
	}
	c.say(summary)
	return errors.Join(ctx.Err(), c.failures(samples))
}

// say ends a table with some lines, which beside JSON or CSV go to stderr.
func (c *counting) say(lines []string) {
	if _, prints := c.Sink.(*render.Output); len(lines) == 0 || !prints {
		return
	}
	if !c.ForPeople() {
		c.notices(lines)
		return
	}
	_ = c.Note(func(p *render.Printer) { // a failed write shows again at the end
		p.Gap()
		for _, line := range lines {
			p.Linef("%s", line)
		}
	})
}

// listPorts names some ports of the target, or counts those of the fabric.
func (c *counting) listPorts(samples []counters.Sample) string {
	if c.On("fabric") {
		return render.Count(len(samples), "port") + " of the whole fabric"
	}
	var numbers []uint8
	var each []string
	for _, s := range samples {
		numbers = append(numbers, s.Port.Number)
		each = append(each, c.namer().Port(s.Port))
	}
	if first := samples[0].Port; len(samples) == 1 || first.EndPort() == samples[1].Port.EndPort() {
		return render.Printable(c.namer().End(first) + " " + portWords(numbers))
	}
	return render.Printable(strings.Join(each, " and "))
}

// listCables says what is cabled to some ports of one node.
func (c *counting) listCables(ctx context.Context, samples []counters.Sample) string {
	if c.On("fabric") {
		return ""
	}
	var numbers []uint8
	for _, s := range samples {
		numbers = append(numbers, s.Port.Number)
	}
	return c.describeCables(ctx, c.Opened(), counters.AgentOf(samples[0].Port), numbers...)
}

// otherPorts names the target's ports that were not chosen, if it has any.
func (c *counting) otherPorts() string {
	if c.agents == nil || c.On("fabric") {
		return ""
	}
	var chosen []uint8
	for _, r := range c.agents.Readings {
		chosen = append(chosen, r.Port.Number)
	}
	return portWords(counters.Others(c.agents.Readings[0].Port.Node, chosen))
}

// footnote tells people what a table leaves out, and what to do about counters that have stopped.
func (c *counting) footnote(samples []counters.Sample) {
	if !c.ForPeople() || c.uses("prometheus") || !slices.ContainsFunc(samples, func(s counters.Sample) bool { return s.Err == nil }) {
		return
	}
	var lines []string
	if others := c.otherPorts(); others != "" && len(c.Args) == 1 {
		lines = append(lines, fmt.Sprintf("Not read: %s. Add `all` to read every port.", others))
	}
	stuck := func(s counters.Sample) bool { return s.Saturated&^s.Wide&counters.TrafficCounters != 0 }
	if slices.ContainsFunc(samples, stuck) && (!c.Given("state") || !c.Options.AllowWrite) && c.sysfs == nil {
		lines = append(lines, "A saturated counter has stopped. `--state FILE --allow-write` keeps 64-bit totals by clearing it in time.")
	}
	c.say(lines)
}
