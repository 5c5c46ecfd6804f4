package capture

import (
	"bytes"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/cm"
	"madsh/internal/wallclock"
)

const (
	// maxRequests is how many requests wait for an answer; past it the oldest is forgotten.
	maxRequests = 16384
	// reuseAfter is the silence after which a TID starts something new, and repeats nothing.
	reuseAfter = 2 * time.Minute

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
		return cm.IsMessage(response) && cm.IsMessage(request) && slices.Contains(cmAnswers(request.AttrID()), response.AttrID())
	}
	return (response.Method() == decode.MethodTrapRepress) == (request.Method() == decode.MethodTrap)
}

type request struct {
	number        int
	first, latest time.Time
	retries       int
	answers       int
	// held is the latest of its frames that wait to learn its fate.
	held ticket
	// mad is in its frame's memory until [pairing.detach] moves it to data. Most are answered before that.
	mad      decode.MAD
	isRecent bool
	data     [decode.Size]byte
}

func (r *request) isRepeatedBy(f *Frame) bool {
	const attributeOffset = 16
	return f.MAD.Method() == r.mad.Method() && f.Time.Sub(r.latest) < reuseAfter &&
		bytes.Equal(f.MAD[attributeOffset:min(len(f.MAD), decode.Size)], r.mad[attributeOffset:])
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
	waiting   table[request]
	redirects []redirect
	hold      *hold // nil unless requests are held back
	// slowest is each class's longest latency so far.
	slowest [256]time.Duration
	asked   [decode.Size]byte
}

// detach copies the requests that still wait, before their frames' memory is used again.
func (p *pairing) detach() {
	for e := range p.waiting.byAge.Backward() {
		r := &e.value
		if !r.isRecent {
			return
		}
		r.mad, r.isRecent = r.data[:copy(r.data[:], r.mad)], false
	}
}

// ask notes a request.
func (p *pairing) ask(f *Frame) {
	var key exchange
	key.set(f)
	e := p.waiting.exact(&key)
	if e != nil && e.value.isRepeatedBy(f) && (e.value.answers == 0 || cm.IsMessage(f.MAD)) {
		r := &e.value
		r.retries++
		r.latest = f.Time
		f.Retry, f.Retries = r.number, r.retries
		p.waiting.touch(e)
	} else {
		if e == nil && p.waiting.len() >= maxRequests {
			e = p.waiting.oldest()
		}
		if e != nil {
			p.forget(e, false)
		}
		e = p.waiting.add(&key)
		r := &e.value
		r.number, r.first, r.latest, r.retries, r.answers, r.held = f.Number, f.Time, f.Time, 0, 0, 0
		r.mad = f.MAD[:min(len(f.MAD), decode.Size)]
		if len(p.redirects) > 0 {
			f.Redirect = p.takeRedirect(&key, f.MAD)
		}
	}
	if e.value.isRecent = true; p.hold != nil && e.value.answers == 0 {
		e.value.held = p.hold.awaitAnswer(e.value.held)
	}
}

// answer pairs a response with its request, if that was seen.
func (p *pairing) answer(f *Frame) {
	var key exchange
	key.setReversed(f)
	e := p.waiting.near(&key)
	if e == nil || !answers(f.MAD, e.value.mad) {
		return
	}
	r := &e.value
	f.Request, f.Latency, f.Retries = r.number, wallclock.Between(r.first, f.Time), r.retries
	f.Asked = r.mad
	if cm.IsMessage(f.MAD) && isPrefix(r.mad, r.data[:]) {
		// A REP goes on to wait for its RTU, in the entry that its REQ now leaves.
		f.Asked = p.asked[:copy(p.asked[:], f.Asked)]
	}
	if f.Latency > p.slowest[key.class] {
		p.slowest[key.class] = max(p.slowest[key.class], f.Time.Sub(r.latest))
	}
	p.hold.settle(r.held, false, false)
	r.held = 0
	if cm.IsMessage(f.MAD) && f.MAD.AttrID() == cm.MRA {
		return // it only asks for more time
	}
	f.Duplicate = r.answers > 0
	if f.MAD.Status() != 0 && isRedirect(f.MAD) {
		p.redirects = append(p.redirects[max(0, len(p.redirects)+1-maxRedirects):],
			redirect{number: f.Number, asker: e.key.from, class: key.class, attr: f.Asked.AttrID(), mod: f.Asked.Modifier()})
	}
	// Each retry may yet bring its own answer.
	if r.answers++; r.answers > r.retries {
		p.waiting.remove(e)
	}
}

func isRedirect(m decode.MAD) bool {
	return m.Status()&decode.StatusRedirect != 0 && m.IsResponse() && !m.Class().IsSMP()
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

func (p *pairing) forget(e *entry[request], cutOff bool) {
	p.hold.settle(e.value.held, true, cutOff)
	p.waiting.remove(e)
}

// finish gives up on the requests that still wait when the capture ends.
func (p *pairing) finish(end time.Time) {
	for e := p.waiting.oldest(); e != nil; e = p.waiting.oldest() {
		// A retry shows that its sender had already timed out.
		p.forget(e, e.value.retries == 0 && end.Sub(e.value.latest) < p.grace(e.key.class))
	}
}

// grace is how long a capture must go on after a request for silence to mean something.
func (p *pairing) grace(class decode.Class) time.Duration {
	if p.slowest[class] == 0 {
		return time.Second
	}
	return max(100*time.Millisecond, min(10*p.slowest[class], p.slowest[class]+time.Second))
}
