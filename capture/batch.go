package capture

import (
	"cmp"
	"iter"
	"slices"
)

// A batch is small enough to stay in a core's cache, and large enough that workers seldom wait for a lock.
const (
	batchFrames = 256
	batchBytes  = 1 << 20
)

// Batch is a run of a stream's frames, for one goroutine to work on while
// others take the next. The zero Batch is ready for [Stream.NextBatch].
type Batch struct {
	number int
	// read are the frames as the source gave them, and store has their bytes.
	read  []Frame
	store []byte
	// frames are those that the stream has let go, and released those of them that an earlier batch read.
	frames   []item
	released []Frame
	stream   *Stream
}

// Number returns the batch's position among those of its stream, from 0.
func (b *Batch) Number() int { return b.number }

// Frames yields the frames in order, and calls the callbacks of [Options] where
// [Stream.Next] would have. They are good until the batch is filled again.
func (b *Batch) Frames() iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		for _, next := range b.frames {
			if !b.stream.announce(next.frame, next.kind) && !yield(next.frame) {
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
		b.read = make([]Frame, batchFrames)
	}
	if cap(b.store) > 4*batchBytes {
		b.store = nil
	}
	b.read = b.read[:0]
	b.store = b.store[:0]
	b.frames = b.frames[:0]
	b.released = b.released[:0]
	b.stream = s

	s.reading.Lock()
	b.number = s.batches
	s.batches++
	if s.sourceErr == nil {
		s.sourceErr = b.readFrom(s.source)
	}
	err := s.sourceErr
	// Taking the second lock before releasing the first keeps the batches in order.
	s.examining.Lock()
	s.reading.Unlock()
	defer s.examining.Unlock()

	for i := range b.read {
		f := &b.read[i]
		s.take(f)
		b.store = f.ownFindings(b.store)
		if s.reorder.mustTake() {
			s.reorder.take(f)
			s.release(b)
		} else if s.failure() == nil {
			b.frames = append(b.frames, item{frame: f})
		}
	}
	if err != nil && s.err == nil {
		s.end(err)
	}
	s.release(b)
	s.reorder.front.detach()
	if s.reorder.len() > 0 {
		err = nil // the next batches take the rest
	}
	return cmp.Or(s.failure(), err)
}

func (b *Batch) readFrom(source Source) error {
	b.read = b.read[:batchFrames]
	for i := range b.read {
		f := &b.read[i]
		*f = Frame{}
		if err := source.Next(f); err != nil {
			b.read = b.read[:i]
			return err
		}
		b.store = f.ownPacket(b.store)
		if len(b.store) >= batchBytes {
			b.read = b.read[:i+1]
			break
		}
	}
	return nil
}

// release moves frames that need wait no longer to a batch.
// It has room for more than it reads, so the reorder queue drains.
func (s *Stream) release(b *Batch) {
	for len(b.released) < 2*batchFrames && len(b.store) < 2*batchBytes && s.canPop() {
		b.released = slices.Grow(b.released, 1)
		longer := b.released[:len(b.released)+1]
		spare := &longer[len(b.released)]
		var first item
		first, b.store = s.reorder.pop(spare, b.store)
		if first.frame == spare {
			b.released = longer
		}
		if s.failure() != nil {
			return
		}
		b.frames = append(b.frames, first)
	}
}
