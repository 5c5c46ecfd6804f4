package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"madsh/capture"
	"madsh/internal/file/spill"
	"madsh/internal/model/names"
	"madsh/internal/render/frame"
)

// readAhead is the window of a reader that takes frames in order.
const readAhead = 128 << 10

// reader fetches frames. Each is good until the next.
type reader struct {
	*Index
	entryWindow, recordWindow window
	// byteWindows are in the order of [place.file].
	byteWindows []window
	// record is that of the last frame, and store has its bytes.
	record record
	store  []byte
}

func (ix *Index) newReader(ahead int) *reader {
	r := &reader{
		Index: ix, entryWindow: window{file: ix.entries.File, ahead: ahead},
		recordWindow: window{file: ix.records.File, ahead: ahead},
		byteWindows:  []window{{file: ix.spool.File, ahead: ahead}},
	}
	for _, file := range ix.files {
		r.byteWindows = append(r.byteWindows, window{file: file, ahead: ahead})
	}
	return r
}

func unreadable(err error) error { return fmt.Errorf("cannot read the capture's index: %w", err) }

func (r *reader) entry(position int) (e entry, err error) {
	if r.store, err = r.entryWindow.append(r.store[:0], int64(position)*entrySize, entrySize); err != nil {
		return e, unreadable(err)
	}
	return parseEntry(r.store), nil
}

// read gives a frame as the stream left it, with no outcome.
func (r *reader) read(position int, f *capture.Frame) error {
	e, err := r.entry(position)
	if err != nil {
		return err
	}
	if r.store, err = r.recordWindow.append(r.store[:0], e.offset, int(e.size)); err != nil {
		return unreadable(err)
	}
	c := spill.Codec{Record: r.store, IsReading: true}
	r.record = record{}
	r.record.code(&c)
	new(capture.Packer).Unpack(c.Record, f)
	packet, packetErr := r.bytesAt(r.record.packet)
	message, messageErr := r.bytesAt(r.record.message)
	asked, askedErr := r.bytesAt(r.record.asked)
	if err := cmp.Or(packetErr, messageErr, askedErr); err != nil {
		return err
	}
	if f.Record.Data != nil {
		f.Record.Data = packet[:r.record.dataSize:r.record.dataSize]
	}
	f.MAD = packet[r.record.madAt:][:r.record.madSize:r.record.madSize]
	f.Message = message
	if r.record.messageSize > 0 {
		f.Message = f.MAD[:r.record.messageSize]
	}
	f.Asked = asked
	r.mu.Lock()
	defer r.mu.Unlock()
	f.Attribute = r.attributes.Value(r.record.attribute)
	return nil
}

// bytesAt returns bytes only if they are the ones that were indexed.
func (r *reader) bytesAt(p place) (data []byte, err error) {
	if p.size == 0 {
		return nil, nil
	}
	start := len(r.store)
	r.store, err = r.byteWindows[p.file].append(r.store, p.offset, p.size)
	data = r.store[start:len(r.store):len(r.store)]
	switch {
	case err == nil && checksum(data) == p.sum:
		return data, nil
	case p.file == 0:
		return nil, unreadable(cmp.Or(err, errors.New("it is damaged")))
	case err == nil:
		return nil, r.files[p.file-1].changed("changed")
	case errors.Is(err, io.EOF):
		return nil, r.files[p.file-1].changed("shrunk")
	}
	return nil, err
}

// describe gives a frame ready to print. The caller sets its Style.
func (r *reader) describe(position int, f *frame.Frame) error {
	subnet := r.record.subnet
	if err := r.read(position, f.Frame); err != nil {
		return err
	}
	// A printer's cache of names lasts as long as they are the same value.
	hasSameNames := f.Names != nil && f.NamesVersion == r.record.namesVersion && subnet == r.record.subnet
	f.Node = r.record.node
	f.NodeGUID = r.record.nodeGUID
	f.NamesVersion = r.record.namesVersion
	f.Capabilities = nil
	if r.record.hasCapabilities {
		f.Capabilities = new(r.record.capabilities)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !hasSameNames {
		f.Names = r.subnets.Value(r.record.subnet).At(f.NamesVersion)
	}
	f.Elapsed = f.Time.Sub(r.first)
	r.setOutcome(f.Frame, position)
	return nil
}

// firstSending returns the position under which a frame's outcome is kept. It needs the lock.
func (ix *Index) firstSending(f *capture.Frame, position int) int {
	if f.Retry != 0 {
		return ix.numbers.rank(f.Retry)
	}
	return position
}

// setOutcome needs the lock.
func (ix *Index) setOutcome(f *capture.Frame, position int) {
	switch first := ix.firstSending(f, position); {
	case ix.unanswered.has(first):
		f.SetOutcome(capture.Unanswered)
	case ix.cutOff.has(first):
		f.SetOutcome(capture.CutOff)
	case ix.notJudged.has(first):
		f.SetOutcome(capture.NotJudged)
	}
}

// Each gives the frames from a position up to another, as [Index.Frame] would but faster, each good until the next.
// A Delta clock is left to the caller.
func (ix *Index) Each(ctx context.Context, first, end int, take func(*frame.Frame) error) error {
	r := ix.newReader(readAhead)
	f := &frame.Frame{Frame: new(capture.Frame), Style: new(ix.options.Style)}
	end = min(end, ix.Len())
	for position := max(first, 0); position < end; position++ {
		if err := cmp.Or(ctx.Err(), r.describe(position, f)); err != nil {
			return err
		}
		if err := take(f); err != nil {
			return err
		}
	}
	return nil
}

// NamesOf returns a function that gives the names as they were at a frame of [Index.Source], or nil if that frame
// cannot be read. It is for one goroutine.
func (ix *Index) NamesOf() func(*capture.Frame) *names.Directory {
	r := ix.newReader(readAhead)
	described := &frame.Frame{Frame: new(capture.Frame)}
	return func(f *capture.Frame) *names.Directory {
		position, isFound := ix.Position(f.Number)
		if !isFound || r.describe(position, described) != nil {
			return nil
		}
		return described.Names
	}
}

// Source returns the frames so far as their source gave them, for another pipeline. To analyse some of them, give
// that pipeline them all and a Match such as [Selection.HasFrame], or it would miss their requests and responses.
func (ix *Index) Source() capture.Source { return ix.SourceOf(nil) }

// SourceOf is [Index.Source] for the positions of which isChosen is true.
func (ix *Index) SourceOf(isChosen func(position int) bool) capture.Source {
	return &source{reader: ix.newReader(readAhead), end: ix.Len(), isChosen: isChosen}
}

type source struct {
	reader    *reader
	next, end int
	isChosen  func(position int) bool
	isClosed  atomic.Bool
}

func (s *source) Next(f *capture.Frame) error {
	for s.isChosen != nil && s.next < s.end && !s.isChosen(s.next) {
		s.next++
	}
	if s.next == s.end || s.isClosed.Load() {
		return io.EOF
	}
	if err := s.reader.read(s.next, f); err != nil {
		return err
	}
	s.next++
	f.Reset()
	return nil
}

// Again lets a pipeline learn outcomes by reading twice, in place of holding frames back.
func (s *source) Again() capture.Source {
	return &source{reader: s.reader.newReader(readAhead), end: s.end, isChosen: s.isChosen}
}

func (s *source) Close() error {
	s.isClosed.Store(true)
	return nil
}
