package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

// maxListed is how many things of a kind a line names.
const maxListed = 3

// words returns what happened, the frames that show it, and what followed.
func (l *line) words(clock func(time.Time) string) []render.Span {
	first := l.entries[0]
	var sentence string
	var rest []string
	switch {
	case l.sweep != nil:
		var master string
		sentence, master = l.sweep.words()
		rest = []string{master}
	case l.ofSwitch != nil:
		sentence = l.switchWords()
	case l.isFlap && !l.isOneLink():
		sentence = l.flapWords()
	case isLink(first.Kind):
		sentence = linkWords(first.event)
		rest = l.nodeWords()
	default:
		sentence = l.otherWords()
	}
	rest = append(rest, l.consequences()...)
	spans := []render.Span{
		render.Plain(sentence).As(l.style()), render.Plain(" (" + l.frames(clock) + ")").As(render.Faint),
	}
	for _, words := range rest {
		if words != "" {
			spans = append(spans, render.Plain("; "+words))
		}
	}
	return spans
}

func (l *line) style() render.Style {
	switch first := l.entries[0]; {
	case isLoss(first.Kind) || l.isFlap || first.After == model.SMAbsent || first.After == model.SMSilent:
		return render.Bad
	case slices.Contains([]model.Kind{model.LinkBounced, model.Counter, model.Trap, model.LIDOwner}, first.Kind):
		return render.Warning
	}
	return render.Normal
}

// frames says where to look in the capture. It leaves out the frames of consequences.
func (l *line) frames(clock func(time.Time) string) string {
	first := l.entries[0]
	last := first.last
	trap := first.Trap.Frame
	for _, e := range l.entries {
		if e.last.Frame > last.Frame && (e.Kind == first.Kind && !isTree(e.event) || isLink(e.Kind)) {
			last = e.last
		}
	}
	frames := strconv.Itoa(first.Seen.Frame)
	if last.Frame != first.Seen.Frame {
		frames += "-" + strconv.Itoa(last.Frame)
	}
	if last.Time.Sub(first.Seen.Time) >= time.Second {
		frames += ", until " + clock(last.Time)
	}
	switch {
	case l.sweep == nil && trap != 0 && first.Kind != model.Trap:
		return fmt.Sprintf("trap at frame %d, seen at %s", trap, frames)
	case last.Frame != first.Seen.Frame:
		return "frames " + frames
	}
	return "frame " + frames
}

func cable(e *event) string {
	if e.Peer == nil {
		return e.at.withPort()
	}
	return e.at.withPort() + " to " + e.peer.brief()
}

func linkWords(e *event) string {
	switch e.Kind {
	case model.LinkLost:
		return cable(e) + " went down"
	case model.LinkNew:
		return cable(e) + " came up"
	case model.Silent:
		return fmt.Sprintf("%v stopped answering behind %s, whose link was up", e.peer, e.at.withPort())
	}
	return cable(e) + " went down and came up again"
}

func (l *line) flapWords() string {
	downs := 0
	var last *entry
	for _, e := range l.entries {
		if isLink(e.Kind) {
			last = e
		}
		if isLink(e.Kind) && e.Kind != model.LinkNew {
			downs++
		}
	}
	state := "up"
	if isLoss(last.Kind) {
		state = "down"
	}
	return fmt.Sprintf("%s kept changing: it went down %s and was last seen %s",
		cable(l.entries[0].event), render.Count(downs, "more time"), state)
}

func nodeVerb(e *event) string {
	switch {
	case e.Kind == model.NodeLost:
		return "is out of reach"
	case e.Again:
		return "is back"
	}
	return "is new"
}

// nodeWords tells of a node that a link brought for the first time. That a host goes and returns with its link is plain.
func (l *line) nodeWords() (words []string) {
	for _, e := range l.ofKind(model.NodeNew) {
		if !e.Again {
			words = append(words, e.at.String()+" is new")
		}
	}
	return words
}

func (l *line) switchWords() string {
	var others []*entry
	nodes := map[*topology.Node]bool{}
	links := 0
	for _, e := range l.entries {
		if e.Kind == l.ofSwitch.Kind && e != l.ofSwitch {
			others = append(others, e)
			nodes[e.at.node()] = true
		} else if isLink(e.Kind) {
			links++
		}
	}
	sentence := fmt.Sprintf("switch %v %s", l.ofSwitch.at, nodeVerb(l.ofSwitch.event))
	if len(others) > 0 {
		sentence += fmt.Sprintf(", with %s (%s)", census(nodes, 0), few(others, func(e *entry) string {
			return e.at.String()
		}))
	}
	switch {
	case links == 0:
		return sentence
	case links == 1 && isLink(l.entries[0].Kind):
		return sentence + ": " + linkWords(l.entries[0].event)
	case l.ofSwitch.Kind == model.NodeNew:
		return fmt.Sprintf("%s: %s came up", sentence, render.Count(links, "link"))
	case len(l.ofKind(model.Silent)) > 0:
		return fmt.Sprintf("%s: it stopped answering on %s", sentence, render.Count(links, "link"))
	}
	return fmt.Sprintf("%s: %s to it went down", sentence, render.Count(links, "link"))
}

// few names the first few entries, as in "a, b, c and 4 more".
func few(entries []*entry, name func(*entry) string) string {
	var words []string
	for _, e := range entries[:min(len(entries), maxListed)] {
		words = append(words, name(e))
	}
	if more := len(entries) - len(words); more > 0 {
		words = append(words, render.Grouped(uint64(more))+" more")
	}
	return list(words...)
}

// where names an entry's port, or counts its ports.
func (e *entry) where() string {
	switch {
	case e.ports != nil && (e.Kind == model.Route || isTree(e.event) || e.like.what == trees):
		return render.Count(len(e.ports), "switch")
	case e.ports != nil:
		return render.Count(len(e.ports), "port")
	case e.OfNode:
		return e.at.String()
	}
	return e.at.brief()
}

func fromTo(before, after string) string {
	if before == "" {
		return "to " + cmp.Or(after, "none")
	}
	return "from " + before + " to " + cmp.Or(after, "none")
}

func (l *line) otherWords() string {
	e := l.entries[0]
	same := l.ofKind(e.Kind)
	switch e.Kind {
	case model.NodeLost, model.NodeNew:
		if e.Peer != nil {
			return fmt.Sprintf("%v %s, behind %s", e.at, nodeVerb(e.event), e.peer.withPort())
		}
		return fmt.Sprintf("%v %s", e.at, nodeVerb(e.event))
	case model.SM:
		return managerWords(same)
	case model.Rate:
		return fmt.Sprintf("%s changed %s", cable(e.event), fromTo(e.Before, e.After))
	case model.LID:
		return plural(same, "LIDs changed: ") + few(same, func(e *entry) string {
			return fmt.Sprintf("%s went from LID %s to %s", e.where(), e.Before, e.After)
		})
	case model.Name:
		return plural(same, "nodes were renamed: ") + few(same, func(e *entry) string {
			return fmt.Sprintf(`"%s" is now "%s"`, e.Before, e.After)
		})
	case model.LIDOwner:
		return fmt.Sprintf("%s answered at %s, where %s had%s", e.at.brief(), e.What, e.peer.brief(), times(e.count))
	case model.Counter:
		return fmt.Sprintf("on %s, %s", e.where(), few(same, func(e *entry) string {
			return fmt.Sprintf("%s rose %s", e.What, fromTo(e.Before, e.After))
		}))
	case model.CounterReset:
		return fmt.Sprintf("the counters of %s were reset%s", e.where(), times(e.count))
	case model.Trap:
		return fmt.Sprintf("%s sent a trap%s: %s", e.where(), times(e.count), trapWords(e))
	case model.Report:
		return fmt.Sprintf("the SA sent %s: %s", render.Count(e.count, "report"), trapWords(e))
	}
	return tableWords(e)
}

func plural(entries []*entry, words string) string {
	if len(entries) == 1 {
		return ""
	}
	return render.Grouped(uint64(len(entries))) + " " + words
}

func times(n int) string {
	if n == 1 {
		return ""
	}
	return " " + render.Count(n, "time")
}

func trapWords(e *entry) string {
	words := e.What
	if e.After != "" {
		words += ", " + e.After
	}
	switch {
	case e.Kind == model.Report && e.Port != nil:
		words += ", of " + e.where()
	case e.Peer != nil && e.peer.name != "":
		words += ", sent by " + e.peer.name
	case e.TrapNumber == model.TrapLinkState && !e.isExplained:
		words += ", but no link was seen to change"
	}
	return words
}

func managerWords(states []*entry) string {
	first := states[0]
	if first.What != "state" {
		return fmt.Sprintf("the %s of the SM on %s changed %s", first.What, first.at.brief(),
			fromTo(first.Before, states[len(states)-1].After))
	}
	var steps []string
	for _, e := range states {
		switch {
		case e.After == model.SMAbsent:
			steps = append(steps, "stopped")
		case e.After == model.SMSilent:
			steps = append(steps, "did not answer")
		case e.After == model.SMStarted && e.Before != model.SMAbsent:
			steps = append(steps, "restarted")
		case e.After == model.SMStarted:
			steps = append(steps, "started")
		case e.After == model.SMDiscovering:
			steps = append(steps, "began discovering")
		default:
			steps = append(steps, "became "+e.After)
		}
	}
	if len(steps) > maxListed+1 {
		steps = []string{"changed state" + times(len(steps)), "last " + steps[len(steps)-1]}
	}
	role := "SM"
	if first.Before == model.SMMaster || first.Before == model.SMStandby {
		role = strings.ToLower(first.Before) + " SM"
	}
	return fmt.Sprintf("the %s on %s %s", role, first.at.brief(), list(steps...))
}

// tableWords tells of a change to a table or a setting.
func tableWords(e *entry) string {
	switch {
	case e.Kind == model.Route && e.What == "":
		return routeCounts(e.count, e.added, e.removed) + " on " + e.where()
	case e.like.what == trees:
		return "multicast trees changed on " + e.where()
	case e.Kind == model.PKey:
		return fmt.Sprintf("%s on %s", pkeyWords(e), e.where())
	case e.After == model.GroupMember:
		return memberWords(e) + " joined " + e.What
	case e.Before == model.GroupMember:
		return memberWords(e) + " left " + e.What
	case e.Before == model.GroupExists:
		return e.What + " was deleted"
	}
	return fmt.Sprintf("%s changed %s on %s", e.What, fromTo(e.Before, e.After), e.where())
}

func memberWords(e *entry) string {
	if e.Port == nil && e.ports == nil {
		return "a port"
	}
	return e.where()
}

func (l *line) consequences() (words []string) {
	var routes entry
	hasTrees := false
	var rate *entry
	for _, e := range l.entries[1:] {
		switch {
		case e.Kind == model.Route:
			routes.count += e.count
			routes.added += e.added
			routes.removed += e.removed
		case e.like.what == trees:
			hasTrees = true
		case e.Kind == model.Rate:
			rate = e
		case e.Kind == model.Setting:
			words = append(words, fmt.Sprintf("%s took LID %s as the SM's", e.where(), e.After))
		}
	}
	if rate != nil {
		words = append(words, fmt.Sprintf("%s runs at %s, not %s", rate.at.withPort(), rate.After, rate.Before))
	}
	words = append(words, routeCounts(routes.count, routes.added, routes.removed))
	if hasTrees {
		words = append(words, "multicast trees changed")
	}
	return words
}

// routeCounts gives words such as "14 routes moved, 2 removed".
func routeCounts(all, added, removed int) string {
	var words []string
	for _, part := range []struct {
		count int
		verb  string
	}{{all - added - removed, " moved"}, {added, " added"}, {removed, " removed"}} {
		switch {
		case part.count == 0:
		case words == nil:
			words = append(words, render.Count(part.count, "route")+part.verb)
		default:
			words = append(words, render.Grouped(uint64(part.count))+part.verb)
		}
	}
	return strings.Join(words, ", ")
}

func routeWords(port uint8) string {
	if port == model.NoRoute {
		return "none"
	}
	return "port " + strconv.Itoa(int(port))
}

func pkeyWords(e *entry) string { return cmp.Or(e.like.value, pkeyDifference(e.Before, e.After)) }

// pkeyDifference compares two lists of P_Keys.
func pkeyDifference(before, after string) string {
	only := func(in, notIn, verb string) string {
		others := strings.Split(notIn, ",")
		keys := slices.DeleteFunc(strings.Split(in, ","), func(key string) bool {
			return key == "" || slices.Contains(others, key)
		})
		if len(keys) == 0 {
			return ""
		}
		return strings.Join(keys, ",") + verb
	}
	words := list(only(after, before, " added"), only(before, after, " removed"))
	// Tables that differ only in their keys' indexes are given whole, with spaces.
	if words == "" || strings.Contains(after, " ") {
		return "P_Keys changed their indexes"
	}
	return "P_Key " + words
}
