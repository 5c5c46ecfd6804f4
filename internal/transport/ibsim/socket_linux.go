package ibsim

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket is a datagram socket in the abstract namespace, under Go's poller. It does not use package net, which
// cannot connect a socket that is already bound.
type socket struct {
	file *os.File
	raw  syscall.RawConn
}

// sockaddr adds the trailing NUL that is part of each of ibsim's names.
func sockaddr(name string) *unix.SockaddrUnix { return &unix.SockaddrUnix{Name: "@" + name + "\x00"} }

func bindSocket(name string) (*socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	s := &socket{file: os.NewFile(uintptr(fd), name)}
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

// send waits for room until the timeout. It always tries once, even with a timeout of zero.
func (s *socket) send(datagram []byte, timeout time.Duration) (err error) {
	if s.raw.Control(func(fd uintptr) { err = unix.Send(int(fd), datagram, unix.MSG_NOSIGNAL) }) != nil {
		return os.ErrClosed
	}
	if !errors.Is(err, unix.EAGAIN) {
		return err
	}
	_ = s.file.SetWriteDeadline(time.Now().Add(timeout))
	_, err = s.file.Write(datagram)
	return err
}

// sendTo never waits: a control client has only one reply to read at a time.
func (s *socket) sendTo(datagram []byte, name string) (err error) {
	closed := s.raw.Control(func(fd uintptr) { err = unix.Sendto(int(fd), datagram, 0, sockaddr(name)) })
	return errors.Join(closed, err)
}

// awaitRead waits until the peer has read all that was sent.
func (s *socket) awaitRead(timeout time.Duration) error {
	_ = s.file.SetWriteDeadline(time.Now().Add(timeout))
	// The kernel still counts one byte as queued at the moment when it wakes the writer.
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
func (s *socket) receive(datagram []byte, timeout time.Duration) (int, error) {
	_ = s.file.SetReadDeadline(time.Now().Add(timeout))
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

// receiveLoop hands each packet to handle, which must not keep it, until the socket is
// closed. It calls drained whenever it has read all there is.
func (s *socket) receiveLoop(handle func(*packet), drained func()) {
	var p packet
	var length int
	read := func(fd uintptr) bool {
		var err error
		length, err = unix.Read(int(fd), p[:])
		if errors.Is(err, unix.EAGAIN) {
			drained()
			return false
		}
		return true // any other error is a one-off notice that the peer has changed
	}
	// handle runs outside Read, so that it may close the socket.
	for s.raw.Read(read) == nil {
		if length == len(p) {
			handle(&p)
		}
	}
}
