package shell

import (
	"errors"
	"slices"
	"sync"

	"madsh/decode"
)

// Job is work that must be ended when the session closes: a server in the background, a sniffer, or a file
// that is half written. A job is compared with ==, so it is usually a pointer.
type Job interface {
	// Stop ends the job. It may be called while a command still runs, after a second Ctrl-C.
	Stop() error
}

// Observer is a job that sees each MAD that the session sends or receives.
type Observer interface {
	Job
	Observe(decode.Packet)
}

// Drainer is a job that needs time after Ctrl-C.
type Drainer interface {
	Job
	// IsDraining reports whether the job has made progress since the last call.
	IsDraining() bool
}

// Jobs holds a session's jobs. It is safe for concurrent use.
type Jobs struct {
	mu   sync.Mutex
	jobs []Job // replaced, never changed, so that it can be read without the lock
}

// Add holds a job until it is removed, or stopped by [Session.Close].
func (j *Jobs) Add(job Job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.jobs = append(slices.Clip(j.jobs), job)
}

// Remove forgets a job without stopping it, and reports whether it was still held.
func (j *Jobs) Remove(job Job) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.Index(j.jobs, job)
	if i >= 0 {
		j.jobs = slices.Concat(j.jobs[:i], j.jobs[i+1:])
	}
	return i >= 0
}

func (j *Jobs) list() []Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.jobs
}

// FindJob returns the oldest job of a type.
func FindJob[T Job](j *Jobs) (found T, ok bool) {
	for _, job := range j.list() {
		if found, ok = job.(T); ok {
			break
		}
	}
	return found, ok
}

// AreDraining reports whether any job is still finishing its work.
func (j *Jobs) AreDraining() bool {
	draining := false
	for _, job := range j.list() {
		if drainer, ok := job.(Drainer); ok && drainer.IsDraining() {
			draining = true
		}
	}
	return draining
}

func (j *Jobs) observe(p decode.Packet) {
	for _, job := range j.list() {
		if observer, ok := job.(Observer); ok {
			observer.Observe(p)
		}
	}
}

// stop ends every job, the newest first.
func (j *Jobs) stop() error {
	var failures []error
	for _, job := range slices.Backward(j.list()) {
		if j.Remove(job) {
			failures = append(failures, job.Stop())
		}
	}
	return errors.Join(failures...)
}
