package index

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/file/spill"
	"madsh/internal/pipeline/cm"
	"madsh/internal/render/frame"
)

const (
	// batchBytes is how much is written at once: about a millisecond's work.
	batchBytes = 128 << 10
	// firstFrames fill a screen.
	firstFrames = 128
	// recentRequests is how many frames back a response can share its request's bytes. Beyond that they are spooled.
	recentRequests = 1 << 14
)

// writer is the pipeline's consumer.
type writer struct {
	*Index
	count, lastNumber int
	err               error
	// read is how far into each file the frames have come.
	read        []int64
	requests    [recentRequests]place
	connections cm.Connections[decode.Address]
	// hasSettled is true if an outcome has become known since the last flush.
	hasSettled bool
	// The rest is memory to reuse.
	bare   capture.Frame
	buffer []byte
}

func (w *writer) Take(f *frame.Frame) error {
	switch {
	case w.err != nil:
		return w.err
	case f.Number <= w.lastNumber:
		return fmt.Errorf("frame %d comes after frame %d", f.Number, w.lastNumber)
	case uint64(w.count) == math.MaxUint32:
		return errors.New("an index holds at most 4,294,967,295 MADs: cut the capture into parts, as editcap does")
	case w.options.Live && w.entries.size+w.records.size+w.spool.size >= w.options.liveLimit:
		return fmt.Errorf("the live capture has stopped at its limit of %d MiB; `sniff -w FILE` has none",
			w.options.liveLimit>>20)
	}
	r := w.placeBytes(f.Frame)
	r.namesVersion = f.NamesVersion
	r.node = f.Node
	r.nodeGUID = f.NodeGUID
	if f.Capabilities != nil {
		r.hasCapabilities = true
		r.capabilities = *f.Capabilities
	}
	e := w.note(f, &r)
	c := spill.Codec{Record: w.buffer[:0]}
	r.code(&c)
	w.buffer = new(capture.Packer).Pack(c.Record, w.withoutBytes(f.Frame))
	e.offset = w.records.add(w.buffer)
	e.size = uint32(len(w.buffer))
	w.entries.add(e.append(w.buffer[:0]))
	w.count++
	w.lastNumber = f.Number
	// The first frames go out one by one, in case the stream holds the next for a table's end.
	if w.count <= firstFrames || len(w.records.pending)+len(w.spool.pending) >= batchBytes {
		return w.Flush()
	}
	return nil
}

// placeBytes says where a frame's bytes can be had again, and spools those that are in no file.
func (w *writer) placeBytes(f *capture.Frame) (r record) {
	r.madSize = len(f.MAD)
	r.madAt = f.MADOffset()
	switch input := f.Input(); {
	case r.madAt < 0:
		r.madAt = len(f.Record.Data)
		w.buffer = append(append(w.buffer[:0], f.Record.Data...), f.MAD...)
		r.packet = w.spooled(w.buffer)
	case input < len(w.files) && w.files[input] != nil:
		r.packet = place{input + 1, f.Record.Offset, len(f.Record.Data), checksum(f.Record.Data)}
		w.read[input] = f.Record.Offset
	default:
		r.packet = w.spooled(f.Record.Data)
	}
	r.dataSize = len(f.Record.Data)
	if bytes.HasPrefix(f.MAD, f.Message) {
		r.messageSize = len(f.Message)
	} else {
		r.message = w.spooled(f.Message)
	}
	if f.Asked != nil {
		r.asked = w.requests[f.Request%recentRequests]
		if f.Number-f.Request > recentRequests || r.asked.size != len(f.Asked) || r.asked.sum != checksum(f.Asked) {
			r.asked = w.spooled(f.Asked)
		}
	}
	if f.IsRequest() {
		w.requests[f.Number%recentRequests] = place{
			r.packet.file, r.packet.offset + int64(r.madAt), len(f.MAD), checksum(f.MAD),
		}
	}
	return r
}

func (w *writer) spooled(data []byte) place {
	return place{offset: w.spool.add(data), size: len(data), sum: checksum(data)}
}

// withoutBytes returns a frame without what its [record] has.
func (w *writer) withoutBytes(f *capture.Frame) *capture.Frame {
	w.bare = *f
	w.bare.Record.Data = f.Record.Data[:0]
	w.bare.MAD = nil
	w.bare.Message = nil
	w.bare.Asked = nil
	w.bare.Attribute = nil
	return &w.bare
}

// note adds a frame to what the index has in memory, and returns its links.
func (w *writer) note(f *frame.Frame, r *record) entry {
	connection := 0
	if cm.IsMessage(f.MAD) && f.SameAs == 0 {
		connection = w.connections.Of(cm.Message[decode.Address]{
			MAD: f.MAD, Asked: f.Asked, Number: f.Number, Request: f.Request, Retry: f.Retry,
			From: portOf(f.Src), To: portOf(f.Dst),
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.first.IsZero() {
		w.first = f.Time
	}
	w.numbers.add(f.Number)
	w.times.add(w.count, f.Time)
	r.attribute = w.attributes.Number(f.Attribute)
	r.subnet = w.subnets.Number(f.Names)
	e := entry{
		request: w.linkTo(f.Request), repeats: w.linkTo(cmp.Or(f.SameAs, f.Retry)), transfer: w.linkTo(f.Transfer),
		connection: w.linkTo(connection),
	}
	if e.request != 0 {
		w.answered.add(int(e.request - 1))
	}
	if e.request != 0 && !cm.Is(f.MAD, cm.MRA) {
		w.judged.add(int(e.request - 1))
	}
	if isFaulty(f.Frame) {
		w.faulty.add(w.count)
	}
	return e
}

// portOf returns the one address that names a port best.
func portOf(a decode.Address) decode.Address {
	if a.LID.IsUnicast() {
		return decode.Address{LID: a.LID}
	}
	return decode.Address{GID: a.GID}
}

func (w *writer) linkTo(number int) link {
	if !w.numbers.has(number) {
		return 0
	}
	return link(w.numbers.rank(number) + 1)
}

// isFaulty reports whether a frame shows by itself that something went wrong. A table counts once, on its last frame.
func isFaulty(f *capture.Frame) bool {
	switch {
	case f.SameAs != 0:
		return false
	case f.Err != nil && !errors.Is(f.Err, capture.ErrSnapped) && !f.CutOff:
		return true
	case len(f.MAD) < decode.HeaderSize:
		return false
	}
	kind := f.MAD.RMPP().Type
	return f.MAD.Status() != 0 && f.Message != nil && f.IsResponse() || cm.Is(f.MAD, cm.REJ) ||
		kind == decode.RMPPStop || kind == decode.RMPPAbort
}

func (w *writer) settle(request int, outcome capture.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.numbers.has(request) {
		return
	}
	position := w.numbers.rank(request)
	w.judged.add(position)
	w.hasSettled = true
	switch outcome {
	case capture.Unanswered:
		w.unanswered.add(position)
		w.faulty.add(position)
	case capture.CutOff:
		w.cutOff.add(position)
	case capture.NotJudged:
		w.notJudged.add(position)
	}
}

// Flush lets the frames so far be read.
func (w *writer) Flush() error {
	if w.err != nil || len(w.entries.pending) == 0 && !w.hasSettled {
		return w.err
	}
	w.hasSettled = false
	w.err = cmp.Or(w.spool.flush(), w.records.flush(), w.entries.flush())
	if w.err == nil {
		w.update(func() {
			w.progress.Frames = w.count
			w.progress.Fraction = w.fraction()
		})
	}
	return w.err
}

func (w *writer) fraction() float64 {
	var read, size int64
	for i, file := range w.files {
		if file == nil {
			return -1
		}
		read += w.read[i]
		size += file.opened.Size()
	}
	if size == 0 {
		return -1
	}
	return min(float64(read)/float64(size), 1)
}
