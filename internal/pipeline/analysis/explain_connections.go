package analysis

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// checkConnection looks at one exchange of a CM connection.
func (v *Explain) checkConnection(t *transaction) {
	request := t.request.MAD
	response := t.response.MAD
	about := topicOf(t.first().MAD)
	if cm.Is(request, cm.REQ) {
		v.connectionAsked(t)
	}
	closing := &v.closing[t.connection%len(v.closing)]
	switch {
	case cm.Is(response, cm.REJ):
		reason := fieldNumber(t.response, "Reason")
		v.record(findingKey{kind: kindRejected, who: t.responder, about: about, a: reason}, describeRejected, t,
			t.response.Number)
	case cm.Is(response, cm.SIDRREP) || cm.Is(response, cm.APR):
		if status := fieldNumber(t.response, statusField(response)); status != 0 {
			v.record(findingKey{kind: kindRejected, who: t.responder, about: about, a: status}, describeDeclined,
				t, t.response.Number)
		}
	case cm.Is(response, cm.DREP):
		*closing = t.connection
	case t.outcome == unanswered && (cm.Is(request, cm.REQ) || cm.Is(request, cm.REP)):
		v.record(findingKey{kind: kindHalfMade, who: t.responder, about: about}, describeHalfMade, t,
			t.request.Number).total += uint64(t.retries)
		return
	}
	// Where both ends disconnect at once, one DREP is enough.
	if !cm.Is(request, cm.DREQ) || t.outcome != unanswered || *closing != t.connection || t.connection == 0 {
		v.checkUnanswered(t)
	}
}

func statusField(response decode.MAD) string {
	if cm.Is(response, cm.APR) {
		return "APStatus"
	}
	return "Status"
}

// service says what a request asks to connect to, such as " to TCP port 7174", or is "".
func service(request *frame.Frame) string {
	id, ok := field(request, "ServiceID")
	if !ok {
		return ""
	}
	if words := id.AppendWords(nil); len(words) > 0 {
		return " to " + string(words)
	}
	return " to service " + id.String()
}

func describeRejected(v *Explain, f *finding) (summary, cause string) {
	t := f.sample
	what := "a connection" + service(t.request) + " from "
	if !cm.Is(t.request.MAD, cm.REQ) {
		what = "a half-made connection with "
	}
	return fmt.Sprintf("%s rejected %s%s: reason %s%s", f.who.inSentence(v.Names), what,
		f.requesters.inSentence(v.Names), fieldText(t.response, "Reason"), times(f.count)), whyRejected(f.a)
}

func whyRejected(reason uint64) string {
	switch reason {
	case 1, 2, 3, 27:
		return "the rejecting end is out of queue pairs or memory, " +
			"or was asked for more outstanding reads than its adapter allows"
	case 4:
		return "the rejecting end timed out: the other application was too slow to accept, " +
			"or its answer was lost"
	case 6, 7, 10, 30:
		return "one end still remembers an earlier connection with the same IDs or queue pair, " +
			"as after the other's restart; a second try usually works"
	case 8:
		return "nothing listens there: the server is not running, or is bound to another port or address"
	case 12, 13, 18, 19:
		return "the request's path names an address that the port does not have: a stale path record, " +
			"or on RoCE the wrong GID index or VLAN"
	case 24, 25:
		return "the service is at another port, which the rejection names; the requester should try there"
	case 26:
		return "the path's MTU is more than the rejecting port can do; on RoCE, the two interfaces' MTUs differ"
	case 28:
		return "the application said no, or exited, or its backlog was full; " +
			"the rejection's private data may say why (-V)"
	}
	return "the rejecting end does not take that part of the request; `flow --frame N` shows the exchange, " +
		"and -V each field"
}

func describeDeclined(v *Explain, f *finding) (summary, cause string) {
	t := f.sample
	status := fieldText(t.response, statusField(t.response.MAD))
	if cm.Is(t.response.MAD, cm.APR) {
		return fmt.Sprintf("%s declined an alternate path from %s: %s%s",
				f.who.inSentence(v.Names), f.requesters.inSentence(v.Names), status, times(f.count)),
			"it does not support path migration, or cannot use that path; " +
				"the connection goes on with no path to fail over to"
	}
	return fmt.Sprintf("%s declined a datagram service lookup%s from %s: %s%s",
			f.who.inSentence(v.Names), service(t.request), f.requesters.inSentence(v.Names), status, times(f.count)),
		"nothing offers that service there, or its application said no"
}

func describeHalfMade(v *Explain, f *finding) (summary, cause string) {
	t := f.sample
	who := f.who.inSentence(v.Names)
	despite := despiteRetries(f.total)
	if cm.Is(t.request.MAD, cm.REP) {
		return fmt.Sprintf("%s accepted %s, but %s never confirmed with an RTU%s",
				f.requesters.inSentence(v.Names), render.Count(f.count, "connection"), who, despite),
			"the REP does not reach the client, as when the route or the partition works one way only, " +
				"or the client has gone"
	}
	summary = fmt.Sprintf("%s asked for %s%s, and %s sent neither REP nor REJ%s",
		f.requesters.inSentence(v.Names), render.Count(f.count, "connection"), service(t.request), who, despite)
	switch {
	case t.isAnswering:
		return summary, "it asked for more time with an MRA, and its application never accepted"
	case v.history.of(f.who).lastSent > 0:
		return summary,
			"it is alive, so its application is stuck, or the two are in different partitions, " +
				"or packets are being lost"
	}
	return summary,
		"it is down or out of reach: a stale path, a partition that the two do not share, " +
			"or on RoCE a firewall that drops UDP port 4791"
}
