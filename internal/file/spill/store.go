package spill

import (
	"fmt"
	"slices"
)

const (
	blockSize = 32 << 10
	// recentBlocks is how many of the last blocks stay in memory, beside the first.
	recentBlocks = 64
	// windowSize holds a usual record, so that its header and its bytes take one system call.
	windowSize = 1024
)

// block is in memory, or else at an offset in the file.
type block struct {
	data   *[blockSize]byte
	offset int64
}

// store is a run of bytes that grows at its end and shrinks at its start.
type store struct {
	blocks []block
	// start is the position of the first block, and end that after the last byte.
	start, end  int64
	freeBlocks  []*[blockSize]byte
	file        *TempFile
	fileSize    int64
	freeOffsets []int64
	// window is a copy of the last bytes that were read from the file, which are at the position windowAt.
	window   []byte
	windowAt int64
	err      error
}

func (s *store) append(data []byte) {
	for len(data) > 0 && s.err == nil {
		if s.end == s.start+int64(len(s.blocks))*blockSize {
			s.grow()
		}
		n := copy(s.blocks[len(s.blocks)-1].data[s.end%blockSize:], data)
		s.end += int64(n)
		data = data[n:]
	}
}

func (s *store) grow() {
	if old := len(s.blocks) - recentBlocks; old > 0 {
		s.moveToFile(&s.blocks[old])
	}
	s.blocks = append(s.blocks, block{data: s.memory()})
}

func (s *store) memory() *[blockSize]byte {
	last := len(s.freeBlocks) - 1
	if last < 0 {
		return new([blockSize]byte)
	}
	data := s.freeBlocks[last]
	s.freeBlocks = s.freeBlocks[:last]
	return data
}

func (s *store) moveToFile(b *block) {
	if s.file == nil {
		file, err := CreateTemp()
		if err != nil {
			s.check(0, err)
			return
		}
		s.file = file
	}
	if last := len(s.freeOffsets) - 1; last >= 0 {
		b.offset = s.freeOffsets[last]
		s.freeOffsets = s.freeOffsets[:last]
	} else {
		b.offset = s.fileSize
		s.fileSize += blockSize
	}
	s.check(s.file.WriteAt(b.data[:], b.offset))
	s.freeBlocks = append(s.freeBlocks, b.data)
	b.data = nil
}

// startAt frees the blocks before a position. The one that holds it is read next, so it comes into memory.
func (s *store) startAt(position int64) {
	for ; position-s.start >= blockSize && s.err == nil; s.start += blockSize {
		if first := s.blocks[0]; first.data == nil {
			s.freeOffsets = append(s.freeOffsets, first.offset)
		} else {
			s.freeBlocks = append(s.freeBlocks, first.data)
		}
		if len(s.blocks) <= recentBlocks {
			s.blocks = slices.Delete(s.blocks, 0, 1) // a short queue then allocates nothing
		} else {
			s.blocks = s.blocks[1:]
		}
	}
	if len(s.blocks) > 0 && s.blocks[0].data == nil && s.err == nil {
		first := &s.blocks[0]
		first.data = s.memory()
		s.check(s.file.ReadAt(first.data[:], first.offset))
		s.freeOffsets = append(s.freeOffsets, first.offset)
	}
}

// locate returns the block that holds a position, the offset in it, and how many of size bytes lie there.
func (s *store) locate(position int64, size int) (b *block, at int64, n int) {
	at = position % blockSize
	return &s.blocks[(position-s.start)/blockSize], at, min(size, int(blockSize-at))
}

// read gives zeros after a failure.
func (s *store) read(data []byte, position int64) {
	for len(data) > 0 && s.err == nil {
		b, at, n := s.locate(position, len(data))
		if b.data != nil {
			copy(data, b.data[at:])
		} else {
			s.readFile(data[:n], position, b)
		}
		data = data[n:]
		position += int64(n)
	}
	clear(data)
}

// readFile reads bytes that lie within one block.
func (s *store) readFile(data []byte, position int64, b *block) {
	at := position % blockSize
	if len(data) > windowSize {
		s.check(s.file.ReadAt(data, b.offset+at))
		return
	}
	if position < s.windowAt || position+int64(len(data)) > s.windowAt+int64(len(s.window)) {
		s.window = slices.Grow(s.window[:0], windowSize)[:min(windowSize, blockSize-at)]
		s.windowAt = position
		s.check(s.file.ReadAt(s.window, b.offset+at))
	}
	copy(data, s.window[position-s.windowAt:])
}

func (s *store) write(data []byte, position int64) {
	for len(data) > 0 && s.err == nil {
		b, at, n := s.locate(position, len(data))
		if b.data != nil {
			copy(b.data[at:], data)
		} else {
			s.check(s.file.WriteAt(data[:n], b.offset+at))
			s.window = s.window[:0]
		}
		data = data[n:]
		position += int64(n)
	}
}

func (s *store) check(_ int, err error) {
	if err != nil {
		s.err = fmt.Errorf("so many MADs wait for their outcome that they need a temporary file: %w; "+
			"set TMPDIR to a directory that has room", err)
	}
}
