//go:build !linux

package ibsim

import (
	"errors"
	"time"
)

var errNotLinux = errors.New("ibsim's sockets exist only on Linux; --demo and --replay work here")

// socket is never made: only Linux has the abstract namespace.
type socket struct{}

func bindSocket(string) (*socket, error) { return nil, errNotLinux }
func isBound(string) bool                { return false }

func (*socket) close()                                     {}
func (*socket) disconnect()                                {}
func (*socket) connect(string) error                       { return errNotLinux }
func (*socket) send([]byte, time.Duration) error           { return errNotLinux }
func (*socket) sendTo([]byte, string) error                { return errNotLinux }
func (*socket) awaitRead(time.Duration) error              { return errNotLinux }
func (*socket) isIdle() bool                               { return true }
func (*socket) receive([]byte, time.Duration) (int, error) { return 0, errNotLinux }
func (*socket) receiveFrom([]byte) (int, string, error)    { return 0, "", errNotLinux }
func (*socket) receiveLoop(func(*packet), func())          {}

type alarm struct{}

func newAlarm() (*alarm, error) { return nil, errNotLinux }

func (*alarm) set(time.Duration) {}
func (*alarm) wait() bool        { return false }
func (*alarm) close()            {}
