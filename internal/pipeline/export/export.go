// Package export writes frames to a capture file. It is what export, --record,
// decode -w and sniff -w share: the file's handling, whole RMPP transfers in a
// filtered selection, and the removal of keys and names.
package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/file"
	"madsh/internal/render"
	"madsh/pcap"
)

// Options say how to write a capture.
type Options struct {
	// Format is "pcap" or "pcapng". If empty, the file's extension decides.
	Format string
	// Stdout is where the path "-" leads.
	Stdout io.Writer
	// Files knows the session's inputs, which are never written over.
	Files *file.Guard

	// Live writes in place and flushes as it goes, so that a kill leaves a
	// readable capture. Otherwise the file appears whole at Close, or not at all.
	Live bool
	// Provisional is as in [file.Options]. The file then appears with its first frame.
	Provisional bool
	// RotateSize starts a new, numbered file before one passes this many bytes,
	// and RotateCount removes all but that many of the newest. They need Live.
	RotateSize  int64
	RotateCount int

	Keys Keys
	// Scrub zeroes keys. Anonymize also replaces addresses and names, and zeroes
	// every byte whose meaning is not known.
	Scrub, Anonymize bool
	// Summary appends the comment that pcapng keeps with a frame. It must hide
	// keys. With Anonymize it is given the changed frame, and must add no names.
	Summary func(b []byte, f *capture.Frame) []byte
}

// UsageError is a refusal of what was asked, before anything was written.
type UsageError struct{ error }

func usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// flushEvery is the longest that a live capture keeps a frame from its file.
const flushEvery = 20 * time.Millisecond

// Writer writes one capture. It is safe for concurrent use. After an error,
// every call returns that error.
type Writer struct {
	options  Options
	mutex    sync.Mutex
	out      *output
	queue    queue
	rewriter rewriter

	flushDue *time.Timer
	written  int
	err      error
}

var errClosed = errors.New("the capture is closed")

// Create starts a capture. A new file has mode 0600. A FIFO, a device and "-" are written as they are.
func Create(path string, options Options) (*Writer, error) {
	out, err := openOutput(path, options)
	if err != nil {
		return nil, err
	}
	options.Keys = options.Keys.orDefaults()
	w := &Writer{options: options, out: out}
	w.rewriter = rewriter{scrub: options.Scrub || options.Anonymize, keyCopies: keyCopies{}}
	if options.Anonymize {
		w.rewriter.aliases = new(aliases)
	}
	w.queue = queue{emit: w.emit, anonymize: options.Anonymize}
	return w, nil
}

// IsLive reports whether the capture was created with [Options.Live].
func (w *Writer) IsLive() bool { return w.options.Live }

// SetKeys replaces [Options.Keys] for the frames that are added from now on.
func (w *Writer) SetKeys(keys Keys) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.options.Keys = keys.orDefaults()
	if w.err == nil && w.options.keepsKeys() {
		w.err = w.out.makePrivate()
	}
}

// Write adds a frame from a [capture.Stream], and with it the rest of its RMPP transfer.
func (w *Writer) Write(f *capture.Frame) error { return w.add(f, true) }

// Skip takes a frame that a filter did not select. It is written, in its
// place, only if another frame of its RMPP transfer is.
func (w *Writer) Skip(f *capture.Frame) error {
	if f.Transfer == 0 {
		return nil
	}
	return w.add(f, false)
}

func (w *Writer) add(f *capture.Frame, selected bool) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.err != nil {
		return w.err
	}
	it := &item{packet: f.Packet, record: f.Record, keys: w.options.Keys}
	if f.Log.NoData { // a capture file can cut a packet short, but cannot mark a hole in it
		it.packet.MAD = f.MAD[:decode.HeaderSize]
	}
	it.record.Comment = w.commentOn(f)
	w.err = w.queue.add(it, f, selected)
	if w.err == nil && w.options.Live && w.flushDue == nil {
		w.flushDue = time.AfterFunc(flushEvery, func() { _ = w.Flush() }) // the next call returns the error
	}
	return w.err
}

// commentOn puts the summary before any comment that a person wrote, unless
// that could reveal what is being removed.
func (w *Writer) commentOn(f *capture.Frame) []byte {
	if w.out.format != pcap.FormatPcapng {
		return nil
	}
	var comment []byte
	if w.options.Summary != nil {
		shown := f
		if w.options.Anonymize {
			shown = w.rewriter.anonymousFrame(f)
		}
		comment = w.options.Summary([]byte(commentPrefix), shown)
	}
	if w.rewriter.scrub {
		return comment
	}
	old := f.Record.Comment
	if len(comment) > 0 && bytes.HasPrefix(old, []byte(commentPrefix)) {
		_, old, _ = bytes.Cut(old, []byte("\n"))
	}
	if len(comment) > 0 && len(old) > 0 {
		comment = append(comment, '\n')
	}
	return append(comment, old...)
}

const commentPrefix = "madsh: "

func (w *Writer) emit(it *item) error {
	if err := w.rewriter.rewrite(it); err != nil {
		return err
	}
	record := it.record
	if record.Data == nil {
		record = pcap.Frame(&it.packet)[0]
		record.Comment = it.record.Comment
	}
	record.Direction = it.packet.Direction
	record.Port = it.packet.Port
	if err := w.out.write(&record); err != nil {
		return err
	}
	w.written++
	return nil
}

// Flush gives the file every frame that is known to belong in it. A live capture does so by itself.
func (w *Writer) Flush() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.flushDue = nil
	if w.err == nil {
		w.err = w.queue.releaseSettled()
	}
	if w.err == nil {
		w.err = w.out.flush()
	}
	return w.err
}

// Close finishes the capture. After an error it leaves a live capture readable,
// and any other unwritten. Closing again does nothing.
func (w *Writer) Close() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if errors.Is(w.err, errClosed) {
		return nil
	}
	defer w.end()
	if w.err != nil {
		return w.err
	}
	if err := w.queue.drain(true); err != nil {
		return err
	}
	return w.out.finish()
}

// Discard gives up a capture that was not closed. One that is not live leaves no file.
func (w *Writer) Discard() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.end()
}

func (w *Writer) end() {
	if w.flushDue != nil {
		w.flushDue.Stop()
	}
	w.out.abandon()
	w.err = errClosed
}

// Replaces reports whether the capture's name is taken by a file with something in it.
func (w *Writer) Replaces() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.out.claim != nil && w.out.claim.Replaces()
}

// CloseAs is [Writer.Close] under another name in the same directory, and leaves
// the first name as it was. The capture must not be live.
func (w *Writer) CloseAs(path string) error {
	w.mutex.Lock()
	if w.err == nil {
		w.err = w.out.divert(path)
	}
	w.mutex.Unlock()
	return w.Close()
}

// Spare is [file.Claim.Spare] for a capture with [Options.Provisional].
func (w *Writer) Spare() (string, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.out.claim == nil {
		return "", nil
	}
	return w.out.claim.Spare()
}

// Withdraw discards a capture if it has replaced a file under [Options.Provisional],
// and puts that file back. It reports whether it did.
func (w *Writer) Withdraw() (bool, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.out.claim == nil {
		return false, nil
	}
	undone, err := w.out.claim.Undo()
	if undone {
		w.end()
	}
	return undone, err
}

// Result is what was written.
type Result struct {
	// Files are the files that exist, oldest first. More than one means rotation.
	Files   []string
	Removed int // older files
	Format  string
	MADs    int
	// Notices say what the user should know of the capture, such as that it holds a key.
	Notices []string
	// Gap says what was selected and could not be written.
	Gap error
}

// Result says what has been written so far.
func (w *Writer) Result() Result {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	r := Result{
		Files: slices.Clone(w.out.files), Removed: w.out.removed, Format: w.out.formatName, MADs: w.written,
		Notices: w.rewriter.notices(),
	}
	if claim := w.out.claim; claim != nil && claim.MovedTo() != "" {
		r.Files = []string{claim.MovedTo()}
	}
	if n := w.queue.partial; n > 0 {
		r.Gap = fmt.Errorf("the capture is incomplete: the filter matched %s too late to write every segment; "+
			"at most %d MiB of frames wait for a transfer's end", render.Count(n, "RMPP transfer"), maxQueued>>20)
	}
	return r
}
