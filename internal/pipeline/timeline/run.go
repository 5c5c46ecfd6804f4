package timeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/recent"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/text"
)

// run is a timeline as a pipeline's consumer.
type run struct {
	*Timeline
	tracker  model.Tracker
	match    func(*capture.Frame) bool
	selected *recent.Frames
	// hasAnswers is true once a node or the SA has answered, and hasCounters once a node has given counters.
	hasAnswers, hasCounters bool
}

// Run shows the timeline of a pipeline's frames, and ends it with what that rests on. The pipeline's Match selects
// among the changes, and the tracker sees every frame. isFatal picks out the errors that end all output.
func Run(ctx context.Context, p *pipeline.Pipeline, o Options, isFatal func(error) bool) error {
	r := &run{match: p.Match}
	o.Names = p.Names
	if r.match != nil {
		r.selected = new(recent.Frames)
		o.Selected = r.selected.Has
	}
	r.Timeline = New(o)
	r.tracker = model.Tracker{Tables: true, Changed: r.Add}
	p.Tracker = &r.tracker
	p.Unanswered = true
	p.Match = nil
	err := p.Run(ctx, r)
	// A file that fails midway, and a pipe that is interrupted, still get their lines.
	if isFatal(err) || err != nil && (p.Seen == 0 || ctx.Err() != nil && !p.IsPiped()) {
		return err
	}
	if failed := r.Finish(); failed != nil {
		return failed
	}
	if r.tracker.Full {
		err = errors.Join(err, errors.New("the capture has more nodes or tables than madsh keeps, "+
			"so the timeline may lack changes"))
	}
	r.noteUnknownNodes(p.Notice)
	return cmp.Or(r.conclude(p.Seen), err)
}

func (r *run) Take(f *frame.Frame) error {
	if r.match != nil {
		r.selected.Set(f.Number, r.match(f.Frame))
	}
	if r.start.IsZero() {
		r.start = f.Time
	}
	class := f.MAD.Class()
	if !class.IsSMP() && class != decode.ClassPMA && class != decode.ClassSA {
		return nil // the tracker's clock has not moved, so it may still hold changes
	}
	if f.MAD.IsResponse() && f.MAD.Status() == 0 {
		r.hasAnswers = true
		r.hasCounters = r.hasCounters || class == decode.ClassPMA
	}
	return r.Advance(f.Time)
}

func (r *run) Flush() error { return r.Sink.Flush() }

func (r *run) noteUnknownNodes(notice func(string)) {
	for _, choice := range r.nodes {
		if notice != nil && r.shown == 0 && choice.lid == 0 && !r.Names.Knows(choice.node) {
			notice(fmt.Sprintf("no node is known as %q, so nothing matched that; give its LID, "+
				"or take names from a saved fabric with --names FILE", choice.text))
		} else if notice != nil && names.IsList(choice.text) {
			if unknown := choice.node.Unmatched(r.Names.All()); len(unknown) > 0 {
				notice(fmt.Sprintf("no node is known by %d of the names, so nothing matched them: %.400s",
					len(unknown), strings.Join(unknown, ", ")))
			}
		}
	}
}

// conclude says, if no change was shown, what the capture could and could not tell.
func (r *run) conclude(frames int) error {
	if r.shown > 0 {
		return nil
	}
	state := r.tracker.State()
	lines := r.verdict(frames, state)
	note := render.Note(func(p *render.Printer) {
		p.Gap()
		for _, line := range lines {
			p.Linef("%s", line)
		}
	})
	return r.Sink.Emit(note.With(render.Key("mads", render.Int(frames)),
		render.Key("nodes", render.Int(len(state.Nodes))), render.Key("sweeps", render.Int(r.tracker.Sweeps))))
}

func (r *run) verdict(frames int, state *model.State) []string {
	if r.hidden > 0 {
		return []string{"The capture shows changes, but none of them was selected."}
	}
	lines := []string{fmt.Sprintf("No change seen in %s.", render.Count(frames, "MAD"))}
	if !r.hasAnswers {
		return append(lines, "They hold no answer from a node or the SA, so they cannot show one. "+
			"Capture on the subnet manager's host.")
	}
	nodes := map[*topology.Node]bool{}
	hasRoutes := false
	for _, n := range state.Nodes {
		nodes[n] = true
		hasRoutes = hasRoutes || slices.ContainsFunc(state.Node(n).Keys(), func(key model.Key) bool {
			return key.Class == decode.ClassSMP && key.Attr == model.ForwardingID
		})
	}
	links := len(slices.Collect(state.Cables()))
	lines = append(lines,
		fmt.Sprintf("They hold %s, and identify %s.", cmp.Or(counted(r.tracker.Sweeps, "sweep"), "no sweep"),
			cmp.Or(census(nodes, links), "no node")))
	var missing []string
	if links == 0 {
		missing = append(missing, "cables")
	}
	if !hasRoutes {
		missing = append(missing, "routes")
	}
	if !r.hasCounters {
		missing = append(missing, "counters")
	}
	if missing != nil {
		lines = append(lines, "They say nothing of "+text.And(missing...)+".")
	}
	return append(lines, "A change shows only in a trap, or in something that was read before and after it.")
}
