package index

import (
	"cmp"
	"context"

	"madsh/capture"
)

// scanBatch is how many frames a selection tests before it shows its progress.
const scanBatch = 4096

// Selection is some of an index's frames, in order. It fills in the background, and follows the index as that grows.
// A row counts its frames from 0. It is safe for concurrent use, and [Index.Changed] tells of its changes.
type Selection struct {
	ix     *Index
	cancel context.CancelFunc
	// The index's lock guards the rest.
	positions bitSet
	progress  Progress
}

func (ix *Index) startSelection(ctx context.Context, fill func(context.Context, *Selection) error) *Selection {
	s := &Selection{ix: ix}
	ctx, s.cancel = context.WithCancel(ctx)
	go func() {
		defer s.cancel()
		err := catchPanic(func() error { return fill(ctx, s) })
		ix.update(func() {
			s.progress.Done = true
			s.progress.Err = err
		})
	}()
	return s
}

// Of returns a selection of the given positions, which must rise.
func (ix *Index) Of(positions []int) *Selection {
	s := &Selection{ix: ix, cancel: func() {}, progress: Progress{Done: true}}
	for _, position := range positions {
		s.positions.add(position)
	}
	return s
}

// scan tests each frame from a position on, as it comes, until the capture ends.
func (s *Selection) scan(ctx context.Context, position int, test func(position int) (bool, error)) error {
	for {
		var known Progress
		err := s.ix.await(ctx, func() bool {
			known = s.ix.progress
			return known.Done || known.Frames > position
		})
		if err != nil || position >= known.Frames {
			return err
		}
		for end := min(position+scanBatch, known.Frames); position < end; position++ {
			isSelected, err := test(position)
			if err != nil {
				return err
			}
			if isSelected {
				s.add(position)
			}
		}
		s.ix.update(func() { s.progress.Frames = position })
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (s *Selection) add(position int) {
	s.ix.mu.Lock()
	defer s.ix.mu.Unlock()
	s.positions.add(position)
}

// set is nil for a nil selection.
func (s *Selection) set() *bitSet {
	if s == nil {
		return nil
	}
	return &s.positions
}

// Cancel ends the search, and keeps what it has found. Its Err is then context.Canceled.
func (s *Selection) Cancel() { s.cancel() }

// Progress says how many frames have been tested. The selection of a live capture is not done until that ends.
func (s *Selection) Progress() Progress {
	s.ix.mu.Lock()
	defer s.ix.mu.Unlock()
	progress := s.progress
	all := s.ix.progress
	switch {
	case progress.Done:
		progress.Fraction = 1
	case all.Fraction < 0:
		progress.Fraction = -1
	case progress.Fraction == 0 && all.Frames > 0:
		progress.Fraction = all.Fraction * float64(progress.Frames) / float64(all.Frames)
	case all.Frames > 0:
		// A first pass has had the first half.
		progress.Fraction += float64(progress.Frames) / float64(all.Frames) / 2
	}
	return progress
}

// Wait returns the [Progress.Err] once the selection is done. If the capture may never end, it waits only until so
// many frames have been tested.
func (s *Selection) Wait(ctx context.Context, frames int) error {
	err := s.ix.await(ctx, func() bool { return s.progress.Done || s.ix.isOpenEnded && s.progress.Frames >= frames })
	return cmp.Or(err, s.Progress().Err)
}

// Len returns how many frames are selected so far.
func (s *Selection) Len() int {
	s.ix.mu.Lock()
	defer s.ix.mu.Unlock()
	return s.positions.count
}

// Position returns the position of a row's frame, or -1 if there is no such row.
func (s *Selection) Position(row int) int {
	s.ix.mu.Lock()
	defer s.ix.mu.Unlock()
	if row < 0 || row >= s.positions.count {
		return -1
	}
	return s.positions.at(row)
}

// Row returns the row of the frame at a position. If that is not selected, it is the next row, or [Selection.Len].
func (s *Selection) Row(position int) (row int, isSelected bool) {
	s.ix.mu.Lock()
	defer s.ix.mu.Unlock()
	return s.positions.rank(position), s.positions.has(position)
}

// Has reports whether the frame at a position is selected.
func (s *Selection) Has(position int) bool {
	s.ix.mu.Lock()
	defer s.ix.mu.Unlock()
	return s.positions.has(position)
}

// HasFrame is [Selection.Has] for a frame of [Index.Source], as a pipeline's Match.
func (s *Selection) HasFrame(f *capture.Frame) bool {
	position, isFound := s.ix.Position(f.Number)
	return isFound && s.Has(position)
}
