package timeline

import (
	"strings"
	"time"

	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// folder puts changes, which come in order, into lines.
type folder struct {
	// entries are those not yet emitted, in order.
	entries []*entry
	// cause is the last change that can make a subnet manager change its tables, and membership the last join or leave.
	cause, membership *entry
	sweep             *line
	master            end
	// links has the last change of each link, under both its ends, and switches the last loss or arrival of each.
	links    map[*topology.Port]linkHistory
	switches map[*topology.Node]*entry
	// lastLoss and lastGain are the frames at which any link last went down, and came up.
	lastLoss, lastGain int
	// bounces has the last link of each switch that went down and came up between two readings.
	bounces map[*topology.Node]*entry
	// arrived has the nodes that were seen to come, whose links are then no part of a first sweep.
	arrived map[*topology.Node]bool
	// alike has the line that collects each kind of repeat.
	alike map[likeness]*line
}

// likeness is what changes have in common if they fold together.
type likeness struct {
	kind        model.Kind
	port        *topology.Port
	what, value string
}

func newFolder() folder {
	return folder{
		links: map[*topology.Port]linkHistory{}, switches: map[*topology.Node]*entry{}, alike: map[likeness]*line{},
		bounces: map[*topology.Node]*entry{}, arrived: map[*topology.Node]bool{},
	}
}

// pop removes the oldest entry, and what refers to it.
func (f *folder) pop() *entry {
	e := f.entries[0]
	f.entries[0] = nil
	f.entries = f.entries[1:]
	if f.alike[e.line.like] == e.line {
		delete(f.alike, e.line.like)
	}
	for _, end := range []end{e.at, e.peer} {
		if history := f.links[end.port]; history.last == e {
			f.links[end.port] = history.emitted()
		}
		if f.bounces[end.node()] == e {
			delete(f.bounces, end.node())
		}
	}
	if f.switches[e.at.node()] == e {
		delete(f.switches, e.at.node())
	}
	return e
}

func (f *folder) append(l *line, e *event) *entry {
	added := &entry{event: e, line: l}
	added.repeat(e)
	l.entries = append(l.entries, added)
	f.entries = append(f.entries, added)
	return added
}

// join adds a change to a line, or to a new one if that is nil.
func (f *folder) join(l *line, e *event, pause time.Duration) *entry {
	if l == nil {
		l = &line{pause: pause}
	}
	return f.append(l, e)
}

// openLine returns the line of an entry, which may be nil, if that can take a consequence at a time.
func openLine(e *entry, now time.Time) *line {
	if e == nil || !e.line.isOpen(now) || !e.line.isWithin(now, foldTime) {
		return nil
	}
	return e.line
}

// alone gives a change a line to which nothing is added.
func (f *folder) alone(e *event) {
	if e.Routes == nil {
		f.join(nil, e, 0)
		return
	}
	for _, route := range e.Routes {
		one := *e
		one.Routes = []model.RouteChange{route}
		one.What = "route to LID " + model.LIDRange(route.LID, 0)
		one.Before = routeWords(e, route.Before)
		one.After = routeWords(e, route.After)
		f.join(nil, &one, 0)
	}
}

// skip takes a change that is not shown, so that its consequences are not put down to another.
func (f *folder) skip(e *event) {
	if isLink(e.Kind) || e.Kind == model.SM || e.Kind == model.LID {
		f.cause = nil
	}
	if isMembership(e) {
		f.membership = nil
	}
}

func (f *folder) fold(e *event) {
	switch {
	case e.isExplained:
	case isLink(e.Kind):
		f.foldLink(e)
	case e.Kind == model.NodeLost || e.Kind == model.NodeNew:
		f.foldNode(e)
	case e.Kind == model.SM:
		f.foldManager(e)
	case e.Kind == model.Rate || isSwitching(e):
		f.foldLinkDetail(e)
	case f.causeOf(e) != nil:
		f.tally(f.causeOf(e), e)
	default:
		f.foldAlike(e)
	}
}

// foldManager chains the states through which one subnet manager goes, while nothing else happens.
func (f *folder) foldManager(e *event) {
	f.noteMaster(e)
	l := openLine(f.cause, e.Seen.Time)
	if l != nil && (f.cause.Kind != model.SM || f.cause.Port != e.Port || f.cause.What != e.What) {
		l = nil
	}
	f.cause = f.join(l, e, foldTime)
}

func isTree(e *event) bool {
	return e.Kind == model.Multicast && strings.HasPrefix(e.What, "ports for MLID")
}

func isAdaptive(e *event) bool { return e.Kind == model.Route && e.Routes == nil }

func isMembership(e *event) bool {
	return e.Kind == model.Multicast && (e.Before == model.GroupMember || e.After == model.GroupMember)
}

// isSwitching is true of a port that was disabled or enabled.
func isSwitching(e *event) bool { return e.Kind == model.Setting && e.What == "PortPhysicalState" }

// causeOf returns the line of the change after which a subnet manager would make this one, or nil.
func (f *folder) causeOf(e *event) *line {
	l := openLine(f.cause, e.Seen.Time)
	members := openLine(f.membership, e.Seen.Time)
	switch {
	case isTree(e) && members != nil && (l == nil || f.membership.last.Frame > l.last.Frame):
		return members
	case isTree(e) || e.Kind == model.Route:
		return l
	case l == nil || f.cause.Kind != model.SM:
	case e.What == "MasterSMLID" && e.After == model.LIDRange(f.cause.at.lid, 0):
		return l
	}
	return nil
}

// lineKey says which changes share a line, if they follow no cause.
func lineKey(e *event) likeness {
	switch e.Kind {
	case model.Counter:
		return likeness{kind: e.Kind, port: e.Port}
	case model.LID, model.Name, model.CounterReset:
		return likeness{kind: e.Kind}
	case model.Trap:
		// Every host sends this one as it starts.
		if e.TrapNumber == model.TrapLocalChanges {
			return likeness{kind: e.Kind, what: e.What, value: e.After}
		}
	case model.Report:
		return likeness{kind: e.Kind, what: e.What}
	case model.Multicast:
		if !isTree(e) {
			return likeness{kind: e.Kind, value: e.Before + ">" + e.After}
		}
	}
	return entryKey(e)
}

// entryKey says which changes of a line are only counted.
func entryKey(e *event) likeness {
	switch {
	case isAdaptive(e):
		return likeness{kind: e.Kind, what: adaptiveGroups}
	case e.Kind == model.Route:
		return likeness{kind: e.Kind}
	case isTree(e):
		return likeness{kind: e.Kind, what: trees}
	case e.Kind == model.PKey:
		return likeness{kind: e.Kind, value: pkeyDifference(e.Before, e.After)}
	case e.Kind == model.QoS && strings.HasPrefix(e.What, slToVL):
		return likeness{kind: e.Kind, what: slToVL, value: e.After}
	case isMembership(e):
		group, _, _ := strings.Cut(e.What, " for port ")
		return likeness{kind: e.Kind, what: group, value: e.After}
	case e.Kind == model.CounterReset:
		return likeness{kind: e.Kind, port: e.Port}
	case e.Kind == model.Counter:
		return likeness{kind: e.Kind, port: e.Port, what: e.What}
	case e.Kind == model.Trap || e.Kind == model.LIDOwner:
		return likeness{kind: e.Kind, port: e.Port, what: e.What, value: e.After}
	}
	return likeness{kind: e.Kind, what: e.What, value: e.After}
}

// The words for many tables of one kind.
const (
	slToVL         = "SL to VL"
	trees          = "multicast trees"
	adaptiveGroups = "adaptive groups"
)

func (f *folder) foldAlike(e *event) {
	pause := foldTime
	switch e.Kind {
	case model.CounterReset:
		delete(f.alike, likeness{kind: model.Counter, port: e.Port})
		pause = repeatTime
	case model.Trap, model.Counter, model.LIDOwner:
		pause = repeatTime
	}
	key := lineKey(e)
	l := f.alike[key]
	if !l.isOpen(e.Seen.Time) {
		l = &line{pause: pause, like: key}
		f.alike[key] = l
	}
	var added *entry
	if e.Kind == model.LID || e.Kind == model.Name {
		added = f.append(l, e)
	} else {
		added = f.tally(l, e)
	}
	if e.Kind == model.LID {
		f.cause = added
	}
	if isMembership(e) {
		f.membership = added
	}
}

// tally counts a change in the line's entry for its like.
func (f *folder) tally(l *line, e *event) *entry {
	key := entryKey(e)
	if known := l.tallies[key]; known != nil {
		if known.What != e.What {
			known.What = key.what
		}
		known.repeat(e)
		return known
	}
	if l.tallies == nil {
		l.tallies = map[likeness]*entry{}
	}
	added := f.append(l, e)
	added.like = key
	l.tallies[key] = added
	return added
}
