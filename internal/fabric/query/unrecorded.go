package query

import "errors"

// ErrNotRecorded is wrapped by the error for a request that a replayed capture cannot answer. It says nothing about
// the fabric.
var ErrNotRecorded = errors.New("not recorded")

// UnrecordedSMInfo is the error for an SMInfo that a capture lacks, though it shows the manager's state.
type UnrecordedSMInfo struct {
	State string
	Err   error
}

func (e UnrecordedSMInfo) Error() string { return e.Err.Error() }
func (e UnrecordedSMInfo) Unwrap() error { return e.Err }
