package timeline

import (
	"slices"
	"time"

	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

// entry is one object for programs: a change, or the first of several that are alike.
type entry struct {
	*event
	line  *line
	last  model.Moment
	count int
	// like is what the changes that it counts have in common.
	like likeness
	// ports are where the changes were, once that is more than one place.
	ports map[*topology.Port]bool
	// added and removed count those of its routes that had no port before, or have none now.
	added, removed int
}

// repeat counts another change like the entry's.
func (e *entry) repeat(other *event) {
	if e.ports == nil && other.Port != e.Port {
		e.ports = map[*topology.Port]bool{e.Port: true}
	}
	if e.ports != nil {
		e.ports[other.Port] = true
	}
	// A counter runs from its first value to its last. Other changes keep only the values that they share.
	if e.Kind == model.Counter {
		e.After = other.After
	} else if e.Before != other.Before {
		e.Before = ""
	}
	if e.After != other.After {
		e.After = ""
	}
	e.last = other.Seen
	e.line.extend(other.Seen)
	e.count += other.size()
	for _, route := range other.Routes {
		if route.Before == model.NoRoute {
			e.added++
		} else if route.After == model.NoRoute {
			e.removed++
		}
	}
}

func (e *entry) data() render.Object {
	shown := *e.event
	if e.ports != nil {
		shown.at = end{}
		shown.peer = end{}
	}
	count := e.count
	if s := e.line.sweep; s != nil {
		shown = event{Change: model.Change{Kind: sweepKind, After: s.census()}, at: s.origin}
		count = len(s.nodes)
	}
	trap := render.NullUnless(shown.Trap.Frame != 0, render.Int(shown.Trap.Frame))
	return slices.Concat(
		render.Object{render.Key("frame", render.Int(e.Seen.Frame)), render.Key("time", Time(e.Seen))},
		shown.object(count),
		render.Object{render.Key("trap_frame", trap), render.Key("last_frame", render.Int(e.last.Frame))})
}

// line is a cause and its consequences, or a change and its repeats.
type line struct {
	// entries are in the order of their frames.
	entries []*entry
	last    model.Moment
	// pause is how long the line waits for more.
	pause    time.Duration
	isClosed bool

	// sweep is set if the line is a first sight of the fabric.
	sweep *sweep
	// isFlap marks the line of a link that keeps changing.
	isFlap bool
	// ofSwitch is the loss or arrival of the switch that the line is about, if any.
	ofSwitch *entry
	// common is the switch whose links have all bounced, if there are several.
	common end
	// like is the key of a line that collects repeats.
	like likeness
	// tallies are those of its entries that count changes.
	tallies map[likeness]*entry
}

func (l *line) extend(to model.Moment) {
	if to.Frame >= l.last.Frame {
		l.last = to
	}
}

// isOpen reports whether the line, which may be nil, can take a change at a time.
func (l *line) isOpen(now time.Time) bool {
	return l != nil && l.isWithin(now, l.pause) && now.Sub(l.entries[0].Seen.Time) <= maxSpan
}

// isWithin is true of a line that was last added to a short while ago. A clock that was set back ends it too.
func (l *line) isWithin(now time.Time, pause time.Duration) bool {
	return l != nil && !l.isClosed && now.Sub(l.last.Time).Abs() <= pause
}

// absorb takes over another line's entries.
func (l *line) absorb(other *line) {
	if other == l {
		return
	}
	for _, e := range other.entries {
		e.line = l
	}
	l.entries = append(l.entries, other.entries...)
	slices.SortStableFunc(l.entries, func(a, b *entry) int { return a.Seen.Frame - b.Seen.Frame })
	l.extend(other.last)
	other.isClosed = true
}

func (l *line) ofKind(kind model.Kind) (found []*entry) {
	for _, e := range l.entries {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found
}
