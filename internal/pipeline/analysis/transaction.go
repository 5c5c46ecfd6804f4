package analysis

import (
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/file/spill"
	"madsh/internal/pipeline/agelist"
	"madsh/internal/pipeline/cm"
	"madsh/internal/render/frame"
	"madsh/pcap"
)

// outcome is how a transaction ended.
type outcome uint8

const (
	answered outcome = iota
	unanswered
	cutOff    // the capture ends too soon to tell
	unasked   // a response whose request is not in the capture
	oneWay    // a message that has no answer
	notJudged // given up at a limit
	late      // an answer to a request whose transaction had ended
	repeated  // a retry of a request whose transaction had ended
)

// outcomeOf converts the stream's outcome of a request.
var outcomeOf = [...]outcome{
	capture.Answered: answered, capture.Unanswered: unanswered, capture.CutOff: cutOff, capture.NotJudged: notJudged,
}

// transaction is a request, its repetitions, and its response.
type transaction struct {
	// request is the first sending, and response the frame that completed the
	// answer. Either is noFrame if there is none.
	request, response    *frame.Frame
	requester, responder *peer
	outcome              outcome
	retries              int
	lastSent             time.Time
	// delay is the time from the last sending to the first sign of an answer.
	delay time.Duration
	// connection is the first frame of the CM connection that this is part of, or 0.
	connection int
	selected   bool
	// isSnapped is true if the capture lacks the end of a frame.
	isSnapped bool

	// What the tracker needs while it waits.
	isAnswering bool // a table's first segment, or an MRA, has come
	// requesterName and responderName are saved early, since a LID may be reassigned before the result is printed.
	requesterName, responderName string
	// ticket is its position in the reorder queue, if there is one.
	ticket spill.Ticket
	age    agelist.Place[transaction]
}

// noFrame has the number 0, and is never changed.
var noFrame = &frame.Frame{Frame: new(capture.Frame)}

// first is the request, or failing that the response.
func (t *transaction) first() *frame.Frame {
	if t.request.Number != 0 {
		return t.request
	}
	return t.response
}

func (t *transaction) class() decode.Class { return t.first().MAD.Class() }

// countsAsRequest is true of exactly one transaction for each request.
func (t *transaction) countsAsRequest() bool {
	return t.outcome == answered || t.outcome == unanswered || t.outcome == cutOff || t.outcome == notJudged
}

func (t *transaction) hasLatency() bool {
	return (t.outcome == answered || t.outcome == late) && !t.response.Time.IsZero()
}

func (t *transaction) latency() time.Duration { return max(t.response.Latency, 0) }

// status is the response's, or 0 if there is none.
func (t *transaction) status() decode.Status { return t.response.MAD.Status() }

// isRefused is true of an answer that says no. A redirect only says "ask there".
func (t *transaction) isRefused() bool { return isRefusal(t.response.MAD) }

func isRefusal(m decode.MAD) bool {
	return m.Status()&^decode.StatusRedirect != 0 && m.IsResponse() || cm.Is(m, cm.REJ)
}

// clone returns a copy that shares no bytes with the tracker or the source.
func (t *transaction) clone() *transaction {
	c := *t
	c.age = transaction{}.age
	c.request = cloneFrame(t.request)
	c.response = cloneFrame(t.response)
	return &c
}

// cloneFrame copies a frame and its message, without the link's bytes or its request's.
func cloneFrame(f *frame.Frame) *frame.Frame {
	if f == noFrame {
		return f
	}
	captured := *f.Frame
	captured.Record = pcap.Record{}
	captured.Asked = nil
	captured.CopyTo(&captured, nil)
	c := *f
	c.Frame = &captured
	return &c
}
