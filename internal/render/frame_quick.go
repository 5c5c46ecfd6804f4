package render

import (
	"madsh/decode"
	"madsh/internal/digits"
)

// lineQuickly is [Frame.line] for a [FrameWriter]. Each part has a short cut for the usual frame.
func (f *Frame) lineQuickly(p *Printer) {
	w := f.writeWhat(f.writeEnds(f.writeStamp(p), p), p)
	if p.Color || f.Retry != 0 || f.Redirect != 0 || f.Duplicate || f.Unanswered || f.NotJudged || f.Late || f.Err != nil {
		p.keep(w)
		f.notes(p)
		p.endLine()
		return
	}
	if f.Request != 0 && f.Message != nil {
		w = w.after(digits.Decimal(w.text("  [answers ").written(), uint64(f.Request)))
		if !f.Time.IsZero() {
			w = w.after(appendLatency(w.text(" in ").written(), f.Latency))
		}
		w = w.text("]")
	}
	p.keep(w.text("\n"))
}

// writeEnds writes [Frame.appendEnds] in its column.
func (f *Frame) writeEnds(w pen, p *Printer) pen {
	start := w.at
	if f.MAD.Class() != decode.ClassDirectedSMP && f.Src.LID != 0 && f.Dst.LID != 0 {
		w = w.snippet(&p.heldLID(f.Src.LID).snippet).text(arrow)
		w = w.snippet(&p.heldLID(f.Dst.LID).snippet)
	} else if w = w.after(f.appendEnds(w.written(), p)); w.at == start {
		return w
	}
	const sixteenSpaces = "                "
	w.text(sixteenSpaces).text(sixteenSpaces) // more than any padding
	w.at = max(w.at, start+endsWidth) + 2
	return w
}
