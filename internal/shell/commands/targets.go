package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"madsh/internal/fabric/keys"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/ordered"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/umad"
)

// findTargets resolves an argument that is TARGETS. It leaves one address for the command to read,
// and returns a context in which a name for one node is not looked up a second time.
func findTargets(ctx context.Context, c *shell.Call, word string) (context.Context, query.Targets, error) {
	if query.IsAddress(word) {
		return ctx, query.Targets{List: []query.Target{{Word: word}}}, nil
	}
	_, targets, err := c.Targets(ctx, word)
	if err == nil && !targets.IsList {
		ctx = query.Resolved(ctx, word, targets.List[0].Dest)
	}
	return ctx, targets, err
}

// wordOf returns a word for one target of a list, and the context in which it means just that.
func wordOf(ctx context.Context, t query.Target) (context.Context, string) {
	return query.Resolved(ctx, t.Dest.Word(), t.Dest), t.Dest.Word()
}

// nameTargets names those that were given by their LIDs, if the SA knows them.
func nameTargets(ctx context.Context, c *shell.Call, targets []query.Target) {
	if !c.Options.NoNames {
		c.Opened().LearnTargets(ctx, targets)
	}
}

// eachAtOnce runs jobs through the client's window, and shows how many are done.
func eachAtOnce(ctx context.Context, c *shell.Call, count int, do func(job int)) {
	progress, stop := c.ShowProgress()
	defer stop()
	var done atomic.Int64
	progress("asking the targets", 0, count)
	parallel.Each(ctx, count, parallel.Workers(c.Opened().Client), func(job int) {
		do(job)
		progress("asking the targets", int(done.Add(1)), count)
	})
}

// failures collects what went wrong at some of many targets, with a line for each reason.
type failures struct {
	// Both are by reason.
	labels ordered.Groups[string, string]
	errs   ordered.Groups[string, error]
	count  int
}

func (f *failures) add(label string, err error) {
	if err == nil {
		return
	}
	reason := err.Error()
	if failure, ok := errors.AsType[*umad.RequestError](err); ok && failure.Status != 0 {
		reason = "refused: " + failure.Status.Words(failure.Class())
	} else if refusal, ok := errors.AsType[*keys.Refusal](err); ok {
		reason = "key-refused: each " + refusal.Verdict() + "; --key-dir or --m-key gives the key"
	} else if errors.Is(err, umad.ErrTimeout) {
		reason = "no answer"
	}
	f.labels.Add(reason, label)
	f.errs.Add(reason, err)
	f.count++
}

// err returns the failures under a heading, or nil.
func (f *failures) err(heading string) error {
	var lines []string
	for _, reason := range f.labels.Keys {
		labels := f.labels.Values[reason]
		if len(labels) == 1 { // an error that no other target shares is told in full
			reason = f.errs.Values[reason][0].Error()
		}
		who := strings.Join(text.Truncate(labels, shell.MaxProblemLines), ", ")
		lines = append(lines, who+": "+strings.ReplaceAll(reason, "\n", "\n    "))
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n  %s", heading, strings.Join(text.Truncate(lines, shell.MaxProblemLines), "\n  "))
}

// incomplete is the error of a command that went on with the rest of some total.
func (f *failures) incomplete(total int) error {
	return f.err(fmt.Sprintf("%d of %d failed", f.count, total))
}

// unprepared is the error of a write that some of its targets were not ready for.
func (f *failures) unprepared(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := f.err("nothing was written, because a write needs all its targets")
	if err != nil && shell.StatusOf(f.errs.Values[f.errs.Keys[0]][0]) == shell.StatusRefused {
		return shell.Usagef("%w", err)
	}
	return err
}

// heldResults is the sink of a command that runs beside others, and is shown in its turn.
type heldResults struct {
	format  render.Format
	items   []render.Item
	notices []string
}

func (h *heldResults) Emit(item render.Item) error {
	h.items = append(h.items, item)
	return nil
}

func (h *heldResults) Notice(text string)    { h.notices = append(h.notices, text) }
func (h *heldResults) Format() render.Format { return h.format }
func (*heldResults) Flush() error            { return nil }
func (*heldResults) Progress(string)         {}

// taggedItem is a result that says which target it is of.
type taggedItem struct {
	render.Item
	tags render.Object
}

func (i taggedItem) Data() render.Object { return slices.Concat(i.tags, i.Item.Data()) }

const (
	// maxRuns bounds the switches or the pairs of ends of one command.
	maxRuns = 4096
	// runsAtOnce is few, because a run may hold a whole forwarding table, or need a sweep.
	runsAtOnce = 8
)

// forEachTarget makes a command for one target, or one pair, take TARGETS in its first arguments.
// The keys name those arguments in JSON. With a list, brief may give each result a shorter form.
func forEachTarget(
	run func(context.Context, *shell.Call) error, brief func(render.Item) render.Item, keys ...string,
) func(context.Context, *shell.Call) error {
	return func(ctx context.Context, c *shell.Call) error {
		runs := [][]query.Target{nil}
		isList := false
		var missing error
		for i := range keys {
			resolved, targets, err := findTargets(ctx, c, c.Args[i])
			if err != nil {
				return err
			}
			if len(runs)*len(targets.List) > maxRuns {
				return shell.Usagef("%s takes at most %d targets, or pairs of them", c.Command.Name, maxRuns)
			}
			if targets.IsList {
				nameTargets(ctx, c, targets.List)
			} else {
				targets.List = []query.Target{{Word: c.Args[i], Name: targets.List[0].Name}}
			}
			ctx = resolved
			runs = combine(runs, targets.List)
			isList = isList || targets.IsList
			missing = errors.Join(missing, targets.Missing)
		}
		if !isList {
			return run(ctx, c)
		}
		c.AsList()
		var failed failures
		for batch := range slices.Chunk(runs, runsAtOnce) {
			if err := runBatch(ctx, c, batch, keys, run, brief, &failed); err != nil {
				return err
			}
		}
		return errors.Join(failed.incomplete(len(runs)), missing)
	}
}

func combine(runs [][]query.Target, next []query.Target) (longer [][]query.Target) {
	for _, run := range runs {
		for _, t := range next {
			longer = append(longer, append(slices.Clip(run), t))
		}
	}
	return longer
}

// isAsTyped reports whether an argument of [forEachTarget] was no list, and so keeps its own word.
func isAsTyped(c *shell.Call, i int, t query.Target) bool {
	return t.Word == c.Args[i] && t.LID == 0 && t.Node == 0
}

func runBatch(
	ctx context.Context, c *shell.Call, batch [][]query.Target, keys []string,
	run func(context.Context, *shell.Call) error, brief func(render.Item) render.Item, failed *failures,
) error {
	held := make([]heldResults, len(batch))
	errs := make([]error, len(batch))
	parallel.Each(ctx, len(batch), len(batch), func(job int) {
		held[job].format = c.Format()
		one := &shell.Call{Session: c.Session, Invocation: c.Invocation, Sink: &held[job]}
		one.Args = slices.Clone(c.Args)
		own := ctx
		for i, t := range batch[job] {
			if !isAsTyped(c, i, t) {
				own, one.Args[i] = wordOf(own, t)
			}
		}
		errs[job] = run(own, one)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for job, targets := range batch {
		var labels []string
		var tags render.Object
		for i, t := range targets {
			label := t.Label()
			if isAsTyped(c, i, t) && t.Name == "" {
				label = t.Word
			}
			labels = append(labels, label)
			tags = append(tags, render.Key(keys[i], render.String(label)))
		}
		if err := held[job].replay(c, tags, brief); err != nil {
			return err
		}
		failed.add(strings.Join(labels, " to "), errs[job])
	}
	return nil
}

func (h *heldResults) replay(c *shell.Call, tags render.Object, brief func(render.Item) render.Item) error {
	for _, item := range h.items {
		if brief != nil {
			item = brief(item)
		}
		if !render.IsNote(item) {
			item = taggedItem{item, tags}
		}
		if err := c.Emit(item); err != nil {
			return err
		}
	}
	c.Notices(h.notices)
	return nil
}
