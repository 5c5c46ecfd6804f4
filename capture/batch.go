package capture

import (
	"cmp"
	"iter"
	"unsafe"
)

const (
	// A batch about fits a core's cache, yet is long enough that moving the stream's tables from core to core costs little.
	fewestFrames, mostFrames, batchBytes = 384, 640, 1 << 20
	// bufferSize holds the records of a batch, if few other packets lie between them.
	frameRoom, bufferSize = 512, mostFrames * 512
)

// Batch is a run of a stream's frames, for one goroutine to work on while
// others take the next. The zero Batch is ready for [Stream.NextBatch].
type Batch struct {
	number int
	// extra is how many frames it reads beyond the fewest.
	extra int
	// read are the frames as the source gave them, with their bytes in buffer if it read them there, and else in store.
	read  []item
	store []byte
	// frames are those that the stream has let go, and released those of them that it had held back.
	frames   []*item
	released []item
	buffer   *[bufferSize]byte
	stream   *Stream
}

// item is a frame of a batch, or what a callback is to be told in its place.
type item struct {
	Frame
	kind itemKind
}

// Number returns the batch's place among those of its stream, from 0.
func (b *Batch) Number() int { return b.number }

// Pace tells a batch whether its goroutine had to wait for the one with the batch before. Cores
// differ in speed, and the batches of one that is early grow until it is so no longer.
func (b *Batch) Pace(wasEarly bool) {
	const growth, decay = 32, 8
	if wasEarly {
		b.extra = min(b.extra+growth, mostFrames-fewestFrames)
	} else {
		b.extra = max(b.extra-decay, 0)
	}
}

// Frames yields the frames in order, and calls the callbacks of [Options] where
// [Stream.Next] would have. They are good until the batch is filled again.
func (b *Batch) Frames() iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		for _, f := range b.frames {
			if !b.stream.announce(&f.Frame, f.kind) && !yield(&f.Frame) {
				return
			}
		}
	}
}

// NextBatch reads some hundreds of frames, and fills a batch with those that
// [Stream.Next] would have given by then. It does not suit a live source, nor
// mix with calls of Next. The last frames come together with the error.
//
// Several goroutines may call it at once, each with a batch of its own. One then
// reads while another pairs, and a frame stays in the cache of the core that read it.
func (s *Stream) NextBatch(b *Batch) error {
	if b.read == nil {
		b.read = make([]item, mostFrames)
		b.buffer = new([bufferSize]byte)
	}
	if cap(b.store) > 4*batchBytes {
		b.store = nil
	}
	b.read = b.read[:0]
	b.store = b.store[:0]
	b.frames = b.frames[:0]
	b.released = b.released[:0]
	b.stream = s

	b.number = int(s.batches.Add(1) - 1)
	s.reading.Await(b.number)
	if s.sourceErr == nil {
		s.sourceErr = b.readFrom(s.source)
	}
	err := s.sourceErr
	s.reading.Pass()

	s.examining.Await(b.number)
	defer s.examining.Pass()
	for i := range b.read {
		f := &b.read[i]
		s.take(&f.Frame)
		if s.hold.mustTake() {
			s.hold.take(&f.Frame)
			s.release(b)
		} else if s.failure() == nil {
			b.store = f.ownFindings(b.store)
			b.frames = append(b.frames, f)
		}
	}
	if err != nil && s.err == nil {
		s.end(err)
	}
	s.release(b)
	if s.hold.queue.Len() > 0 {
		err = nil // the next batches take the rest
	}
	return cmp.Or(s.failure(), err)
}

func (b *Batch) readFrom(source Source) error {
	b.read = b.read[:fewestFrames+b.extra]
	if reader, ok := source.(interface{ UseBuffer([]byte) }); ok {
		reader.UseBuffer(b.buffer[:len(b.read)*frameRoom])
	}
	for i := range b.read {
		f := &b.read[i].Frame
		*f = Frame{}
		if err := source.Next(f); err != nil {
			b.read = b.read[:i]
			return err
		}
		if b.holds(f.MAD) && b.holds(f.Record.Data) && b.holds(f.Record.Comment) {
			continue
		}
		b.store = f.ownPacket(b.store)
		if len(b.store) >= batchBytes {
			b.read = b.read[:i+1]
			break
		}
	}
	return nil
}

// holds reports whether bytes, if there are any, lie in the batch's buffer and so need no copy.
func (b *Batch) holds(data []byte) bool {
	return len(data) == 0 || uintptr(unsafe.Pointer(&data[0]))-uintptr(unsafe.Pointer(b.buffer)) < bufferSize
}

// release moves frames that need wait no longer to a batch. It has room for more than it reads, so the hold drains.
func (s *Stream) release(b *Batch) {
	for len(b.released) < 2*mostFrames && len(b.store) < 2*batchBytes && s.canPop() {
		b.released = append(b.released, item{})
		f := &b.released[len(b.released)-1]
		f.kind, b.store = s.hold.pop(&f.Frame, b.store)
		if s.failure() != nil {
			return
		}
		b.frames = append(b.frames, f)
	}
}
