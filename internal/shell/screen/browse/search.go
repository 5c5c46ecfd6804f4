package browse

import (
	"errors"
	"strings"

	"madsh/internal/pipeline/filter"
	"madsh/internal/pipeline/index"
	"madsh/internal/render/frame"
	"madsh/internal/shell/screen"
)

func (f *frames) searchKeys() []screen.Binding {
	back := screen.Binding{Keys: "Esc Backspace", Help: "back to before the last filter or jump", Do: func() {}}
	if len(f.trail) > 0 {
		back.Do = f.back
		if f.focus == listPane {
			back.Hint = "back"
		}
	}
	return []screen.Binding{
		back,
		{Keys: "/", Hint: "filter", Help: "type a filter; Tab completes, Up recalls, an empty one shows all",
			Do: f.askFilter},
		{Keys: "=", Hint: "field", Help: "keep the MADs that have this value in the field under the cursor",
			Do: f.onFrame(func() error { return f.filterOnField(false) })},
		{Keys: "!", Help: "leave those MADs out", Do: f.onFrame(func() error { return f.filterOnField(true) })},
		{Keys: "n", Hint: "node", Do: f.onFrame(f.filterOnNode),
			Help: "keep the MADs of a node: the LID, GID or GUID under the cursor, or else the MAD's far end"},
		{Keys: "a", Do: f.onFrame(f.filterOnKind),
			Help: "list all MADs like this one: its class, method, attribute, and status or lack of an answer"},
	}
}

// onFrame returns an action that needs a frame under the cursor.
func (f *frames) onFrame(do func() error) func() {
	return func() {
		if f.current == nil {
			f.screen.Say("No MAD is under the cursor.")
			return
		}
		f.screen.Complain(do())
	}
}

func (b *browser) completeFilter(before string) (string, []string) {
	return filter.Complete(before, b.FilterOptions)
}

func (f *frames) askFilter() {
	f.screen.Ask(screen.Input{
		Label: "filter: ", Text: f.scope.expression, History: &f.filters, Accept: f.setFilter,
		Complete: f.completeFilter,
	})
}

// filterScope returns the frames that a filter selects. An empty one selects all.
func (f *frames) filterScope(expression string) *scope {
	to := &scope{ix: f.Index, expression: strings.TrimSpace(expression)}
	if to.expression != "" {
		to.search = func() (*index.Selection, error) { return f.Index.Select(f.ctx, expression) }
	}
	return to
}

func (f *frames) setFilter(expression string) error {
	wasFollowing := f.isFollowing
	if err := f.enter(f.filterScope(expression), max(f.position(), f.wanted)); err != nil {
		return err
	}
	f.isFollowing = wasFollowing && f.IsLive
	return nil
}

func (f *frames) filterOnField(isLeftOut bool) error {
	part := f.fields.part()
	if part == nil {
		return errors.New("no field has this byte")
	}
	expression, err := filter.LikePart(part)
	if err != nil {
		return err
	}
	if isLeftOut {
		expression = "!(" + expression + ")"
	}
	return f.narrow(expression)
}

func (f *frames) filterOnNode() error {
	var part *frame.Part
	if f.focus != listPane {
		part = f.fields.part()
	}
	expression, err := filter.LikeNode(f.current, part)
	if err != nil {
		return err
	}
	return f.narrow(expression)
}

func (f *frames) filterOnKind() error {
	expression, err := filter.LikeKind(f.current)
	if err != nil {
		return err
	}
	return f.setFilter(expression)
}

// narrow adds a condition to the filter.
func (f *frames) narrow(condition string) error {
	if strings.HasSuffix(" && "+f.scope.expression, " && "+condition) {
		return nil
	}
	return f.setFilter(filter.And(f.scope.expression, condition))
}
