package browse

import (
	"slices"

	"madsh/internal/pipeline/index"
	"madsh/internal/render"
)

// maxTrail is how many steps Esc can go back. Each may hold a bit for every frame.
const maxTrail = 32

// scope is the frames that the list shows. Its rows count from 0.
type scope struct {
	ix *index.Index
	// label says what the frames are, unless they are those of a filter's expression.
	label, expression string
	// search starts the selection. Both are nil for all frames.
	search    func() (*index.Selection, error)
	selection *index.Selection
	// origin is the finding, change or row that leads to the frames, if one does.
	origin render.Link
	// noticed counts the selection's notices that were shown.
	noticed int
}

// place is a step of the trail.
type place struct {
	scope       *scope
	position    int
	isFollowing bool
	// tab is the one from which the user came.
	tab int
}

func (s *scope) title() string {
	switch {
	case s.label != "":
		return s.label
	case s.expression != "":
		return "filter: " + s.expression
	}
	return "all MADs"
}

// caveat says how the frames differ from what their finding or row counts, or is "".
func (s *scope) caveat() string {
	counted := render.Grouped(s.origin.Count)
	switch {
	case s.origin.IsSample:
		return "Only the first few and the last of " + counted + ". Press a for all MADs of this kind."
	case s.origin.Filter != "" && s.origin.Count > 0 && s.len() > s.origin.Count:
		return "The row counts " + counted + ". Retries, segments, copies or later MADs are here too."
	}
	return ""
}

func (s *scope) len() int {
	if s.selection == nil {
		return s.ix.Len()
	}
	return s.selection.Len()
}

func (s *scope) progress() index.Progress {
	if s.selection == nil {
		return s.ix.Progress()
	}
	return s.selection.Progress()
}

// position returns that of a row's frame, or none.
func (s *scope) position(row int) int {
	switch {
	case s.selection != nil:
		return s.selection.Position(row)
	case row >= s.ix.Len():
		return none
	}
	return row
}

// row returns the row of a position, or else the next row.
func (s *scope) row(position int) (row int, isShown bool) {
	if s.selection == nil {
		return position, true
	}
	return s.selection.Row(position)
}

// enter shows a scope, with the cursor on a position or the next after it. Esc comes back.
func (f *frames) enter(to *scope, position int) error {
	from := place{scope: f.scope, position: max(f.position(), f.wanted, 0), isFollowing: f.isFollowing}
	if err := f.goTo(place{scope: to, position: position}); err != nil {
		return err
	}
	f.trail = append(f.trail, from)
	if len(f.trail) > maxTrail {
		f.trail = slices.Delete(f.trail, 1, 2)
	}
	return nil
}

func (f *frames) back() {
	last := f.trail[len(f.trail)-1]
	f.trail = f.trail[:len(f.trail)-1]
	f.screen.Complain(f.goTo(last))
	f.active = last.tab
}

func (f *frames) goTo(to place) error {
	if s := to.scope; s.search != nil && s.selection == nil {
		var err error
		if s.selection, err = s.search(); err != nil {
			return err
		}
		s.noticed = 0
	}
	// A search that is left would slow the next. It starts again if the user comes back.
	if left := f.scope; left != to.scope && left.selection != nil && !left.progress().Done {
		left.selection.Cancel()
		left.selection = nil
	}
	f.scope = to.scope
	f.wanted = max(to.position, 0)
	f.isFollowing = to.isFollowing
	return nil
}

// moveTo puts the cursor on a position, among all frames if the list lacks it.
func (f *frames) moveTo(position int) error {
	if _, isShown := f.scope.row(position); isShown {
		return f.goTo(place{scope: f.scope, position: position})
	}
	f.screen.Say("Frame %d was not in the list, which now has all MADs. Esc goes back.", f.Index.Number(position))
	return f.enter(&scope{ix: f.Index}, position)
}
