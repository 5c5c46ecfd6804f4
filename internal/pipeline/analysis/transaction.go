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
	repeated  // another sending of such a request
)

// outcomeOf gives the stream's judgement of a request in the terms of transactions.
var outcomeOf = [...]outcome{
	capture.Answered: answered, capture.Unanswered: unanswered, capture.CutOff: cutOff, capture.NotJudged: notJudged,
}

// transaction is a request, its repetitions, and its response.
type transaction struct {
	// request is the first sending, and response the frame that completed the
	// answer. Either is noFrame if there is none.
	request, response *frame.Frame
	asker, answerer   *peer
	outcome           outcome
	retries           int
	lastSent          time.Time
	// delay is the time from the last sending to the first sign of an answer.
	delay time.Duration
	// connection is the first frame of the CM connection that this is part of, or 0.
	connection int
	selected   bool
	// isSnapped is true if the capture lacks the end of a frame.
	isSnapped bool

	// What the tracker needs while it waits.
	isAnswering bool // a table's first segment, or an MRA, has come
	// askerName and answererName are as they were at the time, since a LID may pass to another node before its turn.
	askerName, answererName string
	// turn is its place among the results, if they are in the order of the requests.
	turn spill.Ticket
	age  agelist.Place[transaction]

	// The frames point here when they must outlast the source's. These are kept from one use of the transaction to the next.
	keptRequest, keptResponse *keptFrame
}

// noFrame has the number 0, and is never changed.
var noFrame = &frame.Frame{Frame: new(capture.Frame)}

func (t *transaction) keepRequest(f *frame.Frame) {
	if t.keptRequest == nil {
		t.keptRequest = new(keptFrame)
	}
	t.request = t.keptRequest.keep(f)
}

func (t *transaction) keepResponse(f *frame.Frame) {
	if t.keptResponse == nil {
		t.keptResponse = new(keptFrame)
	}
	t.response = t.keptResponse.keep(f)
}

// first is the request, or failing that the response.
func (t *transaction) first() *frame.Frame {
	if t.request.Number != 0 {
		return t.request
	}
	return t.response
}

func (t *transaction) class() decode.Class { return t.first().MAD.Class() }

// isOfNewRequest is true of exactly one transaction for each request.
func (t *transaction) isOfNewRequest() bool {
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

// copyTo makes another transaction a copy that shares no bytes with the tracker or the source.
func (t *transaction) copyTo(c *transaction) *transaction {
	request := c.keptRequest
	response := c.keptResponse
	*c = *t
	c.age = agelist.Place[transaction]{}
	c.keptRequest = request
	c.keptResponse = response
	if t.request != noFrame {
		c.keepRequest(t.request)
	}
	if t.response != noFrame {
		c.keepResponse(t.response)
	}
	return c
}

// spares are transactions whose memory can be used again.
type spares []*transaction

func (s *spares) take() *transaction {
	last := len(*s) - 1
	if last < 0 {
		return new(transaction)
	}
	t := (*s)[last]
	*s = (*s)[:last]
	return t
}

func (s *spares) give(t *transaction) {
	t.request = nil
	t.response = nil
	if t.keptRequest.isLarge() || t.keptResponse.isLarge() {
		t.keptRequest = nil
		t.keptResponse = nil
	}
	*s = append(*s, t)
}

// keptFrame is a copy of a frame and its message, without the link's bytes or its request's.
type keptFrame struct {
	frame.Frame
	captured capture.Frame
	store    []byte
}

func (k *keptFrame) keep(f *frame.Frame) *frame.Frame {
	k.Frame, k.captured = *f, *f.Frame
	k.Frame.Frame = &k.captured
	k.Record = pcap.Record{}
	k.Asked = nil
	k.store = k.CopyTo(&k.captured, k.store[:0])
	return &k.Frame
}

func (k *keptFrame) isLarge() bool { return k != nil && cap(k.store) > 4*decode.Size }
