package capture

import (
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
	read  []keptFrame
	store []byte
	// frames are those that the stream has let go, and copies those of them that it held over from earlier batches.
	frames, copies []*keptFrame
	buffer         *[bufferSize]byte
	abandoned      func(*Frame)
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

// Frames yields the frames in order, and calls [Options.Abandoned] where
// [Stream.Next] would have. They are good until the batch is filled again.
func (b *Batch) Frames() iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		for _, f := range b.frames {
			if f.isAbandoned {
				b.abandoned(&f.Frame)
			} else if !yield(&f.Frame) {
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
	if b.read == nil || cap(b.store) > 2*batchBytes {
		b.read, b.store, b.frames, b.buffer = make([]keptFrame, mostFrames), nil, nil, new([bufferSize]byte)
	}
	b.read, b.store, b.frames, b.abandoned = b.read[:0], b.store[:0], b.frames[:0], s.abandoned

	b.number = int(s.batches.Add(1) - 1)
	if s.reading.Await(b.number); s.sourceErr == nil {
		s.sourceErr = b.readFrom(s.source)
	}
	err := s.sourceErr
	s.reading.Pass()

	s.examining.Await(b.number)
	defer s.examining.Pass()
	for _, f := range b.copies {
		s.keeper.give(f)
	}
	s.batch, b.copies = b, b.copies[:0]
	for i := range b.read {
		f := &b.read[i]
		if s.take(&f.Frame); !b.holds(f.Asked) || !b.holds(f.Message) {
			b.store = f.ownFindings(b.store)
		}
		if !s.hold.mustTake() {
			b.frames = append(b.frames, f)
		} else if s.hold.push(f); s.hold.mayPop(&s.clock) {
			s.release(b)
		}
	}
	if err != nil && s.err == nil {
		s.end(err)
		s.release(b)
	}
	s.hold.detach(&s.keeper)
	s.pairing.detach()
	return err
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
		if b.store = f.ownPacket(b.store); len(b.store) >= batchBytes {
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

// release moves the frames that need wait no longer to a batch.
func (s *Stream) release(b *Batch) {
	for f := s.hold.pop(&s.clock); f != nil; f = s.hold.pop(&s.clock) {
		if b.frames = append(b.frames, f); f.memory != nil {
			b.copies = append(b.copies, f)
		}
	}
}

// abandon tells of a transfer that will not finish: at once, or in its place in a batch.
func (s *Stream) abandon(f *Frame) {
	if s.batch == nil {
		s.abandoned(f)
		return
	}
	s.batch.frames = append(s.batch.frames, &keptFrame{Frame: *f.Clone(), isAbandoned: true})
}
