//go:build unix

package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const noFollow = unix.O_NOFOLLOW

// lock takes a lock file, which unlock removes. One that a killed process left is no longer locked.
func lock(path string) (unlock func(), _ error) {
	for {
		file, err := openLock(path)
		if err != nil {
			return nil, err
		}
		// Any other error means a file system with no locks, as Lustre and NFS can be, which must still be written to.
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
			file.Close()
			return nil, ErrBusy
		}
		held, err := file.Stat()
		if err != nil {
			file.Close()
			return nil, err
		}
		if named, err := os.Lstat(path); err == nil && os.SameFile(held, named) {
			return func() {
				os.Remove(path)
				file.Close()
			}, nil
		}
		file.Close() // its last holder removed it meanwhile
	}
}

// openLock opens for writing if it may, since NFS locks no other file.
func openLock(path string) (*os.File, error) {
	const flags = noFollow | unix.O_NONBLOCK
	file, err := os.OpenFile(path, flags|os.O_RDWR|os.O_CREATE, 0o644)
	if errors.Is(err, fs.ErrPermission) {
		if others, err := os.OpenFile(path, flags|os.O_RDONLY, 0); err == nil {
			return others, nil
		}
	}
	return file, err
}

// isUntrusted reports whether another user owns a file or link in a shared directory such as /tmp. This is the
// rule of Linux's fs.protected_symlinks, which not every system has on.
func isUntrusted(path string, info fs.FileInfo) bool {
	const shared = fs.ModeSticky | 0o002
	dir, err := os.Stat(filepath.Dir(path))
	if err != nil || dir.Mode()&shared != shared {
		return false
	}
	owner := info.Sys().(*syscall.Stat_t).Uid
	return int(owner) != os.Geteuid() && owner != dir.Sys().(*syscall.Stat_t).Uid
}

func copyOwner(file *os.File, old fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	have := info.Sys().(*syscall.Stat_t)
	want := old.Sys().(*syscall.Stat_t)
	if have.Uid == want.Uid && have.Gid == want.Gid {
		return nil
	}
	return file.Chown(int(want.Uid), int(want.Gid))
}

func (w *Writer) rename(target string) error { return os.Rename(w.temporary, target) }
