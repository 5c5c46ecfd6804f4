package simtest

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Pause returns once every thread of the process has stopped, which on a busy machine is well after the signal.
func (p *Process) Pause() {
	p.Signal(unix.SIGSTOP)
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		err = unix.Waitid(unix.P_PID, p.cmd.Process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	}
}
