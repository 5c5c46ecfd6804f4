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
)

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
		return summary, possibly("most answers are slow, from several nodes, so look near the requester",
			"its host is overloaded", "its own link is congested")
	}
	if f.about.class == decode.ClassSA {
		return summary, possibly("the SM's log, and `stats` for who asks most"+v.stormNote(),
			"a sweep or routing holds up the SA", "its queue is long", "its host is overloaded")
	}
	return summary, possibly("`stats` shows who else asks it, and PortXmitWait in `counters` shows congestion",
		"its agent is slow or has many requests", "the route to it is congested", "the requester's host is overloaded")
}

func (v *Explain) checkRefusal(t *transaction) {
	const vendorAttributes = 0xff00
	first := t.first()
	status := t.status()
	about := topicOf(first.MAD)
	switch {
	case v.checkSARefusal(t, status):
	case status&decode.StatusBusy != 0 || about.class == decode.ClassSA && status == decode.StatusNoResources:
		v.record(findingKey{kind: kindBusy, who: t.responder, about: topic{class: about.class}, a: uint64(status)},
			describeBusy, t, t.response.Number)
	case about.class.IsSMP() && about.id >= vendorAttributes && first.MAD.Method() != decode.MethodSet &&
		status == decode.StatusUnsupportedAttribute:
		// Asking is the only way to learn whether a node has a vendor's attribute.
	case first.MAD.IsRegisterQuery() && status == decode.StatusUnsupportedRegister:
		// The same holds for a register.
	default:
		describe := func(v *Explain, f *finding) (string, string) { return v.summarizeError(f), whyRefused(f.sample) }
		v.record(findingKey{kind: kindError, about: about, a: uint64(status), b: uint64(first.MAD.Method())},
			describe, t, t.response.Number)
	}
}

func describeBusy(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s turned away %s from %s: %s",
			v.agent(f), render.Count(f.count, "request"), f.requesters.inSentence(v.Names),
			statusWords(f.sample.status(), f.about.class)),
		"it says no more than that; its log may say what it lacks, and `stats` shows who asks most" + v.stormNote()
}

func (v *Explain) summarizeError(f *finding) string {
	t := f.sample
	return fmt.Sprintf("%s refused %s%s from %s: %s%s",
		f.responders.inSentence(v.Names), subject(t.first()), v.about(t.request), f.requesters.inSentence(v.Names),
		statusWords(t.status(), f.about.class), times(f.count))
}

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
		return possibly("a Get with the same modifier works if the port or block exists",
			"the node does not take one of the values, such as a port state that cannot follow its present one",
			"it has no such port or block")
	case common == decode.StatusInvalidField:
		return "the node has no such port or block; an adapter answers only for the port whose LID was asked"
	case t.class() != decode.ClassSA:
		return "the meaning of this status is the class's own: see its specification"
	}
	switch status & 0xff00 {
	case decode.StatusNoRecords:
		return "the SA knows nothing that matches, or hides it because the requester is in another partition"
	case decode.StatusTooManyRecords:
		return "a Get must match one record only: it needs more components, or GetTable"
	case decode.StatusInvalidGID:
		return possibly("`sa table NodeRecord` lists the ports", "a GID in the request is no port's that the SM knows",
			"its prefix is not the subnet's")
	case decode.StatusInsufficientComponents:
		return "the request's component mask lacks a field that the SA needs"
	case decode.StatusRequestDenied:
		return "the SA gives this to trusted requesters only, and the request's SM_Key is missing or wrong"
	case decode.StatusRequestInvalid:
		if attributeName(first) == "P_KeyTableRecord" {
			return "OpenSM gives these to trusted requesters only, and the request has no SM_Key; " +
				"madsh takes it with --sm-key"
		} else if first.MAD.Method() == decode.MethodDelete {
			return possibly("the SM's log", "an SM restart or handover has dropped the record", "it was never made",
				"the requester may not delete it")
		}
	default:
	}
	return "the SA does not take one of the request's values; its log says which"
}

// checkTable looks at an answer whose status is good.
func (v *Explain) checkTable(t *transaction) {
	path := pathRecord()
	r := t.response
	switch {
	case errors.Is(r.Err, capture.ErrIncomplete):
		if !r.CutOff && !r.NotJudged && !t.isSnapped {
			v.record(findingKey{kind: kindTable, who: t.responder, a: uint64(tableCause(r.Err))}, describeTable, t,
				r.Number)
		}
	case r.Attribute == path.Attribute && r.Err == nil && r.Message.IsTable() && path.Records(r.Message).Len() == 0:
		if t.request.MAD.Method() == decode.MethodGetMulti ||
			t.request.MAD.ComponentMask()&(path.DLID.Mask()|path.DGID.Mask()) != 0 {
			v.checkSARefusal(t, decode.StatusNoRecords)
		}
	}
}

type phraseCause struct{ phrase, cause string }

// tableCauses maps a phrase in the reassembly error to its likely cause. The last entry matches any error.
var tableCauses = []phraseCause{
	{"ibsim", "ibsim has no RMPP, and cuts a table to one MAD; a real fabric does not"},
	{"its receiver", "the requester gave up; the status in its STOP or ABORT says why"},
	{"its sender", "the sender gave up; the status in its ABORT says why"},
	{"AttributeOffset", "the SA built the table wrongly"},
	{"its last record", "the SA built the table wrongly"},
	{"", possibly("the requester's last ACK says how much it got", "segments or their ACKs were lost",
		"one end went away", "only the capture lost them")},
}

func tableCause(err error) int {
	return slices.IndexFunc(tableCauses, func(c phraseCause) bool { return strings.Contains(err.Error(), c.phrase) })
}

func describeTable(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.response
	_, why, _ := strings.Cut(r.Err.Error(), ": ")
	summary = fmt.Sprintf("a table of %s from %s to %s is not whole: %s",
		attributeName(r), f.who.inSentence(v.Names), f.sample.requester.inSentence(v.Names), why)
	return summary + likewise(f.count), tableCauses[f.a].cause
}

// checkStrayAbort is a STOP or an ABORT of a transfer that the capture has no segment of.
func (v *Explain) checkStrayAbort(f *frame.Frame, from, to *peer) {
	v.record(findingKey{kind: kindTable, who: from, b: 1}, describeStrayAbort, singleFrame(f, from, to), f.Number)
}

func describeStrayAbort(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s broke off a transfer of %s with %s%s%s",
			f.who.inSentence(v.Names), attributeName(f.sample.request), f.responders.inSentence(v.Names),
			v.about(f.sample.request), times(f.count)),
		"the capture has no segment of it; the status in the STOP or ABORT says why it ended"
}
