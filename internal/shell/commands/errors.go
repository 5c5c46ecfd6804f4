package commands

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/file"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// diagsThresholds is the file that ibqueryerrors reads by default.
const diagsThresholds = "/etc/infiniband-diags/error_thresholds"

var (
	thresholdFlag = shell.TextFlag{
		Name: "threshold", Short: "T", Value: "[NAME=]N",
		Help: "report a counter, or every counter, only above N; may be repeated",
	}
	thresholdFileFlag = shell.TextFlag{
		Name: "threshold-file", Kind: shell.File, Value: "FILE",
		Help: "NAME=N lines, as ibqueryerrors reads; on real adapters the default is " + diagsThresholds,
	}
	ignoreCountersFlag = shell.TextFlag{
		Name: "ignore", Short: "s", Value: "NAMES",
		Help: "counters to leave out, between commas",
	}
)

func errorsCommand() *shell.Command {
	return &shell.Command{
		Name: "errors", Group: shell.Sweeps, Summary: "list the ports whose error counters are above their thresholds",
		Lists: true, Keys: errorKeys,
		Help: `It reads every port's counters, in 64 bits where the port has them, and changes
none. The exit status is 3 if a counter is above its threshold, which is 0 unless
you give another, and 1 if some port could not be read. The counters are:

  SymbolErrorCounter  LinkErrorRecoveryCounter  LinkDownedCounter  PortRcvErrors
  PortRcvRemotePhysicalErrors  PortRcvSwitchRelayErrors  PortXmitDiscards
  PortXmitConstraintErrors  PortRcvConstraintErrors  LocalLinkIntegrityErrors
  ExcessiveBufferOverrunErrors  QP1Dropped  VL15Dropped  PortXmitWait

PortXmitWait rises on any busy link, so you may want --ignore PortXmitWait.
With TARGETS, it reads only those nodes' ports and the far ends of their cables.`,
		Examples: []string{"errors", "errors --ignore PortXmitWait -T 10 -T SymbolErrorCounter=100"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags:    shell.Flags(thresholdFlag, thresholdFileFlag, ignoreCountersFlag, checkSinceFlag, checkSaveFlag),
		Run:      runErrors,
	}
}

// chooseThresholds applies the file and then the flags to a command's defaults.
func chooseThresholds(c *shell.Call, t *counters.Thresholds) error {
	if err := readThresholds(c, t); err != nil {
		return err
	}
	// N alone goes first wherever it stands, so that it does not undo NAME=N.
	for _, named := range []bool{false, true} {
		for _, flag := range thresholdFlag.Values(c) {
			for i, text := range strings.Split(flag, ",") {
				if strings.Contains(text, "=") != named {
					continue
				}
				if !named && i > 0 {
					return shell.Usagef("--threshold: in %q, a number with no NAME= must come first, "+
						"and a number has no commas", flag)
				}
				if err := t.Set(text); err != nil {
					return shell.Usagef("--threshold: %w", err)
				}
			}
		}
	}
	for _, name := range ignoreCountersFlag.List(c) {
		counter, err := counters.ErrorCounterNamed(name)
		if err != nil {
			return shell.Usagef("--ignore: %w", err)
		}
		t.Ignore(counter)
	}
	return nil
}

func readThresholds(c *shell.Call, t *counters.Thresholds) error {
	path := thresholdFileFlag.Get(c)
	given := thresholdFileFlag.Given(c)
	if !given && c.Options.Fabric != "" {
		return nil
	} else if !given {
		path = diagsThresholds
	}
	if err := c.Files.Protect(path); err != nil {
		return err
	}
	text, err := file.ReadText(path, counters.MaxThresholdFile)
	if !given && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("--threshold-file: %w", err)
	}
	set, notices, err := t.Read(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, notice := range notices {
		c.Notice("%s: %s", path, notice)
	}
	if !given && set > 0 {
		c.Notice("using %s from %s", render.Count(set, "threshold"), path)
	}
	return nil
}

func runErrors(ctx context.Context, c *shell.Call) error {
	thresholds := &counters.Thresholds{}
	if err := chooseThresholds(c, thresholds); err != nil {
		return err
	}
	if thresholds.Watched() == 0 {
		return shell.Usagef("every counter is ignored, so there is nothing to check")
	}
	check := &counters.Check{Thresholds: thresholds}
	if err := openCheck(ctx, c, check); err != nil {
		return err
	}
	found, only, err := sweepTargets(ctx, c, fabric.Plan{Counters: check.Read}, check)
	if err != nil {
		return err
	}
	faulty, checked := check.Result(c.Namer())
	for i := range faulty {
		r := &faulty[i]
		if err := c.Emit(errorItem{r, thresholds.Exceeded(&r.Counters), c.Namer()}); err != nil {
			return err
		}
	}
	err = c.Note(func(p *render.Printer) {
		verdict := render.Plain("No errors")
		if len(faulty) > 0 {
			what := "Errors"
			if slices.ContainsFunc(faulty, func(r counters.Reading) bool { return r.Fell != 0 }) {
				what = "Errors or resets"
			}
			verdict = render.Plain(what + " on " + render.Count(len(faulty), "port")).As(render.Bad)
		}
		if *thresholds != (counters.Thresholds{}) {
			verdict.Text += " above the thresholds"
		}
		verdict.Text += sinceWords(c)
		p.Gap()
		if checked == 0 {
			p.Linef("No port's counters could be read.")
		} else {
			p.Line(verdict, render.Plainf(", of %s checked.", render.Count(checked, "port")))
		}
	}, render.Key("ports_checked", render.Int(checked)))
	err = errors.Join(err, finishBaseline(ctx, c, check))
	err = errors.Join(err, only.finish(c, "at both ends"), only.incomplete(c, found.Problems))
	if err != nil || len(faulty) == 0 {
		return err
	}
	return shell.ErrFault
}

type errorItem struct {
	*counters.Reading
	exceeded counters.CounterSet
	namer    fabric.Namer
}

func (i errorItem) Data() render.Object {
	var fields render.Object
	for c := range counters.ErrorCounters.All() {
		fields = append(fields, render.Key(c.String(), render.NullUnless(i.Has.Has(c), render.Uint(i.Values[c]))))
	}
	return slices.Concat(portObject("", i.Port, i.namer), render.Object{
		render.Key("exceeded", render.Strings(i.exceeded.Names())), render.Key("fields", fields),
		render.Key("saturated", render.Strings(i.Saturated.Names())),
	}, portObject("peer_", i.Port.Peer, i.namer),
		render.Object{render.Key("fell", render.Strings(i.Fell.Names()))})
}

func (i errorItem) Text(p *render.Printer) {
	p.Header("NODE", "LID", "PORT", "COUNTER", "COUNT", "", "CABLED TO")
	where := portCells(i.Port, i.namer)
	peer := render.Span{}
	if i.Port.Peer != nil {
		peer = render.Plain(i.namer.Port(i.Port.Peer))
	}
	for c := range (i.exceeded | i.Fell).All() {
		var mark render.Span
		if i.Saturated.Has(c) {
			mark = render.Plain("saturated").As(render.Warning)
		} else if i.Fell.Has(c) {
			mark = render.Plain("was reset").As(render.Warning)
		}
		p.Row(append(where, render.Plain(c.String()), render.Plain(render.Grouped(i.Values[c])).Right(), mark,
			peer)...)
		peer = render.Span{}
	}
}
