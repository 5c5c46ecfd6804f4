package commands

import (
	"context"
	"errors"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// maxFindingsOfKind is how many findings of one kind people are shown, so that a
// thousand old counters do not bury the rest.
const maxFindingsOfKind = 10

var (
	doctorSkipFlag = shell.TextFlag{
		Name: "skip", Value: "KINDS",
		Help: "kinds of finding to leave out, between commas",
	}
	doctorAllFlag = shell.SwitchFlag{
		Name: "all", Short: "a",
		Help: "print more than ten findings of a kind; JSON always has all",
	}
)

func doctorCommand() *shell.Command {
	return &shell.Command{
		Name: "doctor", Group: shell.Problems, Summary: "check the whole fabric, and list what is wrong, worst first",
		Lists: true, Keys: findingKeys,
		Help: `One sweep, which changes nothing, looks for: no master subnet manager or two,
duplicate GUIDs and LIDs, nodes that do not answer or lose packets, links stuck
in Init, broken routes, mismatched MTUs and virtual lanes, links below what both
ends support, error counters and saturated counters. Each finding has its
evidence and a command that shows it. The exit status is 3 if there is any.

PortXmitWait measures congestion, so it counts only if you give it a threshold.

With TARGETS, it checks links and counters only at both ends of those nodes'
cables. Managers, addresses and routes can harm any node, so all are checked.`,
		Examples: []string{"doctor", "doctor -T 10 --skip saturated"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags: shell.Flags(thresholdFlag, thresholdFileFlag, ignoreCountersFlag, doctorSkipFlag, doctorAllFlag,
			checkSinceFlag, checkSaveFlag),
		Run: runDoctor,
	}
}

// kinds returns a flag's list, each word of which must be one of some kinds.
func kinds(c *shell.Call, flag shell.TextFlag, known []string) ([]string, error) {
	for _, kind := range flag.List(c) {
		if err := shell.CheckValue("--"+flag.Name, shell.Word, known, kind); err != nil {
			return nil, err
		}
	}
	return flag.List(c), nil
}

func runDoctor(ctx context.Context, c *shell.Call) error {
	skipped, err := kinds(c, doctorSkipFlag, fabric.FindingKinds())
	if err != nil {
		return err
	}
	thresholds := &counters.Thresholds{}
	thresholds.Ignore(counters.PortXmitWait)
	if thresholds, err = chooseThresholds(c, thresholds); err != nil {
		return err
	}
	open, err := c.Open()
	if err != nil {
		return err
	}
	check := &counters.Check{PMA: open.PMA, Thresholds: thresholds, Saturated: true}
	if err := chooseBaseline(ctx, c, check); err != nil {
		return err
	}
	plan := fabric.Checkup(check.Read)
	only := narrowPlan(ctx, c, &plan, &check.Scope)
	found, err := c.Survey(ctx, open, plan)
	if err != nil {
		return err
	}
	findings := check.Scope.Findings(found.Findings(c.Namer(), check.Findings(c.Namer())))
	if findings, err = newFindings(ctx, c, check, findings); err != nil {
		return err
	}
	findings = slices.DeleteFunc(findings, func(f fabric.Finding) bool {
		return slices.Contains(skipped, f.Kind)
	})
	if unknown := found.Unchecked(c.Namer()); unknown != "" {
		c.Notice("%s", render.Printable(unknown))
	}
	seen := map[string]int{}
	hidden := 0
	for i, finding := range findings {
		seen[finding.Kind]++
		if seen[finding.Kind] > maxFindingsOfKind && c.ForPeople() && !doctorAllFlag.Get(c) && !c.WantsEveryRow() {
			hidden++
		} else if err := c.Emit(findingItem{finding, i + 1, c.Namer()}); err != nil {
			return err
		}
	}
	summary := func(p *render.Printer) { doctorSummary(p, only.extent(found)+sinceWords(c), findings, hidden) }
	err = c.Note(summary, censusFacts("", found.Fabric)...)
	err = errors.Join(err, only.finish(c, "and the whole fabric's managers, addresses, routes and silent nodes"))
	err = errors.Join(err, finishBaseline(ctx, c, check))
	if err != nil || len(findings) == 0 {
		return err
	}
	return shell.ErrFault
}

func doctorSummary(p *render.Printer, extent string, findings []fabric.Finding, hidden int) {
	p.Gap()
	if len(findings) == 0 {
		p.Line(render.Plain("No findings").As(render.Good), render.Plainf(" in %s.", extent))
		return
	}
	var counts [fabric.Minor + 1]uint64
	for _, f := range findings {
		counts[f.Severity]++
	}
	var parts []string
	for severity, count := range counts {
		if count > 0 {
			parts = append(parts, render.Grouped(count)+" "+fabric.Severity(severity).String())
		}
	}
	p.Linef("%s (%s) in %s.", render.Count(len(findings), "finding"), strings.Join(parts, ", "),
		extent)
	if hidden > 0 {
		p.Linef("Only the first %d of each kind are shown: --all shows the other %s.", maxFindingsOfKind,
			render.Grouped(uint64(hidden)))
	}
}

type findingItem struct {
	fabric.Finding
	rank  int
	namer fabric.Namer
}

func (i findingItem) Data() render.Object {
	return append(render.Object{
		render.Key("rank", render.Int(i.rank)), render.Key("severity", render.String(i.Severity.String())),
		render.Key("kind", render.String(i.Kind)),
		render.Key("summary", render.String(i.Summary)), render.Key("evidence", render.String(i.Evidence)),
		render.Key("command", render.String(i.Command)),
	}, portObject("", i.Port, i.namer)...)
}

func (i findingItem) Text(p *render.Printer) {
	style := map[fabric.Severity]render.Style{fabric.Critical: render.Bad,
		fabric.Warning: render.Warning}[i.Severity]
	p.Gap()
	p.Line(render.Plainf("%s %s", i.Severity, i.Kind).As(style), render.Plain(": "),
		render.Plain(i.Summary).As(render.Strong))
	p.Line(render.Plain("  " + i.Evidence))
	p.Line(render.Plain("  see: ").As(render.Faint), render.Plain(i.Command))
}
