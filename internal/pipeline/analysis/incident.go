package analysis

import (
	"maps"
	"slices"
	"strconv"

	"madsh/internal/render"
	"madsh/internal/text"
)

// occurrences counts events, and keeps the frames of the first few and of the last.
type occurrences struct {
	count  int
	frames []int
	last   int
}

func (o *occurrences) add(frame int) {
	o.count++
	o.show(frame)
}

// show lists a frame without counting it.
func (o *occurrences) show(frame int) {
	o.last = max(o.last, frame)
	if at, isKept := slices.BinarySearch(o.frames, frame); !isKept && at < keptFrames {
		o.frames = slices.Insert(o.frames[:min(len(o.frames), keptFrames-1)], at, frame)
	}
}

func (o *occurrences) merge(other occurrences) {
	o.count += other.count
	o.last = max(o.last, other.last)
	for _, frame := range other.frames {
		o.show(frame)
	}
}

// where lists the frames, such as "frames 2, 4 and on to 80".
func (o *occurrences) where() string {
	words := plural(len(o.frames), "frame ", "frames ") + list(text.Each(o.frames, strconv.Itoa))
	if o.last > o.frames[len(o.frames)-1] {
		words += " and on to " + strconv.Itoa(o.last)
	}
	return words
}

// symptom is an effect of a fault, which is told with it and is no finding of its own.
type symptom uint8

const (
	linkTraps symptom = iota
	leftReports
	linkResets
	lostRequests
	lostPolls
	repeatedRequests
	missingPaths
	movedPorts
	risenCounters
	fallenCounters
)

var symptomWords = [...]struct{ one, many string }{
	linkTraps:        {"link state trap", "link state traps"},
	leftReports:      {"Report that a port left", "Reports that a port left"},
	linkResets:       {"Set that reset a link to it", "Sets that reset links to it"},
	lostRequests:     {"unanswered request", "unanswered requests"},
	lostPolls:        {"unanswered SMInfo poll", "unanswered SMInfo polls"},
	repeatedRequests: {"retry", "retries"},
	missingPaths:     {"query for a path that was gone", "queries for paths that were gone"},
	movedPorts:       {"port with a new MasterSMLID", "ports with a new MasterSMLID"},
	risenCounters:    {"reading in which its counters rose", "readings in which its counters rose"},
	fallenCounters:   {"reading in which counters fell", "readings in which counters fell"},
}

// incident is the occurrences of a fault, with its symptoms.
type incident struct {
	occurrences
	symptoms map[symptom]*occurrences
	// isSelected says that the user's filter selects one of its frames.
	isSelected bool
}

func (i *incident) symptom(s symptom) *occurrences {
	if i.symptoms == nil {
		i.symptoms = map[symptom]*occurrences{}
	}
	if i.symptoms[s] == nil {
		i.symptoms[s] = new(occurrences)
	}
	return i.symptoms[s]
}

// explain takes a selected frame as a symptom.
func (i *incident) explain(s symptom, frame int) {
	i.symptom(s).add(frame)
	i.isSelected = true
}

func (i *incident) absorb(other *incident) {
	i.merge(other.occurrences)
	i.isSelected = i.isSelected || other.isSelected
	for s, o := range other.symptoms {
		i.symptom(s).merge(*o)
	}
}

func (i *incident) symptomsInWords() (all []string) {
	for _, s := range slices.Sorted(maps.Keys(i.symptoms)) {
		o := i.symptoms[s]
		noun := plural(o.count, symptomWords[s].one, symptomWords[s].many)
		all = append(all, render.Grouped(o.count)+" "+noun+" ("+o.where()+")")
	}
	return all
}

// maxAbsences is how many absences of a port are kept apart.
const maxAbsences = 256

// presence is when a port, or the subnet manager on it, is known to have been away.
type presence struct {
	// lastAsked is the last request that it answered or passed on.
	lastAsked int
	absences  []absence
}

// absence lies between two frames. to is 0 while it lasts.
type absence struct {
	from, to int
	cause    *incident
}

// current returns the cause of the present absence, or nil.
func (p *presence) current() *incident {
	if last := len(p.absences) - 1; last >= 0 && p.absences[last].to == 0 {
		return p.absences[last].cause
	}
	return nil
}

// leave starts an absence, which may have begun at any time since the last answer.
func (p *presence) leave(cause *incident) {
	if p.current() != nil {
		return
	}
	if len(p.absences) == maxAbsences {
		p.absences = slices.Delete(p.absences, 0, 1)
	}
	p.absences = append(p.absences, absence{from: p.lastAsked, cause: cause})
}

func (p *presence) comeBack(frame int) {
	if p.current() != nil {
		p.absences[len(p.absences)-1].to = frame
		p.lastAsked = max(p.lastAsked, frame)
	}
}

// awayBetween returns the cause of an absence that overlaps some frames, or nil.
func (p *presence) awayBetween(first, last int) *incident {
	for _, a := range slices.Backward(p.absences) {
		if last > a.from && (a.to == 0 || first < a.to) {
			return a.cause
		}
	}
	return nil
}
