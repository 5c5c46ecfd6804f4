package analysis

import (
	"cmp"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/render/frame"
)

// way is where a peer's address last led. The model forgets a cable that is lost, so it cannot be asked afterwards.
type way struct {
	// source is the capture's file or port, and arrival the model's port.
	source  string
	arrival *model.Port
	end     *site
	// exits are the ports by which a directed route leaves each node, as of a version of the links.
	exits   []*site
	version int
}

// wayTo brings up to date the way to the agent that a frame asks, or that it comes from.
func (v *Explain) wayTo(f *frame.Frame, agent *peer) *way {
	w := &v.history.of(agent).way
	at := v.model.Locate(f.Frame)
	if at == nil || at == w.arrival && w.version == v.fabric.links.version && w.source == f.Port {
		return w
	}
	*w = way{
		source: f.Port, arrival: at, end: v.siteOf(endOf(at.Port)), exits: w.exits[:0], version: v.fabric.links.version,
	}
	if f.MAD.Class() != decode.ClassDirectedSMP {
		return w
	}
	hop := v.model.Origin(f.Frame)
	for _, number := range f.MAD.Route() {
		if hop != nil {
			hop = hop.Owner().Port(number)
		}
		if hop != nil {
			w.exits = append(w.exits, v.siteOf(hop.Port))
			hop = hop.Beyond()
		}
	}
	if hop != at { // the route starts at another port than the capturing one
		w.exits = w.exits[:0]
	}
	return w
}

// noteAnswer records that an agent, and the links to it, were there when it was asked.
func (v *Explain) noteAnswer(f *frame.Frame, agent *peer, selected bool) {
	w := v.wayTo(f, agent)
	if w.end == nil || w.source != f.Port {
		return
	}
	asked := max(f.Request, w.end.lastAsked)
	w.end.lastAsked = asked
	w.end.lastAnswer = f.Number
	if s := w.end.silence; s != nil && s.back == 0 {
		s.back = f.Number
		w.end.comeBack(f.Number)
	}
	w.end.wasSelected = selected
	for _, exit := range w.exits {
		exit.lastAsked = max(exit.lastAsked, f.Request)
	}
	class := f.MAD.Class()
	if m := w.end.manager; m != nil && (class == decode.ClassSA || class.IsSMP() && f.MAD.AttrID() == model.SMInfoID) {
		m.service.lastAsked = max(m.service.lastAsked, f.Request)
	}
	if selected {
		v.coverage.noteAnswer(f, w.arrival)
	}
}

// wayOf returns the way that a request took, or nil.
func (v *Explain) wayOf(request *frame.Frame, agent *peer) *way {
	if request.MAD.Class() != decode.ClassDirectedSMP {
		if at := v.model.Locate(request.Frame); at != nil {
			return &way{end: v.siteOf(endOf(at.Port))}
		}
		return nil
	}
	if w := &v.history.of(agent).way; w.end != nil && w.source == request.Port {
		return w
	}
	return nil
}

// foldSilence reports whether a request's retries, or its lack of an answer, are symptoms of a known fault.
func (v *Explain) foldSilence(t *transaction) bool {
	if t.outcome != unanswered && t.retries == 0 {
		return false
	}
	request := t.request
	cause := v.causeOfSilence(t)
	if cause == nil {
		return false
	}
	switch {
	case t.outcome != unanswered:
	case request.MAD.Class().IsSMP() && request.MAD.AttrID() == model.SMInfoID:
		cause.explain(lostPolls, request.Number)
	default:
		cause.explain(lostRequests, request.Number)
	}
	if t.retries > 0 {
		cause.explain(repeatedRequests, request.Number)
		cause.symptom(repeatedRequests).count += t.retries - 1
	}
	return true
}

func (v *Explain) causeOfSilence(t *transaction) *incident {
	request := t.request
	w := v.wayOf(request, t.responder)
	number := request.Number
	if cause := v.badKeyOf(t, w); cause != nil {
		return cause
	}
	// An answer cannot reach a requester that has been lost, such as a switch that sent a last trap.
	if p := v.model.Subnet(request.Frame).Port(t.requester.lid); p != nil {
		if cause := v.siteOf(p.Port).awayBetween(number, number); cause != nil {
			return cause
		}
	}
	if w == nil {
		return nil
	}
	var cause *incident
	if m := w.end.manager; m != nil && isForManager(t) {
		cause = m.service.awayBetween(number, number)
	}
	for _, s := range w.exits {
		cause = cmp.Or(cause, s.awayBetween(number, number))
	}
	return cmp.Or(cause, w.end.awayBetween(number, number))
}

// isForManager is true of the requests that a port answers only while a subnet manager runs there.
func isForManager(t *transaction) bool {
	m := t.request.MAD
	return isToSA(t) || m.Class().IsSMP() && (m.AttrID() == model.SMInfoID || m.Method() == decode.MethodTrap)
}

// foldMissingPath reports whether the SA has no path because the destination was lost.
func (v *Explain) foldMissingPath(t *transaction) bool {
	path := pathRecord()
	request := t.request
	if request.Attribute != path.Attribute || len(v.fabric.links.all) == 0 || len(request.MAD) < decode.Size {
		return false
	}
	answer := t.response.Message
	isEmpty := t.status() == 0 && answer.IsTable() && t.response.Err == nil && path.Records(answer).Len() == 0
	if !isEmpty && t.status() != decode.StatusNoRecords && t.status() != decode.StatusInvalidGID {
		return false
	}
	var destination *site
	asked := path.View(request.MAD)
	if mask := request.MAD.ComponentMask(); mask&path.DGID.Mask() != 0 {
		destination = v.fabric.links.lost[asked.Get(path.DGID).GID().GUID()]
	} else if p := v.model.Subnet(request.Frame).Port(decode.LID(asked.Uint(path.DLID))); p != nil {
		destination = v.fabric.sites[p.Port]
	}
	if destination == nil || destination.current() == nil {
		return false
	}
	destination.current().explain(missingPaths, t.response.Number)
	return true
}
