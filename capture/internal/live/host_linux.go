package live

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BootTime is when the monotonic clock, which stamps the kernel's events, read zero.
func BootTime() time.Time {
	var since unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &since) // cannot fail on this clock
	return time.Now().Round(0).Add(-time.Duration(since.Nano()))
}

// Capable reports whether the process holds a capability.
func Capable(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

// LockedDown reports whether the kernel keeps its memory and its trace events even from root.
func LockedDown() bool {
	modes, _ := os.ReadFile("/sys/kernel/security/lockdown")
	return bytes.Contains(modes, []byte("[confidentiality]"))
}

// TracefsDir returns where tracefs is mounted. Its error names the remedy.
func TracefsDir() (string, error) {
	for _, dir := range []string{"/sys/kernel/tracing", "/sys/kernel/debug/tracing"} {
		var fs unix.Statfs_t
		if unix.Statfs(dir, &fs) == nil && fs.Type == unix.TRACEFS_MAGIC {
			return dir, nil
		}
	}
	return "", errors.New("tracefs is not mounted; run: sudo mount -t tracefs tracefs /sys/kernel/tracing")
}

// Fill copies bytes from the kernel over a struct of the same layout.
func Fill[T any](value *T, data []byte) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value)), data)
}

// ReadNow calls read on a non-blocking file whose deadline has passed, and
// gives io.EOF where it would have had to wait.
func ReadNow(file *os.File, read func(fd int) (int, error)) (n int, err error) {
	conn, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := conn.Control(func(fd uintptr) { n, err = read(int(fd)) }); closed != nil {
		return 0, closed
	}
	if errors.Is(err, unix.EAGAIN) || err == nil && n == 0 {
		err = io.EOF
	}
	return max(n, 0), err
}
