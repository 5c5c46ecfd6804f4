package analysis

import (
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// reuseWithin is shorter than any requester's timeout, so a TID that comes again so soon was still in use.
const reuseWithin = 100 * time.Millisecond

// The ways in which an agent can be broken, which keep its findings apart.
const (
	wrongTID = iota
	wrongRecord
	reusedTID
	repeatedReply
)

// sentRequest is what is remembered of a recent request.
type sentRequest struct {
	from, to *peer
	class    decode.Class
	tid      decode.TID
	time     time.Time
	// number and reply are frames. replyPort and replyDirection say where the reply was seen.
	number, reply  int
	replyPort      string
	replyDirection decode.Direction
	isReused       bool
}

// strayReply is a reply that fits a waiting request in all but its TID.
type strayReply struct {
	number int
	tid    decode.TID
	delay  time.Duration
}

// agents is what it takes to find requesters and responders that break the rules of a transaction.
type agents struct {
	// recent is indexed by a hash that leaves out the TID's top half. A collision only forgets the older request.
	recent    [4096]sentRequest
	lastAsked perPeer[int]
	// strays are by the frame of their request.
	strays map[int]strayReply
	// lastUnanswered is the finding that the latest unanswered request went into.
	lastUnanswered *finding
}

func (a *agents) slot(m decode.MAD, requester, responder *peer) *sentRequest {
	hash := uint32(m.TID()) + uint32(requester.index*40503+responder.index*257) + uint32(m.Class())<<6
	return &a.recent[hash%uint32(len(a.recent))]
}

func (s *sentRequest) isBetween(m decode.MAD, requester, responder *peer) bool {
	return s.from == requester && s.to == responder && s.class == m.Class()
}

// recordPair counts one occurrence that takes two frames to show.
func (v *Explain) recordPair(key findingKey, describe describer, t *transaction, first, second int) *finding {
	v.record(key, describe, t, first).count--
	return v.record(key, describe, t, second)
}

// checkAgents looks at the TID of every frame. The CM has its own rules for TIDs, and so have traps.
func (v *Explain) checkAgents(f *frame.Frame, from, to *peer, selected bool) {
	if len(f.MAD) < decode.HeaderSize || f.MAD.Class() == decode.ClassCM || f.Duplicate || f.Retry != 0 {
		return
	}
	switch method := f.MAD.Method(); {
	case method == decode.MethodTrap || method == decode.MethodTrapRepress || f.Transfer != 0 && f.Transfer != f.Number:
	case f.IsResponse():
		v.checkReply(f, from, to, selected)
	case f.IsRequest():
		s := v.agents.slot(f.MAD, from, to)
		earlier := *s
		*s = sentRequest{from: from, to: to, class: f.MAD.Class(), tid: f.MAD.TID(), time: f.Time, number: f.Number}
		*v.agents.lastAsked.of(to) = f.Number
		if earlier.tid == s.tid && earlier.reply == 0 && earlier.isBetween(f.MAD, from, to) && !f.Time.IsZero() &&
			f.Time.Sub(earlier.time) < reuseWithin && v.withdrawUnanswered(earlier.number) {
			s.isReused = true
			t := singleFrame(f, from, to)
			key := findingKey{kind: kindAgent, who: from, a: reusedTID}
			v.recordPair(key, describeReusedTID, t, earlier.number, f.Number)
		}
	}
}

// withdrawUnanswered takes back the verdict on a request, if it was the last to be called unanswered.
// The stream gives that verdict just before the frame that takes the request's TID.
func (v *Explain) withdrawUnanswered(request int) bool {
	f := v.agents.lastUnanswered
	if f == nil || f.last != request {
		return false
	}
	v.agents.lastUnanswered = nil
	f.count--
	if f.count == 0 {
		delete(v.findings, f.findingKey)
		v.perKind[f.kind]--
		return true
	}
	f.frames = slices.DeleteFunc(f.frames, func(n int) bool { return n == request })
	f.last = f.frames[len(f.frames)-1]
	return true
}

func (v *Explain) checkReply(f *frame.Frame, from, to *peer, selected bool) {
	s := v.agents.slot(f.MAD, to, from)
	isRemembered := s.isBetween(f.MAD, to, from) && uint32(s.tid) == uint32(f.MAD.TID())
	switch {
	case f.Request != 0:
		if s.number == f.Request {
			s.reply = f.Number
			s.replyPort = f.Port
			s.replyDirection = f.Direction
		}
	case !isRemembered:
		v.noteStray(f, *v.agents.lastAsked.of(from), to)
	case s.tid != f.MAD.TID():
		v.noteStray(f, s.number, to)
	case s.reply != 0 && !s.isReused && selected && !f.MAD.RMPP().Active &&
		s.replyPort == f.Port && s.replyDirection == f.Direction:
		t := singleFrame(f, to, from)
		key := findingKey{kind: kindAgent, who: from, a: repeatedReply}
		v.recordPair(key, describeRepeatedReply, t, s.reply, f.Number)
	}
}

// noteStray keeps a reply that answers nothing, in case the request that it fits is never answered.
func (v *Explain) noteStray(f *frame.Frame, request int, requester *peer) {
	t := v.waiting.get(request)
	if t == nil || t.requester != requester || topicOf(t.request.MAD) != topicOf(f.MAD) ||
		t.request.MAD.Modifier() != f.MAD.Modifier() || t.request.MAD.TID() == f.MAD.TID() {
		return
	}
	if _, isKept := v.agents.strays[request]; !isKept && v.hasRoom(len(v.agents.strays)) {
		v.agents.strays[request] = strayReply{f.Number, f.MAD.TID(), f.Time.Sub(t.lastSent)}
	}
}

// checkWrongTID reports whether a request lacks an answer because its reply had another TID.
func (v *Explain) checkWrongTID(t *transaction) bool {
	stray, ok := v.agents.strays[t.request.Number]
	if !ok {
		return false
	}
	delete(v.agents.strays, t.request.Number)
	sent := t.request.MAD.TID()
	// At the capture's end the right reply may yet come, unless this one is plainly it.
	if t.outcome != unanswered && (t.outcome != cutOff || uint32(sent) != uint32(stray.tid)) {
		return false
	}
	describe := func(v *Explain, f *finding) (summary, cause string) { return v.describeWrongTID(f, stray) }
	key := findingKey{kind: kindAgent, who: t.responder, a: wrongTID}
	v.recordPair(key, describe, t, t.request.Number, stray.number)
	return true
}

func (v *Explain) describeWrongTID(f *finding, stray strayReply) (summary, cause string) {
	request := f.sample.request
	sent := request.MAD.TID()
	summary = fmt.Sprintf("%s replied to %s from %s with the wrong TID%s",
		f.who.inSentence(v.Names), subject(request), f.requesters.inSentence(v.Names), times(f.count))
	cause = fmt.Sprintf("the reply (frame %d) came %s later with TID %#016x in place of %#016x",
		stray.number, render.Duration(stray.delay), uint64(stray.tid), uint64(sent))
	switch {
	case uint32(sent) != uint32(stray.tid):
		return summary, cause + ", so the requester drops it; either the agent changes TIDs, " +
			"or this answers a request that the capture lacks: a capture at the agent tells which"
	case stray.tid>>32 == 0:
		cause += ": the top half is lost"
	default:
		cause += ": the top half is changed"
	}
	return summary, cause + ". Linux finds the requester by that half, so it drops the reply"
}

func describeReusedTID(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s sent %s a new request under a TID that was still waiting for its answer%s",
			f.who.inSentence(v.Names), f.responders.inSentence(v.Names), times(f.count)),
		fmt.Sprintf("frames %d and %d ask different things under TID %#016x, so their replies cannot be told apart",
			f.frames[0], f.sample.request.Number, uint64(f.sample.request.MAD.TID()))
}

func describeRepeatedReply(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s repeated its %s to %s, though it was asked once%s", f.who.inSentence(v.Names),
			subject(f.sample.request), f.requesters.inSentence(v.Names), times(f.count)),
		possibly("a capture at the agent shows how often it is asked", "two agents there serve this class",
			"the agent sends replies twice", "the capture lacks a retry, or has the reply twice")
}

// checkWrongRecord reports whether a good answer is about something else than was asked for.
func (v *Explain) checkWrongRecord(t *transaction) bool {
	if t.outcome != answered || t.response.Err != nil {
		return false
	}
	got := otherRecord(t.request, t.response)
	if got == "" {
		return false
	}
	if s := v.agents.slot(t.request.MAD, t.requester, t.responder); s.isReused && s.number == t.request.Number {
		return true
	}
	describe := func(v *Explain, f *finding) (summary, cause string) {
		return fmt.Sprintf("%s answered %s%s with %s%s", f.who.inSentence(v.Names), subject(f.sample.request),
				v.about(f.sample.request), got, times(f.count)),
			possibly("a capture at the agent shows what it was asked", "the agent is faulty",
				"the reply is to another request with the same TID, which the capture lacks")
	}
	v.record(findingKey{kind: kindAgent, who: t.responder, a: wrongRecord}, describe, t, t.response.Number)
	return true
}

// otherRecord says what a response has in place of what was asked for, or is "".
func otherRecord(request, response *frame.Frame) string {
	asked := request.MAD
	switch class := asked.Class(); {
	case asked.Method() > decode.MethodSet && asked.Method() != decode.MethodGetTable:
	case response.MAD.AttrID() != asked.AttrID():
		return attributeName(response)
	case class.IsSMP():
		// The modifier's top bits are flags, which an agent need not return.
		if uint16(asked.Modifier()) != uint16(response.MAD.Modifier()) {
			return fmt.Sprintf("modifier %#x in place of %#x", response.MAD.Modifier(), asked.Modifier())
		}
	case class == decode.ClassPMA:
		// Some drivers leave PortSelect zero in their answers, and 255 is all ports.
		want := uint8(fieldNumber(request, "PortSelect"))
		got := uint8(fieldNumber(response, "PortSelect"))
		if want != got && min(want, got) != 0 && max(want, got) != 255 {
			return fmt.Sprintf("the counters of port %d", got)
		}
	case class == decode.ClassSA && request.Attribute != nil && request.Attribute == response.Attribute:
		return otherSARecord(request, response)
	}
	return ""
}

func otherSARecord(request, response *frame.Frame) string {
	asked := request.Attribute.View(request.MAD)
	records := response.Attribute.Records(response.Message)
	for _, row := range identities()[request.Attribute] {
		want := asked.Get(row)
		if want.State() != decode.Present || want.IsZero() {
			continue
		}
		for _, record := range records.All() {
			got := record.Get(row)
			if got.State() == decode.Present && !got.IsZero() && identity(got) != identity(want) {
				return fmt.Sprintf("a record whose %s is %s", row.Name(), got)
			}
		}
	}
	return ""
}

// identity leaves out a GID's prefix, since an SA may put the subnet's in place of the link-local one.
func identity(value decode.Value) uint64 {
	if value.Field().Kind() == decode.KindGID {
		return uint64(value.GID().GUID())
	}
	return value.Wire()
}
