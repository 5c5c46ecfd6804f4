package capture

import (
	"bytes"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
)

const (
	// reuseAfter is the silence after which a TID starts something new, and repeats nothing.
	reuseAfter = 2 * time.Minute

	// attributeOffset is where the part of a request starts that a retry repeats.
	attributeOffset = 16

	classBaseboard decode.Class = 0x05
)

var cmReplies = [...][]decode.AttrID{
	cm.REQ: {cm.REP, cm.REJ, cm.MRA}, cm.REP: {cm.RTU, cm.REJ, cm.MRA}, cm.DREQ: {cm.DREP},
	cm.SIDRREQ: {cm.SIDRREP}, cm.LAP: {cm.APR, cm.MRA},
}

// cmAnswers returns the messages that can answer a CM message.
func cmAnswers(id decode.AttrID) []decode.AttrID {
	if int(id) >= len(cmReplies) {
		return nil
	}
	return cmReplies[id]
}

func isCMAnswer(id decode.AttrID) bool {
	return id > cm.REQ && id <= cm.APR && id != cm.DREQ && id != cm.SIDRREQ && id != cm.LAP
}

// answers reports whether a response is of the kind that a request asks for.
// The attribute does not count, since the kernel too would deliver a wrong one.
func answers(response, request decode.MAD) bool {
	if cm.IsMessage(response) || cm.IsMessage(request) {
		return cm.IsMessage(response) && cm.IsMessage(request) &&
			slices.Contains(cmAnswers(request.AttrID()), response.AttrID())
	}
	return (response.Method() == decode.MethodTrapRepress) == (request.Method() == decode.MethodTrap)
}

func (r *request) isRepeatedBy(f *Frame) bool {
	m := r.mad()
	return !r.log.TimedOut && f.MAD.Method() == m.Method() && f.Time.Sub(r.latest) < reuseAfter &&
		bytes.Equal(f.MAD[attributeOffset:min(len(f.MAD), decode.Size)], m[attributeOffset:]) &&
		(r.answers == 0 || r.awaitsSighting || cm.IsMessage(m))
}

// redirect is a response that told its asker to ask elsewhere.
type redirect struct {
	number int
	asker  end
	class  decode.Class
	attr   decode.AttrID
	mod    uint32
}

const maxRedirects = 64

// pairing matches responses to requests.
type pairing struct {
	// settled are requests whose outcome is known, but to which an answer may come yet: late, or to a retry.
	waiting, settled *requests
	limit            int
	redirects        []redirect
	reorder          *reorderQueue
	sightings        *sightings
	// holds is true if requests are held back for their outcome, and announces if [Options.Settled] wants it.
	holds, announces bool
	gaps             *Gaps
	preview          *preview
	// slowest is each class's longest wait for an answer so far.
	slowest [256]time.Duration
	// asked and verdict are memory that is reused.
	asked   [decode.Size]byte
	verdict Frame
}

// askIfRequest notes a frame that is a request.
func (p *pairing) askIfRequest(f *Frame) {
	if !f.IsRequest() {
		return
	}
	var key exchange
	key.set(f)
	r, table := p.find(&key)
	if r != nil && p.sightings.areOne(&r.key, &key) {
		table.remove(r)
		if r.isRepeatedBy(f) {
			p.retry(f, r, table)
			return
		}
		if table == p.waiting {
			// Its sender has moved on, and any answer under this TID is now the new request's.
			p.settle(r, Unanswered)
		}
	}
	p.makeRoom()
	fresh := request{key: key, number: f.Number, first: f.Time, latest: f.Time, queued: f.Time, log: f.Log}
	fresh.size = copy(fresh.data[:], f.MAD)
	f.Redirect = p.takeRedirect(&key, f.MAD)
	p.await(f, p.waiting.add(&fresh))
}

// retry notes another sending of a request, and puts that back in its table.
func (p *pairing) retry(f *Frame, r *request, table *requests) {
	r.retries++
	r.log = f.Log
	r.latest = f.Time
	r.queued = f.Time
	f.Retry = r.number
	f.Retries = r.retries
	r = table.add(r)
	if table == p.waiting {
		p.await(f, r)
	} else if p.holds {
		f.SetOutcome(r.outcome)
	}
}

// await makes the frame being read wait for its request's outcome, if that is wanted and not yet known.
func (p *pairing) await(f *Frame, r *request) {
	if p.preview != nil {
		f.SetOutcome(p.preview.outcome(r.number))
	} else if p.holds {
		p.reorder.answerTicket = &r.held
	}
}

// find returns the request that a key, or a response's reversed key, may belong to, and its table, or nil.
func (p *pairing) find(key *exchange) (*request, *requests) {
	r := p.waiting.near(key)
	if r != nil && r.key == *key {
		return r, p.waiting
	}
	if old := p.settled.near(key); old != nil && (r == nil || old.key == *key) {
		return old, p.settled
	}
	return r, p.waiting
}

// answer pairs a response with its request, if that was seen.
func (p *pairing) answer(f *Frame) {
	var key exchange
	key.set(f)
	key.reverse()
	r, table := p.find(&key)
	if r == nil || r.log.TimedOut || !answers(f.MAD, r.mad()) {
		return
	}
	table.remove(r)
	f.Request = r.number
	f.Latency = f.Time.Sub(r.first)
	f.Retries = r.retries
	f.Asked = p.asked[:copy(p.asked[:], r.mad())]
	f.Attribute = f.Attribute.Answering(f.Asked)
	if cm.Is(f.MAD, cm.MRA) {
		// It only asks for more time.
		r.isExtended = true
		r.latest = f.Time
		r.queued = f.Time
		table.add(r)
		return
	}
	f.Duplicate = r.answers > 0
	f.Late = r.answers == 0 && table == p.settled
	if f.Late && r.outcome == Unanswered {
		p.gaps.Late++
	}
	if !f.Duplicate {
		p.slowest[key.class] = max(p.slowest[key.class], f.Time.Sub(r.latest))
		p.settle(r, Answered)
	}
	if f.MAD.IsRedirect() {
		p.redirects = append(p.redirects[max(0, len(p.redirects)+1-maxRedirects):],
			redirect{number: f.Number, asker: r.key.from, class: key.class, attr: f.Asked.AttrID(),
				mod: f.Asked.Modifier()})
	}
	r.answers++
	p.keepIfOpen(r)
}

// acknowledge takes the ACK of a transfer's last segment. That is all the answer that data sent with the Trap
// method gets, as UCX sends it.
func (p *pairing) acknowledge(ack *Frame) {
	var key exchange
	key.set(ack)
	key.reverse()
	r, table := p.find(&key)
	if r == nil || table != p.waiting || r.mad().Method() != decode.MethodTrap {
		return
	}
	table.remove(r)
	p.settle(r, Answered)
	if p.announces {
		p.reorder.push(&Frame{Number: r.number}, settledItem)
	}
}

// keepIfOpen remembers an answered request while more may come of it. Each retry may yet bring its own answer.
func (p *pairing) keepIfOpen(r *request) {
	if r.answers <= r.retries || r.awaitsSighting {
		p.settled.add(r)
	}
}

// seeAgain notes the second sighting of a MAD that was first seen at a time.
func (p *pairing) seeAgain(f *Frame, first time.Time) {
	var key exchange
	if f.IsResponse() {
		key.set(f)
		key.reverse()
		if r := p.settled.near(&key); r != nil && r.awaitsSighting && answers(f.MAD, r.mad()) {
			p.settled.remove(r)
			r.awaitsSighting = false
			p.keepIfOpen(r)
		}
	}
	if !f.IsRequest() {
		return
	}
	key.set(f)
	r, table := p.find(&key)
	if r != nil {
		table.remove(r)
	} else {
		// The other point's clock is behind, so its answer has already come.
		p.makeRoom()
		table = p.settled
		r = &request{key: key, number: f.SameAs, first: first, latest: first, answers: 1}
		r.size = copy(r.data[:], f.MAD)
	}
	r.awaitsSighting = true
	r.queued = f.Time
	table.add(r)
}

func (p *pairing) takeRedirect(key *exchange, m decode.MAD) int {
	for i, r := range p.redirects {
		if r.class == key.class && r.attr == m.AttrID() && r.mod == m.Modifier() && r.asker.mayBe(&key.from) {
			p.redirects = slices.Delete(p.redirects, i, i+1)
			return r.number
		}
	}
	return 0
}
