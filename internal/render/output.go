package render

import (
	"io"
	"slices"

	"madsh/internal/model/names"
)

// Format is a way to write items.
type Format uint8

// The formats.
const (
	Text Format = iota
	JSON
	CSV
	Values // not printed, but kept, as a script does
)

// Sink takes a command's results: an [Output] writes them, and a script keeps them.
type Sink interface {
	// Emit takes an item, and may keep it: the command must not reuse its bytes.
	Emit(Item) error
	// Flush makes all that was emitted visible, before the command waits for more.
	Flush() error
	// Format says what the items become, so that a command can skip work that nobody would see.
	Format() Format
	Notifier
}

// Stream is a sink that also takes text that is already formatted, so that several goroutines can format for it.
type Stream interface {
	Sink
	HasColor() bool
	Width() int
	WriteFormatted(text []byte, csvHeader string) error
}

const flushAt = 64 << 10

// Output writes one command's items in one format.
type Output struct {
	// Notifier takes notices, progress and, in JSON, the facts of notes. By default they are dropped.
	Notifier
	// Screen is the terminal that text is fitted to, if there is one.
	Screen Screen

	page    livePage
	w       io.Writer
	format  Format
	printer Printer
	csv     csvTable
	// extra ends each JSON object.
	extra Object
	// wroteHeader is set once [Output.WriteFormatted] has written its CSV header.
	wroteHeader bool
	err         error
}

// NewOutput writes to w. Colour and names count only in text.
func NewOutput(w io.Writer, format Format, color bool, directory *names.Directory) *Output {
	return &Output{
		Notifier: &Console{Stderr: io.Discard},
		w:        w, format: format, printer: Printer{Color: color, Names: directory},
	}
}

// Format returns the output's format.
func (o *Output) Format() Format { return o.format }

// HasColor reports whether the output is text in colour.
func (o *Output) HasColor() bool { return o.printer.Color && o.format == Text }

// Width returns the columns that text is fitted to, or 0.
func (o *Output) Width() int {
	if o.format != Text {
		return 0
	}
	return o.Screen.Width()
}

// AddToJSON ends each later JSON object of an [Output] with some members, in place of any given before.
// Other sinks ignore them, so say the same in a notice.
func AddToJSON(sink Sink, members ...Member) {
	if o, ok := sink.(*Output); ok {
		o.extra = members
	}
}

// Emit writes an item, or holds it until there is enough to write.
func (o *Output) Emit(item Item) error {
	p := &o.printer
	if o.format == Text {
		columns, rows := o.Screen.Size()
		p.Width = columns
		p.hasPages = rows > 0
		item.Text(p)
	} else if note, ok := item.(dataNote); ok && o.format == JSON {
		o.write()
		o.Notice(note.json())
	} else if object := item.Data(); object != nil && o.format == JSON {
		object = append(slices.Clip(object), o.extra...)
		p.Buf = append(object.appendJSON(p.Buf), '\n')
	} else if object != nil {
		p.Buf = o.csv.append(p.Buf, object)
	}
	if len(p.Buf) >= flushAt {
		o.write()
	}
	return o.err
}

// Flush writes all that is held. A table goes on, with the widths that it has.
func (o *Output) Flush() error {
	o.printer.flushRows()
	o.printer.tellOmissions()
	o.write()
	o.send([]byte(o.page.end()))
	return o.err
}

// WriteFormatted writes text that is already in the output's format, after all that was emitted.
// In CSV, the first such text gets the header.
func (o *Output) WriteFormatted(text []byte, csvHeader string) error {
	if len(text) == 0 {
		return o.err
	}
	o.printer.EndTable()
	if o.format == CSV && !o.wroteHeader {
		o.printer.Buf = append(o.printer.Buf, csvHeader...)
		o.wroteHeader = true
	}
	o.write()
	o.send(text)
	o.printer.started = true
	return o.err
}

func (o *Output) write() {
	o.send(o.printer.Buf)
	o.printer.Buf = o.printer.Buf[:0]
}

// send writes text, and on a terminal first wraps the lines that are still too wide.
func (o *Output) send(text []byte) {
	if o.err != nil || len(text) == 0 {
		return
	}
	if columns, rows := o.Screen.Size(); columns > 0 && o.format == Text {
		text = []byte(o.page.clip(Wrap(string(text), columns), rows))
	}
	_, o.err = o.w.Write(text)
}
