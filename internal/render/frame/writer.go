package frame

import (
	"slices"

	"madsh/internal/model/names"
	"madsh/internal/render"
)

const (
	// commitAt is how much text [Writer.Write] collects before it writes.
	commitAt = 64 << 10
	// maxTableText is how much text one long table may build up before it is written.
	maxTableText = 1 << 20
)

// Writer formats frames for a [render.Stream] in its own memory, so that
// several can work at once. Only Write and Commit touch the output.
type Writer struct {
	output  render.Stream
	printer printer
	err     error
}

// NewWriter returns a writer that takes its names from a directory.
func NewWriter(output render.Stream, directory *names.Directory) *Writer {
	p := &render.Printer{Names: directory, Color: output.HasColor()}
	return &Writer{output: output, printer: printer{Printer: p, templates: new(templateCache)}}
}

// Add formats a frame.
func (w *Writer) Add(f *Frame) {
	p := &w.printer
	// Double the buffer: append would grow a large one in small steps, and leave several times its size as garbage.
	if cap(p.Buf)-len(p.Buf) < commitAt {
		p.Buf = slices.Grow(p.Buf, len(p.Buf)+commitAt)
	}
	if f.Names != nil {
		p.Names = f.Names
	}
	if len(p.Buf) == 0 {
		p.Width = w.output.Width()
	}
	p.PinNames(f.NamesVersion)
	p.method = f.MAD.Method()
	switch w.output.Format() {
	case render.JSON:
		f.json(p)
	case render.CSV:
		f.csv(p)
	default:
		f.text(p)
	}
}

// Write formats a frame, and commits once there is enough to write. A long table is written in pieces.
func (w *Writer) Write(f *Frame) error {
	w.printer.flushTo = w
	w.Add(f)
	w.printer.flushTo = nil
	if len(w.printer.Buf) >= commitAt {
		return w.Commit()
	}
	return w.err
}

// flushIfLong writes the text of a long table so far, if that is allowed now.
// The last byte stays, since JSON takes back a final comma.
func (p *printer) flushIfLong() {
	if p.flushTo != nil && len(p.Buf) >= maxTableText {
		last := p.Buf[len(p.Buf)-1]
		p.Buf = p.Buf[:len(p.Buf)-1]
		_ = p.flushTo.Commit() // the writer keeps the error, and Write returns it
		p.Buf = append(p.Buf, last)
	}
}

// Commit writes what has been formatted.
func (w *Writer) Commit() error {
	w.err = w.output.WriteFormatted(w.printer.Buf, csvHeader)
	w.printer.Buf = w.printer.Buf[:0]
	return w.err
}
