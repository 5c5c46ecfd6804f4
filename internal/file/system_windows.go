package file

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const noFollow = 0

// lock opens a file that nobody else can, and that goes when it is closed.
func lock(path string) (unlock func(), _ error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil,
		windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, err
	}
	return func() { _ = windows.CloseHandle(handle) }, nil
}

func isUntrusted(string, fs.FileInfo) bool { return false }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

// rename closes the file and opens it again, because Windows renames no open file.
func (w *Writer) rename(target string) error {
	if w.File == nil {
		return os.Rename(w.temporary, target)
	}
	err := w.Close()
	if err == nil {
		err = os.Rename(w.temporary, target)
	}
	if err == nil {
		w.File, err = os.OpenFile(target, os.O_WRONLY, 0)
	}
	if err == nil {
		_, err = w.Seek(0, io.SeekEnd)
	}
	return err
}
