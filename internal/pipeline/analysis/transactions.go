package analysis

import (
	"cmp"
	"errors"
	"strings"

	"madsh/internal/file/spill"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

const (
	// maxQueuedBytes of transactions wait their turn behind one that has not ended.
	maxQueuedBytes = 4 << 30
	// shownRecords and listedRecords are how many of a table's records text and JSON give.
	shownRecords  = 8
	listedRecords = 1000
)

// Transactions puts each request beside its response.
type Transactions struct {
	*tracker
	words *render.Printer
	// turns has a record for each transaction in order, which is empty until that has ended.
	turns spill.Queue
	// overtaken is how many have lost their turns.
	overtaken int

	count, failed, retries int
	byOutcome              [repeated]int
	// path is the LIDs of the last path that the SA gave.
	path [2]uint64
}

// NewTransactions emits transactions in the order of their requests, or where
// somebody waits for them, as they end.
func NewTransactions(options Options) *Transactions {
	v := &Transactions{words: &render.Printer{Names: options.Names}}
	v.tracker = newTracker(options, v.add)
	if !v.Live && !v.Piped {
		v.asked = v.takeTurn
		v.dropped = v.forgoTurn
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
	v.turns.Close()
}

func (v *Transactions) takeTurn(t *transaction) {
	t.turn = v.turns.Push(nil)
	v.name(t)
}

// name gives a transaction the names that it lacks, as they are now.
func (v *Transactions) name(t *transaction) {
	t.askerName = cmp.Or(t.askerName, t.asker.name(v.Names))
	t.answererName = cmp.Or(t.answererName, t.answerer.name(v.Names))
}

func (v *Transactions) forgoTurn(t *transaction) {
	if v.turns.Has(t.turn) {
		v.turns.Remove(t.turn)
	}
}

func (v *Transactions) add(t *transaction) error {
	if t.response != noFrame {
		t.answererName = t.answerer.name(v.Names) // the answer may have taught it
	}
	v.name(t)
	switch {
	case t.outcome == repeated:
		v.retries += t.retries
	case t.turn == v.turns.First():
		v.forgoTurn(t)
		if err := v.emit(t); err != nil {
			return err
		}
		return v.emitEnded()
	case t.turn == 0:
		v.turns.Push(v.packer.pack(t))
	case v.turns.Has(t.turn):
		v.turns.Replace(t.turn, v.packer.pack(t))
	default:
		v.overtaken++
		return v.emit(t)
	}
	return nil
}

// emitEnded emits the transactions that have ended, up to the first that has not.
func (v *Transactions) emitEnded() error {
	for turn := v.turns.First(); turn != 0; turn = v.turns.First() {
		t := v.packer.read(&v.turns, turn)
		if t == nil && v.turns.Size() <= maxQueuedBytes {
			break
		}
		v.turns.Remove(turn)
		if t == nil {
			continue
		}
		if err := v.emit(t); err != nil {
			return err
		}
	}
	return v.turns.Err()
}

func (v *Transactions) emit(t *transaction) error {
	if v.Limit > 0 && v.count == v.Limit {
		return ErrEnough
	}
	v.count = v.count + 1
	v.retries = v.retries + t.retries
	v.byOutcome[t.outcome]++
	if t.isRefused() {
		v.failed++
	} else if k := known(); t.response.Attribute == k.path.Attribute && t.response.Message != nil {
		if records := k.path.Records(t.response.Message); records.Len() > 0 {
			v.path = [2]uint64{records.At(0).Uint(k.path.slid), records.At(0).Uint(k.path.dlid)}
		}
	}
	// An output is done with an item when Emit returns, but a script keeps it.
	if _, isOutput := v.Sink.(*render.Output); !isOutput {
		t = t.copyTo(new(transaction))
	}
	if err := v.Sink.Emit(exchange{t, v}); err != nil || v.count != v.Limit {
		return err
	}
	return ErrEnough
}

// Finish emits the rest, and a total.
func (v *Transactions) Finish() error {
	err := v.tracker.Finish()
	if err == nil {
		err = v.emitEnded()
	}
	if err != nil && !errors.Is(err, ErrEnough) {
		return err
	}
	return v.Sink.Emit(render.Note(func(p *render.Printer) {
		p.Gap()
		p.Linef("%s", strings.Join(nonZero([]string{render.Count(v.count, "transaction")},
			tally{v.failed, "refused"}, tally{v.byOutcome[unanswered], "unanswered"},
			tally{v.byOutcome[notJudged], "not judged"}, tally{v.byOutcome[cutOff], "cut off"},
			tally{v.retries, plural(v.retries, "retry", "retries")}), ", "))
		if v.path[0] != 0 && v.path[1] != 0 {
			p.Line(render.Plainf("On the fabric, `path %d %d` says whether both ends could do more, and which hop limits them.", v.path[0], v.path[1]).As(render.Faint))
		}
	}))
}
