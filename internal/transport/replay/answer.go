package replay

import (
	"cmp"
	"errors"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
)

// outcome is what a request gets. With no reply it times out.
type outcome struct {
	reply decode.MAD
	from  decode.Address
	cut   error
	// ignored marks a reply that the client will not accept, so that the request times out after it.
	ignored bool
}

func (p *Player) answer(r request) (outcome, error) {
	if t := p.recorded(r); t != 0 {
		return p.play(t)
	}
	if p.isUnroutable(r) || p.isSilentLID(r) {
		return outcome{}, nil
	}
	if o, found := p.derive(r); found {
		o.from = r.to
		return o, nil
	}
	if t := p.fallback(r); t != 0 {
		o, err := p.play(t)
		o.from = r.to
		return o, err
	}
	// A sweep gives up on an agent after two timeouts, and which requests get them varies from run to run.
	const maxTimeouts = 2
	known := p.targets[r.target()]
	wasGivenUp := r.mad.Class() != decode.ClassSA && known.silences >= maxTimeouts && (p.isSession || !known.answered)
	neverAnswered := p.isSnapshot && known.silences > 0 && !known.answered
	if wasGivenUp || neverAnswered {
		return outcome{}, nil
	}
	return outcome{}, p.miss(r)
}

func (c *Capture) play(t attemptID) (outcome, error) {
	if reason := c.failures[t].failed; reason != "" {
		return outcome{}, errors.New(reason)
	}
	return c.outcomeOf(t), nil
}

// recorded returns the attempt at the same request that is to be played, or 0.
func (p *Player) recorded(r request) attemptID {
	if p.isSession {
		return p.next(r)
	}
	id := p.historyOf(r)
	s := &p.histories[id]
	isRead := r.mad.Method() == decode.MethodGet || r.mad.Method() == decode.MethodGetTable
	switch {
	case r.isAboutFacts() || !s.hasResult && !p.wasNeverAnswered(id):
		return 0
	case isRead && s.answer != 0 && (p.isCut || r.mad.Class() == decode.ClassSA):
		return s.answer
	}
	return p.next(r)
}

// derive builds an answer from what other requests have shown.
func (p *Player) derive(r request) (_ outcome, found bool) {
	switch {
	case r.isAboutFacts():
		return p.fromFacts(r)
	case r.mad.Class() == decode.ClassSA:
		return p.fromRecords(r)
	case r.isAboutHardware():
		return p.fromHardware(r)
	}
	return outcome{}, p.arrive(r).silent
}

// fallback returns an attempt that stands for a request of which the model knows nothing, or 0.
func (p *Player) fallback(r request) attemptID {
	if r.isAboutFacts() {
		id := p.historyOf(r)
		s := &p.histories[id]
		isMixed := r.mad.Class() == decode.ClassDirectedSMP && !isPurelyDirected(r.mad)
		// The model has seen any good answer, and has dropped it if it went out of date.
		if p.wasNeverAnswered(id) || s.hasResult && (isMixed || p.goodAnswer(id) == nil) {
			return s.last
		}
		return 0
	}
	// An agent answers at each of its port's LIDs.
	end := r.localPort.subnet.Port(r.to.LID)
	if end == nil || r.mad.Method() != decode.MethodGet || r.mad.Class() == decode.ClassSA || r.to.QP > 1 {
		return 0
	}
	for r.to.LID = range end.LIDs() {
		if t := p.histories[p.historyOf(r)].answer; t != 0 {
			return t
		}
	}
	return 0
}

// isSilentLID reports whether a snapshot asked for the NodeInfo at a request's LID in vain.
func (c *Capture) isSilentLID(r request) bool {
	if !c.isSnapshot || r.mad.Class() == decode.ClassDirectedSMP || r.mad.Class() == decode.ClassSA {
		return false
	}
	probe := request{r.localPort, decode.Address{LID: r.to.LID}, smp.NodeInfo().NewMAD(decode.MethodGet, 0)}
	return c.wasNeverAnswered(c.historyOf(probe))
}

// next returns a request's next recorded attempt, or 0 if it has none.
func (p *Player) next(r request) attemptID {
	s := p.historyOf(r)
	isSMP := r.mad.Class().IsSMP()
	isPortInfo := isSMP && r.mad.AttrID() == model.PortInfoID && r.mad.Method() == decode.MethodGet
	p.mu.Lock()
	defer p.mu.Unlock()
	if isPortInfo && s == 0 && r.mad.Modifier()&query.ExtendedSpeedsBit != 0 {
		return p.nextWithoutBit(r)
	}
	t := p.advance(s, isSMP)
	if isPortInfo {
		p.withoutBit[s] = t
	}
	if isSMP && r.mad.Method() == decode.MethodSet {
		p.lastSet = max(p.lastSet, t)
	}
	return t
}

// nextWithoutBit answers a PortInfo from a capture of a program that did not set the extended speeds bit. That
// program asked once where our client asks twice, so one attempt serves both requests.
func (p *Player) nextWithoutBit(r request) attemptID {
	r.mad = slices.Clone(r.mad)
	r.mad.SetModifier(r.mad.Modifier() &^ query.ExtendedSpeedsBit)
	s := p.historyOf(r)
	if t := p.withoutBit[s]; t != 0 {
		delete(p.withoutBit, s)
		return t
	}
	return p.advance(s, true)
}

// advance plays a history's next attempt. An SMP skips answers from before the last Set. Such answers are left
// over if the recorded session asked for confirmation and this one does not.
func (p *Player) advance(s historyID, isSMP bool) attemptID {
	t := cmp.Or(p.upNext[s], p.histories[s].first)
	for isSMP && t < p.lastSet && p.attempts[t].next != 0 {
		t = p.attempts[t].next
	}
	if next := p.attempts[t].next; next != 0 {
		p.upNext[s] = next
	}
	p.progress = max(p.progress, t)
	return t
}
