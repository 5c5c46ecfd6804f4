package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// RefusedError reports a write that was refused because it would have lost data.
type RefusedError struct{ error }

func (e *RefusedError) Unwrap() error { return e.error }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Errorf(format, args...)} }

// ErrBusy is why a name that another process has claimed is refused.
var ErrBusy = errors.New("another madsh is writing it")

// WriteError names the user's file in place of a temporary one, and says what to do.
func WriteError(path string, err error) error {
	if _, refused := errors.AsType[*RefusedError](err); refused || err == nil {
		return err
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	advice := ""
	switch {
	case IsFull(err):
		advice = "; free some room, or write it elsewhere"
	case errors.Is(err, fs.ErrNotExist):
		advice = "; make its directory first"
	}
	return fmt.Errorf("cannot write %s: %w%s", path, err, advice)
}

// IsFull reports whether a write failed for lack of room.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
