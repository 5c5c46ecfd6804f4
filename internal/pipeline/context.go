package pipeline

import (
	"madsh/internal/render/frame"
)

// Context asks for frames around those that are selected, as grep's -B and -A do.
type Context struct {
	Before, After int
	// Gap, if not nil, is called between frames that were not next to each other.
	Gap func() error
}

// surroundings is the state of a run that has a [Context].
type surroundings struct {
	// held are the latest frames that were not taken.
	held []*frame.Frame
	// afterLeft counts the frames that are still to follow the last selected one.
	afterLeft int
	// hasGap is true if a frame was left out since the last that was taken.
	hasGap bool
}

// processInContext is [run.process] for a pipeline with a context. Only selected frames count toward the limit.
func (r *run) processInContext(shown *frame.Frame) error {
	around := &r.around
	isFull := func() bool { return r.Limit > 0 && r.Selected == r.Limit }
	isSelected := r.selects(shown.Frame) && !isFull()
	r.Describe(shown)
	switch {
	case isSelected:
		if around.hasGap && r.Selected > 0 && r.Context.Gap != nil {
			if err := r.Context.Gap(); err != nil {
				return err
			}
		}
		for _, f := range append(around.held, shown) {
			r.setElapsed(f)
			if err := r.consumer.Take(f); err != nil {
				return err
			}
		}
		r.countTaken(shown.Frame)
		*around = surroundings{afterLeft: r.Context.After}
	case around.afterLeft > 0:
		around.afterLeft--
		r.setElapsed(shown)
		if err := r.consumer.Take(shown); err != nil {
			return err
		}
	default:
		around.hold(shown, r.Context.Before)
	}
	if isFull() && around.afterLeft == 0 {
		return ErrEnough
	}
	return nil
}

func (s *surroundings) hold(shown *frame.Frame, limit int) {
	if limit > 0 {
		kept := *shown
		kept.Frame = shown.Clone()
		s.held = append(s.held, &kept)
	}
	if limit == 0 || len(s.held) > limit {
		s.held = s.held[len(s.held)-limit:]
		s.hasGap = true
	}
}
