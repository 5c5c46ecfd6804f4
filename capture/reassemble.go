package capture

import (
	"bytes"
	"fmt"
	"time"

	"madsh/decode"
)

const (
	// maxTransferBytes bounds the data of the transfers that are under way. Past it, as
	// past [Limits.Transfers], the one that has been silent longest is not judged.
	maxTransferBytes = 32 << 20
	// stallAfter is the silence in a transfer that the capture's end does not excuse.
	stallAfter = 5 * time.Second
	// maxFinished is how many transfers are remembered for their resent segments and last ACKs.
	maxFinished = 1024
	// resendWithin is how long after a transfer's end a segment counts as resent.
	resendWithin = 10 * time.Second
)

// finished is a transfer that has ended.
type finished struct {
	origin
	// segments is how many there were, or 0 if the transfer was given up.
	segments uint32
}

// reassembly puts RMPP messages together.
type reassembly struct {
	open     table[transfer]
	finished table[finished]
	bytes    int
	pairing  *pairing
	reorder  *reorderQueue
	// holds is true if segments are held back, and announces if [Options.Abandoned] is set.
	holds, announces bool
	limit            int
	gaps             *Gaps
	free             freeBuffers
}

func (r *reassembly) segment(f *Frame, h decode.RMPP) {
	if h.Segment == 0 || h.First != (h.Segment == 1) {
		f.Err = fmt.Errorf("bad RMPP header: segment %d with First=%t", h.Segment, h.First)
		r.pairing.askIfRequest(f)
		return
	}
	var key exchange
	key.set(f)
	key.response = f.MAD.IsResponse()
	r.adoptKey(&key)
	e := r.open.exact(&key)
	if e != nil && h.First && e.value.joined > 0 && !e.value.startsWith(f.MAD, h) {
		r.giveUp(e, "another transfer took its TID", Unanswered)
		e = nil
	}
	if key.response && (e == nil || h.First) {
		r.pairing.answer(f)
		f.Duplicate = false
	}
	if e != nil && f.Request != 0 && f.Request != e.value.request {
		r.giveUp(e, "another transfer took its TID", Unanswered)
		e = nil
	}
	if e == nil {
		if r.isLate(f, &key, h) {
			return
		}
		r.pairing.askIfRequest(f)
		start := origin{number: f.Number, request: f.Request, asked: f.Time.Add(-f.Latency), retries: f.Retries}
		if data, whole := segmentData(f.MAD, h); h.First && h.Last && whole && hasSoundLength(f.MAD, h) {
			start.describe(f)
			f.Message, f.Err = checkRecords(f.MAD[:key.class.DataOffset()+len(data)])
			r.remember(&key, start, 1)
			return
		}
		e = r.begin(&key, start, f.Asked)
	}
	r.extend(e, f, h)
}

// adoptKey gives a segment the key of its transfer, if another capture point was the first to show that.
func (r *reassembly) adoptKey(key *exchange) {
	if e := r.open.near(key); e != nil && r.pairing.sightings.areOne(&e.key, key) {
		*key = e.key
	} else if e := r.finished.near(key); e != nil && r.pairing.sightings.areOne(&e.key, key) {
		*key = e.key
	}
}

func (t *transfer) startsWith(m decode.MAD, h decode.RMPP) bool {
	data, _ := segmentData(m, h)
	return m.AttrID() == t.message.AttrID() && bytes.HasPrefix(t.message.Data(), data)
}

// isLate deals with a segment of a transfer that has ended.
func (r *reassembly) isLate(f *Frame, key *exchange, h decode.RMPP) bool {
	e := r.finished.exact(key)
	if e == nil {
		return false
	}
	done := &e.value
	isNew := f.Request != 0 && f.Request != done.request || f.Time.Sub(done.latest) > resendWithin ||
		h.First && done.segments == 0 || done.segments != 0 && h.Segment > done.segments
	// A message of one segment is decoded however often it comes.
	if isNew || h.First && h.Last {
		f.Duplicate = !isNew && key.response && done.request != 0
		if f.Duplicate {
			done.describe(f)
		}
		r.finished.remove(e)
		return false
	}
	done.describe(f)
	f.Duplicate = done.segments != 0
	r.finished.touch(e)
	return true
}

func (r *reassembly) begin(key *exchange, start origin, query decode.MAD) *entry[transfer] {
	if r.open.len() >= r.limit {
		r.giveUp(r.open.oldest(), fmt.Sprintf("more than %d transfers were under way at once", r.limit), NotJudged)
	}
	e := r.open.add(key)
	e.value = transfer{origin: start, query: append(e.value.query[:0], query...), message: r.free.get()}
	r.bytes += e.value.bytes()
	return e
}

func (r *reassembly) extend(e *entry[transfer], f *Frame, h decode.RMPP) {
	t := &e.value
	t.describe(f)
	if len(t.query) > 0 {
		f.Asked = t.query
	}
	r.open.touch(e)
	f.Duplicate = t.has(h.Segment)
	if !f.Duplicate {
		r.bytes -= t.bytes()
		t.add(f.MAD, h)
		r.bytes += t.bytes()
	}
	r.reorder.release(t.held)
	const tooBig = "it outgrew the 32 MiB that unfinished transfers may take"
	for r.bytes > maxTransferBytes && r.open.oldest() != e {
		r.giveUp(r.open.oldest(), tooBig, NotJudged)
	}
	if t.isAllSeen() || r.bytes > maxTransferBytes {
		if !t.isAllSeen() {
			f.NotJudged = true
			r.gaps.Transfers++
		}
		r.conclude(e, f, tooBig)
		r.free.put(f.Message)
		return
	}
	t.newest = Frame{Number: f.Number, Packet: f.Packet, Attribute: f.Attribute}
	t.newest.MAD = nil
	if r.holds {
		r.reorder.segmentTicket = &t.held
	}
}

// releaseAll lets every segment go, because somebody is waiting to see them.
func (r *reassembly) releaseAll() {
	for e := range r.open.byAge.All() {
		r.reorder.release(e.value.held)
	}
}

// conclude ends a transfer, and gives a frame its message.
func (r *reassembly) conclude(e *entry[transfer], f *Frame, why string) {
	t := &e.value
	r.bytes -= t.bytes()
	f.Message, f.Err = t.result(why)
	var segments uint32
	if t.isAllSeen() {
		segments = t.last
	}
	r.remember(&e.key, t.origin, segments)
	t.message = nil
	t.strays = nil
	r.open.remove(e)
}

// giveUp ends a transfer on its latest segment. The outcome is that of the wait
// for the rest: [Unanswered] if something went wrong between the two ends.
func (r *reassembly) giveUp(e *entry[transfer], why string, outcome Outcome) {
	t := &e.value
	if outcome == NotJudged {
		r.gaps.Transfers++
	}
	f := t.newest
	isHeld := r.reorder.has(t.held)
	var state itemState
	if isHeld {
		state = r.reorder.read(t.held, &f)
	} else {
		t.describe(&f)
	}
	f.CutOff = outcome == CutOff
	f.NotJudged = outcome == NotJudged
	r.conclude(e, &f, why)
	if isHeld {
		r.reorder.replace(t.held, &f, state)
		r.reorder.release(t.held)
	} else if r.announces {
		f.MAD = f.Message[:e.key.class.DataOffset()]
		r.reorder.push(&f, abandonedItem)
	}
}

func (r *reassembly) remember(key *exchange, start origin, segments uint32) {
	if r.finished.len() >= maxFinished {
		r.finished.remove(r.finished.oldest())
	}
	r.finished.add(key).value = finished{origin: start, segments: segments}
}

// control deals with an ACK, a STOP or an ABORT.
func (r *reassembly) control(f *Frame, h decode.RMPP) {
	// A receiver's packet has the method of the data with its response bit flipped.
	var key exchange
	key.set(f)
	key.reverse()
	key.response = !f.MAD.IsResponse()
	e := r.open.near(&key)
	who := "receiver"
	if e == nil {
		if done := r.finished.near(&key); done != nil {
			f.Transfer = done.value.number
			if h.Type == decode.RMPPAck && done.value.segments != 0 && h.Segment >= done.value.segments {
				r.pairing.acknowledge(f)
			}
			return
		}
		if h.Type == decode.RMPPAck {
			return
		}
		// A sender that aborts may flip the bit or not.
		key.reverse()
		e = r.open.near(&key)
		who = "sender"
		if e == nil {
			key.response = !key.response
			e = r.open.near(&key)
		}
		if e == nil {
			return
		}
	}
	t := &e.value
	f.Transfer = t.number
	switch {
	case h.Type == decode.RMPPStop:
		r.giveUp(e, fmt.Sprintf("its %s stopped it in frame %d", who, f.Number), Unanswered)
	case h.Type == decode.RMPPAbort:
		r.giveUp(e, fmt.Sprintf("its %s aborted it in frame %d", who, f.Number), Unanswered)
	case t.last != 0 && h.Segment >= t.last:
		r.giveUp(e, "it arrived, but the capture lacks part of it", CutOff)
		r.pairing.acknowledge(f)
	}
}

// expire gives up the transfers that have been silent for too long.
func (r *reassembly) expire(c *clock) {
	for e := r.open.oldest(); e != nil && c.isOver(e.value.latest); e = r.open.oldest() {
		r.giveUpSilent(e, "no more of it came", Unanswered)
	}
}

// finish gives up the transfers that the capture ends in.
func (r *reassembly) finish(end time.Time) {
	for e := r.open.oldest(); e != nil; e = r.open.oldest() {
		if end.Sub(e.value.latest) >= stallAfter {
			r.giveUpSilent(e, "no more of it came", Unanswered)
		} else {
			r.giveUpSilent(e, "the capture ends before it does", CutOff)
		}
	}
}

func (r *reassembly) giveUpSilent(e *entry[transfer], why string, outcome Outcome) {
	switch t := &e.value; {
	case t.last != 0 && !t.has(1) && t.request == 0:
		r.giveUp(e, "the capture begins after it does", CutOff)
	case t.last != 0:
		r.giveUp(e, "part of it was lost", Unanswered)
	default:
		r.giveUp(e, why, outcome)
	}
}

// freeBuffers is the memory of messages that have been returned, for the next ones.
type freeBuffers []decode.MAD

func (s *freeBuffers) put(m decode.MAD) {
	const maxCount = 64
	const maxSize = 32 << 10
	if m != nil && len(*s) < maxCount && cap(m) <= maxSize {
		*s = append(*s, m[:0])
	}
}

func (s *freeBuffers) get() decode.MAD {
	last := len(*s) - 1
	if last < 0 {
		return nil
	}
	m := (*s)[last]
	*s = (*s)[:last]
	return m
}
