package file

import (
	"os"

	"golang.org/x/sys/unix"
)

// copyACL passes on a file's access list. With one, the mode's group bits are
// only a mask, and copied alone they would let the whole group in.
func copyACL(file *os.File, from string) error {
	const name, maxSize = "system.posix_acl_access", 64 << 10
	acl := make([]byte, maxSize)
	n, err := unix.Lgetxattr(from, name, acl)
	if err != nil {
		return nil // it has none, or the file system has no such lists
	}
	return unix.Fsetxattr(int(file.Fd()), name, acl[:n], 0)
}
