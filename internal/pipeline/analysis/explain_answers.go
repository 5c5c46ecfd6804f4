package analysis

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

const (
	// slowAnswer is OpenSM's timeout for an SMP, and a good part of most SA clients'.
	slowAnswer = 200 * time.Millisecond
	// manySlowPeers is how many slow peers suggest a common cause.
	manySlowPeers = 3
	// manyRetries is how many retries of requests that were finally answered make a finding.
	manyRetries = 3
	// retryStorm is how many repeats to one peer are a storm, answered or not.
	retryStorm = 20
)

// checkUnanswered looks for requests that had no answer, or had to be repeated.
func (v *Explain) checkUnanswered(t *transaction) {
	about := topic{class: t.class()}
	if t.outcome == unanswered {
		f := v.record(findingKey{kind: kindUnanswered, who: t.responder, about: about}, describeUnanswered, t,
			t.request.Number)
		f.total += uint64(t.retries)
		v.agents.lastUnanswered = f
	}
	if t.retries == 0 {
		return
	}
	f := v.record(findingKey{kind: kindRetries, who: t.responder, about: about}, describeRetries, t, t.request.Number)
	f.total += uint64(t.retries)
	if t.outcome == answered {
		f.amount += uint64(t.retries)
	}
	f.isBelowThreshold = f.amount < manyRetries && f.total < retryStorm
}

func describeUnanswered(v *Explain, f *finding) (summary, cause string) {
	t := f.sample
	summary = fmt.Sprintf("%s did not answer %s%s from %s",
		f.who.inSentence(v.Names), subject(t.request), v.about(t.request), f.requesters.inSentence(v.Names))
	if f.count > 1 {
		summary = fmt.Sprintf("%s did not answer %s %s requests from %s, the first a %s",
			f.who.inSentence(v.Names), grouped(f.count), f.about.class,
			f.requesters.inSentence(v.Names), strings.SplitN(subject(t.request), " ", 2)[1])
	}
	return summary + despiteRetries(f.total), v.whyUnanswered(f)
}

func despiteRetries(count uint64) string {
	if count == 0 {
		return ""
	}
	return ", despite " + render.Count(int(count), "retry")
}

func (v *Explain) whyUnanswered(f *finding) string {
	h := v.history.of(f.who)
	class := f.about.class
	where := target(f.who)
	lastAnswer := h.lastAnswered[classSlot(class)]
	switch method := f.sample.request.MAD.Method(); {
	case v.responses == 0 && v.mads > 20:
		return "the capture has no response from anyone, so it may hold one direction only; if not, " +
			"the requester's own link is down"
	case class.IsSMP() && h.hasBadMKey:
		return "the M_Key is wrong: the node drops such SMPs, and has sent a trap to say so"
	case class.IsSMP() && h.mKey != 0 && !h.takesAnyMKey && len(f.sample.request.MAD) == decode.Size &&
		decode.KeysDiffer(f.sample.request.MAD.Key(), h.mKey):
		return fmt.Sprintf("the M_Key is not that of the SMP which the node answered in frame %d, "+
			"and a node drops SMPs with the wrong key; if both keys are right, it or a link on the way was down",
			lastAnswer)
	case class == decode.ClassSA && lastAnswer > 0 &&
		decode.Builtin().HasSecret(f.sample.request.MAD[:min(len(f.sample.request.MAD), class.DataOffset())]):
		return "the request has an SM_Key, and OpenSM drops one whose key is wrong; if the key is right, " +
			"the subnet manager has stopped or is overloaded"
	case f.who.isLocal():
		return "the requester's own adapter lost the SMP or wants an M_Key; if it answers nothing, " +
			"its driver or firmware has hung"
	case lastAnswer > f.frames[0] && class == decode.ClassSA && v.storms.hasOccurred:
		return "the query storm in this capture: OpenSM drops requests while its queue is too long; " +
			"`stats` names the top talkers"
	case lastAnswer > f.frames[0] && class.IsSMP():
		return "it answered others later, so SMPs are being lost: they have no flow control, " +
			"and a busy switch drops them; look for VL15Dropped and link errors with `errors`"
	case lastAnswer > f.frames[0]:
		return "it answered others later, so it is overloaded, or was away for a while, " +
			"or packets are being lost on the way; `errors` shows bad links"
	case method == decode.MethodTrap:
		return "no subnet manager is there to repress the trap; `sm` shows which ones run"
	case method == decode.MethodReport:
		return "the subscriber has gone without unsubscribing"
	case lastAnswer > 0 && class == decode.ClassSA:
		return fmt.Sprintf("its last answer is frame %d, so the subnet manager has stopped, hung or moved; "+
			"`sm` shows which ones run", lastAnswer)
	case lastAnswer > 0:
		return fmt.Sprintf("its last answer is frame %d, so it, or a link on the way, has gone down since; "+
			"`trace self %s` shows how far the route goes", lastAnswer, where)
	case class == decode.ClassSA:
		return "no subnet manager runs there, or the requester does not share its partition; `sm` shows which ones run"
	case class == decode.ClassPing:
		return "nothing serves ping on that port (`ping --serve`), or there is no route to it"
	case class == decode.ClassDirectedSMP:
		return "the route's last link is down, or the node at its end is dead or wants an M_Key; " +
			"`links` shows the state of the hop before"
	case h.lastSent > 0:
		return fmt.Sprintf("it is alive (it sent frame %d), but has no agent for this class, or wants a key, "+
			"or is in another partition", h.lastSent)
	}
	return fmt.Sprintf("nothing has that address, or the route to it is broken, or it wants a key; "+
		"`trace self %s` shows how far the route goes", where)
}

func describeRetries(v *Explain, f *finding) (summary, cause string) {
	summary = fmt.Sprintf("%s of %s to %s, from %s",
		render.Count(int(f.total), "retry"), render.Count(f.count, f.about.class.String()+" request"),
		f.who.inSentence(v.Names), f.requesters.inSentence(v.Names))
	if f.amount == 0 {
		return summary, "it does not answer, and its requesters keep trying, which adds to the load on it"
	}
	return summary,
		"answers do come in the end, so MADs are being lost on the way (`errors` shows bad links), " +
			"or it answers more slowly than its requesters will wait"
}

func (v *Explain) checkSlow(t *transaction) {
	if t.hasLatency() && t.delay >= slowAnswer {
		v.slowAnswers++
		f := v.record(findingKey{kind: kindSlow, who: t.responder, about: topic{class: t.class()}}, describeSlow, t,
			t.response.Number)
		f.amount = max(f.amount, uint64(t.delay))
	}
}

// agent names whoever answers a class at a peer.
func (v *Explain) agent(f *finding) string {
	if f.about.class == decode.ClassSA {
		return "the SA at " + f.who.inSentence(v.Names)
	}
	return f.who.inSentence(v.Names)
}

func describeSlow(v *Explain, f *finding) (summary, cause string) {
	summary = fmt.Sprintf("%s was slow to answer %s, taking up to %s",
		v.agent(f), render.Count(f.count, f.about.class.String()+" request"), render.Duration(time.Duration(f.amount)))
	if v.perKind[kindSlow] >= manySlowPeers && 2*v.slowAnswers > v.responses {
		return summary,
			"most answers are slow, from several nodes, so the delay is near the requester: its host is overloaded, " +
				"or its own link is congested"
	}
	return summary, v.whyLoaded(f)
}

func (v *Explain) whyLoaded(f *finding) string {
	switch {
	case f.about.class != decode.ClassSA:
		return "its management processor is overloaded, as by several monitors at once, or the route to it is congested"
	case v.storms.hasOccurred:
		return "the query storm in this capture; `stats` names the top talkers"
	}
	return "the subnet manager is sweeping or routing, which holds up the SA, or its host is overloaded; " +
		"see its log, and `stats` for who asks most"
}

func (v *Explain) checkRefusal(t *transaction) {
	const vendorAttributes = 0xff00
	first := t.first()
	status := t.status()
	about := topicOf(first.MAD)
	k := known()
	switch {
	case status&decode.StatusBusy != 0 || about.class == decode.ClassSA && status == decode.StatusNoResources:
		v.record(findingKey{kind: kindBusy, who: t.responder, about: topic{class: about.class}, a: uint64(status)},
			describeBusy, t, t.response.Number)
	case first.Attribute == k.member.Attribute && first.MAD.Method() == decode.MethodSet:
		v.joinRefused(t)
	case about.class.IsSMP() && about.id >= vendorAttributes && first.MAD.Method() != decode.MethodSet &&
		status == decode.StatusUnsupportedAttribute:
		// Asking is the only way to learn whether a node has a vendor's attribute.
	default:
		v.record(findingKey{kind: kindError, about: about, a: uint64(status), b: uint64(first.MAD.Method())},
			describeError, t, t.response.Number)
	}
}

func describeBusy(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s turned away %s from %s: %s",
		v.agent(f), render.Count(f.count, "request"), f.requesters.inSentence(v.Names),
		statusWords(f.sample.status(), f.about.class)), v.whyLoaded(f)
}

func describeError(v *Explain, f *finding) (summary, cause string) {
	t := f.sample
	return fmt.Sprintf("%s refused %s%s from %s: %s%s",
		f.responders.inSentence(v.Names), subject(t.first()), v.about(t.request), f.requesters.inSentence(v.Names),
		statusWords(t.status(), f.about.class), times(f.count)), whyRefused(t)
}

const whyNoPath = "one end is down or unknown to the SM, the two share no partition, or no path has the MTU, " +
	"rate or SL that was asked for"

func whyRefused(t *transaction) string {
	first := t.first()
	status := t.status()
	switch common := status & 0x00fc; {
	case common == decode.StatusBadVersion:
		return fmt.Sprintf("the agent does not support version %d of this class", first.MAD.ClassVersion())
	case common == decode.StatusUnsupportedMethod || common == decode.StatusUnsupportedAttribute:
		return "the agent does not implement this, or nothing there serves the class; " +
			"its ClassPortInfo or CapabilityMask says what it can do"
	case common == decode.StatusInvalidField && first.MAD.Method() == decode.MethodSet:
		return "the node does not take one of the values, such as a port state that cannot follow its present one, " +
			"or it has no such port or block"
	case common == decode.StatusInvalidField:
		return "the node has no such port or block; an adapter answers only for the port whose LID was asked"
	case t.class() != decode.ClassSA:
		return "the meaning of this status is the class's own: see its specification"
	}
	switch status & 0xff00 {
	case decode.StatusNoRecords:
		if first.Attribute == known().path.Attribute {
			return whyNoPath
		}
		return "the SA knows nothing that matches, or hides it because the requester is in another partition"
	case decode.StatusTooManyRecords:
		return "a Get must match one record only: it needs more components, or GetTable"
	case decode.StatusInvalidGID:
		return "a GID in the request is no port's that the SM knows: the port is down, or the subnet prefix is wrong"
	case decode.StatusInsufficientComponents:
		return "the request's component mask lacks a field that the SA needs"
	case decode.StatusRequestDenied:
		return "the SA gives this to trusted requesters only, and the request's SM_Key is missing or wrong"
	case decode.StatusRequestInvalid:
		if attributeName(first) == "P_KeyTableRecord" {
			return "OpenSM gives these to trusted requesters only, and the request has no SM_Key; " +
				"madsh takes it with --sm-key"
		} else if first.MAD.Method() == decode.MethodDelete {
			return "there is nothing to delete: an SM restart or handover has dropped it, or it was never made"
		}
	default:
	}
	return "the SA does not take one of the request's values; its log says which"
}

// checkTable looks at an answer whose status is good.
func (v *Explain) checkTable(t *transaction) {
	r := t.response
	k := known()
	switch {
	case errors.Is(r.Err, capture.ErrIncomplete):
		if !r.CutOff && !r.NotJudged && !t.isSnapped {
			v.record(findingKey{kind: kindTable, who: t.responder, a: uint64(tableCause(r.Err))}, describeTable, t,
				r.Number)
		}
	case t.request.Attribute == k.path.Attribute && r.Attribute == k.path.Attribute && r.Err == nil &&
		r.Message.IsTable() && k.path.Records(r.Message).Len() == 0:
		if t.request.MAD.ComponentMask()&(k.path.dlid.Mask()|k.path.dgid.Mask()) != 0 {
			v.record(findingKey{kind: kindError, about: topicOf(r.MAD)}, describeNoPath, t, r.Number)
		}
	}
}

func describeNoPath(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("the SA at %s has no path for %s%s%s", f.responders.inSentence(v.Names),
		f.requesters.inSentence(v.Names), v.about(f.sample.request), times(f.count)), whyNoPath
}

type phraseCause struct{ phrase, cause string }

// tableCauses maps a phrase in the reassembly error to its likely cause. The last entry matches any error.
var tableCauses = []phraseCause{
	{"ibsim", "ibsim has no RMPP, and cuts a table to one MAD; a real fabric does not"},
	{"its receiver", "the requester gave up: it timed out, exited, or had no memory for the table"},
	{"its sender", "the sender's ACKs did not come in time: the requester has gone, or packets are being lost"},
	{"AttributeOffset", "the SA built the table wrongly"},
	{"its last record", "the SA built the table wrongly"},
	{
		"",
		"segments or their ACKs were lost, or one end went away; if only the capture lost them, " +
			"the requester got its table",
	},
}

func tableCause(err error) int {
	return slices.IndexFunc(tableCauses, func(c phraseCause) bool { return strings.Contains(err.Error(), c.phrase) })
}

func describeTable(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.response
	_, why, _ := strings.Cut(r.Err.Error(), ": ")
	summary = fmt.Sprintf("a table of %s from %s to %s is not whole: %s",
		attributeName(r), f.who.inSentence(v.Names), f.sample.requester.inSentence(v.Names), why)
	if f.count > 1 {
		summary += fmt.Sprintf("; likewise %s more", grouped(f.count-1))
	}
	return summary, tableCauses[f.a].cause
}

// checkStrayAbort is a STOP or an ABORT of a transfer that the capture has no segment of.
func (v *Explain) checkStrayAbort(f *frame.Frame, from, to *peer) {
	v.record(findingKey{kind: kindTable, who: from, b: 1}, describeStrayAbort, singleFrame(f, from, to), f.Number)
}

func describeStrayAbort(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s broke off a transfer of %s with %s%s%s",
			f.who.inSentence(v.Names), attributeName(f.sample.request), f.responders.inSentence(v.Names),
			v.about(f.sample.request), times(f.count)),
		"one end timed out, or the other sent a segment or an ACK that it did not expect"
}
