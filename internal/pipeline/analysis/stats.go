package analysis

import (
	"time"

	"madsh/decode"
	"madsh/internal/render/frame"
)

const (
	// maxTopics, maxStatuses and maxTalkers bound the rows of each table. The rest are counted as "others".
	maxTopics   = 512
	maxStatuses = 512
	maxTalkers  = 1 << 15
)

// counts is what a row of statistics counts.
type counts struct{ mads, requests, refused, retries, unanswered, cutOff, notJudged int }

func (c *counts) add(t *transaction) {
	if t.isOfNewRequest() {
		c.requests++
	}
	if t.isRefused() {
		c.refused++
	}
	switch t.outcome {
	case unanswered:
		c.unanswered++
	case cutOff:
		c.cutOff++
	case notJudged:
		c.notJudged++
	default:
	}
	c.retries += t.retries
}

// timed is a row that has latency percentiles too.
type timed struct {
	name string
	counts
	latencies
}

func (r *timed) add(t *transaction) {
	r.counts.add(t)
	if t.hasLatency() {
		r.latencies.add(t.latency())
	}
}

// peerCounts has the MADs that a peer sent or received, and the requests that it was asked.
type peerCounts struct {
	counts
	sent    int
	slowest time.Duration
	// talks has the requests that it sent. A peer asks about few things, so a search is quicker than a map.
	talks []talk
}

// talk is what one peer asked about one topic.
type talk struct {
	asker *peer
	about *timed
	counts
}

type classStatus struct {
	class  decode.Class
	status decode.Status
}

// Stats counts MADs and transactions by class, attribute, peer and status.
type Stats struct {
	*tracker
	total         timed
	classes       [256]*timed
	topics        map[topic]*timed
	otherTopic    timed
	byPeer        perPeer[peerCounts]
	talks         int
	statuses      map[classStatus]int
	timeline      timeline
	otherStatuses int
	first, end    time.Time
	// latest remembers a topic, since a response follows its request.
	latest      topic
	latestTimed *timed
}

// NewStats emits its tables at the capture's end. Limit counts MADs.
func NewStats(options Options) *Stats {
	v := &Stats{topics: map[topic]*timed{}, statuses: map[classStatus]int{}, otherTopic: timed{name: "others"}}
	v.tracker = newTracker(options, v.transaction)
	v.seen = v.frame
	return v
}

// Take implements [View].
func (v *Stats) Take(f *frame.Frame) error {
	if err := v.tracker.Take(f); err != nil || v.Limit == 0 || v.total.mads < v.Limit {
		return err
	}
	return ErrEnough
}

func (v *Stats) class(class decode.Class) *timed {
	if v.classes[class] == nil {
		v.classes[class] = &timed{name: class.String()}
	}
	return v.classes[class]
}

func (v *Stats) topic(f *frame.Frame) *timed {
	key := topicOf(f.MAD)
	if key == v.latest && v.latestTimed != nil {
		return v.latestTimed
	}
	row := v.topics[key]
	if row == nil && len(v.topics) == maxTopics {
		return &v.otherTopic
	} else if row == nil {
		row = &timed{name: key.class.String() + " " + attributeName(f)}
		v.topics[key] = row
	}
	v.latest = key
	v.latestTimed = row
	return row
}

func (v *Stats) frame(f *frame.Frame, from, to *peer, selected bool, _ int) error {
	if !selected {
		return nil
	}
	v.total.mads++
	if v.first.IsZero() || f.Time.Before(v.first) && !f.Time.IsZero() {
		v.first = f.Time
	}
	if f.Time.After(v.end) {
		v.end = f.Time
	}
	v.timeline.add(f.Time)
	v.class(f.MAD.Class()).mads++
	v.topic(f).mads++
	sender := v.byPeer.of(from)
	sender.mads = sender.mads + 1
	sender.sent = sender.sent + 1
	if to != from {
		v.byPeer.of(to).mads++
	}
	return nil
}

func (v *Stats) transaction(t *transaction) error {
	about := v.topic(t.first())
	v.total.add(t)
	v.class(t.class()).add(t)
	about.add(t)
	answerer := v.byPeer.of(t.answerer)
	answerer.add(t)
	if t.hasLatency() {
		answerer.slowest = max(answerer.slowest, t.latency())
	}
	if t.response.Number != 0 {
		status := classStatus{status: t.status()}
		if status.status != 0 {
			status.class = t.class()
		}
		if len(v.statuses) < maxStatuses || v.statuses[status] > 0 {
			v.statuses[status]++
		} else {
			v.otherStatuses++
		}
	}
	if t.outcome != unasked && t.outcome != oneWay {
		v.talk(t.asker, about).add(t)
	}
	return nil
}

func (v *Stats) talk(asker *peer, about *timed) *talk {
	c := v.byPeer.of(asker)
	for i := range c.talks {
		if c.talks[i].about == about {
			return &c.talks[i]
		}
	}
	if v.talks >= maxTalkers && asker != v.peers.others {
		return v.talk(v.peers.others, about)
	}
	v.talks++
	c.talks = append(c.talks, talk{asker: asker, about: about})
	return &c.talks[len(c.talks)-1]
}
