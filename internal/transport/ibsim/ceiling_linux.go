package ibsim

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"madsh/umad"
)

// Ceiling measures a simulator's top speed. It returns how long count requests take when a bare loop of blocking
// system calls sends them, cycling through a list with 32 in flight.
func Ceiling(sockname string, requests []umad.Message, count int) (time.Duration, error) {
	const inFlight = 32
	l, err := newLink(SocketName(sockname))
	if err != nil {
		return 0, err
	}
	defer l.close()
	if _, err := l.attach(hello{}); err != nil {
		return 0, err
	}
	// A duplicate of the descriptor is outside Go's poller, which would cost ibsim extra wake-ups.
	var fd int
	closed := l.data.raw.Control(func(original uintptr) { fd, err = unix.Dup(int(original)) })
	if closed != nil || err != nil {
		return 0, errors.Join(closed, err)
	}
	l.data.close()
	defer unix.Close(fd)
	wait := unix.NsecToTimeval(stallTimeout.Nanoseconds())
	err = errors.Join(unix.SetNonblock(fd, false), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &wait))
	if err != nil {
		return 0, err
	}

	packets := make([]packet, len(requests))
	for i, m := range requests {
		packets[i].fillFrom(m)
	}
	var reply packet
	start := time.Now()
	var sent, answered int
	for answered < count {
		done := &answered
		if sent < count && sent-answered < inFlight {
			done = &sent
			_, err = unix.Write(fd, packets[sent%len(packets)][:])
		} else {
			_, err = unix.Read(fd, reply[:])
		}
		if err == nil {
			*done++
		} else if !errors.Is(err, unix.EINTR) {
			return 0, l.explain(err)
		}
	}
	return time.Since(start), nil
}
