package capture

import (
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/pcap"
)

const (
	chunkFrames = 256
	// maxKeptRecord is far more than a MAD with its link headers. Of a longer record only the MAD is kept.
	maxKeptRecord = 1024
)

// chunk is a run of frames. A frame never changes once it is in one, so
// snapshots share chunks with their buffer.
type chunk struct {
	frames []buffered
	store  []byte
}

type buffered struct {
	number int
	packet decode.Packet
	record *pcap.Record // nil for the session's own MADs
}

// Stored is a capture that lies outside memory, and can be read again and again.
type Stored interface {
	Len() int
	// Number returns the number of the frame at a position, which counts from 0.
	Number(position int) int
	Source() Source
	Close()
}

// Buffer keeps the latest MADs of a session, after those of any [Stored] capture, which never fall out.
// A frame keeps its number as older ones fall out. A Buffer is safe for concurrent use.
type Buffer struct {
	mutex sync.Mutex
	limit int
	// number is that of the latest frame.
	number int
	contents
}

// contents is what a buffer holds. A snapshot uses up its own copy as it reads.
type contents struct {
	stored Stored
	chunks []chunk
	// skip is how many of the first chunk's frames have fallen out, or been read.
	skip                 int
	count, dropped, lost int
	failure              error
}

// peek returns the first frame of the chunks, or nil.
func (c *contents) peek() *buffered {
	if len(c.chunks) == 0 || c.skip == len(c.chunks[0].frames) {
		return nil
	}
	return &c.chunks[0].frames[c.skip]
}

// pass goes past the first frame.
func (c *contents) pass() {
	c.skip++
	if c.skip == chunkFrames {
		c.chunks[0] = chunk{}
		c.chunks = c.chunks[1:]
		c.skip = 0
	}
}

// NewBuffer returns a buffer that keeps at most limit MADs. It takes memory only as they come.
func NewBuffer(limit int) *Buffer { return &Buffer{limit: max(1, limit)} }

// Add copies a packet in. A whole RMPP message enters as its segments.
func (b *Buffer) Add(p decode.Packet) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, p.MAD = range p.MAD.OnWire() {
		b.add(buffered{number: b.number + 1, packet: p})
	}
}

// AddFrame copies a frame in. It keeps the frame's number if that is higher than the last.
func (b *Buffer) AddFrame(f *Frame) {
	var record *pcap.Record
	if size := len(f.Record.Data) + len(f.Record.Comment); size > 0 && size <= maxKeptRecord {
		clone := f.Record.Clone()
		record = &clone
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.add(buffered{number: max(f.Number, b.number+1), packet: f.Packet, record: record})
}

func (b *Buffer) add(f buffered) {
	if n := len(b.chunks); n == 0 || len(b.chunks[n-1].frames) == chunkFrames {
		b.chunks = append(b.chunks, chunk{make([]buffered, 0, chunkFrames), make([]byte, 0, chunkFrames*decode.Size)})
	}
	c := &b.chunks[len(b.chunks)-1]
	f.packet.MAD, c.store = keep(c.store, f.packet.MAD[:min(len(f.packet.MAD), decode.Size)])
	c.frames = append(c.frames, f)
	b.number = f.number
	if b.count < b.limit {
		b.count++
		return
	}
	b.dropped++
	b.pass()
}

// Lose counts MADs that were meant for the buffer, and never reached it.
func (b *Buffer) Lose(count int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.lost += count
}

// Fail notes that what was filling the buffer ended early.
func (b *Buffer) Fail(err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.failure = err
}

// Reset empties the buffer, and starts its numbers again.
func (b *Buffer) Reset() { b.Load(nil) }

// Load replaces what the buffer holds with a capture, which it closes when that is replaced in turn.
func (b *Buffer) Load(stored Stored) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.stored != nil {
		b.stored.Close()
	}
	b.contents = contents{stored: stored}
	b.number = 0
	if stored != nil {
		b.number = stored.Number(stored.Len() - 1)
	}
}

// Snapshot returns a source of the frames that the buffer has now. It copies no MADs.
func (b *Buffer) Snapshot() *Snapshot {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	s := b.snapshot()
	if b.count > 0 {
		s.end = time.Now() // the session has listened until now, but a capture ends with its last frame
	}
	return s
}

// Snapshot is a [Source] of what a [Buffer] held at one moment. The bytes of
// frames that were added stay good, and must not be changed.
type Snapshot struct {
	contents
	// earlier gives the stored frames, until they have ended.
	earlier Source
	first   int
	end     time.Time
	closed  atomic.Bool
}

func (c *contents) snapshot() *Snapshot {
	s := &Snapshot{contents: *c}
	s.chunks = slices.Clone(c.chunks)
	if first := c.peek(); first != nil {
		s.first = first.number
	}
	if c.stored != nil {
		s.earlier = c.stored.Source()
	}
	return s
}

// Again returns another source of the same frames for [Options.Preview], if they may be too many to hold back, or
// else nil. It must come before the first call of Next.
func (s *Snapshot) Again() Source {
	if s.stored == nil {
		return nil
	}
	again := s.snapshot()
	again.end = s.end
	return again
}

// Stored returns the capture that the frames start with, or nil.
func (s *Snapshot) Stored() Stored { return s.stored }

// Len returns how many frames the snapshot has in all.
func (s *Snapshot) Len() int {
	if s.stored == nil {
		return s.count
	}
	return s.stored.Len() + s.count
}

// Added returns how many of the frames came after the stored ones.
func (s *Snapshot) Added() int { return s.count }

// Dropped returns how many older frames had fallen out of the buffer.
func (s *Snapshot) Dropped() int { return s.dropped }

// First returns the number of the oldest frame that was added, or 0 if there is none.
func (s *Snapshot) First() int { return s.first }

// Lost returns the sum of what [Buffer.Lose] was told.
func (s *Snapshot) Lost() int { return s.lost }

// Failure returns what [Buffer.Fail] was told last, or nil.
func (s *Snapshot) Failure() error { return s.failure }

// SkipThrough leaves out the frames up to a number, which is not below that of the last stored frame.
func (s *Snapshot) SkipThrough(number int) {
	s.earlier = nil
	for kept := s.peek(); kept != nil && kept.number <= number; kept = s.peek() {
		s.pass()
	}
}

// Next gives the next frame, or io.EOF.
func (s *Snapshot) Next(f *Frame) error {
	if s.earlier != nil && !s.closed.Load() {
		if err := s.earlier.Next(f); !errors.Is(err, io.EOF) {
			return err
		}
		s.earlier = nil
		*f = Frame{}
	}
	kept := s.peek()
	if kept == nil || s.closed.Load() {
		return io.EOF
	}
	f.Number = kept.number
	f.Packet = kept.packet
	f.Record = pcap.Record{}
	if kept.record != nil {
		f.Record = *kept.record
	}
	s.pass()
	return nil
}

// Close ends the snapshot early.
func (s *Snapshot) Close() error {
	s.closed.Store(true)
	return nil
}
