package analysis

import (
	"cmp"
	"errors"

	"madsh/internal/file/spill"
	"madsh/internal/pipeline"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

const (
	// maxQueuedBytes of transactions can wait behind one that has not ended.
	maxQueuedBytes = 4 << 30
	// shownRecords and listedRecords are how many of a table's records text and JSON give.
	shownRecords  = 8
	listedRecords = 1000
)

// Transactions puts each request beside its response.
type Transactions struct {
	*tracker
	words *render.Printer
	// order is the reorder queue. It has a record for each transaction in order, which is empty until that has ended.
	order spill.Queue
	// outOfOrder is how many were emitted out of order.
	outOfOrder int

	count int
	total counts
	// slid and dlid are the ends of the last path that the SA gave.
	slid, dlid uint64
}

// NewTransactions emits transactions in the order of their requests, or for a live or piped source, as they end.
func NewTransactions(options Options) *Transactions {
	v := &Transactions{words: &render.Printer{Names: options.Names}}
	v.tracker = newTracker(options, v.add)
	if !v.Live && !v.Piped {
		v.asked = v.reserve
		v.dropped = v.release
	}
	return v
}

// Take implements [View].
func (v *Transactions) Take(f *frame.Frame) error {
	if err := v.tracker.Take(f); err != nil {
		return err
	}
	return v.emitEnded()
}

// Close implements [View].
func (v *Transactions) Close() {
	v.tracker.Close()
	v.order.Close()
}

func (v *Transactions) reserve(t *transaction) {
	t.ticket = v.order.Push(nil)
	v.name(t)
}

// name gives a transaction the names that it lacks, as they are now.
func (v *Transactions) name(t *transaction) {
	t.requesterName = cmp.Or(t.requesterName, t.requester.name(v.Names))
	t.responderName = cmp.Or(t.responderName, t.responder.name(v.Names))
}

func (v *Transactions) release(t *transaction) {
	if v.order.Has(t.ticket) {
		v.order.Remove(t.ticket)
	}
}

func (v *Transactions) add(t *transaction) error {
	if t.response != noFrame {
		t.responderName = t.responder.name(v.Names) // the answer may have given it
	}
	v.name(t)
	switch {
	case t.outcome == repeated:
		v.total.retries += t.retries
	case t.ticket == v.order.First():
		v.release(t)
		if err := v.emit(t); err != nil {
			return err
		}
		return v.emitEnded()
	case t.ticket == 0:
		v.order.Push(v.packer.pack(t))
	case v.order.Has(t.ticket):
		v.order.Replace(t.ticket, v.packer.pack(t))
	default:
		v.outOfOrder++
		return v.emit(t)
	}
	return nil
}

// emitEnded emits the transactions that have ended, up to the first that has not.
func (v *Transactions) emitEnded() error {
	for ticket := v.order.First(); ticket != 0; ticket = v.order.First() {
		t := v.packer.read(&v.order, ticket)
		if t == nil && v.order.Size() <= maxQueuedBytes {
			break
		}
		v.order.Remove(ticket)
		if t == nil {
			continue
		}
		if err := v.emit(t); err != nil {
			return err
		}
	}
	return v.order.Err()
}

func (v *Transactions) emit(t *transaction) error {
	if v.Limit > 0 && v.count == v.Limit {
		return pipeline.ErrEnough
	}
	v.count++
	v.total.add(t)
	if !t.isRefused() && t.response.Attribute == pathRecord().Attribute && t.response.Message != nil {
		if records := pathRecord().Records(t.response.Message); records.Len() > 0 {
			v.slid = records.At(0).Uint(pathRecord().SLID)
			v.dlid = records.At(0).Uint(pathRecord().DLID)
		}
	}
	// An output is done with an item when Emit returns, but a script keeps it.
	if v.Sink.Format() == render.Values || v.KeepsItems {
		t = t.clone()
	}
	if err := v.Sink.Emit(exchange{t, v}); err != nil || v.count != v.Limit {
		return err
	}
	return pipeline.ErrEnough
}

// Finish emits the rest, and a total.
func (v *Transactions) Finish() error {
	err := v.tracker.Finish()
	if err == nil {
		err = v.emitEnded()
	}
	if err != nil && !errors.Is(err, pipeline.ErrEnough) {
		return err
	}
	e := &emitter{sink: v.Sink}
	e.emit(render.Note(func(p *render.Printer) {
		p.Gap()
		c := v.total
		p.Linef("%s", nonZero(render.Count(v.count, "transaction"), tally{c.refused, "refused"},
			tally{c.unanswered, "unanswered"}, tally{c.notJudged, "not judged"}, tally{c.cutOff, "cut off"},
			tally{c.retries, plural(c.retries, "retry", "retries")}))
	}))
	if v.slid != 0 && v.dlid != 0 {
		e.emit(render.Note(v.suggestPath).With(key("slid", render.Uint(v.slid)), key("dlid", render.Uint(v.dlid))))
	}
	return e.err
}

func (v *Transactions) suggestPath(p *render.Printer) {
	const hint = "On the fabric, `path %d %d` says whether both ends could do more, and which hop limits them."
	p.Line(render.Plainf(hint, v.slid, v.dlid).As(render.Faint))
}
