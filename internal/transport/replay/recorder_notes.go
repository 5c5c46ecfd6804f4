package replay

import "fmt"

// HasNotes reports whether [Recorder.Finish] has anything to write.
func (r *Recorder) HasNotes() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pending) > 0
}

// Gap returns an error if any note was too long to record. It comes after [Recorder.Finish].
func (r *Recorder) Gap() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dropped == 0 {
		return nil
	}
	return errDropped(r.dropped)
}

func errDropped(count int) error {
	return fmt.Errorf("the recording has every MAD, but lacks %d of its notes on the local ports, past the limit of %d bytes each, "+
		"so a replay may differ from the session", count, maxNotes)
}
