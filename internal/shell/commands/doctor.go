package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"madsh/internal/check"
	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/model/credit"
	"madsh/internal/ordered"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// maxFindingsOfKind is how many findings of one kind people are shown, so that a
// thousand old counters do not bury the rest.
const maxFindingsOfKind = 10

var (
	doctorSkipFlag = shell.TextFlag{
		Name: "skip", Value: "KINDS", Items: check.KindNames(),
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
		Help: `One sweep, which changes nothing, checks subnet managers, addresses, nodes that
do not answer, links, routes, credit loops, multicast, partitions, QoS, the
fabric's shape, error counters, bit error rates, temperatures and firmware. Each
finding has its evidence and a command that shows it. The last lines say what was
checked, and what could not be and why. The exit status is 3 for any finding.

PortXmitWait measures congestion, so it counts only if you give it a threshold.

With TARGETS, it checks links and counters only at both ends of those nodes'
cables. Managers, addresses and routes can harm any node, so all are checked.`,
		Examples: []string{"doctor", "doctor -T 10 --skip saturated"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags: shell.Flags(thresholdFlag, thresholdFileFlag, ignoreCountersFlag, doctorSkipFlag, doctorAllFlag,
			checkSinceFlag, checkSaveFlag, allQoSFlag),
		Run: runDoctor,
	}
}

// kinds returns a flag's list, each word of which must be one of its items.
func kinds(c *shell.Call, flag shell.TextFlag) ([]string, error) {
	for _, kind := range flag.List(c) {
		if err := shell.CheckValue("--"+flag.Name, shell.Word, flag.Items, kind); err != nil {
			return nil, err
		}
	}
	return flag.List(c), nil
}

func runDoctor(ctx context.Context, c *shell.Call) error {
	skipped, err := kinds(c, doctorSkipFlag)
	if err != nil {
		return err
	}
	thresholds := &counters.Thresholds{}
	thresholds.Ignore(counters.PortXmitWait)
	if err := chooseThresholds(c, thresholds); err != nil {
		return err
	}
	counted := &counters.Check{Thresholds: thresholds, Saturated: true}
	if err := openCheck(ctx, c, counted); err != nil {
		return err
	}
	found, only, err := sweepTargets(ctx, c, fabric.Checkup(counted.Read), counted)
	if finding, ok := check.LockedOut(err); ok && !slices.Contains(skipped, finding.Kind) {
		return cmp.Or[error](c.Emit(findingItem{finding, 1, c.Namer()}), shell.ErrFault)
	}
	if err != nil {
		return err
	}
	progress, stop := c.ShowProgress()
	pass := check.Pass{
		Result: found, Namer: c.Namer(), Client: c.Opened().Client, Counters: counted.Findings,
		Skip: skipped, AllQoS: allQoSFlag.Get(c), Scope: counted.Scope, Context: ctx, Progress: progress,
	}
	verdict, err := pass.Run()
	stop()
	if err != nil {
		return err
	}
	noticeWrongGuesses(c, found.Nodes)
	findings := counted.Scope.Findings(verdict.Findings)
	if findings, err = newFindings(ctx, c, counted, findings); err != nil {
		return err
	}
	findings = slices.DeleteFunc(findings, func(f fabric.Finding) bool {
		return slices.Contains(skipped, f.Kind)
	})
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
	summary := func(p *render.Printer) {
		doctorSummary(p, only.extent(found)+sinceWords(c), findings, hidden)
		printNormalRates(p, found)
		printScope(p, verdict)
	}
	err = c.Note(summary, append(censusFacts("", found.Fabric), scopeFacts(verdict)...)...)
	err = errors.Join(err, only.finish(c, "and the whole fabric's managers, addresses, routes and silent nodes"))
	err = errors.Join(err, finishBaseline(ctx, c, counted))
	if err != nil || len(findings) == 0 {
		return err
	}
	return shell.ErrFault
}

// printScope says what a verdict rests on, with one line for each reason that something was left out.
func printScope(p *render.Printer, v check.Verdict) {
	p.Line(render.Plain("Checked: " + strings.Join(v.Checked, ", ") + ".").As(render.Faint))
	var left ordered.Groups[string, string]
	for _, gap := range v.NotChecked {
		left.Add(gap.Why, gap.What)
	}
	for _, why := range left.Keys {
		p.Linef("Not checked: %s (%s).", strings.Join(left.Values[why], "; "), why)
	}
}

func scopeFacts(v check.Verdict) []render.Member {
	return []render.Member{render.Key("checked", render.Strings(v.Checked)), notCheckedKey(v.NotChecked)}
}

func notCheckedKey(gaps []check.Gap) render.Member {
	return render.Key("not_checked", render.ListOf(gaps, func(gap check.Gap) render.Object {
		return render.Object{render.Key("what", render.String(gap.What)), render.Key("why", render.String(gap.Why))}
	}))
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
			render.Grouped(hidden))
	}
}

type findingItem struct {
	fabric.Finding
	rank  int
	namer fabric.Namer
}

func (i findingItem) Data() render.Object {
	object := append(render.Object{
		render.Key("rank", render.Int(i.rank)), render.Key("severity", render.String(i.Severity.String())),
		render.Key("kind", render.String(i.Kind)),
		render.Key("summary", render.String(i.Summary)), render.Key("evidence", render.String(i.Evidence)),
		render.Key("command", render.String(i.Command)),
	}, portObject("", i.Port, i.namer)...)
	if i.Turns != nil {
		object = append(object, render.Key("turns", turnList(i.Turns, i.namer)))
	}
	return object
}

func (i findingItem) Text(p *render.Printer) {
	style := map[fabric.Severity]render.Style{fabric.Critical: render.Bad,
		fabric.Warning: render.Warning}[i.Severity]
	p.Gap()
	p.Line(render.Plainf("%s %s", i.Severity, i.Kind).As(style), render.Plain(": "),
		render.Plain(i.Summary).As(render.Strong))
	p.Line(render.Plain("  " + i.Evidence))
	for _, step := range i.Steps {
		p.Line(render.Plain("    " + step))
	}
	p.Line(render.Plain("  see: ").As(render.Faint), render.Plain(i.Command))
}

// turnList is a credit loop as data. A turn has no sl or vl where that was not learnt.
func turnList(turns []credit.Turn, namer fabric.Namer) render.List {
	list := render.List{}
	for _, t := range turns {
		object := slices.Concat(portObject("", t.Out, namer),
			render.Object{render.Key("in_port", render.Int(int(t.In.Number)))},
			portObject("from_", t.From, namer), portObject("to_", t.To, namer),
			render.Object{render.Key("dlid", render.Int(int(t.LID)))})
		if t.SL != credit.Unknown {
			object = append(object, render.Key("sl", render.Int(int(t.SL))))
		}
		if t.VL != credit.Unknown {
			object = append(object, render.Key("vl", render.Int(int(t.VL))))
		}
		list = append(list, object)
	}
	return list
}
