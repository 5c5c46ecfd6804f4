package spill

import "os"

// TempFile is a private file that has no name, so that it is gone however the program ends.
type TempFile struct {
	*os.File
	// isNamed is true on a system that cannot remove an open file.
	isNamed bool
}

// CreateTemp makes an empty file in the directory for temporary files.
func CreateTemp() (*TempFile, error) {
	file, err := os.CreateTemp("", "madsh-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	return &TempFile{File: file, isNamed: err != nil}, nil
}

// Free closes the file, which may be nil. Nothing in it is wanted any more, so a failure loses nothing.
func (t *TempFile) Free() {
	if t == nil {
		return
	}
	_ = t.Close()
	if t.isNamed {
		_ = os.Remove(t.Name())
	}
}
