package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
)

// maxListed is how many things of a kind a line names.
const maxListed = 3

// words returns what happened, the frames that show it, and what followed.
func (l *line) words(clock func(time.Time) string, isLive bool) []render.Span {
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
	case l.common.port != nil:
		sentence = l.bounceWords()
	case isLink(first.Kind):
		sentence = linkWords(first.event)
		rest = l.nodeWords()
	default:
		sentence = l.otherWords()
	}
	rest = append(rest, l.consequences()...)
	spans := []render.Span{render.Plain(sentence).As(l.style())}
	if !isLive {
		spans = append(spans, render.Plain(" ("+l.frames(clock)+")").As(render.Faint))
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

// few names the first few entries, as in "a, b, c and 4 more".
func few(entries []*entry, name func(*entry) string) string {
	words := text.Each(entries[:min(len(entries), maxListed)], name)
	if more := len(entries) - len(words); more > 0 {
		words = append(words, render.Grouped(more)+" more")
	}
	return text.And(words...)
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
			where := e.where()
			if e.Port.Planes() != nil && e.Port.IsOnlyEnd() {
				where = e.at.String()
			}
			return fmt.Sprintf("%s went from LID %s to %s", where, e.Before, e.After)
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
		return fmt.Sprintf("the counters of %s were reset", few(same, (*entry).where))
	case model.Trap:
		return fmt.Sprintf("%s sent %s", few(same, (*entry).where), trapWords(e, total(same)))
	case model.Report:
		return fmt.Sprintf("the SA sent %s of trap %s about %s", render.Count(total(same), "report"), e.What,
			few(same, reportWords))
	case model.Multicast:
		groups := slices.DeleteFunc(same, func(e *entry) bool { return e.like.what == trees })
		if len(groups) > 1 {
			return groupWords(groups)
		}
	}
	return tableWords(e)
}

func total(entries []*entry) (count int) {
	for _, e := range entries {
		count += e.count
	}
	return count
}

// groupWords tells of one kind of change to several multicast groups.
func groupWords(groups []*entry) string {
	count := render.Count(len(groups), "multicast group")
	if groups[0].Before == model.GroupExists {
		return count + " were deleted"
	}
	return memberWords(groups, count)
}

// memberWords tells who joined or left. Members that the capture does not identify cannot be counted.
func memberWords(groups []*entry, what string) string {
	ports := map[*topology.Port]bool{}
	for _, e := range groups {
		ports[e.Port] = true
		maps.Copy(ports, e.ports)
	}
	verb := " left "
	if groups[0].After == model.GroupMember {
		verb = " joined "
	}
	switch {
	case ports[nil] && total(groups) == 1:
		return "a port" + verb + what
	case ports[nil]:
		return "ports" + verb + what + times(total(groups))
	case len(ports) == 1:
		return groups[0].where() + verb + what
	}
	return render.Count(len(ports), "port") + verb + what
}

func switchingWords(e *entry) string {
	if e.After == model.Disabled.String() {
		return e.at.withPort() + " was disabled"
	}
	return e.at.withPort() + " was enabled"
}

func plural(entries []*entry, words string) string {
	if len(entries) == 1 {
		return ""
	}
	return render.Grouped(len(entries)) + " " + words
}

func times(n int) string {
	if n == 1 {
		return ""
	}
	return " " + render.Count(n, "time")
}

func trapWords(e *entry, count int) string {
	if e.TrapNumber == 0 {
		return e.What + times(count)
	}
	words := "trap " + e.What + times(count)
	if e.After != "" {
		words += " about " + e.After
	}
	switch {
	case e.peer.name != "":
		words += ", which " + e.peer.name + " sent"
	case e.TrapNumber == model.TrapLinkState && !e.isExplained:
		words += ", but no link was seen to change"
	}
	return words
}

func reportWords(e *entry) string {
	if e.Port == nil {
		return e.After
	}
	return e.where()
}

var managerVerbs = map[string]string{
	model.SMAbsent: "stopped", model.SMSilent: "did not answer", model.SMStarted: "started",
	model.SMDiscovering: "began discovering",
}

func managerWords(states []*entry) string {
	first := states[0]
	if first.What != "state" {
		return fmt.Sprintf("the %s of the SM on %s changed %s", first.What, first.at.brief(),
			fromTo(first.Before, states[len(states)-1].After))
	}
	steps := text.Each(states, func(e *entry) string {
		if e.After == model.SMStarted && e.Before != model.SMAbsent {
			return "restarted"
		}
		return cmp.Or(managerVerbs[e.After], "became "+e.After)
	})
	if len(steps) > maxListed+1 {
		steps = []string{"changed state" + times(len(steps)), "last " + steps[len(steps)-1]}
	}
	role := "SM"
	if first.Before == model.SMMaster || first.Before == model.SMStandby {
		role = strings.ToLower(first.Before) + " SM"
	}
	return fmt.Sprintf("the %s on %s %s", role, first.at.brief(), text.And(steps...))
}

// tableWords tells of a change to a table or a setting.
func tableWords(e *entry) string {
	switch {
	case e.Kind == model.Route && e.What == "":
		return routeCounts(e.count, e.added, e.removed) + " on " + e.where()
	case e.like.what == trees, e.like.what == adaptiveGroups && e.count > 1:
		return e.like.what + " changed on " + e.where()
	case isSwitching(e.event):
		return switchingWords(e)
	case e.Kind == model.PKey:
		return cmp.Or(e.like.value, pkeyDifference(e.Before, e.After)) + " on " + e.where()
	case isMembership(e.event):
		return memberWords([]*entry{e}, e.What)
	case e.Before == model.GroupExists:
		return e.What + " was deleted"
	}
	return fmt.Sprintf("%s changed %s on %s", e.What, fromTo(e.Before, e.After), e.where())
}

func (l *line) consequences() (words []string) {
	var routes entry
	var tables []string
	var rate *entry
	var disabled []*entry
	for _, e := range l.entries[1:] {
		switch {
		case e.like.what == trees, e.like.what == adaptiveGroups:
			tables = append(tables, e.like.what+" changed")
		case e.Kind == model.Route:
			routes.count += e.count
			routes.added += e.added
			routes.removed += e.removed
		case e.Kind == model.Rate:
			rate = e
		case isSwitching(e.event):
			disabled = append(disabled, e)
		case e.Kind == model.Setting:
			words = append(words, fmt.Sprintf("%s took LID %s as the SM's", e.where(), e.After))
		}
	}
	words = append(words, few(disabled, switchingWords))
	if rate != nil {
		words = append(words, fmt.Sprintf("%s runs at %s, not %s", rate.at.withPort(), rate.After, rate.Before))
	}
	words = append(words, routeCounts(routes.count, routes.added, routes.removed))
	slices.Sort(tables)
	return append(words, slices.Compact(tables)...)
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
			words = append(words, render.Grouped(part.count)+part.verb)
		}
	}
	return strings.Join(words, ", ")
}

func routeWords(e *event, port uint8) string {
	if port == model.NoRoute {
		return "none"
	}
	return e.Port.Node.ExitName(port)
}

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
	words := text.And(only(after, before, " added"), only(before, after, " removed"))
	// Tables that differ only in their keys' indexes are given whole, with spaces.
	if words == "" || strings.Contains(after, " ") {
		return "P_Keys changed their indexes"
	}
	return "P_Key " + words
}
