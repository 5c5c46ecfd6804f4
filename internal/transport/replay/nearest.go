package replay

import (
	"bytes"
	"fmt"
	"strings"

	"madsh/decode"
)

// missError is a request that the capture cannot answer. It looks for the most similar recorded request only when
// it is printed, since a sweep may cause thousands of misses.
type missError struct {
	capture *Capture
	request
}

func (*missError) Unwrap() error { return ErrNotRecorded }

func (e *missError) Error() string {
	c := e.capture
	text := fmt.Sprintf("%v in %s", ErrNotRecorded, c.name)
	if s := c.nearest(e.request); s != 0 {
		other := c.requestOf(s)
		text += fmt.Sprintf("; the nearest is frame %d, %s", c.attempts[c.histories[s].first].frame, other)
		if other.localPort != e.localPort {
			text += " from " + other.localPort.states[0].Name()
		}
	}
	return text
}

// maxCompared limits the recorded requests that a miss is compared with, for each source of candidates.
const maxCompared = 2000

// candidates lists the requests to the same target, and those for the same attribute. If there are none for the
// attribute, it lists the capture's first requests instead.
func (c *Capture) candidates(r request) (found []historyID) {
	for s := c.targets[r.target()].first; s != 0 && len(found) < maxCompared; s = c.histories[s].nextForTarget {
		found = append(found, s)
	}
	alike := c.byAttribute[attributeOf(r.mad)]
	for s := 1; len(alike) == 0 && s < min(len(c.histories), 1+maxCompared); s++ {
		found = append(found, historyID(s))
	}
	return append(found, alike[:min(len(alike), maxCompared)]...)
}

// nearest prefers the same attribute, then the same destination, then the same question.
func (c *Capture) nearest(r request) (best historyID) {
	target := r.appendTarget(nil)
	question := appendQuestion(nil, r.mad)
	bestScore := -1
	for _, s := range c.candidates(r) {
		other := c.requestOf(s)
		score := 0
		otherTarget := other.appendTarget(nil)
		for _, same := range [...]bool{
			attributeOf(other.mad) == attributeOf(r.mad), bytes.Equal(otherTarget, target),
			attributeOf(other.mad).class == attributeOf(r.mad).class, other.mad.Method() == r.mad.Method(),
		} {
			score <<= 1
			if same {
				score++
			}
		}
		score = score<<16 + alikeBytes(question, appendQuestion(nil, other.mad))<<7 + alikeBytes(target, otherTarget)
		if score > bestScore {
			best = s
			bestScore = score
		}
	}
	return best
}

func alikeBytes(a, b []byte) (count int) {
	for i := range min(len(a), len(b), decode.Size) {
		if a[i] == b[i] {
			count++
		}
	}
	return count
}

// attribute is the same for both classes of SMP.
type attribute struct {
	class decode.Class
	id    decode.AttrID
}

func attributeOf(m decode.MAD) attribute {
	if m.Class().IsSMP() {
		return attribute{decode.ClassSMP, m.AttrID()}
	}
	return attribute{m.Class(), m.AttrID()}
}

// String describes the request as a client's errors do, with the fields that tell it from others.
func (r request) String() string {
	m := r.mad
	attr := decode.Builtin().Of(r.mad)
	parts := []string{"attribute " + m.AttrID().String()}
	if attr != nil {
		parts[0] = attr.Name()
	}
	if m.Modifier() != 0 {
		parts = append(parts, fmt.Sprintf("modifier %#x", m.Modifier()))
	}
	if attr != nil {
		view := attr.View(m)
		for _, f := range attr.Leaves() {
			isCondition := view.IsRequest() && !f.IsSelector() || f.Name() == "PortSelect"
			if value := view.Get(f); isCondition && value.State() == decode.Present {
				parts = append(parts, f.Name()+"="+value.String())
			}
		}
	}
	what := fmt.Sprintf("%s(%s)", m.Method(), strings.Join(parts, ", "))
	switch {
	case m.Class() == decode.ClassDirectedSMP:
		return fmt.Sprintf("SMP %s along route %s", what, m.Route())
	case r.to.LID == 0:
		return fmt.Sprintf("%s %s to %s", m.Class(), what, r.to.GID)
	}
	return fmt.Sprintf("%s %s to LID %d", m.Class(), what, r.to.LID)
}
