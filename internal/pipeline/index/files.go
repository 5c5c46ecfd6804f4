package index

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"madsh/internal/file/spill"
)

// ErrChanged says that a capture file no longer holds what was indexed.
var ErrChanged = errors.New("since it was read")

// tempFile only grows.
type tempFile struct {
	*spill.TempFile
	// pending is not written yet. It and size, which counts it too, are the writer's.
	pending []byte
	size    int64
}

func noRoom(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("cannot keep the capture's index in %s: %w; set TMPDIR to a directory that has room",
		os.TempDir(), err)
}

// add returns the offset that the bytes will have.
func (t *tempFile) add(data []byte) int64 {
	t.pending = append(t.pending, data...)
	t.size += int64(len(data))
	return t.size - int64(len(data))
}

func (t *tempFile) flush() error {
	if len(t.pending) == 0 {
		return nil
	}
	if _, err := t.Write(t.pending); err != nil {
		return noRoom(err)
	}
	t.pending = t.pending[:0]
	if cap(t.pending) > 4*batchBytes {
		t.pending = nil
	}
	return nil
}

// captureFile is a capture whose packets are read where they lie. It stays open, so it may be renamed or removed.
type captureFile struct {
	*os.File
	opened fs.FileInfo
}

// openCaptureFile returns nil for a file that must be spooled.
func openCaptureFile(path string) *captureFile {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	var head [2]byte
	info, statErr := file.Stat()
	if _, err := file.ReadAt(head[:], 0); err != nil || statErr != nil || string(head[:]) == "\x1f\x8b" {
		_ = file.Close() // it was only read
		return nil
	}
	return &captureFile{file, info}
}

func (f *captureFile) check() error {
	now, err := f.Stat()
	switch {
	case err != nil:
		return err
	case now.Size() < f.opened.Size():
		return f.changed("shrunk")
	case now.Size() > f.opened.Size():
		return fmt.Errorf("%s has grown since it was opened: open it again to see the rest", f.Name())
	case !now.ModTime().Equal(f.opened.ModTime()):
		return f.changed("changed")
	}
	return nil
}

func (f *captureFile) changed(how string) error {
	return fmt.Errorf("%s has %s %w: open or load it again", f.Name(), how, ErrChanged)
}

// window reads a file mostly forward, in large pieces.
type window struct {
	file io.ReaderAt
	// ahead is how much to read beyond what is wanted.
	ahead int
	data  []byte
	start int64
}

// append adds some of the file's bytes to a buffer. The error is io.EOF if the file is too short.
func (w *window) append(buffer []byte, offset int64, size int) ([]byte, error) {
	if offset >= w.start && offset+int64(size) <= w.start+int64(len(w.data)) {
		return append(buffer, w.data[offset-w.start:][:size]...), nil
	}
	if offset < w.start || size >= w.ahead {
		buffer = slices.Grow(buffer, size)[:len(buffer)+size]
		_, err := w.file.ReadAt(buffer[len(buffer)-size:], offset)
		return buffer, err
	}
	w.data = slices.Grow(w.data[:0], w.ahead)[:w.ahead]
	n, err := w.file.ReadAt(w.data, offset)
	w.data = w.data[:n]
	w.start = offset
	if n < size {
		return buffer, err
	}
	return append(buffer, w.data[:size]...), nil
}
