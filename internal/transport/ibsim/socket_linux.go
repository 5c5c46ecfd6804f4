package ibsim

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket is a datagram socket in the abstract namespace, under Go's poller.
// Package net will not do: it cannot connect a socket that is already bound.
// It never blocks, so its packets go by raw system calls, which spare the scheduler.
type socket struct {
	file *os.File
	raw  syscall.RawConn

	// A send goes through these, so that it allocates nothing.
	sendMu  sync.Mutex
	out     []byte
	outErr  unix.Errno
	tryOnce func(fd uintptr)
}

// sockaddr adds the trailing NUL that is part of each of ibsim's names.
func sockaddr(name string) *unix.SockaddrUnix { return &unix.SockaddrUnix{Name: "@" + name + "\x00"} }

func bindSocket(name string) (*socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	s := &socket{file: os.NewFile(uintptr(fd), name)}
	s.tryOnce = func(fd uintptr) {
		_, _, s.outErr = unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(unsafe.SliceData(s.out))), uintptr(len(s.out)), unix.MSG_NOSIGNAL, 0, 0)
	}
	if err = unix.Bind(fd, sockaddr(name)); err == nil {
		s.raw, err = s.file.SyscallConn()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// isBound reports whether a live process holds the name, without sending to it.
func isBound(name string) bool {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(fd)
	return !errors.Is(unix.Connect(fd, sockaddr(name)), unix.ECONNREFUSED)
}

func (s *socket) close() { _ = s.file.Close() }

func (s *socket) connect(name string) (err error) {
	closed := s.raw.Control(func(fd uintptr) { err = unix.Connect(int(fd), sockaddr(name)) })
	return errors.Join(closed, err)
}

// disconnect lets any socket connect to this one again.
func (s *socket) disconnect() {
	_ = s.raw.Control(func(fd uintptr) {
		nowhere := unix.RawSockaddr{Family: unix.AF_UNSPEC}
		_, _, _ = unix.Syscall(unix.SYS_CONNECT, fd, uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere))
	})
}

// send waits for room no longer than patience, and sets a timer only if it must wait.
func (s *socket) send(datagram []byte, patience time.Duration) error {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	s.out = append(s.out[:0], datagram...)
	if err := s.raw.Control(s.tryOnce); err != nil {
		return os.ErrClosed
	}
	if s.outErr == 0 {
		return nil
	} else if s.outErr != unix.EAGAIN {
		return s.outErr
	}
	_ = s.file.SetWriteDeadline(time.Now().Add(patience))
	_, err := s.file.Write(s.out)
	return err
}

// sendTo never waits: a control client has only one reply to read at a time.
func (s *socket) sendTo(datagram []byte, name string) (err error) {
	closed := s.raw.Control(func(fd uintptr) { err = unix.Sendto(int(fd), datagram, 0, sockaddr(name)) })
	return errors.Join(closed, err)
}

// awaitRead waits until the peer has read all that was sent.
func (s *socket) awaitRead(patience time.Duration) error {
	_ = s.file.SetWriteDeadline(time.Now().Add(patience))
	// The kernel wakes a writer while it still charges it a byte for the datagram.
	return s.raw.Write(func(fd uintptr) bool { return queued(fd, unix.SIOCOUTQ) <= 1 })
}

// isIdle reports whether nothing waits to be read at either end.
func (s *socket) isIdle() bool {
	idle := true
	_ = s.raw.Control(func(fd uintptr) { idle = queued(fd, unix.SIOCOUTQ) <= 1 && queued(fd, unix.SIOCINQ) == 0 })
	return idle
}

func queued(fd uintptr, request uint) uint32 {
	n, _ := unix.IoctlGetUint32(int(fd), request)
	return n
}

// receive reads one datagram.
func (s *socket) receive(datagram []byte, patience time.Duration) (int, error) {
	_ = s.file.SetReadDeadline(time.Now().Add(patience))
	return s.file.Read(datagram)
}

// receiveFrom waits for a datagram, and returns its sender's name.
func (s *socket) receiveFrom(datagram []byte) (n int, name string, err error) {
	var from unix.Sockaddr
	closed := s.raw.Read(func(fd uintptr) bool {
		n, from, err = unix.Recvfrom(int(fd), datagram, 0)
		return !errors.Is(err, unix.EAGAIN)
	})
	if from, ok := from.(*unix.SockaddrUnix); ok {
		name = strings.TrimSuffix(strings.TrimPrefix(from.Name, "@"), "\x00")
	}
	return n, name, errors.Join(closed, err)
}

// pump hands each packet to handle, which must not keep it, until the socket is
// closed. It calls drained whenever it has read all there is.
func (s *socket) pump(handle func(*packet), drained func()) {
	const batch = 32
	var (
		packets [batch]packet
		vectors [batch]unix.Iovec
		headers [batch]struct {
			unix.Msghdr
			length uint32
		}
		count int
	)
	for i := range headers {
		vectors[i].Base, headers[i].Iov = &packets[i][0], &vectors[i]
		vectors[i].SetLen(len(packets[i]))
		headers[i].SetIovlen(1)
	}
	read := func(fd uintptr) bool {
		n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&headers)), batch, 0, 0, 0)
		count = int(n)
		if errno != 0 {
			count = 0 // any error but EAGAIN is a one-off notice that the peer has changed
		}
		if errno == unix.EAGAIN {
			drained()
		}
		return errno != unix.EAGAIN
	}
	// handle runs outside Read, so that it may close the socket.
	for s.raw.Read(read) == nil {
		for i := range count {
			if int(headers[i].length) == len(packets[i]) {
				handle(&packets[i])
			}
		}
	}
}
