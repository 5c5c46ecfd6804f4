package top

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/fabric/counters"
	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// filterBatch is how many ports' keys are built at a time.
const filterBatch = 256

// operator is what no name has, so that a text with one is meant for a filter.
var operator = regexp.MustCompile(`[=<>!&|~"{]|(?i)(^|\s)(and|or|not|in|contains|matches)\s`)

// search is what `/` has chosen. A nil search matches every port.
type search struct {
	text string
	// Either node and part are set, or listing is.
	node    names.Node
	part    string
	listing *filter.Listing

	// A filter takes too long for the view's goroutine, so chosen is from the last round that it has been through.
	chosen    map[counters.PortID]bool
	of        *snapshot
	isRunning bool
}

func (s *search) isExpression() bool { return s != nil && s.listing != nil }

func (s *search) isPending() bool { return s.isExpression() && s.chosen == nil }

func (s *search) matches(r *row) bool {
	switch {
	case s == nil:
		return true
	case s.isExpression():
		return s.chosen[r.id]
	}
	return s.isCalled(r.name) || r.peer != "" && s.isCalled(r.peer) ||
		strings.EqualFold(s.text, brief(r.name)+"/"+strconv.Itoa(int(r.Port.Number)))
}

func (s *search) isCalled(name string) bool {
	return strings.Contains(strings.ToLower(name), s.part) || names.IsList(s.text) && s.node.IsCalled(name)
}

// parse takes a text for a filter if it has an operator or is a key, and otherwise for a name.
func (l *portList) parse(text string) (*search, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	listing, err := l.NewListing(text)
	if err == nil {
		// A key's kind is learnt from rows, and with it whether it can be compared so.
		rows := l.shown.sorted[bySent]
		_, _, err = listing.Apply(l.items(rows[:min(len(rows), 8)]))
	}
	if err == nil {
		return &search{text: text, listing: listing}, nil
	}
	if operator.MatchString(text) {
		return nil, withoutFlag(err)
	}
	node, _ := names.ParseNode(text)
	return &search{text: text, node: node, part: strings.ToLower(text)}, nil
}

func withoutFlag(err error) error {
	if fault, ok := errors.AsType[*filter.Error](err); ok {
		return fault
	}
	return err
}

func (l *portList) items(rows []*row) []render.Item {
	items := make([]render.Item, len(rows))
	for i, r := range rows {
		items[i] = l.Item(r.Track)
	}
	return items
}

func (l *portList) ask() {
	in := screen.Input{
		Label: "name or filter: ", History: &l.history, Complete: l.complete,
		Accept: func(text string) error {
			s, err := l.parse(text)
			if err == nil {
				l.setSearch(s)
			}
			return err
		},
	}
	if l.search != nil {
		in.Text = l.search.text
	}
	l.Ask(in)
}

// complete offers keys, and for the first word the names of nodes too.
func (l *portList) complete(before string) (string, []string) {
	typed, candidates := filter.Complete(before, l.Filter)
	if len(candidates) == 0 && !operator.MatchString(before) {
		return before, slices.DeleteFunc(l.Namer.Names.All(), func(name string) bool {
			return !strings.HasPrefix(name, before) || render.Printable(name) != name
		})
	}
	return typed, candidates
}

func (l *portList) setSearch(s *search) {
	l.search = s
	l.update()
}

// refreshSearch puts the round that is shown through the filter, unless an earlier one is still going through.
func (l *portList) refreshSearch() {
	s := l.search
	if !s.isExpression() || s.isRunning || s.of == l.shown {
		return
	}
	s.isRunning = true
	s.of = l.shown
	rows := slices.DeleteFunc(slices.Clone(l.shown.sorted[byName]), func(r *row) bool { return !l.has(r) })
	l.Go(func(ctx context.Context) error {
		chosen, err := l.choose(ctx, s.listing, rows)
		l.Post(func() {
			s.isRunning = false
			s.chosen = chosen
			if err != nil && l.search == s {
				l.search = nil
				l.Complain(withoutFlag(err))
			}
			l.update()
		})
		return nil
	})
}

func (l *portList) choose(
	ctx context.Context, listing *filter.Listing, rows []*row,
) (map[counters.PortID]bool, error) {
	chosen := map[counters.PortID]bool{}
	for batch := range slices.Chunk(rows, filterBatch) {
		_, positions, err := listing.Apply(l.items(batch))
		if err != nil || ctx.Err() != nil {
			return chosen, err
		}
		for _, i := range positions {
			chosen[batch[i].id] = true
		}
	}
	return chosen, nil
}
