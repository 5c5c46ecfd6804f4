package render

import "madsh/internal/model/names"

// spillAt is how much text one long table may build up before it is written.
const spillAt = 1 << 20

// FrameWriter formats frames for an [Output], in memory of its own, so that
// several can work at once. Only writing and committing touch the output.
type FrameWriter struct {
	output  *Output
	printer Printer
	aside   []byte
}

// NewFrameWriter returns a writer that takes its names from a directory.
func (o *Output) NewFrameWriter(directory *names.Directory) *FrameWriter {
	cache := newFrameCache(directory)
	cache.usesStencils = true
	cache.headings = new([1 << headingBits]heading)
	return &FrameWriter{output: o, printer: Printer{Names: directory, Color: o.printer.Color && o.format == Text, frames: cache}}
}

// Add formats a frame.
func (w *FrameWriter) Add(f *Frame) {
	w.printer.makeRoom()
	w.printer.frames.method = f.MAD.Method()
	w.printer.frames.namesVersion = f.NamesVersion + 1
	switch w.output.format {
	case JSON:
		f.json(&w.printer)
	case CSV:
		f.csv(&w.printer)
	default:
		f.Text(&w.printer)
	}
}

// Write formats a frame, and commits once there is enough to write: a long table goes in pieces.
func (w *FrameWriter) Write(f *Frame) error {
	w.printer.spillTo = w
	w.Add(f)
	w.printer.spillTo = nil
	if len(w.printer.buf) >= flushAt {
		return w.Commit()
	}
	return w.output.err
}

// spill writes a long frame's text so far, if that is allowed now. The last
// byte stays, since JSON takes back a final comma.
func (p *Printer) spill() {
	if w := p.spillTo; w != nil && len(p.buf) >= spillAt {
		last := p.buf[len(p.buf)-1]
		p.buf = p.buf[:len(p.buf)-1]
		_ = w.Commit() // the output keeps its error for the next call
		p.buf = append(p.buf, last)
	}
}

// Len returns the bytes of text that wait to be committed.
func (w *FrameWriter) Len() int { return len(w.printer.buf) }

// Commit writes what has been formatted.
func (w *FrameWriter) Commit() error {
	text := w.printer.buf
	w.printer.buf = text[:0]
	return w.output.writeFrames(text)
}

// SetAside returns a Commit of what has been formatted, which another goroutine may call while the writer
// goes on. That call must have ended before the next SetAside.
func (w *FrameWriter) SetAside() (commit func() error) {
	text := w.printer.buf
	w.printer.buf = w.aside[:0]
	w.aside = text
	return func() error { return w.output.writeFrames(text) }
}

func (o *Output) writeFrames(text []byte) error {
	if len(text) == 0 {
		return o.err
	}
	o.printer.endTable()
	if o.format == CSV && !o.hasFrameColumns {
		o.printer.buf = append(o.printer.buf, frameColumns...)
		o.hasFrameColumns = true
	}
	o.write()
	if o.err == nil {
		_, o.err = o.w.Write(text)
	}
	o.printer.started = true
	return o.err
}
