package timeline

import (
	"slices"
	"strings"
	"time"

	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// flapAfter is how many changes of one link get lines of their own. Replugging a cable makes two.
const flapAfter = 2

// folder puts changes, which come in order, into lines.
type folder struct {
	// entries are those not yet emitted, in order.
	entries []*entry
	// cause is the last change that can make a subnet manager change its tables.
	cause  *entry
	sweep  *line
	master end
	// links has the last change of each link, under both its ends, and switches the last loss or arrival of each.
	links    map[*topology.Port]linkHistory
	switches map[*topology.Node]*entry
	// alike has the line that collects each kind of repeat.
	alike map[likeness]*line
}

type linkHistory struct {
	last *entry
	// changes counts those with no long pause between them.
	changes int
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
	}
}

// pop removes the oldest entry, and what refers to it.
func (f *folder) pop() *entry {
	e := f.entries[0]
	f.entries[0] = nil
	f.entries = f.entries[1:]
	if key := lineKey(e.event); f.alike[key] == e.line {
		delete(f.alike, key)
	}
	for _, p := range []*topology.Port{e.Port, e.Peer} {
		if f.links[p].last == e {
			delete(f.links, p)
		}
	}
	if f.switches[e.at.node()] == e {
		delete(f.switches, e.at.node())
	}
	return e
}

func (f *folder) open(e *event, pause time.Duration) *line {
	l := &line{pause: pause}
	f.append(l, e)
	return l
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
		return f.open(e, pause).entries[0]
	}
	return f.append(l, e)
}

// recent returns the line of an entry, which may be nil, if that can take a consequence at a time.
func recent(e *entry, now time.Time) *line {
	if e == nil || !e.line.isOpen(now) || !e.line.isWithin(now, foldTime) {
		return nil
	}
	return e.line
}

// alone gives a change a line to which nothing is added.
func (f *folder) alone(e *event) {
	if e.Kind != model.Route {
		f.open(e, 0)
		return
	}
	for _, route := range e.Routes {
		one := *e
		one.Routes = []model.RouteChange{route}
		one.What = "route to LID " + model.LIDRange(route.LID, 0)
		one.Before = routeWords(route.Before)
		one.After = routeWords(route.After)
		f.open(&one, 0)
	}
}

// skip takes a change that is not shown, so that its consequences are not put down to another.
func (f *folder) skip(e *event) {
	if isLink(e.Kind) || e.Kind == model.SM || e.Kind == model.LID || isMembership(e) {
		f.cause = nil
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
	case e.Kind == model.Rate:
		f.foldRate(e)
	case f.follows(e):
		f.tally(f.cause.line, e)
	default:
		f.foldAlike(e)
	}
}

func isLoss(kind model.Kind) bool {
	return kind == model.LinkLost || kind == model.Silent || kind == model.NodeLost
}

func (f *folder) foldLink(e *event) {
	now := e.Seen.Time
	history := f.links[e.Port]
	if history.last == nil {
		history = f.links[e.Peer]
	}
	if history.last == nil || now.Sub(history.last.Seen.Time) > repeatTime || !sameCable(history.last.event, e) {
		history = linkHistory{}
	}
	var l *line
	for _, n := range []*topology.Node{e.at.node(), e.peer.node()} {
		if s := f.switches[n]; l == nil && s != nil && isLoss(s.Kind) == isLoss(e.Kind) {
			l = recent(s, now)
		}
	}
	// A link that was lost or came up with its switch has not flapped.
	if l != nil || history.last != nil && history.last.line.ofSwitch != nil {
		history.changes = 0
	}
	history.changes++
	isFlap := history.changes > flapAfter
	if isFlap && history.last.line.isFlap && history.last.line.isOpen(now) {
		l = history.last.line
	}
	history.last = f.join(l, e, repeatTime)
	history.last.line.isFlap = isFlap
	f.cause = history.last
	f.links[e.Port] = history
	if e.Peer != nil {
		f.links[e.Peer] = history
	}
}

// sameCable is true of two changes at one port, unless they name different peers.
func sameCable(a, b *event) bool {
	return a.Peer == nil || b.Peer == nil || a.Port == b.Port && a.Peer == b.Peer || a.Port == b.Peer && a.Peer == b.Port
}

// foldNode puts a node in the line of the link by which it went or came. A switch also takes in its other links.
func (f *folder) foldNode(e *event) {
	now := e.Seen.Time
	var l *line
	if link := f.links[e.Peer].last; link != nil && isLoss(link.Kind) == isLoss(e.Kind) {
		l = recent(link, now)
	}
	if e.at.isSwitch() && l != nil && l.isFlap && len(l.ofKind(model.LinkLost))+len(l.ofKind(model.LinkNew)) == 1 {
		l.isFlap = false
	}
	added := f.join(l, e, foldTime)
	f.cause = added
	l = added.line
	if !e.at.isSwitch() || l.isFlap {
		return
	}
	if l.ofSwitch == nil {
		l.ofSwitch = added
	}
	f.switches[e.at.node()] = added
	ports := e.Port.Node.Ports
	for i := range ports {
		link := f.links[&ports[i]].last
		if other := recent(link, now); other != nil && isLoss(link.Kind) == isLoss(e.Kind) && other.isOneLink() {
			l.absorb(other)
		}
	}
}

// isOneLink reports whether the line is about a single change of a link.
func (l *line) isOneLink() bool {
	return l.ofSwitch == nil && !slices.ContainsFunc(l.entries[1:], func(e *entry) bool { return isLink(e.Kind) })
}

// foldManager chains the states through which one subnet manager goes, while nothing else happens.
func (f *folder) foldManager(e *event) {
	f.noteMaster(e)
	l := recent(f.cause, e.Seen.Time)
	if l != nil && (f.cause.Kind != model.SM || f.cause.Port != e.Port || f.cause.What != e.What) {
		l = nil
	}
	f.cause = f.join(l, e, foldTime)
}

func (f *folder) foldRate(e *event) {
	link := f.links[e.Port].last
	l := recent(link, e.Seen.Time)
	if l != nil && isLoss(link.Kind) {
		l = nil
	}
	f.join(l, e, foldTime)
}

func isTree(e *event) bool {
	return e.Kind == model.Multicast && strings.HasPrefix(e.What, "ports for MLID")
}

func isMembership(e *event) bool {
	return e.Kind == model.Multicast && (e.Before == model.GroupMember || e.After == model.GroupMember)
}

// follows reports whether a change is what a subnet manager does after the last cause.
func (f *folder) follows(e *event) bool {
	switch {
	case recent(f.cause, e.Seen.Time) == nil:
		return false
	case e.Kind == model.Route:
		return !isMembership(f.cause.event)
	case e.What == "MasterSMLID":
		return f.cause.Kind == model.SM && e.After == model.LIDRange(f.cause.at.lid, 0)
	}
	return isTree(e)
}

// lineKey says which changes share a line, if they follow no cause.
func lineKey(e *event) likeness {
	switch e.Kind {
	case model.Counter, model.CounterReset:
		return likeness{kind: e.Kind, port: e.Port}
	case model.LID, model.Name:
		return likeness{kind: e.Kind}
	}
	return entryKey(e)
}

// entryKey says which changes of a line are only counted.
func entryKey(e *event) likeness {
	switch {
	case e.Kind == model.Route:
		return likeness{kind: e.Kind}
	case isTree(e):
		return likeness{kind: e.Kind, what: trees}
	case e.Kind == model.PKey:
		return likeness{kind: e.Kind, value: pkeyDifference(e.Before, e.After)}
	case e.Kind == model.QoS && strings.HasPrefix(e.What, slToVL):
		return likeness{kind: e.Kind, what: slToVL, value: e.After}
	case e.Kind == model.Counter || e.Kind == model.CounterReset:
		return likeness{kind: e.Kind, port: e.Port, what: e.What}
	case e.Kind == model.Trap || e.Kind == model.LIDOwner:
		return likeness{kind: e.Kind, port: e.Port, what: e.What, value: e.After}
	}
	return likeness{kind: e.Kind, what: e.What, value: e.After}
}

// The words for many tables of one kind.
const (
	slToVL = "SL to VL"
	trees  = "multicast trees"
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
		l = &line{pause: pause}
		f.alike[key] = l
	}
	var added *entry
	if e.Kind == model.LID || e.Kind == model.Name {
		added = f.append(l, e)
	} else {
		added = f.tally(l, e)
	}
	if e.Kind == model.LID || isMembership(e) {
		f.cause = added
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
