package analysis

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/model/refusal"
	"madsh/internal/render"
)

const (
	// manyRetries is how many retries of requests that were finally answered make a finding.
	manyRetries = 3
	// retryStorm is how many repeats to one peer are a storm, answered or not.
	retryStorm = 20
)

// checkUnanswered looks for requests that had no answer, or had to be repeated.
func (v *Explain) checkUnanswered(t *transaction) {
	about := topic{class: t.class()}
	if t.outcome == unanswered {
		key := findingKey{kind: kindUnanswered, who: t.responder, about: about}
		cause := v.whySADrops(t)
		if cause != "" {
			key.about = topicOf(t.request.MAD)
		}
		describe := func(v *Explain, f *finding) (string, string) {
			return v.summarizeUnanswered(f), cmp.Or(cause, v.whyUnanswered(f))
		}
		f := v.record(key, describe, t, t.request.Number)
		f.total += uint64(t.retries)
		v.agents.lastUnanswered = f
	}
	if t.retries == 0 || isTrapBurst(t) {
		return
	}
	f := v.record(findingKey{kind: kindRetries, who: t.responder, about: about}, describeRetries, t, t.request.Number)
	f.total += uint64(t.retries)
	if t.outcome == answered {
		f.amount += uint64(t.retries)
	}
	f.isBelowThreshold = f.amount < manyRetries && f.total < retryStorm
}

// isTrapBurst is true of equal traps that came too quickly to be retries. A node may give all its traps one TID.
func isTrapBurst(t *transaction) bool {
	const minResendTime = 100 * time.Millisecond
	return t.request.MAD.Method() == decode.MethodTrap && t.outcome == answered && t.latency() < minResendTime
}

// whySADrops is the cause of an SA's silence if the request or an SMInfo shows it, or "".
func (v *Explain) whySADrops(t *transaction) string {
	if !isToSA(t) {
		return ""
	}
	if seen, ok := v.sa.states[t.responder.lid]; ok && seen.isNear(t.request) &&
		v.history.of(t.responder).lastAnswered[classSlot(decode.ClassSA)] < min(seen.frame, t.request.Number) {
		return fmt.Sprintf("the SM there is in the state %s (%s), and only the master serves the SA; "+
			"`sm` shows which ones run", seen.state, seen.source())
	}
	return refusal.NeverServed(t.request.MAD)
}

func isToSA(t *transaction) bool {
	return t.class() == decode.ClassSA && t.request.MAD.Method() != decode.MethodReport
}

func (v *Explain) summarizeUnanswered(f *finding) string {
	t := f.sample
	summary := fmt.Sprintf("%s did not answer %s%s from %s",
		f.who.inSentence(v.Names), subject(t.request), v.about(t.request), f.requesters.inSentence(v.Names))
	if f.count > 1 {
		summary = fmt.Sprintf("%s did not answer %s %s requests from %s, the first a %s",
			f.who.inSentence(v.Names), render.Grouped(f.count), f.about.class,
			f.requesters.inSentence(v.Names), strings.SplitN(subject(t.request), " ", 2)[1])
	}
	return summary + despiteRetries(f.total)
}

func despiteRetries(count uint64) string {
	if count == 0 {
		return ""
	}
	return ", despite " + render.Count(int(count), "retry")
}

// whyUnanswered is rarely sure, since silence has many causes. It says what the capture shows of the peer.
func (v *Explain) whyUnanswered(f *finding) string {
	h := v.history.of(f.who)
	class := f.about.class
	request := f.sample.request.MAD
	lastAnswer := h.lastAnswered[classSlot(class)]
	trace := fmt.Sprintf("`trace self %s` shows how far the route goes", target(f.who))
	switch {
	case v.responses == 0 && v.mads > 20 && !f.sample.request.Log.IsLogged:
		return possibly("`ports` on the requester; the capture has no response from anyone",
			"the capture holds one direction only", "the requester's own link is down")
	case class.IsSMP() && h.hasBadMKey:
		return "the M_Key is wrong: the node drops such SMPs, and has sent a trap to say so"
	case class.IsSMP() && h.mKey != 0 && !h.takesAnyMKey && len(request) == decode.Size &&
		decode.KeysDiffer(request.Key(), h.mKey):
		return fmt.Sprintf("the M_Key is not that of the SMP which the node answered in frame %d, "+
			"and a node drops SMPs with the wrong key; if both keys are right, it or a link on the way was down",
			lastAnswer)
	case isToSA(f.sample):
		return v.whySASilent(f, lastAnswer)
	case f.who.isLocal():
		return possibly("the requester's kernel log", "the requester's own adapter wants an M_Key",
			"its driver or firmware lost the SMP, or has hung")
	case request.Method() == decode.MethodTrap && class.IsSMP():
		return possibly("`sm` shows which ones run", "no subnet manager is there to repress the trap",
			"the trap or its repression was lost")
	case request.Method() == decode.MethodReport:
		return possibly(trace, "the subscriber has gone without unsubscribing", "its port is out of reach")
	case lastAnswer > f.frames[0]:
		return possibly(fmt.Sprintf("`errors` shows bad links and VL15Dropped; it answered again in frame %d",
			lastAnswer), "the request or its answer was lost", "the agent dropped it", "the node was away for a while")
	case lastAnswer > 0:
		return possibly(fmt.Sprintf("%s; its last answer is frame %d", trace, lastAnswer),
			"the node has gone down", "a link on the way has", "its agent has stopped")
	case class == decode.ClassPing:
		return possibly(trace, "nothing serves ping on that port (`ping --serve`)", "there is no route to it")
	case class == decode.ClassDirectedSMP:
		return possibly("`links` shows the state of each hop", "a link of the route is down",
			"the node at its end is dead", "it wants an M_Key")
	case h.lastSent > 0:
		return possibly(fmt.Sprintf("`smp get PortInfo %s` shows its capabilities; it sent frame %d, so it was up",
			target(f.who), h.lastSent), "it has no agent for this class", "it wants a key",
			"it is in another partition", "the route to it is broken")
	}
	return possibly(trace, "nothing has that address", "the route to it is broken", "it wants a key")
}

func (v *Explain) whySASilent(f *finding, lastAnswer int) string {
	next := "`sm` shows which SMs run, and the SM's log names what it drops"
	switch {
	case lastAnswer > f.frames[0]:
		next += fmt.Sprintf("; it answered again in frame %d", lastAnswer)
	case lastAnswer > 0:
		next += fmt.Sprintf("; its last answer is frame %d", lastAnswer)
	}
	causes := append(refusal.Drops(f.sample.request.MAD), "the request or its answer was lost")
	return possibly(next+v.stormNote(), causes...)
}

// stormNote points to a storm of SA queries, which need not be the cause.
func (v *Explain) stormNote() string {
	if v.storms.firstAtSA == 0 {
		return ""
	}
	return fmt.Sprintf("; a query storm starts at frame %d, and `stats` names the top talkers", v.storms.firstAtSA)
}

func describeRetries(v *Explain, f *finding) (summary, cause string) {
	summary = fmt.Sprintf("%s of %s to %s, from %s",
		render.Count(int(f.total), "retry"), render.Count(f.count, f.about.class.String()+" request"),
		f.who.inSentence(v.Names), f.requesters.inSentence(v.Names))
	if f.amount == 0 {
		return summary, "it does not answer, and its requesters keep trying"
	}
	return summary, possibly("`errors` shows bad links, and a capture at the agent shows which tries arrive",
		"MADs are lost on the way", "the agent drops some", "it answers more slowly than its requesters will wait")
}
