package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/file"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var (
	countersSumFlag  = shell.SwitchFlag{Name: "sum", Help: "one sum for the node, not a row a port"}
	countersOnlyFlag = shell.TextFlag{
		Name: "only", Value: "NAMES",
		Help: "read, or reset, only these counters",
	}
	countersResetFlag = shell.TextFlag{
		Name: "reset", Value: "NAMES", Bare: "all",
		Help: "show the counters and then clear them, or those named",
	}
	countersWatchFlag = shell.DurationFlag{
		Name: "watch", Short: "w", Value: "TIME",
		Help: "show rates and utilisation at this interval, until Ctrl-C",
	}
	countersCountFlag = shell.NumberFlag{
		Name: "count", Short: "c", Value: "N",
		Help: "end --watch after N intervals",
	}
	countersTopFlag = shell.NumberFlag{
		Name: "top", Value: "N",
		Help: "only the N busiest ports, or those highest in the counters of --only",
	}
	countersSaveFlag = shell.TextFlag{
		Name: "save", Kind: shell.File, Value: "FILE",
		Help: "save the counters as a baseline",
	}
	countersSinceFlag = shell.TextFlag{
		Name: "since", Kind: shell.File, Value: "FILE",
		Help: "show how far they have risen since a baseline",
	}
	countersStateFlag = shell.TextFlag{
		Name: "state", Kind: shell.File, Value: "FILE",
		Help: "show 64-bit totals, which are kept in this file",
	}
	countersFabricFlag = shell.SwitchFlag{
		Name: "fabric",
		Help: "every port of the fabric, in place of TARGET",
	}
	countersSysfsFlag = shell.TextFlag{
		Name: "sysfs", Kind: shell.File, Value: "DIR", Bare: sysfsRoot,
		Help: "this host's ports, from sysfs, which needs no root",
	}
	countersPrometheusFlag = shell.TextFlag{
		Name: "prometheus", Kind: shell.File, Output: true, Value: "FILE", Bare: "-",
		Help: "Prometheus text, on stdout or replacing a file",
	}
	countersVerboseFlag = shell.SwitchFlag{
		Name: "verbose", Short: "V",
		Help: "every counter on a line of its own, zeros too",
	}
)

func countersCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "counters", Group: shell.Problems, Summary: "read, compare, watch or reset ports' counters",
		Lists: true, Keys: counterKeys, HasOnlyKeys: true, Choices: portChoices,
		Help: `PORTS is 3, 1,3-5, all, or 255 for the node's own sum. Left out, it is all of a
switch's ports, or the adapter's port that a target means. An XDR port is the sum of
its planes, which PORTS gives one by one. Counters come in 64 bits wherever the port
has them, and one that has stopped is marked saturated.

NAMES are counters between commas, or "errors" or "traffic". --reset needs
--allow-write, or your yes at a terminal; --save and --since need no reset.
With --allow-write, --state clears 32-bit counters before they saturate.`,
		Examples: []string{
			"counters 22", "counters switch all --sum", "counters host-a all --reset --allow-write",
			"counters switch 1,3-5 --watch 10ms -c 1",
			"counters --fabric --prometheus", "!counters host-a all --since before.json", "!counters --sysfs",
		},
		Args: []shell.Arg{
			{Name: "TARGETS", Kind: shell.Target, Optional: true}, {Name: "PORTS", Kind: shell.Word, Optional: true},
		},
		Flags: shell.Flags(countersSumFlag, countersOnlyFlag, countersResetFlag, countersWatchFlag, countersCountFlag,
			countersTopFlag, countersSaveFlag, countersSinceFlag, countersStateFlag, countersFabricFlag,
			countersSysfsFlag, countersPrometheusFlag, countersVerboseFlag),
		Run: runCounters,
	}}
}

// counterRun is one run of counters.
type counterRun struct {
	*shell.Call
	choice counters.Choice
	// These say whether --fabric, --prometheus, --watch, --since and --state were given.
	wholeFabric, prometheus, watching, comparing, keepsTotals bool
	// isMany says that TARGETS is a list.
	isMany bool
	// want are the counters to read, and reset those to clear.
	want, reset counters.CounterSet
	baseline    *counters.Baseline
	meter       counters.Meter
	roster      counters.Roster
	// unranked counts the ports that --top last left out though they may belong.
	unranked int
	// unasked counts the down ports that a recording last had no answer for.
	unasked int

	// The ports are read from sysfs if it is set, and otherwise through agents.
	sysfs  *counters.Sysfs
	agents *counters.Agents
	found  time.Time
	// missing says which ports that were asked for could not be found.
	missing error
	// metrics is the file of --prometheus, or nil.
	metrics *file.Claim
}

func runCounters(ctx context.Context, call *shell.Call) error {
	c := &counterRun{Call: call}
	c.wholeFabric = countersFabricFlag.Get(call)
	c.prometheus = c.uses(countersPrometheusFlag)
	c.watching = countersWatchFlag.Given(call)
	c.comparing = countersSinceFlag.Given(call)
	c.keepsTotals = countersStateFlag.Given(call)
	if err := c.readArguments(); err != nil {
		return err
	}
	if path := countersPrometheusFlag.Get(c.Call); c.prometheus && path != "-" {
		var err error
		if c.metrics, err = c.Files.Claim(path, file.Options{}); err != nil {
			return err
		}
		defer c.metrics.Release()
	}
	if c.comparing {
		var err error
		if c.baseline, err = counters.LoadBaseline(countersSinceFlag.Get(c.Call)); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
	}
	if c.reset != 0 {
		ctx = query.ForWrite(ctx)
	}
	if err := c.findPorts(ctx); err != nil {
		return err
	}
	switch {
	case c.reset != 0:
		return c.runReset(ctx)
	case c.watching:
		return c.watch(ctx)
	}
	return c.once(ctx)
}

// uses reports whether a flag was given and not turned off, as a script's reset=False is.
func (c *counterRun) uses(flag shell.AnyFlag) bool {
	return flag.Given(c.Call) && flag.Flag().Text(c.Call) != "false"
}

// counterConflicts has a flag first in each row, and then those that it cannot be given with.
var counterConflicts = [][]shell.AnyFlag{
	{countersResetFlag, countersWatchFlag, countersSaveFlag, countersSinceFlag, countersStateFlag},
	{countersResetFlag, countersSysfsFlag, countersPrometheusFlag, countersTopFlag},
	{countersSaveFlag, countersWatchFlag, countersStateFlag},
	{countersSinceFlag, countersWatchFlag, countersStateFlag, countersPrometheusFlag},
	{countersSysfsFlag, countersFabricFlag},
	{countersPrometheusFlag, countersTopFlag},
}

func (c *counterRun) readArguments() (err error) {
	for _, flags := range counterConflicts {
		if i := slices.IndexFunc(flags[1:], c.uses); c.uses(flags[0]) && i >= 0 {
			return shell.Usagef("--%s and --%s cannot be given together", flags[0].Flag().Name, flags[1+i].Flag().Name)
		}
	}
	for _, flag := range c.Command.Flags {
		if flag.Kind == shell.File && flag.Given(c.Call) && flag.Text(c.Call) == "" {
			return shell.Usagef("--%s needs a path", flag.Name)
		}
	}
	switch {
	case c.wholeFabric && len(c.Args) > 0:
		return shell.Usagef("--fabric reads every port, so it takes no TARGET%s", c.bareHint())
	case c.uses(countersSysfsFlag) && len(c.Args) > 0 && !strings.EqualFold(c.Arg(0), "self"):
		return shell.Usagef("--sysfs reads this host's ports, so TARGET can only be self; " +
			"-C chooses an adapter, and --sysfs=DIR another directory")
	case len(c.Args) == 0 && !c.wholeFabric && !c.uses(countersSysfsFlag):
		return shell.Usagef("counters needs TARGET, or --fabric, or --sysfs\nusage: %s", c.Command.Usage())
	case countersCountFlag.Given(c.Call) && (!c.watching || countersCountFlag.Get(c.Call) == 0):
		return shell.Usagef("--count is how many intervals --watch shows, from 1")
	case c.watching && !countersCountFlag.Given(c.Call) && !c.IsPrinted():
		return shell.Usagef("in a script, watch= needs count=, since the results come back as one list")
	case countersPrometheusFlag.Get(c.Call) == "-" && !c.ForPeople():
		return shell.Usagef("--prometheus is a format of its own; " +
			"beside JSON, CSV or a script, give it a file: --prometheus=FILE")
	}
	if len(c.Args) > 1 {
		if c.choice, err = counters.ParseChoice(c.Args[1]); err != nil {
			return shell.Usagef("%w%s", err, c.bareHint())
		}
	}
	if slices.Contains(c.choice.Numbers, counters.AllPorts) &&
		(c.uses(countersStateFlag) || c.uses(countersSysfsFlag)) {
		return shell.Usagef("port 255 is the agent's own sum, which has no totals and is not in sysfs: use `all --sum`")
	}
	if c.want, err = c.counterSet(countersOnlyFlag); err == nil && c.uses(countersResetFlag) {
		c.reset, err = c.counterSet(countersResetFlag)
		c.reset &= c.want
		if c.reset == 0 && err == nil {
			return shell.Usagef("--only leaves out every counter that --reset names")
		}
	}
	return err
}

// bareHint is for a flag's value that was taken for an argument.
func (c *counterRun) bareHint() string {
	for _, flag := range c.Command.Flags {
		if flag.Bare != "" && flag.Text(c.Call) == flag.Bare {
			return fmt.Sprintf("; to give --%s a value, write --%[1]s=%s", flag.Name, flag.Value)
		}
	}
	return ""
}

// counterSet reads a flag's names. With no flag, it is every counter.
func (c *counterRun) counterSet(flag shell.TextFlag) (set counters.CounterSet, _ error) {
	if !flag.Given(c.Call) {
		return counters.AllCounters, nil
	}
	for _, name := range flag.List(c.Call) {
		named, err := counters.SetNamed(name)
		if err != nil {
			return 0, shell.Usagef("--%s: %w", flag.Name, err)
		}
		set |= named
	}
	if set == 0 {
		return 0, shell.Usagef("--%s names no counter", flag.Name)
	}
	return set, nil
}

func (c *counterRun) once(ctx context.Context) error {
	samples, err := c.read(ctx)
	if samples == nil {
		return err
	}
	if countersSaveFlag.Given(c.Call) {
		notice, err := c.save(ctx, samples)
		if err != nil {
			return fmt.Errorf("--save: %w", err)
		}
		defer c.Notice("%s", notice)
	}
	var vanished []string
	if c.baseline != nil {
		samples, vanished = c.compare(samples)
	}
	// The whole fabric's table would only bury the notice.
	if !c.wholeFabric || !countersSaveFlag.Given(c.Call) || c.comparing || !c.ForPeople() {
		if err := c.show(samples); err != nil {
			return err
		}
		c.footnote(samples)
	}
	return errors.Join(err, c.failures(samples, vanished...))
}

// show gives one round's samples in the form that was asked for.
func (c *counterRun) show(samples []counters.Sample) error {
	if countersSumFlag.Get(c.Call) {
		samples = counters.SumByNode(samples)
	} else if len(c.Args) == 1 && !c.prometheus && c.sysfs == nil {
		samples = counters.SumPlanes(samples)
	}
	if c.prometheus {
		write := func(w io.Writer) error { return counters.WritePrometheus(w, samples, c.Namer()) }
		if c.metrics != nil {
			return c.metrics.Write(write)
		}
		if err := c.Flush(); err != nil {
			return err
		}
		return write(c.Stdout)
	}
	style := &counterStyle{
		namer: c.Namer(), want: c.want, reset: c.reset, verbose: countersVerboseFlag.Get(c.Call),
		since: c.baseline != nil, watch: c.watching, totals: c.keepsTotals, alone: len(samples) == 1,
	}
	rows := make([]*counters.Sample, 0, len(samples))
	for i := range samples {
		s := &samples[i]
		if s.Err == nil && (s.Change != nil || !c.watching) && !c.isSpare(s) {
			rows = append(rows, s)
		}
	}
	unranked := 0
	if top := countersTopFlag.Get(c.Call); top > 0 {
		rows, unranked = counters.Top(rows, c.want, top)
	}
	for _, row := range rows {
		if err := c.Emit(counterItem{row, style}); err != nil {
			return err
		}
	}
	if unranked > 0 && (unranked != c.unranked || c.ForPeople()) {
		line := "Not ranked: " + render.Count(unranked, "more port") +
			" with a counter that has saturated or been reset. Leave out --top to see all."
		c.summarise([]string{line}, render.Key("unranked_ports", render.Int(unranked)))
	}
	c.unranked = unranked
	return nil
}

// isSpare is for the fabric's unused switch ports, which would bury the others.
func (c *counterRun) isSpare(s *counters.Sample) bool { return c.wholeFabric && s.IsSpare() }

// failures names the ports and counters that are not in a result, with one line
// for each reason, after the lines that it is given.
func (c *counterRun) failures(samples []counters.Sample, lines ...string) error {
	for rest := samples; len(rest) > 0; {
		port := rest[0].Port
		reason := failureOf(&rest[0])
		var numbers []uint8
		for len(rest) > 0 && rest[0].Port.EndPort() == port.EndPort() && failureOf(&rest[0]) == reason {
			numbers = append(numbers, rest[0].Port.Number)
			rest = rest[1:]
		}
		if reason != "" {
			where := c.Namer().End(port) + " " + labelledPorts(port.Node, numbers)
			lines = append(lines, render.Printable(where+": "+reason))
		}
	}
	if len(lines) == 0 {
		return c.missing
	}
	lines = text.Truncate(lines, shell.MaxProblemLines)
	return errors.Join(fmt.Errorf("the result is incomplete:\n  %s", strings.Join(lines, "\n  ")), c.missing)
}

func failureOf(s *counters.Sample) string {
	if err := cmp.Or(s.Err, s.Gap); err != nil {
		return err.Error()
	}
	return ""
}
